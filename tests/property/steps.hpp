#pragma once

#include <string>

#include "tests/property/model.hpp"
#include "tests/support/folder.hpp"

// Each writes job files to `folder`, and returns a list of steps whose outputs are those of `job`. Its step `kJobStep`
// runs that job.

namespace tenon::test {

inline constexpr const char* kJobStep = "job";

/// Runs the job twice, so the second run meets the files and stores that the first has not yet published.
[[nodiscard]] std::string twice_as_steps(const Job& job, const Folder& folder);

/// Whether SQLite's ODBC driver is installed, and this build can load it.
[[nodiscard]] bool can_use_sqlite();

/// Has the job write to tables in SQLite, which later steps copy to its files. Each lookup that can be is loaded into a
/// table first, and asked for `${keys...}`. The tables do not keep empty text apart from null in a column with a type.
[[nodiscard]] std::string through_sqlite(Job job, const Scenario& scenario, const Prediction& expected,
                                         const Folder& folder);

}  // namespace tenon::test
