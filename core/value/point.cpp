#include "core/value/point.hpp"

#include <algorithm>
#include <cmath>

#include "core/value/decimal.hpp"
#include "core/value/ip.hpp"

namespace tenon {
namespace {

using decimal::kMaxDigits;
using decimal::power_of_ten;

/// A number with at most this many whole digits has its floor as `major`.
constexpr int kSmallDigits = 18;
static_assert(power_of_ten(kSmallDigits) == kSmallNumberLimit);

/// A larger one has its count of whole digits in `major`, followed by this many of its first digits.
constexpr int kLeadingDigits = 17;

/// The bits of an IPv6 address that go to `minor`, so that the rest fit in `major` above every IPv4 address.
constexpr int kIpMinorBits = 66;

Point large_number_point(const Value& value) {
  const UInt128 magnitude = decimal::magnitude(value.digits());
  const int count = decimal::count_digits(magnitude);
  const UInt128 aligned = magnitude * power_of_ten(kMaxDigits - count);
  const UInt128 split = power_of_ten(kMaxDigits - kLeadingDigits);
  const int64_t rank = count - value.places() - kSmallDigits;
  const int64_t major = kSmallNumberLimit + rank * static_cast<int64_t>(power_of_ten(kLeadingDigits)) +
                        static_cast<int64_t>(aligned / split);
  return value.digits() > 0 ? Point{major, aligned % split} : Point{-major, split - aligned % split};
}

Point number_point(const Value& value) {
  const UInt128 magnitude = decimal::magnitude(value.digits());
  const int places = value.places();
  if (magnitude >= power_of_ten(std::min(kSmallDigits + places, kMaxDigits))) return large_number_point(value);
  const auto whole = static_cast<int64_t>(magnitude / power_of_ten(places));
  const UInt128 fraction = magnitude % power_of_ten(places) * power_of_ten(kMaxDigits - places);
  if (value.digits() >= 0) return {whole, fraction};
  return fraction == 0 ? Point{-whole, 0} : Point{-whole - 1, power_of_ten(kMaxDigits) - fraction};
}

/// The two zeros are one point, and so is every NaN, which lies above infinity.
Point float_point(double number) {
  const auto bits =
      std::bit_cast<int64_t>(std::isnan(number) ? std::numeric_limits<double>::quiet_NaN() : std::abs(number));
  return {number < 0 ? -bits : bits, 0};
}

Point ip_point(UInt128 address) {
  if (is_ipv4(address)) return {static_cast<int64_t>(address - kFirstIpv4), 0};
  if (address < kFirstIpv4) return {-1, address};
  return {kIpv4Count + static_cast<int64_t>(address >> kIpMinorBits), address % (UInt128{1} << kIpMinorBits)};
}

// These undo the above. Each gives the distance from zero, whose whole part wraps round below that.

Distance large_number_place(const Point& point) {
  const UInt128 split = power_of_ten(kMaxDigits - kLeadingDigits);
  const auto head = static_cast<UInt128>(std::abs(point.major) - kSmallNumberLimit);
  const int whole_digits = static_cast<int>(head / power_of_ten(kLeadingDigits)) + kSmallDigits;
  const UInt128 aligned =
      head % power_of_ten(kLeadingDigits) * split + (point.major > 0 ? point.minor() : split - point.minor());
  const UInt128 whole = aligned / power_of_ten(kMaxDigits - whole_digits);
  const UInt128 fraction = aligned % power_of_ten(kMaxDigits - whole_digits) * power_of_ten(whole_digits);
  if (point.major > 0) return {whole, fraction};
  return fraction == 0 ? Distance{-whole, 0} : Distance{~whole, power_of_ten(kMaxDigits) - fraction};
}

Distance place_of(const Point& point, Kind line) {
  if (line == Kind::ip) {
    if (point.major < 0) return {point.minor(), 0};
    if (point.major < kIpv4Count) return {kFirstIpv4 + static_cast<UInt128>(point.major), 0};
    return {static_cast<UInt128>(point.major - kIpv4Count) << kIpMinorBits | point.minor(), 0};
  }
  if (std::abs(point.major) > kSmallNumberLimit) return large_number_place(point);
  return {static_cast<UInt128>(point.major), point.minor()};
}

double float_of(const Point& point) {
  const auto size = std::bit_cast<double>(std::abs(point.major));
  return point.major < 0 ? -size : size;
}

}  // namespace

Distance distance(const Point& low, const Point& high, Kind line) {
  constexpr int kNanoDigits = 9;
  if (low == high) return {};
  if (line == Kind::floating) return {static_cast<UInt128>(float_point(float_of(high) - float_of(low)).major), 0};
  const Distance from = place_of(low, line);
  const Distance to = place_of(high, line);
  if (to.fraction >= from.fraction) return {to.whole - from.whole, to.fraction - from.fraction};
  const UInt128 unit = power_of_ten(is_time(line) ? kNanoDigits : kMaxDigits);
  return {to.whole - from.whole - 1, unit - from.fraction + to.fraction};
}

Point to_uncommon_point(const Value& value, Kind kind, bool as_float) {
  switch (kind) {
    case Kind::integer:
    case Kind::decimal:
      return as_float ? float_point(decimal::to_float(value)) : number_point(value);
    case Kind::floating:
      return float_point(value.floating());
    case Kind::ip:
      return ip_point(value.ip());
    default:
      return {value.is_true() ? 1 : 0, 0};
  }
}

}  // namespace tenon
