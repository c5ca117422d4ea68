#pragma once

#include "core/merge/spec.hpp"
#include "parallel/context.hpp"

namespace tenon {

[[nodiscard]] std::string output_path(const MergeSpec& spec);

/// Merges into a file, or into an empty dimension if it `is_new`, and publishes the result at `output_path`.
[[nodiscard]] MergeCounts merge_file(Context& context, const MergeSpec& spec, bool is_new, Value now);

}  // namespace tenon
