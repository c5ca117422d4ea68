#pragma once

#include <optional>
#include <string_view>

#include "core/value/iso_time.hpp"

namespace tenon {

/// Reads a date that can mean only one thing, and so needs no pattern, with any time of day and offset after it.
///
/// Its year has four digits. Either that comes first, or the month is named in English, or the day comes first and
/// dots divide them: `2026/1/15`, `January 15, 2026` and `15.01.2026`, but never `15/01/2026`.
[[nodiscard]] std::optional<WrittenTime> read_plain_time(std::string_view text);

[[nodiscard]] inline bool is_midnight(const WrittenTime& time) {
  return time.nanos == 0 && time.local % calendar::kSecondsPerDay == 0;
}

}  // namespace tenon
