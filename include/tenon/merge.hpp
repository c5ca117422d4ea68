#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tenon/run.hpp"

namespace tenon {

/// A merge, with a field for each flag of `tenon merge`. An empty text means that the flag was not given.
struct MergeSpec {
  SourceSpec dimension{.name = "dimension"};  ///< Its one path is a file or a store.
  SourceSpec changes{.name = "changes"};      ///< Files, or rows in memory. Its `where` is `--where`.
  std::string output;                         ///< Where a file is rewritten to; by default standard output.
  std::optional<Dialect> output_dialect;      ///< Absent to keep the dimension's own.
  std::string delta;
  Pairs types;  ///< Column of either source, and the spelling of its type.

  std::vector<std::string> key;  ///< Each is `COLUMN`, or `DIMENSION_COLUMN=CHANGES_COLUMN`.
  std::string at;                ///< The time of a snapshot, and of every change unless `at_column` holds each one's.
  std::string at_column;
  std::string sequence;
  std::string from = "valid_from";
  std::string until;  ///< With no `through` either, it is `valid_to`, and is refused if it looks inclusive.
  std::string through;
  std::string open_end;
  std::string first_from;  ///< A time, or `open`.
  std::string surrogate;
  std::string current_flag;
  std::string version_column;
  std::string inferred;
  std::string changed_at;  ///< A column, by default `changed_at`, or `none`.
  std::vector<std::string> overwrite;
  std::vector<std::string> keep;
  Pairs previous;  ///< A column, and the one that holds its previous value.
  std::vector<std::string> ignore;
  std::string deleted;  ///< An expression.

  bool create = false;
  bool add_columns = false;
  bool partial = false;
  bool infer = false;
  bool late = false;
  bool snapshot = false;
  MissLimit max_closed{.amount = 20, .percent = true};
  Params params{};  ///< For its expressions, as in a job.
};

/// Throws JobError for flags that are missing or that contradict each other.
void validate(const MergeSpec& spec);

/// Folds changes into a dimension: a file, which is rewritten to `spec.output`, or a store, which is updated in place.
/// Throws as `run` does, and then leaves both, and the delta, as they were. `ledger` gets the whole account.
MergeCounts merge(const MergeSpec& spec, const RunOptions& options, Ledger& ledger);

}  // namespace tenon
