#pragma once

#include <compare>
#include <cstdint>
#include <limits>

#include "core/value/type.hpp"
#include "core/value/value.hpp"

namespace tenon {

/// A value that is not text, as a position on a line. Keys, range bounds and `order_by` all compare points.
///
/// Comparable values order as their points do, whatever their places. `major` alone orders most of them, and `minor`
/// is zero for ints under 10^18, whole seconds, floats, bools and IPv4 addresses.
struct Point {
  constexpr Point() = default;
  /// `minor_part` must be below 2^127.
  constexpr Point(int64_t major_part, UInt128 minor_part)
      : major(major_part),
        minor_high(static_cast<uint64_t>(minor_part >> 64)),
        minor_low(static_cast<uint64_t>(minor_part)) {}

  [[nodiscard]] constexpr UInt128 minor() const { return UInt128{minor_high} << 64 | minor_low; }

  /// A point above this one, with no value's point between the two.
  [[nodiscard]] Point next() const { return {major, minor() + 1}; }

  friend bool operator==(const Point&, const Point&) = default;
  [[gnu::always_inline]] friend std::strong_ordering operator<=>(const Point& a, const Point& b) {
    return a.major != b.major ? a.major <=> b.major : a.minor() <=> b.minor();
  }

  int64_t major = 0;
  // Two words, since GCC copies a 128-bit member through the stack and then has to wait for its own stores.
  uint64_t minor_high = 0;
  uint64_t minor_low = 0;
};

/// Open bounds: below and above the point of every value.
inline constexpr Point kLowestPoint{std::numeric_limits<int64_t>::min(), 0};
inline constexpr Point kHighestPoint{std::numeric_limits<int64_t>::max(), 0};

/// A number below this has its floor as `major`.
inline constexpr int64_t kSmallNumberLimit = 1'000'000'000'000'000'000;

/// What `to_point` does for all but times and small whole numbers.
[[nodiscard]] Point to_uncommon_point(const Value& value, Kind kind, bool as_float);

/// The point of a value that is not null. Ints and decimals share a line, as do dates and timestamps.
/// With `as_float`, an int or decimal goes on the line of floats, at the float nearest to it.
[[nodiscard]] inline Point to_point(const Value& value, Kind kind, bool as_float) {
  if (is_time(kind)) return {value.seconds(), value.nanos()};
  const bool whole = (kind == Kind::integer || kind == Kind::decimal) && !as_float && value.places() == 0;
  if (whole && value.digits() < kSmallNumberLimit && value.digits() > -kSmallNumberLimit) return {value.integer(), 0};
  return to_uncommon_point(value, kind, as_float);
}

/// The same place on the line turned round, so that points order the other way. Doing it twice changes nothing.
[[nodiscard]] inline Point mirror(const Point& point) {
  return point.minor() == 0 ? Point{-point.major, 0} : Point{~point.major, (UInt128{1} << 127) - point.minor()};
}

/// How far apart two points are. Only distances on one line can be compared.
struct Distance {
  UInt128 whole = 0;     ///< Seconds, units or addresses. On the line of floats, the bits of a float.
  UInt128 fraction = 0;  ///< Nanoseconds, or 38 decimal places.

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 mistakes the zero in the generated comparison for a pointer.
  friend std::strong_ordering operator<=>(const Distance&, const Distance&) = default;
};

/// From the point of one value of kind `line` up to that of another, which is not below it. Exact, except for floats.
[[nodiscard]] Distance distance(const Point& low, const Point& high, Kind line);

}  // namespace tenon
