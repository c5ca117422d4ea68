#include <fmt/format.h>

#include <array>

#include "core/expr/kernels/compiled.hpp"
#include "core/expr/kernels/kernels.hpp"
#include "core/expr/kernels/padded_text.hpp"
#include "core/value/format.hpp"
#include "core/value/parse.hpp"
#include "core/value/parse_number.hpp"
#include "core/value/time_pattern.hpp"

namespace tenon::kernels {
namespace {

std::shared_ptr<const Type> compile_reading_pattern(std::string_view text, const Node& call) {
  const Type type{.kind = static_cast<Kind>(call.function->option),
                  .pattern = std::make_shared<const TimePattern>(text)};
  type.pattern->check_reads(type.kind);
  return std::make_shared<const Type>(type);
}

std::shared_ptr<const TimePattern> compile_writing_pattern(std::string_view text, const Node& call) {
  auto pattern = std::make_shared<const TimePattern>(text);
  pattern->check_writes(call.arguments.front().kind());
  return pattern;
}

/// Reads the first argument, by the pattern in the second if there is one, and gives `finish(outcome)`.
template <class Finish>
void map_readings(Call& call, Finish finish) {
  if (call.operands().size() == 2) {
    Compiled<Type> types(call, compile_reading_pattern);
    return call.map<2>([&](const Value& text, const Value& pattern) {
      if (text.is_null() || pattern.is_null()) return finish(Value());
      return types.with(pattern, [&](const Type& type) { return finish(parse_value(text.text(), type)); });
    });
  }
  const Type type{.kind = call.option<Kind>()};
  const bool is_exact = type.kind == Kind::integer || type.kind == Kind::decimal;
  call.map<1>([&](const Value& text) {
    const Value plain =
        is_exact && !text.is_null() ? parse_plain_number(text.text(), '.', type.kind == Kind::decimal) : Value();
    return plain.is_null() ? finish(parse_value(text.text(), type)) : finish(plain);
  });
}

void identity(Call& call) {
  call.map<1>([](const Value& value) { return value; });
}

void to_text(Call& call) {
  const Kind kind = call.kind(0);
  if (kind == Kind::text) return identity(call);
  std::array<char, kMaxFormattedBytes + kPadding> buffer{};
  call.map_present<1>(
      [&](const Value& value) { return keep(call.arena(), buffer.data(), format_value(buffer.data(), value, kind)); });
}

void to_int(Call& call) {
  call.map_present<1>([&call, is_float = call.kind(0) == Kind::floating](const Value& value) {
    std::optional<Value> number = is_float ? decimal::from_float(value.floating()) : value;
    if (number) number = decimal::round(*number, 0, decimal::Rounding::truncate);
    return number && decimal::fits_int(number->digits()) ? *number : call.fail("overflow of a 64-bit int");
  });
}

void to_decimal(Call& call) {
  if (call.kind(0) != Kind::floating) return identity(call);
  call.map_present<1>([&call](const Value& value) {
    const std::optional<Value> number = decimal::from_float(value.floating());
    return number ? *number : call.fail("overflow of a decimal's 38 digits");
  });
}

// The checker has put the precision and the scale in the call's type.
void to_sized_decimal(Call& call) {
  const Type& type = call.node().type;
  const Kind kind = call.kind(0);
  const std::string cause = fmt::format("overflow of {}", to_string(type));
  call.map_present<1>([&](const Value& value) {
    std::optional<Value> number = kind == Kind::floating ? decimal::from_float(value.floating()) : value;
    if (kind == Kind::text) {
      number = parse_value(value.text(), {.kind = Kind::decimal});
      if (!number || number->is_null()) return number ? Value() : call.fail("the text is not a decimal");
    }
    if (number) number = decimal::round(*number, type.scale, decimal::Rounding::half_up);
    const bool fits = number && decimal::magnitude(number->digits()) < decimal::power_of_ten(type.precision);
    return fits ? *number : call.fail(cause);
  });
}

void to_float(Call& call) {
  if (call.kind(0) == Kind::floating) return identity(call);
  call.map_present<1>([](const Value& value) { return Value::of_float(decimal::to_float(value)); });
}

void read_text(Call& call) {
  const std::string cause = fmt::format("the text is not {}", kind_noun(call.option<Kind>()));
  map_readings(call, [&](const std::optional<Value>& value) { return value ? *value : call.fail(cause); });
}

void is_readable(Call& call) {
  map_readings(call, [](const std::optional<Value>& value) { return Value::of_bool(value && !value->is_null()); });
}

void format_time(Call& call) {
  Compiled<TimePattern> patterns(call, compile_writing_pattern);
  Bytes buffer;
  call.map_present<2>([&](const Value& time, const Value& spelling) {
    return patterns.with(spelling, [&](const TimePattern& pattern) {
      char* const start = buffer.room(pattern.max_bytes());
      return keep(call.arena(), start, pattern.write(start, time));
    });
  });
}

}  // namespace

// The checker widens a number by the first form of `float`.
// A form for text precedes those for a time or an ip. Constant text would fit those too, and be read as no column is.
std::vector<Function> convert_functions() {
  constexpr Parameter kReadingPattern{
      .name = "pattern", .kinds = {Kind::text}, .check = must_compile<compile_reading_pattern>};
  constexpr Parameter kWritingPattern{
      .name = "pattern", .kinds = {Kind::text}, .check = must_compile<compile_writing_pattern>};
  constexpr Parameter kPrecision{"precision", {Kind::integer}};
  constexpr Parameter kScale{"scale", {Kind::integer}};
  return {
      {"text", {kAny}, Kind::text, to_text},
      {"text", {kTime, kWritingPattern}, Kind::text, format_time},
      {"format", {kTime, kWritingPattern}, Kind::text, format_time},
      {"int", {kNumber}, Kind::integer, to_int},
      {"int", {kBool}, Kind::integer, identity},
      {"int", {kText}, Kind::integer, read_text, as_option(Kind::integer)},
      {"decimal", {kNumber}, Kind::decimal, to_decimal},
      {"decimal", {kText}, Kind::decimal, read_text, as_option(Kind::decimal)},
      {"decimal", {kNumber, kPrecision, kScale}, Kind::decimal, to_sized_decimal},
      {"decimal", {kText, kPrecision, kScale}, Kind::decimal, to_sized_decimal},
      {"float", {kNumber}, Kind::floating, to_float},
      {"float", {kText}, Kind::floating, read_text, as_option(Kind::floating)},
      {"bool", {kBool}, Kind::boolean, identity},
      {"bool", {kText}, Kind::boolean, read_text, as_option(Kind::boolean)},
      {"ip", {kText}, Kind::ip, read_text, as_option(Kind::ip)},
      {"ip", {kIp}, Kind::ip, identity},
      {"date", {kText}, Kind::date, read_text, as_option(Kind::date)},
      {"date", {kText, kReadingPattern}, Kind::date, read_text, as_option(Kind::date)},
      {"timestamp", {kText}, Kind::timestamp, read_text, as_option(Kind::timestamp)},
      {"timestamp", {kText, kReadingPattern}, Kind::timestamp, read_text, as_option(Kind::timestamp)},
      {"timestamp", {kTimestamp}, Kind::timestamp, identity},
      {"instant", {kText}, Kind::instant, read_text, as_option(Kind::instant)},
      {"instant", {kText, kReadingPattern}, Kind::instant, read_text, as_option(Kind::instant)},
      {"instant", {kInstant}, Kind::instant, identity},
      {"is_int", {kText}, Kind::boolean, is_readable, as_option(Kind::integer)},
      {"is_decimal", {kText}, Kind::boolean, is_readable, as_option(Kind::decimal)},
      {"is_date", {kText}, Kind::boolean, is_readable, as_option(Kind::date)},
      {"is_date", {kText, kReadingPattern}, Kind::boolean, is_readable, as_option(Kind::date)},
      {"is_timestamp", {kText}, Kind::boolean, is_readable, as_option(Kind::timestamp)},
      {"is_timestamp", {kText, kReadingPattern}, Kind::boolean, is_readable, as_option(Kind::timestamp)},
  };
}

}  // namespace tenon::kernels
