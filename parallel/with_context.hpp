#pragma once

#include <functional>

#include "parallel/context.hpp"

namespace tenon {

/// What `now()` gives: the time that is `given`, or else the present. Throws JobError.
[[nodiscard]] Value start_time(const std::string& given);

/// Calls `work` on the threads and under the cap that `options` give. Its times go to `ledger`, even if it throws.
void with_context(const RunOptions& options, Ledger& ledger, const std::function<void(Context&)>& work);

}  // namespace tenon
