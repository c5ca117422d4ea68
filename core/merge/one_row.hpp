#pragma once

#include <string_view>

#include "core/rows/rows.hpp"

namespace tenon {

/// Makes `cells` hold just `row`, which is canonical and has no line end.
inline void split_cells(std::string_view row, size_t width, Rows& cells) {
  cells.reset(width);
  cells.text.append(row);
  cells.text.push_back('\n');
  cells.find_cells();
}

}  // namespace tenon
