#include "core/value/format.hpp"

#include <fmt/compile.h>

#include <array>
#include "core/base/names.hpp"
#include "core/value/calendar.hpp"
#include "core/value/decimal.hpp"
#include "core/value/ip.hpp"
#include "core/value/write.hpp"

namespace tenon {
namespace {

/// The digits that a uint64_t always holds. Dividing one is several times cheaper than dividing a UInt128.
constexpr int kWordDigits = 19;

char* write_wide_digits(char* out, UInt128 number, int count) {
  if (count > kWordDigits) {
    const UInt128 split = decimal::power_of_ten(kWordDigits);
    out = write_digits(out, static_cast<uint64_t>(number / split), static_cast<size_t>(count - kWordDigits));
    return write_digits(out, static_cast<uint64_t>(number % split), kWordDigits);
  }
  return write_digits(out, static_cast<uint64_t>(number), static_cast<size_t>(count));
}

char* format_decimal(char* out, const Value& value) {
  if (value.digits() < 0) *out++ = '-';
  const UInt128 magnitude = decimal::magnitude(value.digits());
  const int places = value.places();
  if (magnitude < decimal::power_of_ten(kWordDigits) && places <= kWordDigits) {
    const auto number = static_cast<uint64_t>(magnitude);
    if (places == 0) return write_number(out, number);
    const auto unit = static_cast<uint64_t>(decimal::power_of_ten(places));
    out = write_number(out, number / unit);
    *out++ = '.';
    return write_digits(out, number % unit, value.places());
  }
  const UInt128 whole = magnitude / decimal::power_of_ten(places);
  out = write_wide_digits(out, whole, decimal::count_digits(whole));
  if (places == 0) return out;
  *out++ = '.';
  return write_wide_digits(out, magnitude % decimal::power_of_ten(places), places);
}

char* write_pair(char* out, char separator, int number) {
  *out = separator;
  return write_two_digits(out + 1, static_cast<size_t>(number));
}

char* format_date(char* out, int64_t seconds) {
  const calendar::Date date = calendar::date_of(seconds);
  out = write_digits(out, static_cast<uint64_t>(date.year), 4);
  return write_pair(write_pair(out, '-', date.month), '-', date.day);
}

char* format_timestamp(char* out, int64_t seconds, uint32_t nanos, char separator) {
  const calendar::Clock clock = calendar::clock_of(seconds);
  out = write_pair(format_date(out, seconds), separator, clock.hour);
  out = write_pair(write_pair(out, ':', clock.minute), ':', clock.second);
  if (nanos == 0) return out;
  *out++ = '.';
  out = write_digits(out, nanos, calendar::kNanoDigits);
  while (out[-1] == '0') --out;
  return out;
}

/// In UTC, unless that is outside the calendar, as the end of 9999 in New York is.
char* format_instant(char* out, const Value& value) {
  const int64_t seconds = value.seconds();
  if (seconds < calendar::kFirstSecond) {
    return write_text(format_timestamp(out, seconds + calendar::kMaxOffset, value.nanos(), 'T'), "+18:00");
  }
  if (seconds > calendar::kLastSecond) {
    return write_text(format_timestamp(out, seconds - calendar::kMaxOffset, value.nanos(), 'T'), "-18:00");
  }
  return write_text(format_timestamp(out, seconds, value.nanos(), 'T'), "Z");
}

// Given `out` itself, fmt makes GCC warn of a write to a null pointer that cannot happen.
char* format_float(char* out, double number) {
  fmt::memory_buffer text;
  fmt::format_to(fmt::appender(text), FMT_COMPILE("{}"), number);
  return write_text(out, {text.data(), text.size()});
}

}  // namespace

char* format_value(char* out, const Value& value, Kind kind) {
  switch (kind) {
    case Kind::integer:
    case Kind::decimal:
      return format_decimal(out, value);
    case Kind::floating:
      return format_float(out, value.floating());
    case Kind::boolean:
      return value.is_true() ? write_text(out, "true") : write_text(out, "false");
    case Kind::date:
      return format_date(out, value.seconds());
    case Kind::timestamp:
      return format_timestamp(out, value.seconds(), value.nanos(), ' ');
    case Kind::instant:
      return format_instant(out, value);
    case Kind::ip:
      return format_ip(out, value.ip());
    case Kind::null:
    case Kind::text:
      break;
  }
  return out;
}

std::string show_value(const Value& value, Kind kind) {
  if (value.is_null()) return "null";
  if (kind == Kind::text) return quote(value.text());
  std::array<char, kMaxFormattedBytes> text{};
  return {text.data(), format_value(text.data(), value, kind)};
}

}  // namespace tenon
