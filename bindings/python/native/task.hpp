#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "tenon/tenon.hpp"

// A run has a thread of its own, which never touches Python. The caller's thread only waits, a moment at a time, so it
// can show the progress and take a Ctrl-C.

namespace tenon {

/// Hands an output's batches to a reader, and holds the run back while that has enough.
class BatchQueue final : public ArrowSink {
 public:
  void start_batches(SharedSchema schema) override;
  /// Throws Cancelled once the queue is closed.
  void add_batch(SharedArray batch) override;
  /// Waits until the reader asks for more than there is, so that one which gives up leaves the files as they were.
  void end_batches() override;
  void close();

  /// Whether, within that time, there is a batch or the queue is closed.
  [[nodiscard]] bool wait(double seconds);
  [[nodiscard]] bool has_batch() const;
  /// Null if there is none. `taken` is how many this reader has had: it throws JobError if another has had some.
  [[nodiscard]] SharedArray take(uint64_t taken);
  [[nodiscard]] SharedSchema schema() const;

 private:
  static constexpr size_t kMostWaiting = 2;  // so that neither side waits for the other to wake

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  SharedSchema schema_;
  std::deque<SharedArray> batches_;
  uint64_t taken_ = 0;
  bool wants_more_ = false;  // whether the reader has found no batch since it took the last
  bool closed_ = false;
};

/// What a run, a merge, a check or an explanation came to.
struct Outcome {
  Ledger ledger;
  std::string text;  ///< What the command would print.
  std::string json;  ///< Of a check.
  std::optional<Error> failure;
};

/// Work that is under way. Destroying it cancels the work and waits for it.
class Task {
 public:
  using Work = std::function<void(const RunOptions& options, Outcome& outcome)>;

  /// `queue`, unless it is null, is closed when the work ends or is cancelled.
  Task(RunOptions options, Work work, std::shared_ptr<BatchQueue> queue = nullptr);

  /// Whether the work ends within that time.
  [[nodiscard]] bool wait(double seconds);
  void cancel() { thread_.request_stop(); }
  /// The latest, with its phase kept in `phase`.
  [[nodiscard]] Progress progress(std::string& phase) const;
  /// Only once `wait` has returned true.
  [[nodiscard]] const Outcome& outcome() const { return outcome_; }

 private:
  void perform(const std::stop_token& stop);

  RunOptions options_;
  Work work_;
  std::shared_ptr<BatchQueue> queue_;
  Outcome outcome_;

  mutable std::mutex mutex_;  // guards the next four
  std::condition_variable changed_;
  bool ended_ = false;
  Progress progress_;
  std::string phase_ = "open";

  std::jthread thread_;
};

}  // namespace tenon
