#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tenon/run.hpp"
#include "tenon/steps.hpp"

namespace tenon {

/// What became of a lookup row that has a probe's key. The first three are candidates: they pass range and condition.
enum class RowStatus : uint8_t {
  matched,
  outranked,        ///< `match` chose another candidate.
  candidate,        ///< None was chosen: the probe was ambiguous, or the condition raised an error on another row.
  condition_error,  ///< The first row on which the condition could not be computed.
  taken,            ///< Under `once`, an earlier probe took it.
  shorter_prefix,   ///< A row with a longer prefix passed too.
  too_far,          ///< It is the closest, but further away than `within`.
  superseded,       ///< In an as-of lookup, another row is closer.
  condition_false,  ///< The condition is false or null.
  ended,            ///< Its range ended before the probe's `at`.
  not_started,      ///< Its range starts after the probe's `at`. Under `next`, it is before `at`.
  empty_interval,
  excluded,  ///< By the lookup's `where`.
  malformed,
};

/// A lookup row that has a probe's key.
struct LookupRow {
  RowStatus status = RowStatus::matched;
  std::string place;               ///< Its file and line, as messages give them.
  std::vector<std::string> cells;  ///< One for each of `ExplainedLookup::columns`.
  std::string message;             ///< The error of its condition, or why it is malformed.
  bool tied = false;               ///< Whether it was outranked by file order alone.
};

/// One search of a lookup. After a fan-out, a main row may make several.
struct ExplainedProbe {
  std::string key;     ///< With its `at`, as messages give them.
  uint64_t times = 0;  ///< How many joined rows made this same probe.
  Miss miss = Miss::none;
  Counts<RowStatus::malformed> counts;  ///< Of all rows that have the key, listed or not.
  std::vector<LookupRow> rows;          ///< In order of status, and then those that came nearest to matching first.
};

struct ExplainedLookup {
  std::vector<std::string> columns;  ///< The few that are shown of each row, such as its range and `order_by`.
  std::vector<ExplainedProbe> probes;
  uint64_t other_probes = 0;  ///< Those that the limit left out.
  Pairs plan;                 ///< How the condition is tested, and the parts of it that are tested so.
};

/// What an output did with a joined row that was offered to it.
struct OutputResult {
  /// `filtered` is by the output's `where`, and `duplicate` by its `distinct`.
  enum class Status : uint8_t { written, filtered, duplicate };

  size_t output = 0;  ///< An index into the job's outputs.
  Status status = Status::written;
  Pairs cells;  ///< Names and values, if it is written.
};

/// One of the rows that a main row became.
struct JoinedRow {
  uint64_t number = 0;  ///< From 1.
  Fate fate = Fate::delivered;
  std::string lookup;  ///< The one that rejected it, if one did.
  std::string message;
  bool stops_run = false;  ///< Whether it is a reject that must be caught, and is not.
  Pairs vars;
  std::vector<OutputResult> outputs;
};

/// The way of one main row through a job. Lists are cut at `ExplainSpec::limit`, and long values are cut too.
struct Explanation {
  std::string file;
  uint64_t line = 0;                     ///< On which the row starts.
  uint64_t row = 0;                      ///< Its number in the main flow, from 1.
  Pairs cells;                           ///< Names and values. Empty where the row could not be cut into cells.
  std::string raw;                       ///< Its text, only where `cells` is empty.
  std::vector<ExplainedLookup> lookups;  ///< One for each of the job's.
  uint64_t joined_rows = 0;              ///< How many there are, listed or not.
  std::vector<JoinedRow> joined;
  Ledger ledger;  ///< Counts this main row alone, and all rows of the lookups.
};

/// Which main row to explain. The fields are the flags of `tenon explain`.
struct ExplainSpec {
  uint64_t line = 0;    ///< From 1. A header counts as a line.
  std::string file;     ///< May be empty where the main flow has only one.
  size_t limit = 10;    ///< How many of each kind to list: probes, lookup rows of one status, joined rows of one fate.
  std::string where{};  ///< Instead of `line`: a test on the main flow's columns. The first row to pass it is meant.
  std::string step{};   ///< May be empty where only one step is a job.
};

/// Follows one main row through a job, under the memory cap. It writes no output and changes no store.
/// Throws JobError where there is no such row, and otherwise as `run` does.
[[nodiscard]] Explanation explain(const Job& job, const RunOptions& options, const ExplainSpec& spec);

/// The same for one step, after running those before it as `check` does.
[[nodiscard]] Explanation explain(const StepList& list, const RunOptions& options, const ExplainSpec& spec);

}  // namespace tenon
