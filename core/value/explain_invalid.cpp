#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <vector>

#include "core/base/names.hpp"
#include "core/value/decimal.hpp"
#include "core/value/format.hpp"
#include "core/value/ip.hpp"
#include "core/value/iso_time.hpp"
#include "core/value/parse.hpp"
#include "core/value/plain_time.hpp"
#include "core/value/time_pattern.hpp"

namespace tenon {
namespace {

constexpr std::string_view kGeneralRemedy =
    "Change its entry in `types`, or list it under `null` if it stands for no value";

/// The settings under which `text` would be a number. `1,234` has two, which give different values.
std::vector<std::string> fitting_marks(std::string_view text, const Type& type) {
  std::vector<std::string> settings;
  for (const char decimal_mark : {type.decimal_mark, type.decimal_mark == '.' ? ',' : '.'}) {
    for (const char thousands_mark : {type.thousands_mark, '\0', ',', '.', ' ', '\''}) {
      const Type other{.kind = Kind::decimal, .decimal_mark = decimal_mark, .thousands_mark = thousands_mark};
      if (thousands_mark == decimal_mark || !parse_value(text, other)) continue;
      std::vector<std::string> changes;
      if (decimal_mark != type.decimal_mark) changes.push_back(fmt::format("`decimal_mark = \"{}\"`", decimal_mark));
      if (thousands_mark != type.thousands_mark && thousands_mark != 0) {
        changes.push_back(fmt::format("`thousands_mark = \"{}\"`", thousands_mark));
      }
      settings.push_back(fmt::format("{} for {}", fmt::join(changes, " and "),
                                     show_value(parse_value(text, other).value(), Kind::decimal)));
      break;
    }
  }
  return settings;
}

std::string number_remedy(std::string_view text, const Type& type) {
  if (parse_value(text, spelt_like(Kind::decimal, type))) {
    if (type.kind == Kind::decimal)
      return "It has too many digits or places; give it a larger size in `types`, or plain decimal";
    return "An int is a whole number of 64 bits with no exponent; make it decimal in `types`";
  }
  if (parse_value(text, spelt_like(Kind::floating, type)) && !ascii::is_letter(text.back())) {
    return fmt::format("It needs more than {} digits; make it float or text in `types`", decimal::kMaxDigits);
  }
  if (const std::vector<std::string> settings = fitting_marks(text, type); !settings.empty()) {
    return fmt::format("Set {}", fmt::join(settings, ", or "));
  }
  if (text.find("\xef\xbc") != std::string_view::npos) {  // how the full-width forms begin in UTF-8
    return "It has full-width characters, and a number has only 0 to 9; leave it as text and use replace()";
  }
  if (std::ranges::any_of(text, ascii::is_digit) && text.front() != '#') {
    return "A number has only digits, a sign and its marks, with no unit, brackets or other signs; "
           "leave it as text and use replace()";
  }
  return std::string(kGeneralRemedy);
}

/// The types with a common pattern that read `text`. Where day and month could be either way round, there are two.
std::vector<std::string> fitting_types(std::string_view text, Kind kind) {
  constexpr std::array kDays = {"d/M/yyyy", "M/d/yyyy", "d-M-yyyy", "M-d-yyyy", "M.d.yyyy", "yyyyMMdd",
                                "d/M/yy",   "M/d/yy",   "d.M.yy",   "d-MMM-yy", "d MMM yy"};
  constexpr std::array kClocks = {"", " H:mm", " H:mm:ss", " h:mm a", " h:mm:ss a"};
  static const std::vector<TimePattern> kPatterns = [&] {
    std::vector<TimePattern> all;
    for (const std::string day : kDays) {
      for (const char* const clock : kClocks) all.emplace_back(day + clock);
    }
    return all;
  }();
  std::vector<std::string> types;
  for (const TimePattern& pattern : kPatterns) {
    const std::optional<WrittenTime> time = pattern.read(text);
    if (!time) continue;
    const Kind fitting = kind == Kind::date && time->has_clock ? Kind::timestamp : kind;
    types.push_back(fmt::format("{}({})", kind_name(fitting), pattern.spelling()));
  }
  return types;
}

bool looks_like_day_number(std::string_view text) {
  constexpr size_t kDigits = 5;  // the years 1927 to 2173
  return ascii::consume_digits(text).size() == kDigits && (text.empty() || text.front() == '.');
}

bool starts_like_iso_date(std::string_view text) {
  return text.size() >= kIsoDateBytes && ascii::is_digit(text[0]) && ascii::is_digit(text[1]) &&
         ThreePairs(text.data() + 2, '-').valid;
}

std::string time_remedy(std::string_view text, const Type& type) {
  if (const std::optional<WrittenTime> time = type.pattern ? type.pattern->read(text) : read_plain_time(text)) {
    if (type.kind == Kind::instant) return "It has no offset; set `zone`, or make it timestamp in `types`";
    return time->offset ? "It has an offset; make it instant in `types`"
                        : "It has a time of day; make it timestamp in `types`";
  }
  if (std::ranges::none_of(text, ascii::is_digit)) return std::string(kGeneralRemedy);
  if (type.pattern) return "It does not fit the pattern in `types`, or there is no such day or time";
  if (starts_like_iso_date(text) && read_iso_date(text.data()) == kNoTime)
    return "There is no such day in the years 1 to 9999";
  if (const std::vector<std::string> types = fitting_types(text, type.kind); !types.empty()) {
    return fmt::format("Give its layout as a pattern in `types`: {}", fmt::join(types, " or "));
  }
  if (looks_like_day_number(text)) {
    return "It may be a spreadsheet's day number; format the column as dates there, and save it again";
  }
  const std::string_view clock = type.kind == Kind::date ? "" : " HH:mm:ss";
  return fmt::format(
      "It is not a real yyyy-MM-dd{1}, or a date that can mean only one thing; for another layout give a pattern in "
      "`types`, such as {0}(d/M/yyyy{1}) or "
      "{0}(M/d/yyyy{1})",
      kind_name(type.kind), clock);
}

std::string remedy(std::string_view text, const Type& type) {
  if (text.empty()) return std::string(kGeneralRemedy);
  if (is_number(type.kind)) return number_remedy(text, type);
  if (is_time(type.kind)) return time_remedy(text, type);
  if (type.kind == Kind::boolean)
    return fmt::format("A bool is true, false, t, f, yes, no, y, n, 1 or 0. {}", kGeneralRemedy);
  if (type.network) {
    if (parse_masked_ip(text)) return "It has bits beyond its mask; write the network's first address";
    return fmt::format("A cidr is like 192.0.2.0/24, with no leading zeros, or 2001:db8::/32. {}", kGeneralRemedy);
  }
  if (parse_masked_ip(text)) return "It has a mask; make it inet in `types`";
  return fmt::format("An ip is like 192.0.2.1, with no leading zeros, or 2001:db8::1. {}", kGeneralRemedy);
}

}  // namespace

std::string explain_invalid(std::string_view text, const Type& type) {
  if (type.network) return fmt::format("{} is not a cidr. {}.", quote(text), remedy(ascii::trim(text), type));
  const std::string detail = type.masked ? "" : to_string(type).substr(kind_name(type.kind).size());
  return fmt::format("{} is not {}{}. {}.", quote(text), kind_noun(type.kind), detail, remedy(ascii::trim(text), type));
}

}  // namespace tenon
