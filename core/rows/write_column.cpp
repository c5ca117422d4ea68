#include "core/rows/write_column.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/base/codec.hpp"
#include "core/rows/cell.hpp"
#include "core/value/decimal.hpp"
#include "core/value/format.hpp"
#include "core/value/iso_time.hpp"
#include "core/value/parse.hpp"
#include "core/value/parse_number.hpp"

namespace tenon {
namespace {

using calendar::kNanosPerSecond;
using calendar::kSecondsPerDay;
using Form = Coding::Form;

/// A coding, with its range worked out once.
struct Target : Coding {
  explicit Target(const Coding& coding) : Coding(coding) {
    if (form < Form::integer || form == Form::floating || form == Form::julian_timestamp) return;
    low = least();
    high = most();
  }

  Int128 low = 0;
  Int128 high = 0;
};

// Each `store_` function writes a value and returns its end, or null where the column cannot hold it exactly.
// A merge can bring any text to a column whose type came from a typed source, so none assumes that it was printed from
// one.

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

/// Reads `HH:mm:ss` and any fraction. The hours may run on past 23.
std::optional<Value> read_clock(std::string_view text) {
  constexpr size_t kMostHourDigits = 13;  // as many as 64 bits of milliseconds have
  const std::string_view hour = ascii::consume_digits(text, kMostHourDigits);
  if (hour.empty()) return std::nullopt;
  int64_t seconds = 0;
  std::from_chars(hour.data(), hour.data() + hour.size(), seconds);
  for (int field = 0; field < 2; ++field) {
    const std::string_view digits = ascii::consume(text, ':') ? ascii::consume_digits(text, 2) : "";
    if (digits.size() != 2 || ascii::to_int(digits) >= 60) return std::nullopt;
    seconds = seconds * 60 + ascii::to_int(digits);
  }
  const std::string_view fraction = ascii::consume(text, '.') ? ascii::consume_digits(text, calendar::kNanoDigits) : "";
  return text.empty() ? std::optional(Value::of_time(seconds, fraction_to_nanos(fraction))) : std::nullopt;
}

/// The byte that two hexadecimal digits at `at` stand for.
std::optional<char> read_hex_byte(std::string_view text, size_t at) {
  uint8_t byte = 0;
  if (at + 2 > text.size() || std::from_chars(&text[at], &text[at] + 2, byte, 16).ptr != &text[at] + 2) {
    return std::nullopt;
  }
  return static_cast<char>(byte);
}

char* store_binary(char* out, std::string_view text, const Coding& coding) {
  const char* const end = out + (coding.width != 0 ? coding.width : text.size());
  while (!text.empty() && out < end) {
    const std::optional<char> escaped = text.starts_with(kEscape) ? read_hex_byte(text, kEscape.size()) : std::nullopt;
    *out++ = escaped.value_or(text.front());
    text.remove_prefix(escaped ? kEscapedBytes : 1);
  }
  return text.empty() && (coding.width == 0 || out == end) ? out : nullptr;
}

char* store_uuid(char* out, std::string_view text, const Coding& coding) {
  size_t at = 0;
  for (size_t index = 0; index < coding.width; ++index, at += 2) {
    if (at < text.size() && text[at] == '-') ++at;
    const std::optional<char> byte = read_hex_byte(text, at);
    if (!byte) return nullptr;
    *out++ = *byte;
  }
  return at == text.size() ? out : nullptr;
}

/// The half that is nearest below `number` in size, or one that differs from it if there is none.
uint16_t narrow_to_half(float number) {
  constexpr int kLeastExponent = -14;
  constexpr int kMostExponent = 15;
  const int sign = std::signbit(number) ? 0x8000 : 0;
  if (std::isnan(number)) return static_cast<uint16_t>(sign | 0x7e00);
  const int exponent = number == 0 ? kLeastExponent : std::max(std::ilogb(number), kLeastExponent);
  if (exponent > kMostExponent) return static_cast<uint16_t>(sign | 0x7c00);
  const auto digits = static_cast<int>(std::ldexp(std::abs(number), 10 - exponent));
  return static_cast<uint16_t>(sign | (((exponent - kLeastExponent) << 10) + digits));
}

/// A narrow float fits if its own spelling has the value of the text. It is not narrowed from a double, which would
/// round twice.
char* store_narrow_float(char* out, std::string_view text, const Type& type, const Coding& coding) {
  std::array<char, kMaxFormattedBytes> buffer;
  const auto print = [&](auto number) {
    return std::string_view(buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), number).ptr);
  };
  const auto read = [](std::string_view digits) {
    float number = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    return number;
  };
  float number = read(text);
  if (print(number) != text) {
    const std::optional<Value> wide = parse_value(text, type);
    if (!wide) return nullptr;
    number = read(print(wide->floating()));
    if (!std::isnan(number) && parse_float(print(number), '.').value().floating() != wide->floating()) return nullptr;
  }
  if (coding.width == sizeof(float)) return put_fixed(out, number);
  const uint16_t half = narrow_to_half(number);
  return widen_half(half) == number || std::isnan(number) ? put_fixed(out, half) : nullptr;
}

char* store_integer(char* out, Int128 number, const Target& target) {
  if (number < target.low || number > target.high) return nullptr;
  if (target.form != Form::big_endian_decimal) {
    put_fixed(out, number);
    return out + target.width;
  }
  const auto byte = [number](size_t index) { return number >> std::min<size_t>(8 * index, 127); };
  size_t width = std::max<size_t>(target.width, 1);
  while (target.width == 0 && byte(width - 1) != static_cast<int8_t>(byte(width - 1))) ++width;
  while (width > 0) *out++ = static_cast<char>(byte(--width));
  return out;
}

char* store_decimal(char* out, const Value& value, const Target& target) {
  if (value.places() == target.scale) return store_integer(out, value.digits(), target);
  const std::optional<Value> scaled = decimal::round(value, target.scale, decimal::Rounding::truncate);
  if (!scaled || std::is_neq(decimal::compare(*scaled, value))) return nullptr;
  return store_integer(out, scaled->digits(), target);
}

char* store_time(char* out, const Value& time, const Target& target) {
  if (target.form == Form::date) return store_integer(out, calendar::to_days(time.seconds()), target);
  if (target.form == Form::julian_timestamp) {
    const int64_t days = calendar::to_days(time.seconds());
    out = put_fixed(out, (time.seconds() - days * kSecondsPerDay) * kNanosPerSecond + time.nanos());
    return put_fixed(out, static_cast<int32_t>(days + kJulianDayOf1970));
  }
  const int64_t fraction = int64_t{time.nanos()} * target.units_per_second;
  const Int128 count = Int128{time.seconds()} * target.units_per_second + fraction / kNanosPerSecond;
  return fraction % kNanosPerSecond == 0 ? store_integer(out, count, target) : nullptr;
}

/// For a value that is not text, in a column that is not of narrow floats.
char* store_value(char* out, const Value& value, const Target& target) {
  if (target.form >= Form::date) return store_time(out, value, target);
  if (target.form == Form::boolean) return put_fixed(out, value.is_true());
  if (target.form == Form::floating) return put_fixed(out, value.floating());
  return store_decimal(out, value, target);
}

char* store_text(char* out, std::string_view text, const Type& type, const Target& target) {
  if (target.form == Form::binary) return store_binary(out, text, target);
  if (target.form == Form::uuid) return store_uuid(out, text, target);
  if (target.form == Form::floating && target.width < sizeof(double)) {
    return store_narrow_float(out, text, type, target);
  }
  if (is_time(type.kind) && (text == kInfinity || text == kMinusInfinity) && target.high != 0) {
    return store_integer(out, text == kInfinity ? target.high : -target.high, target);
  }
  const bool far = type.stored && is_time(type.kind) && !ascii::is_digit(text.front());
  const std::optional<Value> value = target.form == Form::time ? read_clock(text)
                                     : far                     ? read_far_time(text, type)
                                                               : parse_value(text, type);
  return value ? store_value(out, *value, target) : nullptr;
}

/// Stores cells. The usual spelling of the usual types is read by a function that is inlined in a loop of its own.
class CellStorer {
 public:
  CellStorer(std::span<const Raw> cells, const Type& type, const Coding& coding, ColumnBuffer& column)
      : cells_(cells), type_(type), target_(coding), column_(column) {}

  std::optional<size_t> store() && {
    const bool iso = !type_.pattern && is_time(type_.kind) && target_.form != Form::julian_timestamp;
    if (target_.form == Form::text) {
      each([](char* out, Raw cell) {
        return cell.front() == '"' ? halve_quotes(out, cell.substr(1, cell.size() - 2), '"') : copy_padded(out, cell);
      });
    } else if (type_.kind == Kind::integer || type_.kind == Kind::decimal) {
      each([mark = type_.decimal_mark, target = target_](char* out, Raw cell) {
        const Value number = parse_plain_number(cell, mark, target.scale > 0);
        return number.is_null() || number.places() != target.scale ? nullptr
                                                                   : store_integer(out, number.digits(), target);
      });
    } else if (iso && type_.kind == Kind::date) {
      each([](char* out, Raw cell) {
        const int64_t midnight = cell.size() == kIsoDateBytes ? read_iso_date(cell.data()) : kNoTime;
        return midnight == kNoTime ? nullptr : put_fixed(out, static_cast<int32_t>(midnight / kSecondsPerDay));
      });
    } else if (iso) {
      each([units = int64_t{target_.units_per_second}, utc = type_.kind == Kind::instant](char* out,
                                                                                          Raw cell) -> char* {
        if (cell.size() != kIsoTimestampBytes + (utc ? 1 : 0) || (utc && cell.back() != 'Z')) return nullptr;
        const int64_t seconds = read_iso_timestamp(cell.data());
        int64_t count = 0;
        return seconds == kNoTime || __builtin_mul_overflow(seconds, units, &count) ? nullptr : put_fixed(out, count);
      });
    } else {
      each([](char* /*out*/, Raw /*cell*/) -> char* { return nullptr; });
    }
    return misfit_;
  }

 private:
  /// `quick(out, cell)` gives null to leave a cell to `store_any`.
  template <typename Quick>
  void each(Quick quick) {
    const size_t most_bytes = target_.width != 0 ? 0 : total_size(cells_) + cells_.size() * sizeof(Int128);
    column_.add(cells_.size(), most_bytes, [this, quick, cells = cells_.data()](char* out, size_t index) -> char* {
      if (cells[index].empty()) return nullptr;
      char* const end = quick(out, cells[index]);
      return end != nullptr ? end : store_any(out, index);
    });
  }

  [[gnu::noinline]] char* store_any(char* out, size_t index) {
    arena_.clear();
    std::string_view text = cell_text(cells_[index], arena_);
    if (type_.kind != Kind::text) text = ascii::trim(text);
    if (text.empty() && (target_.form != Form::binary || target_.width != 0)) return nullptr;
    char* const end = store_text(out, text, type_, target_);
    if (end == nullptr && !misfit_) misfit_ = index;
    return end;
  }

  std::span<const Raw> cells_;
  const Type& type_;
  Target target_;
  ColumnBuffer& column_;
  Arena arena_;
  std::optional<size_t> misfit_;
};

}  // namespace

std::optional<size_t> store_cells(std::span<const Raw> cells, const Type& type, const Coding& coding,
                                  ColumnBuffer& column) {
  return CellStorer(cells, type, coding, column).store();
}

std::optional<size_t> store_values(std::span<const Value> values, std::span<const uint32_t> rows, Kind kind,
                                   const Coding& coding, ColumnBuffer& column) {
  size_t most_bytes = kind == Kind::text ? 0 : rows.size() * kMaxFormattedBytes;
  for (size_t i = 0; kind == Kind::text && i < rows.size(); ++i) most_bytes += values[rows[i]].text().size();
  const Target target(coding);
  std::optional<size_t> misfit;
  column.add(rows.size(), most_bytes, [&](char* out, size_t index) -> char* {
    const Value& value = values[rows[index]];
    if (value.is_null()) return nullptr;
    if (kind == Kind::text) return copy_padded(out, value.text());
    char* const end = target.form == Form::text ? format_value(out, value, kind) : store_value(out, value, target);
    if (end == nullptr && !misfit) misfit = index;
    return end;
  });
  return misfit;
}

}  // namespace tenon
