#include "core/join/slice_answers.hpp"

namespace tenon {

SliceAnswers::SliceAnswers(const Mapping& mapping, const BoundLookup& lookup, const BatchLimits& limits,
                           const Marks* marks)
    : mapping_(mapping),
      lookup_(lookup),
      marks_(marks),
      matcher_(mapping, lookup, limits, marks),
      positions_(limits.rows) {}

void SliceAnswers::answer(const SliceIndex& index, bool whole, std::string_view page, AnswerPageWriter& out) {
  matcher_.mark_in(whole || !marks_late(lookup_) ? marks_ : nullptr);
  while (!page.empty()) {
    read_probes(mapping_, lookup_, page, probes_, positions_);
    matcher_.start(index, probes_);
    for (size_t probe = 0; probe < probes_.size(); ++probe) {
      write(*matcher_.answer(probe, true), positions_[probe], whole, out);
    }
  }
}

// In an as-of lookup a later start outranks all else.
std::string_view SliceAnswers::rank_of(Record record) {
  if (!lookup_.as_of()) return record.rank();
  text_.clear();
  text_.end_at(put_ordered_point(text_.room(kOrderedPointBytes), record.from(), true));
  text_.append(record.rank());
  return text_.view();
}

inline void SliceAnswers::write(const Answer& answer, Position position, bool whole, AnswerPageWriter& out) {
  AnswerEntry entry{.row = position.row, .reached = answer.reached, .several = answer.several};
  if (answer.failure != nullptr) {
    text_.clear();
    put_ordinal(text_.room(kOrdinalBytes), answer.failure->ordinal);
    text_.resize(kOrdinalBytes);
    text_.append(answer.failure->message);
    entry.is = AnswerEntry::Is::failure;
    entry.rank = text_.view().substr(0, kOrdinalBytes);
    entry.value = text_.view().substr(kOrdinalBytes);
    out.add(position.chunk, entry);
  } else if (answer.candidates.empty() && answer.reached != 0) {
    out.add(position.chunk, entry);
  }

  const Match match = lookup_.spec.match;
  std::span<const Record> needed = answer.candidates;
  if (entry.several && match != Match::all && (whole || !marks_late(lookup_))) {
    needed = match == Match::last ? needed.last(1) : needed.first(match == Match::one ? 2 : 1);
  }
  const bool ranked = !whole || (entry.several && match == Match::one);
  entry.is = AnswerEntry::Is::candidate;
  for (const Record record : needed) {
    entry.rank = ranked ? rank_of(record) : std::string_view();
    entry.value = record.payload();
    out.add(position.chunk, entry);
  }
}

}  // namespace tenon
