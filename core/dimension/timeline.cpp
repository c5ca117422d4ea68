#include "core/dimension/timeline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "core/base/ascii.hpp"
#include "core/base/names.hpp"
#include "core/rows/cell.hpp"
#include "core/value/calendar.hpp"
#include "core/value/decimal.hpp"
#include "core/value/format.hpp"
#include "core/value/iso_time.hpp"
#include "core/value/parse.hpp"
#include "core/value/time_pattern.hpp"
#include "core/value/zone.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

// Warehouses end an open version on one day or another of this year, and nothing true is dated in it.
constexpr calendar::Date kLastYear{9999, 1, 1};

// Few true ends lie further ahead, and the usual stand-ins for none, from 2099 on, all do.
constexpr int64_t kFarSeconds = int64_t{50} * 365 * calendar::kSecondsPerDay;
constexpr int64_t kNanosPerDay = calendar::kSecondsPerDay * calendar::kNanosPerSecond;

Value nanos_before(const Value& time, int64_t nanos) {
  const int64_t rest = int64_t{time.nanos()} - nanos;
  const int64_t seconds = calendar::floor_divide(rest, calendar::kNanosPerSecond);
  return Value::of_time(time.seconds() + seconds, static_cast<uint32_t>(rest - seconds * calendar::kNanosPerSecond));
}

Kind widened(Kind kind) { return kind == Kind::date ? Kind::timestamp : kind; }

}  // namespace

Point first_open_end(Kind kind) { return is_time(kind) ? Point{calendar::to_seconds(kLastYear), 0} : kHighestPoint; }

Timeline::Timeline(const MergeSpec& spec, Type type, Kind kind, const Value& now) : type_(std::move(type)) {
  if (!type_.declared) type_ = {.kind = widened(kind), .declared = false};
  first_open_ = first_open_end(type_.kind);
  if (is_time(type_.kind)) {
    const std::string& zone = spec.dimension.dialect.zone;
    const bool is_local = type_.kind != Kind::instant && !zone.empty();
    now_ = {is_local ? find_zone(zone)->to_local(now.seconds()) : now.seconds(), now.nanos()};
  }
  if (!spec.through.empty() && type_.pattern) pattern_step_ = find_pattern_step();
  if (!spec.first_from.empty()) {
    first_from_ = spec.first_from == "open" ? Bound() : read_flag("--first-from", spec.first_from);
  }
  if (!spec.open_end.empty()) {
    const Bound given = read_flag("--open-end", spec.open_end);
    open_end_.cell = given.cell;
    given_open_ = given.point;
    // With a two-digit year it may read as a day in the past, and later ones are true ends.
    if (!has_two_digit_year(type_)) first_open_ = std::min(first_open_, given.point);
  }
  if (spec.at.empty()) return;
  at_ = read_flag("--at", spec.at);
  if (is_open(at_->point)) throw JobError(fmt::format("--at: {} is not before the open end", quote(spec.at)));
}

bool Timeline::is_far(const Point& until) const {
  return now_ != kHighestPoint && until.major > now_.major + kFarSeconds;
}

bool Timeline::is_one_step(const Point& until, const Point& start) const {
  const auto after = [&](int64_t units) { return Point{until.major + units, until.minor()}; };
  if (until >= start) return false;
  return start <= after(1) || (is_time(type_.kind) && (start == after(calendar::kSecondsPerMinute) ||
                                                       start == after(calendar::kSecondsPerDay)));
}

std::optional<Value> Timeline::read(std::string_view text) const {
  std::optional<Value> value = parse_value(text, type_);
  if (!value) value = parse_value(text, {.kind = widened(type_.kind), .zone = type_.zone});
  return value && !value->is_null() ? value : std::nullopt;
}

Bound Timeline::read_flag(std::string_view flag, const std::string& text) {
  const std::string_view written = arena_.copy(text);
  const std::optional<Value> value = read(written);
  if (!value) throw JobError(fmt::format("{}: {}", flag, explain_invalid(written, type_)));
  if (const std::optional<Bound> bound = spell(*value, widened(type_.kind), written, arena_)) return *bound;
  throw JobError(
      fmt::format("{}: the dimension's bounds are {}, which cannot hold {}", flag, to_string(type_), quote(written)));
}

std::optional<Bound> Timeline::spell(const Value& value, Kind kind, std::string_view written, Arena& arena) const {
  const Point point = to_point(value, kind, false);
  const auto bound_if_same = [&](std::string_view text) -> std::optional<Bound> {
    const std::optional<Value> again = parse_value(text, type_);
    if (!again || again->is_null() || to_point(*again, type_.kind, false) != point) return std::nullopt;
    char* const cell = arena.allocate(max_cell_bytes(text.size()));
    return Bound{point, {cell, write_cell(cell, text)}};
  };
  if (const auto bound = bound_if_same(ascii::trim(written))) return bound;

  char* const text = arena.allocate(type_.pattern ? type_.pattern->max_bytes() : kMaxFormattedBytes);
  if (!type_.pattern) return bound_if_same({text, format_value(text, value, type_.declared ? type_.kind : kind)});
  if (const auto bound = bound_if_same({text, type_.pattern->write(text, value)})) return bound;
  if (type_.kind != Kind::instant || !type_.zone) return std::nullopt;
  const Value local = Value::of_time(type_.zone->to_local(value.seconds()), value.nanos());
  return bound_if_same({text, type_.pattern->write(text, local)});
}

BoundStyle Timeline::style_of(std::string_view cell) const {
  return {precision_of(cell), ascii::trim(cell).find('T') == kIsoDateBytes};
}

int Timeline::precision_of(std::string_view cell) const {
  if (type_.declared && type_.kind == Kind::integer) return 0;
  if (type_.precision != 0) return type_.scale;
  const std::string_view text = ascii::trim(cell);
  const bool may_be_date = type_.kind == Kind::date || (is_time(type_.kind) && !type_.declared);
  const size_t clock = text.find(':');
  if (may_be_date && (clock == std::string_view::npos || (type_.declared && type_.kind == Kind::date)))
    return kWholeDays;
  const size_t mark = is_time(type_.kind) ? text.find_first_of(".,", clock) : text.find(type_.decimal_mark);
  if (mark == std::string_view::npos) return 0;
  std::string_view fraction = text.substr(mark + 1);
  return static_cast<int>(ascii::consume_digits(fraction, decimal::kMaxDigits).size());
}

// The least step is the first that the pattern can write and read back.
int64_t Timeline::find_pattern_step() {
  std::vector<int64_t> steps;
  for (int64_t nanos = 1; nanos <= calendar::kNanosPerSecond; nanos *= 10) steps.push_back(nanos);
  for (const int64_t seconds : {calendar::kSecondsPerMinute, calendar::kSecondsPerHour, calendar::kSecondsPerDay}) {
    steps.push_back(seconds * calendar::kNanosPerSecond);
  }
  const Value midnight = Value::of_time(calendar::to_seconds(calendar::Date{2000, 1, 15}), 0);
  for (const int64_t step : steps) {
    const Value time = nanos_before(midnight, step);
    char* const text = arena_.allocate(type_.pattern->max_bytes());
    const std::optional<WrittenTime> again = type_.pattern->read({text, type_.pattern->write(text, time)});
    if (again && again->local == time.seconds() && again->nanos == time.nanos()) return step;
  }
  throw JobError(fmt::format(
      "--through needs bounds that name a day, and {} does not. Keep exclusive ends with --until.", to_string(type_)));
}

std::string_view Timeline::end_before(const Bound& start, const BoundStyle& style, Arena& arena) const {
  const int precision = style.precision;
  const std::string_view written = cell_text(start.cell, arena);
  std::optional<Value> value = read(written);
  Kind kind = type_.kind;
  if (value && is_time(kind)) {
    const int digits = calendar::kNanoDigits - std::min(precision, calendar::kNanoDigits);
    const int64_t step = precision == kWholeDays ? kNanosPerDay : static_cast<int64_t>(decimal::power_of_ten(digits));
    value = nanos_before(*value, type_.pattern ? pattern_step_ : step);
    if (precision == kWholeDays && kind == Kind::timestamp) kind = Kind::date;
  } else if (value) {
    value = decimal::add(*value, Value::of_decimal(-1, static_cast<uint8_t>(std::max(precision, 0))));
  }
  if (value) {
    char* const text = arena.allocate(kMaxFormattedBytes);
    char* const end = format_value(text, *value, kind);
    if (is_number(kind)) std::replace(text, end, '.', type_.decimal_mark);
    const bool has_t = written.size() > kIsoDateBytes ? written[kIsoDateBytes] == 'T' : style.has_t;
    if (has_t) std::replace(text, end, ' ', 'T');
    if (const std::optional<Bound> bound = spell(*value, kind, {text, end}, arena)) return bound->cell;
  }
  throw DataError(fmt::format("--through: {} has no bound just before {}. Give the bounds a wider --type.",
                              to_string(type_), quote(written)));
}

}  // namespace tenon
