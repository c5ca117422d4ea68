#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/bytes.hpp"
#include "storage/formats/csv/grammar.hpp"

// The grammar of delimited text, a byte at a time. Every text must begin at the start of a row.

namespace tenon {

/// More than any spreadsheet or database allows, and few enough that splitting one row takes little memory.
inline constexpr size_t kMaxColumns = 50'000;

enum class QuoteFault : uint8_t { none, unclosed, text_after_close, last_line_end_escaped };

struct SplitRow {
  std::string_view text;      ///< Without its line end.
  size_t size = 0;            ///< With it.
  size_t width = 0;           ///< How many fields it has.
  std::vector<Field> fields;  ///< The first `kMaxColumns` of them.
  QuoteFault fault = QuoteFault::none;
  size_t faulty_field = 0;
};

/// Splits the first row of `text`, reusing the memory of `row`.
void split_row(std::string_view text, const Grammar& syntax, SplitRow& row);

/// Much tab-separated text is written with no quoting, so that a quote which starts a value may be an ordinary byte.
[[nodiscard]] inline bool may_have_stray_quotes(const Grammar& syntax) {
  return syntax.whole_delimiter() == "\t" && syntax.quote == '"';
}

/// Whether `row`, the text of one row, could as well be several rows of `least` to `most` fields with stray quotes:
/// it has several lines, each of which is blank or has that many, and it has a bare value or only one quoted field.
[[nodiscard]] bool could_be_several_rows(std::string_view row, const Grammar& syntax, size_t least, size_t most);

/// Rewrites the row that `text` holds from `begin` on, with quotes around every value and, if it has
/// that many, at least two fields.
void quote_throughout(Bytes& text, size_t begin, const Grammar& syntax);

/// `text` without the spaces that pad it to its width.
[[nodiscard]] inline std::string_view without_padding(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

/// Whether the first line of `text` has nothing but spaces, tabs and delimiters, and so is not a row.
[[nodiscard]] inline bool starts_blank(std::string_view text, const Grammar& syntax) {
  while (!text.empty() && !syntax.ends_line(text.front())) {
    const bool divides = text.front() == syntax.delimiter && text.starts_with(syntax.long_delimiter);
    if (!divides && text.front() != ' ' && text.front() != '\t') return false;
    text.remove_prefix(divides ? syntax.whole_delimiter().size() : 1);
  }
  return true;
}

/// Where the next line starts, given the position of a line end or the size of `text`.
[[nodiscard]] inline size_t past_line_end(std::string_view text, size_t at) {
  if (at + 1 >= text.size()) return text.size();
  return text[at] == '\r' && text[at + 1] == '\n' ? at + 2 : at + 1;
}

[[nodiscard]] size_t count_line_ends(std::string_view text, const Grammar& syntax = {});

/// The size of the whole rows that `text` begins with. A CR at its very end ends no row, since an LF may follow.
/// Looks only at the last rows, unless quotes leave it in doubt.
[[nodiscard]] size_t whole_rows_size(std::string_view text, const Grammar& syntax);

}  // namespace tenon
