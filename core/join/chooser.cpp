#include "core/join/chooser.hpp"

#include "core/join/slice_answers.hpp"

namespace tenon {
namespace {

class IndexChooser final : public Chooser {
 public:
  IndexChooser(const Mapping& mapping, const BoundLookup& lookup, const BatchLimits& limits, const SliceIndex& index,
               const Marks* marks)
      : match_(lookup.spec.match), index_(index), matcher_(mapping, lookup, limits, marks) {}

  void start(const Probes& probes) override { matcher_.start(index_, probes); }

  bool choose(size_t probe, uint64_t /*row*/, bool alone, Choice& choice) override {
    const Answer* const answer = matcher_.answer(probe, alone);
    if (answer == nullptr) return false;
    const std::span<const Record> candidates = answer->candidates;
    if (answer->failure != nullptr) {
      choice.failure = answer->failure->message;
      choice.ordinals[0] = answer->failure->ordinal;
    } else if (candidates.empty()) {
      choice.miss = miss_of(answer->reached);
    } else {
      choice.payload = (match_ == Match::last ? candidates.back() : candidates.front()).payload();
      choice.several = candidates.size() > 1 && match_ != Match::all;
      if (choice.several && match_ == Match::one) choice.ordinals = {candidates[0].ordinal(), candidates[1].ordinal()};
      rest_ = candidates.subspan(1);
    }
    return true;
  }

  std::optional<std::string_view> next_candidate() override {
    if (rest_.empty()) return std::nullopt;
    return std::exchange(rest_, rest_.subspan(1)).front().payload();
  }

 private:
  Match match_;
  const SliceIndex& index_;
  Matcher matcher_;
  std::span<const Record> rest_;
};

class AnswerChooser final : public Chooser {
 public:
  AnswerChooser(const BoundLookup& lookup, AnswerStream& answers, const Marks* marks)
      : match_(lookup.spec.match),
        start_bytes_(lookup.as_of() ? kOrderedPointBytes : 0),
        answers_(answers),
        marks_(marks_late(lookup) ? marks : nullptr) {}

  void start(const Probes& /*probes*/) override {}

  bool choose(size_t /*probe*/, uint64_t row, bool /*alone*/, Choice& choice) override {
    row_ = row;
    uint8_t reached = 0;
    const AnswerEntry* entry = answers_.peek(row);
    for (; entry != nullptr && entry->is != AnswerEntry::Is::candidate; entry = answers_.peek(row)) {
      reached |= entry->reached;
      if (entry->is == AnswerEntry::Is::failure && choice.failure.empty()) {
        choice.failure = answers_.pin(entry->value, failure_);
        choice.ordinals[0] = ordinal_of(entry->rank);
      }
      answers_.pop();
    }
    if (entry == nullptr) {
      choice.miss = miss_of(reached);
      return true;
    }
    start_ = answers_.pin(entry->rank.substr(0, start_bytes_), start_copy_);
    const bool failed = !choice.failure.empty();
    for (size_t count = 0; (entry = take_candidate()) != nullptr; ++count) {
      if (failed) continue;  // taken only to be marked
      if (count == 0 || match_ == Match::last) choice.payload = answers_.pin(entry->value, payload_);
      if (match_ == Match::all) break;
      choice.several |= entry->several || count > 0;
      if (count < choice.ordinals.size() && !entry->rank.empty()) choice.ordinals[count] = ordinal_of(entry->rank);
    }
    return true;
  }

  std::optional<std::string_view> next_candidate() override {
    const AnswerEntry* const entry = take_candidate();
    return entry != nullptr ? std::optional(entry->value) : std::nullopt;
  }

 private:
  /// In an as-of lookup, the candidates end where another slice's earlier starts begin.
  const AnswerEntry* take_candidate() {
    const AnswerEntry* const entry = answers_.peek(row_);
    if (entry == nullptr || !entry->rank.starts_with(start_)) return nullptr;
    if (marks_ != nullptr) marks_->mark(ordinal_of(entry->rank));
    answers_.pop();
    return entry;
  }

  Match match_;
  size_t start_bytes_;
  AnswerStream& answers_;
  const Marks* marks_;
  uint64_t row_ = 0;
  std::string_view start_;
  Bytes start_copy_;
  Bytes payload_;
  Bytes failure_;
};

}  // namespace

std::unique_ptr<Chooser> choose_from_index(const Mapping& mapping, const BoundLookup& lookup, const BatchLimits& limits,
                                           const SliceIndex& index, const Marks* marks) {
  return std::make_unique<IndexChooser>(mapping, lookup, limits, index, marks);
}

std::unique_ptr<Chooser> choose_from_answers(const BoundLookup& lookup, AnswerStream& answers, const Marks* marks) {
  return std::make_unique<AnswerChooser>(lookup, answers, marks);
}

}  // namespace tenon
