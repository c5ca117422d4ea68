#pragma once

#include "core/merge/spec.hpp"
#include "parallel/context.hpp"

namespace tenon {

/// Merges into a store in one atomic step. It reads only the rows of the changed keys, unless the changes are a
/// snapshot, or the store's notes lack something that the merge must know of all its rows.
[[nodiscard]] MergeCounts merge_store(Context& context, const MergeSpec& spec, Value now);

}  // namespace tenon
