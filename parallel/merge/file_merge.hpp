#pragma once

#include "core/merge/spec.hpp"
#include "parallel/context.hpp"

namespace tenon {

[[nodiscard]] std::string output_path(const MergeSpec& spec);

/// Merges into a file, or with `--create` into none, and publishes the result at `spec.output`.
[[nodiscard]] MergeCounts merge_file(Context& context, const MergeSpec& spec, Value now);

}  // namespace tenon
