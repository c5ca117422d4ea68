#include "parallel/with_context.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>

#include <optional>

namespace tenon {

void with_context(const RunOptions& options, Ledger& ledger, const std::function<void(Context&)>& work) {
  Context context(options, ledger);
  const auto threads = static_cast<int>(context.budget.threads());
  std::optional<tbb::global_control> more_than_cores;
  if (threads > tbb::info::default_concurrency()) {
    more_than_cores.emplace(tbb::global_control::max_allowed_parallelism, threads);
  }
  try {
    tbb::task_arena(threads).execute([&] { work(context); });
  } catch (const std::exception& error) {
    ledger.error = error.what();
    context.finish();
    throw;
  }
  context.finish();
}

}  // namespace tenon
