#include "tenon/run.hpp"

#include "parallel/join/final_pass.hpp"
#include "parallel/join/prepare.hpp"
#include "parallel/shard/shard.hpp"
#include "tenon/job_file.hpp"

namespace tenon {
namespace {

void execute(Execution& execution) {
  const Sinks sinks = open_sinks(execution);
  prepare(execution);
  count_ahead(execution);
  run_final_pass(execution, sinks);
  execution.engine.begin_phase("sync");
  hand_over(sinks, execution.engine.publication);
  execution.engine.publish();
}

}  // namespace

void run(const Job& job, const RunOptions& options, Ledger& ledger) {
  ledger = {};
  try {
    validate(job);
    if (options.shard) {
      const ShardPlan shard(job, options);
      Engine engine(shard.options(), ledger);
      Execution execution(engine, shard.job(), StorePolicy::must_be_fresh, {}, Purpose::run);
      shard.narrow(execution);
      execute(execution);
    } else {
      Engine engine(options, ledger);
      Execution execution(engine, job, StorePolicy::build, {}, Purpose::run);
      execute(execution);
    }
  } catch (const std::exception& fault) {
    ledger.error = fault.what();
    throw;
  } catch (...) {
    ledger.error = "a callback ended the run";
    throw;
  }
}

}  // namespace tenon
