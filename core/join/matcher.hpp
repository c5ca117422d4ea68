#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/join/batch.hpp"
#include "core/join/lookup_state.hpp"
#include "core/join/probes.hpp"
#include "core/join/ruler.hpp"
#include "core/join/slice_index.hpp"

namespace tenon {

/// How far a probe got in one slice. Those of several slices combine by `|`, and then say why it missed.
struct Reached {
  static constexpr uint8_t kKey = 1;      ///< The key has rows.
  static constexpr uint8_t kStarted = 2;  ///< One of them starts at or before `at`.
  static constexpr uint8_t kLater = 4;    ///< One starts after it.
  static constexpr uint8_t kInRange = 8;  ///< One passed both key and range.
  static constexpr uint8_t kTooFar = 16;  ///< One passed the condition too, but was beyond `within`.
  static constexpr uint8_t kUsedUp = 32;  ///< There were candidates, but earlier probes had taken them.
};

[[nodiscard]] Miss miss_of(uint8_t reached, const BoundLookup& lookup);

/// A failure of the condition, on the earliest of the lookup's rows that had one.
struct ConditionFailure {
  uint64_t ordinal = 0;
  std::string message;
};

/// What one slice says to one probe.
struct Answer {
  /// The rows that passed every test. Only those that the match model reads are sure to be there and in order: the
  /// first two for `one`, the first for `first`, the last for `last`, and every one for `all` and `once`.
  std::span<const Record> candidates;
  const ConditionFailure* failure = nullptr;
  uint8_t reached = 0;
  bool several = false;
};

/// The rules of a lookup, for every plan: key, then range, then condition, then order.
///
/// Holds working vectors, so each thread needs its own.
class Matcher {
 public:
  /// With `marks`, every candidate is marked, though some only by `SliceIndex::mark_probed` afterwards.
  /// `domain` is the kind of the range's values.
  Matcher(const Mapping& mapping, const BoundLookup& lookup, Kind domain, const BatchLimits& limits,
          const Marks* marks);

  void mark_in(const Marks* marks) { marks_ = marks; }

  /// Both must last until the last answer has been used.
  void start(const SliceIndex& index, const Probes& probes);
  /// Before the first answer of a lookup with no range: for as long as a probe finds no rows and `change_key` gives it
  /// another key, it tries again.
  void retry_misses(const std::function<bool(size_t probe)>& change_key);

  /// Probes are asked for in order, and an answer lasts until the next is. Returns null for a probe with more rows to
  /// test than the limit, unless `alone`.
  [[nodiscard]] const Answer* answer(size_t probe, bool alone) {
    while (probe >= answered_) {
      if (!answer_more(alone)) return nullptr;
    }
    return &answers_[probe];
  }

  [[nodiscard]] const Ruler& ruler() const { return ruler_; }

 private:
  bool answer_more(bool alone);
  void answer_from_index();
  void answer_run(size_t probe, std::span<const Record> candidates, uint8_t reached);
  void answer_winner(size_t probe);
  void answer_nearest();
  void pass_over_stand_ins();
  void drop_if_too_far(size_t probe);
  void list_rows(size_t probe, size_t limit);
  void test_condition(size_t first);
  void test_block(size_t begin, size_t end);
  void choose(size_t probe, std::span<Record> passed);
  [[nodiscard]] uint8_t reached(size_t probe) const;

  const BoundLookup& lookup_;
  Ruler ruler_;
  BatchLimits limits_;
  const Marks* marks_;

  const SliceIndex* index_ = nullptr;
  const Probes* probes_ = nullptr;
  bool lists_ = false;  // whether probes need their rows listed, or the index alone can answer
  SliceIndex::Found found_;
  std::vector<uint32_t> started_;
  std::vector<Answer> answers_;
  size_t answered_ = 0;
  std::vector<size_t> undecided_;
  std::vector<std::array<Record, 2>> rivals_;  // by probe, the first two of several overlapping intervals

  // The rows that passed key and range, probe after probe. One that then fails the condition is made null.
  std::vector<Record> listed_;
  std::vector<size_t> list_ends_;

  std::optional<Evaluator> condition_;
  Batch pairs_;
  std::vector<std::string_view> pair_payloads_;
  Payloads payloads_;
  std::vector<uint32_t> pair_probes_;
  std::vector<uint32_t> pair_rows_;
  std::vector<Failure> failures_;
  std::vector<ConditionFailure> probe_failures_;
};

}  // namespace tenon
