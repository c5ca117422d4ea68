#include "storage/formats/parquet/spark_calendar.hpp"

#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/base/codec.hpp"
#include "core/base/names.hpp"
#include "core/value/zone.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

using calendar::Date;
using Form = Coding::Form;

constexpr int64_t kFirstGregorianDay = calendar::to_days(Date{1582, 10, 15});
constexpr int64_t kFirstSharedDay = calendar::to_days(Date{200, 3, 1});  // the two calendars agree for a century
constexpr int64_t kJulianCenturyDays = 36'525;
constexpr int kSettledYear = 2100;  // every zone follows its last rule by then

// The calendars part by a day in three centuries of four. A leap day that only the Julian has becomes 1 March.
int64_t convert_day(int64_t day) {
  if (day >= kFirstGregorianDay) return day;
  const int64_t centuries = calendar::floor_divide(day - kFirstSharedDay, kJulianCenturyDays);
  return day - centuries + calendar::floor_divide(centuries + 2, 4);
}

}  // namespace

// The keys and versions are those of Spark's DataSourceUtils. It never converts a timestamp that has no zone.
std::shared_ptr<const SparkCalendar> SparkCalendar::of(const parquet::FileMetaData& footer, const Coding& coding,
                                                       const std::string& file) {
  const auto& metadata = footer.key_value_metadata();
  const bool is_int96 = coding.form == Form::julian_timestamp;
  if (!metadata || !(is_int96 || coding.form == Form::date || coding.form == Form::instant)) return nullptr;
  // The first releases of Spark left their schema, but not their version.
  bool legacy = footer.writer_version().application_ == "parquet-mr" &&
                metadata->Contains("org.apache.spark.sql.parquet.row.metadata");
  if (const auto version = metadata->Get("org.apache.spark.version"); version.ok()) {
    legacy = parquet::ApplicationVersion("spark version " + *version).VersionLt({"spark", 3, is_int96 ? 1 : 0, 0}) ||
             metadata->Contains(is_int96 ? "org.apache.spark.legacyINT96" : "org.apache.spark.legacyDateTime");
  }
  if (!legacy) return nullptr;
  return std::make_shared<const SparkCalendar>(metadata->Get("org.apache.spark.timeZone").ValueOr("UTC"), file);
}

SparkCalendar::SparkCalendar(const std::string& zone, const std::string& file) {
  try {
    zone_ = find_zone(zone);
  } catch (const JobError&) {
    refusal_ = fmt::format(
        "{} has a time before 1900 in Spark's legacy calendar, and its zone, {}, is unknown here. Have Spark write it "
        "again with spark.sql.parquet.datetimeRebaseModeInWrite and int96RebaseModeInWrite set to CORRECTED.",
        file, quote(zone));
    return;
  }
  standard_offset_ = std::min(offset_at(calendar::to_seconds(Date{kSettledYear, 1, 1})),
                              offset_at(calendar::to_seconds(Date{kSettledYear, 7, 1})));
}

int64_t SparkCalendar::offset_at(int64_t instant) const { return zone_->to_local(instant) - instant; }

// Values so early that they stand for no time at all are left as they are.
void SparkCalendar::convert(const Coding& coding, std::span<char> values) const {
  constexpr int64_t kLeastSecond = calendar::to_seconds(Date{-30'000, 1, 1});
  const auto shift_of = [&](int64_t second) {
    return second >= kFirstAgreedSecond || second < kLeastSecond ? 0 : convert_early(second) - second;
  };
  for (char* out = values.data(); out != values.data() + values.size();) {
    const char* in = out;
    if (coding.form == Form::date) {
      const auto day = get_fixed<int32_t>(in);
      out = put_fixed(out, day < calendar::to_days(kLeastSecond) ? day : static_cast<int32_t>(convert_day(day)));
    } else if (coding.form == Form::instant) {
      const auto count = get_fixed<int64_t>(in);
      const Int128 shift = shift_of(calendar::floor_divide(count, coding.units_per_second));
      out = put_fixed(out, static_cast<int64_t>(count + shift * coding.units_per_second));
    } else {
      const auto nanos = get_fixed<int64_t>(in);
      const int64_t whole = calendar::floor_divide(nanos, calendar::kNanosPerSecond);
      const int64_t second = (get_fixed<int32_t>(in) - kJulianDayOf1970) * calendar::kSecondsPerDay + whole;
      if (const int64_t shift = shift_of(second); shift != 0) {
        const int64_t day = calendar::to_days(second + shift);
        const int64_t more_seconds = second + shift - day * calendar::kSecondsPerDay - whole;
        put_fixed(put_fixed(out, static_cast<int64_t>(nanos + Int128{more_seconds} * calendar::kNanosPerSecond)),
                  static_cast<int32_t>(day + kJulianDayOf1970));
      }
      out += coding.width;
    }
  }
}

int64_t SparkCalendar::convert_early(int64_t seconds) const {
  if (!zone_) throw DataError(refusal_);
  int64_t local = seconds + standard_offset_;
  const int64_t day = calendar::to_days(local);
  local += (convert_day(day) - day) * calendar::kSecondsPerDay;
  const int64_t within_calendar = std::max(local, calendar::kFirstSecond);
  const int64_t first = local + zone_->to_instant(within_calendar) - within_calendar;
  // Where clocks repeated that time, Spark takes the second.
  const int64_t second = local - offset_at(first + calendar::kSecondsPerDay);
  return zone_->to_local(second) == local ? second : first;
}

}  // namespace tenon
