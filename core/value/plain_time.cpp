#include "core/value/plain_time.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "core/value/time_pattern.hpp"

namespace tenon {
namespace {

constexpr size_t kYearDigits = 4;

/// A year, month or day, and what divides it from the one before.
struct DatePart {
  std::string_view gap;
  int number = 0;
  size_t digits = 0;  ///< None for a month's name.

  [[nodiscard]] bool is_year() const { return digits == kYearDigits; }
  [[nodiscard]] bool is_short() const { return digits == 1 || digits == 2; }
  [[nodiscard]] bool is_name() const { return digits == 0 && number != 0; }
};

template <typename Test>
std::string_view consume_while(std::string_view& text, Test test) {
  const std::string_view run(text.begin(), std::ranges::find_if_not(text, test));
  text.remove_prefix(run.size());
  return run;
}

/// Removes one of `names`, whole or cut to three letters or more, and gives its position from 1. Gives 0 for none.
int consume_name(std::string_view& text, std::span<const std::string_view> names) {
  constexpr size_t kLeastLetters = 3;
  std::string_view rest = text;
  const std::string_view word = consume_while(rest, ascii::is_letter);
  const auto name = std::ranges::find_if(names, [&](std::string_view full) {
    return word.size() >= kLeastLetters && ascii::equal_ignoring_case(full.substr(0, word.size()), word);
  });
  if (name == names.end()) return 0;
  text = rest;
  return static_cast<int>(name - names.begin()) + 1;
}

bool consume_word(std::string_view& text, std::string_view word) {
  if (!ascii::equal_ignoring_case(text.substr(0, word.size()), word)) return false;
  text.remove_prefix(word.size());
  return true;
}

std::string_view consume_gap(std::string_view& text) {
  return consume_while(text, [](char c) { return !ascii::is_digit(c) && !ascii::is_letter(c) && c != ':'; });
}

DatePart consume_part(std::string_view& text) {
  DatePart part{.gap = consume_gap(text)};
  const std::string_view digits = ascii::consume_digits(text, kYearDigits + 1);
  part.digits = digits.size();
  part.number = digits.empty() ? consume_name(text, kMonthNames) : ascii::to_int(digits);
  for (const std::string_view ordinal : {"st", "nd", "rd", "th"}) {
    if (part.is_short() && consume_word(text, ordinal)) break;
  }
  return part;
}

std::optional<calendar::Date> consume_date(std::string_view& text) {
  const DatePart a = consume_part(text);
  const DatePart b = consume_part(text);
  const DatePart c = consume_part(text);
  if (!a.gap.empty()) return std::nullopt;
  if (a.is_year() && (b.is_short() || b.is_name()) && c.is_short()) {
    consume_word(text, "\u65e5");  // the sign for a day, which ends a Chinese or Japanese date
    return calendar::Date{a.number, b.number, c.number};
  }
  if (!c.is_year()) return std::nullopt;
  if (a.is_name() && b.is_short()) return calendar::Date{c.number, a.number, b.number};
  const bool dotted = b.is_short() && ascii::trim_end(b.gap) == "." && ascii::trim_end(c.gap) == ".";
  if (a.is_short() && (dotted || b.is_name())) return calendar::Date{c.number, b.number, a.number};
  return std::nullopt;
}

/// Adds to `time` the time of day that `text` holds, such as `9:30 PM` or `21:30:00.5 +01:00`.
bool add_clock(std::string_view text, WrittenTime& time) {
  constexpr int kNoon = 12;
  const std::string_view hour = ascii::consume_digits(text, 2);
  if (hour.empty() || !ascii::consume(text, ':')) return false;
  calendar::Clock clock{ascii::to_int(hour), consume_pair(text)};
  if (ascii::consume(text, ':')) {
    clock.second = consume_pair(text);
    if (ascii::consume(text, '.') || ascii::consume(text, ',')) {
      const std::string_view fraction = ascii::consume_digits(text, calendar::kNanoDigits);
      if (fraction.empty()) return false;
      time.nanos = fraction_to_nanos(fraction);
    }
  }
  ascii::consume(text, ' ');
  if (const bool morning = consume_word(text, "AM"); morning || consume_word(text, "PM")) {
    if (clock.hour < 1 || clock.hour > kNoon) return false;
    clock.hour = clock.hour % kNoon + (morning ? 0 : kNoon);
    ascii::consume(text, ' ');
  }
  if (!text.empty()) {
    time.offset = consume_offset(text);
    if (!time.offset || !text.empty()) return false;
  }
  time.has_clock = true;
  time.local += calendar::to_seconds(clock);
  return calendar::is_valid(clock);
}

}  // namespace

std::optional<WrittenTime> read_plain_time(std::string_view text) {
  if (const std::optional<WrittenTime> time = read_iso_time(text)) return time;
  const int weekday = consume_name(text, kWeekdayNames);
  if (weekday != 0) consume_gap(text);
  const std::optional<calendar::Date> date = consume_date(text);
  if (!date || !calendar::is_valid(*date)) return std::nullopt;
  WrittenTime time{calendar::to_seconds(*date)};
  if (weekday != 0 && weekday != calendar::day_of_week(time.local)) return std::nullopt;
  if (text.empty()) return time;
  ascii::consume(text, ',');
  if (!ascii::consume(text, ' ') && !ascii::consume(text, 'T')) return std::nullopt;
  return add_clock(text, time) ? std::optional(time) : std::nullopt;
}

}  // namespace tenon
