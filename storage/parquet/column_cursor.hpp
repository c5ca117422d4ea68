#pragma once

#include <parquet/column_reader.h>

#include <memory>

#include "core/rows/rows.hpp"
#include "storage/parquet/stored_type.hpp"

namespace tenon {

/// Reads one column of a row group from start to end, as canonical cells. It holds a page and a dictionary.
class ColumnCursor {
 public:
  virtual ~ColumnCursor() = default;

  /// Fills `cells`, a new table of one column, with the next `rows` values. It stops before a value, other than the
  /// first, that would take text or binary past `most_bytes`. The byte after each cell is not a line end but a space.
  /// Throws ParquetException for a damaged column.
  virtual void read(size_t rows, size_t most_bytes, Rows& cells) = 0;
};

/// The pages of `reader` must be padded, and `type` must outlive the cursor.
[[nodiscard]] std::unique_ptr<ColumnCursor> open_cursor(std::shared_ptr<parquet::ColumnReader> reader,
                                                        const StoredType& type);

}  // namespace tenon
