#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/flow/stage.hpp"
#include "core/join/chooser.hpp"
#include "core/join/lookup_state.hpp"
#include "core/join/rewriters.hpp"

namespace tenon {

/// Joins one lookup to the rows of the stage before it.
///
/// Where each row gives one row it extends the batch in place. Fan-out, or text past the limit, makes new batches.
class LookupStage final : public Stage {
 public:
  /// What the stage is part of.
  enum class Role : uint8_t {
    whole,   ///< The whole flow. Only then does it mark candidates.
    part,    ///< A flow that leaves lookups out, and so makes probes that the whole one would not.
    recall,  ///< One that leaves out what its own probes read. It only hands on the answers that were spilled for them.
  };

  LookupStage(const Mapping& mapping, const BoundLookup& lookup, const LookupState& state, const BatchLimits& limits,
              Role role, Stage& upstream);

  /// Starts on a chunk.
  void start();
  void watch(Watcher& watcher) { watcher_ = &watcher; }
  [[nodiscard]] Batch* next(bool alone) override;
  [[nodiscard]] bool done() const override { return input_ == nullptr && portions_.empty() && upstream_.done(); }

  [[nodiscard]] const BoundLookup& lookup() const { return lookup_; }
  /// Where a spilled lookup's answers for the chunk must be put.
  [[nodiscard]] AnswerStream& answers() { return answers_; }
  /// The probes of this chunk so far.
  [[nodiscard]] const LookupLedger& counts() const { return counts_; }

 private:
  struct Reject {
    uint32_t row;
    Fate fate;
    std::string message;
  };

  bool pull(bool alone);
  void find(Batch& batch);
  template <typename Chooser>
  bool fill(Chooser& chooser, bool alone);
  void note_miss(uint32_t row, size_t result, Miss miss);
  void note_stop(uint32_t row, size_t result, bool failed, const ProbeFault& fault);
  [[nodiscard]] Watcher::Probe last_probe(uint32_t row) const { return {lookup_, *input_, reader_, row, probe_ - 1}; }
  Batch& finish(bool in_place);
  Batch* next_by_number(bool alone);
  void settle_misses(Batch& batch);

  const BoundLookup& lookup_;
  const LookupState& state_;
  BatchLimits limits_;
  bool recalls_;
  bool stops_at_ambiguity_;
  bool reads_message_;
  Watcher* watcher_ = nullptr;
  Stage& upstream_;
  Portions portions_;
  ProbeReader reader_;
  ProbeRewriter rewriter_;
  AnswerStream answers_;
  std::optional<IndexChooser> from_index_;
  std::optional<AnswerChooser> from_answers_;
  Bytes null_payload_;
  LookupLedger counts_;

  Batch* input_ = nullptr;
  std::vector<uint32_t> live_;  // its rows that are still being joined, in the role of `recall`
  uint64_t rows_before_ = 0;    // in the chunk's earlier input batches
  uint32_t row_ = 0;
  size_t probe_ = 0;
  uint64_t fanned_ = 0;  // under `all`, how many candidates `row_` has been given

  // The results that will make the next batch.
  std::vector<uint32_t> parents_;
  std::vector<std::string_view> chosen_;
  std::vector<Miss> misses_;
  std::vector<Reject> rejects_;
  Payloads payloads_;
  Batch output_;
};

}  // namespace tenon
