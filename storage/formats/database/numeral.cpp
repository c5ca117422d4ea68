#include "storage/formats/database/numeral.hpp"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <cstdlib>
#include <limits>

#include "core/base/ascii.hpp"

namespace tenon {
namespace {

constexpr size_t kMostExponentDigits = 9;

/// Removes a sign from the start of `text`, and says whether it was a minus.
bool take_sign(std::string_view& text) { return !ascii::consume(text, '+') && ascii::consume(text, '-'); }

}  // namespace

std::optional<Numeral> Numeral::read(std::string_view text) {
  const bool negative = take_sign(text);
  Numeral numeral{.negative = negative, .digits = std::string(ascii::consume_digits(text))};
  if (ascii::consume(text, '.')) {
    const std::string_view fraction = ascii::consume_digits(text);
    numeral.digits += fraction;
    numeral.exponent = -std::ssize(fraction);
  }
  if (ascii::consume(text, 'e') || ascii::consume(text, 'E')) {
    const int sign = take_sign(text) ? -1 : 1;
    const std::string_view power = ascii::consume_digits(text, kMostExponentDigits);
    if (power.empty()) return std::nullopt;
    numeral.exponent += int64_t{sign} * ascii::to_int(power);
  }
  if (numeral.digits.empty() || !text.empty()) return std::nullopt;
  for (; numeral.digits.ends_with('0'); numeral.digits.pop_back()) ++numeral.exponent;
  if (numeral.digits.empty()) return Numeral{};
  if (numeral.digits.starts_with('0')) numeral.digits.erase(0, numeral.digits.find_first_not_of('0'));
  return numeral;
}

template <typename Float>
bool survives_as(std::string_view text, const Numeral& numeral) {
  using Limits = std::numeric_limits<Float>;
  const int64_t count = std::ssize(numeral.digits);
  if (count <= Limits::digits10 && std::abs(numeral.exponent + count) < -Limits::min_exponent10) return true;
  ascii::consume(text, '+');
  Float nearest = 0;
  fast_float::from_chars(text.data(), text.data() + text.size(), nearest);
  // Beside a power of two, the shortest digits that read back need not be the nearest.
  return Numeral::read(fmt::to_string(nearest)) == numeral ||
         Numeral::read(fmt::format("{:.{}e}", double{nearest}, count - 1)) == numeral;
}

template bool survives_as<float>(std::string_view, const Numeral&);
template bool survives_as<double>(std::string_view, const Numeral&);

}  // namespace tenon
