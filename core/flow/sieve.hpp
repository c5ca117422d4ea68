#pragma once

#include "core/join/wanted_keys.hpp"
#include "core/mapping/mapping.hpp"
#include "core/rows/statistics.hpp"

// A sieve lets a reader pass over rows that it has statistics for, such as a row group or a partition of Parquet. It
// does so only where the statistics prove what would have become of every one of them, so the ledger stays true.

namespace tenon {

/// Passes over rows that the source's `where` would all exclude. Empty if it has none. Both arguments must outlast it.
[[nodiscard]] Sieve where_sieve(const Mapping& mapping, const BoundSource& source);

/// Whether `key_sieve` can serve a lookup.
[[nodiscard]] bool can_sieve_keys(const BoundLookup& lookup);

/// Passes over rows that no probe asks for. The `at` of each entry must be the major of the first part of its key.
[[nodiscard]] Sieve key_sieve(const Mapping& mapping, const BoundLookup& lookup, const WantedKeys& wanted);

}  // namespace tenon
