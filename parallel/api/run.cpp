#include "tenon/run.hpp"

#include "parallel/shard/shard.hpp"
#include "parallel/steps/runner.hpp"

namespace tenon {
namespace {

void run_shard(const Job& job, const RunOptions& options, Ledger& ledger) {
  const ShardPlan shard(job, options);
  Engine engine(shard.options(), ledger);
  Execution execution(engine, shard.job(), StorePolicy::must_be_fresh, {}, Purpose::run);
  shard.narrow(execution);
  write_outputs(execution);
  engine.publish();
}

}  // namespace

void run(const StepList& list, const RunOptions& options, Ledger& ledger) {
  ledger = start_ledger(list);
  try {
    validate(list);
    if (options.shard) return run_shard(job_alone(list, "--shard"), options, ledger);
    StepRunner runner(list, options, ledger);
    for (const JobStep& step : list.steps) runner.run(step);
    runner.publish();
  } catch (const std::exception& fault) {
    ledger.error = fault.what();
    throw;
  } catch (...) {
    ledger.error = "a callback ended the run";
    throw;
  }
}

void run(const Job& job, const RunOptions& options, Ledger& ledger) { run(as_steps(job), options, ledger); }

}  // namespace tenon
