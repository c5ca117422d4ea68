#include <algorithm>

#include "core/expr/function.hpp"
#include "core/expr/kernels/kernels.hpp"
#include "core/value/calendar.hpp"
#include "core/value/decimal.hpp"

namespace tenon {
namespace kernels {
namespace {

using calendar::kMonthsPerYear;
using calendar::kSecondsPerDay;
using calendar::kSecondsPerHour;
using calendar::kSecondsPerMinute;
using decimal::Rounding;

constexpr Parameter kText{"text", {Kind::text}};
constexpr Parameter kInt{"int", {Kind::integer}};
constexpr Parameter kFloat{"number", {Kind::floating}};
constexpr Parameter kBool{"bool", {Kind::boolean}};
constexpr Parameter kIp{"ip", {Kind::ip}};
constexpr Parameter kNumber{"number", {Kind::integer, Kind::decimal, Kind::floating}};
constexpr Parameter kExact{"decimal", {Kind::decimal}};
constexpr Parameter kTimestamp{"timestamp", {Kind::timestamp}};
constexpr Parameter kInstant{"instant", {Kind::instant}};
constexpr Parameter kTime{"time", {Kind::date, Kind::timestamp, Kind::instant}};
constexpr Parameter kClockTime{"time", {Kind::timestamp, Kind::instant}};
constexpr Parameter kAny{"value",
                         {Kind::text, Kind::integer, Kind::decimal, Kind::floating, Kind::boolean, Kind::date,
                          Kind::timestamp, Kind::instant, Kind::ip}};

constexpr Parameter kSameNumber{.name = "number", .kinds = kNumber.kinds, .shared = true};
constexpr Parameter kSameTime{.name = "time", .kinds = kTime.kinds, .shared = true};
constexpr Parameter kSameValue{.name = "value", .kinds = kAny.kinds, .shared = true};
constexpr Parameter kOrderedValue{.name = "value", .kinds = kAny.kinds, .shared = true, .ordered = true};

constexpr Parameter kRegex{.name = "regex", .kinds = {Kind::text}, .check = check_regex, .state_bytes = regex_bytes};
constexpr Parameter kZone{.name = "zone", .kinds = {Kind::text}, .check = check_zone};
constexpr Parameter kReadingPattern{.name = "pattern", .kinds = {Kind::text}, .check = check_reading_pattern};
constexpr Parameter kWritingPattern{.name = "pattern", .kinds = {Kind::text}, .check = check_writing_pattern};
constexpr Parameter kNumberPattern{.name = "pattern", .kinds = {Kind::text}, .check = check_number_pattern};

constexpr Parameter many(Parameter parameter) {
  parameter.repeats = true;
  return parameter;
}

constexpr Parameter or_else(Parameter parameter, std::string_view fallback) {
  parameter.fallback = fallback;
  return parameter;
}

constexpr Parameter kPlaces = or_else(kInt, "0");
constexpr Parameter kEnd = or_else(kInt, "9223372036854775807");
constexpr Parameter kFill = or_else(kText, " ");

constexpr std::optional<Kind> kAsFirst;
constexpr auto kLazy = Function::Evaluation::lazy;
constexpr int64_t kMillisPerSecond = 1000;
constexpr int64_t kMonthsPerQuarter = 3;

template <class Enum>
constexpr int64_t option(Enum value) {
  return static_cast<int64_t>(value);
}

// The checker types three forms itself: `?:`, `now`, and the last `+`, which joins text.
// It takes the first form of `float` to widen a number.
// A form for text precedes those for a time or an ip. Constant text would fit those too, and be read as no column is.
const std::vector<Function> kFunctions{
    // Operators
    {"?:", {kBool, many(kAny)}, Kind::null, choose, 0, kLazy},
    {"||", {many(kBool)}, Kind::boolean, connective, option(true), kLazy},
    {"&&", {many(kBool)}, Kind::boolean, connective, option(false), kLazy},
    {"!", {kBool}, Kind::boolean, logical_not},
    {"==", {kSameValue, kSameValue}, Kind::boolean, equals, option(true)},
    {"!=", {kSameValue, kSameValue}, Kind::boolean, equals, option(false)},
    {"<", {kOrderedValue, kOrderedValue}, Kind::boolean, ordered, kLess},
    {"<=", {kOrderedValue, kOrderedValue}, Kind::boolean, ordered, kLess | kSame},
    {">", {kOrderedValue, kOrderedValue}, Kind::boolean, ordered, kGreater},
    {">=", {kOrderedValue, kOrderedValue}, Kind::boolean, ordered, kGreater | kSame},
    {"in", {many(kSameValue)}, Kind::boolean, is_in},
    {"+", {kSameNumber, kSameNumber}, kAsFirst, add},
    {"+", {many(kText)}, Kind::text, join},
    {"-", {kSameNumber, kSameNumber}, kAsFirst, subtract},
    {"-", {kNumber}, kAsFirst, negate},
    {"*", {kSameNumber, kSameNumber}, kAsFirst, multiply},
    {"/", {kExact, kExact}, Kind::decimal, divide},
    {"/", {kFloat, kFloat}, Kind::floating, divide},
    {"%", {kSameNumber, kSameNumber}, kAsFirst, remainder},

    // Any type
    {"coalesce", {many(kSameValue)}, kAsFirst, coalesce, 0, kLazy},
    {"null_if", {kSameValue, kSameValue}, kAsFirst, null_if},
    {"least", {kOrderedValue, many(kOrderedValue)}, kAsFirst, extreme, kLess},
    {"greatest", {kOrderedValue, many(kOrderedValue)}, kAsFirst, extreme, kGreater},

    // Conversion
    {"text", {kAny}, Kind::text, to_text},
    {"text", {kTime, kWritingPattern}, Kind::text, format_time},
    {"text", {kNumber, kNumberPattern}, Kind::text, format_number},
    {"format", {kTime, kWritingPattern}, Kind::text, format_time},
    {"format", {kNumber, kNumberPattern}, Kind::text, format_number},
    {"int", {kNumber}, Kind::integer, to_int},
    {"int", {kBool}, Kind::integer, identity},
    {"int", {kText}, Kind::integer, read_text, option(Kind::integer)},
    {"decimal", {kNumber}, Kind::decimal, to_decimal},
    {"decimal", {kText}, Kind::decimal, read_text, option(Kind::decimal)},
    {"float", {kNumber}, Kind::floating, to_float},
    {"float", {kText}, Kind::floating, read_text, option(Kind::floating)},
    {"bool", {kBool}, Kind::boolean, identity},
    {"bool", {kText}, Kind::boolean, read_text, option(Kind::boolean)},
    {"ip", {kText}, Kind::ip, read_text, option(Kind::ip)},
    {"ip", {kIp}, Kind::ip, identity},
    {"date", {kText}, Kind::date, read_text, option(Kind::date)},
    {"date", {kText, kReadingPattern}, Kind::date, read_text, option(Kind::date)},
    {"date", {kTime}, Kind::date, to_date},
    {"date", {kInt, kInt, kInt}, Kind::date, make_date},
    {"timestamp", {kText}, Kind::timestamp, read_text, option(Kind::timestamp)},
    {"timestamp", {kText, kReadingPattern}, Kind::timestamp, read_text, option(Kind::timestamp)},
    {"timestamp", {kTimestamp}, Kind::timestamp, identity},
    {"instant", {kText}, Kind::instant, read_text, option(Kind::instant)},
    {"instant", {kText, kReadingPattern}, Kind::instant, read_text, option(Kind::instant)},
    {"instant", {kInstant}, Kind::instant, identity},
    {"is_int", {kText}, Kind::boolean, is_readable, option(Kind::integer)},
    {"is_decimal", {kText}, Kind::boolean, is_readable, option(Kind::decimal)},
    {"is_date", {kText}, Kind::boolean, is_readable, option(Kind::date)},
    {"is_date", {kText, kReadingPattern}, Kind::boolean, is_readable, option(Kind::date)},
    {"is_timestamp", {kText}, Kind::boolean, is_readable, option(Kind::timestamp)},
    {"is_timestamp", {kText, kReadingPattern}, Kind::boolean, is_readable, option(Kind::timestamp)},

    // Text
    {"upper", {kText}, Kind::text, upper},
    {"lower", {kText}, Kind::text, lower},
    {"remove_accents", {kText}, Kind::text, remove_accents},
    {"trim", {kText}, Kind::text, trim, kAtStart | kAtEnd},
    {"trim_left", {kText}, Kind::text, trim, kAtStart},
    {"trim_right", {kText}, Kind::text, trim, kAtEnd},
    {"length", {kText}, Kind::integer, length},
    {"substring", {kText, kInt, kEnd}, Kind::text, substring},
    {"left", {kText, kInt}, Kind::text, left},
    {"right", {kText, kInt}, Kind::text, right},
    {"pad_left", {kText, kInt, kFill}, Kind::text, pad, kAtStart},
    {"pad_right", {kText, kInt, kFill}, Kind::text, pad, kAtEnd},
    {"repeat", {kText, kInt}, Kind::text, repeat},
    {"contains", {kText, kText}, Kind::boolean, contains},
    {"starts_with", {kText, kText}, Kind::boolean, starts_with},
    {"ends_with", {kText, kText}, Kind::boolean, ends_with},
    {"equals_ignore_case", {kText, kText}, Kind::boolean, equals_ignore_case},
    {"index_of", {kText, kText}, Kind::integer, index_of},
    {"last_index_of", {kText, kText}, Kind::integer, last_index_of},
    {"count_of", {kText, kText}, Kind::integer, count_of},
    {"replace", {kText, kText, kText}, Kind::text, replace},
    {"split_part", {kText, kText, kInt}, Kind::text, split_part},
    {"matches", {kText, kRegex}, Kind::boolean, regex_test, option(true)},
    {"regex_contains", {kText, kRegex}, Kind::boolean, regex_test, option(false)},
    {"regex_extract", {kText, kRegex, or_else(kInt, "0")}, Kind::text, regex_extract},
    {"regex_replace", {kText, kRegex, kText}, Kind::text, regex_replace},

    // Numbers
    {"abs", {kNumber}, kAsFirst, absolute},
    {"sign", {kNumber}, Kind::integer, sign},
    {"div", {kSameNumber, kSameNumber}, kAsFirst, divide_truncating},
    {"round", {kNumber, kPlaces}, kAsFirst, round, option(Rounding::half_up)},
    {"floor", {kNumber, kPlaces}, kAsFirst, round, option(Rounding::floor)},
    {"ceil", {kNumber, kPlaces}, kAsFirst, round, option(Rounding::ceiling)},
    {"truncate", {kNumber, kPlaces}, kAsFirst, round, option(Rounding::truncate)},
    {"pow", {kFloat, kFloat}, Kind::floating, power},
    {"sqrt", {kFloat}, Kind::floating, square_root},
    {"exp", {kFloat}, Kind::floating, exponential},
    {"ln", {kFloat}, Kind::floating, natural_log},
    {"log10", {kFloat}, Kind::floating, common_log},

    // Dates and times
    {"now", {}, Kind::instant},
    {"year", {kTime}, Kind::integer, time_part, option(TimePart::year)},
    {"quarter", {kTime}, Kind::integer, time_part, option(TimePart::quarter)},
    {"month", {kTime}, Kind::integer, time_part, option(TimePart::month)},
    {"week", {kTime}, Kind::integer, time_part, option(TimePart::week)},
    {"week_year", {kTime}, Kind::integer, time_part, option(TimePart::week_year)},
    {"day", {kTime}, Kind::integer, time_part, option(TimePart::day)},
    {"day_of_week", {kTime}, Kind::integer, time_part, option(TimePart::day_of_week)},
    {"day_of_year", {kTime}, Kind::integer, time_part, option(TimePart::day_of_year)},
    {"hour", {kTime}, Kind::integer, time_part, option(TimePart::hour)},
    {"minute", {kTime}, Kind::integer, time_part, option(TimePart::minute)},
    {"second", {kTime}, Kind::integer, time_part, option(TimePart::second)},
    {"nanosecond", {kTime}, Kind::integer, time_part, option(TimePart::nanosecond)},
    {"add_years", {kTime, kInt}, kAsFirst, add_months, kMonthsPerYear},
    {"add_months", {kTime, kInt}, kAsFirst, add_months, 1},
    {"add_days", {kTime, kInt}, kAsFirst, add_seconds, kSecondsPerDay},
    {"add_hours", {kClockTime, kInt}, kAsFirst, add_seconds, kSecondsPerHour},
    {"add_minutes", {kClockTime, kInt}, kAsFirst, add_seconds, kSecondsPerMinute},
    {"add_seconds", {kClockTime, kInt}, kAsFirst, add_seconds, 1},
    {"years_between", {kSameTime, kSameTime}, Kind::integer, months_between, kMonthsPerYear},
    {"months_between", {kSameTime, kSameTime}, Kind::integer, months_between, 1},
    {"days_between", {kSameTime, kSameTime}, Kind::integer, seconds_between, kSecondsPerDay},
    {"hours_between", {kSameTime, kSameTime}, Kind::integer, seconds_between, kSecondsPerHour},
    {"minutes_between", {kSameTime, kSameTime}, Kind::integer, seconds_between, kSecondsPerMinute},
    {"seconds_between", {kSameTime, kSameTime}, Kind::integer, seconds_between, 1},
    {"start_of_year", {kTime}, Kind::date, start_of_months, kMonthsPerYear},
    {"start_of_quarter", {kTime}, Kind::date, start_of_months, kMonthsPerQuarter},
    {"start_of_month", {kTime}, Kind::date, start_of_months, 1},
    {"start_of_week", {kTime}, Kind::date, start_of_week},
    {"end_of_month", {kTime}, Kind::date, end_of_month},
    {"to_local", {kInstant, kZone}, Kind::timestamp, to_local},
    {"to_instant", {kTimestamp, kZone}, Kind::instant, to_instant},
    {"epoch_seconds", {kTime}, Kind::integer, to_epoch, 1},
    {"epoch_millis", {kTime}, Kind::integer, to_epoch, kMillisPerSecond},
    {"from_epoch_seconds", {kInt}, Kind::instant, from_epoch, 1},
    {"from_epoch_millis", {kInt}, Kind::instant, from_epoch, kMillisPerSecond},
};

}  // namespace
}  // namespace kernels

std::span<const Function> all_functions() { return kernels::kFunctions; }

std::span<const Function> find_function(std::string_view name) {
  const std::span<const Function> functions = all_functions();
  const auto is_named = [name](const Function& function) { return function.name == name; };
  const auto first = std::ranges::find_if(functions, is_named);
  return {first, std::find_if_not(first, functions.end(), is_named)};
}

}  // namespace tenon
