#pragma once

#include <span>

#include "core/mapping/mapping.hpp"
#include "parallel/runtime/engine.hpp"
#include "storage/source/reader.hpp"

// What a job takes by its shape alone, however few rows it has. Each is leased before it is allocated.

namespace tenon {

/// For an open source and the descriptions of its columns.
[[nodiscard]] size_t source_footprint(const Schema& schema);

/// For the descriptions of an output's columns, at most. `schemas` holds the main flow's and then each lookup's.
[[nodiscard]] size_t output_footprint(const OutputSpec& output, const Job& job, std::span<const Schema> schemas);

/// For the descriptions of both sides of a merge, and for their batches. `schema` is that of the changes.
[[nodiscard]] size_t merge_footprint(const Schema& schema);

/// For the batches of all the chunks in flight, beyond what the chunks' own shares allow for.
[[nodiscard]] size_t batch_footprint(const Mapping& mapping, const Engine& engine);

/// Adds to `lease` a copy, for each chunk in flight, of what expressions keep: their `state_bytes`.
void lease_regexes(Lease& lease, const Budget& budget, size_t state_bytes);
/// After that, and after all else that a job cannot do without, gives them more. Returns their `state_scale`.
[[nodiscard]] size_t widen_regexes(Lease& lease, const Budget& budget, size_t state_bytes);

/// Adds to `lease` what it takes to read these sources one at a time, and the libraries that they or `outputs` load.
/// Throws JobError where the cap is below the least for one of their formats.
void lease_formats(Lease& lease, Budget& budget, const std::vector<const Reader*>& readers,
                   std::span<const OutputSpec> outputs = {});

}  // namespace tenon
