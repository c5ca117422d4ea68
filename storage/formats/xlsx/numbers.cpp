#include "storage/formats/xlsx/numbers.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/ascii.hpp"
#include "core/value/calendar.hpp"
#include "core/value/format.hpp"
#include "core/value/write.hpp"

namespace tenon {
namespace {

constexpr int64_t kMillisPerSecond = 1000;
constexpr int64_t kMillisPerDay = calendar::kSecondsPerDay * kMillisPerSecond;
constexpr double kMostDays = 1e7;  // past the calendar, and well within an integer

/// Removes what comes before `closing`, and that, and returns the first.
std::string_view consume_through(std::string_view& text, char closing) {
  const std::string_view inside = text.substr(0, text.find(closing));
  text.remove_prefix(std::min(inside.size() + 1, text.size()));
  return inside;
}

/// Hours, which may pass 23, then minutes and seconds.
char* write_clock(char* out, int64_t millis) {
  if (millis < 0) *out++ = '-';
  const auto total = static_cast<uint64_t>(std::abs(millis));
  const uint64_t seconds = total / kMillisPerSecond;
  const uint64_t hours = seconds / calendar::kSecondsPerHour;
  out = hours < 10 ? write_two_digits(out, hours) : write_number(out, hours);
  out = write_two_digits(write_text(out, ":"), seconds / 60 % 60);
  out = write_two_digits(write_text(out, ":"), seconds % 60);
  if (total % kMillisPerSecond == 0) return out;
  out = write_digits(write_text(out, "."), total % kMillisPerSecond, 3);
  while (out[-1] == '0') --out;
  return out;
}

}  // namespace

// The numbers are those of ECMA-376, part 1, 18.8.30. From 27 on, most depend on the language.
Shown shown_by_builtin(uint32_t id) {
  const auto within = [id](uint32_t first, uint32_t last) { return id >= first && id <= last; };
  if (id == 22 || id == 77) return Shown::date_and_clock;
  if (id == 46 || id == 79) return Shown::duration;
  if (within(18, 21) || within(32, 35) || within(45, 47) || within(75, 80)) return Shown::clock;
  return within(14, 17) || within(27, 36) || within(50, 58) || within(71, 81) ? Shown::date : Shown::number;
}

Shown shown_by_code(std::string_view code) {
  bool day = false;
  bool month_or_minute = false;
  bool clock = false;
  // Only the first section counts, which is that of positive numbers.
  while (!code.empty() && code.front() != ';') {
    const char letter = ascii::to_lower(code.front());
    code.remove_prefix(1);
    if (letter == '"') {
      consume_through(code, '"');
    } else if (letter == '[') {  // a colour, a language or a condition, unless it is time that has elapsed
      const std::string_view inside = consume_through(code, ']');
      if (!inside.empty() && inside.find_first_not_of("hmsHMS") == std::string_view::npos) return Shown::duration;
    } else if ((letter == '\\' || letter == '_' || letter == '*') && !code.empty()) {
      code.remove_prefix(1);
    }
    day = day || letter == 'y' || letter == 'd';
    month_or_minute = month_or_minute || letter == 'm';
    clock = clock || letter == 'h' || letter == 's';
  }
  if (clock) return day ? Shown::date_and_clock : Shown::clock;
  return day || month_or_minute ? Shown::date : Shown::number;
}

char* write_days(char* out, double days, Shown shown, DateSystem system) {
  if (!(std::abs(days) < kMostDays)) return nullptr;
  const int64_t millis = std::llround(days * kMillisPerDay);
  const int64_t day = calendar::floor_divide(millis, kMillisPerDay);
  const bool from_1900 = system == DateSystem::from_1900;
  if (shown == Shown::duration || (day == 0 && (shown == Shown::clock || from_1900))) return write_clock(out, millis);

  // The system of 1900 takes that for a leap year, so its first two months count from a day later.
  constexpr int64_t kFalseLeapDay = 60;
  if (from_1900 && day == kFalseLeapDay) return write_text(out, "1900-02-29");
  const bool early = day > 0 && day < kFalseLeapDay;
  const calendar::Date start = from_1900 ? calendar::Date{1899, 12, early ? 31 : 30} : calendar::Date{1904, 1, 1};
  const int64_t seconds = calendar::floor_divide(millis, kMillisPerSecond);
  const int64_t nanos = (millis - seconds * kMillisPerSecond) * (calendar::kNanosPerSecond / kMillisPerSecond);
  const WrittenTime time{.local = calendar::to_seconds(start) + seconds, .nanos = static_cast<uint32_t>(nanos)};
  const bool in_calendar = time.local >= calendar::kFirstSecond && time.local <= calendar::kLastSecond;
  return in_calendar ? write_time(out, time, shown) : nullptr;
}

char* write_time(char* out, const WrittenTime& time, Shown shown) {
  const bool whole_day = shown == Shown::date && time.local == calendar::midnight(time.local) && time.nanos == 0;
  return format_value(out, Value::of_time(time.local, time.nanos), whole_day ? Kind::date : Kind::timestamp);
}

}  // namespace tenon
