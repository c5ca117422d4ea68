#pragma once

#include <memory>

#include "core/join/wanted_keys.hpp"
#include "parallel/execution.hpp"

namespace tenon {

/// Decides whether a lookup takes the direct plan, and if so returns the keys that the main flow will ask of it.
///
/// The plan is a semi-join: one more pass over the main flow collects its keys, and the lookup's source is then
/// narrowed to them. What is left is loaded like any lookup, so a poor guess costs that pass and nothing more. The pass
/// stops as soon as the main flow proves too long or its keys too many, which is how a pipe is judged.
///
/// `indexed` says that the source is a store that can seek by key and `at`; any other can only drop rows as it is read.
[[nodiscard]] std::shared_ptr<const WantedKeys> plan_direct(Execution& execution, size_t lookup,
                                                            std::optional<uint64_t> lookup_bytes, bool indexed);

}  // namespace tenon
