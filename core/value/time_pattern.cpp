#include "core/value/time_pattern.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "core/base/names.hpp"
#include "core/value/decimal.hpp"
#include "core/value/iso_time.hpp"
#include "core/value/write.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

using Field = TimePattern::Field;
using Names = std::span<const std::string_view>;

constexpr std::array<std::string_view, 2> kHalfDays{"AM", "PM"};

constexpr std::string_view kLetters = "yYQMwDdEaHhkKmsSXxZz";
constexpr std::string_view kDayLetters = "yMDdE";
constexpr std::string_view kHourLetters = "HhkK";
constexpr std::string_view kClockLetters = "aHhkKmsS";
constexpr std::string_view kOffsetLetters = "XxZz";

constexpr size_t kShortNameBytes = 3;
constexpr size_t kMaxFieldBytes = 9;  // nanoseconds, "September" and "Wednesday"
constexpr int kHalfDayHours = 12;
constexpr int kFirstTwoDigitYear = 1969;  // as in POSIX; a window around today would change results as years pass

// Unlike `find`, which calls memchr, this compiles to a few comparisons.
bool is_one_of(char letter, std::string_view letters) {
  return std::ranges::any_of(letters, [letter](char other) { return other == letter; });
}

/// The names that a field is written with, or none for a number.
Names names_of(const Field& field) {
  if (field.letter == 'M' && field.width >= kShortNameBytes) return kMonthNames;
  if (field.letter == 'E') return kWeekdayNames;
  return field.letter == 'a' ? Names(kHalfDays) : Names();
}

std::string_view spell(const Field& field, std::string_view name) {
  return field.width > kShortNameBytes ? name : name.substr(0, kShortNameBytes);
}

bool is_numeric(const Field& field) {
  return field.letter != 0 && names_of(field).empty() && !is_one_of(field.letter, kOffsetLetters);
}

bool is_two_digit_year(const Field& field) { return (field.letter == 'y' || field.letter == 'Y') && field.width == 2; }

size_t most_digits(const Field& field) {
  if (field.letter == 'S' || is_two_digit_year(field)) return field.width;
  if (field.letter == 'y') return std::max<size_t>(field.width, 4);
  return std::max<size_t>(field.width, field.letter == 'D' ? 3 : 2);
}

/// Gathers the fields of one text, and then checks that they name a real time.
class Reader {
 public:
  explicit Reader(std::string_view text) : rest_(text) {}

  bool read(const Field& field) {
    if (field.letter == 0) return ascii::consume(rest_, field.literal);
    if (const Names names = names_of(field); !names.empty()) return read_name(field, names);
    if (is_numeric(field)) return read_number(field);
    time_.offset = consume_offset(rest_);
    return time_.offset.has_value();
  }

  std::optional<WrittenTime> finish(bool has_clock) {
    if (twelve_hour_ && afternoon_.value_or(false)) clock_.hour += kHalfDayHours;
    if (!rest_.empty() || !calendar::is_valid(date_) || !calendar::is_valid(clock_)) return std::nullopt;
    time_.has_clock = has_clock;
    time_.local = calendar::to_seconds(date_) + calendar::to_seconds(clock_);
    if (day_of_year_) {
      time_.local += (*day_of_year_ - 1) * calendar::kSecondsPerDay;
      if (calendar::date_of(time_.local).year != date_.year) return std::nullopt;
    }
    if (weekday_ && *weekday_ != calendar::day_of_week(time_.local)) return std::nullopt;
    if (afternoon_ && *afternoon_ != (clock_.hour >= kHalfDayHours)) return std::nullopt;
    return time_;
  }

 private:
  bool read_name(const Field& field, Names names) {
    for (size_t i = 0; i < names.size(); ++i) {
      const std::string_view name = spell(field, names[i]);
      if (!ascii::equal_ignoring_case(rest_.substr(0, name.size()), name)) continue;
      rest_.remove_prefix(name.size());
      return store(field.letter, static_cast<int>(i) + 1);
    }
    return false;
  }

  bool read_number(const Field& field) {
    size_t most = most_digits(field);
    if (field.reserved > 0 && most > field.width) {
      std::string_view ahead = rest_;
      const size_t run = ascii::consume_digits(ahead).size();
      most = std::min(most, run - std::min(run, field.reserved));
    }
    const std::string_view digits = ascii::consume_digits(rest_, most);
    if (digits.size() < field.width) return false;
    if (field.letter == 'S') return store('S', static_cast<int>(fraction_to_nanos(digits)));
    const int number = ascii::to_int(digits);
    if (is_two_digit_year(field))
      return store('y', kFirstTwoDigitYear + (number + 100 - kFirstTwoDigitYear % 100) % 100);
    return store(field.letter, number);
  }

  bool store(char letter, int number) {
    switch (letter) {
      case 'y':
        date_.year = number;
        break;
      case 'M':
        date_.month = number;
        break;
      case 'd':
        date_.day = number;
        break;
      case 'D':
        day_of_year_ = number;
        break;
      case 'E':
        weekday_ = number;
        break;
      case 'a':
        afternoon_ = number == 2;
        break;
      case 'm':
        clock_.minute = number;
        break;
      case 's':
        clock_.second = number;
        break;
      case 'S':
        time_.nanos = static_cast<uint32_t>(number);
        break;
      default:
        return store_hour(letter, number);
    }
    return true;
  }

  bool store_hour(char letter, int number) {
    twelve_hour_ = letter == 'h' || letter == 'K';
    const int hours = twelve_hour_ ? kHalfDayHours : 2 * kHalfDayHours;
    const int first = letter == 'h' || letter == 'k' ? 1 : 0;
    clock_.hour = number % hours;
    return number >= first && number < first + hours;
  }

  std::string_view rest_;
  WrittenTime time_;
  calendar::Date date_;
  calendar::Clock clock_;
  std::optional<int> day_of_year_;
  std::optional<int> weekday_;
  std::optional<bool> afternoon_;
  bool twelve_hour_ = false;
};

/// The value of a numeric field, or the position of a name counted from 1.
int field_value(const Field& field, const Value& time, const calendar::Date& date, const calendar::Clock& clock) {
  switch (field.letter) {
    case 'y':
      return date.year;
    case 'Y':
      return calendar::week_year(time.seconds());
    case 'Q':
      return calendar::quarter(time.seconds());
    case 'M':
      return date.month;
    case 'w':
      return calendar::week(time.seconds());
    case 'D':
      return calendar::day_of_year(time.seconds());
    case 'd':
      return date.day;
    case 'E':
      return calendar::day_of_week(time.seconds());
    case 'a':
      return clock.hour / kHalfDayHours + 1;
    case 'H':
      return clock.hour;
    case 'h':
      return (clock.hour + kHalfDayHours - 1) % kHalfDayHours + 1;
    case 'k':
      return clock.hour == 0 ? 2 * kHalfDayHours : clock.hour;
    case 'K':
      return clock.hour % kHalfDayHours;
    case 'm':
      return clock.minute;
    case 's':
      return clock.second;
    default:
      return static_cast<int>(time.nanos() /
                              decimal::power_of_ten(calendar::kNanoDigits - static_cast<int>(field.width)));
  }
}

std::string_view spell_utc(const Field& field) {
  if (field.letter == 'X') return "Z";
  if (field.letter == 'z') return "UTC";
  if (field.letter == 'Z' || field.width == 2) return "+0000";
  return field.width == 1 ? "+00" : "+00:00";
}

char* write_field(char* out, const Field& field, int value) {
  const auto number = static_cast<uint64_t>(value);
  if (const Names names = names_of(field); !names.empty()) return write_text(out, spell(field, names[number - 1]));
  const bool fits = number < decimal::power_of_ten(static_cast<int>(field.width));
  return fits || is_two_digit_year(field) ? write_digits(out, number, field.width) : write_number(out, number);
}

}  // namespace

TimePattern::TimePattern(std::string_view spelling) : spelling_(spelling) {
  split_into_fields();
  check_letters();
  has_clock_ = has(kClockLetters);
  size_t following = 0;
  for (size_t i = fields_.size(); i-- > 0;) {
    Field& field = fields_[i];
    field.reserved = following;
    following = is_numeric(field) ? following + field.width : 0;
    max_bytes_ += field.letter == 0 ? 1 : kMaxFieldBytes;
  }
  max_bytes_ += kMaxNumberBytes;
}

void TimePattern::split_into_fields() {
  bool quoted = false;
  for (std::string_view rest = spelling_; !rest.empty();) {
    const char c = rest.front();
    size_t width = 1;
    if (rest.starts_with("''")) {
      fields_.push_back({.literal = c});
      width = 2;
    } else if (c == '\'') {
      quoted = !quoted;
    } else if (!quoted && (ascii::is_letter(c) || c == '[' || c == ']')) {
      width = std::min(rest.find_first_not_of(c), rest.size());
      fields_.push_back({.letter = c == 'u' ? 'y' : c, .width = width});
    } else {
      fields_.push_back({.literal = c});
    }
    rest.remove_prefix(width);
  }
  if (quoted) refuse("has a quote that is not closed");
}

void TimePattern::check_letters() const {
  for (const Field& field : fields_) {
    if (field.letter != 0 && !is_one_of(field.letter, kLetters)) {
      refuse(fmt::format("has {0}, which is not one of the letters {1}. To mean {0} itself, write '{0}'", field.letter,
                         kLetters));
    }
    if (field.width > kMaxFieldBytes)
      refuse(fmt::format("has more than {} of {} in a row", kMaxFieldBytes, field.letter));
  }
  if (!has(kLetters)) refuse("has no pattern letters. An example is dd/MM/yyyy");
  if (has("Y") && !has("w")) refuse("has Y, the year that a week belongs to. The calendar year is y");
  if (has("D") && has("M") && !has("d")) refuse("has D, the day of the year. The day of the month is d");
  if (has("m") && has("yd") && !has(kHourLetters)) refuse("has m, the minute, but no hour. The month is M");
}

bool TimePattern::has_two_digit_year() const { return std::ranges::any_of(fields_, is_two_digit_year); }

bool may_mean_no_end(const Type& type, std::string_view text) {
  const auto written = has_two_digit_year(type) ? type.pattern->read(ascii::trim(text)) : std::nullopt;
  return written && written->local >= calendar::to_seconds(calendar::Date{1999, 12, 31}) &&
         written->local < calendar::to_seconds(calendar::Date{2000, 1, 1});
}

std::string explain_wrong_century(std::string_view from, std::string_view to, bool inverted) {
  if (!inverted) return fmt::format("the end {} has a two-digit year, and could be in 1999 or in 9999", quote(to));
  return fmt::format("the end {} is before the start {}, since a two-digit year reads as {} to {}", quote(to),
                     quote(from), kFirstTwoDigitYear, kFirstTwoDigitYear + 99);
}

void TimePattern::check_reads(Kind kind) const {
  if (has("YwQ")) refuse("has Y, w or Q, which can be written but not read");
  if (!has("y")) refuse("has no year (yyyy)");
  if (has("D") && has("Md")) refuse("has a day of the year (D) as well as a month or its day");
  if (has("d") && !has("M")) refuse("has a day but no month (MM)");
  if (has("hK") && !has("a")) refuse("has a 12-hour clock but no AM or PM (a). The 24-hour clock is HH");
  if (has("s") && !has("m")) refuse("has seconds but no minutes (mm)");
  if (kind == Kind::date && has_clock_) refuse("has a time of day, so its type is timestamp");
  if (kind != Kind::instant && has(kOffsetLetters)) refuse("has an offset, so its type is instant");
}

void TimePattern::check_writes(Kind kind) const {
  if (kind != Kind::instant && has(kOffsetLetters)) refuse("has an offset, which only an instant has");
}

std::optional<WrittenTime> TimePattern::read(std::string_view text) const {
  Reader reader(text);
  for (const Field& field : fields_) {
    if (!reader.read(field)) return std::nullopt;
  }
  return reader.finish(has_clock_);
}

std::optional<WrittenTime> TimePattern::read_day(std::string_view text) const {
  const auto names_day = [](const Field& field) { return is_one_of(field.letter, kDayLetters); };
  const std::span day(fields_.begin(), std::find_if(fields_.rbegin(), fields_.rend(), names_day).base());
  Reader reader(text);
  for (Field field : day) {
    field.reserved -= std::min(field.reserved, day.back().reserved);  // no digits of a time follow
    if ((field.letter != 0 && !names_day(field)) || !reader.read(field)) return std::nullopt;
  }
  return reader.finish(false);
}

char* TimePattern::write(char* out, const Value& time) const {
  const calendar::Date date = calendar::date_of(time.seconds());
  const calendar::Clock clock = calendar::clock_of(time.seconds());
  for (const Field& field : fields_) {
    if (field.letter == 0) {
      *out++ = field.literal;
    } else if (is_one_of(field.letter, kOffsetLetters)) {
      out = write_text(out, spell_utc(field));
    } else {
      out = write_field(out, field, field_value(field, time, date, clock));
    }
  }
  return out;
}

bool TimePattern::has(std::string_view letters) const {
  return std::ranges::any_of(fields_, [&](const Field& field) { return is_one_of(field.letter, letters); });
}

void TimePattern::refuse(std::string_view reason) const {
  throw JobError(fmt::format("the pattern {} {}.", quote(spelling_), reason));
}

}  // namespace tenon
