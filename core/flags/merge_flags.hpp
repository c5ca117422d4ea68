#pragma once

#include <vector>

#include "core/flags/flags.hpp"
#include "tenon/merge.hpp"

namespace tenon {

/// The flags that describe a merge, which leaves out those that all commands share.
[[nodiscard]] std::vector<Flag> merge_flags();

/// What they ask for. Throws JobError.
[[nodiscard]] MergeSpec read_merge(const Arguments& arguments);

}  // namespace tenon
