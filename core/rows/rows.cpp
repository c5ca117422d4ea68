#include "core/rows/rows.hpp"

#include "core/rows/scan.hpp"

namespace tenon {

void Rows::find_cells() { find_starts(text.view(), starts); }

}  // namespace tenon
