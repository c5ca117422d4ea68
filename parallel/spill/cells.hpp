#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "parallel/spill/slices.hpp"

namespace tenon {

/// The records and probes of some partitions, written to scratch again with a bucket for each cell of their Divisions.
/// Each bucket keeps the order that they had.
class Cells {
 public:
  /// Samples a partition, to divide it into about `cells`. Returns nothing where its intervals overlap so much, and
  /// are so needed, that splitting it by size is cheaper.
  [[nodiscard]] static std::optional<Division> plan(Engine& engine, const Slices::Policy& policy,
                                                    const Slice& partition, size_t cells);

  Cells(Engine& engine, const Slices::Policy& policy, size_t sides);

  [[nodiscard]] bool has_room_for(const Division& division) const {
    return used_ + division.size() <= written_.front().buckets();
  }
  /// Gives the cells of a partition the next buckets.
  void add(const Slice& partition, Division& division);
  void finish();

  [[nodiscard]] std::span<const Partitioner* const> sides() const { return sides_; }
  /// Null where the policy has none.
  [[nodiscard]] const Partitioner* probes() const { return policy_.place_probe ? &written_.back() : nullptr; }

 private:
  Engine& engine_;
  const Slices::Policy& policy_;
  std::deque<Partitioner> written_;  // each side, and then the probes
  std::vector<const Partitioner*> sides_;
  uint32_t used_ = 0;
};

}  // namespace tenon
