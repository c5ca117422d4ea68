#pragma once

#include <memory>

#include "core/join/lookup_state.hpp"
#include "core/join/wanted_keys.hpp"
#include "parallel/feed.hpp"
#include "parallel/partitioner.hpp"

namespace tenon {

/// Reads a lookup's source into partitioned records.
///
/// The records stay in memory for as long as they and their index would fit. If they do to the end, `state` gets the
/// index and `lease` covers both. Otherwise they are in scratch. Rows that `wanted` rules out are left out, unless it
/// is null.
[[nodiscard]] std::unique_ptr<Partitioner> load_lookup(Context& context, const Mapping& mapping, size_t lookup,
                                                       Feed& feed, const WantedKeys* wanted, LookupState& state,
                                                       Lease& lease);

}  // namespace tenon
