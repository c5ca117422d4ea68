#pragma once

#include <string_view>
#include <vector>

#include "core/dimension/history.hpp"
#include "core/dimension/plan.hpp"
#include "core/dimension/survey.hpp"

namespace tenon {

/// How a dimension spells one of its flags.
struct FlagWords {
  std::string_view yes = "true";
  std::string_view no = "false";
};

/// What every thread of a merge shares once both inputs have been read: the rules, and the dimension's conventions.
/// Immutable. All its cells are padded.
class MergeSetting {
 public:
  /// `timeline` is null if no row has had a time. It and `plan` must outlast this.
  /// Throws DataError for a convention that the merge would damage.
  MergeSetting(const MergeSpec& spec, const MergePlan& plan, const Timeline* timeline, const Survey& survey);

  const MergePlan& plan;
  const Timeline* timeline;
  History::Rules rules;
  Bound at;  ///< The time of a change that has none of its own.
  BoundStyle style;
  bool dates_overwrites;  ///< Whether the dimension has a column for `--changed-at`.
  FlagWords current;
  FlagWords inferred;
  /// By column, what a new row most likely holds where its change gives nothing. Only other cells go through scratch.
  std::vector<std::string_view> usual;

 private:
  Arena arena_;
};

}  // namespace tenon
