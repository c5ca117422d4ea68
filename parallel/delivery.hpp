#pragma once

#include <memory>
#include <span>

#include "parallel/execution.hpp"
#include "storage/sink/sink.hpp"

namespace tenon {

/// The final pass: joins every row, writes it to the sinks that take it, and counts it in the ledger.
/// Throws DataError at the first reject that must be caught and is not, or when one of the job's limits is passed.
void deliver(Execution& execution, std::span<const std::unique_ptr<Sink>> sinks);

}  // namespace tenon
