#pragma once

#include <optional>
#include <span>

#include "core/rows/column.hpp"

// From canonical text, and from the values of expressions, to a typed column.
//
// Both append a row for each value, and return the index of the first that the coding cannot hold exactly, if any.

namespace tenon {

/// `type` says how the cells are spelt.
[[nodiscard]] std::optional<size_t> store_cells(std::span<const Raw> cells, const Type& type, const Coding& coding,
                                                ColumnBuffer& column);

/// Stores `values[row]` for each of `rows`.
[[nodiscard]] std::optional<size_t> store_values(std::span<const Value> values, std::span<const uint32_t> rows,
                                                 Kind kind, const Coding& coding, ColumnBuffer& column);

}  // namespace tenon
