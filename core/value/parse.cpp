#include "core/value/parse.hpp"

#include <array>

#include "core/value/ip.hpp"
#include "core/value/iso_time.hpp"
#include "core/value/parse_number.hpp"
#include "core/value/plain_time.hpp"
#include "core/value/time_pattern.hpp"
#include "core/value/zone.hpp"

namespace tenon {
namespace {

constexpr std::array<std::string_view, 5> kTrueWords{"true", "t", "yes", "y", "1"};
constexpr std::array<std::string_view, 5> kFalseWords{"false", "f", "no", "n", "0"};

std::optional<Value> parse_bool(std::string_view text) {
  const auto matches = [text](std::string_view word) { return ascii::equal_ignoring_case(text, word); };
  if (std::ranges::any_of(kTrueWords, matches)) return Value::of_bool(true);
  if (std::ranges::any_of(kFalseWords, matches)) return Value::of_bool(false);
  return std::nullopt;
}

bool fits_as_it_is(const Value& number, const Type& type) {
  return number.places() == type.scale && decimal::magnitude(number.digits()) < decimal::power_of_ten(type.precision);
}

/// Gives `number` the places of `decimal(p,s)`, where that loses nothing.
std::optional<Value> fit(const std::optional<Value>& number, const Type& type) {
  if (!number || type.precision == 0 || fits_as_it_is(*number, type)) return number;
  const std::optional<Value> scaled = decimal::round(*number, type.scale, decimal::Rounding::truncate);
  return scaled && fits_as_it_is(*scaled, type) && std::is_eq(decimal::compare(*scaled, *number)) ? scaled
                                                                                                  : std::nullopt;
}

std::optional<Value> parse_ungrouped(std::string_view text, const Type& type) {
  if (type.kind == Kind::integer) return parse_int(text, type.decimal_mark);
  if (type.kind == Kind::floating) return parse_float(text, type.decimal_mark);
  return fit(parse_decimal(text, type.decimal_mark), type);
}

std::optional<Value> parse_number(std::string_view text, const Type& type) {
  if (const std::optional<Value> number = parse_ungrouped(text, type)) return number;
  const std::optional<std::string> plain = ungrouped(text, type.thousands_mark);
  return plain && *plain != text ? parse_ungrouped(*plain, type) : std::nullopt;
}

std::optional<Value> to_value(const std::optional<WrittenTime>& time, Kind kind, const Zone* zone) {
  if (!time) return std::nullopt;
  if (kind != Kind::instant) {
    if (time->offset || (kind == Kind::date && !is_midnight(*time))) return std::nullopt;
    return Value::of_time(time->local, time->nanos);
  }
  if (time->offset) return Value::of_time(time->local - *time->offset, time->nanos);
  if (zone == nullptr) return std::nullopt;
  return Value::of_time(zone->to_instant(time->local), time->nanos);
}

Value time_or_null(int64_t seconds) { return seconds != kNoTime ? Value::of_time(seconds, 0) : Value(); }

/// `fast` reads the usual spelling of a value, and gives null to leave the text to `parse_value`.
template <class Fast>
void parse_each(std::span<Value> values, const Type& type, std::vector<uint32_t>& invalid, Fast fast) {
  for (Value& value : values) {
    if (value.is_null()) {
      value = Value();
      continue;
    }
    const std::string_view text = value.text();
    value = fast(text);
    if (!value.is_null()) [[likely]]
      continue;
    if (const std::optional<Value> parsed = parse_value(text, type)) {
      value = *parsed;
    } else {
      invalid.push_back(static_cast<uint32_t>(&value - values.data()));
    }
  }
}

}  // namespace

std::optional<Value> parse_value(std::string_view text, const Type& type) {
  if (!needs_checking(type)) return text.empty() ? Value() : Value::of_text(text);
  text = ascii::trim(text);
  if (text.empty()) return Value();
  switch (type.kind) {
    case Kind::integer:
    case Kind::decimal:
    case Kind::floating:
      return parse_number(text, type);
    case Kind::boolean:
      return parse_bool(text);
    case Kind::date:
    case Kind::timestamp:
    case Kind::instant:
      return to_value(type.pattern ? type.pattern->read(text) : read_plain_time(text), type.kind, type.zone.get());
    case Kind::ip:
      return type.masked ? parse_masked_ip(text) : parse_ip(text);
    case Kind::text:
      return parse_network(text) ? std::optional(Value::of_text(text)) : std::nullopt;
    case Kind::null:
      break;
  }
  return std::nullopt;
}

void parse_values(std::span<Value> values, const Type& type, std::vector<uint32_t>& invalid) {
  if (!needs_checking(type)) return;
  const auto parse_with = [&](auto fast) { parse_each(values, type, invalid, fast); };
  const char mark = type.decimal_mark;
  if (type.kind == Kind::integer) {
    parse_with([mark](std::string_view text) { return parse_plain_number(text, mark, false); });
  } else if (type.kind == Kind::decimal && type.precision == 0) {
    parse_with([mark](std::string_view text) { return parse_plain_number(text, mark, true); });
  } else if (type.kind == Kind::decimal) {
    parse_with([mark, &type](std::string_view text) {
      const Value number = parse_plain_number(text, mark, true);
      return fits_as_it_is(number, type) ? number : Value();
    });
  } else if (type.kind == Kind::date && !type.pattern) {
    parse_with([](std::string_view text) __attribute__((flatten)) {
      return text.size() == kIsoDateBytes ? time_or_null(read_iso_date(text.data())) : Value();
    });
  } else if (type.kind == Kind::timestamp && !type.pattern) {
    parse_with([](std::string_view text) __attribute__((flatten)) {
      return text.size() == kIsoTimestampBytes ? time_or_null(read_iso_timestamp(text.data())) : Value();
    });
  } else if (type.kind == Kind::ip) {
    parse_with([](std::string_view text) { return ipv4_or_null(read_ipv4(text)); });
  } else {
    parse_with([](std::string_view /*text*/) { return Value(); });
  }
}

std::optional<WrittenTime> read_adopted_time(std::string_view text, const Type& type) {
  text = ascii::trim(text);
  if (!type.pattern) return read_plain_time(text);
  std::optional<WrittenTime> time = type.pattern->read(text);
  if (!time) time = read_iso_time(text);
  return time ? time : type.pattern->read_day(text);
}

std::optional<Value> parse_adopted_time(std::string_view text, const Type& type) {
  if (!is_time(type.kind)) return std::nullopt;
  const Kind widest = type.kind == Kind::date ? Kind::timestamp : type.kind;
  return to_value(read_adopted_time(text, type), widest, type.zone.get());
}

Kind recognise(std::string_view text) {
  text = ascii::trim(text);
  if (text.empty()) return Kind::text;
  if (const std::optional<WrittenTime> time = read_plain_time(text)) {
    if (time->offset) return Kind::instant;
    return time->has_clock ? Kind::timestamp : Kind::date;
  }
  if (parse_number(text, {.kind = Kind::decimal})) return Kind::decimal;
  return parse_ip(text) ? Kind::ip : Kind::text;
}

}  // namespace tenon
