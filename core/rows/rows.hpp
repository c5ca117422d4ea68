#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/rows/coding.hpp"
#include "core/rows/scan.hpp"
#include "core/value/type.hpp"

namespace tenon {

/// The columns of a source or an output.
struct Schema {
  std::vector<std::string> names;
  std::vector<Type> types;
  std::vector<Coding> codings{};  ///< Only for a source whose chunks hold typed columns.

  [[nodiscard]] size_t size() const { return names.size(); }
};

/// Rows of one table in canonical text. Any source can give rows in this form, and any sink can take them.
///
/// Canonical text is what a default output holds: UTF-8, a comma between cells, LF after each row, and quotes only
/// around a cell with a comma, quote, CR or LF. A null cell is empty, and empty text is `""`. A join of text
/// therefore copies runs of cells without looking inside.
struct Rows {
  size_t width = 1;
  Bytes text;
  /// Where each cell starts in `text`, row by row, and then the size of `text`.
  std::vector<uint32_t> starts{0};

  [[nodiscard]] size_t size() const { return (starts.size() - 1) / width; }

  /// Cells `first` up to `last` of a row, with the commas between them.
  [[nodiscard]] std::string_view cells(size_t row, size_t first, size_t last) const {
    const uint32_t* const cell = &starts[row * width];
    return {text.data() + cell[first], cell[last] - cell[first] - 1};
  }
  [[nodiscard]] std::string_view cell(size_t row, size_t column) const { return cells(row, column, column + 1); }
  [[nodiscard]] std::string_view row(size_t row) const { return cells(row, 0, width); }

  void reset(size_t new_width) {
    width = new_width;
    text.clear();
    starts.assign(1, 0);
  }

  /// Ends the cell of `column`, whose text has just been appended.
  void end_cell(size_t column) {
    text.push_back(column + 1 == width ? '\n' : ',');
    starts.push_back(static_cast<uint32_t>(text.size()));
  }

  void keep_first(size_t rows) {
    starts.resize(rows * width + 1);
    text.resize(starts.back());
  }

  void append_null_row() {
    for (size_t column = 0; column < width; ++column) end_cell(column);
  }

  /// Holds just `row`, which is canonical and has no line end.
  void assign(std::string_view row, size_t new_width) {
    reset(new_width);
    text.append(row);
    text.push_back('\n');
    find_cells();
  }

  /// Computes `starts` from `text`, which must be canonical.
  void find_cells() { find_starts(text.view(), starts); }
};

}  // namespace tenon
