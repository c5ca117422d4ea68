#pragma once

#include "parallel/execution.hpp"

namespace tenon {

/// Answers every probe of a lookup whose `rows` are in scratch, in three steps:
///
/// 1. Cut the partitions into slices that each fit one thread's memory.
/// 2. Pass over the main flow, and send each probe to the partitions of its key.
/// 3. Index each slice in turn, and write its answers in the order asked.
[[nodiscard]] std::unique_ptr<AnswerRuns> answer_spilled(Execution& execution, size_t lookup, const Partitioner& rows);

}  // namespace tenon
