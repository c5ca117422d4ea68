#pragma once

#include <optional>

#include "core/join/record.hpp"
#include "core/mapping/mapping.hpp"

namespace tenon {

/// Measures how far the rows of an as-of lookup are from a probe. Points are as records and probes have them.
///
/// A row with no time is further away than any other.
class Ruler {
 public:
  /// `domain` is the kind of the range's values.
  Ruler(const BoundLookup& lookup, Kind domain)
      : line_(domain), as_of_(lookup.range ? lookup.range->as_of : AsOf::from) {
    if (lookup.range && lookup.range->within) limit_ = lookup.range->within->on(domain);
  }

  [[nodiscard]] bool has_limit() const { return limit_.has_value(); }
  [[nodiscard]] bool is_too_far(const Point& start, const Point& at) const {
    return limit_ && between(start, at) > *limit_;
  }
  /// Whether `nearest` takes start `a` over `b`: it is nearer, or as near and earlier.
  [[nodiscard]] bool prefers(const Point& a, const Point& b, const Point& at) const {
    const auto order = between(a, at) <=> between(b, at);
    return std::is_neq(order) ? std::is_lt(order) : a < b;
  }

  static constexpr size_t kMaxClosenessBytes = sizeof(Distance) + 1 + kOrderedPointBytes;

  /// How many bytes `put_closeness` writes; none unless the lookup is as-of.
  [[nodiscard]] static size_t closeness_bytes(const BoundLookup& lookup) {
    if (!lookup.as_of()) return 0;
    return lookup.looks(AsOf::nearest) ? kMaxClosenessBytes : kOrderedPointBytes;
  }

  /// Writes bytes by which the start that the range prefers sorts first.
  char* put_closeness(char* out, const Point& start, const Point& at) const {
    if (as_of_ == AsOf::nearest) {
      const auto [whole, fraction] = between(start, at);
      for (const UInt128 word : {whole >> 64, whole, fraction >> 64, fraction}) {
        out = put_fixed(out, __builtin_bswap64(static_cast<uint64_t>(word)));
      }
      out = put_fixed(out, start > at);
    }
    return put_ordered_point(out, start, start <= at);
  }

 private:
  [[nodiscard]] Distance between(const Point& start, const Point& at) const {
    if (start.major == kLowestPoint.major) return {~UInt128{0}, ~UInt128{0}};
    if (as_of_ == AsOf::next) return distance(mirror(at), mirror(start), line_);
    return start <= at ? distance(start, at, line_) : distance(at, start, line_);
  }

  Kind line_;
  AsOf as_of_;
  std::optional<Distance> limit_;
};

}  // namespace tenon
