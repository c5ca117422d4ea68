// An input is a digit each for the decimal mark and the zone, and then a type and two texts, divided by bars. The fast
// readers must agree with the plain one and with other libraries, and values must be written and ordered faithfully.

#include <absl/time/civil_time.h>
#include <arpa/inet.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "core/value/decimal.hpp"
#include "core/value/iso_time.hpp"
#include "core/value/parse.hpp"
#include "core/value/point.hpp"
#include "core/value/text_key.hpp"
#include "core/value/time_pattern.hpp"
#include "storage/formats/csv/layout.hpp"
#include "tenon/error.hpp"
#include "tests/fuzz/target.hpp"

namespace tenon::fuzz {
namespace {

void check_number(std::string text, const Value& value, const Type& type) {
  if (type.thousands_mark != 0) std::erase(text, type.thousands_mark);
  if (const std::string_view minus = "\u2212"; text.starts_with(minus)) text.replace(0, minus.size(), "-");
  if (text.ends_with('-')) std::rotate(text.begin(), text.end() - 1, text.end());
  std::ranges::replace(text, type.decimal_mark, '.');
  char* end = nullptr;
  const double expected = std::strtod(text.c_str(), &end);
  const double found = type.kind == Kind::floating ? value.floating() : decimal::to_float(value);
  HOLDS(end == text.c_str() + text.size());
  HOLDS(found == expected || (std::isnan(found) && std::isnan(expected)));
}

void check_ip(const std::string& text, const std::optional<Value>& value) {
  std::array<uint8_t, sizeof(UInt128)> bytes{};
  const std::string mapped = text.find(':') == std::string::npos ? "::ffff:" + text : text;
  const bool dotted_or_long = text.find_first_of(".:") != std::string::npos && text.find('\0') == std::string::npos;
  HOLDS(value.has_value() == (dotted_or_long && ::inet_pton(AF_INET6, mapped.c_str(), bytes.data()) == 1));
  std::ranges::reverse(bytes);
  if (value) HOLDS(value->ip() == std::bit_cast<UInt128>(bytes));
}

void check_time(const std::string& text, const Value& value, const Type& type) {
  if (type.kind == Kind::instant) return;
  if (!type.pattern) {
    if (!read_iso_time(text)) {
      HOLDS(text.find(std::to_string(calendar::date_of(value.seconds()).year)) != std::string::npos);
      return;
    }
    absl::CivilDay day;
    HOLDS(absl::ParseCivilTime(text.substr(0, kIsoDateBytes), &day));
    HOLDS(absl::CivilDay(absl::CivilSecond(1970) + value.seconds()) == day);
    return;
  }
  std::vector<char> buffer(type.pattern->max_bytes() + kPadding);
  HOLDS(type.pattern->write(buffer.data(), value) <= buffer.data() + type.pattern->max_bytes());
}

void check_key(std::string_view text, Arena& arena) {
  for (const Compare compare : {Compare::standard, Compare::ignore_case}) {
    const std::string_view key = text_key(text, compare, arena);
    HOLDS(key == (compare == Compare::standard ? compose : fold_case)(ascii::trim(text), arena));
    HOLDS(is_valid_utf8(key));
    HOLDS(text_key(key, compare, arena) == key);
  }
}

std::optional<Value> read_checked(std::string_view given, const Type& type, Arena& arena) {
  // Digits in the padding show a reader that takes it for text.
  const std::string_view text = arena.copy(std::string(given).append(kPadding, '7')).substr(0, given.size());
  const std::optional<Value> value = parse_value(text, type);
  Value fast = Value::of_text(text);
  std::vector<uint32_t> invalid;
  parse_values({&fast, 1}, type, invalid);
  HOLDS(invalid.empty() == value.has_value());
  HOLDS(checked_text(fast, type.kind) == checked_text(value.value_or(Value()), type.kind));
  if (!value) HOLDS(is_valid_utf8(explain_invalid(text, type)));
  if (const Kind kind = recognise(text); kind != Kind::text) HOLDS(parse_value(text, {.kind = kind}).has_value());
  if (value && value->is_null()) return std::nullopt;

  const std::string trimmed(ascii::trim(text));
  if (type.kind == Kind::ip) check_ip(trimmed, value);
  if (type.kind == Kind::text && is_valid_utf8(text)) check_key(text, arena);
  if (value && is_number(type.kind)) check_number(trimmed, *value, type);
  if (value && is_time(type.kind)) check_time(trimmed, *value, type);
  return value;
}

void check_decimals(const Value& a, const Value& b, Kind kind) {
  HOLDS((to_point(a, kind, false) <=> to_point(b, kind, false)) == decimal::compare(a, b));
  if (const std::optional<Value> sum = decimal::add(a, b)) {
    const std::optional<Value> back = decimal::add(*sum, decimal::negate(b));
    HOLDS(!back || std::is_eq(decimal::compare(*back, a)));
  }
  if (b.digits() == 0) return;
  const std::optional<Value> times = decimal::divide_truncating(a, b);
  const std::optional<Value> most = times ? decimal::multiply(*times, b) : std::nullopt;
  const std::optional<Value> all = most ? decimal::add(*most, decimal::remainder(a, b)) : std::nullopt;
  HOLDS(!all || std::is_eq(decimal::compare(*all, a)));
}

}  // namespace

void try_input(Input input) {
  static const std::shared_ptr<const Zone> kZones[] = {nullptr, find_zone("America/New_York"), find_zone("+14:00")};
  const char mark = input.pick({'.', ','});
  const std::shared_ptr<const Zone> zone = input.pick(kZones);
  const std::string_view spelling = input.until('|');
  if (!is_valid_utf8(spelling)) return;  // a job file always is
  Type type;
  try {
    type = parse_type(spelling);
  } catch (const JobError& error) {
    HOLDS(is_valid_utf8(error.what()));
    return;
  }
  HOLDS(to_string(parse_type(to_string(type))) == to_string(type));
  type.decimal_mark = mark;
  type.thousands_mark = mark == ',' ? '.' : '\0';
  type.zone = zone;

  Arena arena;
  const std::optional<Value> a = read_checked(input.until('|'), type, arena);
  const std::optional<Value> b = read_checked(input.rest(), type, arena);
  if (a && b && (type.kind == Kind::integer || type.kind == Kind::decimal)) check_decimals(*a, *b, type.kind);
}

}  // namespace tenon::fuzz
