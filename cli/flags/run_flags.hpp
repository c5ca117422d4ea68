#pragma once

#include <vector>

#include "cli/flags/command.hpp"
#include "core/steps/steps.hpp"
#include "tenon/run.hpp"

// The flags that say which job to run, and with what resources.

namespace tenon {

/// Adds the flags that every command takes: `--memory`, `--threads`, `--temp`, `--now` and `--quiet`.
void add_shared_flags(std::vector<Flag>& flags);

/// Reads those flags, and lets the process have as many threads as they ask for. Throws JobError.
[[nodiscard]] RunOptions read_run_options(const Arguments& arguments);

/// Reads a size such as `512MiB` or `1.5G`. A bare number is in MiB. Throws JobError.
[[nodiscard]] size_t parse_size(std::string_view text);

/// Adds `--shard` and `--split`, which `read_run_options` reads too.
void add_shard_flags(std::vector<Flag>& flags);

/// Adds the `JOB` argument and `--set`.
void add_job_file_flags(std::vector<Flag>& flags);

/// Reads the job that those name. Throws JobError.
[[nodiscard]] StepList read_job_file(const Arguments& arguments);
/// The same, for a command whose own flags do not give the cap.
[[nodiscard]] StepList read_job_file_under(const RunOptions& options, const Arguments& arguments);

}  // namespace tenon
