#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/arena.hpp"
#include "core/dimension/fact.hpp"
#include "tenon/merge.hpp"

namespace tenon {

/// The least bound of `kind` that stands for no end at all, unless `--open-end` gives a lesser one.
[[nodiscard]] Point first_open_end(Kind kind);

/// The precision of a bound is its count of digits after the point, or this for a date.
inline constexpr int kWholeDays = -1;

/// What an inclusive end takes from the way that other bounds are written.
struct BoundStyle {
  int precision = kWholeDays;  ///< The finest of any.
  bool has_t = false;          ///< Whether any has a `T` between its date and its time.

  void add(const BoundStyle& other) {
    precision = std::max(precision, other.precision);
    has_t = has_t || other.has_t;
  }
};

/// What the bounds of a dimension's versions are, and how it spells them. Immutable.
class Timeline {
 public:
  /// `type` is that of the bounds. Where it is undeclared they are `kind`, in ISO 8601 if that is a time.
  /// Throws JobError if the time that a flag gives cannot be such a bound.
  Timeline(const MergeSpec& spec, Type type, Kind kind, const Value& now);

  [[nodiscard]] const Type& type() const { return type_; }
  /// What the flags give, where they do. The cells last as long as this.
  [[nodiscard]] const std::optional<Bound>& at() const { return at_; }
  [[nodiscard]] const std::optional<Bound>& first_from() const { return first_from_; }
  [[nodiscard]] const Bound& open_end() const { return open_end_; }
  /// Where `now()` lies among the bounds; above them all if they are numbers.
  [[nodiscard]] const Point& now() const { return now_; }

  /// Whether a version that ends here stands for one that has no end.
  [[nodiscard]] bool is_open(const Point& until) const { return until >= first_open_ || until == given_open_; }
  /// Whether an end is so far ahead that it may have been meant so too.
  [[nodiscard]] bool is_far(const Point& until) const;
  /// Whether `until` is as far before `start` as an inclusive end of any usual precision would be.
  [[nodiscard]] bool is_one_step(const Point& until, const Point& start) const;

  /// Reads padded text as the dimension spells its bounds, or in ISO 8601. Returns nothing where it is no bound.
  [[nodiscard]] std::optional<Value> read(std::string_view text) const;

  /// The bound for a value of `kind` that was `written` so, or nothing if the dimension's type cannot hold it.
  [[nodiscard]] std::optional<Bound> spell(const Value& value, Kind kind, std::string_view written, Arena& arena) const;

  [[nodiscard]] BoundStyle style_of(std::string_view cell) const;
  /// The cell of the inclusive end that comes one step before `start`, among bounds of `style`. Throws DataError.
  [[nodiscard]] std::string_view end_before(const Bound& start, const BoundStyle& style, Arena& arena) const;

 private:
  [[nodiscard]] int precision_of(std::string_view cell) const;
  [[nodiscard]] Bound read_flag(std::string_view flag, const std::string& text);
  [[nodiscard]] int64_t find_pattern_step();

  Type type_;
  Arena arena_;
  std::optional<Bound> at_;
  std::optional<Bound> first_from_;
  Bound open_end_ = kOpenEnd;
  Point first_open_ = kHighestPoint;
  Point given_open_ = kHighestPoint;
  Point now_ = kHighestPoint;
  int64_t pattern_step_ = 0;  // in nanoseconds; only under `--through`
};

}  // namespace tenon
