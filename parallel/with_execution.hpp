#pragma once

#include <functional>

#include "parallel/execution.hpp"

namespace tenon {

/// Opens the sources of `job`, binds it to their columns, and calls `work` as `with_context` would.
///
/// `ledger` must be new. By then it has an empty entry for each lookup and output. No row has been read, and nothing
/// has been written.
void with_execution(const Job& job, const RunOptions& options, Ledger& ledger,
                    const std::function<void(Execution&)>& work);

}  // namespace tenon
