#pragma once

#include <parquet/schema.h>
#include <parquet/statistics.h>

#include <optional>
#include <string>
#include <string_view>

#include "core/rows/coding.hpp"

namespace tenon {

/// The least and the greatest value of a column in one row group, by which readers can pass over the group.
class Bounds {
 public:
  Bounds(const Coding& coding, const parquet::ColumnDescriptor& column)
      : coding_(coding), order_(column.sort_order()) {}

  /// Takes padded values in plain encoding, except that a bool takes a whole byte.
  void add(std::string_view plain);
  /// Ends a row group. A column with a NaN gets no bounds, since a reader that trusts them can lose it.
  [[nodiscard]] parquet::EncodedStatistics take();

 private:
  template <typename T>
  void add_numbers(std::string_view plain);
  template <typename Key>
  void add_arrays(std::string_view plain, Key key_of);

  Coding coding_;
  parquet::SortOrder::type order_;
  std::optional<std::string> least_;  // as plain values with no length, and both or neither
  std::optional<std::string> most_;
  bool has_nan_ = false;
};

}  // namespace tenon
