#include "core/join/wanted_keys.hpp"

#include <algorithm>
#include <bit>

namespace tenon {
namespace {

// At most one unwanted key in this many passes the filter.
constexpr size_t kFilterBitsPerKey = 32;

}  // namespace

WantedKeys::WantedKeys(size_t memory, bool timed)
    : most_(memory / (sizeof(Entry) + 2 * kFilterBitsPerKey / 8) + 1), timed_(timed) {
  entries_.reserve(most_);  // only what is filled becomes resident
}

bool WantedKeys::add(std::span<const Entry> entries) {
  for (const Entry& entry : entries) {
    if (entries_.size() == most_) {
      drop_duplicates();
      if (entries_.size() > most_ / 2) return false;  // or it would be sorted over and over
    }
    entries_.push_back(entry);
  }
  return true;
}

void WantedKeys::drop_duplicates() {
  std::sort(entries_.begin(), entries_.end());
  entries_.erase(std::unique(entries_.begin(), entries_.end()), entries_.end());
}

void WantedKeys::seal() {
  const size_t touched = entries_.size();
  drop_duplicates();
  if (entries_.size() < touched / 2) entries_.shrink_to_fit();
  filter_.resize(std::bit_ceil(entries_.size() * kFilterBitsPerKey));
  for (const Entry& entry : entries_) filter_[entry.hash & (filter_.size() - 1)] = true;
}

}  // namespace tenon
