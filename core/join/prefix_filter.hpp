#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "core/base/mapped.hpp"
#include "core/join/marks.hpp"

namespace tenon {

/// A length takes one byte.
inline constexpr size_t kLongestPrefix = 255;

/// That of text counts its bytes. That of a network is one more than its bits, so that for both only null has 0.
[[nodiscard]] size_t prefix_length(std::string_view prefix, bool network);

/// A set of lengths of prefix.
class PrefixLengths {
 public:
  void add_if(uint8_t length, bool condition) {
    words_[length / kWordBits] |= static_cast<uint64_t>(condition) << (length % kWordBits);
  }

  /// Adds `first` plus the place of each of the low `bits`. Those lengths are all below 192.
  void add_from(size_t first, uint8_t bits) {
    words_[first / kWordBits] |= uint64_t{bits} << (first % kWordBits);
    words_[first / kWordBits + 1] |= uint64_t{bits} >> 1 >> (kWordBits - 1 - first % kWordBits);
  }

  /// Removes the longest, and returns it.
  [[nodiscard]] std::optional<uint8_t> take_longest() {
    for (size_t word = words_.size(); word-- > 0;) {
      if (words_[word] == 0) continue;
      const auto bit = static_cast<size_t>(std::bit_width(words_[word])) - 1;
      words_[word] ^= uint64_t{1} << bit;
      return static_cast<uint8_t>(word * kWordBits + bit);
    }
    return std::nullopt;
  }

 private:
  static constexpr size_t kWordBits = 64;

  std::array<uint64_t, (kLongestPrefix + 1) / kWordBits> words_{};
};

/// The prefixes that a lookup's rows have, as text or as networks. It lets through a few that none has.
///
/// Prefixes and values are padded, and a network is the bytes of a NetworkKey. An empty one is null.
class PrefixFilter {
 public:
  /// `bytes` is a power of two.
  PrefixFilter(bool networks, size_t bytes) : networks_(networks), words_(bytes) {}

  /// Any number of threads may call it.
  void add(std::string_view prefix) const;

  [[nodiscard]] bool has_length(size_t length) const { return lengths_.has(length); }

  /// Adds to each of `found` the lengths at which some row may have a prefix of that one of `values`.
  /// `lengths` are those that rows have, ascending from 1.
  void sift(std::span<const std::string_view> values, std::span<const uint8_t> lengths,
            std::span<PrefixLengths> found) const;

 private:
  void sift_texts(std::span<const std::string_view> texts, std::span<const uint8_t> lengths,
                  std::span<PrefixLengths> found) const;
  void sift_networks(std::span<const std::string_view> keys, std::span<const uint8_t> lengths,
                     std::span<PrefixLengths> found) const;
  [[nodiscard]] size_t word_count() const { return words_.size() / sizeof(uint64_t); }

  bool networks_;
  Mapped words_;
  Marks lengths_{kLongestPrefix};
};

}  // namespace tenon
