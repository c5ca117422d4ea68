#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/value/ascii.hpp"
#include "core/value/calendar.hpp"

namespace tenon {

/// What the text of a date or time says, before a type decides what it means.
struct WrittenTime {
  int64_t local = 0;  ///< Seconds from 1970 on the writer's clock.
  uint32_t nanos = 0;
  bool has_clock = false;
  std::optional<int> offset{};  ///< Seconds ahead of UTC.
};

inline constexpr size_t kIsoDateBytes = sizeof("yyyy-MM-dd") - 1;
inline constexpr size_t kIsoTimestampBytes = sizeof("yyyy-MM-dd HH:mm:ss") - 1;

/// Reads eight bytes as three numbers of two digits, with `separator` between them.
[[nodiscard]] inline std::optional<calendar::Clock> read_three_pairs(const char* text, char separator) {
  constexpr ascii::Word kSeparators = 0x0000FF0000FF0000;
  const ascii::Word shape =
      (ascii::repeat('0') & ~kSeparators) | (ascii::repeat(static_cast<uint8_t>(separator)) & kSeparators);
  const ascii::Word digits = ascii::load(text) ^ shape;
  if ((ascii::mark_above_nine(digits) | (digits & kSeparators)) != 0) return std::nullopt;
  const ascii::Word pairs = digits * 10 + (digits >> 8);
  return calendar::Clock{static_cast<uint8_t>(pairs), static_cast<uint8_t>(pairs >> 24),
                         static_cast<uint8_t>(pairs >> 48)};
}

/// The midnight of the `kIsoDateBytes` at `text`.
[[nodiscard]] inline std::optional<int64_t> read_iso_date(const char* text) {
  const auto pairs = read_three_pairs(text + 2, '-');
  if (!pairs || !ascii::is_digit(text[0]) || !ascii::is_digit(text[1])) return std::nullopt;
  const auto [year_of_century, month, day] = *pairs;
  const calendar::Date date{ascii::to_int({text, 2}) * 100 + year_of_century, month, day};
  if (!calendar::is_valid(date)) return std::nullopt;
  return calendar::to_seconds(date);
}

[[nodiscard]] constexpr bool is_clock_separator(char c) { return c == ' ' || c == 'T'; }

/// The second that the `kIsoTimestampBytes` at `text` name.
[[nodiscard]] inline std::optional<int64_t> read_iso_timestamp(const char* text) {
  const std::optional<int64_t> midnight = read_iso_date(text);
  const std::optional<calendar::Clock> clock = read_three_pairs(text + kIsoDateBytes + 1, ':');
  if (!midnight || !clock || !is_clock_separator(text[kIsoDateBytes]) || !calendar::is_valid(*clock))
    return std::nullopt;
  return *midnight + calendar::to_seconds(*clock);
}

/// Reads a date, which may go on with a time to the minute, second or nanosecond, and that with an offset.
[[nodiscard]] std::optional<WrittenTime> read_iso_time(std::string_view text);

/// Removes `Z`, `UTC`, `GMT`, `+05`, `+0530`, `+05:30` or `+05:30:15` from the start of `text`, and returns its
/// seconds.
[[nodiscard]] std::optional<int> consume_offset(std::string_view& text);

/// The nanoseconds that at most nine digits after a decimal point stand for.
[[nodiscard]] uint32_t fraction_to_nanos(std::string_view digits);

}  // namespace tenon
