#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/flow/flow.hpp"
#include "parallel/answer_runs.hpp"
#include "parallel/partitioner.hpp"
#include "parallel/pipeline.hpp"

namespace tenon {

/// A job on its way through the phases of a run: its sources, and what each phase has left for the later ones.
struct Execution {
  Context& context;
  Mapping mapping;
  std::vector<std::unique_ptr<Feed>> feeds;  ///< By table.
  Lease lease;

  // By lookup.
  std::vector<LookupState> states{};
  std::vector<std::unique_ptr<Partitioner>> resident_rows{};
  std::vector<std::unique_ptr<AnswerRuns>> answers{};
  /// By output: for `distinct`, the rows that are the first of their kind.
  std::vector<std::unique_ptr<AnswerRuns>> firsts{};

  /// What the pages of one more AnswerRuns may take.
  [[nodiscard]] size_t answer_memory() const;
};

/// The start of any worker that pulls joined rows: a flow, and the spilled answers that it needs for each chunk.
class FlowWorker : public Worker {
 public:
  struct Setup {
    Execution& execution;
    Feed& feed;
    std::unique_ptr<Flow> flow;
    uint64_t first_chunk;  ///< Chunks of a tail are numbered on from those before it.
    size_t share;          ///< What the worker may hold for a chunk, of answers and of what it makes.
  };

  explicit FlowWorker(Setup setup) : setup_(std::move(setup)), part_(setup_.execution.mapping) {}

  void start(Chunk& chunk) override;
  bool work(bool alone) override;

 protected:
  /// If it throws TooMuchText it must have kept nothing of the batch, and then gets the same rows in smaller ones.
  virtual void consume(Batch& batch) = 0;
  /// What `consume` has made since the last `commit`.
  [[nodiscard]] virtual size_t pending_bytes() const = 0;

  /// Takes this chunk's entries from `runs`.
  void take(AnswerRuns& runs, AnswerStream& stream) { runs.take(chunk_, allowance_, stream); }

  [[nodiscard]] Execution& execution() const { return setup_.execution; }
  [[nodiscard]] const Flow& flow() const { return *setup_.flow; }
  [[nodiscard]] size_t share() const { return setup_.share; }
  [[nodiscard]] uint32_t chunk_number() const { return chunk_; }

 private:
  void consume_part();

  Setup setup_;
  uint32_t chunk_ = 0;
  size_t allowance_ = 0;

  Batch* batch_ = nullptr;  // the one that is being consumed
  size_t consumed_ = 0;
  size_t most_rows_ = 0;  // at a time, in this chunk
  Batch part_;
};

using MakeFlowWorker = std::function<std::unique_ptr<Worker>(FlowWorker::Setup)>;

/// A speculative pass over the main flow through some of the lookups. Returns the number of chunks.
uint64_t pass_through(Execution& execution, std::span<const size_t> lookups, const MakeFlowWorker& make);

/// A pass over every joined row: the main flow through all lookups, and then their tails. Returns the number of chunks.
uint64_t pass_over_all(Execution& execution, bool final, const MakeFlowWorker& make);

}  // namespace tenon
