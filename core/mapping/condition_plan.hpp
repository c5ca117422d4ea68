#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/mapping/mapping.hpp"
#include "tenon/ledger.hpp"

namespace tenon {

/// How a lookup's condition is turned into the key and the range that the engine can index.
///
/// The condition is read as tests joined by `&&`. One is taken over only if neither it nor any before it can fail, so
/// a row that it rules out could have raised no error. A part that reads only the lookup's row counts as safe until
/// loading finds a row on which it fails. Records and probes are then rewritten for `rules`.
///
/// A row that the condition rules out still shows that its key is there, or has started, and so decides why a probe
/// missed. Where the job gives a key or a range, such a row is therefore kept as a *stand-in*, which has no payload:
/// an interval above all values, or in an as-of lookup a start below them, with the true start as its end.
struct ConditionPlan {
  /// Two parts of the condition: one that reads only the lookup's row, and one that reads only the probe.
  struct Sides {
    const Node* row;
    const Node* probe;
  };

  struct Bound {
    const Node* row;
    bool after;  ///< Whether the bound lies just above the row's value: `<` for a start, and `<=` for an end.
    bool open;   ///< Whether null is no bound at all. Otherwise nothing matches it.
  };

  /// What the range of `rules` is made of.
  enum class Range : uint8_t {
    none,
    interval,  ///< `from`, `until` and `at`.
    hash,      ///< A hash of the `equalities`, as an interval of one point. The condition then confirms them.
    as_of,     ///< The job's own as-of range. If it has none, all rows start together, and only stand-ins earlier.
  };

  BoundLookup rules;     ///< The lookup as it is indexed and matched. It keeps its condition unless all was taken over.
  bool own_key = false;  ///< Whether the job gives neither key nor range. The `equalities` are then the key.
  Range range = Range::none;
  std::vector<const Node*> filters;  ///< Tests of the lookup's row alone.
  std::vector<const Node*> trusted;  ///< Other parts of that kind, which must be tried on every row.
  std::vector<Sides> equalities;
  std::optional<Bound> from;
  std::optional<Bound> until;
  const Node* at = nullptr;

  /// Each kind of test in the words of `explain`, with the tests of that kind.
  Pairs description;

  /// Why a probe missed in the job's terms, given why it did under `rules`, and whether the lookup has any row.
  [[nodiscard]] Miss reason(Miss miss, bool has_rows) const {
    if (miss == Miss::used_up) return miss;
    if (own_key) return has_rows ? Miss::condition : Miss::no_key;
    return miss == Miss::no_key || range == Range::as_of ? miss : Miss::condition;
  }
};

/// Whether a plan may count on the parts that read only the lookup's row never to fail.
enum class Trust : uint8_t { none, rows };

/// Nothing where there is no condition, or no part of it can be taken over. The plan points into the condition.
[[nodiscard]] std::optional<ConditionPlan> plan_condition(const Mapping& mapping, const BoundLookup& lookup,
                                                          Trust trust);

/// Whether each probe tests the condition on every row of the lookup, or on all of its key's history so far.
[[nodiscard]] bool is_nested_loop(const Mapping& mapping, const BoundLookup& lookup);

}  // namespace tenon
