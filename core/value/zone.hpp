#pragma once

#include <absl/time/time.h>

#include <cstdint>

namespace tenon {

/// Converts between instants and the local time of one place, both in seconds from 1970. Threads may share one.
class Zone {
 public:
  explicit Zone(absl::TimeZone rules) : rules_(rules) {}

  /// A time that clocks repeat or skip takes the offset from before they changed, as in Java.
  [[nodiscard]] int64_t to_instant(int64_t local) const;
  [[nodiscard]] int64_t to_local(int64_t instant) const;

  [[nodiscard]] const absl::TimeZone& rules() const { return rules_; }

 private:
  absl::TimeZone rules_;
};

}  // namespace tenon
