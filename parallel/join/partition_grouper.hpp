#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/base/arena.hpp"
#include "core/rows/rows.hpp"
#include "tenon/job.hpp"

namespace tenon {

/// Groups the rows of an output that has `partition_by`, and takes those columns out of them. Each thread needs its
/// own.
class PartitionGrouper {
 public:
  /// Throws JobError for a `partition_by` that does not fit the columns. Both arguments must outlive it.
  PartitionGrouper(const OutputSpec& output, const Schema& schema);

  /// The columns that are left for the files.
  [[nodiscard]] Schema file_schema() const;

  /// Rewrites canonical rows as pairs of strings, as `put_string` writes them: a partition such as `a=1/b=2`, and then
  /// some of its rows. The rows of a partition keep their order. Throws DataError for a value that no folder can hold.
  void group(Bytes& text);

 private:
  void group_rows(size_t begin, size_t end, Bytes& out);
  [[nodiscard]] bool has_partition_of_previous(size_t row) const;
  void name_partition(size_t row, std::string& name);
  [[nodiscard]] std::optional<std::string_view> value_of(size_t row, size_t column);

  const OutputSpec& output_;
  const Schema& schema_;
  std::vector<size_t> keys_;
  std::vector<std::pair<size_t, size_t>> kept_;  ///< Runs of the other columns.
  Rows rows_;
  Arena arena_;
};

}  // namespace tenon
