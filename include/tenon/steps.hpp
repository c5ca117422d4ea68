#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tenon/job_file.hpp"
#include "tenon/merge.hpp"
#include "tenon/run.hpp"

namespace tenon {

/// Statements to execute in the transaction that the steps have on a database.
struct SqlSpec {
  std::string database;  ///< With `${...}` still in place. If it is empty, the step is skipped.
  std::string sql;       ///< Likewise, so that params can be bound.
  Params params{};
};

/// A path in it may start with `${temp}`, a folder that lasts for the run. A merge with no `output` works in place.
struct JobStep {
  std::string name;  ///< Empty only for a job that is run by itself.
  std::variant<Job, MergeSpec, SqlSpec> work;
};

/// Steps that run in order. Each sees what the earlier ones wrote, and nobody else does until all have succeeded.
struct StepList {
  std::vector<JobStep> steps;
  // These two are for the ledger. Each step has the params that it uses.
  std::string file{};
  Params params{};
};

/// The list that runs one job by itself.
[[nodiscard]] StepList as_steps(Job job);

/// Reads and validates a file of `[[step]]`s, and the job files that it names. Any other job gives `as_steps` of
/// itself. Throws as `parse_job` does.
[[nodiscard]] StepList load_steps(const std::filesystem::path& file, const Pairs& params = {});

/// Checks all that needs no source to be opened. Throws JobError for the first fault.
void validate(const StepList& list);

/// Runs the steps under one cap and with one `now()`, and then publishes what they wrote. Otherwise it is as for a job.
void run(const StepList& list, const RunOptions& options, Ledger& ledger);

}  // namespace tenon
