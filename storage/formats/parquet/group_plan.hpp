#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/rows/statistics.hpp"
#include "storage/formats/parquet/input.hpp"

namespace tenon {

/// A column of one file that the job uses.
struct UsedColumn {
  uint32_t position = 0;  ///< In the source.
  uint32_t field = 0;     ///< In the file.
};

/// What the footer says that the used columns of a row group take.
struct GroupSize {
  uint64_t rows = 0;
  uint64_t text_bytes = 0;   ///< Roughly, as cells. A dictionary's entries count once.
  uint64_t array_bytes = 0;  ///< The part of that whose values vary in size, and so may lie in a few rows.
  uint64_t page_bytes = 0;   ///< The most that their pages can take at once.
  bool bounded = true;       ///< False where an encoding may hide any amount of text.
};

[[nodiscard]] GroupSize measure_group(const ParquetInput& input, const parquet::RowGroupMetaData& group,
                                      std::span<const UsedColumn> columns);

/// What the footer says of the values in one column of a row group, where that can be relied on.
[[nodiscard]] std::optional<ColumnRange> find_range(const ParquetInput::Column& column,
                                                    const parquet::RowGroupMetaData& group);

/// How a row group is cut. It depends on the columns that the job uses, and not on those that one pass reads.
struct GroupPlan {
  GroupSize size;
  uint64_t chunk_rows = 1;           ///< A chunk ends at every multiple of this.
  std::vector<size_t> column_bytes;  ///< And wherever a column would give it more than this.
};

/// Reads only the footer and dictionaries. `width` counts all the source's columns. Throws ParquetException.
[[nodiscard]] GroupPlan plan_group(const ParquetInput& input, const parquet::RowGroupMetaData& group,
                                   std::span<const UsedColumn> columns, size_t width, size_t chunk_bytes);

}  // namespace tenon
