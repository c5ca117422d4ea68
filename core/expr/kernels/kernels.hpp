#pragma once

#include <cstdint>
#include <string_view>

// The kernels that function_table.cpp names, by the file that holds them. docs/expressions.md says what each computes.
// A comment here says what a kernel reads from Function::option.

namespace tenon {

class Call;
struct Node;

namespace kernels {

// logic.cpp
void choose(Call& call);
void coalesce(Call& call);
void connective(Call& call);  ///< The truth that settles it: false for `&&`, true for `||`.
void logical_not(Call& call);

// compare.cpp
inline constexpr int64_t kLess = 1;
inline constexpr int64_t kSame = 2;
inline constexpr int64_t kGreater = 4;
void equals(Call& call);   ///< What to give for equal values.
void ordered(Call& call);  ///< The orders that give true.
void extreme(Call& call);  ///< kLess or kGreater.
void is_in(Call& call);
void null_if(Call& call);

// number.cpp
void add(Call& call);
void subtract(Call& call);
void multiply(Call& call);
void divide(Call& call);
void divide_truncating(Call& call);
void remainder(Call& call);
void negate(Call& call);
void absolute(Call& call);
void sign(Call& call);
void round(Call& call);  ///< A decimal::Rounding.
void power(Call& call);
void square_root(Call& call);
void exponential(Call& call);
void natural_log(Call& call);
void common_log(Call& call);

// number_pattern.cpp
void format_number(Call& call);
void check_number_pattern(std::string_view text, const Node& call);

// convert.cpp
void identity(Call& call);
void to_text(Call& call);
void to_int(Call& call);
void to_decimal(Call& call);
void to_float(Call& call);
void read_text(Call& call);    ///< The Kind to read.
void is_readable(Call& call);  ///< The Kind to try.
void format_time(Call& call);
void check_reading_pattern(std::string_view text, const Node& call);
void check_writing_pattern(std::string_view text, const Node& call);

// text.cpp
inline constexpr int64_t kAtStart = 1;
inline constexpr int64_t kAtEnd = 2;
void join(Call& call);
void upper(Call& call);
void lower(Call& call);
void remove_accents(Call& call);
void trim(Call& call);  ///< kAtStart, kAtEnd or both.
void length(Call& call);
void substring(Call& call);
void left(Call& call);
void right(Call& call);
void pad(Call& call);  ///< kAtStart or kAtEnd.
void repeat(Call& call);

// search.cpp
void contains(Call& call);
void starts_with(Call& call);
void ends_with(Call& call);
void equals_ignore_case(Call& call);
void index_of(Call& call);
void last_index_of(Call& call);
void count_of(Call& call);
void replace(Call& call);
void split_part(Call& call);

// regex.cpp
void regex_test(Call& call);  ///< Whether all of the text must match.
void regex_extract(Call& call);
void regex_replace(Call& call);
void check_regex(std::string_view text, const Node& call);
size_t regex_bytes(const Node& call);

// time.cpp
enum class TimePart : uint8_t {
  year,
  quarter,
  month,
  week,
  week_year,
  day,
  day_of_week,
  day_of_year,
  hour,
  minute,
  second,
  nanosecond
};
void time_part(Call& call);        ///< A TimePart.
void add_seconds(Call& call);      ///< The seconds in the unit.
void add_months(Call& call);       ///< The months in the unit.
void seconds_between(Call& call);  ///< The seconds in the unit.
void months_between(Call& call);   ///< The months in the unit.
void start_of_months(Call& call);  ///< The months in the period.
void start_of_week(Call& call);
void end_of_month(Call& call);
void to_date(Call& call);
void make_date(Call& call);
void to_epoch(Call& call);    ///< The units in a second.
void from_epoch(Call& call);  ///< The units in a second.
void to_local(Call& call);
void to_instant(Call& call);
void check_zone(std::string_view text, const Node& call);

}  // namespace kernels
}  // namespace tenon
