#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "core/join/answer_pages.hpp"
#include "core/join/matcher.hpp"
#include "core/join/slice_answers.hpp"

// A chooser applies a lookup's match model to the answers of its slices. The two here have the same members, and differ
// in where the answers come from. They are called for every probe, so their callers are templates.

namespace tenon {

/// What a probe came to, once every slice has answered.
struct Choice {
  Miss miss = Miss::none;
  uint8_t reached = 0;       ///< Set only for a miss.
  bool several = false;      ///< Not set under `all`.
  bool failed = false;       ///< Whether the condition failed; nothing else then counts.
  std::string_view payload;  ///< Of the match; under `all`, of the first.
};

/// What a message needs of a probe that failed or was ambiguous.
struct ProbeFault {
  std::string_view failure;
  std::array<uint64_t, 2> ordinals{};  ///< Of the row that failed, or of the first two of several.
};

/// For a lookup that is one slice in memory.
class IndexChooser {
 public:
  IndexChooser(const Mapping& mapping, const BoundLookup& lookup, Kind domain, const BatchLimits& limits,
               const SliceIndex& index, const Marks* marks)
      : lookup_(lookup),
        match_(lookup.spec.match),
        index_(index),
        marks_(marks),
        matcher_(mapping, lookup, domain, limits, lookup.prefixed ? nullptr : marks) {}

  void start(const Probes& probes) { matcher_.start(index_, probes); }
  void retry_misses(const std::function<bool(size_t)>& change_key) { matcher_.retry_misses(change_key); }
  /// Payloads are padded, and last until this is called.
  void release_payloads() {}

  /// Decides the next probe, made by the chunk's row number `row`. Returns false if that needs to run `alone`.
  [[nodiscard]] bool choose(size_t probe, uint64_t /*row*/, bool alone, Choice& choice) {
    answer_ = matcher_.answer(probe, alone);
    if (answer_ == nullptr) return false;
    const std::span<const Record> candidates = answer_->candidates;
    choice.failed = answer_->failure != nullptr;
    if (candidates.empty()) {
      choice.reached = answer_->reached;
      choice.miss = miss_of(choice.reached, lookup_);
      return true;
    }
    choice.payload = (match_ == Match::last ? candidates.back() : candidates.front()).payload();
    choice.several = answer_->several && match_ != Match::all;
    next_ = 1;
    return true;
  }

  /// The same with a prefix, where `start` was given the cuts of `cutter`.
  [[nodiscard]] bool choose_longest(const PrefixCutter& cutter, size_t probe, uint64_t row, bool alone,
                                    Choice& choice) {
    uint8_t reached = 0;
    for (size_t cut = cutter.first_cut(probe); cut < cutter.first_cut(probe + 1); ++cut) {
      if (!choose(cut, row, alone, choice)) return false;
      if (choice.failed || choice.miss == Miss::none) {
        if (marks_ != nullptr) mark_candidates();
        return true;
      }
      reached |= std::exchange(choice, {}).reached;
    }
    choice.miss = miss_of(reached, lookup_);
    return true;
  }

  /// Under `all`, sets `payload` to that of the next candidate, or returns false.
  [[nodiscard]] bool next_candidate(std::string_view& payload) {
    if (next_ == answer_->candidates.size()) return false;
    payload = answer_->candidates[next_++].payload();
    return true;
  }

  [[nodiscard]] ProbeFault fault() const {
    if (answer_->failure != nullptr) return {answer_->failure->message, {answer_->failure->ordinal}};
    return {{}, {answer_->candidates[0].ordinal(), answer_->candidates[1].ordinal()}};
  }

 private:
  void mark_candidates() const {
    for (const Record record : answer_->candidates) {
      if (lookup_.has_fixed_candidates() && marks_->has(answer_->candidates.back().ordinal())) return;
      marks_->mark(record.ordinal());
    }
  }

  const BoundLookup& lookup_;
  Match match_;
  const SliceIndex& index_;
  const Marks* marks_;
  Matcher matcher_;
  const Answer* answer_ = nullptr;
  size_t next_ = 0;
};

/// For a lookup whose slices have already answered.
class AnswerChooser {
 public:
  AnswerChooser(const BoundLookup& lookup, AnswerStream& answers, const Marks* marks)
      : lookup_(lookup),
        match_(lookup.spec.match),
        start_bytes_(match_ == Match::once ? 0 : Ruler::closeness_bytes(lookup)),
        answers_(answers),
        marks_(marks_late(lookup) ? marks : nullptr) {}

  void release_payloads() { kept_.clear(); }

  [[nodiscard]] bool choose(size_t /*probe*/, uint64_t row, bool /*alone*/, Choice& choice) {
    row_ = row;
    uint8_t reached = 0;
    const AnswerEntry* entry = answers_.peek(row);
    for (; entry != nullptr && entry->is != AnswerEntry::Is::candidate; entry = answers_.peek(row)) {
      reached |= entry->reached;
      if (entry->is == AnswerEntry::Is::failure && !std::exchange(choice.failed, true)) {
        failure_ = entry->value;
        ordinals_[0] = ordinal_of(entry->rank);
      }
      answers_.pop();
    }
    if (entry == nullptr) {
      choice.reached = reached;
      choice.miss = miss_of(reached, lookup_);
    } else if (entry->rank.empty() && !choice.failed) {  // from the only slice that has the key
      choice.payload = keep(entry->value);
      choice.several = entry->several && match_ != Match::all;
      start_.clear();
      answers_.pop();
    } else {
      start_ = entry->rank.substr(0, start_bytes_);
      merge(choice);
    }
    return true;
  }

  [[nodiscard]] bool choose_longest(const PrefixCutter& /*cutter*/, size_t probe, uint64_t row, bool alone,
                                    Choice& choice) {
    const uint64_t cuts = positions_per_row(lookup_);
    uint8_t reached = 0;
    for (const AnswerEntry* entry = answers_.seek(row * cuts); entry != nullptr && entry->row < (row + 1) * cuts;
         entry = answers_.front()) {
      if (choose(probe, entry->row, alone, choice) && (choice.failed || choice.miss == Miss::none)) return true;
      reached |= std::exchange(choice, {}).reached;
    }
    choice.miss = miss_of(reached, lookup_);
    return true;
  }

  [[nodiscard]] bool next_candidate(std::string_view& payload) {
    const AnswerEntry* const entry = take_candidate();
    if (entry != nullptr) payload = keep(entry->value);
    return entry != nullptr;
  }

  [[nodiscard]] ProbeFault fault() const { return {failure_, ordinals_}; }

 private:
  void merge(Choice& choice) {
    const AnswerEntry* entry = nullptr;
    for (size_t count = 0; (entry = take_candidate()) != nullptr; ++count) {
      if (choice.failed) continue;  // taken only to be marked
      if (count == 0 || match_ == Match::last) chosen_ = entry->value;
      if (match_ == Match::all) break;
      choice.several |= entry->several || count > 0;
      if (count < ordinals_.size()) ordinals_[count] = ordinal_of(entry->rank);
    }
    choice.payload = kept_.copy(chosen_);
  }

  /// In an as-of lookup, the candidates end where another slice's further starts begin.
  const AnswerEntry* take_candidate() {
    const AnswerEntry* const entry = answers_.peek(row_);
    if (entry == nullptr || !entry->rank.starts_with(start_)) return nullptr;
    // An entry with no rank is from a whole slice, which has marked it.
    if (marks_ != nullptr && !entry->rank.empty()) marks_->mark(ordinal_of(entry->rank));
    answers_.pop();
    return entry;
  }

  std::string_view keep(std::string_view payload) { return answers_.streams() ? kept_.copy(payload) : payload; }

  const BoundLookup& lookup_;
  Match match_;
  size_t start_bytes_;
  AnswerStream& answers_;
  const Marks* marks_;
  uint64_t row_ = 0;
  std::string start_;
  std::string chosen_;
  std::string failure_;
  std::array<uint64_t, 2> ordinals_{};
  Arena kept_;
};

}  // namespace tenon
