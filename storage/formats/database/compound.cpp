#include "storage/formats/database/compound.hpp"

#include "core/base/ascii.hpp"
#include "storage/formats/database/sql_text.hpp"

namespace tenon {
namespace {

/// Removes one value from the start of `text`, and returns it without its quotes and backslashes. It ends at its
/// closing quote, or if it has none before the first of `marks` and any spaces.
std::string take_member(std::string_view& text, std::string_view marks) {
  const std::string_view ends = ascii::consume(text, '"') ? "\"" : marks;
  std::string value;
  size_t kept = 0;
  for (; !text.empty() && ends.find(text.front()) == std::string_view::npos; text.remove_prefix(1)) {
    const bool escaped = text.size() > 1 && ascii::consume(text, '\\');
    value += text.front();
    if (escaped || ends != marks || !ascii::is_space(text.front())) kept = value.size();
  }
  ascii::consume(text, '"');
  value.resize(kept);
  return value;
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
    const std::string_view written = text;
    const std::string member = take_member(text, marks);
    if (ascii::equal_ignoring_case(ascii::trim_end(written.substr(0, written.size() - text.size())), "null")) {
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
      take_member(json, "");
    } else {
      visit(take_until(json, ",]} \t\r\n"));
    }
  }
}

}  // namespace tenon
