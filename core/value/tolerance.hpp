#pragma once

#include <string_view>

#include "core/value/point.hpp"

namespace tenon {

/// The `within` of a range: a duration, or a plain number.
struct Tolerance {
  Value amount;  ///< A decimal that is not negative. A duration counts seconds.
  bool is_duration = false;

  /// Whether it can measure values of this kind: a duration measures times, and a number all else.
  [[nodiscard]] bool suits(Kind line) const { return is_duration == is_time(line); }
  [[nodiscard]] Distance on(Kind line) const;
};

/// Reads `0.5`, `5s` or `3 days`. Throws JobError.
[[nodiscard]] Tolerance parse_tolerance(std::string_view spelling);

}  // namespace tenon
