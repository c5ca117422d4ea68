#include "parallel/runtime/engine.hpp"

#include <fmt/format.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <mutex>

#include "core/job/job.hpp"
#include "core/value/format.hpp"
#include "core/value/parse.hpp"
#include "parallel/runtime/process.hpp"
#include "storage/formats/database/transactions.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

// A chunk, its cells' offsets and its output then stay in a core's own cache.
constexpr size_t kMostChunkBytes = 256 * kKiB;
// Enough to hide the cost of starting a batch and the latency of its probes.
constexpr size_t kMostBatchRows = 512;
constexpr size_t kLeastBatchRows = 8;
// A run this young has freed little, and trimming takes time in proportion to the heap of a program that embeds it.
constexpr double kLeastSecondsToTrim = 0.002;

Value clock_time() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return Value::of_time(std::chrono::duration_cast<std::chrono::seconds>(now).count(), 0);
}

Value parse_now(const std::string& given) {
  const Type type{.kind = Kind::instant, .zone = find_zone("UTC")};
  const std::optional<Value> value = parse_value(given, type);
  if (!value || value->is_null()) throw JobError(fmt::format("--now: {}", explain_invalid(given, type)));
  return *value;
}

}  // namespace

struct Engine::Threads : tbb::task_arena {
  using task_arena::task_arena;
};

Engine::Engine(const RunOptions& run_options, Ledger& run_ledger, Engine* whole)
    : options(run_options),
      ledger(run_ledger),
      budget(options),
      scratch(options.temp),
      hasher(options.tuning.constant_hash ? Hasher{0} : Hasher{}),
      publication(whole != nullptr ? whole->publication : own_publication_),
      transactions(whole != nullptr ? whole->transactions : std::make_shared<Transactions>(scratch, options.stop)),
      whole_(whole),
      started_(clock_time()),
      threads_(std::make_unique<Threads>(static_cast<int>(budget.threads()))) {
  if (!options.temp.empty()) check_local_path("temp", options.temp);
  if (options.tuning.bypass_cache) scratch.bypass_cache();
  if (options.tuning.compress_scratch) scratch.compress();
  if (whole != nullptr) budget.has_parquet = whole->budget.has_parquet;
  ledger.started = show_value(started_, Kind::instant);
  ledger.memory_cap = budget.cap();
  ledger.threads = budget.threads();
  transactions->set_scratch(scratch);
}

Engine::~Engine() {
  ledger.seconds = run_time_.seconds();
  ledger.bytes_spilled = scratch.bytes_written;
  if (whole_ != nullptr) {
    whole_->scratch.bytes_written += ledger.bytes_spilled;
    whole_->budget.has_parquet = budget.has_parquet;
    transactions->set_scratch(whole_->scratch);
  }
  try {
    end_phase();
    ledger.peak_memory = peak_resident_bytes();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the run's outcome matters more than its figures
  }
}

void Engine::publish() {
  bool committed = false;
  try {
    publication.commit([&] { committed = transactions->commit(); });
  } catch (const SystemError& error) {
    if (!committed) throw;
    throw SystemError(
        fmt::format("{}\nThe databases have committed, but the files were not replaced. Run the job again, "
                    "unless it appends to a table.",
                    error.what()));
  }
}

Value Engine::now() {
  if (whole_ != nullptr) return whole_->now();
  if (!now_) now_ = options.now.empty() ? started_ : parse_now(options.now);
  return *now_;
}

ReadLimits Engine::read_limits() const {
  return {.chunk_bytes = options.tuning.chunk_bytes.value_or(std::min(budget.for_chunk_text(), kMostChunkBytes)),
          .row_bytes = budget.for_row(),
          .memory_cap = budget.cap(),
          .threads = budget.threads(),
          .temp = options.temp.native(),
          .stop = options.stop,
          .publication = &publication,
          .transactions = transactions.get()};
}

WriteLimits Engine::write_limits(size_t outputs) const {
  return {.memory_bytes = budget.for_outputs() / std::max<size_t>(outputs, 1),
          .in_flight = budget.chunks_in_flight(),
          .temp = options.temp.native(),
          .publication = &publication,
          .transactions = transactions.get(),
          .memory_cap = budget.cap()};
}

BatchLimits Engine::batch_limits(const Mapping& mapping) const {
  const size_t per_lookup = budget.for_batches() / std::max<size_t>(mapping.lookups.size(), 4);
  const size_t rows = budget.for_batches() / std::max<size_t>(mapping.bytes_per_row(), 1);
  return {.rows = options.tuning.batch_rows.value_or(std::clamp(rows, kLeastBatchRows, kMostBatchRows)),
          .bytes = buffer_bytes(std::min(per_lookup, kMostChunkBytes)),
          .candidates = buffer_bytes(per_lookup) / (2 * sizeof(void*)) + 1,
          .computed_bytes = budget.per_chunk()};
}

void Engine::end_phase() {
  if (phase_.empty()) return;
  const double seconds = phase_time_.seconds();
  // Different steps in order can overlap, so together they may take longer than the phase.
  const double serial = std::min(seconds - parallel_seconds_, seconds);
  ledger.phases.push_back(
      {.name = phase_, .seconds = seconds, .peak_memory = peak_resident_bytes(), .serial_seconds = serial});
  if (run_time_.seconds() >= kLeastSecondsToTrim) release_free_memory();
}

void Engine::begin_phase(std::string name) {
  if (phase_.empty() && options.stop.stop_requested()) throw Cancelled();
  end_phase();
  phase_ = std::move(name);
  phase_time_ = {};
  parallel_seconds_ = 0;
}

void Engine::report(uint64_t rows, std::optional<double> fraction) const {
  if (options.stop.stop_requested()) throw Cancelled();
  if (options.on_progress) options.on_progress({phase_, rows, phase_time_.seconds(), fraction});
}

std::function<void()> Engine::report_waiting() {
  return [this, waiting = false]() mutable {
    if (!std::exchange(waiting, true)) begin_phase("wait for another writer");
    report(0, std::nullopt);
  };
}

void Engine::in_parallel(const std::function<double()>& work) {
  const Stopwatch all;
  const double serial_seconds = threads_->execute(work);
  parallel_seconds_ += all.seconds() - serial_seconds;
}

void Engine::run_tasks(size_t count, size_t threads, const std::function<uint64_t(size_t, size_t)>& task) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  size_t finished = 0;
  uint64_t rows = 0;
  double longest_seconds = 0;
  const auto take_tasks = [&](size_t thread) {
    try {
      for (size_t index = next++; index < count; index = next++) {
        const Stopwatch one;
        const uint64_t task_rows = task(thread, index);
        const std::lock_guard lock(mutex);
        longest_seconds = std::max(longest_seconds, one.seconds());
        report(rows += task_rows, static_cast<double>(++finished) / static_cast<double>(count));
      }
    } catch (...) {
      next = count;
      throw;
    }
  };
  in_parallel([&] {
    tbb::parallel_for(size_t{0}, std::min(threads, count), take_tasks);
    return longest_seconds;
  });
}

}  // namespace tenon
