#pragma once

#include <algorithm>
#include <string_view>

#include "core/base/bytes.hpp"
#include "core/rows/cell.hpp"

namespace tenon {

/// Writes the cell of a number that a file holds as a number, and returns its end. `number` has a point, if anything,
/// and gets the source's `mark`, so that one type reads it and the numbers that the file holds as text.
/// Both `number` and `out` must be padded.
inline char* write_number_cell(char* out, std::string_view number, char mark) {
  if (mark == '.' || number.find('.') == std::string_view::npos) return copy_padded(out, number);
  char* const end = write_quoted(out, number, '"');
  std::replace(out, end, '.', mark);
  return end;
}

}  // namespace tenon
