#pragma once

#include <cstdint>
#include <string>

#include "parallel/join/flow_pass.hpp"
#include "tenon/explain.hpp"

// What `explain` does before and after the engine has joined the row.

namespace tenon {

/// Finds the main row that `spec` means, describes it in `explanation`, and ends the main flow with it.
///
/// Only if `with_earlier` do the rows before it stay.
/// Throws JobError where there is no such file or row.
void narrow_main_flow(Execution& execution, const ExplainSpec& spec, bool with_earlier, Explanation& explanation);

/// Whether a chunk of that flow is the last, which holds the row and no other.
[[nodiscard]] bool holds_main_row(const Execution& execution, const Chunk& chunk);

/// Collects the first `limit` different probes that the main row makes of a lookup, and reads the lookup once more to
/// find the status of each row that has one of their keys. The lookups must have been prepared.
/// `store` is the one that the lookup was read from, if any.
[[nodiscard]] ExplainedLookup explain_lookup(Execution& execution, size_t lookup,
                                             const std::shared_ptr<const Store>& store, size_t limit);

}  // namespace tenon
