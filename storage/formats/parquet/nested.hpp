#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "storage/formats/parquet/column_cursor.hpp"
#include "storage/formats/parquet/shape.hpp"

// Inside the engine a nested value is text: its JSON. A record or a map is an object, and a list is an array. A leaf is
// spelt as its cell is, and is a string unless it is a bool or a finite number. So the JSON stands for it exactly.

namespace tenon {

/// Reads a nested column as JSON. `input` must outlive the cursor.
[[nodiscard]] std::unique_ptr<ColumnCursor> open_nested_cursor(const ParquetInput& input,
                                                               const parquet::RowGroupMetaData& group, size_t field,
                                                               size_t longest);

/// The slots of one leaf.
struct LeafSlots {
  Coding coding;
  ColumnBuffer values;
  Levels levels;
};

/// Turns JSON back into the slots of each leaf. Throws DataError, which starts with `place`, for a value of another
/// shape.
[[nodiscard]] std::vector<LeafSlots> shred(const Shape& shape, std::span<const Raw> values, const std::string& place);

}  // namespace tenon
