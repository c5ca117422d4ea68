#include <fmt/format.h>

#include <algorithm>

#include "core/base/names.hpp"
#include "core/join/taker.hpp"
#include "parallel/join/prepare.hpp"

namespace tenon {
namespace {

// The probes of one partition then keep to a part of the index that stays in cache.
constexpr size_t kMostTakingPartitions = 64;

Taker make_taker(const Execution& execution, size_t lookup) {
  const LookupState& state = execution.lookups[lookup].state;
  return {execution.mapping, state.rules(execution.mapping.lookups[lookup]), state.domain, execution.limits,
          *state.marks,      execution.purpose == Purpose::inspect};
}

std::unique_ptr<AnswerRuns> start_taking(Execution& execution, size_t lookup, size_t runs) {
  execution.engine.begin_phase(fmt::format("take from {}", quote(execution.mapping.lookups[lookup].source.name)));
  return std::make_unique<AnswerRuns>(execution.engine, runs, execution.main->chunks(), execution.answer_memory());
}

/// Probes with different keys have no candidate in common, so their partitions take rows at the same time.
std::unique_ptr<AnswerRuns> take_from_index(Execution& execution, size_t lookup) {
  Engine& engine = execution.engine;
  LookupState& state = execution.lookups[lookup].state;
  const BoundLookup& rules = state.rules(execution.mapping.lookups[lookup]);
  const size_t memory = engine.budget.for_runs();
  const size_t most = std::min({Partitioner::most_partitions(engine, memory),
                                AnswerRuns::most_runs(execution.answer_memory()), kMostTakingPartitions});
  const size_t partitions = rules.row_key.empty() || rules.prefixed ? 1 : most;
  Partitioner probes(engine, memory, Partitioner::one_each(partitions), false);
  spill_probes(execution, lookup, probes);

  std::unique_ptr<AnswerRuns> answers = start_taking(execution, lookup, partitions);
  engine.run_tasks(partitions, engine.budget.threads(), [&](size_t /*thread*/, size_t partition) {
    Taker taker = make_taker(execution, lookup);
    AnswerPageWriter out = answers->writer();
    probes.for_each_page(partition, [&](std::string_view page) { taker.answer(*state.index, page, out); });
    out.flush();
    return probes.totals(partition).rows;
  });
  state.index.reset();
  answers->seal();
  return answers;
}

/// Goes through every probe's candidates, in main order.
std::unique_ptr<AnswerRuns> take_from_candidates(Execution& execution, size_t lookup, AnswerRuns& candidates) {
  std::unique_ptr<AnswerRuns> answers = start_taking(execution, lookup, 1);
  Taker taker = make_taker(execution, lookup);
  AnswerPageWriter out = answers->writer();
  AnswerStream stream;
  candidates.start_pass(execution.engine.buffer_bytes(execution.engine.budget.for_joined_rows()));
  for (uint32_t chunk = 0; chunk < execution.main->chunks(); ++chunk) {
    candidates.take(chunk, stream);
    taker.answer(chunk, stream, out);
    execution.engine.report(0, static_cast<double>(chunk) / static_cast<double>(execution.main->chunks()));
  }
  out.flush();
  answers->seal();
  return answers;
}

}  // namespace

std::unique_ptr<AnswerRuns> answer_once(Execution& execution, size_t lookup, const Partitioner& rows) {
  if (rows.holds()) return take_from_index(execution, lookup);
  std::unique_ptr<AnswerRuns> answers = answer_spilled(execution, lookup, rows);
  if (is_taken_by_key(execution.lookups[lookup].state.rules(execution.mapping.lookups[lookup]))) return answers;
  return take_from_candidates(execution, lookup, *answers);
}

}  // namespace tenon
