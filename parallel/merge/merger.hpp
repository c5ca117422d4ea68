#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/dimension/fact_scan.hpp"
#include "core/dimension/slice_merger.hpp"
#include "parallel/merge/patches.hpp"
#include "parallel/spill/partitioner.hpp"
#include "parallel/spill/slices.hpp"

namespace tenon {

/// Works out what a merge does to a dimension, wherever that is kept, in three steps:
///
/// 1. Partition the changes by key.
/// 2. Partition alike the versions of the keys that may have changed.
/// 3. Apply the rules to each slice. Its patches go back in the order of each input, so nothing is sorted as a whole.
class Merger {
 public:
  /// `dimension_bytes` is roughly how much text the dimension has, where that is known.
  Merger(Engine& engine, const MergeSpec& spec, MergePlan plan, Feed& changes, std::optional<uint64_t> dimension_bytes);

  void read_changes();
  /// Reads at least the rows of the changed keys, or every row for a snapshot, and adds them to the survey.
  /// `feed` must outlast this. A new dimension needs no call.
  void read_versions(Feed& feed);
  /// Enters the counts in the ledger. Throws DataError where the rules refuse the merge. With `doubts_ends` it also
  /// refuses ends that look inclusive, which may take the whole dimension: `whole`, or else the feed that was read.
  void apply(bool doubts_ends, Feed* whole = nullptr);

  [[nodiscard]] const MergePlan& plan() const { return plan_; }
  /// Null for as long as no row has had a time.
  [[nodiscard]] const Timeline* timeline() const { return timeline_ ? &*timeline_ : nullptr; }
  [[nodiscard]] Survey& survey() { return survey_; }

  /// These follow `apply`.
  [[nodiscard]] const Patches& edits() const { return edits_.value(); }
  [[nodiscard]] const Patches& additions() const { return additions_.value(); }
  /// Roughly how much text the additions have.
  [[nodiscard]] uint64_t added_bytes() const;

 private:
  class ReadWorker;

  /// One input, and its facts.
  struct Side {
    const MergeSide& plan;
    Feed* feed = nullptr;
    std::unique_ptr<Partitioner> facts{};
    std::optional<Lease> held{};  // for the facts that have stayed in memory
    uint64_t chunks = 0;
  };
  using SliceTask = std::function<void(const SliceMerger&)>;

  void read(Side& side, size_t partitions);
  [[nodiscard]] Slices cut(const std::vector<const Partitioner*>& sides);
  [[nodiscard]] MergeOutcome merge(const Slices& slices, const SliceTask& after);
  [[nodiscard]] MergeOutcome write_patches();
  void check_ends(MergeOutcome seen, Feed* whole);
  [[noreturn]] void refuse(const Refusal& refusal);
  void check_closed_keys(const MergeCounts& counts) const;
  void number_additions();

  Engine& engine_;
  const MergeSpec& spec_;
  const MergePlan plan_;
  Lease lease_;
  size_t run_memory_;
  size_t partitions_;
  std::optional<Lease> keys_lease_;
  std::optional<KeyFilter> keys_;  // absent where every version is wanted
  std::optional<Timeline> timeline_;

  Side changes_;
  Side versions_;
  uint64_t change_bytes_ = 0;
  ChangeSummary summary_;
  Survey survey_;

  std::optional<MergeSetting> setting_;
  std::optional<Patches> edits_;
  std::optional<Patches> additions_;
};

}  // namespace tenon
