#pragma once

#include <span>

#include "core/mapping/mapping.hpp"
#include "parallel/context.hpp"

// What a job takes by its shape alone, however few rows it has. Each is leased before it is allocated.

namespace tenon {

/// For an open source and the descriptions of its columns.
[[nodiscard]] size_t source_footprint(const Schema& schema);

/// For the descriptions of an output's columns, at most. `schemas` holds the main flow's and then each lookup's.
[[nodiscard]] size_t output_footprint(const OutputSpec& output, const Job& job, std::span<const Schema> schemas);

/// For the batches of all the chunks in flight, beyond what their tokens' shares allow for.
[[nodiscard]] size_t batch_footprint(const Mapping& mapping, const Context& context);

}  // namespace tenon
