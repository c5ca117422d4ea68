#pragma once

#include <optional>
#include <string>
#include <tuple>

#include "core/dimension/history.hpp"
#include "core/dimension/survey.hpp"
#include "core/rows/chunk.hpp"

// What a merge says when the data stops it.

namespace tenon {

/// An objection that outlasts its facts. Of several, a merge reports the one whose row comes first.
struct Refusal {
  explicit Refusal(const Objection& objection)
      : is(objection.is),
        of_changes(objection.fact->of_changes()),
        row(objection.fact->position),
        other((objection.other != nullptr ? objection.other : objection.fact)->position) {}

  [[nodiscard]] bool before(const Refusal& rival) const {
    return std::tie(of_changes, row) < std::tie(rival.of_changes, rival.row);
  }

  Objection::Is is;
  bool of_changes;  ///< Whether both rows are among the changes, or else in the dimension.
  Position row;
  Position other;
};

/// A row as a message shows it. Facts keep none of this, so the row is read again.
struct Witness {
  std::string place;
  std::string key;
  std::string time;
};

[[nodiscard]] Witness describe_row(const MergeSpec& spec, const MergeSide& side, const Chunk& chunk, size_t row,
                                   const std::string& file);

[[nodiscard]] std::string explain_refusal(const MergeSpec& spec, const Survey& survey, Objection::Is is,
                                          const Witness& row, const Witness& other);
/// For a dimension with no open end, whose last bound looks like one.
[[nodiscard]] std::string explain_far_end(const MergeSpec& spec, const Survey& survey);
/// For a dimension whose ends look inclusive.
[[nodiscard]] std::string explain_hand_overs(const MergeSpec& spec);

}  // namespace tenon
