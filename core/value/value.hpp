#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace tenon {

__extension__ using Int128 = __int128;
__extension__ using UInt128 = unsigned __int128;

/// One value, or null. Its kind is known from the column or expression that gave it, and is not stored.
///
/// Text is borrowed. Empty text and null are one value.
class Value {
 public:
  Value() = default;

  [[nodiscard]] static Value of_text(std::string_view text) {
    return {std::bit_cast<uint64_t>(text.data()), text.size(), 0, text.empty()};
  }
  [[nodiscard]] static Value of_int(int64_t number) { return of_decimal(number, 0); }
  [[nodiscard]] static Value of_decimal(Int128 digits, uint8_t places) {
    return {static_cast<uint64_t>(digits), static_cast<uint64_t>(digits >> 64), places, false};
  }
  [[nodiscard]] static Value of_float(double number) { return {std::bit_cast<uint64_t>(number), 0, 0, false}; }
  [[nodiscard]] static Value of_bool(bool truth) { return {truth ? 1U : 0U, 0, 0, false}; }
  /// A date (its midnight), a timestamp or an instant: seconds from 1970-01-01, and nanoseconds into that second.
  [[nodiscard]] static Value of_time(int64_t seconds, uint32_t nanos) {
    return {static_cast<uint64_t>(seconds), nanos, 0, false};
  }
  /// An IPv4 address is held in its IPv6-mapped form, `::ffff:a.b.c.d`.
  [[nodiscard]] static Value of_ip(UInt128 address) { return of_decimal(static_cast<Int128>(address), 0); }

  [[nodiscard]] bool is_null() const { return null_; }
  [[nodiscard]] std::string_view text() const { return {std::bit_cast<const char*>(low_), high_}; }
  [[nodiscard]] int64_t integer() const { return static_cast<int64_t>(low_); }
  /// With `places`, a decimal. An int reads as a decimal with no places.
  [[nodiscard]] Int128 digits() const { return static_cast<Int128>(ip()); }
  [[nodiscard]] uint8_t places() const { return places_; }
  [[nodiscard]] double floating() const { return std::bit_cast<double>(low_); }
  /// False for null.
  [[nodiscard]] bool is_true() const { return low_ != 0; }
  [[nodiscard]] int64_t seconds() const { return static_cast<int64_t>(low_); }
  [[nodiscard]] uint32_t nanos() const { return static_cast<uint32_t>(high_); }
  [[nodiscard]] UInt128 ip() const { return (UInt128{high_} << 64) | low_; }

 private:
  Value(uint64_t low, uint64_t high, uint8_t places, bool null)
      : low_(low), high_(high), places_(places), null_(null) {}

  uint64_t low_ = 0;
  uint64_t high_ = 0;
  uint8_t places_ = 0;
  bool null_ = true;
};

}  // namespace tenon
