#pragma once

#include <cstdint>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/base/hash.hpp"

namespace tenon {

/// The records that one chunk gives, in order, each with the top of its key's hash.
struct Block {
  struct Item {
    uint32_t end;
    uint32_t hash_top;
  };

  Bytes bytes;
  std::vector<Item> items;

  /// Claims the record that was written from `bytes.room(...)` up to `end`.
  void add(const char* end, uint64_t hash) {
    bytes.end_at(end);
    items.push_back({static_cast<uint32_t>(bytes.size()), hash_top(hash)});
  }

  [[nodiscard]] size_t memory_bytes() const { return bytes.size() + items.size() * sizeof(Item); }

  void clear() {
    bytes.clear();
    items.clear();
  }
};

}  // namespace tenon
