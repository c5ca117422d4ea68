#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/join/lookup_state.hpp"
#include "parallel/runtime/pass.hpp"
#include "parallel/spill/answer_runs.hpp"
#include "parallel/spill/partitioner.hpp"

namespace tenon {

/// What to read for a lookup that has both a source of its own and a `store` to keep it in.
enum class StorePolicy : uint8_t {
  build,          ///< The store, built first if it is missing or stale.
  must_be_fresh,  ///< The store. If it is missing or stale, that is an error.
  only_merged,    ///< The source, unless the store has been merged into and so holds rows that the source lacks.
};

/// A run may read typed columns, and pass over rows by their statistics. What inspects a job sees every row, as text.
enum class Purpose : uint8_t { inspect, run };

/// One lookup of an Execution. `prepare` leaves it with either `rows` or `answers`.
struct PreparedLookup {
  /// Its source. It is closed once the rows have been fetched from a store by their keys.
  std::unique_ptr<Feed> feed;
  bool kept = false;  ///< Whether it reads a `store` that is built from a source of its own.
  bool store_chosen = false;
  std::shared_ptr<const Store> store{};  ///< Once chosen, the store that its rows come from, if they do.
  bool as_file = false;                  ///< Whether `feed` gives every row in file order, even if that is a store's.
  LookupState state{};
  std::unique_ptr<Partitioner> rows{};    ///< Where it stays in memory: what `state.index` points into.
  std::unique_ptr<AnswerRuns> answers{};  ///< Where it was spilled: the answer to every probe that it will get.
};

/// A job on its way through the phases of a run: its open sources, its plan, and what each phase leaves for the next.
class Execution {
 public:
  /// Opens the job's sources, binds it to their columns, and gives the ledger an entry for each lookup and output.
  /// It reads no row and writes nothing. `adapt` may change the mapping before that is fixed for good.
  Execution(Engine& run_engine, const Job& run_job, StorePolicy policy, const std::function<void(Mapping&)>& adapt = {},
            Purpose its_purpose = Purpose::inspect);

  [[nodiscard]] Feed& feed(TableId table) const { return table == kMainTable ? *main : *lookups[table - 1].feed; }
  /// The store that a lookup reads, or null if it reads its source. The first call decides by the policy, so that all
  /// phases see one generation.
  [[nodiscard]] std::shared_ptr<const Store> store_of(size_t lookup);
  /// Makes a lookup read every row in file order, even if that is from a store in which it could seek.
  void read_as_file(size_t lookup);
  /// The lookup's feed, for `scan_lookup`.
  [[nodiscard]] LookupSource source_of(size_t lookup, LookupLedger& counts);
  /// The earlier lookups, which must be prepared, that a pass has to run to make the probes of `lookup`.
  [[nodiscard]] std::vector<size_t> lookups_before(size_t lookup) const;
  /// What the pages of one more AnswerRuns may take.
  [[nodiscard]] size_t answer_memory() const;

  Engine& engine;
  const Job& job;
  const Purpose purpose;
  /// Whether sources that have typed columns give those. That pays only if some output takes them.
  const bool typed;
  Lease lease;
  std::unique_ptr<Feed> main;
  std::vector<PreparedLookup> lookups;
  const Mapping mapping;
  BatchLimits limits;
  /// The used columns of the main flow, less those that only outputs need and that they fetch for themselves.
  std::vector<bool> main_columns = mapping.main.used;
  /// For each output, and each of its columns up to the last such: the main flow's column that its sink fetches.
  std::vector<std::vector<std::optional<uint32_t>>> fetched;
  /// For the outputs that have `distinct`, if any do: the rows that are the first of their kind.
  std::unique_ptr<AnswerRuns> firsts;
  /// If `count_ahead` has run: for each output that uses `_seq`, how many rows it gets before each chunk.
  std::vector<std::vector<uint64_t>> rows_before;

 private:
  [[nodiscard]] Mapping open(const std::function<void(Mapping&)>& adapt);
  [[nodiscard]] std::shared_ptr<const Store> choose_store(size_t lookup);

  StorePolicy policy_;
};

}  // namespace tenon
