#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/join/lookup_state.hpp"
#include "core/join/matcher.hpp"
#include "tools/explain/keyed_rows.hpp"

namespace tenon {

/// Matches a probe against a few of a lookup's rows, with the engine's Matcher, under more and more of the lookup's
/// rules. That shows which rule stops each row.
class StagedMatcher {
 public:
  /// In the order in which they apply. The last is only for an as-of lookup.
  enum class Rule : uint8_t { range, condition, latest_start };

  /// The ordinals of the rows that are left after each rule, ascending.
  struct Survivors {
    std::vector<uint64_t> in_range;
    std::vector<uint64_t> passing;  ///< Those in range that pass the condition.
    std::vector<uint64_t> candidates;
    std::span<const Record> in_order;  ///< The candidates, until the next call.
    std::optional<ConditionFailure> failure;
    uint8_t reached = 0;
  };

  StagedMatcher(const Mapping& mapping, const BoundLookup& lookup, Kind domain, const BatchLimits& limits);

  /// Matches `count` records, which fill `page`, against the one probe in `probes`.
  [[nodiscard]] Survivors match(const Probes& probes, std::string_view page, uint64_t count);

 private:
  /// The lookup with some of its rules.
  struct Variant {
    Variant(const Mapping& mapping, BoundLookup rules, Kind domain, const BatchLimits& limits);
    [[nodiscard]] const Answer& ask(const Probes& probes, std::string_view page, uint64_t count);

    BoundLookup lookup;
    SliceIndex index;
    Matcher matcher;
  };

  Variant all_rules_;
  Variant up_to_condition_;
  Variant range_only_;
};

/// Under `once`, what the run has done with the lookup's rows.
struct Takings {
  const Marks* taken = nullptr;  ///< Null under any other match model.
  std::optional<uint64_t> own;   ///< The ordinal of the one that the probe itself took.

  [[nodiscard]] bool is_others(uint64_t ordinal) const {
    return taken != nullptr && taken->has(ordinal) && own != ordinal;
  }
};

/// Finds the status of every row that has one probe's key, a chunk at a time and in any order.
///
/// It keeps `limit` rows of each status. The best candidates so far are matched again with each chunk's rows.
class ProbeTrace {
 public:
  /// `probe` is as `write_probes` wrote it. `columns`, which are those to show, and `takings` must outlast it.
  ProbeTrace(const Mapping& mapping, const BoundLookup& lookup, Kind domain, std::string_view probe,
             std::span<const uint32_t> columns, const Takings& takings, size_t limit);

  [[nodiscard]] std::string_view key() const { return probes_.keys.front(); }
  void add_rows(StagedMatcher& matcher, const Chunk& chunk, const KeyedRows& rows);
  [[nodiscard]] size_t memory_bytes() const;

  /// Called after the last chunk, with the traces of a probe: one, or one for each of its cuts, the longest first.
  /// Fills in the miss, the counts and the rows.
  static void finish(std::span<ProbeTrace> traces, const LineMap& lines, ExplainedProbe& explained);

 private:
  struct ListedRow {
    uint64_t ordinal = 0;
    std::optional<uint32_t> index;  // in the chunk, until its cells have been copied
    Point bound;                    // its start or end, by which the nearest rows are chosen
    LookupRow row;
    std::string record;  // only of a candidate
    std::string order;   // its `order_by` values, likewise
  };

  void note(RowStatus status, ListedRow listed);
  [[nodiscard]] RowStatus status_of(const StagedMatcher::Survivors& survivors, Record record) const;
  void keep_best(const StagedMatcher::Survivors& survivors, const KeyedRows& rows);
  void copy_cells(const Chunk& chunk, ListedRow& listed) const;
  void restate(RowStatus from, RowStatus to);
  /// Returns whether it has found a candidate or an error, which leaves nothing to shorter prefixes.
  bool settle();
  void choose_matches();
  [[nodiscard]] std::vector<ListedRow>& listed_as(RowStatus status) { return listed_[static_cast<size_t>(status)]; }

  const BoundLookup& lookup_;
  Ruler ruler_;
  const Takings& takings_;
  Bytes probe_;
  Probes probes_;
  std::span<const uint32_t> columns_;
  size_t limit_;

  uint8_t reached_ = 0;
  uint64_t taken_ = 0;                   // of the candidates, by other probes
  Counts<RowStatus::malformed> counts_;  // until `finish`, no candidate is `matched` or `outranked`
  std::array<std::vector<ListedRow>, static_cast<size_t>(RowStatus::malformed) + 1> listed_;
};

}  // namespace tenon
