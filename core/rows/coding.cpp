#include "core/rows/coding.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/base/codec.hpp"
#include "core/value/decimal.hpp"
#include "core/value/write.hpp"

namespace tenon {
namespace {

Coding decimal_coding(uint8_t precision, uint8_t scale) {
  Coding coding{.form = Coding::Form::decimal, .width = sizeof(int32_t), .precision = precision, .scale = scale};
  if (precision > std::numeric_limits<int32_t>::digits10) coding.width = sizeof(int64_t);
  if (precision <= std::numeric_limits<int64_t>::digits10) return coding;
  coding.form = Coding::Form::big_endian_decimal;
  while (coding.most() >> (8 * coding.width - 1) != 0) ++coding.width;
  return coding;
}

}  // namespace

Int128 Coding::most() const {
  if (is_decimal()) return static_cast<Int128>(decimal::power_of_ten(precision)) - 1;
  const unsigned sign_bits = form == Form::unsigned_integer ? 0 : 1;
  return (Int128{1} << ((bits != 0 ? bits : 8 * width) - sign_bits)) - 1;
}

Int128 Coding::least() const { return form == Form::unsigned_integer ? 0 : -most() - (is_decimal() ? 0 : 1); }

Type Coding::type() const {
  switch (form) {
    case Form::boolean:
      return {.kind = Kind::boolean};
    case Form::unsigned_integer:
      if (width == sizeof(uint64_t)) return {.kind = Kind::decimal, .precision = kMaxNumberBytes};
      [[fallthrough]];
    case Form::integer:
      return {.kind = Kind::integer, .units_per_second = units_per_second};
    case Form::decimal:
    case Form::big_endian_decimal:
      return {.kind = Kind::decimal, .precision = precision, .scale = scale};
    case Form::floating:
      return {.kind = Kind::floating};
    case Form::date:
      return {.kind = Kind::date};
    case Form::timestamp:
    case Form::julian_timestamp:
      return {.kind = Kind::timestamp};
    case Form::instant:
      return {.kind = Kind::instant};
    case Form::cell:
    case Form::text:
    case Form::binary:
    case Form::uuid:
    case Form::time:
      break;
  }
  return {.declared = false};
}

Coding usual_coding(const Type& type) {
  using Form = Coding::Form;
  constexpr uint32_t kMicrosPerSecond = 1'000'000;
  switch (type.kind) {
    case Kind::integer:
      return {.form = Form::integer, .width = sizeof(int64_t)};
    case Kind::decimal:
      if (type.precision == 0) return decimal_coding(decimal::kMaxDigits, decimal::kQuotientPlaces);
      return decimal_coding(type.precision, type.scale);
    case Kind::floating:
      return {.form = Form::floating, .width = sizeof(double)};
    case Kind::boolean:
      return {.form = Form::boolean, .width = 1};
    case Kind::date:
      return {.form = Form::date, .width = sizeof(int32_t)};
    case Kind::timestamp:
    case Kind::instant:
      return {.form = type.kind == Kind::instant ? Form::instant : Form::timestamp,
              .width = sizeof(int64_t),
              .units_per_second = kMicrosPerSecond};
    case Kind::null:
    case Kind::text:
    case Kind::ip:
      break;
  }
  return {.form = Form::text};
}

Int128 load_big_endian(std::string_view raw) {
  if (raw.empty()) return 0;
  const size_t size = std::min(raw.size(), sizeof(Int128));
  const char* in = raw.data() + raw.size() - size;
  const UInt128 high = __builtin_bswap64(get_fixed<uint64_t>(in));
  return static_cast<Int128>(high << 64 | __builtin_bswap64(get_fixed<uint64_t>(in))) >> 8 * (sizeof(Int128) - size);
}

// A half has a sign, five bits of exponent and ten of fraction.
float widen_half(uint16_t half) {
  const int exponent = half >> 10 & 0x1f;
  const int fraction = half & 0x3ff;
  float size = std::ldexp(static_cast<float>(exponent == 0 ? 2 * fraction : 0x400 + fraction), exponent - 25);
  if (exponent == 0x1f) size = fraction == 0 ? std::numeric_limits<float>::infinity() : std::nanf("");
  return half >> 15 != 0 ? -size : size;
}

}  // namespace tenon
