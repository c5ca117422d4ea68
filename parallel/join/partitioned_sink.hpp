#pragma once

#include <memory>

#include "parallel/runtime/engine.hpp"
#include "storage/sink/sink.hpp"

namespace tenon {

/// The sink of an output that has `partition_by`. It works in three steps:
///
/// 1. Encoders group each chunk's rows by partition, and `write` gives the groups to a Sorter.
/// 2. `prepare` reads them back in order, and writes each partition through an ordinary sink. A thread has one open.
/// 3. A PartitionFolder puts them all in place.
///
/// A `dry` one only refuses what that would, as `open_dry_sink` does. The first four arguments must outlive it.
[[nodiscard]] std::unique_ptr<Sink> open_partitioned_sink(Engine& engine, const OutputSpec& output, const Job& job,
                                                          const Schema& schema, const WriteLimits& limits, bool dry);

}  // namespace tenon
