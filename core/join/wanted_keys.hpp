#pragma once

#include <xxhash.h>

#include <compare>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace tenon {

/// The hash by which stores order their rows. It is part of their format.
[[nodiscard]] inline uint32_t short_hash(std::string_view key) {
  return static_cast<uint32_t>(XXH3_64bits(key.data(), key.size()) >> 32);
}

/// The hashes of the keys that a main flow will ask a lookup for, so that the lookup's other rows need not be loaded.
/// Hashes collide, so it lets in some rows that no probe wants. It never rules out one that a probe could match.
class WantedKeys {
 public:
  struct Entry {
    uint32_t hash = 0;
    int64_t at = 0;  ///< The `major` of a probe's point, or for `key_sieve` of its key.

    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 mistakes the zero in the comparison for a pointer.
    friend auto operator<=>(const Entry&, const Entry&) = default;
  };

  /// Holds about `memory` at most. Only if `timed` does a store go by the entries' `at`.
  WantedKeys(size_t memory, bool timed);

  /// Returns false, and is of no further use, once there are too many.
  [[nodiscard]] bool add(std::span<const Entry> entries);
  /// Ends the adding. Any number of threads may then call the rest.
  void seal();

  [[nodiscard]] bool timed() const { return timed_; }
  /// Ascending and distinct.
  [[nodiscard]] std::span<const Entry> entries() const { return entries_; }
  [[nodiscard]] bool may_have(uint32_t hash) const { return filter_[hash & (filter_.size() - 1)]; }
  [[nodiscard]] size_t memory_bytes() const { return entries_.size() * sizeof(Entry) + filter_.size() / 8; }

 private:
  void drop_duplicates();

  size_t most_;
  bool timed_;
  std::vector<Entry> entries_;
  std::vector<bool> filter_;
};

}  // namespace tenon
