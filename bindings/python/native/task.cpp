#include "bindings/python/native/task.hpp"

#include <chrono>

#include "cli/output/exit.hpp"

namespace tenon {

void BatchQueue::start_batches(SharedSchema schema) {
  const std::scoped_lock lock(mutex_);
  schema_ = std::move(schema);
}

void BatchQueue::add_batch(SharedArray batch) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return closed_ || batches_.size() < kMostWaiting; });
  if (closed_) throw Cancelled();
  batches_.push_back(std::move(batch));
  wants_more_ = false;
  changed_.notify_all();
}

void BatchQueue::end_batches() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return closed_ || wants_more_; });
  if (closed_) throw Cancelled();
}

void BatchQueue::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

bool BatchQueue::wait(double seconds) {
  std::unique_lock lock(mutex_);
  wants_more_ = batches_.empty();
  changed_.notify_all();
  return changed_.wait_for(lock, std::chrono::duration<double>(seconds),
                           [this] { return closed_ || !batches_.empty(); });
}

bool BatchQueue::has_batch() const {
  const std::scoped_lock lock(mutex_);
  return !batches_.empty();
}

SharedArray BatchQueue::take(uint64_t taken) {
  const std::scoped_lock lock(mutex_);
  if (taken != taken_) throw JobError("a stream can be read only once. To keep the rows, use tenon.run.");
  if (batches_.empty()) return nullptr;
  SharedArray batch = std::move(batches_.front());
  batches_.pop_front();
  ++taken_;
  changed_.notify_all();
  return batch;
}

SharedSchema BatchQueue::schema() const {
  const std::scoped_lock lock(mutex_);
  return schema_;
}

Task::Task(RunOptions options, Work work, std::shared_ptr<BatchQueue> queue)
    : options_(std::move(options)),
      work_(std::move(work)),
      queue_(std::move(queue)),
      thread_([this](const std::stop_token& stop) { perform(stop); }) {}

void Task::perform(const std::stop_token& stop) {
  const auto close_queue = [this] {
    if (queue_) queue_->close();
  };
  const std::stop_callback on_stop(stop, close_queue);
  try {
    options_.stop = stop;
    options_.on_progress = [this](const Progress& progress) {
      const std::scoped_lock lock(mutex_);
      progress_ = progress;
      phase_ = progress.phase;
    };
    work_(options_, outcome_);
  } catch (const std::exception&) {
    outcome_.ledger.error = outcome_.failure.emplace(current_failure()).what();
  }
  close_queue();
  const std::scoped_lock lock(mutex_);
  ended_ = true;
  changed_.notify_all();
}

bool Task::wait(double seconds) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, std::chrono::duration<double>(seconds), [this] { return ended_; });
}

Progress Task::progress(std::string& phase) const {
  const std::scoped_lock lock(mutex_);
  Progress latest = progress_;
  latest.phase = phase = phase_;
  return latest;
}

}  // namespace tenon
