#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/join/division.hpp"
#include "parallel/spill/partitioner.hpp"

namespace tenon {

/// The records of some partitions that one thread can hold in memory at once.
struct Slice {
  /// Some of the pages of one partition.
  struct Pages {
    size_t partition;
    size_t begin;
    size_t end;
  };

  /// Where its records are: the sides that Slices was given, or those that it made of them.
  std::span<const Partitioner* const> sides;
  const Partitioner* probes = nullptr;  ///< Split by size, the same for the probes.
  uint16_t bucket = 0;  ///< Split by hash, its partition. Split by size, the bucket of probes that it must answer.
  uint64_t bytes = 0;
  uint64_t rows = 0;
  bool whole = true;  ///< Whether it is its bucket's only slice.

  std::vector<Pages> pages{};  ///< Split by size, those of its records.
  /// Split by hash, it has those records of its partition whose hashes leave this remainder.
  uint64_t divisor = 1;
  uint64_t remainder = 0;

  [[nodiscard]] bool has(uint64_t hash) const {
    constexpr int kLowBits = 24;  // filters and tables use the lowest bits, and partitions the highest
    return divisor == 1 || (hash >> kLowBits) % divisor == remainder;
  }
  /// Split by size, copies its `bytes` of records to `out`.
  void read(char* out) const;
};

/// Drives all work on partitions in scratch: a spilled lookup, a `distinct` and a merge.
///
/// It cuts the partitions into slices that each fit one thread's memory, and hands those to the threads. A partition
/// that is a little too large is split where it lies. Any other is first written again, as the cells of a Division,
/// which are then treated as partitions. So the time is linear in the data, whatever its size and its skew.
class Slices {
 public:
  /// How to split a partition where it lies.
  enum class Split : uint8_t {
    /// Each slice reads the whole partition and keeps some of its keys, so the records of a key stay together.
    by_hash,
    /// Each slice takes some of the pages and answers all the probes. Small partitions are joined too. One side only.
    by_size,
  };

  /// Reads a record or a probe, and moves past it.
  using Place = std::function<Placement(const char*& in)>;

  struct Policy {
    Split split = Split::by_hash;
    uint64_t bytes_per_byte = 1;  ///< The memory that a slice takes for each byte of its records,
    uint64_t bytes_per_row = 0;   ///< and for each record besides.
    uint64_t most_bytes = UINT64_MAX;
    size_t most_slices = SIZE_MAX;  ///< Slices are made larger, as far as they can be, to be no more than this.
    Place place;
    Place place_probe{};  ///< Split by size, as are the next.
    Division::Rules rules{};
  };

  /// Each of `sides`, of which there are one or two, has the same partitions and is finished.
  Slices(Engine& engine, std::vector<const Partitioner*> sides, Policy policy);

  /// About how many slices there will be.
  [[nodiscard]] size_t expected() const { return expected_; }
  /// Split by size, the bucket of each partition, for the Partitioner of the probes.
  [[nodiscard]] const std::vector<uint16_t>& buckets() const { return buckets_; }
  /// Split by size, takes that Partitioner once it is finished.
  void set_probes(const Partitioner& probes) { probes_ = &probes; }

  /// Calls `work(state, slice, memory)` for each slice that has records, with a `State(arguments...)` for each thread.
  /// Where that returns false, since `memory` proved too little, it is called again alone with all the threads' memory.
  /// Returns false if even that was too little.
  template <typename State, typename... Arguments>
  bool run(const std::function<bool(State&, const Slice&, size_t)>& work, const Arguments&... arguments) const {
    const size_t threads = engine_.budget.threads();
    return for_all([&](std::span<const Slice> slices) {
      std::vector<std::optional<State>> states(threads);
      std::vector<uint8_t> skewed(slices.size());
      engine_.run_tasks(slices.size(), threads, [&](size_t thread, size_t index) {
        if (!states[thread]) states[thread].emplace(arguments...);
        skewed[index] = !work(*states[thread], slices[index], memory_ / threads);
        return slices[index].rows;
      });
      states.clear();
      for (size_t index = 0; index < slices.size(); ++index) {
        if (skewed[index] == 0) continue;
        if (State state(arguments...); !work(state, slices[index], memory_)) return false;
      }
      return true;
    });
  }

 private:
  using Visit = std::function<bool(std::span<const Slice>)>;

  [[nodiscard]] uint64_t cost(uint64_t bytes, uint64_t rows) const {
    return bytes * policy_.bytes_per_byte + rows * policy_.bytes_per_row;
  }
  [[nodiscard]] uint64_t parts(const Slice& slice) const { return (cost(slice.bytes, slice.rows) - 1) / limit_ + 1; }
  [[nodiscard]] std::vector<Slice> join(std::span<const Partitioner* const> sides, uint64_t most) const;
  [[nodiscard]] bool worth_dividing(const Slice& slice) const;
  void split(const Slice& slice, std::vector<Slice>& slices) const;
  [[nodiscard]] bool for_all(const Visit& visit) const;
  [[nodiscard]] bool for_each(std::span<const Slice> buckets, std::span<const uint64_t> most_rows,
                              const Visit& visit) const;

  Engine& engine_;
  std::vector<const Partitioner*> sides_;
  const Partitioner* probes_ = nullptr;
  Policy policy_;
  size_t memory_;
  uint64_t limit_;           // for one slice
  uint64_t cell_bytes_ = 0;  // what a cell is meant to cost
  size_t expected_ = 0;
  std::vector<Slice> joined_;  // one for each bucket, however large
  std::vector<uint16_t> buckets_;
};

/// How the text of a source grows on its way into slices.
struct SliceCost {
  uint64_t partition_bytes;        ///< This much source text makes a slice that stays in cache.
  uint64_t bytes_per_source_byte;  ///< What a slice takes, where rows are short.
};

/// How many partitions suit a source of `size` bytes, if that is known, whose runs may take `run_memory`.
[[nodiscard]] size_t choose_partitions(const Engine& engine, size_t run_memory, std::optional<uint64_t> size,
                                       SliceCost cost);

}  // namespace tenon
