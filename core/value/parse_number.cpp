#include "core/value/parse_number.hpp"

#include <fast_float/fast_float.h>

#include <cmath>
#include <utility>

namespace tenon {
namespace {

constexpr size_t kMaxExponentDigits = 4;  // more than any decimal needs, and no risk of overflow

/// Removes any sign from the start of `text`, and says whether it was a minus.
bool consume_sign(std::string_view& text) { return !ascii::consume(text, '+') && ascii::consume(text, '-'); }

/// Digits on either side of a decimal mark, of which one side may have none.
struct Mantissa {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;
};

std::optional<Mantissa> consume_mantissa(std::string_view& text, char mark) {
  Mantissa mantissa;
  mantissa.negative = consume_sign(text);
  mantissa.whole = ascii::consume_digits(text);
  if (ascii::consume(text, mark)) mantissa.fraction = ascii::consume_digits(text);
  if (mantissa.whole.empty() && mantissa.fraction.empty()) return std::nullopt;
  return mantissa;
}

std::optional<Value> to_decimal(const Mantissa& mantissa, int exponent) {
  UInt128 number = 0;
  for (const std::string_view digits : {mantissa.whole, mantissa.fraction}) {
    for (const char digit : digits) {
      if (number >= decimal::power_of_ten(decimal::kMaxDigits - 1)) return std::nullopt;
      number = number * 10 + static_cast<unsigned>(digit - '0');
    }
  }
  const int64_t places = std::min<int64_t>(std::ssize(mantissa.fraction) - exponent, decimal::kMaxDigits + 1);
  return decimal::make(mantissa.negative, number, static_cast<int>(places));
}

/// Removes `mark` from the start of `text`, or one of the characters that typesetters and spreadsheets put in its
/// place.
bool consume_thousands_mark(std::string_view& text, char mark) {
  constexpr std::pair<char, std::string_view> kLookalikes[] = {
      {' ', "\u00a0"}, {' ', "\u202f"}, {' ', "\u2009"}, {'\'', "\u2019"}};
  for (const auto& [plain, lookalike] : kLookalikes) {
    if (mark != plain || !text.starts_with(lookalike)) continue;
    text.remove_prefix(lookalike.size());
    return true;
  }
  return mark != 0 && ascii::consume(text, mark);
}

}  // namespace

std::optional<std::string> ungrouped(std::string_view text, char thousands_mark) {
  constexpr size_t kGroupDigits = 3;
  constexpr std::string_view kMinusSign = "\u2212";
  std::string plain;
  if (text.starts_with('+') || text.starts_with('-')) {
    plain = consume_sign(text) ? "-" : "+";
  } else if (text.starts_with(kMinusSign)) {
    plain = "-";
    text.remove_prefix(kMinusSign.size());
  } else if (text.ends_with('-')) {
    plain = "-";
    text.remove_suffix(1);
  }
  std::string_view group = ascii::consume_digits(text);
  plain += group;
  if (!consume_thousands_mark(text, thousands_mark)) return plain.append(text);
  if (group.empty() || group.size() > kGroupDigits || group.starts_with('0')) return std::nullopt;
  while (true) {
    group = ascii::consume_digits(text);
    plain += group;
    if (!consume_thousands_mark(text, thousands_mark)) break;
    // India groups all but the last three digits in twos.
    if (group.size() != kGroupDigits && group.size() != 2) return std::nullopt;
  }
  return group.size() == kGroupDigits ? std::optional(plain.append(text)) : std::nullopt;
}

std::optional<Value> parse_int(std::string_view text, char mark) {
  std::optional<Mantissa> mantissa = consume_mantissa(text, mark);
  if (!mantissa || !text.empty() || mantissa->fraction.find_first_not_of('0') != std::string_view::npos)
    return std::nullopt;
  mantissa->fraction = {};
  const std::optional<Value> number = to_decimal(*mantissa, 0);
  return number && decimal::fits_int(number->digits()) ? number : std::nullopt;
}

std::optional<Value> parse_decimal(std::string_view text, char mark) {
  const std::optional<Mantissa> mantissa = consume_mantissa(text, mark);
  if (!mantissa) return std::nullopt;
  if (text.empty()) return to_decimal(*mantissa, 0);
  if (!ascii::consume(text, 'e') && !ascii::consume(text, 'E')) return std::nullopt;
  const int sign = consume_sign(text) ? -1 : 1;
  const std::string_view exponent = ascii::consume_digits(text, kMaxExponentDigits);
  if (exponent.empty() || !text.empty()) return std::nullopt;
  return to_decimal(*mantissa, sign * ascii::to_int(exponent));
}

std::optional<Value> parse_float(std::string_view text, char mark) {
  if (ascii::consume(text, '+') && (text.empty() || text.front() == '-')) return std::nullopt;
  const char* const end = text.data() + text.size();
  double number = 0;
  const fast_float::parse_options options(fast_float::chars_format::general, mark);
  // Versions of fast_float differ in what they report for a number out of range, but agree on its value.
  if (fast_float::from_chars_advanced(text.data(), end, number, options).ptr != end) return std::nullopt;
  if (!std::isfinite(number) && !ascii::is_letter(text.back())) return std::nullopt;
  return Value::of_float(number);
}

}  // namespace tenon
