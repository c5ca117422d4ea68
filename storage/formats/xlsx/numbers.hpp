#pragma once

#include <cstdint>
#include <string_view>

#include "core/value/iso_time.hpp"

// A workbook holds a date as a count of days, and only the cell's format tells that from any other number.

namespace tenon {

/// What a cell's format shows its number as.
enum class Shown : uint8_t { number, date, date_and_clock, clock, duration };

/// The day from which a workbook counts.
enum class DateSystem : uint8_t { from_1900, from_1904 };

/// For a format that every workbook has without saying so.
[[nodiscard]] Shown shown_by_builtin(uint32_t id);
/// For a format such as `dd/mm/yyyy` or `0.0 "days"`.
[[nodiscard]] Shown shown_by_code(std::string_view code);

// These write at most `kMaxFormattedBytes`, in ISO 8601, and return the end.

/// To the millisecond, which is all that a count of days can hold. Returns null for one that is outside the calendar.
[[nodiscard]] char* write_days(char* out, double days, Shown shown, DateSystem system);
/// A date keeps any time of day, even where its format hides that.
[[nodiscard]] char* write_time(char* out, const WrittenTime& time, Shown shown);

}  // namespace tenon
