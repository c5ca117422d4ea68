#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/rows/scan.hpp"

// The grammar of delimited text, a byte at a time. Every text must begin at the start of a row.

namespace tenon {

/// More than any spreadsheet or database allows, and few enough that splitting one row takes little memory.
inline constexpr size_t kMaxColumns = 50'000;

struct Field {
  std::string_view text;  ///< Without the quotes around it, but with any inside still doubled.
  bool quoted = false;
  bool padded = false;  ///< Whether spaces before it were passed over.
};

enum class QuoteFault : uint8_t { none, unclosed, text_after_close };

struct SplitRow {
  std::string_view text;      ///< Without its line end.
  size_t size = 0;            ///< With it.
  size_t width = 0;           ///< How many fields it has.
  std::vector<Field> fields;  ///< The first `kMaxColumns` of them.
  QuoteFault fault = QuoteFault::none;
  size_t faulty_field = 0;
};

/// Splits the first row of `text`, reusing the memory of `row`.
void split_row(std::string_view text, const Syntax& syntax, SplitRow& row);

/// The text that a field stands for.
[[nodiscard]] std::string field_text(const Field& field, const Syntax& syntax);

/// Much tab-separated text is written with no quoting, so that a quote which starts a value may be an ordinary byte.
[[nodiscard]] constexpr bool may_have_stray_quotes(const Syntax& syntax) {
  return syntax.delimiter == '\t' && syntax.quote == '"';
}

/// Whether `row`, the text of one row, could as well be several rows of `least` to `most` fields with stray quotes:
/// it has several lines, each of which is blank or has that many, and it has a bare value or only one quoted field.
[[nodiscard]] bool could_be_several_rows(std::string_view row, const Syntax& syntax, size_t least, size_t most);

/// Rewrites the row that `text` holds from `begin` on, with quotes around every value and, if it has
/// that many, at least two fields.
void quote_throughout(Bytes& text, size_t begin, const Syntax& syntax);

/// Whether the first line of `text` has nothing but spaces, tabs and delimiters, and so is not a row.
[[nodiscard]] inline bool starts_blank(std::string_view text, char delimiter) {
  for (const char byte : text) {
    if (byte != delimiter && byte != ' ' && byte != '\t') return is_line_end(byte);
  }
  return true;
}

/// Where the next line starts, given the position of a line end or the size of `text`.
[[nodiscard]] inline size_t past_line_end(std::string_view text, size_t at) {
  if (at + 1 >= text.size()) return text.size();
  return text[at] == '\r' && text[at + 1] == '\n' ? at + 2 : at + 1;
}

[[nodiscard]] size_t count_line_ends(std::string_view text);

/// The size of the whole rows that `text` begins with. A CR at its very end ends no row, since an LF may follow.
/// Looks only at the last rows, unless quotes leave it in doubt.
[[nodiscard]] size_t whole_rows_size(std::string_view text, const Syntax& syntax);

}  // namespace tenon
