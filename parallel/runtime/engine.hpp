#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/base/hash.hpp"
#include "core/join/batch.hpp"
#include "parallel/runtime/budget.hpp"
#include "storage/scratch/scratch.hpp"
#include "storage/sink/sink.hpp"
#include "storage/source/reader.hpp"
#include "tenon/run.hpp"

namespace tenon {

/// Counts from when it was made.
class Stopwatch {
 public:
  [[nodiscard]] double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_ = Clock::now();
};

/// Owns all that the phases of a run share: the threads, the memory budget, scratch, the clock and the ledger.
///
/// Any number of joins, merges and store builds may use one engine, one after another.
class Engine {
 public:
  /// Throws JobError for a cap below the least. Both arguments must outlast the engine.
  /// The engine of a step has the `whole` run's too, whose Publication, Transactions and `now()` it shares.
  Engine(const RunOptions& run_options, Ledger& run_ledger, Engine* whole = nullptr);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  /// Ends the last phase and enters the run's times and memory in the ledger, after a failure too.
  ~Engine();

  [[nodiscard]] bool is_step() const { return whole_ != nullptr; }
  /// Puts in place all that has been written under it and its steps.
  void publish();

  /// What `now()` gives in expressions, which is the same for the whole run. Throws JobError.
  [[nodiscard]] Value now();
  [[nodiscard]] ReadLimits read_limits() const;
  /// For each of `outputs` that are written at once.
  [[nodiscard]] WriteLimits write_limits(size_t outputs) const;
  [[nodiscard]] BatchLimits batch_limits(const Mapping& mapping) const;
  /// `derived`, unless a test has shrunk every buffer.
  [[nodiscard]] size_t buffer_bytes(size_t derived) const { return options.tuning.buffer_bytes.value_or(derived); }
  [[nodiscard]] size_t slice_bytes(size_t derived) const { return options.tuning.slice_bytes.value_or(derived); }

  /// Ends the phase before, if any, and enters it in the ledger.
  void begin_phase(std::string name);
  /// Reports on the current phase. One thread at a time.
  void report(uint64_t rows, std::optional<double> fraction) const;
  /// A function to call while waiting for another run's lock. It shows the wait, and throws if the run is cancelled.
  [[nodiscard]] std::function<void()> report_waiting();

  /// Runs `work`, whose oneTBB algorithms then use the engine's threads. It returns how many of its seconds were spent
  /// in steps that only one thread can take at a time.
  void in_parallel(const std::function<double()>& work);
  /// Runs `task(thread, index)` for each index below `count`, on at most `threads` threads, and reports the progress.
  /// `task` returns the number of rows that it dealt with. No two calls with the same `thread` overlap.
  void run_tasks(size_t count, size_t threads, const std::function<uint64_t(size_t, size_t)>& task);

  const RunOptions& options;
  Ledger& ledger;
  Budget budget;
  ScratchSpace scratch;
  Hasher hasher;
  Publication& publication;
  std::shared_ptr<Transactions> transactions;  ///< What is not committed when the last owner goes is rolled back.

 private:
  struct Threads;

  void end_phase();

  Engine* whole_;
  Publication own_publication_;
  Value started_;
  std::optional<Value> now_;
  std::unique_ptr<Threads> threads_;
  Stopwatch run_time_;
  Stopwatch phase_time_;
  double parallel_seconds_ = 0;
  std::string phase_;
};

}  // namespace tenon
