#pragma once

#include "core/join/taker.hpp"
#include "parallel/spill/answer_runs.hpp"
#include "parallel/spill/slices.hpp"

namespace tenon {

/// Answers all the probes of a slice's partition, which does not fit in `memory`, for a lookup that is taken by key.
void take_by_sorting(Engine& engine, const Slice& slice, size_t memory, Taker& taker, AnswerRuns& answers);

}  // namespace tenon
