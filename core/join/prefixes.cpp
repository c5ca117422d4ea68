#include "core/join/prefixes.hpp"

#include <array>

#include "core/join/network_key.hpp"

namespace tenon {
namespace {

// About what a cut takes in the lists of probes and of answers.
constexpr size_t kCutBytes = 64;
// Cuts take at most this part of what a batch may compute, since spilling copies them.
constexpr size_t kCutsShare = 4;

struct PrefixedKey {
  std::string_view head;  // the parts before the prefix
  std::string_view prefix;
};

PrefixedKey split_key(const BoundLookup& lookup, std::string_view key) {
  if (lookup.row_key.size() == 1) return {{}, key};
  const char* in = key.data();
  for (size_t part = 1; part < lookup.row_key.size(); ++part) static_cast<void>(get_string(in));
  const std::string_view head(key.data(), in);
  return {head, get_string(in)};
}

}  // namespace

void PrefixFilter::add(const BoundLookup& lookup, std::string_view key) const {
  const std::string_view prefix = split_key(lookup, key).prefix;
  if (lookup.row_key.back().as_network && !prefix.empty()) {
    const NetworkKey network(prefix);
    lengths_.mark(network.length());
    hashes_.mark(network.hash(network.length()) & mask_);
  } else {
    lengths_.mark(prefix.size());
    hashes_.mark(Hasher{}(prefix)&mask_);
  }
}

PrefixCutter::PrefixCutter(const Mapping& mapping, const BoundLookup& rules, const PrefixFilter* filter)
    : mapping_(mapping), rules_(rules), filter_(filter), networks_(rules.row_key.back().as_network) {
  for (size_t length = kLongestPrefix + 1; length-- > 0;) {
    if (filter == nullptr || filter->has_length(length)) lengths_.push_back(static_cast<uint8_t>(length));
  }
}

inline void PrefixCutter::add(std::string_view head, std::string_view prefix, uint32_t row, size_t place,
                              Arena& arena) {
  positions_.push_back(static_cast<uint32_t>(row * (kLongestPrefix + 1) + place));
  if (head.empty()) {
    cuts_.keys.emplace_back(prefix.data(), prefix.size());
    return;
  }
  char* const start = arena.allocate(head.size() + kMaxVarintBytes + prefix.size());
  char* const out = put_varint(start + head.copy(start, head.size()), prefix.size());
  cuts_.keys.emplace_back(start, out + prefix.copy(out, prefix.size()));
}

// The lengths are sifted first with no branch, so that the filter's cache misses overlap.
inline void PrefixCutter::cut_network(std::string_view head, std::string_view key, uint32_t row, Arena& arena) {
  const NetworkKey network(key);
  std::array<uint8_t, kLongestPrefix + 1> found;
  size_t count = 0;
  for (const uint8_t length : lengths_) {
    if (length > network.length()) continue;
    found[count] = length;
    count += static_cast<size_t>(may_have(network.hash(length)));
  }
  for (const uint8_t length : std::span(found).first(count)) {
    add(head, network.put(arena.allocate(NetworkKey::kMaxBytes), length), row, kLongestPrefix - 1 - length, arena);
  }
}

inline void PrefixCutter::cut_one(std::string_view key, uint32_t row, Arena& arena) {
  const auto [head, value] = split_key(rules_, key);
  if (!networks_) {
    for (const uint8_t length : lengths_) {
      const std::string_view prefix = value.substr(0, length);
      if (length == 0 || length > value.size() || !may_have(Hasher{}(prefix))) continue;
      add(head, prefix, row, kLongestPrefix - length, arena);
    }
  } else if (!value.empty()) {
    cut_network(head, value, row, arena);
  }
  // Only under `nulls_match` is a row with no prefix kept. Every value then starts with it.
  if (rules_.spec.nulls_match && may_have(Hasher{}({}))) add(head, value.substr(0, 0), row, kLongestPrefix, arena);
}

const Probes& PrefixCutter::cut(const Probes& probes, Selection rows, Batch& batch) {
  cuts_.keys.clear();
  positions_.clear();
  first_cuts_.assign(1, 0);
  Allowance allowance(batch.limits().computed_bytes / kCutsShare);
  for (size_t probe = 0; probe < probes.size(); ++probe) {
    cut_one(probes.keys[probe], rows[probe], batch.arena);
    allowance.spend((cuts_.size() - first_cuts_.back()) *
                    (kCutBytes + most_probe_bytes(mapping_, rules_, probes, probe)));
    first_cuts_.push_back(cuts_.size());
  }
  cuts_.resize(rules_, cuts_.size());
  for (size_t probe = 0; probe < probes.size() && (rules_.range || !rules_.context.empty()); ++probe) {
    for (size_t cut = first_cuts_[probe]; cut < first_cuts_[probe + 1]; ++cut) {
      if (rules_.range) cuts_.ats[cut] = probes.ats[probe];
      for (size_t slot = 0; slot < cuts_.context.size(); ++slot) cuts_.context[slot][cut] = probes.context[slot][probe];
    }
  }
  return cuts_;
}

}  // namespace tenon
