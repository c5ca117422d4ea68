#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/dimension/fact.hpp"
#include "tenon/ledger.hpp"

namespace tenon {

/// Whether two canonical cells hold one value of `type`. Empty text and null are one.
[[nodiscard]] bool same_value(std::string_view a, std::string_view b, const Type& type);

/// A row of the dimension after a merge, as the facts from which its cells come.
struct Version {
  const Fact* origin;       ///< The existing row, or the change that opens it.
  const Fact* values;       ///< Gives the type 2 and the ignored columns.
  const Fact* overwritten;  ///< Gives the type 1 columns.
  const Fact* changed_at;   ///< Gives `--changed-at`: a change its time, and a version its own.
  const Bound* from;
  const Bound* until;

  [[nodiscard]] bool is_new() const { return origin->of_changes(); }
  [[nodiscard]] bool is_filled() const { return origin->is == Fact::Is::stub && values != origin; }
  [[nodiscard]] bool is_moved() const { return until != &origin->until; }
  [[nodiscard]] bool is_touched() const {
    return is_new() || is_moved() || values != origin || overwritten != origin || changed_at != origin;
  }
};

/// Why a key cannot be merged.
struct Objection {
  enum class Is : uint8_t {
    overlap,   ///< The versions `fact` and `other` overlap.
    conflict,  ///< The changes `fact` and `other` differ, at one time.
    late,      ///< The change `fact` is true, and too early.
    late_end,  ///< A snapshot is too early to close the version `fact`.
    undated,   ///< The change `fact` overwrites, and the dimension cannot record when.
  };

  Is is;
  const Fact* fact;
  const Fact* other = nullptr;
};

/// The rules of a merge, for one key at a time. It knows nothing of columns' names or places, or of files and stores.
class History {
 public:
  struct Rules {
    std::vector<Type> tracked{};  ///< What the type 2 and the type 1 columns are compared as.
    std::vector<Type> overwritten{};
    Bound open_end = kOpenEnd;
    Point earliest = kLowestPoint;      ///< A true change before this is refused.
    Point now = kHighestPoint;          ///< A version that starts later is a plan, and no news of the present.
    std::optional<Bound> snapshot{};    ///< The time at which a key with no change is closed.
    bool dated = false;                 ///< Whether the changes have times of their own.
    std::optional<Bound> first_from{};  ///< How far back a key's first version reaches.
    bool may_overwrite = true;
  };

  struct Change {
    const Fact* fact;
    Effect effect = Effect::unchanged;
    bool counts = false;  ///< Whether it is the last word for its time.
  };

  /// `rules` must outlast it.
  explicit History(const Rules& rules) : rules_(rules) {}

  /// Applies a key's changes to its versions, and adds to `counts`. `facts` holds both, in any order.
  [[nodiscard]] std::optional<Objection> merge(std::span<const Fact> facts, MergeCounts& counts);

  /// These describe the key that was merged last, in time order, and point into its facts. The first is what it had.
  [[nodiscard]] std::span<const Fact* const> existing() const { return existing_; }
  [[nodiscard]] std::span<const Change> changes() const { return changes_; }
  /// All its versions now, or none if the merge had no reason to look at them.
  [[nodiscard]] std::span<const Version> versions() const { return versions_; }
  /// The fact that has the last word on its type 1 columns; null if no change has values.
  [[nodiscard]] const Fact* newest_values() const { return newest_values_; }

 private:
  /// Returns whether the key has a reserved row.
  bool sort_facts(std::span<const Fact> facts);
  [[nodiscard]] const Fact* closable() const;
  [[nodiscard]] std::optional<Objection> close(const Fact& missing);
  [[nodiscard]] std::optional<Objection> apply_all();
  [[nodiscard]] Effect apply(const Fact& change);
  [[nodiscard]] std::optional<Objection> reopen(Change& last);
  [[nodiscard]] std::optional<Objection> overwrite();
  /// Keeps the existing versions that start by `time`, and returns the version in force then, if there is one.
  Version* advance_to(const Point& time);
  void add_version(const Fact& origin, const Bound& until);
  [[nodiscard]] const Bound& next_start() const;
  [[nodiscard]] bool say_the_same(const Fact& a, const Fact& b) const;

  const Rules& rules_;
  std::vector<const Fact*> existing_;
  std::vector<Change> changes_;
  std::vector<Version> versions_;
  size_t kept_ = 0;                 // how many of `existing_` are in `versions_`
  std::optional<size_t> latest_;    // of `versions_`, the last to start that is not empty
  const Bound* cut_end_ = nullptr;  // where the version that was deleted last used to end
  bool denied_ = false;             // whether a deletion found no version, so that the first cannot reach back past it
  const Fact* newest_values_ = nullptr;
  Fact reopening_;
};

}  // namespace tenon
