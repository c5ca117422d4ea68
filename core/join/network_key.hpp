#pragma once

#include <cstdint>
#include <string_view>

#include "core/base/codec.hpp"
#include "core/value/ip.hpp"

namespace tenon {

/// A network as part of a key: its length, and then the 4 or 16 bytes of its first address, the highest first.
class NetworkKey {
 public:
  static constexpr size_t kMaxBytes = 1 + sizeof(UInt128);

  explicit NetworkKey(const Network& network)
      : length_(network.length),
        bytes_(Network::bits_of(network.first) / 8),
        top_(network.first << (8 * (sizeof(UInt128) - bytes_))) {}

  /// Reads what `put` wrote, which must be padded.
  explicit NetworkKey(std::string_view key) : length_(static_cast<uint8_t>(key.front())), bytes_(key.size() - 1) {
    const char* in = key.data() + 1;
    top_ = UInt128{__builtin_bswap64(get_fixed<uint64_t>(in))} << 64;
    top_ |= __builtin_bswap64(get_fixed<uint64_t>(in));
  }

  [[nodiscard]] uint8_t length() const { return length_; }
  /// The address, in the highest bits.
  [[nodiscard]] UInt128 bits() const { return top_; }

  /// Writes the key of the network of this `length` that contains it. `out` must have `kMaxBytes`.
  [[nodiscard]] std::string_view put(char* out, uint8_t length) const {
    const UInt128 kept = length == 0 ? 0 : top_ & ~UInt128{0} << (128 - length);
    put_fixed(put_fixed(put_fixed(out, length), __builtin_bswap64(static_cast<uint64_t>(kept >> 64))),
              __builtin_bswap64(static_cast<uint64_t>(kept)));
    return {out, 1 + bytes_};
  }

 private:
  uint8_t length_;
  size_t bytes_;
  UInt128 top_ = 0;
};

}  // namespace tenon
