#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "core/base/ascii.hpp"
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

/// What the two readers below give for text that names no time. An optional would be built in memory, which here costs
/// more than the reading.
inline constexpr int64_t kNoTime = std::numeric_limits<int64_t>::min();

/// Eight bytes, read as three numbers of two digits with a separator between them.
struct ThreePairs {
  ThreePairs(const char* text, char separator) {
    constexpr ascii::Word kSeparators = 0x0000FF0000FF0000;
    const ascii::Word shape =
        (ascii::repeat('0') & ~kSeparators) | (ascii::repeat(static_cast<uint8_t>(separator)) & kSeparators);
    const ascii::Word digits = ascii::load(text) ^ shape;
    const ascii::Word pairs = digits * 10 + (digits >> 8);
    valid = (ascii::mark_above_nine(digits) | (digits & kSeparators)) == 0;
    first = static_cast<uint8_t>(pairs);
    second = static_cast<uint8_t>(pairs >> 24);
    third = static_cast<uint8_t>(pairs >> 48);
  }

  bool valid;
  int first;
  int second;
  int third;
};

/// The midnight of the `kIsoDateBytes` at `text`.
[[nodiscard, gnu::always_inline]] inline int64_t read_iso_date(const char* text) {
  const ThreePairs pairs(text + 2, '-');
  if (!pairs.valid || !ascii::is_digit(text[0]) || !ascii::is_digit(text[1])) return kNoTime;
  const calendar::Date date{ascii::to_int({text, 2}) * 100 + pairs.first, pairs.second, pairs.third};
  return calendar::is_valid(date) ? calendar::to_seconds(date) : kNoTime;
}

[[nodiscard]] constexpr bool is_clock_separator(char c) { return c == ' ' || c == 'T'; }

/// The second that the `kIsoTimestampBytes` at `text` name.
[[nodiscard, gnu::always_inline]] inline int64_t read_iso_timestamp(const char* text) {
  const int64_t midnight = read_iso_date(text);
  const ThreePairs pairs(text + kIsoDateBytes + 1, ':');
  const calendar::Clock clock{pairs.first, pairs.second, pairs.third};
  const bool valid =
      midnight != kNoTime && pairs.valid && is_clock_separator(text[kIsoDateBytes]) && calendar::is_valid(clock);
  return valid ? midnight + calendar::to_seconds(clock) : kNoTime;
}

/// Reads a date, which may go on with a time to the minute, second or nanosecond, and that with an offset.
[[nodiscard]] std::optional<WrittenTime> read_iso_time(std::string_view text);

/// Removes two digits from the start of `text`. Without them, gives a number that no clock accepts.
[[nodiscard]] int consume_pair(std::string_view& text);

/// Removes `Z`, `UTC`, `GMT`, `+05`, `+0530`, `+05:30` or `+05:30:15` from the start of `text`, and returns its
/// seconds.
[[nodiscard]] std::optional<int> consume_offset(std::string_view& text);

/// The nanoseconds that at most nine digits after a decimal point stand for.
[[nodiscard]] uint32_t fraction_to_nanos(std::string_view digits);

}  // namespace tenon
