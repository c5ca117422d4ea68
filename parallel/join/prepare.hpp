#pragma once

#include "core/join/wanted_keys.hpp"
#include "parallel/join/flow_pass.hpp"
#include "parallel/spill/partitioner.hpp"

// The passes that come before the final one. `prepare` makes them all, and each of its steps has a file of its own.

namespace tenon {

/// Leaves each lookup ready to be probed: as an index in memory, or as the answers to every probe that it will get.
/// On the way it builds stores and chooses each lookup's plan. Then it finds the rows that each `distinct` keeps.
void prepare(Execution& execution);

/// How a lookup's source is narrowed to the keys that are wanted.
enum class Narrowed : uint8_t {
  as_read,     ///< It is read whole, and the other rows are dropped.
  by_seeking,  ///< It is a store, which gives only the rows of those keys, and of their `at`.
};

struct DirectPlan {
  std::shared_ptr<const WantedKeys> wanted;  ///< Null where the lookup does not take the plan.
  Narrowed narrowed = Narrowed::as_read;
};

/// Decides whether a lookup takes the direct plan, and if so finds the keys that the main flow will ask of it, which
/// it adds to `lease`.
///
/// The plan is a semi-join: one more pass over the main flow collects its keys, and the lookup's source is then
/// narrowed to them. What is left is loaded like any lookup, so a poor guess costs that pass and nothing more. The pass
/// stops as soon as the main flow proves too long or its keys too many, which is how a pipe is judged.
[[nodiscard]] DirectPlan plan_direct(Execution& execution, size_t lookup, std::optional<uint64_t> lookup_bytes,
                                     Narrowed narrowed, Lease& lease);

/// The direct plan of a lookup whose query has `${keys.COLUMN}`; returns false for any other. One pass over the main
/// flow sorts its keys, however many. The query then runs for them, and the lookup's feed keeps the rows.
[[nodiscard]] bool ask_for_keys(Execution& execution, size_t lookup);

/// Reads a lookup's feed into partitioned records, less those that `direct` rules out, and enters its plan in the
/// ledger.
///
/// The records stay in memory for as long as they and their index would fit. If they do to the end, the lookup's state
/// gets the index, unless it has `match = "once"`. Otherwise they are in scratch.
[[nodiscard]] std::unique_ptr<Partitioner> load_lookup(Execution& execution, size_t lookup, const DirectPlan& direct);

/// Answers every probe of a lookup whose `rows` are in scratch, in three steps:
///
/// 1. Pass over the main flow, and send each probe to the partition of its key.
/// 2. Cut the partitions into slices that each fit one thread's memory.
/// 3. Index each slice in turn, and write its answers in the order asked.
[[nodiscard]] std::unique_ptr<AnswerRuns> answer_spilled(Execution& execution, size_t lookup, const Partitioner& rows);

/// The first of those steps: fills and finishes `probes`.
void spill_probes(Execution& execution, size_t lookup, Partitioner& probes);

/// Answers every probe of a lookup with `match = "once"`, whether or not its `rows` are in memory. An answer depends on
/// the earlier ones, so each is found here, just once, and later passes read it as that of a spilled lookup.
[[nodiscard]] std::unique_ptr<AnswerRuns> answer_once(Execution& execution, size_t lookup, const Partitioner& rows);

/// The rows that each output's `distinct` keeps. One pass over the joined rows partitions the keys of them all, and
/// each slice of those then says which row had a key first.
[[nodiscard]] std::unique_ptr<AnswerRuns> find_firsts(Execution& execution);

}  // namespace tenon
