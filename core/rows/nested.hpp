#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/arena.hpp"
#include "core/rows/column.hpp"
#include "tenon/error.hpp"

// Inside the engine a nested value is text: its JSON. A record or a map is an object, and a list is an array. A leaf is
// spelt as its cell is, and is a string unless it is a bool or a finite number. So the JSON stands for it exactly.

namespace tenon {

void put_json_string(std::string_view text, std::string& out);
/// Appends the leaf that has this cell, which is not null. The key of a map is a name, and so always a string.
void put_json_leaf(std::string_view cell, const Coding& coding, bool as_name, Arena& arena, std::string& out);

/// Appends the cell of a leaf's text, which is padded or else null.
void add_leaf_cell(Raw text, ColumnBuffer& cells);
/// Turns such cells into values. Throws `nested_misfit` for one that the coding cannot hold.
[[nodiscard]] ColumnBuffer store_leaves(const ColumnBuffer& cells, const Coding& coding, std::string_view place);
[[nodiscard]] DataError nested_misfit(std::string_view place, std::string_view text);

}  // namespace tenon
