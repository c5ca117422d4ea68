#include "core/value/type.hpp"

#include <fmt/format.h>

#include <array>
#include <vector>

#include "core/base/ascii.hpp"
#include "core/base/names.hpp"
#include "core/value/decimal.hpp"
#include "core/value/time_pattern.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

/// In the order of Kind.
constexpr std::array<std::string_view, 10> kKindNames{"null", "text", "int",       "decimal", "float",
                                                      "bool", "date", "timestamp", "instant", "ip"};

constexpr std::string_view kMaskedIpName = "inet";
constexpr std::string_view kNetworkName = "cidr";

Type parse_type_name(std::string_view name) {
  std::vector<std::string> names(kKindNames.begin() + 1, kKindNames.end());
  names.emplace_back(kMaskedIpName);
  names.emplace_back(kNetworkName);
  const std::optional<size_t> position = find_name(name, names);
  if (!position) throw JobError(fmt::format("unknown type {}. {}", quote(name), suggest(name, names)));
  if (names[*position] == kMaskedIpName) return {.kind = Kind::ip, .masked = true};
  if (names[*position] == kNetworkName) return {.network = true};
  return {.kind = static_cast<Kind>(*position + 1)};
}

std::string_view unit_name(const Type& duration) {
  constexpr std::array kUnits{"seconds", "milliseconds", "microseconds", "nanoseconds"};
  return kUnits.at(static_cast<size_t>(decimal::count_digits(duration.units_per_second) / 3));
}

std::optional<int> parse_size(std::string_view text) {
  text = ascii::trim(text);
  const std::string_view digits = ascii::consume_digits(text, 2);
  return !digits.empty() && text.empty() ? std::optional(ascii::to_int(digits)) : std::nullopt;
}

Type parse_sized_decimal(std::string_view sizes) {
  const size_t comma = sizes.find(',');
  const std::optional<int> precision = parse_size(sizes.substr(0, comma));
  const std::optional<int> scale = comma == std::string_view::npos ? 0 : parse_size(sizes.substr(comma + 1));
  if (!precision || !scale || *precision < 1 || *precision > decimal::kMaxDigits || *scale > *precision) {
    throw JobError(
        fmt::format("{} is not the size of a decimal. decimal(p,s) has p digits, from 1 to {}, of which s are places.",
                    quote(sizes), decimal::kMaxDigits));
  }
  return {.kind = Kind::decimal, .precision = static_cast<uint8_t>(*precision), .scale = static_cast<uint8_t>(*scale)};
}

}  // namespace

Type parse_type(std::string_view spelling) {
  spelling = ascii::trim(spelling);
  const size_t open = spelling.find('(');
  Type plain = parse_type_name(spelling.substr(0, open));
  if (open == std::string_view::npos) return plain;
  const Kind kind = plain.kind;
  if (!spelling.ends_with(')')) throw JobError(fmt::format("the type {} must end with \")\".", quote(spelling)));
  const std::string_view detail = ascii::trim(spelling.substr(open + 1, spelling.size() - open - 2));
  if (kind == Kind::decimal) return parse_sized_decimal(detail);
  if (!is_time(kind)) {
    throw JobError(
        fmt::format("the type {} takes nothing in brackets. Write \"{}\".", quote(spelling), to_string(plain)));
  }
  auto pattern = std::make_shared<const TimePattern>(detail);
  pattern->check_reads(kind);
  return {.kind = kind, .pattern = std::move(pattern)};
}

std::string to_string(const Type& type) {
  if (type.pattern) return fmt::format("{}({})", kind_name(type.kind), type.pattern->spelling());
  if (type.precision != 0) return fmt::format("decimal({},{})", type.precision, type.scale);
  if (type.network) return std::string(kNetworkName);
  return std::string(type.masked ? kMaskedIpName : kind_name(type.kind));
}

std::string explain_units(std::string_view a_name, const Type& a, std::string_view b_name, const Type& b,
                          Convert where) {
  const bool b_is_coarser = b.units_per_second < a.units_per_second;
  const uint32_t ratio =
      b_is_coarser ? a.units_per_second / b.units_per_second : b.units_per_second / a.units_per_second;
  const std::string clash = fmt::format("{} counts {} and {} counts {}.", a_name, unit_name(a), b_name, unit_name(b));
  if (where == Convert::in_copy) {
    return fmt::format("{} Use a copy of the file in which the {} are multiplied by {}.", clash,
                       unit_name(b_is_coarser ? b : a), ratio);
  }
  const bool compound = b_name.find_first_of(" +-?") != std::string_view::npos;
  return fmt::format("{} For {}, write ({} {} {}).", clash, b_name,
                     compound ? fmt::format("({})", b_name) : std::string(b_name), b_is_coarser ? '*' : '/', ratio);
}

std::string_view kind_name(Kind kind) { return kKindNames.at(static_cast<size_t>(kind)); }

std::string kind_noun(Kind kind) {
  const std::string_view name = kind_name(kind);
  if (kind == Kind::null || kind == Kind::text) return std::string(name);
  return fmt::format("{} {}", name.starts_with('i') ? "an" : "a", name);
}

}  // namespace tenon
