#pragma once

#include <cstdint>
#include <string_view>

#include "core/value/calendar.hpp"
#include "core/value/type.hpp"
#include "core/value/value.hpp"

namespace tenon {

/// How the values of a typed column lie in memory. It is how Parquet or Arrow has them, so that a value that is only
/// copied goes from source to output untouched.
struct Coding {
  enum class Form : uint8_t {
    cell,  ///< Canonical text, which can stand for any value. Every other form converts to it and back exactly.
    text,
    binary,
    uuid,
    boolean,  ///< A byte that is 0 or 1.
    integer,
    unsigned_integer,
    decimal,             ///< Its digits, as an integer.
    big_endian_decimal,  ///< The same, with the bytes in the other order.
    floating,
    date,              ///< Days from 1970.
    time,              ///< Units from midnight.
    timestamp,         ///< Units from 1970.
    instant,           ///< The same, in UTC.
    julian_timestamp,  ///< Parquet's INT96: the nanoseconds of the day, and then the Julian day.
  };

  Form form = Form::cell;
  uint32_t width = 0;  ///< The bytes of a value; 0 where they vary.
  uint8_t bits = 0;    ///< Of an integer whose range is narrower than its width; otherwise 0.
  uint8_t precision = 0;
  uint8_t scale = 0;
  uint32_t units_per_second = 0;  ///< Of a time, or of an integer that is a duration.

  bool operator==(const Coding&) const = default;

  [[nodiscard]] bool is_decimal() const { return form == Form::decimal || form == Form::big_endian_decimal; }
  /// The range of an integer, of the digits of a decimal, or of the units of a time.
  [[nodiscard]] Int128 least() const;
  [[nodiscard]] Int128 most() const;
  /// The type that a job sees, without `Type::stored`.
  [[nodiscard]] Type type() const;
};

/// How an output holds a column that is not copied from a typed source.
[[nodiscard]] Coding usual_coding(const Type& type);

// What the cells of some values look like, for the two files that convert to and from them.

/// A typed column holds years that the calendar lacks. It repeats every 400, so they are spelt by a year that it has.
inline constexpr int64_t kCycleYears = 400;
inline constexpr int64_t kCycleSeconds = 146'097 * calendar::kSecondsPerDay;
inline constexpr int64_t kCycleStartYear = 2000;

/// The greatest date or time that a column can hold, and its negative. DuckDB and PostgreSQL spell them so too.
inline constexpr std::string_view kInfinity = "infinity";
inline constexpr std::string_view kMinusInfinity = "-infinity";

inline constexpr int64_t kJulianDayOf1970 = 2'440'588;

/// In binary, UTF-8 stays, apart from control bytes and `\x`. Any other byte becomes `\xNN`.
inline constexpr std::string_view kEscape = "\\x";
inline constexpr size_t kEscapedBytes = 4;

/// The low 128 bits of a signed number, whose bytes must be padded.
[[nodiscard]] Int128 load_big_endian(std::string_view raw);
[[nodiscard]] float widen_half(uint16_t half);

}  // namespace tenon
