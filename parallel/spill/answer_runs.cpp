#include "parallel/spill/answer_runs.hpp"

#include <algorithm>
#include <exception>
#include <limits>
#include <mutex>
#include <numeric>
#include <optional>
#include <queue>

#include "storage/scratch/page_list.hpp"

namespace tenon {
namespace {

// Reading smaller pages of each run costs more than merging the runs first.
constexpr size_t kLeastUnmergedPageBytes = 10 * kKiB;
constexpr size_t kLeastMergedPageBytes = 2 * kKiB;
// However long their rows, at least so many are merged at once.
constexpr size_t kFewRuns = 4;
// Larger pages save little more in reads than it costs to fault them in.
constexpr size_t kMostAnswerPageBytes = 120 * kKiB;
constexpr uint32_t kNoChunk = std::numeric_limits<uint32_t>::max();
constexpr std::string_view kPurpose = "the answers of this much spilled data";

// The one being read from, the one being read ahead, and one that chunks in flight still need.
constexpr size_t kPagesPerRun = 3;
// For each byte of a chunk's answers: its pages, their copy, and sorting that where entries are as short as can be.
constexpr size_t kTakenOverhead = 4;
// The runs turn their pages at different times, so a few buffers serve them all.
constexpr size_t kSpareBuffers = 4;
// What a run holds besides its pages: the end of their list, and the part of it that is being read.
constexpr size_t kRunBytes = 2 * kKiB;

}  // namespace

/// A page on its way from scratch.
class AnswerRuns::Loaded {
 public:
  Loaded(const Scratch& scratch, const Page& page, Bytes buffer)
      : bytes_(std::move(buffer)),
        reading_(scratch.read_ahead(page.bytes, [this, &scratch, id = page.id] { scratch.read(id, bytes_); })) {}

  /// Waits for the page. Any number of threads may call it.
  [[nodiscard]] std::string_view entries_of(uint32_t chunk) {
    std::call_once(once_, [this] {
      try {
        reading_.finish();
        page_.emplace(bytes_.view());
      } catch (...) {
        error_ = std::current_exception();
      }
    });
    if (!page_) std::rethrow_exception(error_);
    return page_->entries_of(chunk);
  }

  [[nodiscard]] Bytes release() {
    reading_ = {};
    return std::move(bytes_);
  }

 private:
  Bytes bytes_;
  Transfer reading_;
  std::once_flag once_;
  std::optional<AnswerPage> page_;
  std::exception_ptr error_;
};

struct AnswerRuns::Run {
  explicit Run(Scratch& scratch) : pages(scratch) {}

  /// The first page that has answers for `chunk` or a later one.
  [[nodiscard]] size_t find(uint32_t chunk) const {
    PageCursor own(pages);
    size_t low = 0;
    for (size_t high = pages.size(); low < high;) {
      const size_t middle = std::midpoint(low, high);
      if (own[middle].last_chunk < chunk) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  PageList<Page> pages;
  PageCursor<Page> cursor{pages};
  size_t next = 0;                  // the first page that still has answers to give
  Page front{};                     // that page
  std::unique_ptr<Loaded> current;  // its bytes, once they are wanted
  std::unique_ptr<Loaded> ahead;    // those of the one after it
};

/// Runs that are written at the same time.
struct AnswerRuns::Written {
  Written(Engine& engine, size_t most_bytes)
      : page_bytes(engine.buffer_bytes(most_bytes)), scratch(engine.scratch), lease(engine.budget) {}

  /// Starts a run, and returns what takes its pages.
  [[nodiscard]] AnswerPageWriter::Emit add_run() {
    lease.add(kRunBytes / 2, kPurpose);
    const std::lock_guard lock(mutex);
    return [this, &run = runs.emplace_back(scratch)](Position first, std::string_view bytes) {
      const AnswerPage page(bytes);
      const uint32_t last_chunk = page.group(page.groups() - 1).chunk;
      run.pages.add({scratch.put(bytes), first, last_chunk, static_cast<uint32_t>(bytes.size())});
      if (bytes.size() <= page_bytes) return;
      const std::lock_guard again(mutex);
      longest_page = std::max(longest_page, bytes.size());
    };
  }

  size_t page_bytes;
  size_t longest_page = page_bytes;
  Scratch scratch;
  Lease lease;
  std::mutex mutex;
  std::deque<Run> runs;
  std::atomic<size_t> started = 0;
};

/// Goes through the entries of one run, for a merge.
class AnswerRuns::Head {
 public:
  /// Starts before the first entry for `chunk` or a later one.
  Head(const Scratch& scratch, const Run& run, uint32_t chunk)
      : scratch_(scratch),
        pages_(run.pages),
        page_count_(run.pages.size()),
        next_page_(run.find(chunk)),
        first_(chunk) {}

  [[nodiscard]] bool advance() {
    while (rest_.entries.empty() || rest_.chunk < first_) {
      if (next_group_ == groups_) {
        if (next_page_ == page_count_) return false;
        page_.clear();
        scratch_.read(pages_[next_page_++].id, page_);
        groups_ = AnswerPage(page_.view()).groups();
        next_group_ = 0;
      }
      rest_ = AnswerPage(page_.view()).group(next_group_++);
    }
    const char* in = rest_.entries.data();
    entry_.read(in);
    rest_.entries.remove_prefix(static_cast<size_t>(in - rest_.entries.data()));
    return true;
  }

  [[nodiscard]] uint32_t chunk() const { return rest_.chunk; }
  [[nodiscard]] const AnswerEntry& entry() const { return entry_; }

 private:
  const Scratch& scratch_;
  PageCursor<Page> pages_;
  size_t page_count_;
  size_t next_page_;
  uint32_t first_;
  Bytes page_;
  size_t groups_ = 0;
  size_t next_group_ = 0;
  AnswerGroup rest_;
  AnswerEntry entry_;
};

AnswerRuns::AnswerRuns(Engine& engine, size_t expected_runs, uint64_t chunks, size_t memory)
    : engine_(engine),
      memory_(memory),
      expected_runs_(std::max<size_t>(expected_runs, 1)),
      lease_(engine.budget),
      chunk_bytes_(chunks) {
  lease_.add(chunks * sizeof(uint64_t), kPurpose);
  const size_t share =
      (memory - std::min(memory, expected_runs * kRunBytes)) / (kPagesPerRun * expected_runs + kSpareBuffers);
  written_ = std::make_unique<Written>(engine, share < kLeastUnmergedPageBytes ? page_bytes_to_merge(expected_runs_)
                                                                               : std::min(share, kMostAnswerPageBytes));
}

// A buffer may grow to twice its page.
size_t AnswerRuns::page_bytes_to_merge(size_t runs) const {
  const size_t share = engine_.budget.for_slices() / engine_.budget.threads() / runs / 2;
  return std::clamp(share, kLeastUnmergedPageBytes, kMostAnswerPageBytes);
}

AnswerRuns::~AnswerRuns() = default;

size_t AnswerRuns::most_runs(size_t memory) {
  return memory / (kPagesPerRun * kLeastUnmergedPageBytes + 2 * kRunBytes) + 1;
}

AnswerPageWriter AnswerRuns::writer() {
  const auto emit = [this, put = written_->add_run()](Position first, std::string_view bytes) {
    const AnswerPage page(bytes);
    for (size_t index = 0; index < page.groups(); ++index) {
      const AnswerGroup group = page.group(index);
      chunk_bytes_[group.chunk].fetch_add(group.entries.size(), std::memory_order_relaxed);
    }
    put(first, bytes);
  };
  const size_t page_bytes = written_->page_bytes;
  return {page_bytes, page_bytes * (written_->started++ % expected_runs_ + 1) / expected_runs_, emit};
}

void AnswerRuns::seal() {
  written_->scratch.seal();
  const size_t runs = written_->runs.size();
  const size_t bytes = runs * (kPagesPerRun * written_->page_bytes + kRunBytes / 2);
  // A few more runs than were expected are not worth a merge.
  if (bytes > memory_ + memory_ / 4) return merge_all();
  written_->lease.add(bytes, kPurpose);
  fronts_.resize(runs);
}

uint64_t AnswerRuns::merge(size_t first, size_t step, std::pair<uint32_t, uint32_t> chunks, bool page_each,
                           AnswerPageWriter out) const {
  const auto after = [](const Head* a, const Head* b) {
    return a->chunk() != b->chunk() ? a->chunk() > b->chunk() : b->entry().before(a->entry());
  };
  std::deque<Head> heads;
  std::priority_queue<Head*, std::vector<Head*>, decltype(after)> heap(after);
  for (size_t run = first; run < written_->runs.size(); run += step) {
    if (heads.emplace_back(written_->scratch, written_->runs[run], chunks.first).advance()) heap.push(&heads.back());
  }
  uint64_t entries = 0;
  for (uint32_t chunk = chunks.first; !heap.empty() && heap.top()->chunk() < chunks.second; ++entries) {
    Head* const head = heap.top();
    heap.pop();
    if (std::exchange(chunk, head->chunk()) != head->chunk() && page_each) out.flush();
    out.add(chunk, head->entry());
    if (head->advance()) heap.push(head);
  }
  out.flush();
  return entries;
}

// Runs are merged in groups until one thread can read them all. Each thread then merges those for some of the chunks.
void AnswerRuns::merge_all() {
  const size_t threads = engine_.budget.threads();
  const auto merge_into = [&](size_t runs, size_t page_bytes, const auto& merge_run) {
    auto merged = std::make_unique<Written>(engine_, page_bytes);
    std::vector<AnswerPageWriter::Emit> puts;
    while (puts.size() < runs) puts.push_back(merged->add_run());
    engine_.run_tasks(runs, threads, [&](size_t /*thread*/, size_t run) {
      return merge_run(run, AnswerPageWriter(merged->page_bytes, merged->page_bytes, puts[run]));
    });
    merged->scratch.seal();
    written_ = std::move(merged);
  };
  const auto groups = [&] {
    const size_t head_bytes = 2 * written_->longest_page;
    const size_t at_once = std::max(engine_.slice_bytes(engine_.budget.for_slices() / threads) / head_bytes, kFewRuns);
    return (written_->runs.size() + at_once - 1) / at_once;
  };
  for (size_t count = groups(); count > 1; count = groups()) {
    merge_into(count, page_bytes_to_merge(count), [&](size_t run, AnswerPageWriter out) {
      return merge(run, count, {0, kNoChunk}, false, std::move(out));
    });
  }

  const uint64_t total = std::accumulate(chunk_bytes_.begin(), chunk_bytes_.end(), uint64_t{0});
  merged_chunks_ = {0};
  for (uint64_t chunk = 0, bytes = 0; chunk < chunk_bytes_.size(); bytes += chunk_bytes_[chunk++]) {
    if (bytes * threads > total * merged_chunks_.size()) merged_chunks_.push_back(static_cast<uint32_t>(chunk));
  }
  merged_chunks_.push_back(kNoChunk);
  // Each chunk in flight holds a page, whose buffer may grow to twice its size.
  const size_t in_flight = engine_.budget.chunks_in_flight();
  const size_t page_bytes = std::clamp(memory_ / in_flight / 2, kLeastMergedPageBytes, kMostAnswerPageBytes);
  merge_into(merged_chunks_.size() - 1, page_bytes, [&](size_t run, AnswerPageWriter out) {
    return merge(0, 1, {merged_chunks_[run], merged_chunks_[run + 1]}, true, std::move(out));
  });
  written_->lease.add(2 * in_flight * page_bytes, kPurpose);
  fronts_.clear();
  spare_buffers_.clear();
}

void AnswerRuns::start_pass(size_t allowance) {
  retired_.clear();
  for (size_t index = 0; index < fronts_.size(); ++index) {
    Run& run = written_->runs[index];
    run.next = 0;
    run.current = nullptr;
    run.ahead = nullptr;
    note_front(index);
  }
  const auto too_large = [&](uint64_t bytes) { return kTakenOverhead * bytes > allowance; };
  if (merged_chunks_.empty() && std::any_of(chunk_bytes_.begin(), chunk_bytes_.end(), too_large)) merge_all();
}

void AnswerRuns::note_front(size_t index) {
  Run& run = written_->runs[index];
  fronts_[index] = {kNoChunk, kNoChunk, nullptr};
  if (run.next == run.pages.size()) return;
  run.front = run.cursor[run.next];
  fronts_[index] = {run.front.first.chunk, run.front.last_chunk, nullptr};
}

std::unique_ptr<AnswerRuns::Loaded> AnswerRuns::start_reading(const Page& page) {
  Bytes buffer;
  if (!spare_buffers_.empty()) {
    buffer = std::move(spare_buffers_.back());
    spare_buffers_.pop_back();
  }
  buffer.clear();
  static_cast<void>(buffer.room(std::max<size_t>(written_->page_bytes, page.bytes)));
  return std::make_unique<Loaded>(written_->scratch, page, std::move(buffer));
}

void AnswerRuns::recycle(std::unique_ptr<Loaded> loaded) {
  if (!loaded || spare_buffers_.size() == kSpareBuffers) return;
  Bytes buffer = loaded->release();
  if (buffer.capacity() <= written_->page_bytes + 1) spare_buffers_.push_back(std::move(buffer));
}

AnswerRuns::Loaded& AnswerRuns::load_front(size_t index) {
  Front& front = fronts_[index];
  if (front.loaded != nullptr) return *front.loaded;
  Run& run = written_->runs[index];
  if (!run.current) run.current = start_reading(run.front);
  if (run.next + 1 < run.pages.size()) {
    // A page with one very long row is read only when it is needed.
    if (const Page next = run.cursor[run.next + 1]; next.bytes <= written_->page_bytes) run.ahead = start_reading(next);
  }
  front.loaded = run.current.get();
  return *run.current;
}

std::unique_ptr<AnswerRuns::Loaded> AnswerRuns::turn_page(size_t index) {
  Run& run = written_->runs[index];
  ++run.next;
  note_front(index);
  return std::exchange(run.current, std::move(run.ahead));
}

void AnswerRuns::stream_merged(uint32_t chunk, AnswerStream& stream) const {
  const auto number = std::ranges::upper_bound(merged_chunks_, chunk) - merged_chunks_.begin() - 1;
  const Run& run = written_->runs[static_cast<size_t>(number)];
  stream.stream([&scratch = written_->scratch, &run, chunk, pages = std::make_shared<PageCursor<Page>>(run.pages),
                 next = SIZE_MAX](Bytes& page) mutable {
    if (next == SIZE_MAX) next = run.find(chunk);
    if (next == run.pages.size() || (*pages)[next].last_chunk != chunk) return false;
    page.clear();
    scratch.read((*pages)[next++].id, page);
    return true;
  });
}

void AnswerRuns::take(uint32_t chunk, AnswerStream& stream) {
  if (!merged_chunks_.empty()) return stream_merged(chunk, stream);
  // Chunks end in order, so the one that was taken `chunks_in_flight` ago has ended.
  for (++takes_; !retired_.empty() && retired_.front().take + engine_.budget.chunks_in_flight() <= takes_;
       retired_.pop_front()) {
    recycle(std::move(retired_.front().loaded));
  }

  std::vector<Loaded*> pages;
  pages.reserve(fronts_.size());
  for (size_t run = 0; run < fronts_.size(); ++run) {
    while (fronts_[run].first_chunk <= chunk) {
      pages.push_back(&load_front(run));
      if (fronts_[run].last_chunk > chunk) break;
      retired_.push_back({takes_, turn_page(run)});
    }
  }
  stream.start([chunk, pages = std::move(pages)](Bytes& entries) {
    for (Loaded* const page : pages) entries.append(page->entries_of(chunk));
  });
}

}  // namespace tenon
