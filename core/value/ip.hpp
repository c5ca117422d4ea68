#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/value/value.hpp"

namespace tenon {

/// `::ffff:0.0.0.0`, where the IPv4 addresses start.
inline constexpr UInt128 kFirstIpv4 = UInt128{0xFFFF} << 32;
inline constexpr int64_t kIpv4Count = int64_t{1} << 32;

[[nodiscard]] constexpr bool is_ipv4(UInt128 address) { return address >> 32 == kFirstIpv4 >> 32; }

/// The 32 bits of the IPv4 address that padded text spells, or -1.
[[nodiscard]] int64_t read_ipv4(std::string_view text);

[[nodiscard]] inline Value ipv4_or_null(int64_t bits) {
  return bits >= 0 ? Value::of_ip(kFirstIpv4 | static_cast<uint64_t>(bits)) : Value();
}

/// Refuses an IPv4 part with a leading zero, which some programs read as octal.
[[nodiscard]] std::optional<Value> parse_ip(std::string_view text);

/// The address of one that may end in a mask, such as `10.1.2.3/8`.
[[nodiscard]] std::optional<Value> parse_masked_ip(std::string_view text);

/// The addresses that share their first `length` bits with `first`. An IPv4 one counts its 32 bits alone.
struct Network {
  UInt128 first = 0;
  uint8_t length = 0;

  [[nodiscard]] static constexpr uint8_t bits_of(UInt128 address) { return is_ipv4(address) ? 32 : 128; }
  [[nodiscard]] static constexpr Network of_one(UInt128 address) { return {address, bits_of(address)}; }
};

/// Reads `10.0.0.0/8`, or an address as a network of one. Refuses `10.1.2.3/8`, which has bits beyond its length.
[[nodiscard]] std::optional<Network> parse_network(std::string_view text);

/// Writes the shortest usual form, and returns the end. `out` must have `kMaxFormattedBytes`.
char* format_ip(char* out, UInt128 address);

}  // namespace tenon
