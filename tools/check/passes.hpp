#pragma once

#include <span>

#include "parallel/join/final_pass.hpp"
#include "parallel/spill/sorter.hpp"
#include "tools/check/decimal_keys.hpp"

// The passes that an audit makes over the job's sources. After a DataError, neither `sorter` nor what the pass has
// added to `shares` is of any use.

namespace tenon {

/// Makes the final pass of a prepared job, going on past the rejects that would stop a run, and counts rejects, misses
/// and fan-out. The misses that only the lookup's rows can explain go to `sorter`.
void dry_run(Execution& execution, const Sinks& sinks, const DecimalKeys& decimal_keys, Sorter& sorter,
             WorkerStats& shares);

/// Gives `sorter` an entry for each row of a lookup that a probe could match, and counts the others. Leaves the kind of
/// the lookup's bounds in its state.
void list_rows(Execution& execution, size_t lookup, const DecimalKeys& decimal_keys, Sorter& sorter,
               WorkerStats& shares);

/// Fills in the text of `rows`, all of which are of this lookup. Reads only as far as it must.
void describe_rows(Execution& execution, size_t lookup, std::span<RowRef* const> rows);

}  // namespace tenon
