#pragma once

#include <memory>
#include <span>
#include <vector>

#include "parallel/runtime/engine.hpp"
#include "tenon/merge.hpp"

namespace tenon {

/// Where a merge into a file writes: its `output`, or else standard output.
[[nodiscard]] std::string output_path(const MergeSpec& spec);
/// What a merge reads and writes, as a job has them: the changes as its main flow, the dimension as its lookup, and as
/// its outputs the rewritten file, unless the dimension is a store or a table, and then any delta.
[[nodiscard]] Job files_of(const MergeSpec& spec);

/// Merges under an engine, which is left to publish the result. `spec` must be valid.
void merge_under(Engine& engine, MergeSpec spec);

class Merger;

/// The sink for `--delta`, or null. Throws JobError if that is one of `inputs`.
[[nodiscard]] std::unique_ptr<Sink> open_delta(Engine& engine, const MergeSpec& spec, Schema schema,
                                               const std::vector<std::span<const Part>>& inputs);
void write_delta(Engine& engine, const Merger& merger, Sink& delta);

/// Merges into a file, or into an empty dimension if it `is_new`, and leaves the result pending at `output_path`.
void merge_file(Engine& engine, const MergeSpec& spec, bool is_new);

/// Merges into a store in one atomic step. It reads only the rows of the changed keys, unless the changes are a
/// snapshot, or the store's notes lack something that the merge must know of all its rows.
void merge_store(Engine& engine, const MergeSpec& spec);

/// Merges into a table, in the run's transaction on its database. Where it can, it fetches only a summary of the table
/// and the rows of the changed keys. It writes only the edited rows and the new ones.
void merge_table(Engine& engine, const MergeSpec& spec);

}  // namespace tenon
