#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/rows/scan.hpp"
#include "tenon/job.hpp"

// How a file spells its rows, and how one value is spelt as a field.

namespace tenon {

/// A Syntax, and the two ways of dividing a row that the vector scan does not know.
struct Grammar : Syntax {
  std::string long_delimiter{};  ///< If there is one, `delimiter` is its first byte.
  std::vector<size_t> widths{};  ///< If there are any, `delimiter` is a line end, so the scan finds whole lines.

  bool operator==(const Grammar&) const = default;

  [[nodiscard]] std::string_view whole_delimiter() const {
    return long_delimiter.empty() ? std::string_view(&delimiter, 1) : long_delimiter;
  }
  /// Whether it is that of PostgreSQL's and MySQL's text, which has escapes in place of quotes.
  [[nodiscard]] bool escapes_anywhere() const { return escape && !quote; }
};

/// What `dialect` says, with `delimiter` where it gives none.
[[nodiscard]] Grammar grammar_of(const Dialect& dialect, char delimiter);

/// The tokens that mean null. Where escapes stand in for quotes, `\N` is always one, since it can be no text.
[[nodiscard]] std::vector<std::string> nulls_of(const Dialect& dialect);

struct Field {
  std::string_view text;  ///< Without the quotes around it, but with any inside still doubled or escaped.
  bool quoted = false;
  bool padded = false;  ///< Whether spaces before it were passed over.
};

/// Writes the text that a field stands for, which is never longer than the field, and returns its end.
char* write_field_text(char* out, const Field& field, const Grammar& grammar);
[[nodiscard]] std::string field_text(const Field& field, const Grammar& grammar);

/// Whether `text` would not read back if it were written as it is.
[[nodiscard]] bool needs_protection(std::string_view text, const Grammar& grammar);

/// Writes `text` in quotes, or with escapes if the grammar has only those, and returns the end. It takes at most
/// `max_cell_bytes`.
char* write_protected(char* out, std::string_view text, const Grammar& grammar);

}  // namespace tenon
