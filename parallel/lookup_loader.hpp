#pragma once

#include <memory>

#include "core/join/lookup_state.hpp"
#include "parallel/feed.hpp"
#include "parallel/partitioner.hpp"

namespace tenon {

/// Reads a lookup's source into partitioned records, and so decides its plan.
///
/// The records stay in memory for as long as they and their index would fit. If they do to the end, `state` gets the
/// index and `lease` covers both. Otherwise they are in scratch.
[[nodiscard]] std::unique_ptr<Partitioner> load_lookup(Context& context, const Mapping& mapping, size_t lookup,
                                                       Feed& feed, LookupState& state, Lease& lease);

}  // namespace tenon
