#include "parallel/join/flow_pass.hpp"

#include <algorithm>

namespace tenon {
namespace {

// Offsets within a chunk's buffers have 32 bits, and more would not make fan-out any faster.
constexpr size_t kMostShareBytes = 64 * kMiB;

}  // namespace

void FlowWorker::start(const Chunk& chunk) {
  position_ = {static_cast<uint32_t>(setup_.first_chunk + chunk.number), 0};
  portions_.reset();
  setup_.flow->start(chunk, setup_.feed.file_of(chunk));
  for (size_t lookup = 0; lookup < execution().lookups.size(); ++lookup) {
    const std::unique_ptr<AnswerRuns>& answers = execution().lookups[lookup].answers;
    if (AnswerStream* const stream = answers ? setup_.flow->answers(lookup) : nullptr) take(*answers, *stream);
  }
}

bool FlowWorker::work(bool alone) {
  do {
    if (portions_.empty() && !portions_.refill(setup_.flow->next(alone))) break;
    position_.row += portions_.take([&](Batch& batch) { consume(batch); }).size();
  } while (pending_bytes() < setup_.share);
  return portions_.empty() && setup_.flow->done();
}

uint64_t run_flow_pass(Execution& execution, const FlowPass& pass,
                       const std::function<std::unique_ptr<Worker>(FlowWorker::Setup)>& make_worker) {
  Engine& engine = execution.engine;
  const Mapping& mapping = execution.mapping;
  const size_t share = engine.buffer_bytes(std::min(engine.budget.for_joined_rows(), kMostShareBytes));
  uint64_t chunks = 0;
  const auto read = [&](Feed& feed, const std::function<std::unique_ptr<Flow>()>& make_flow) {
    run_pass(engine, feed, {.again = !pass.final, .speculative = !pass.final, .until = pass.until}, [&] {
      return make_worker({execution, feed, make_flow(), chunks, share});
    });
    chunks += feed.chunks();
  };

  std::vector<const LookupState*> states(mapping.lookups.size());
  std::vector<AnswerRuns*> answers;
  for (size_t lookup = 0; lookup < states.size(); ++lookup) {
    if (pass.through && !std::ranges::binary_search(*pass.through, lookup)) continue;
    states[lookup] = &execution.lookups[lookup].state;
    answers.push_back(execution.lookups[lookup].answers.get());
  }
  if (!pass.through) answers.push_back(execution.firsts.get());
  std::erase(answers, nullptr);
  for (AnswerRuns* const runs : answers) runs->start_pass(share / answers.size());
  execution.main->narrow_to(mapping.main.own_part(pass.through ? mapping.main.evaluated : execution.main_columns));
  read(*execution.main, [&] { return main_flow(mapping, states, execution.limits); });
  for (size_t lookup = 0; lookup < states.size() && !pass.through; ++lookup) {
    if (!mapping.lookups[lookup].has_tail()) continue;
    if (const LookupState& state = *states[lookup]; state.index && state.marks) state.index->mark_probed(*state.marks);
    read(*execution.lookups[lookup].feed,
         [&] { return tail_flow(mapping, lookup, *states[lookup], execution.limits); });
  }
  return chunks;
}

}  // namespace tenon
