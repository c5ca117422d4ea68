#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tenon {

/// A number of any size as it is written: `digits` times 10 to the power of `exponent`.
struct Numeral {
  bool negative = false;
  std::string digits;  ///< With no zero at either end, so none for 0.
  int64_t exponent = 0;

  bool operator==(const Numeral&) const = default;

  /// Reads text such as `-12.50` or `1e-7`. Returns nothing for any other.
  [[nodiscard]] static std::optional<Numeral> read(std::string_view text);
};

/// Whether the float nearest to `text`, written with as many digits, is `numeral` again.
template <typename Float>
[[nodiscard]] bool survives_as(std::string_view text, const Numeral& numeral);

}  // namespace tenon
