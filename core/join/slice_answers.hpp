#pragma once

#include <string_view>
#include <vector>

#include "core/join/answer_pages.hpp"
#include "core/join/division.hpp"
#include "core/join/matcher.hpp"

namespace tenon {

/// Whether the candidates of a slice that is not `whole` are marked only when the answers are merged. In an as-of
/// lookup, such a slice cannot know that its rows are candidates, since another may hold one that started later.
/// With a prefix no slice is whole, since another may hold a longer one.
[[nodiscard]] inline bool marks_late(const BoundLookup& lookup) {
  return lookup.has_tail() && (lookup.as_of() || lookup.prefixed);
}

[[nodiscard]] inline Needed needed_by(const BoundLookup& lookup) {
  if (lookup.condition || lookup.needs_all()) return Needed::all;
  return lookup.spec.match == Match::last ? Needed::last_two : Needed::first_two;
}

/// The entry for a probe whose condition failed. It borrows `text`.
[[nodiscard]] AnswerEntry failure_entry(uint64_t row, const ConditionFailure& failure, Bytes& text);

/// Answers spilled probes from one slice after another. Each thread needs its own.
class SliceAnswers {
 public:
  SliceAnswers(const Mapping& mapping, const BoundLookup& lookup, Kind domain, const BatchLimits& limits,
               const Marks* marks);

  /// Answers a page of probes, which must be padded. `whole` says that no other slice has rows with their keys.
  void answer(const SliceIndex& index, bool whole, std::string_view page, AnswerPageWriter& out);

 private:
  void write(size_t probe, bool whole, AnswerPageWriter& out);
  [[nodiscard]] std::string_view rank_of(Record record, size_t probe);

  const Mapping& mapping_;
  const BoundLookup& lookup_;
  const Marks* marks_;
  Matcher matcher_;
  Probes probes_;
  std::vector<Position> positions_;
  Bytes text_;
};

}  // namespace tenon
