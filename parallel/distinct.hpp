#pragma once

#include "parallel/execution.hpp"

namespace tenon {

/// Finds the rows that an output's `distinct` keeps, much as a spilled lookup is answered: a pass over the joined rows
/// partitions their keys, and each partition then says which positions had a key first.
[[nodiscard]] std::unique_ptr<AnswerRuns> find_firsts(Execution& execution, size_t output);

}  // namespace tenon
