#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "core/dimension/plan.hpp"
#include "core/dimension/timeline.hpp"

namespace tenon {

/// What a merge must know of the whole dimension, whichever keys it changes.
struct Survey {
  struct Mark {
    Point point = kLowestPoint;
    std::string cell{};
  };

  /// Among the bounds that are not open ends, and the times of overwrites: the greatest up to now, and the least and
  /// the greatest after it.
  Mark newest{};
  Mark soonest{kHighestPoint};
  Mark furthest{};
  std::optional<std::string> open_end{};  ///< The cell of an open end; of several spellings, the greatest.
  bool has_ends = false;                  ///< Whether any version is closed. A store does not note it.
  BoundStyle style{};                     ///< Of all the bounds. Only under `--through`.
  int64_t greatest_surrogate = 0;
  std::string first_current_flag{};  ///< The first that is not null, as is the next.
  std::string first_inferred_flag{};

  /// The greatest bound, past or not.
  [[nodiscard]] const Mark& last() const { return furthest.point > newest.point ? furthest : newest; }

  void note_bound(const Point& point, std::string_view cell, const Point& now = kHighestPoint) {
    if (point > newest.point) [[unlikely]] {
      note_later_bound(point, cell, now);
    }
  }
  void note_open_end(std::string_view cell);

  /// Adds the survey of the rows that follow.
  void add(const Survey& next);

 private:
  void note_later_bound(const Point& point, std::string_view cell, const Point& now);
};

/// A Survey as a store keeps it, so that a merge need not read every row. Its names are part of the store's format.
using Notes = std::map<std::string, std::string>;

/// What a build can note, which knows neither the time nor the roles of the columns.
[[nodiscard]] Notes write_notes(const Survey& survey);
[[nodiscard]] Notes write_notes(const Survey& survey, const MergePlan& plan);

/// Returns nothing where the notes lack something that this merge needs, or no longer hold.
[[nodiscard]] std::optional<Survey> read_notes(const Notes& notes, const MergePlan& plan, const Timeline& timeline);

}  // namespace tenon
