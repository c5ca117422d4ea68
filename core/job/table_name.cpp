#include "core/job/table_name.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/ascii.hpp"
#include "core/base/names.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

/// Removes a name from the start of `rest`. Its text is empty if there is none.
NamePart take_name_part(std::string_view& rest) {
  if (!rest.starts_with('"') && !rest.starts_with('`')) {
    const auto is_bare = [](char byte) {
      return ascii::is_letter(byte) || ascii::is_digit(byte) || byte == '_' || byte == '$' || (byte & 0x80) != 0;
    };
    NamePart part{std::string(rest.begin(), std::ranges::find_if_not(rest, is_bare))};
    rest.remove_prefix(part.text.size());
    return part;
  }
  const char mark = rest.front();
  rest.remove_prefix(1);
  for (std::string text;; text += mark) {
    const size_t close = rest.find(mark);
    if (close == std::string_view::npos) return {};
    text += rest.substr(0, close);
    rest.remove_prefix(close + 1);
    if (!ascii::consume(rest, mark)) return {text, true};
  }
}

}  // namespace

std::vector<NamePart> parse_table_name(std::string_view spelling) {
  std::string_view rest = spelling;
  std::vector<NamePart> parts{take_name_part(rest)};
  if (ascii::consume(rest, '.')) parts.push_back(take_name_part(rest));
  if (rest.empty() && !parts.front().text.empty() && !parts.back().text.empty() &&
      std::ranges::none_of(spelling, is_control)) {
    return parts;
  }
  throw JobError(
      fmt::format(R"({} is not a table's name. Write it as in sales, dwh.sales or dwh."Net Sales".)", quote(spelling)));
}

}  // namespace tenon
