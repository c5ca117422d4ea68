#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/value/type.hpp"
#include "core/value/value.hpp"

/// Aborts, and prints the input, unless the condition holds.
#define HOLDS(...) ((__VA_ARGS__) ? void() : ::tenon::fuzz::broken(__FILE__, __LINE__, #__VA_ARGS__))

namespace tenon::fuzz {

[[noreturn]] void broken(const char* file, int line, const char* condition);

/// The bytes that libFuzzer made, taken from the front. Past their end come zeros and empty texts.
class Input {
 public:
  explicit Input(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] uint8_t byte();
  /// A number of any magnitude, from one to nine bytes.
  [[nodiscard]] uint64_t number();
  /// The bytes up to the next `end`, which is passed over.
  [[nodiscard]] std::string_view until(char end);
  [[nodiscard]] std::string_view rest() const { return rest_; }

  /// A digit picks the choice of that number, which keeps seeds legible.
  template <typename T, size_t kCount>
  [[nodiscard]] T pick(const T (&choices)[kCount]) {
    return choices[static_cast<uint8_t>(byte() - '0') % kCount];
  }

 private:
  std::string_view rest_;
};

/// Each target defines this.
void try_input(Input input);

/// A value as an output writes it. Requires that this reads back as the same value.
[[nodiscard]] std::string checked_text(const Value& value, Kind kind);

}  // namespace tenon::fuzz
