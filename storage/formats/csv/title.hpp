#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "storage/formats/csv/layout.hpp"

// Tells a title or comments from the header below them, in a sample of a file's first rows.

namespace tenon {

/// The first rows of a file, as they would be with one delimiter.
struct Reading {
  Layout layout;
  std::vector<SplitRow> rows;  ///< Those that are not blank. Never empty.

  [[nodiscard]] const SplitRow& first() const { return rows.front(); }
  [[nodiscard]] bool divides_first() const { return first().width > 1 && first().fault == QuoteFault::none; }
  [[nodiscard]] bool all_fit() const {
    return std::ranges::all_of(rows, [&](const SplitRow& row) { return layout.fits(row); });
  }
};

[[nodiscard]] inline bool is_unnamed(const Field& field) {
  return field.text.find_first_not_of(" \t") == std::string_view::npos;
}

/// Lines that have nothing in common with a table below them.
struct Title {
  std::string_view text;  ///< From the start of the sample up to the table's header.
  size_t columns = 0;     ///< Of the table.
  bool certain = false;   ///< False where its first line could yet be the header, and the table its rows.
};

/// `chosen` is the one of `readings` that would be taken if the first line of `sample` were the header.
[[nodiscard]] std::optional<Title> find_title(std::string_view sample, const Reading& chosen,
                                              std::span<const Reading> readings);

/// Whether the first row looks like headings for groups of columns, above the row that names them. It could yet be the
/// header, above a row of units.
[[nodiscard]] bool has_names_in_second_row(const Reading& reading);

/// The lines that start with `#` at the top of `sample`, with any blank ones among and below them.
[[nodiscard]] std::string_view leading_comments(std::string_view sample);

/// Whether those lines are only comments, and none is a header such as `#id,name`. `below` read the text after them.
[[nodiscard]] bool are_only_comments(std::string_view comments, std::span<const Reading> below);

}  // namespace tenon
