#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/join/answer_pages.hpp"
#include "core/join/matcher.hpp"

namespace tenon {

/// Whether a lookup has `match = "once"` and only a key, so that a slice with all of a key's rows can hand them out.
[[nodiscard]] inline bool is_taken_by_key(const BoundLookup& rules) {
  return rules.spec.match == Match::once && rules.matches_by_key_alone() && !rules.prefixed;
}

/// Applies `match = "once"`: gives each probe its first candidate that is not yet `taken`, and marks that.
///
/// Probes that could have a candidate in common must all go to one Taker, in main order.
class Taker {
 public:
  /// With `ranked`, an answer has the ordinal of its row as its rank.
  Taker(const Mapping& mapping, const BoundLookup& rules, Kind domain, const BatchLimits& limits, const Marks& taken,
        bool ranked);

  /// Answers a page of probes, which must be padded, from an index that has every row that they could match.
  void answer(const SliceIndex& index, std::string_view page, AnswerPageWriter& out);
  /// Answers the probes of one chunk from `candidates`, which is all that the slices found for them.
  void answer(uint32_t chunk, AnswerStream& candidates, AnswerPageWriter& out);

  /// Takes a row for a probe, and returns the entry that says so. `rank` ends with its ordinal.
  [[nodiscard]] AnswerEntry take(uint64_t row, std::string_view rank, std::string_view payload, bool several) const;
  [[nodiscard]] static AnswerEntry used_up(uint64_t row) {
    return {.row = row, .reached = Reached::kKey | Reached::kUsedUp};
  }

 private:
  [[nodiscard]] AnswerEntry entry_for(uint64_t row, std::string_view rank, std::string_view payload,
                                      bool several) const;
  void answer_by_key(const SliceIndex& index, AnswerPageWriter& out);
  void answer_one(const Answer& answer, Position position, AnswerPageWriter& out);
  void answer_one(Position position, AnswerStream& candidates, AnswerPageWriter& out);
  /// The row that made a probe. With a prefix, its other cuts are passed over once one has found anything.
  [[nodiscard]] Position row_of(Position probe) const;

  const Mapping& mapping_;
  const BoundLookup& rules_;
  const Marks& taken_;
  bool ranked_;
  Matcher matcher_;
  Probes probes_;
  std::vector<Position> positions_;
  std::vector<Record> takings_;  // by probe, where its key has several rows
  std::optional<Position> settled_;
  std::string closeness_;
  Bytes kept_;
};

}  // namespace tenon
