#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string_view>

// Each function here writes at `out`, and returns the end of what it wrote.

namespace tenon {

inline constexpr size_t kMaxNumberBytes = std::numeric_limits<uint64_t>::digits10 + 1;

inline char* write_text(char* out, std::string_view text) { return out + text.copy(out, text.size()); }

/// `number` must be below 100.
inline char* write_two_digits(char* out, size_t number) {
  static constexpr auto kPairs = [] {
    std::array<std::array<char, 2>, 100> pairs{};
    for (size_t i = 0; i < pairs.size(); ++i)
      pairs[i] = {static_cast<char>('0' + i / 10), static_cast<char>('0' + i % 10)};
    return pairs;
  }();
  std::memcpy(out, kPairs[number].data(), 2);
  return out + 2;
}

/// The last `count` digits of `number`, with leading zeros where it has fewer.
inline char* write_digits(char* out, uint64_t number, size_t count) {
  size_t left = count;
  for (; left >= 2; left -= 2, number /= 100) write_two_digits(out + left - 2, number % 100);
  if (left == 1) *out = static_cast<char>('0' + number % 10);
  return out + count;
}

inline char* write_number(char* out, uint64_t number) { return std::to_chars(out, out + kMaxNumberBytes, number).ptr; }

}  // namespace tenon
