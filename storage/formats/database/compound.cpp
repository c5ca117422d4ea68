#include "storage/formats/database/compound.hpp"

#include "core/base/ascii.hpp"
#include "storage/formats/database/sql_text.hpp"

namespace tenon {
namespace {

/// Removes the text in double quotes with which `text` starts, and returns it without its quotes and backslashes.
std::string take_quoted(std::string_view& text) {
  std::string inside;
  for (text.remove_prefix(1); !text.empty() && !ascii::consume(text, '"'); text.remove_prefix(1)) {
    if (text.size() > 1) ascii::consume(text, '\\');
    inside += text.front();
  }
  return inside;
}

}  // namespace

std::string respell_members(std::string_view text, bool is_array,
                            const std::function<std::string_view(std::string_view)>& spell) {
  const std::string_view marks = is_array ? "{}," : "{}[](),";
  std::string out(take_until(text, marks));  // an array's bounds, or the word `empty`
  while (!(text = ascii::trim_start(text)).empty()) {
    if (marks.find(text.front()) != std::string_view::npos) {
      out += text.front();
      text.remove_prefix(1);
      continue;
    }
    const bool quoted = text.starts_with('"');
    const std::string member = quoted ? take_quoted(text) : std::string(ascii::trim_end(take_until(text, marks)));
    if (!quoted && (ascii::equal_ignoring_case(member, "null") || member.find_first_of("\\\"") != std::string::npos)) {
      out += member;
      continue;
    }
    out += '"';
    for (const char byte : spell(member)) out.append(byte == '"' || byte == '\\' ? 1 : 0, '\\') += byte;
    out += '"';
  }
  return out;
}

void for_each_json_number(std::string_view json, const std::function<void(std::string_view)>& visit) {
  for (take_until(json, "\"-0123456789"); !json.empty(); take_until(json, "\"-0123456789")) {
    if (json.starts_with('"')) {
      take_quoted(json);
    } else {
      visit(take_until(json, ",]} \t\r\n"));
    }
  }
}

}  // namespace tenon
