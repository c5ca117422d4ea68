#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/base/arena.hpp"
#include "core/rows/rows.hpp"
#include "storage/formats/csv/layout.hpp"

namespace tenon {

/// Writes rows for a delimited file that exists, so that they read back under its layout. One thread's.
///
/// It appends UTF-8 to `out`, and throws DataError for a value that the layout cannot hold.
class RowEditor {
 public:
  /// `layout` must outlive it. Messages call the file `name`.
  RowEditor(const Layout& layout, std::string name) : layout_(layout), name_(std::move(name)) {}

  /// The layout with more columns after its named ones. With `has_header`, its preamble names them too.
  [[nodiscard]] Layout widened(std::span<const std::string> names, bool has_header);

  /// Writes `raw`, the text of row `row` of `before`, with only the fields replaced that differ in `after`. That may
  /// have more columns.
  void edit(std::string_view raw, const Rows& before, size_t row, const Rows& after, Bytes& out);
  /// Writes the one row of `cells`, and its line end.
  void add(const Rows& cells, Bytes& out);

 private:
  void start_field(Bytes& out) const;
  void write_field(std::string_view cell, size_t column, bool always_quoted, Bytes& out);

  const Layout& layout_;
  std::string name_;
  SplitRow split_;
  Arena arena_;
};

}  // namespace tenon
