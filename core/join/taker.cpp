#include "core/join/taker.hpp"

#include <algorithm>

#include "core/join/slice_answers.hpp"

namespace tenon {
namespace {

constexpr size_t kUsualRecordBytes = 48;

}  // namespace

Taker::Taker(const Mapping& mapping, const BoundLookup& rules, Kind domain, const BatchLimits& limits,
             const Marks& taken, bool ranked)
    : mapping_(mapping),
      rules_(rules),
      taken_(taken),
      ranked_(ranked),
      matcher_(mapping, rules, domain, limits, nullptr),
      positions_(limits.rows) {}

inline Position Taker::row_of(Position probe) const {
  return {probe.chunk, probe.row & ~uint64_t{positions_per_row(rules_) - 1}};
}

AnswerEntry Taker::take(uint64_t row, std::string_view rank, std::string_view payload, bool several) const {
  taken_.mark(ordinal_of(rank));
  return entry_for(row, rank, payload, several);
}

inline AnswerEntry Taker::entry_for(uint64_t row, std::string_view rank, std::string_view payload, bool several) const {
  return {.row = row,
          .is = AnswerEntry::Is::candidate,
          .several = several,
          .rank = rank.substr(rank.size() - (ranked_ ? kOrdinalBytes : 0)),
          .value = payload};
}

inline void Taker::answer_one(const Answer& answer, Position position, AnswerPageWriter& out) {
  const std::span<const Record> candidates = answer.candidates;
  if (answer.failure != nullptr) {
    out.add(position.chunk, failure_entry(position.row, *answer.failure, kept_));
  } else if (candidates.empty()) {
    if (answer.reached != 0) out.add(position.chunk, {.row = position.row, .reached = answer.reached});
    return;
  } else {
    // Where probes have the same candidates, they take them from the front.
    const auto is_taken = [&](Record record) { return taken_.has(record.ordinal()); };
    const auto free = rules_.has_fixed_candidates() ? std::ranges::partition_point(candidates, is_taken)
                                                    : std::ranges::find_if_not(candidates, is_taken);
    out.add(position.chunk, free == candidates.end()
                                ? used_up(position.row)
                                : take(position.row, free->rank(), free->payload(), answer.several));
  }
  settled_ = row_of(position);
}

// The index counts what is taken. All the probes take before any answers, so that their rows are loaded meanwhile.
void Taker::answer_by_key(const SliceIndex& index, AnswerPageWriter& out) {
  takings_.assign(probes_.size(), Record());
  for (size_t probe = 0; probe < probes_.size(); ++probe) {
    const std::span<const Record> rows = matcher_.answer(probe, true)->candidates;
    if (rows.size() < 2) continue;
    if (const size_t first = index.take_from(rows); first < rows.size())
      (takings_[probe] = rows[first]).prefetch(kUsualRecordBytes);
  }
  for (size_t probe = 0; probe < probes_.size(); ++probe) {
    const Answer& answer = *matcher_.answer(probe, true);
    const Position position = positions_[probe];
    const Record taken = takings_[probe];
    if (answer.candidates.size() < 2) {
      answer_one(answer, position, out);
    } else if (taken.bytes() == nullptr) {
      out.add(position.chunk, used_up(position.row));
    } else {
      // Threads share the marks, which is slow, so those are set only for a reader.
      if (ranked_ || rules_.has_tail()) taken_.mark(taken.ordinal());
      out.add(position.chunk, entry_for(position.row, taken.rank(), taken.payload(), true));
    }
  }
}

void Taker::answer(const SliceIndex& index, std::string_view page, AnswerPageWriter& out) {
  while (!page.empty()) {
    read_probes(mapping_, rules_, page, probes_, positions_);
    matcher_.start(index, probes_);
    if (is_taken_by_key(rules_)) {
      answer_by_key(index, out);
      continue;
    }
    for (size_t probe = 0; probe < probes_.size(); ++probe) {
      if (settled_ == row_of(positions_[probe])) continue;
      answer_one(*matcher_.answer(probe, true), positions_[probe], out);
    }
  }
}

void Taker::answer_one(Position position, AnswerStream& candidates, AnswerPageWriter& out) {
  const AnswerEntry* entry = candidates.peek(position.row);
  for (; entry != nullptr && entry->is != AnswerEntry::Is::candidate; entry = candidates.peek(position.row)) {
    out.add(position.chunk, *entry);
    if (entry->is == AnswerEntry::Is::failure) break;
    candidates.pop();
  }
  if (entry == nullptr) return;
  settled_ = row_of(position);
  if (entry->is == AnswerEntry::Is::failure) return;

  // In an as-of lookup, the candidates end where another slice's further starts begin.
  closeness_ = entry->rank.substr(0, Ruler::closeness_bytes(rules_));
  const auto next = [&]() -> const AnswerEntry* {
    candidates.pop();
    const AnswerEntry* const found = candidates.peek(position.row);
    return found != nullptr && found->rank.starts_with(closeness_) ? found : nullptr;
  };
  bool several = false;
  for (; entry != nullptr && taken_.has(ordinal_of(entry->rank)); entry = next()) several = true;
  if (entry == nullptr) return out.add(position.chunk, used_up(position.row));

  const size_t rank_bytes = entry->rank.size();
  kept_.clear();
  kept_.append(entry->rank);
  kept_.append(entry->value);
  several = several || next() != nullptr;
  out.add(position.chunk,
          take(position.row, kept_.view().substr(0, rank_bytes), kept_.view().substr(rank_bytes), several));
}

void Taker::answer(uint32_t chunk, AnswerStream& candidates, AnswerPageWriter& out) {
  for (Position position{chunk, 0}; const AnswerEntry* const entry = candidates.seek(position.row); ++position.row) {
    position.row = entry->row;
    if (settled_ != row_of(position)) answer_one(position, candidates, out);
  }
}

}  // namespace tenon
