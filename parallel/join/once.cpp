#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "core/base/names.hpp"
#include "core/join/taker.hpp"
#include "parallel/join/prepare.hpp"

namespace tenon {
namespace {

Taker make_taker(const Execution& execution, size_t lookup) {
  const LookupState& state = execution.lookups[lookup].state;
  return {execution.mapping, state.rules(execution.mapping.lookups[lookup]), state.domain, execution.limits,
          *state.marks,      execution.purpose == Purpose::inspect};
}

std::unique_ptr<AnswerRuns> start_taking(Execution& execution, size_t lookup, size_t runs) {
  execution.engine.begin_phase(fmt::format("take from {}", quote(execution.mapping.lookups[lookup].source.name)));
  return std::make_unique<AnswerRuns>(execution.engine, runs, execution.main->chunks(), execution.answer_memory());
}

/// Probes with different keys have no candidate in common, so their buckets take rows at the same time. Each indexes
/// its own partitions of `rows` just before, which leaves those in cache.
std::unique_ptr<AnswerRuns> take_from_memory(Execution& execution, size_t lookup, const Partitioner& rows) {
  Engine& engine = execution.engine;
  const BoundLookup& rules = execution.lookups[lookup].state.rules(execution.mapping.lookups[lookup]);
  const size_t memory = engine.budget.for_runs();
  const size_t most = std::min(
      {Partitioner::most_partitions(engine, memory), AnswerRuns::most_runs(execution.answer_memory()), rows.buckets()});
  const size_t buckets = rules.prefixed ? 1 : most;
  std::vector<uint16_t> bucket_of(rows.buckets());
  for (size_t partition = 0; partition < bucket_of.size(); ++partition) {
    bucket_of[partition] = static_cast<uint16_t>(partition * buckets / bucket_of.size());
  }
  Partitioner probes(engine, memory, bucket_of, false);
  spill_probes(execution, lookup, probes);

  std::unique_ptr<AnswerRuns> answers = start_taking(execution, lookup, buckets);
  std::deque<SliceIndex> indexes;
  while (indexes.size() < engine.budget.threads()) indexes.emplace_back(search_of(rules), engine.hasher);
  engine.run_tasks(buckets, indexes.size(), [&](size_t thread, size_t bucket) {
    std::vector<uint64_t> counts(bucket_of.size());
    for (size_t partition = 0; partition < counts.size(); ++partition) {
      if (bucket_of[partition] == bucket) counts[partition] = rows.totals(partition).rows;
    }
    SliceIndex& index = indexes[thread];
    index.reset(counts);
    for (uint32_t partition = 0; partition < counts.size(); ++partition) {
      if (bucket_of[partition] == bucket) index.build(partition, rows.held(partition));
    }
    Taker taker = make_taker(execution, lookup);
    AnswerPageWriter out = answers->writer();
    probes.for_each_page(bucket, [&](std::string_view page) { taker.answer(index, page, out); });
    out.flush();
    return probes.totals(bucket).rows;
  });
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
  if (rows.holds()) return take_from_memory(execution, lookup, rows);
  std::unique_ptr<AnswerRuns> answers = answer_spilled(execution, lookup, rows);
  if (is_taken_by_key(execution.lookups[lookup].state.rules(execution.mapping.lookups[lookup]))) return answers;
  return take_from_candidates(execution, lookup, *answers);
}

}  // namespace tenon
