#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/base/arena.hpp"
#include "core/rows/rows.hpp"
#include "tenon/job.hpp"

namespace tenon {

/// Gives all the numbers of an output one decimal mark. Immutable.
///
/// That is the output's own, if it has one. Otherwise numbers are left as they come, unless their columns differ in
/// their marks: then all get a point. Rejects are spared that, since they are read again as their source was.
class NumberMarks {
 public:
  NumberMarks(const OutputSpec& output, const Schema& schema);

  [[nodiscard]] bool changes_any() const { return !columns_.empty(); }
  /// The mark that a column of this `type` is written with.
  [[nodiscard]] char mark_of(size_t column, const Type& type) const {
    return changes_any() && columns_[column] ? mark_ : type.decimal_mark;
  }

  /// `text` with the output's mark and no thousands marks, or as it is if it is no number of its column.
  [[nodiscard]] std::string_view respell(std::string_view text, size_t column, Arena& arena) const;

 private:
  char mark_;
  std::vector<std::optional<Type>> columns_;  ///< The type of each that changes. Empty if none does.
};

}  // namespace tenon
