#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/flow/flow.hpp"
#include "core/flow/stage.hpp"
#include "parallel/join/execution.hpp"

// Passes over joined rows: the main flow as it comes out of some or all of the lookups.

namespace tenon {

/// The base of any worker that takes joined rows. It gives each chunk's spilled answers to a flow, and pulls its
/// batches.
class FlowWorker : public Worker {
 public:
  struct Setup {
    Execution& execution;
    Feed& feed;
    std::unique_ptr<Flow> flow;
    uint64_t first_chunk;  ///< Chunks of a tail are numbered on from those before it.
    size_t share;          ///< What the worker may hold for a chunk, of answers and of what it makes.
  };

  explicit FlowWorker(Setup setup) : setup_(std::move(setup)) {}

  void start(const Chunk& chunk) override;
  bool work(bool alone) override;

 protected:
  /// If it throws TooMuchText it must have kept nothing of the batch, and then gets the same rows in smaller ones.
  virtual void consume(Batch& batch) = 0;
  /// What `consume` has made since the last `commit`.
  [[nodiscard]] virtual size_t pending_bytes() const = 0;

  /// Takes this chunk's entries from `runs`.
  void take(AnswerRuns& runs, AnswerStream& stream) const { runs.take(position_.chunk, stream); }

  [[nodiscard]] Execution& execution() const { return setup_.execution; }
  [[nodiscard]] const Flow& flow() const { return *setup_.flow; }
  [[nodiscard]] size_t share() const { return setup_.share; }
  /// That of the first row of the batch that is being consumed.
  [[nodiscard]] Position position() const { return position_; }

 private:
  Setup setup_;
  Position position_;
  Portions portions_;
};

/// Which joined rows a pass reads.
struct FlowPass {
  /// The lookups to join, ascending. Absent for all of them, followed by the tails of right and full joins.
  std::optional<std::vector<size_t>> through{};
  bool final = false;             ///< Any other pass is `speculative`, and may be followed by another.
  std::function<bool()> until{};  ///< As in a Pass.
};

/// Returns the number of chunks.
uint64_t run_flow_pass(Execution& execution, const FlowPass& pass,
                       const std::function<std::unique_ptr<Worker>(FlowWorker::Setup)>& make_worker);

/// The same, with a worker that gives `steps` each batch and the position of its first row.
template <typename State>
uint64_t scan_joined(Execution& execution, const FlowPass& pass, const Steps<State, Batch&, Position>& steps) {
  struct Scanner final : FlowWorker {
    Scanner(Setup setup, const Steps<State, Batch&, Position>& given)
        : FlowWorker(std::move(setup)), steps(given), state(given.make()) {}

    void start(const Chunk& chunk) override {
      wanted = steps.start(state, chunk);
      FlowWorker::start(chunk);
    }
    bool work(bool alone) override { return !wanted || FlowWorker::work(alone); }
    void consume(Batch& batch) override { steps.each(state, batch, position()); }
    [[nodiscard]] size_t pending_bytes() const override { return steps.pending(state); }
    void commit(bool /*last*/, Deferred& deferred) override { steps.commit(state, deferred); }

    const Steps<State, Batch&, Position>& steps;
    State state;
    bool wanted = false;
  };
  return run_flow_pass(execution, pass,
                       [&](FlowWorker::Setup setup) { return std::make_unique<Scanner>(std::move(setup), steps); });
}

}  // namespace tenon
