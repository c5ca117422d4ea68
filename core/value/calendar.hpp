#pragma once

#include <array>
#include <chrono>
#include <cstdint>

/// The Gregorian calendar, carried back to the year 1. Days and seconds count from 1970-01-01.
namespace tenon::calendar {

inline constexpr int64_t kSecondsPerMinute = 60;
inline constexpr int64_t kSecondsPerHour = 60 * kSecondsPerMinute;
inline constexpr int64_t kSecondsPerDay = 24 * kSecondsPerHour;
inline constexpr int kDaysPerWeek = 7;
inline constexpr int kMonthsPerYear = 12;
inline constexpr int kNanoDigits = 9;
inline constexpr int64_t kNanosPerSecond = 1'000'000'000;
inline constexpr int kFirstYear = 1;
inline constexpr int kLastYear = 9999;

/// The furthest that local time may be from UTC, as in Java.
inline constexpr int64_t kMaxOffset = 18 * kSecondsPerHour;

struct Date {
  int year = 1970;
  int month = 1;
  int day = 1;
};

struct Clock {
  int hour = 0;
  int minute = 0;
  int second = 0;
};

[[nodiscard]] constexpr int64_t floor_divide(int64_t number, int64_t unit) {
  return number / unit - (number % unit < 0 ? 1 : 0);
}

[[nodiscard]] constexpr int days_in_month(int year, int month) {
  const auto last = std::chrono::year(year) / month / std::chrono::last;
  return static_cast<int>(static_cast<unsigned>(last.day()));
}

/// By month from 1, outside a leap year. Looking here first spares a branch that dates at random would mispredict.
inline constexpr std::array<uint8_t, kMonthsPerYear + 1> kMonthDays{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

[[nodiscard]] constexpr bool is_valid(const Date& date) {
  return date.year >= kFirstYear && date.year <= kLastYear && date.month >= 1 && date.month <= kMonthsPerYear &&
         date.day >= 1 &&
         (date.day <= kMonthDays[static_cast<size_t>(date.month)] || date.day <= days_in_month(date.year, date.month));
}

/// No field may be negative.
[[nodiscard]] constexpr bool is_valid(const Clock& clock) {
  return clock.hour < 24 && clock.minute < 60 && clock.second < 60;
}

[[nodiscard]] constexpr int64_t to_days(const Date& date) {
  return std::chrono::sys_days(std::chrono::year(date.year) / date.month / date.day).time_since_epoch().count();
}
[[nodiscard]] constexpr int64_t to_days(int64_t seconds) { return floor_divide(seconds, kSecondsPerDay); }

[[nodiscard]] constexpr int64_t to_seconds(const Date& date) { return to_days(date) * kSecondsPerDay; }
[[nodiscard]] constexpr int64_t to_seconds(const Clock& clock) {
  return clock.hour * kSecondsPerHour + clock.minute * kSecondsPerMinute + clock.second;
}

[[nodiscard]] constexpr int64_t midnight(int64_t seconds) { return to_days(seconds) * kSecondsPerDay; }

[[nodiscard]] constexpr Date date_of(int64_t seconds) {
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(to_days(seconds)))};
  return {static_cast<int>(date.year()), static_cast<int>(static_cast<unsigned>(date.month())),
          static_cast<int>(static_cast<unsigned>(date.day()))};
}

[[nodiscard]] constexpr Clock clock_of(int64_t seconds) {
  const auto since_midnight = static_cast<int>(seconds - midnight(seconds));
  return {since_midnight / 3600, since_midnight / 60 % 60, since_midnight % 60};
}

/// From 1 for Monday to 7 for Sunday.
[[nodiscard]] constexpr int day_of_week(int64_t seconds) {
  const std::chrono::weekday weekday{std::chrono::sys_days(std::chrono::days(to_days(seconds)))};
  return static_cast<int>(weekday.iso_encoding());
}

[[nodiscard]] constexpr int day_of_year(int64_t seconds) {
  return static_cast<int>(to_days(seconds) - to_days(Date{date_of(seconds).year, 1, 1})) + 1;
}

[[nodiscard]] constexpr int quarter(int64_t seconds) { return (date_of(seconds).month + 2) / 3; }

/// The Thursday of the same week, which decides the year that an ISO week belongs to.
[[nodiscard]] constexpr int64_t thursday(int64_t seconds) {
  return seconds + (4 - day_of_week(seconds)) * kSecondsPerDay;
}
[[nodiscard]] constexpr int week(int64_t seconds) { return (day_of_year(thursday(seconds)) - 1) / kDaysPerWeek + 1; }
[[nodiscard]] constexpr int week_year(int64_t seconds) { return date_of(thursday(seconds)).year; }

inline constexpr int64_t kFirstSecond = to_seconds(Date{kFirstYear, 1, 1});
inline constexpr int64_t kLastSecond = to_seconds(Date{kLastYear + 1, 1, 1}) - 1;

}  // namespace tenon::calendar
