#include "tenon/run.hpp"

#include "parallel/delivery.hpp"
#include "parallel/delivery_setup.hpp"
#include "parallel/shard/shard.hpp"
#include "parallel/with_execution.hpp"
#include "tenon/error.hpp"
#include "tenon/job_file.hpp"

namespace tenon {
namespace {

void execute(const Job& job, const RunOptions& options, Execution& execution, KeptStores stores = {}) {
  const std::vector<std::unique_ptr<Sink>> sinks =
      open_sinks(job, execution, open_sink, options.shard && options.shard->number > 1);

  prepare_delivery(execution, job, stores);
  deliver(execution, sinks, {}, options.sample_rejects);
  execution.context.begin_phase("sync");
  publish(sinks);
}

}  // namespace

void run(const Job& job, const RunOptions& options, Ledger& ledger) {
  ledger = {};
  try {
    validate(job);
    if (options.shard) {
      with_shard(job, options, ledger, [&](const Job& own_job, Execution& execution, KeptStores stores) {
        execute(own_job, options, execution, stores);
      });
    } else {
      with_execution(job, options, ledger, [&](Execution& execution) { execute(job, options, execution); });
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
