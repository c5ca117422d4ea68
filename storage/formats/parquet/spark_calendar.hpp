#pragma once

#include <parquet/metadata.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "core/rows/coding.hpp"
#include "core/value/calendar.hpp"

namespace tenon {

/// Spark's legacy calendar, which is that of java.util: Julian before 1582-10-15, and with a zone's present standard
/// offset before 1900. Converting keeps the date and the time on the wall, as Spark does when it reads such a file.
class SparkCalendar {
 public:
  /// The calendar of a column of `file`, or null where that is tenon's own.
  [[nodiscard]] static std::shared_ptr<const SparkCalendar> of(const parquet::FileMetaData& footer,
                                                               const Coding& coding, const std::string& file);

  SparkCalendar(const std::string& zone, const std::string& file);

  /// Converts plain values in place. Throws DataError for a time before 1900 if the zone is unknown.
  void convert(const Coding& coding, std::span<char> values) const;

 private:
  static constexpr int64_t kFirstAgreedSecond = calendar::to_seconds(calendar::Date{1900, 1, 1});

  [[nodiscard]] int64_t offset_at(int64_t instant) const;
  [[nodiscard]] int64_t convert_early(int64_t seconds) const;

  std::shared_ptr<const Zone> zone_;  ///< Null if it is unknown, and then `refusal_` says so.
  std::string refusal_;
  int64_t standard_offset_ = 0;
};

}  // namespace tenon
