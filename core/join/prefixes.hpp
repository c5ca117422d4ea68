#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/join/prefix_filter.hpp"
#include "core/join/probes.hpp"

// A lookup's `prefix` is the last part of its key. Each probe is made again for every length of prefix that some row
// may have, with that part cut to the length. These *cuts* are ordinary probes, which are indexed, spilled and matched
// as any other. The longest one that finds a candidate gives the answer.

namespace tenon {

/// How many positions one row has for the probes that it makes of a lookup. Its longest cuts come first.
[[nodiscard]] inline uint32_t positions_per_row(const BoundLookup& lookup) {
  return lookup.prefixed ? kLongestPrefix + 1 : 1;
}

/// The last part of the key of a record or a probe.
[[nodiscard]] std::string_view prefix_in(const BoundLookup& lookup, std::string_view key);

/// Which cuts of a probe are made. The longest is enough to start with where any row that it finds is a candidate.
enum class Cutting : uint8_t { all, longest };

/// Makes the cuts of one batch of probes after another. Each thread needs its own.
class PrefixCutter {
 public:
  /// `rules` are those that the probes are made for. With no `filter`, it cuts at every length.
  PrefixCutter(const Mapping& mapping, const BoundLookup& rules, const PrefixFilter* filter);

  /// `rows` of `batch` made `probes`, and the cuts last as long as those do. Throws TooMuchText for too many.
  [[nodiscard]] const Probes& cut(const Probes& probes, Selection rows, Batch& batch, Cutting which = Cutting::all);
  /// After Cutting::longest, replaces a cut by the next longest of its probe. Returns false if there is none.
  [[nodiscard]] bool shorten(size_t cut, Arena& arena);

  /// After Cutting::all, the position of each cut, counted from that of the batch's first row.
  [[nodiscard]] Selection positions() const { return positions_; }
  /// A probe's cuts are those from its own `first_cut` up to that of the next probe.
  [[nodiscard]] size_t first_cut(size_t probe) const { return first_cuts_[probe]; }

 private:
  void sift(const Probes& probes);
  [[nodiscard]] std::string_view cut_to(std::string_view key, uint8_t length, Arena& arena) const;

  const Mapping& mapping_;
  const BoundLookup& rules_;
  const PrefixFilter* filter_;
  bool networks_;
  std::vector<uint8_t> lengths_;  // those that some row has, ascending from 1

  const Probes* probes_ = nullptr;
  std::vector<std::string_view> last_parts_;  // by probe, as are the next two; only where the key has several
  std::vector<PrefixLengths> uncut_;
  std::vector<uint32_t> first_cuts_;
  Probes cuts_;
  std::vector<uint32_t> owners_;  // the probe of each cut
  std::vector<uint32_t> positions_;
};

}  // namespace tenon
