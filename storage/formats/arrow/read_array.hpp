#pragma once

#include <string>
#include <vector>

#include "core/rows/column.hpp"
#include "storage/formats/arrow/type.hpp"

// From Arrow's arrays to the engine's columns.

namespace tenon {

/// Some rows of an array.
struct ArraySlice {
  const ArrowType& type;
  const ArrowArray& array;
  size_t first = 0;  ///< Counted from the array's own offset.
  size_t count = 0;
};

/// An array holds what its type does not allow. The catcher adds the place.
struct DamagedArray {
  std::string_view reason;
};

/// What the values take in the engine. For nested ones it is a guess at their JSON.
[[nodiscard]] size_t measure(const ArraySlice& slice);

/// A view of the array's own buffers where it can be, and otherwise of a copy, which is added to `owners`.
/// Throws DamagedArray.
[[nodiscard]] ColumnView read_array(const ArraySlice& slice, std::vector<std::shared_ptr<const void>>& owners);

/// Sets the `categories` of every dictionary in `type` from the arrays of its column.
void find_categories(ArrowType& type, const std::vector<const ArrowArray*>& arrays);

}  // namespace tenon
