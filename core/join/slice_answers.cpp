#include "core/join/slice_answers.hpp"

namespace tenon {

AnswerEntry failure_entry(uint64_t row, const ConditionFailure& failure, Bytes& text) {
  text.clear();
  text.end_at(put_ordinal(text.room(kOrdinalBytes), failure.ordinal));
  text.append(failure.message);
  return {.row = row,
          .is = AnswerEntry::Is::failure,
          .rank = text.view().substr(0, kOrdinalBytes),
          .value = text.view().substr(kOrdinalBytes)};
}

SliceAnswers::SliceAnswers(const Mapping& mapping, const BoundLookup& lookup, Kind domain, const BatchLimits& limits,
                           const Marks* marks)
    : mapping_(mapping),
      lookup_(lookup),
      marks_(marks),
      matcher_(mapping, lookup, domain, limits, marks),
      positions_(limits.rows) {}

void SliceAnswers::answer(const SliceIndex& index, bool whole, std::string_view page, AnswerPageWriter& out) {
  // Which candidates count may be known only once those of other slices, or of earlier probes, are.
  if (lookup_.spec.match == Match::once || (lookup_.prefixed && lookup_.has_tail())) whole = false;
  matcher_.mark_in(whole || !marks_late(lookup_) ? marks_ : nullptr);
  while (!page.empty()) {
    read_probes(mapping_, lookup_, page, probes_, positions_);
    matcher_.start(index, probes_);
    for (size_t probe = 0; probe < probes_.size(); ++probe) {
      write(probe, whole, out);
    }
  }
}

// In an as-of lookup a closer start outranks all else.
std::string_view SliceAnswers::rank_of(Record record, size_t probe) {
  if (!lookup_.as_of()) return record.rank();
  text_.clear();
  text_.end_at(
      matcher_.ruler().put_closeness(text_.room(Ruler::kMaxClosenessBytes), record.from(), probes_.ats[probe]));
  text_.append(record.rank());
  return text_.view();
}

inline void SliceAnswers::write(size_t probe, bool whole, AnswerPageWriter& out) {
  const Answer& answer = *matcher_.answer(probe, true);
  const Position position = positions_[probe];
  AnswerEntry entry{.row = position.row, .reached = answer.reached, .several = answer.several};
  if (answer.failure != nullptr) {
    out.add(position.chunk, failure_entry(position.row, *answer.failure, text_));
  } else if (answer.candidates.empty() && answer.reached != 0) {
    out.add(position.chunk, entry);
  }

  const Match match = lookup_.spec.match;
  std::span<const Record> needed = answer.candidates;
  if (entry.several && !lookup_.needs_all()) {
    needed = match == Match::last ? needed.last(1) : needed.first(match == Match::one ? 2 : 1);
  }
  const bool ranked = !whole || (entry.several && match == Match::one);
  entry.is = AnswerEntry::Is::candidate;
  for (const Record& record : whole || !marks_late(lookup_) ? needed : answer.candidates) {
    const bool is_needed = &record >= needed.data() && &record < needed.data() + needed.size();
    entry.rank = ranked ? rank_of(record, probe) : std::string_view();
    entry.value = is_needed ? record.payload() : record.payload().substr(0, 0);  // the others are only marked
    out.add(position.chunk, entry);
  }
}

}  // namespace tenon
