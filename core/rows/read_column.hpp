#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/rows/column.hpp"
#include "core/rows/rows.hpp"

// From the values of a typed column to those of expressions, and to canonical text.

namespace tenon {

/// Why the values that a reader has made are not of their coding, or nothing. All that follows relies on this check.
[[nodiscard]] std::string_view find_damage(const Coding& coding, const ColumnView& column, size_t rows);

/// Sets `values` as parsing the cells with `type` would, and appends the index of each that is invalid to `invalid`.
/// Returns false, and does nothing, where only parsing the cells can tell.
[[nodiscard]] bool read_values(const Coding& coding, const Type& type, std::span<const Raw> raws,
                               std::span<Value> values, std::vector<uint32_t>& invalid);

/// Appends the canonical cell of each value to `cells`, which has no fixed width.
void print_cells(const Coding& coding, std::span<const Raw> raws, ColumnBuffer& cells);

/// Writes the columns, whose values must all be cells, as rows.
void transpose_cells(const ColumnSet& columns, Rows& rows);

/// One row as canonical text, with no line end.
[[nodiscard]] std::string print_row(const ColumnSet& columns, uint32_t row);

}  // namespace tenon
