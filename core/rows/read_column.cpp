#include "core/rows/read_column.hpp"

#include <fmt/compile.h>
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <memory>

#include "core/base/ascii.hpp"
#include "core/base/codec.hpp"
#include "core/base/unicode.hpp"
#include "core/rows/cell.hpp"
#include "core/value/format.hpp"
#include "core/value/write.hpp"

namespace tenon {
namespace {

using calendar::kNanosPerSecond;
using calendar::kSecondsPerDay;
using Form = Coding::Form;

template <typename T>
T load(Raw raw) {
  const char* in = raw.data();
  return get_fixed<T>(in);
}

/// Calls `use` with a function that loads the integer of any value with this coding. Each usual width gets its own.
template <typename Use>
void with_integers(const Coding& coding, Use use) {
  const bool usual = coding.form != Form::unsigned_integer && coding.form != Form::big_endian_decimal;
  if (usual && coding.width == sizeof(int32_t)) return use([](Raw raw) { return int64_t{load<int32_t>(raw)}; });
  if (usual && coding.width == sizeof(int64_t)) return use([](Raw raw) { return load<int64_t>(raw); });
  use([form = coding.form](Raw raw) {
    if (form == Form::big_endian_decimal) return load_big_endian(raw);
    const size_t unused = 8 * (sizeof(Int128) - raw.size());
    const UInt128 top = load<UInt128>(raw) << unused;
    return form == Form::unsigned_integer ? static_cast<Int128>(top >> unused) : static_cast<Int128>(top) >> unused;
  });
}

/// Dividing by a constant is several times cheaper than by a variable.
template <int64_t kUnits>
Value split_second(int64_t count) {
  const int64_t seconds = calendar::floor_divide(count, kUnits);
  const uint64_t rest = static_cast<uint64_t>(count) - static_cast<uint64_t>(seconds) * kUnits;
  return Value::of_time(seconds, static_cast<uint32_t>(rest * (kNanosPerSecond / kUnits)));
}

/// Calls `use` with a function that gives the time of a count in this coding.
template <typename Use>
void with_times(const Coding& coding, Use use) {
  if (coding.form == Form::date) return use([](int64_t day) { return Value::of_time(day * kSecondsPerDay, 0); });
  if (coding.units_per_second == 1'000'000) return use([](int64_t count) { return split_second<1'000'000>(count); });
  if (coding.units_per_second == 1'000) return use([](int64_t count) { return split_second<1'000>(count); });
  if (coding.units_per_second == 1) return use([](int64_t count) { return Value::of_time(count, 0); });
  use([](int64_t count) { return split_second<kNanosPerSecond>(count); });
}

int64_t load_count(Raw raw) { return raw.size() == sizeof(int32_t) ? load<int32_t>(raw) : load<int64_t>(raw); }

Value julian_time(Raw raw) {
  const int64_t days = load<int32_t>(raw.substr(sizeof(int64_t))) - kJulianDayOf1970;
  Int128 nanos = Int128{days} * kSecondsPerDay * kNanosPerSecond + load<int64_t>(raw);
  // Spark counts microseconds in 64 bits, and lets the count wrap round as it moves the epoch.
  if (nanos / 1'000 < std::numeric_limits<int64_t>::min()) nanos += Int128{1'000} << 64;
  const auto fraction = static_cast<uint32_t>((nanos % kNanosPerSecond + kNanosPerSecond) % kNanosPerSecond);
  return Value::of_time(static_cast<int64_t>((nanos - fraction) / kNanosPerSecond), fraction);
}

bool in_calendar(const Value& time, Kind kind) {
  const int64_t leeway = kind == Kind::instant ? calendar::kMaxOffset : 0;
  return time.seconds() >= calendar::kFirstSecond - leeway && time.seconds() <= calendar::kLastSecond + leeway;
}

// Each `print_` function writes at most `kMaxFormattedBytes`, none of which needs quotes, and returns the end.

char* print_time(char* out, const Value& time, Kind kind) {
  if (in_calendar(time, kind)) [[likely]] {
    return format_value(out, time, kind);
  }
  constexpr int64_t kCycleStart = calendar::to_seconds(calendar::Date{kCycleStartYear, 1, 1});
  constexpr size_t kYearBytes = 4;
  const int64_t into_cycle = (time.seconds() % kCycleSeconds - kCycleStart + 2 * kCycleSeconds) % kCycleSeconds;
  const int64_t seconds = kCycleStart + into_cycle;
  const auto cycles = static_cast<int64_t>((Int128{time.seconds()} - seconds) / kCycleSeconds);
  std::array<char, kMaxFormattedBytes> near{};
  const std::string_view text(near.data(), format_value(near.data(), Value::of_time(seconds, time.nanos()), kind));
  return fmt::format_to(out, "{:+05}{}", calendar::date_of(seconds).year + cycles * kCycleYears,
                        text.substr(kYearBytes));
}

/// The hours run on past 23, since some writers end a day at 24:00:00.
char* print_clock(char* out, const Value& time) {
  const int64_t seconds = time.seconds();
  out = fmt::format_to(out, FMT_COMPILE("{:02}:{:02}:{:02}"), seconds / 3600, seconds / 60 % 60, seconds % 60);
  if (time.nanos() == 0) return out;
  *out++ = '.';
  out = write_digits(out, time.nanos(), calendar::kNanoDigits);
  while (out[-1] == '0') --out;
  return out;
}

/// A narrow float has its shortest 32-bit spelling.
char* print_float(char* out, Raw raw) {
  if (raw.size() == sizeof(double)) return format_value(out, Value::of_float(load<double>(raw)), Kind::floating);
  const float number = raw.size() == sizeof(float) ? load<float>(raw) : widen_half(load<uint16_t>(raw));
  return std::to_chars(out, out + kMaxFormattedBytes, number).ptr;
}

char* print_uuid(char* out, Raw raw) {
  for (size_t at = 0; at < raw.size(); ++at) {
    if (at == 4 || at == 6 || at == 8 || at == 10) *out++ = '-';
    out = fmt::format_to(out, FMT_COMPILE("{:02x}"), static_cast<uint8_t>(raw[at]));
  }
  return out;
}

void escape_binary(Raw raw, Bytes& out) {
  constexpr uint8_t kDelete = 0x7f;
  const bool is_text = simdjson::validate_utf8(raw.data(), raw.size());
  char* end = out.room(raw.size() * kEscapedBytes);
  for (; !raw.empty(); raw.remove_prefix(1)) {
    const auto byte = static_cast<uint8_t>(raw.front());
    if (byte < ' ' || byte == kDelete || (byte > kDelete && !is_text) || raw.starts_with(kEscape)) {
      end = fmt::format_to(end, FMT_COMPILE("\\x{:02X}"), byte);
    } else {
      *end++ = raw.front();
    }
  }
  out.end_at(end);
}

char* write_text_cell(char* out, std::string_view text) {
  return text.empty() ? write_text(out, kEmptyText) : write_cell(out, text);
}

/// Values are checked together, so each must also begin a character.
bool is_utf8(const ColumnView& column, size_t rows) {
  const std::string_view all(column.values + column.starts[0], column.starts[rows] - column.starts[0]);
  const auto starts_inside = [&](uint32_t start) {
    return start < column.starts[rows] && is_continuation(column.values[start]);
  };
  return simdjson::validate_utf8(all.data(), all.size()) &&
         std::none_of(column.starts, column.starts + rows, starts_inside);
}

/// Whether every value lies from `least` to `most`.
bool is_within(const Coding& coding, const ColumnView& column, size_t rows, Int128 least, Int128 most) {
  if (column.present == nullptr && coding.form != Form::big_endian_decimal && coding.width <= sizeof(int64_t)) {
    const auto all_within = [&]<typename T>(T /*tag*/) {
      const auto low = static_cast<T>(least);
      const auto high = static_cast<T>(most);
      unsigned outside = 0;
      for (const char* in = column.values; in != column.values + rows * sizeof(T);) {
        const T number = get_fixed<T>(in);
        outside |= static_cast<unsigned>(number < low) | static_cast<unsigned>(number > high);
      }
      return outside == 0;
    };
    return coding.width == sizeof(int32_t) ? all_within(int32_t{}) : all_within(int64_t{});
  }
  std::vector<Raw> raws(rows);
  column.locate(raws);
  bool within = true;
  with_integers(coding, [&](auto integer) {
    for (const Raw raw : raws) {
      if (is_null(raw)) continue;
      const Int128 number = integer(raw);
      within &= number >= least && number <= most;
      // Any bytes beyond those that were loaded may only repeat the sign.
      for (size_t at = sizeof(Int128); at < raw.size(); ++at) {
        within &= static_cast<int8_t>(raw[at - sizeof(Int128)]) == (number < 0 ? -1 : 0);
      }
    }
  });
  return within;
}

}  // namespace

std::string_view find_damage(const Coding& coding, const ColumnView& column, size_t rows) {
  if (column.values == nullptr) return {};
  if (coding.form == Form::text && !is_utf8(column, rows)) return "it is marked as text but is not UTF-8";
  if (coding.is_decimal() && !is_within(coding, column, rows, coding.least(), coding.most())) {
    return "a decimal has more digits than its type";
  }
  if (coding.form == Form::time && !is_within(coding, column, rows, 0, coding.most())) {
    return "a time of day is negative";
  }
  return {};
}

bool read_values(const Coding& coding, const Type& type, std::span<const Raw> raws, std::span<Value> values,
                 std::vector<uint32_t>& invalid) {
  const Type own = coding.type();
  const bool same_size = type.precision == 0 || (type.precision == own.precision && type.scale == own.scale);
  const bool narrow_float = coding.form == Form::floating && coding.width != sizeof(double);
  if (own.kind == Kind::text || own.kind != type.kind || !same_size || type.pattern || narrow_float) return false;

  const auto each = [raws, out = values.data()](auto read) {
    for (size_t i = 0; i < raws.size(); ++i) {
      if (is_null(raws[i])) [[unlikely]] {
        std::construct_at(out + i);
      } else {
        std::construct_at(out + i, read(raws[i]));
      }
    }
  };
  if (own.kind == Kind::boolean) {
    each([](Raw raw) { return Value::of_bool(raw.front() != 0); });
  } else if (own.kind == Kind::floating) {
    each([](Raw raw) { return Value::of_float(load<double>(raw)); });
  } else if (coding.form == Form::julian_timestamp) {
    each(julian_time);
  } else if (is_time(own.kind)) {
    with_times(coding, [&](auto time_of) { each([time_of](Raw raw) { return time_of(load_count(raw)); }); });
  } else {
    with_integers(coding, [&](auto integer) {
      each([integer, scale = coding.scale](Raw raw) { return Value::of_decimal(integer(raw), scale); });
    });
  }
  for (uint32_t i = 0; is_time(own.kind) && i < values.size(); ++i) {
    if (in_calendar(values[i], own.kind)) continue;
    values[i] = Value();
    invalid.push_back(i);
  }
  return true;
}

void print_cells(const Coding& coding, std::span<const Raw> raws, ColumnBuffer& cells) {
  const auto each_within = [&](size_t most_bytes, auto print) {
    cells.add(raws.size(), most_bytes, [&print, in = raws.data()](char* out, size_t index) -> char* {
      return is_null(in[index]) ? nullptr : print(out, in[index]);
    });
  };
  const auto each = [&](auto print) { each_within(raws.size() * kMaxFormattedBytes, print); };
  const auto text_bytes = [&] { return max_cell_bytes(total_size(raws) + raws.size()); };
  const Kind kind = coding.type().kind;
  switch (coding.form) {
    case Form::cell:
      return cells.append(raws);
    case Form::text:
      return each_within(text_bytes(), [](char* out, Raw raw) { return write_text_cell(out, raw); });
    case Form::binary: {
      Bytes escaped;
      return each_within(text_bytes() * kEscapedBytes / 2, [&](char* out, Raw raw) {
        escaped.clear();
        escape_binary(raw, escaped);
        return write_text_cell(out, escaped.view());
      });
    }
    case Form::uuid:
      return each(print_uuid);
    case Form::boolean:
      return each(
          [](char* out, Raw raw) { return format_value(out, Value::of_bool(raw.front() != 0), Kind::boolean); });
    case Form::floating:
      return each(print_float);
    case Form::julian_timestamp:
      return each([](char* out, Raw raw) { return print_time(out, julian_time(raw), Kind::timestamp); });
    default:
      break;
  }
  if (is_number(kind)) {
    return with_integers(coding, [&](auto integer) {
      each([integer, scale = coding.scale](char* out, Raw raw) {
        return format_value(out, Value::of_decimal(integer(raw), scale), Kind::decimal);
      });
    });
  }
  with_times(coding, [&](auto time_of) {
    each([&, time_of, most = coding.most()](char* out, Raw raw) {
      const int64_t count = load_count(raw);
      const Value time = time_of(count);
      if (coding.form == Form::time) return print_clock(out, time);
      const bool infinite = (count == most || count == -most) && !in_calendar(time, kind);
      return infinite ? write_text(out, count > 0 ? kInfinity : kMinusInfinity) : print_time(out, time, kind);
    });
  });
}

void transpose_cells(const ColumnSet& columns, Rows& rows) {
  constexpr size_t kCellsAtOnce = 2048;  // their places stay in the first-level cache
  const size_t width = columns.views.size();
  const size_t step = kCellsAtOnce / width + 1;
  rows.reset(width);
  rows.starts.resize(columns.rows * width + 1);
  char* const text = rows.text.room(columns.bytes + columns.rows * width);
  char* out = text;
  uint32_t* start = rows.starts.data();
  std::vector<Raw> cells(step * width);
  std::vector<uint32_t> numbers;
  for (uint32_t row = 0; row < columns.rows;) {
    for (numbers.clear(); numbers.size() < step && row < columns.rows; ++row) numbers.push_back(row);
    for (size_t column = 0; column < width; ++column) {
      const ColumnView& view = columns.views[column];
      if (view.values != nullptr) view.locate(numbers, std::span(cells).subspan(column * step, numbers.size()));
    }
    for (size_t i = 0; i < numbers.size(); ++i) {
      for (size_t column = 0; column < width; ++column) {
        if (const Raw cell = cells[column * step + i]; !cell.empty()) out = copy_padded(out, cell);
        *out++ = ',';
        *++start = static_cast<uint32_t>(out - text);
      }
      out[-1] = '\n';
    }
  }
  rows.text.end_at(out);
}

std::string print_row(const ColumnSet& columns, uint32_t row) {
  std::string text;
  ColumnBuffer cell;
  for (size_t column = 0; column < columns.views.size(); ++column) {
    std::array<Raw, 1> raw;
    columns.views[column].locate({&row, 1}, raw);
    cell.keep_first(0);
    print_cells(columns.codings[column], raw, cell);
    if (column > 0) text += ',';
    text += cell.values.view();
  }
  return text;
}

}  // namespace tenon
