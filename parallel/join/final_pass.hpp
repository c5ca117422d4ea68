#pragma once

#include <memory>
#include <span>

#include "core/flow/router.hpp"
#include "core/flow/stage.hpp"
#include "parallel/join/flow_pass.hpp"
#include "storage/open/open.hpp"

namespace tenon {

/// The base of a worker that routes joined rows to outputs. It gives its router what `distinct` and `_seq` need.
class RoutingWorker : public FlowWorker {
 public:
  explicit RoutingWorker(Setup setup);

  void start(const Chunk& chunk) override;
  bool work(bool alone) override;

 protected:
  /// Adds the chunk's counts to the ledger: those of the outputs, and unless `only_outputs` all the others.
  void count(bool only_outputs = false) const;

  Ledger& ledger_;
  Router router_;
  bool numbered_;  // whether some output uses `_seq`
};

/// Looks on while one worker makes the final pass. A reject that no output catches then stops nothing.
class Observer : public Watcher {
 public:
  /// Sees a batch whose fates are settled.
  virtual void routed(const Batch& batch) = 0;
  /// As for a FlowWorker.
  [[nodiscard]] virtual size_t pending_bytes() const = 0;
  virtual void commit(Deferred& deferred) = 0;
};

using Sinks = std::vector<std::unique_ptr<Sink>>;

/// A sink for each output, within its share of the budget.
[[nodiscard]] Sinks open_sinks(Execution& execution, decltype(&open_sink) open = open_sink);

/// Where that pays, counts each chunk's rows in a pass of its own, so that a final pass with no observer can give them
/// their `_seq` on all threads. The execution must be prepared.
void count_ahead(Execution& execution);

/// Joins every row, writes it to the sinks that take it, and counts it in the ledger. The execution must be prepared.
/// Throws DataError at the first reject that must be caught and is not, or when one of the job's limits is passed.
/// `make_observer`, if it is set, is called in order for each worker.
void run_final_pass(Execution& execution, const Sinks& sinks, const std::function<Observer*()>& make_observer = {});

/// Throws DataError if more probes missed than `max_missed` allows.
void check_misses(const LookupSpec& lookup, const LookupLedger& counts);
/// Throws DataError if an output has fewer rows than `min_rows`.
void check_min_rows(const OutputSpec& output, const OutputLedger& counts);

}  // namespace tenon
