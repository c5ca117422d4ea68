#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <string_view>

#include "tenon/run.hpp"

namespace tenon {

/// The cap that `options` give, or else the default for this machine.
[[nodiscard]] size_t memory_cap(const RunOptions& options);

/// The memory budget of a run. Every buffer that grows with the cap takes its size from one of the shares here.
///
/// The cap is cut in three: a fixed share for the program itself, one for each chunk in flight, and a pool. Whatever
/// outlives a phase takes a Lease from the pool first, and each phase then sizes its own buffers by what is left.
class Budget {
 public:
  /// Throws JobError for a cap below the least.
  explicit Budget(const RunOptions& options);

  [[nodiscard]] size_t cap() const { return cap_; }
  /// How many threads work. A small cap may hold that below the number asked for.
  [[nodiscard]] size_t threads() const { return threads_; }
  [[nodiscard]] size_t chunks_in_flight() const { return chunks_; }

  /// The share of one chunk in flight, for its text, its batches and its output. It depends on the cap alone.
  [[nodiscard]] size_t per_chunk() const { return per_chunk_; }
  /// Of that share: the usual text of a chunk, its longest row, and its batches.
  [[nodiscard]] size_t for_chunk_text() const { return per_chunk_ / 32; }
  [[nodiscard]] size_t for_row() const { return per_chunk_ / 4; }
  [[nodiscard]] size_t for_batches() const { return per_chunk_ / 4; }
  /// What a worker may make from a chunk before it waits to hand that on. A join gets more, since it can fan out.
  [[nodiscard]] size_t for_results() const { return per_chunk_ / 4; }
  [[nodiscard]] size_t for_joined_rows() const { return for_results() + spare() / 4 / chunks_; }
  /// The same for a merge, whose chunks hold edited rows besides.
  [[nodiscard]] size_t for_merge_results() const { return per_chunk_ / 8; }

  /// What more the lookups that stay in memory may take, and what building the index of one may take on top of that.
  [[nodiscard]] size_t for_residents() const;
  [[nodiscard]] size_t for_index_building() const { return workspace_ / 2; }
  /// The buffers in which records gather on their way to scratch, and the same while a lookup may still stay in memory.
  [[nodiscard]] size_t for_runs() const { return spare() / 2; }
  [[nodiscard]] size_t for_runs_beside_residents() const { return workspace_ * 2 / 3; }
  /// The slices that all threads work on at once. No chunk is in flight then, so they borrow from the chunks' shares.
  [[nodiscard]] size_t for_slices() const { return spare() * 3 / 4 + chunks_ * per_chunk_ / 2; }
  /// The keys of the samples by which a partition is divided.
  [[nodiscard]] size_t for_samples() const { return spare() / 8; }
  /// The pages through which spilled answers are read back: what all of a job's are sure to get, and what they may take
  /// once no lookup is left that could use the room to stay in memory.
  [[nodiscard]] size_t for_answers() const { return workspace_ * 2 / 5; }
  [[nodiscard]] size_t for_last_answers() const { return spare() / 2; }
  /// The records that a sort keeps in memory, and the same for a sorted store, which is kept all through the run.
  [[nodiscard]] size_t for_sorting() const { return spare() / 4; }
  [[nodiscard]] size_t for_sorted_store() const { return std::min(workspace_, spare()) / 4; }
  /// The keys of a small main flow, under the direct plan.
  [[nodiscard]] size_t for_main_keys() const { return spare() / 4; }
  /// Each of a merge's lists: its changed keys, and the pages of its edited rows and of its new ones.
  [[nodiscard]] size_t for_merge_list() const { return workspace_ / 8; }
  [[nodiscard]] size_t for_store_writers() const { return spare() * 3 / 4; }
  [[nodiscard]] size_t for_outputs() const { return workspace_ / 4; }
  /// What regular expressions may have beyond the least that they need.
  [[nodiscard]] size_t for_regexes() const { return spare() / 4; }

  /// Throws the SystemError that says the cap is too small for `purpose`.
  [[noreturn]] void refuse(std::string_view purpose) const;

  /// Whether a run has loaded Parquet's libraries, which stay resident for its later steps.
  bool has_parquet = false;

 private:
  friend class Lease;

  [[nodiscard]] size_t unleased() const { return pool_ - std::min(pool_, leased_.load()); }
  /// What a phase may divide among its own buffers.
  [[nodiscard]] size_t spare() const;

  size_t cap_;
  size_t threads_;
  size_t chunks_;
  size_t per_chunk_;
  size_t pool_;
  size_t workspace_;  // the part of the pool that resident lookups leave alone, so that others can still spill well
  std::atomic<size_t> leased_ = 0;
};

/// Part of the budget's pool, returned when it is destroyed. Any number of threads may add to it.
class Lease {
 public:
  explicit Lease(Budget& budget) : budget_(budget) {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() { budget_.leased_ -= bytes_; }

  /// Throws SystemError, naming `purpose`, if the pool does not have them.
  void add(size_t bytes, std::string_view purpose);

 private:
  Budget& budget_;
  std::atomic<size_t> bytes_ = 0;
};

}  // namespace tenon
