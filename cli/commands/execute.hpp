#pragma once

#include <functional>
#include <vector>

#include "cli/flags/command.hpp"
#include "tenon/steps.hpp"

namespace tenon {

/// Calls `work` with the options that the shared flags give. Meanwhile a terminal shows its progress, unless it
/// `writes_rows` to the same one, and an interrupt ends it cleanly. Afterwards it prints the warnings in `ledger`, to
/// which it adds one if the process has passed its memory cap.
void with_progress(const Arguments& arguments, bool writes_rows, Ledger& ledger,
                   const std::function<void(const RunOptions&)>& work);

/// Adds the flags that `execute` reads: `--ledger` and the shared ones.
void add_execute_flags(std::vector<Flag>& flags);

/// Adds `--report`, which `execute` reads too.
void add_report_flag(std::vector<Flag>& flags);

/// Makes a job and runs it. Prints its progress, warnings and ledger, and writes the `--ledger` and `--report` files.
/// A failure, even of `make_job`, is recorded in those files and then thrown as Error.
/// `ledger` is what is reported if the run never starts.
void execute(const Arguments& arguments, const std::function<StepList(const Arguments&)>& make_job, Ledger ledger = {});

}  // namespace tenon
