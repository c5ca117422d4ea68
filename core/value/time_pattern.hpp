#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/value/type.hpp"
#include "core/value/value.hpp"

namespace tenon {

struct WrittenTime;

inline constexpr std::array<std::string_view, 12> kMonthNames{"January",   "February", "March",    "April",
                                                              "May",       "June",     "July",     "August",
                                                              "September", "October",  "November", "December"};
inline constexpr std::array<std::string_view, 7> kWeekdayNames{"Monday", "Tuesday",  "Wednesday", "Thursday",
                                                               "Friday", "Saturday", "Sunday"};

/// A compiled pattern in Java's letters, such as `M/d/yyyy h:mm a`. Names are English. Immutable.
class TimePattern {
 public:
  /// Throws JobError for an unknown letter, and for the usual slips: `mm` for `MM`, `DD` for `dd`, `YYYY` for `yyyy`.
  explicit TimePattern(std::string_view spelling);

  [[nodiscard]] const std::string& spelling() const { return spelling_; }

  [[nodiscard]] bool has_two_digit_year() const;

  /// Throws JobError unless the pattern says enough, and no more than is kept, to read a value of `kind`.
  void check_reads(Kind kind) const;
  /// Throws JobError if the pattern asks for an offset that a value of `kind` lacks.
  void check_writes(Kind kind) const;

  /// Reads all of `text`, strictly.
  [[nodiscard]] std::optional<WrittenTime> read(std::string_view text) const;

  /// Reads all of `text` by the part of the pattern that names the day, if that comes before its time.
  [[nodiscard]] std::optional<WrittenTime> read_day(std::string_view text) const;

  /// The most that `write` writes.
  [[nodiscard]] size_t max_bytes() const { return max_bytes_; }
  /// Writes a time, an instant as UTC, and returns the end.
  char* write(char* out, const Value& time) const;

  /// A run of one pattern letter, or one literal byte.
  struct Field {
    char letter = 0;  ///< Zero for a literal.
    char literal = 0;
    size_t width = 0;
    size_t reserved = 0;  ///< The digits that belong to numbers which follow with no separator.
  };

 private:
  void split_into_fields();
  void check_letters() const;
  [[nodiscard]] bool has(std::string_view letters) const;
  [[noreturn]] void refuse(std::string_view reason) const;

  std::string spelling_;
  std::vector<Field> fields_;
  size_t max_bytes_ = 0;
  bool has_clock_ = false;
};

/// Whether a year of this type may be read in the wrong century, as 9999 is when it is written 99.
[[nodiscard]] inline bool has_two_digit_year(const Type& type) {
  return type.pattern && type.pattern->has_two_digit_year();
}

/// Whether an end that is written so has a two-digit year and reads as the last day of 1999, as 9999-12-31 would.
[[nodiscard]] bool may_mean_no_end(const Type& type, std::string_view text);

/// The start of a message about a version that has such an end, or else is `inverted`: it ends before it starts.
[[nodiscard]] std::string explain_wrong_century(std::string_view from, std::string_view to, bool inverted);

}  // namespace tenon
