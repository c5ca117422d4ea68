#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/base/mapped.hpp"
#include "core/rows/column.hpp"
#include "storage/formats/arrow/type.hpp"

namespace tenon {

/// Gives out the buffers of arrays from large blocks, each of which is freed with the last array in it.
///
/// An output is all fresh memory, and most of its cost is in getting that from the system. Copying a parcel to huge
/// pages takes less time than filling small ones in the first place.
class Slabs {
 public:
  explicit Slabs(size_t most_bytes) : most_bytes_(most_bytes) {}

  /// Its padding lasts only until the next call. `owners` gets what keeps it.
  [[nodiscard]] char* take(size_t bytes, std::vector<std::shared_ptr<const Mapped>>& owners);

 private:
  size_t most_bytes_;
  std::shared_ptr<const Mapped> slab_;
  size_t used_ = 0;
};

/// Turns the engine's columns into Arrow arrays of one type. Any number of threads may use it.
class ArrayMaker {
 public:
  /// Messages start with `place`. The type must outlast this.
  ArrayMaker(const ArrowType& type, std::string place);

  /// Throws DataError for a value that the type cannot hold, which only a merge can have brought.
  [[nodiscard]] SharedArray make(ColumnBuffer& column, Slabs& slabs) const;

 private:
  class Tree;

  [[nodiscard]] SharedArray make_leaf(const ColumnBuffer& column, Slabs& slabs) const;
  [[nodiscard]] SharedArray make_coded(const ColumnBuffer& column, Slabs& slabs) const;
  [[nodiscard]] SharedArray make_dictionary(std::span<const Raw> more, Slabs& slabs) const;

  const ArrowType& type_;
  std::string place_;
  std::vector<ArrayMaker> children_;
  std::unordered_map<Raw, uint32_t> codes_;  // of the type's categories
  SharedArray categories_;
};

/// Some rows of one column of a record batch, in the same buffers.
[[nodiscard]] SharedArray slice_column(const SharedArray& batch, size_t column, size_t first, size_t rows);

/// The struct array that is a record batch.
[[nodiscard]] SharedArray make_batch(size_t rows, std::vector<SharedArray> columns);

}  // namespace tenon
