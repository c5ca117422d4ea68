#include "core/value/tolerance.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/ascii.hpp"
#include "core/base/names.hpp"
#include "core/value/calendar.hpp"
#include "core/value/decimal.hpp"
#include "core/value/parse.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

struct DurationUnit {
  std::string_view symbol;
  std::string_view name;
  int64_t seconds;
  uint8_t places;  // of that number
};

// Months and years are left out, since they differ in length.
constexpr auto kDurationUnits = std::to_array<DurationUnit>({{"ns", "nanosecond", 1, 9},
                                                             {"us", "microsecond", 1, 6},
                                                             {"ms", "millisecond", 1, 3},
                                                             {"s", "second", 1, 0},
                                                             {"m", "minute", 60, 0},
                                                             {"min", "minute", 60, 0},
                                                             {"h", "hour", 3600, 0},
                                                             {"d", "day", calendar::kSecondsPerDay, 0},
                                                             {"w", "week", 7 * calendar::kSecondsPerDay, 0}});

std::optional<Value> seconds_in(const Value& count, std::string_view word) {
  const std::string_view singular = word.substr(0, word.size() - (word.ends_with('s') ? 1 : 0));
  for (const DurationUnit& unit : kDurationUnits) {
    if (word == unit.symbol || singular == unit.name)
      return decimal::multiply(count, Value::of_decimal(unit.seconds, unit.places));
  }
  return std::nullopt;
}

}  // namespace

Distance Tolerance::on(Kind line) const {
  const Kind numbers = line == Kind::floating ? Kind::floating : Kind::decimal;
  Distance limit = distance({}, to_point(amount, Kind::decimal, line == Kind::floating), numbers);
  if (is_duration)
    limit.fraction /= decimal::power_of_ten(decimal::kMaxDigits - static_cast<int>(calendar::kNanoDigits));
  return limit;
}

Tolerance parse_tolerance(std::string_view spelling) {
  spelling = ascii::trim(spelling);
  const size_t number_end = spelling.find_last_of("0123456789") + 1;
  const std::string_view unit = ascii::trim(spelling.substr(number_end));
  std::optional<Value> amount = parse_value(spelling.substr(0, number_end), {.kind = Kind::decimal});
  if (amount && amount->is_null()) amount.reset();
  if (amount && !unit.empty()) amount = seconds_in(*amount, unit);
  if (amount && amount->digits() >= 0) return {*amount, !unit.empty()};
  throw JobError(fmt::format(
      R"({} is not a distance. Write a number from 0 up, and for times one unit: ns, us, ms, s, min, h, d or w, as in "5s" or "3 days".)",
      quote(spelling)));
}

}  // namespace tenon
