#pragma once

#include <vector>

#include "core/expr/call.hpp"

// Each file in this folder holds some kernels, and ends with the table of the functions that they compute.
// docs/reference/expressions.md says what each function does.

namespace tenon::kernels {

[[nodiscard]] std::vector<Function> logic_functions();
[[nodiscard]] std::vector<Function> compare_functions();
[[nodiscard]] std::vector<Function> convert_functions();
[[nodiscard]] std::vector<Function> number_pattern_functions();
[[nodiscard]] std::vector<Function> number_functions();
[[nodiscard]] std::vector<Function> text_functions();
[[nodiscard]] std::vector<Function> search_functions();
[[nodiscard]] std::vector<Function> regex_functions();
[[nodiscard]] std::vector<Function> time_functions();
[[nodiscard]] std::vector<Function> digest_functions();

inline constexpr Parameter kText{"text", {Kind::text}};
inline constexpr Parameter kInt{"int", {Kind::integer}};
inline constexpr Parameter kFloat{"number", {Kind::floating}};
inline constexpr Parameter kBool{"bool", {Kind::boolean}};
inline constexpr Parameter kIp{"ip", {Kind::ip}};
inline constexpr Parameter kNumber{"number", {Kind::integer, Kind::decimal, Kind::floating}};
inline constexpr Parameter kExact{"decimal", {Kind::decimal}};
inline constexpr Parameter kTimestamp{"timestamp", {Kind::timestamp}};
inline constexpr Parameter kInstant{"instant", {Kind::instant}};
inline constexpr Parameter kTime{"time", {Kind::date, Kind::timestamp, Kind::instant}};
inline constexpr Parameter kClockTime{"time", {Kind::timestamp, Kind::instant}};
inline constexpr Parameter kAny{"value",
                                {Kind::text, Kind::integer, Kind::decimal, Kind::floating, Kind::boolean, Kind::date,
                                 Kind::timestamp, Kind::instant, Kind::ip}};

inline constexpr Parameter kSameNumber{.name = "number", .kinds = kNumber.kinds, .shared = true};
inline constexpr Parameter kSameTime{.name = "time", .kinds = kTime.kinds, .shared = true};
inline constexpr Parameter kSameValue{.name = "value", .kinds = kAny.kinds, .shared = true};
inline constexpr Parameter kOrderedValue{.name = "value", .kinds = kAny.kinds, .shared = true, .ordered = true};

constexpr Parameter many(Parameter parameter) {
  parameter.repeats = true;
  return parameter;
}

constexpr Parameter or_else(Parameter parameter, std::string_view fallback) {
  parameter.fallback = fallback;
  return parameter;
}

inline constexpr std::optional<Kind> kAsFirst;

template <class Enum>
constexpr int64_t as_option(Enum value) {
  return static_cast<int64_t>(value);
}

/// The `check` of a parameter whose text must compile.
template <auto kCompile>
void must_compile(std::string_view text, const Node& call) {
  kCompile(text, call);
}

}  // namespace tenon::kernels
