#include "core/join/prefixes.hpp"

#include <numeric>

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

std::string_view prefix_in(const BoundLookup& lookup, std::string_view key) { return split_key(lookup, key).prefix; }

PrefixCutter::PrefixCutter(const Mapping& mapping, const BoundLookup& rules, const PrefixFilter* filter)
    : mapping_(mapping), rules_(rules), filter_(filter), networks_(rules.row_key.back().as_network) {
  lengths_.resize(kLongestPrefix);
  std::iota(lengths_.begin(), lengths_.end(), 1);
  if (filter != nullptr) std::erase_if(lengths_, [&](uint8_t length) { return !filter->has_length(length); });
}

void PrefixCutter::sift(const Probes& probes) {
  uncut_.clear();
  uncut_.resize(probes.size());
  // Only under `nulls_match` is a row with no prefix kept. Every value then starts with it.
  for (size_t probe = 0; probe < probes.size() && rules_.spec.nulls_match; ++probe) uncut_[probe].add_if(0, true);
  last_parts_.resize(rules_.row_key.size() > 1 ? probes.size() : 0);
  for (size_t probe = 0; probe < last_parts_.size(); ++probe)
    last_parts_[probe] = prefix_in(rules_, probes.keys[probe]);
  const std::vector<std::string_view>& values = last_parts_.empty() ? probes.keys : last_parts_;
  if (filter_ != nullptr) return filter_->sift(values, lengths_, uncut_);
  for (size_t probe = 0; probe < probes.size(); ++probe) {
    const size_t longest = prefix_length(values[probe], networks_);
    for (const uint8_t length : lengths_) uncut_[probe].add_if(length, length <= longest);
  }
}

inline std::string_view PrefixCutter::cut_to(std::string_view key, uint8_t length, Arena& arena) const {
  const auto [head, value] = split_key(rules_, key);
  const std::string_view prefix = networks_ && length > 0
                                      ? NetworkKey(value).put(arena.allocate(NetworkKey::kMaxBytes), length - 1)
                                      : value.substr(0, length);
  if (head.empty()) return prefix;
  char* const start = arena.allocate(head.size() + kMaxVarintBytes + prefix.size());
  char* const out = put_varint(start + head.copy(start, head.size()), prefix.size());
  return {start, out + prefix.copy(out, prefix.size())};
}

const Probes& PrefixCutter::cut(const Probes& probes, Selection rows, Batch& batch, Cutting which) {
  probes_ = &probes;
  sift(probes);
  cuts_.keys.clear();
  owners_.clear();
  positions_.clear();
  first_cuts_.assign(probes.size() + 1, 0);
  Allowance allowance(batch.limits().computed_bytes / kCutsShare);
  for (uint32_t probe = 0; probe < probes.size(); ++probe) {
    while (const std::optional<uint8_t> length = uncut_[probe].take_longest()) {
      const std::string_view key = cut_to(probes.keys[probe], *length, batch.arena);
      cuts_.keys.emplace_back(key.data(), key.size());
      owners_.push_back(probe);
      if (which == Cutting::longest) break;
      positions_.push_back(static_cast<uint32_t>(rows[probe] * (kLongestPrefix + 1) + kLongestPrefix - *length));
      allowance.spend(kCutBytes + most_probe_bytes(mapping_, rules_, probes, probe));
    }
    first_cuts_[probe + 1] = static_cast<uint32_t>(owners_.size());
  }

  cuts_.resize(rules_, cuts_.size());
  for (size_t cut = 0; cut < cuts_.ats.size(); ++cut) cuts_.ats[cut] = probes.ats[owners_[cut]];
  for (size_t slot = 0; slot < cuts_.context.size(); ++slot) {
    for (size_t cut = 0; cut < cuts_.size(); ++cut) cuts_.context[slot][cut] = probes.context[slot][owners_[cut]];
  }
  return cuts_;
}

bool PrefixCutter::shorten(size_t cut, Arena& arena) {
  const uint32_t probe = owners_[cut];
  const std::optional<uint8_t> length = uncut_[probe].take_longest();
  if (length) cuts_.keys[cut] = cut_to(probes_->keys[probe], *length, arena);
  return length.has_value();
}

}  // namespace tenon
