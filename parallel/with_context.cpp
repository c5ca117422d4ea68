#include "parallel/with_context.hpp"

#include <fmt/format.h>
#include <oneapi/tbb/cache_aligned_allocator.h>
#include <oneapi/tbb/task_arena.h>

#include <chrono>
#include <optional>

#include "core/value/parse.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

/// oneTBB spins for ever if its heap cannot grow while it starts. Here, the same failure is an exception.
void map_scheduler_heap() {
  tbb::cache_aligned_allocator<char> heap;
  // Small and large blocks come from different mappings.
  for (const size_t size : {size_t{1}, 64 * kKiB}) heap.deallocate(heap.allocate(size), size);
}

}  // namespace

Value start_time(const std::string& given) {
  if (given.empty()) {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    return Value::of_time(std::chrono::duration_cast<std::chrono::seconds>(now).count(), 0);
  }
  const Type type{.kind = Kind::instant, .zone = find_zone("UTC")};
  const std::optional<Value> value = parse_value(given, type);
  if (!value || value->is_null()) throw JobError(fmt::format("--now: {}", explain_invalid(given, type)));
  return *value;
}

void with_context(const RunOptions& options, Ledger& ledger, const std::function<void(Context&)>& work) {
  map_scheduler_heap();
  Context context(options, ledger);
  try {
    if (options.stop.stop_requested()) throw Cancelled();
    tbb::task_arena(static_cast<int>(context.budget.threads())).execute([&] { work(context); });
  } catch (...) {
    context.finish();
    throw;
  }
  context.finish();
}

}  // namespace tenon
