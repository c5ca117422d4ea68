#pragma once

#include <xxhash.h>

#include <cstdint>
#include <string_view>

namespace tenon {

/// Hashes keys. The top bits choose a partition, the low 32 a slot, and the byte above those is the slot's tag.
struct Hasher {
  uint64_t mask = ~uint64_t{0};  ///< Tests clear it, so that every key collides.

  [[nodiscard]] uint64_t operator()(std::string_view key) const { return XXH3_64bits(key.data(), key.size()) & mask; }
};

[[nodiscard]] inline uint16_t hash_top(uint64_t hash) { return static_cast<uint16_t>(hash >> 48); }

/// Which of `count` equal ranges of hashes holds those with this top. `count` is at most 2^16.
[[nodiscard]] inline uint32_t partition_of(uint32_t top, uint32_t count) { return (top * count) >> 16; }

/// The home slot of `hash` in a table of `count` slots, which need not be a power of two.
[[nodiscard]] inline size_t slot_of(uint64_t hash, size_t count) { return ((hash & 0xffffffff) * count) >> 32; }

}  // namespace tenon
