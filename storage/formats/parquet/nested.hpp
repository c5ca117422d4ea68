#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "storage/formats/parquet/column_cursor.hpp"
#include "storage/formats/parquet/shape.hpp"

// From Parquet's leaves to the JSON that core/rows/nested.hpp describes, and back.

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
