#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>
#include <optional>

#include "core/value/value.hpp"

/// Exact arithmetic on ints and decimals that are not null. A result that needs too many digits is no result.
namespace tenon::decimal {

/// The most digits, and so the most places, that a decimal has.
inline constexpr int kMaxDigits = 38;

/// The places to which `divide` rounds.
inline constexpr int kQuotientPlaces = 10;

inline constexpr std::array<UInt128, kMaxDigits + 1> kPowersOfTen = [] {
  std::array<UInt128, kMaxDigits + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

/// `exponent` is from 0 to `kMaxDigits`.
[[nodiscard]] constexpr UInt128 power_of_ten(int exponent) { return kPowersOfTen[static_cast<size_t>(exponent)]; }

[[nodiscard]] constexpr UInt128 magnitude(Int128 digits) { return static_cast<UInt128>(digits < 0 ? -digits : digits); }

[[nodiscard]] constexpr bool fits_int(Int128 digits) { return digits == static_cast<int64_t>(digits); }

/// The digits of two numbers at the places of the one that has more.
struct Aligned {
  Int128 first = 0;
  Int128 second = 0;
  uint8_t places = 0;
};

/// The fast path of sums and comparisons. Takes numbers so small that neither aligning nor adding them can overflow.
[[nodiscard]] inline std::optional<Aligned> align_small(const Value& a, const Value& b) {
  constexpr int kMaxShift = 18;  // the greatest power of ten in an int64_t
  const uint8_t places = std::max(a.places(), b.places());
  if (!fits_int(a.digits()) || !fits_int(b.digits()) || places - std::min(a.places(), b.places()) > kMaxShift)
    return std::nullopt;
  const auto shift = [places](const Value& x) {
    return Int128{x.integer()} * static_cast<int64_t>(power_of_ten(places - x.places()));
  };
  return Aligned{shift(a), shift(b), places};
}

/// The digits that it takes to write `number`; one for zero.
[[nodiscard]] int count_digits(UInt128 number);

/// The decimal `number` x 10^-`places`. Negative places add zeros.
[[nodiscard]] std::optional<Value> make(bool negative, UInt128 number, int places);

[[nodiscard]] inline Value negate(const Value& a) { return Value::of_decimal(-a.digits(), a.places()); }

/// A sum has the places of the operand that has more, and a product those of both together.
[[nodiscard]] std::optional<Value> add(const Value& a, const Value& b);
[[nodiscard]] std::optional<Value> multiply(const Value& a, const Value& b);

/// Rounded half up to `kQuotientPlaces`, without trailing zeros. For these three, `b` must not be zero.
[[nodiscard]] std::optional<Value> divide(const Value& a, const Value& b);
[[nodiscard]] std::optional<Value> divide_truncating(const Value& a, const Value& b);
/// What `divide_truncating` leaves, which has the sign of `a`.
[[nodiscard]] Value remainder(const Value& a, const Value& b);

/// `half_up` takes a half away from zero.
enum class Rounding : uint8_t { half_up, floor, ceiling, truncate };

/// `a` with exactly `places` places; -2 rounds to hundreds.
[[nodiscard]] std::optional<Value> round(const Value& a, int64_t places, Rounding rounding);

[[nodiscard]] std::strong_ordering compare(const Value& a, const Value& b);

/// The nearest float.
[[nodiscard]] double to_float(const Value& a);

/// The decimal with the fewest digits that reads back as `number`, rounded to `kMaxDigits` places.
[[nodiscard]] std::optional<Value> from_float(double number);

}  // namespace tenon::decimal
