#include "storage/parquet/spelling.hpp"

#include <arrow/util/float16.h>
#include <fmt/compile.h>
#include <parquet/exception.h>
#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <optional>
#include <string>

#include "core/base/codec.hpp"
#include "core/value/calendar.hpp"
#include "core/value/decimal.hpp"
#include "core/value/format.hpp"
#include "core/value/iso_time.hpp"
#include "core/value/parse.hpp"
#include "core/value/parse_number.hpp"
#include "core/value/write.hpp"

namespace tenon {
namespace {

using Form = StoredType::Form;
using calendar::kNanosPerSecond;
using calendar::kSecondsPerDay;

// Parquet holds years that the calendar lacks. It repeats every 400, so they are spelt as a year that it has.
constexpr int64_t kCycleYears = 400;
constexpr int64_t kCycleSeconds = 146'097 * kSecondsPerDay;
constexpr int64_t kCycleStartYear = 2000;
constexpr int64_t kCycleStart = calendar::to_seconds(calendar::Date{kCycleStartYear, 1, 1});
constexpr size_t kYearBytes = 4;

constexpr int64_t kJulianDayOf1970 = 2'440'588;
constexpr std::string_view kEscape = "\\x";
constexpr size_t kEscapedBytes = 4;

char* spell_time(char* out, int64_t seconds, int64_t nanos, Kind kind) {
  const auto at = [nanos](int64_t second) { return Value::of_time(second, static_cast<uint32_t>(nanos)); };
  const int64_t leeway = kind == Kind::instant ? calendar::kMaxOffset : 0;
  if (seconds >= calendar::kFirstSecond - leeway && seconds <= calendar::kLastSecond + leeway) [[likely]] {
    return format_value(out, at(seconds), kind);
  }
  const int64_t cycles = calendar::floor_divide(seconds - kCycleStart, kCycleSeconds);
  seconds -= cycles * kCycleSeconds;
  std::array<char, kMaxFormattedBytes> near{};
  const std::string_view text(near.data(), format_value(near.data(), at(seconds), kind));
  return fmt::format_to(out, "{:+05}{}", calendar::date_of(seconds).year + cycles * kCycleYears,
                        text.substr(kYearBytes));
}

std::optional<Value> read_far_time(std::string_view text, const Type& type) {
  int64_t year = 0;
  if (text.starts_with('+')) text.remove_prefix(1);
  const char* const end = text.data() + text.size();
  const char* const rest = std::from_chars(text.data(), end, year).ptr;
  const int64_t cycles = calendar::floor_divide(year - kCycleStartYear, kCycleYears);
  const std::optional<Value> near =
      parse_value(fmt::format("{}{}", year - cycles * kCycleYears, std::string_view(rest, end)), type);
  return near ? std::optional(Value::of_time(near->seconds() + cycles * kCycleSeconds, near->nanos())) : near;
}

/// Dividing by a constant is several times cheaper than by a variable.
template <int64_t kUnits>
std::pair<int64_t, int64_t> split_second(int64_t count) {
  return {calendar::floor_divide(count, kUnits), (count % kUnits + kUnits) % kUnits * (kNanosPerSecond / kUnits)};
}

std::pair<int64_t, int64_t> seconds_and_nanos(int64_t count, const StoredType& type) {
  if (type.units_per_second == 1'000) return split_second<1'000>(count);
  return type.units_per_second == 1'000'000 ? split_second<1'000'000>(count) : split_second<kNanosPerSecond>(count);
}

/// The hours run on past 23, since some writers end a day at 24:00:00.
char* spell_clock(char* out, int64_t count, const StoredType& type) {
  if (count < 0) throw parquet::ParquetException("a time of day is negative");
  const auto [seconds, nanos] = seconds_and_nanos(count, type);
  out = fmt::format_to(out, FMT_COMPILE("{:02}:{:02}:{:02}"), seconds / 3600, seconds / 60 % 60, seconds % 60);
  if (nanos == 0) return out;
  *out++ = '.';
  out = write_digits(out, static_cast<uint64_t>(nanos), calendar::kNanoDigits);
  while (out[-1] == '0') --out;
  return out;
}

Value read_clock(std::string_view text) {
  int64_t seconds = 0;
  const char* at = text.data();
  const char* const end = at + text.size();
  for (int field = 0; field < 3; ++field) {
    int64_t number = 0;
    at = std::min(std::from_chars(at, end, number).ptr + 1, end);
    seconds = seconds * 60 + number;
  }
  return Value::of_time(seconds, at == end ? 0 : fraction_to_nanos({at, end}));
}

Int128 read_big_endian(std::string_view bytes) {
  Int128 number = !bytes.empty() && static_cast<int8_t>(bytes.front()) < 0 ? -1 : 0;
  for (const char byte : bytes) {
    const Int128 shifted = number << 8;
    if (shifted >> 8 != number) throw parquet::ParquetException("a decimal has more digits than its type");
    number = shifted | static_cast<uint8_t>(byte);
  }
  return number;
}

char* spell_decimal(char* out, Int128 digits, const StoredType& type) {
  const auto limit = static_cast<Int128>(decimal::power_of_ten(type.precision));
  if (digits >= limit || digits <= -limit) throw parquet::ParquetException("a decimal has more digits than its type");
  return format_value(out, Value::of_decimal(digits, static_cast<uint8_t>(type.scale)), Kind::decimal);
}

char read_hex_byte(const char* digits) {
  uint8_t byte = 0;
  std::from_chars(digits, digits + 2, byte, 16);
  return static_cast<char>(byte);
}

char* store_binary(char* out, std::string_view text) {
  while (!text.empty()) {
    const bool escaped = text.size() >= kEscapedBytes && text.starts_with(kEscape);
    *out++ = escaped ? read_hex_byte(text.data() + kEscape.size()) : text.front();
    text.remove_prefix(escaped ? kEscapedBytes : 1);
  }
  return out;
}

char* store_uuid(char* out, std::string_view text) {
  for (size_t at = 0; at + 1 < text.size(); at += 2) {
    if (text[at] == '-') ++at;
    *out++ = read_hex_byte(&text[at]);
  }
  return out;
}

/// Reading a double first would round twice.
char* store_narrow_float(char* out, std::string_view text, const StoredType& stored) {
  float number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) return nullptr;
  if (stored.form == Form::half) return put_fixed(out, arrow::util::Float16::FromFloat(number).bits());
  return put_fixed(out, number);
}

/// The type's own range is the caller's concern: an unsigned value keeps its low bits.
char* store_integer(char* out, Int128 number, const StoredType& stored) {
  if (stored.physical == parquet::Type::INT32) return put_fixed(out, static_cast<uint32_t>(number));
  if (stored.physical == parquet::Type::INT64) return put_fixed(out, static_cast<uint64_t>(number));
  const auto byte = [number](size_t index) { return number >> std::min<size_t>(8 * index, 127); };
  size_t width = std::max<size_t>(stored.width, 1);
  while (stored.width == 0 && byte(width - 1) != static_cast<int8_t>(byte(width - 1))) ++width;
  while (width > 0) *out++ = static_cast<char>(byte(--width));
  return out;
}

char* store_decimal(char* out, const Value& value, const StoredType& stored) {
  std::optional<Value> scaled = value;
  if (value.places() != stored.scale) {
    scaled = decimal::round(value, stored.scale, decimal::Rounding::truncate);
    if (!scaled || std::is_neq(decimal::compare(*scaled, value))) return nullptr;
  }
  if (decimal::magnitude(scaled->digits()) >= decimal::power_of_ten(stored.precision)) return nullptr;
  return store_integer(out, scaled->digits(), stored);
}

char* store_time(char* out, const Value& time, const StoredType& stored) {
  const int64_t days = calendar::to_days(time.seconds());
  if (stored.form == Form::date) return store_integer(out, days, stored);
  if (stored.physical == parquet::Type::INT96) {
    out = put_fixed(out, (time.seconds() - days * kSecondsPerDay) * kNanosPerSecond + time.nanos());
    return put_fixed(out, static_cast<int32_t>(days + kJulianDayOf1970));
  }
  const int64_t fraction = time.nanos() * stored.units_per_second;
  const Int128 count = Int128{time.seconds()} * stored.units_per_second + fraction / kNanosPerSecond;
  return fraction % kNanosPerSecond == 0 && decimal::fits_int(count) ? store_integer(out, count, stored) : nullptr;
}

/// Null for text that is not of the type.
[[gnu::always_inline]] inline Value read_value(std::string_view text, const Type& type) {
  if (type.kind == Kind::integer || type.kind == Kind::decimal) {
    const Value number = parse_plain_number(text, type.decimal_mark, type.kind == Kind::decimal);
    if (!number.is_null()) return number;
  } else if (type.kind == Kind::timestamp && !type.pattern && text.size() == kIsoTimestampBytes) {
    if (const int64_t seconds = read_iso_timestamp(text.data()); seconds != kNoTime) return Value::of_time(seconds, 0);
  }
  const bool far = type.stored && is_time(type.kind) && !ascii::is_digit(text.front());
  return (far ? read_far_time(text, type) : parse_value(text, type)).value_or(Value());
}

}  // namespace

char* spell(char* out, bool value, const StoredType& /*type*/) {
  return format_value(out, Value::of_bool(value), Kind::boolean);
}

char* spell(char* out, int32_t value, const StoredType& type) {
  return spell(out, type.form == Form::unsigned_integer ? int64_t{static_cast<uint32_t>(value)} : int64_t{value}, type);
}

char* spell(char* out, int64_t value, const StoredType& type) {
  if (type.form == Form::integer) return std::to_chars(out, out + kMaxFormattedBytes, value).ptr;
  if (type.form == Form::unsigned_integer) return write_number(out, static_cast<uint64_t>(value));
  if (type.form == Form::decimal) return spell_decimal(out, value, type);
  if (type.form == Form::date) return spell_time(out, value * kSecondsPerDay, 0, Kind::date);
  if (type.form == Form::time) return spell_clock(out, value, type);
  const auto [seconds, nanos] = seconds_and_nanos(value, type);
  return spell_time(out, seconds, nanos, type.form == Form::instant ? Kind::instant : Kind::timestamp);
}

char* spell(char* out, const parquet::Int96& value, const StoredType& /*type*/) {
  const int64_t days = static_cast<int32_t>(value.value[2]) - kJulianDayOf1970;
  const auto into_day = static_cast<int64_t>(uint64_t{value.value[1]} << 32 | value.value[0]);
  Int128 nanos = Int128{days} * kSecondsPerDay * kNanosPerSecond + into_day;
  // Spark counts microseconds in 64 bits, and lets the count wrap round as it moves the epoch.
  if (nanos / 1'000 < std::numeric_limits<int64_t>::min()) nanos += Int128{1'000} << 64;
  const auto fraction = static_cast<int64_t>((nanos % kNanosPerSecond + kNanosPerSecond) % kNanosPerSecond);
  return spell_time(out, static_cast<int64_t>((nanos - fraction) / kNanosPerSecond), fraction, Kind::timestamp);
}

char* spell(char* out, float value, const StoredType& /*type*/) {
  return std::to_chars(out, out + kMaxFormattedBytes, value).ptr;
}

char* spell(char* out, double value, const StoredType& /*type*/) {
  return format_value(out, Value::of_float(value), Kind::floating);
}

char* spell(char* out, std::string_view value, const StoredType& type) {
  if (type.form == Form::decimal) return spell_decimal(out, read_big_endian(value), type);
  if (type.form == Form::half) {
    const char* bytes = value.data();
    return spell(out, arrow::util::Float16::FromBits(get_fixed<uint16_t>(bytes)).ToFloat(), type);
  }
  for (size_t at = 0; at < value.size(); ++at) {
    if (at == 4 || at == 6 || at == 8 || at == 10) *out++ = '-';
    out = fmt::format_to(out, FMT_COMPILE("{:02x}"), static_cast<uint8_t>(value[at]));
  }
  return out;
}

void spell_binary(std::string_view value, Bytes& out) {
  constexpr uint8_t kDelete = 0x7f;
  const bool is_text = simdjson::validate_utf8(value.data(), value.size());
  char* end = out.room(value.size() * kEscapedBytes);
  for (; !value.empty(); value.remove_prefix(1)) {
    const auto byte = static_cast<uint8_t>(value.front());
    if (byte < ' ' || byte == kDelete || (byte > kDelete && !is_text) || value.starts_with(kEscape)) {
      end = fmt::format_to(end, FMT_COMPILE("\\x{:02X}"), byte);
    } else {
      *end++ = value.front();
    }
  }
  out.end_at(end);
}

char* store(char* out, std::string_view text, const Type& type, const StoredType& stored) {
  // Only a column copied from Parquet has these forms, so `spell` wrote its text.
  if (stored.form == Form::binary) return store_binary(out, text);
  if (stored.form == Form::uuid) return store_uuid(out, text);
  if (stored.form == Form::time) return store_time(out, read_clock(text), stored);
  if (stored.form == Form::half || stored.physical == parquet::Type::FLOAT) {
    return store_narrow_float(out, text, stored);
  }

  const Value value = read_value(text, type);
  if (value.is_null()) return nullptr;
  if (is_time(type.kind)) return store_time(out, value, stored);
  if (stored.form == Form::boolean) return put_fixed(out, value.is_true());
  if (stored.form == Form::floating) return put_fixed(out, value.floating());
  if (stored.form == Form::decimal) return store_decimal(out, value, stored);
  return store_integer(out, value.digits(), stored);
}

}  // namespace tenon
