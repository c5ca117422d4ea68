#include "core/value/ip.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "core/base/ascii.hpp"
#include "core/value/write.hpp"

namespace tenon {
namespace {

using AddressBytes = std::array<uint8_t, sizeof(UInt128)>;

constexpr int kIpv4Parts = 4;
constexpr size_t kMaxIpv4Bytes = 15;
constexpr int kIpv6Bits = 128;

std::optional<Value> parse_ipv4(std::string_view text) {
  std::array<char, kMaxIpv4Bytes + ascii::kWordBytes> padded{};
  if (text.size() > kMaxIpv4Bytes) return std::nullopt;
  const Value address = ipv4_or_null(read_ipv4({padded.data(), text.copy(padded.data(), text.size())}));
  return address.is_null() ? std::nullopt : std::optional(address);
}

std::optional<Value> parse_ipv6(std::string_view text) {
  std::array<char, INET6_ADDRSTRLEN> terminated{};
  if (text.size() >= terminated.size() || text.find('\0') != std::string_view::npos) return std::nullopt;
  text.copy(terminated.data(), text.size());
  AddressBytes bytes{};
  if (inet_pton(AF_INET6, terminated.data(), bytes.data()) != 1) return std::nullopt;
  std::ranges::reverse(bytes);
  return Value::of_ip(std::bit_cast<UInt128>(bytes));
}

/// How many bits of an address lie beyond its mask; nothing for a bad mask.
std::optional<int> host_bits(std::string_view text) {
  const size_t slash = text.find('/');
  if (slash == std::string_view::npos) return 0;
  const int most = text.find(':') == std::string_view::npos ? 32 : kIpv6Bits;
  text.remove_prefix(slash + 1);
  const std::string_view bits = ascii::consume_digits(text, 3);
  if (bits.empty() || !text.empty() || ascii::to_int(bits) > most) return std::nullopt;
  return most - ascii::to_int(bits);
}

}  // namespace

// inet_pton would do, but needs a terminated copy and takes several times as long. No branch depends on the digits.
int64_t read_ipv4(std::string_view text) {
  uint32_t address = 0;
  size_t at = 0;
  size_t faults = 0;
  for (int part = 0; part < kIpv4Parts; ++part) {
    const ascii::Word word = ascii::load(text.data() + at) ^ ascii::repeat('0');
    const bool last = part == kIpv4Parts - 1;
    size_t count = static_cast<size_t>(std::countr_zero(ascii::mark_above_nine(word) | 0x80000000)) / 8;  // up to 3
    if (last) count = std::min(count, text.size() - at);
    const auto digits = static_cast<uint32_t>(word << (24 - 8 * count));
    const uint32_t number = (digits & 0xff) * 100 + (digits >> 8 & 0xff) * 10 + (digits >> 16 & 0xff);
    at += count;
    faults += static_cast<size_t>(count == 0) + number / 256;
    faults += static_cast<size_t>(count > 1) & static_cast<size_t>((word & 0xff) == 0);
    faults += static_cast<size_t>(last ? at != text.size() : text.data()[at++] != '.');
    address = address << 8 | number;
  }
  return faults == 0 ? int64_t{address} : -1;
}

std::optional<Value> parse_ip(std::string_view text) {
  const std::optional<Value> address = parse_ipv4(text);
  return address ? address : parse_ipv6(text);
}

std::optional<Value> parse_masked_ip(std::string_view text) {
  return host_bits(text) ? parse_ip(text.substr(0, text.find('/'))) : std::nullopt;
}

std::optional<Network> parse_network(std::string_view text) {
  const std::optional<int> spare = host_bits(text);
  const std::optional<Value> address = parse_masked_ip(text);
  if (!spare || !address) return std::nullopt;
  const UInt128 first = address->ip();
  if (*spare > 0 && first << (kIpv6Bits - *spare) != 0) return std::nullopt;
  return Network{first, static_cast<uint8_t>(Network::bits_of(first) - *spare)};
}

char* format_ip(char* out, UInt128 address) {
  auto bytes = std::bit_cast<AddressBytes>(address);
  std::ranges::reverse(bytes);
  if (!is_ipv4(address)) return out + std::strlen(inet_ntop(AF_INET6, bytes.data(), out, INET6_ADDRSTRLEN));
  for (size_t i = bytes.size() - kIpv4Parts; i < bytes.size(); ++i) {
    out = write_number(out, bytes[i]);
    *out++ = '.';
  }
  return out - 1;
}

}  // namespace tenon
