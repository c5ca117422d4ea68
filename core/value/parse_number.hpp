#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/ascii.hpp"
#include "core/value/decimal.hpp"
#include "core/value/value.hpp"

// Each parser here takes text that is not empty, and treats a space as any other stray byte.

namespace tenon {

/// Takes `12` and `12.0`. An exponent is refused, since spreadsheets lose the end of a long id that way.
[[nodiscard]] std::optional<Value> parse_int(std::string_view text, char mark);
[[nodiscard]] std::optional<Value> parse_decimal(std::string_view text, char mark);
/// Takes `nan` and `inf` too, but not digits that are too large for a float.
[[nodiscard]] std::optional<Value> parse_float(std::string_view text, char mark);

/// Respells a number without its thousands marks, and with a trailing minus in front: `1.234,50-` gives `-1234,50`.
/// Gives nothing where the marks do not divide it into thousands. It does not check that the result is a number.
[[nodiscard]] std::optional<std::string> ungrouped(std::string_view text, char thousands_mark);

struct DigitRun {
  uint64_t value = 0;
  size_t count = 0;
};

/// The digits that start the eight bytes at `text`, or at most `most` of them.
[[nodiscard]] inline DigitRun scan_word(const char* text, size_t most) {
  ascii::Word digits = ascii::load(text) ^ ascii::repeat('0');
  const size_t count = std::min(static_cast<size_t>(std::countr_zero(ascii::mark_above_nine(digits))) / 8, most);
  if (count == 0) return {};
  digits <<= 8 * (ascii::kWordBytes - count);
  // Each step joins neighbours: into numbers of two digits, then four, then eight.
  digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF;
  digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFF;
  return {(digits * 10000 + (digits >> 32)) & 0xFFFFFFFF, count};
}

[[nodiscard]] inline DigitRun operator+(const DigitRun& first, const DigitRun& second) {
  const auto shift = static_cast<uint64_t>(decimal::kPowersOfTen[second.count]);
  return {first.value * shift + second.value, first.count + second.count};
}

/// Up to sixteen digits from the start of padded text.
[[nodiscard]] inline DigitRun scan_digits(const char* text, size_t size) {
  const DigitRun first = scan_word(text, size);
  return first.count < ascii::kWordBytes ? first : first + scan_word(text + first.count, size - first.count);
}

/// The fast path of `parse_int` and `parse_decimal`, for padded text such as `-12` or, `with_places`, `3.50`.
/// Gives null for anything longer or less plain, valid or not.
[[nodiscard, gnu::always_inline]] inline Value parse_plain_number(std::string_view text, char mark, bool with_places) {
  constexpr size_t kMaxPlainDigits = 18;  // always fit in an int64_t
  const bool negative = ascii::consume(text, '-');
  DigitRun digits = scan_digits(text.data(), text.size());
  if (digits.count == 0) return {};
  DigitRun fraction;
  if (digits.count != text.size()) {
    if (!with_places || text[digits.count] != mark) return {};
    const size_t start = digits.count + 1;
    fraction = scan_digits(text.data() + start, text.size() - start);
    digits = digits + fraction;
    if (digits.count + 1 != text.size() || digits.count > kMaxPlainDigits) return {};
  }
  const auto number = static_cast<int64_t>(digits.value);
  return Value::of_decimal(negative ? -number : number, static_cast<uint8_t>(fraction.count));
}

}  // namespace tenon
