#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/run.hpp"
#include "tenon/steps.hpp"

namespace tenon {

/// What `check` can find; docs/reference/checking.md describes each. Findings of one severity are listed in this order.
enum class FindingKind : uint8_t {
  halt,  ///< A fault in the data that the check cannot get past.
  malformed_rows,
  failed_rows,
  ambiguous_probes,
  too_many_misses,
  near_spacing,
  near_case,
  near_number,
  near_case_and_number,
  near_invisible,
  near_end,
  open_versions,
  overlaps,
  duplicate_keys,
  order_dependent,
  inverted_intervals,
  timeless_rows,
  missing_keys,
  hollow_keys,
  missed_gap,
  missed_before_first,
  missed_after_last,
  missed_too_far,
  missed_used_up,
  missed_condition,
  null_probes,
  fan_out,
  null_keys,
  gaps,
  empty_intervals,
  nested_loop,
};

enum class Severity : uint8_t {
  stop,     ///< The run would stop.
  warning,  ///< The run would go on, but its result is in doubt.
  note,     ///< It may well be meant.
};

/// The words that `--json` uses.
[[nodiscard]] std::string_view to_string(FindingKind kind);
[[nodiscard]] std::string_view to_string(Severity severity);

/// A row of the main flow or of a lookup.
struct ExampleRow {
  std::string file;  ///< Empty for a row that a right or full join added, which has no line either.
  uint64_t line = 0;
  std::string text;  ///< Its key and bounds, or what is wrong with it. It may be empty.
};

/// One case of a finding: a row, or the rows that conflict.
struct Example {
  uint64_t count = 1;  ///< How much of the finding's count it accounts for.
  std::vector<ExampleRow> rows{};
};

/// All cases of one kind in one table. The fields are those of `tenon check --json`.
struct Finding {
  FindingKind kind = FindingKind::halt;
  Severity severity = Severity::stop;
  std::string lookup{};  ///< Empty for the main flow, and for the job as a whole.
  uint64_t count = 1;    ///< Of the rows, probes or versions that `message` names.
  uint64_t groups = 0;   ///< How many keys, say, those fall into; 0 for a kind that is not grouped.
  std::string message{};
  std::string remedy{};             ///< It may be empty.
  std::vector<Example> examples{};  ///< A few of the largest cases.
  std::string step{};               ///< In a job with steps, the one that it is about.
};

/// What `check` returns. It is the same at any cap and number of threads, but for the ledger's plans, times, memory and
/// sample keys.
struct Audit {
  std::vector<Finding> findings;  ///< Worst first.
  /// False after a `halt` before the last row. The ledger's counts, and the findings about probes, are then unknown.
  bool complete = false;
  /// The ledger of a run that rejected, and went on past, every row that would stop it.
  Ledger ledger;

  [[nodiscard]] size_t count(Severity severity) const {
    return static_cast<size_t>(std::ranges::count(findings, severity, &Finding::severity));
  }
};

/// Reads all of a job's data under the memory cap, and writes no output and no store.
/// A fault in the data is a finding. For any other fault, it throws as `run` does.
[[nodiscard]] Audit check(const Job& job, const RunOptions& options = {});

/// Checks each step on what those before it would write, up to the first that would stop. To know that, it runs them,
/// and then discards their files and rolls back their transactions.
[[nodiscard]] Audit check(const StepList& list, const RunOptions& options = {});

}  // namespace tenon
