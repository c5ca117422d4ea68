#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "core/rows/column.hpp"
#include "storage/formats/arrow/type.hpp"

namespace tenon {

/// Turns the engine's columns into Arrow arrays of one type. Any number of threads may use it.
class ArrayMaker {
 public:
  /// Messages start with `place`. The type must outlast this.
  ArrayMaker(const ArrowType& type, std::string place);

  /// Takes over the column's buffers wherever Arrow has the same layout. Throws DataError for a value that the type
  /// cannot hold, which only a merge can have brought.
  [[nodiscard]] SharedArray make(ColumnBuffer column) const;

 private:
  class Tree;

  [[nodiscard]] SharedArray make_leaf(ColumnBuffer column) const;
  [[nodiscard]] SharedArray make_coded(const ColumnBuffer& column) const;
  [[nodiscard]] SharedArray make_dictionary(std::span<const Raw> more) const;

  const ArrowType& type_;
  std::string place_;
  std::vector<ArrayMaker> children_;
  std::unordered_map<Raw, uint32_t> codes_;  // of the type's categories
  SharedArray categories_;
};

/// The struct array that is a record batch.
[[nodiscard]] SharedArray make_batch(size_t rows, std::vector<SharedArray> columns);

}  // namespace tenon
