#include "parallel/runtime/pass.hpp"

#include <oneapi/tbb/parallel_pipeline.h>

#include <atomic>
#include <exception>
#include <mutex>
#include <utility>
#include <vector>

#include "tenon/error.hpp"

namespace tenon {
namespace {

/// A chunk in flight, with its worker. The pipeline passes only pointers, since oneTBB does not destroy its items after
/// an exception.
struct InFlight {
  Chunk chunk;
  std::unique_ptr<Worker> worker;
  Deferred deferred;
  std::optional<double> fraction;
  std::exception_ptr error;   // held back until the chunk's turn
  double serial_seconds = 0;  // for all the chunks that it has held
  bool started = false;
  bool done = false;

  template <typename Step>
  void attempt(Step step) {
    if (error) return;
    try {
      step();
    } catch (...) {
      error = std::current_exception();
    }
  }
};

class Pipeline {
 public:
  Pipeline(Engine& engine, Feed& feed, const Pass& pass, const std::function<std::unique_ptr<Worker>()>& make_worker)
      : engine_(engine), feed_(feed), pass_(pass), make_worker_(make_worker) {}

  void run() {
    do {
      ended_ = false;
      engine_.in_parallel([this] { return run_until_drained(); });
    } while (!stopped_ && feed_.reader().resume());
  }

 private:
  /// Returns the seconds that the steps in order took.
  double run_until_drained() {
    using tbb::filter_mode;
    const auto in_parallel = [this](void (Pipeline::*call)(InFlight&)) {
      return tbb::make_filter<InFlight*, InFlight*>(filter_mode::parallel, [this, call](InFlight* item) {
        (this->*call)(*item);
        return item;
      });
    };
    const auto in_order = [this](void (Pipeline::*call)(InFlight&)) {
      return tbb::make_filter<InFlight*, InFlight*>(filter_mode::serial_in_order, [this, call](InFlight* item) {
        const Stopwatch step;
        (this->*call)(*item);
        item->serial_seconds += step.seconds();
        return item;
      });
    };
    const auto first = [this](tbb::flow_control& control) {
      const Stopwatch step;
      InFlight* const item = read();
      if (item == nullptr) {
        control.stop();
      } else {
        item->serial_seconds += step.seconds();
      }
      return item;
    };
    tbb::parallel_pipeline(
        engine_.budget.chunks_in_flight(),
        tbb::make_filter<void, InFlight*>(filter_mode::serial_in_order, first) & in_parallel(&Pipeline::decode) &
            in_order(&Pipeline::start) & in_parallel(&Pipeline::work) & in_order(&Pipeline::commit) &
            tbb::make_filter<InFlight*, void>(filter_mode::parallel, [this](InFlight* item) { finish(*item); }));
    double serial_seconds = 0;
    for (const auto& item : items_) serial_seconds += std::exchange(item->serial_seconds, 0);
    return serial_seconds;
  }

  InFlight* read() {
    if (ended_ || stopped_) return nullptr;
    InFlight& item = take();
    item.started = item.done = false;
    item.attempt([&] {
      ended_ = true;
      try {
        ended_ = !feed_.next(item.chunk);
      } catch (const DataError&) {
        if (!pass_.speculative) throw;
      }
      item.fraction = feed_.fraction_read();
    });
    if (!ended_ || item.error) return &item;
    give_back(item);
    return nullptr;
  }

  void decode(InFlight& item) {
    item.attempt([&] { feed_.decode(item.chunk); });
  }

  void start(InFlight& item) {
    item.attempt([&] {
      if (!feed_.reader().confirm(item.chunk)) return;
      feed_.number(item.chunk);
      if (!item.worker) item.worker = make_worker_();
      item.worker->start(item.chunk);
      item.started = true;
    });
  }

  void work(InFlight& item) {
    if (item.started) item.attempt([&] { item.done = item.worker->work(false); });
  }

  void commit(InFlight& item) {
    while (item.started && !stopped_) {
      const bool last = item.done || item.error;
      item.worker->commit(last, item.deferred);
      engine_.report(item.chunk.first_row - feed_.reader().rows_before() + item.chunk.size() - 1, item.fraction);
      stopped_ = pass_.until && pass_.until();
      if (last || stopped_) break;
      run_now(item.deferred);
      item.attempt([&] { item.done = item.worker->work(true); });
    }
    if (item.error && !stopped_) feed_.fail(item.chunk, item.error);
  }

  void finish(InFlight& item) {
    run_now(item.deferred);
    feed_.reader().read_ahead();
    give_back(item);
  }

  void give_back(InFlight& item) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(&item);
  }

  // The one that was freed last is likeliest to be in this core's cache.
  InFlight& take() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return *items_.emplace_back(std::make_unique<InFlight>());
    InFlight& item = *idle_.back();
    idle_.pop_back();
    return item;
  }

  Engine& engine_;
  Feed& feed_;
  const Pass& pass_;
  const std::function<std::unique_ptr<Worker>()>& make_worker_;
  bool ended_ = false;
  std::atomic<bool> stopped_ = false;  // by `Pass::until`; the chunks still in flight are dropped
  std::mutex mutex_;
  std::vector<std::unique_ptr<InFlight>> items_;
  std::vector<InFlight*> idle_;
};

}  // namespace

void run_pass(Engine& engine, Feed& feed, const Pass& pass,
              const std::function<std::unique_ptr<Worker>()>& make_worker) {
  feed.start(pass.again);
  Pipeline(engine, feed, pass, make_worker).run();
}

void for_each_chunk(Engine& engine, Feed& feed, const Pass& pass, const std::function<void(const Chunk&)>& visit) {
  scan_chunks<const Chunk*>(engine, feed, pass,
                            {.each = [](const Chunk*& held, const Chunk& chunk) { held = &chunk; },
                             .commit = [&](const Chunk* held, Deferred& /*deferred*/) { visit(*held); }});
}

void keep_for_rereading(Engine& engine, Feed& feed) {
  if (feed.reader().can_rewind()) return;
  for_each_chunk(engine, feed, {.again = true, .speculative = true}, [](const Chunk& /*chunk*/) {});
}

}  // namespace tenon
