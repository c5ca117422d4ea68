#pragma once

#include <cstdlib>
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
    if (!limit_) return false;
    if (counts_units(start.major, at.major)) {
      const auto units = static_cast<UInt128>(std::abs(start.major - at.major));
      if (units - limit_->whole > 1) return units > limit_->whole;
    }
    return between(start, at) > *limit_;
  }
  /// Positive where the majors alone show that start `a` is nearer than `b`, negative for the reverse, and else 0.
  [[nodiscard]] int64_t sure_lead(int64_t a, int64_t b, int64_t at) const {
    if (!counts_units(a, at) || !counts_units(b, at)) return 0;
    const int64_t lead = std::abs(b - at) - std::abs(a - at);
    return std::abs(lead) > 1 ? lead : 0;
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
  /// Whether two majors are as far apart as their points, give or take less than one.
  [[nodiscard]] bool counts_units(int64_t a, int64_t b) const {
    const auto is_small = [](int64_t major) { return major > -kSmallNumberLimit && major < kSmallNumberLimit; };
    return line_ != Kind::floating && line_ != Kind::ip && is_small(a) && is_small(b);
  }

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
