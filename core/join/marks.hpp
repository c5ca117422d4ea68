#pragma once

#include <atomic>
#include <cstdint>

#include "core/base/mapped.hpp"

namespace tenon {

/// A set of numbers, such as the ordinals of the rows that have been a candidate. Any number of threads may mark at
/// once.
class Marks {
 public:
  explicit Marks(uint64_t ordinals) : bits_(bytes_for(ordinals)) {}

  [[nodiscard]] static size_t bytes_for(uint64_t ordinals) { return (ordinals / kWordBits + 1) * sizeof(uint64_t); }

  [[nodiscard]] bool has(uint64_t ordinal) const {
    return (word(ordinal).load(std::memory_order_relaxed) & bit(ordinal)) != 0;
  }
  void mark(uint64_t ordinal) const {
    if (!has(ordinal)) word(ordinal).fetch_or(bit(ordinal), std::memory_order_relaxed);
  }

 private:
  static constexpr uint64_t kWordBits = 64;

  [[nodiscard]] std::atomic_ref<uint64_t> word(uint64_t ordinal) const {
    return std::atomic_ref(bits_.as<uint64_t>()[ordinal / kWordBits]);
  }
  [[nodiscard]] static uint64_t bit(uint64_t ordinal) { return uint64_t{1} << (ordinal % kWordBits); }

  Mapped bits_;
};

}  // namespace tenon
