#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/join/marks.hpp"
#include "core/join/probes.hpp"

// A lookup's `prefix` is the last part of its key. Each probe is made again for every length of prefix that some row
// may have, with that part cut to the length. These *cuts* are ordinary probes, which are indexed, spilled and matched
// as any other. The longest one that finds a candidate gives the answer.

namespace tenon {

/// A length takes one byte. That of text counts bytes, and that of a network bits.
inline constexpr size_t kLongestPrefix = 255;

/// How many positions one row has for the probes that it makes of a lookup. Its longest cuts come first.
[[nodiscard]] inline uint32_t positions_per_row(const BoundLookup& lookup) {
  return lookup.prefixed ? kLongestPrefix + 1 : 1;
}

/// The prefixes that a lookup's rows have. It lets through a few that none has.
class PrefixFilter {
 public:
  /// `bits` is a power of two.
  explicit PrefixFilter(size_t bits) : mask_(bits - 1), hashes_(bits) {}

  /// Takes the key of a record. Any number of threads may call it.
  void add(const BoundLookup& lookup, std::string_view key) const;

  [[nodiscard]] bool has_length(size_t length) const { return lengths_.has(length); }
  [[nodiscard]] bool may_have(uint64_t hash) const { return hashes_.has(hash & mask_); }

 private:
  uint64_t mask_;
  Marks hashes_;
  Marks lengths_{kLongestPrefix};
};

/// Makes the cuts of one batch of probes after another. Each thread needs its own.
class PrefixCutter {
 public:
  /// `rules` are those that the probes are made for. With no `filter`, it cuts at every length.
  PrefixCutter(const Mapping& mapping, const BoundLookup& rules, const PrefixFilter* filter);

  /// `rows` of `batch` made `probes`, and the cuts last as long as those do. Throws TooMuchText for too many.
  [[nodiscard]] const Probes& cut(const Probes& probes, Selection rows, Batch& batch);

  /// The position of each cut, counted from that of the batch's first row.
  [[nodiscard]] Selection positions() const { return positions_; }
  /// A probe's cuts are those from its own `first_cut` up to that of the next probe.
  [[nodiscard]] size_t first_cut(size_t probe) const { return first_cuts_[probe]; }

 private:
  void cut_one(std::string_view key, uint32_t row, Arena& arena);
  void cut_network(std::string_view head, std::string_view key, uint32_t row, Arena& arena);
  [[nodiscard]] bool may_have(uint64_t hash) const { return filter_ == nullptr || filter_->may_have(hash); }
  void add(std::string_view head, std::string_view prefix, uint32_t row, size_t place, Arena& arena);

  const Mapping& mapping_;
  const BoundLookup& rules_;
  const PrefixFilter* filter_;
  bool networks_;
  std::vector<uint8_t> lengths_;  // descending
  Probes cuts_;
  std::vector<uint32_t> positions_;
  std::vector<size_t> first_cuts_;
};

}  // namespace tenon
