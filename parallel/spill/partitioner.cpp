#include "parallel/spill/partitioner.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

namespace tenon {
namespace {

// Larger runs make larger pages, but past this they only cost page faults.
constexpr size_t kMostRunBytes = 32 * kMiB;
// The first run is small, for a small lookup's sake, and each is at least twice the one before.
constexpr size_t kFirstRunBytes = 256 * kKiB;
// The second is this share of a full one, so that under a usual cap it is on huge pages: probes then miss the TLB less.
constexpr size_t kSecondRunDivisor = 8;
// Smaller pages would cost more to find than to copy.
constexpr size_t kLeastPageBytes = 16 * kKiB;
// A page is cut here, so that the buffers that it passes through stay small and in cache.
constexpr size_t kMostPageBytes = 240 * kKiB;
// Past this, a block holds too few records for each.
constexpr size_t kMostPartitions = 2048;

/// A block in a run starts with one of these for each bucket. Its records follow, bucket by bucket.
struct Segment {
  uint32_t end;
  uint32_t rows;
};

// One run fills while each thread writes another.
size_t run_bytes_for(const Engine& engine, size_t memory) {
  return engine.buffer_bytes(std::min(memory / (engine.budget.threads() + 1), kMostRunBytes));
}

}  // namespace

class Partitioner::Run {
 public:
  Run(Mapped run_buffer, uint32_t run_number, size_t buckets)
      : buffer(std::move(run_buffer)), number(run_number), buckets_(buckets) {}

  [[nodiscard]] static size_t bytes_for(const Block& block, size_t buckets) {
    const size_t words = (block.bytes.size() + sizeof(Segment) - 1) / sizeof(Segment);
    return (buckets + words) * sizeof(Segment);
  }

  /// The room for a block, or null if the run is too full.
  [[nodiscard]] Segment* reserve(size_t bytes) {
    if (size_ + bytes > buffer.size()) return nullptr;
    ++holders;
    return blocks_.emplace_back(buffer.as<Segment>() + std::exchange(size_, size_ + bytes) / sizeof(Segment));
  }

  /// Calls `visit(records, rows)` for each block's share of a bucket, in order.
  template <typename Visit>
  void for_each(size_t bucket, Visit visit) const {
    for (const Segment* const segments : blocks_) {
      if (segments[bucket].rows == 0) continue;
      const uint32_t begin = bucket == 0 ? 0 : segments[bucket - 1].end;
      const char* const records = static_cast<const char*>(static_cast<const void*>(segments + buckets_));
      visit(std::string_view(records + begin, segments[bucket].end - begin), segments[bucket].rows);
    }
  }

  Mapped buffer;
  uint32_t number;
  /// Blocks still to be copied in, and one for the Partitioner. Whoever lets go last writes the run.
  std::atomic<size_t> holders = 1;

 private:
  size_t buckets_;
  size_t size_ = 0;
  std::vector<Segment*> blocks_;
};

namespace {

void scatter(const Block& block, std::span<const uint16_t> bucket_of, std::span<Segment> segments) {
  const auto segment_of = [&](const Block::Item& item) -> Segment& {
    return segments[bucket_of[partition_of(item.hash_top, static_cast<uint32_t>(bucket_of.size()))]];
  };
  std::ranges::fill(segments, Segment{0, 0});
  uint32_t begin = 0;
  for (const Block::Item& item : block.items) {
    Segment& segment = segment_of(item);
    segment.end += item.end - std::exchange(begin, item.end);
    ++segment.rows;
  }
  begin = 0;
  for (Segment& segment : segments) begin += std::exchange(segment.end, begin);

  char* const records = static_cast<char*>(static_cast<void*>(segments.data() + segments.size()));
  begin = 0;
  for (const Block::Item& item : block.items) {
    Segment& segment = segment_of(item);
    std::memcpy(records + segment.end, block.bytes.data() + begin, item.end - begin);
    segment.end += item.end - std::exchange(begin, item.end);
  }
}

}  // namespace

Partitioner::Partitioner(Engine& engine, size_t memory, std::vector<uint16_t> buckets, bool hold)
    : engine_(engine),
      run_bytes_(run_bytes_for(engine, memory)),
      bucket_of_(std::move(buckets)),
      bucket_count_(bucket_of_.back() + size_t{1}),
      hold_(hold),
      scratch_(engine.scratch),
      totals_(bucket_count_) {
  while (pages_.size() < bucket_count_) pages_.emplace_back(scratch_);
}

Partitioner::~Partitioner() = default;

size_t Partitioner::most_partitions(const Engine& engine, size_t memory) {
  constexpr size_t kLeastPartitions = 4;
  return std::clamp(run_bytes_for(engine, memory) / kLeastPageBytes, kLeastPartitions, kMostPartitions);
}

std::vector<uint16_t> Partitioner::one_each(size_t count) {
  std::vector<uint16_t> buckets(count);
  std::iota(buckets.begin(), buckets.end(), 0);
  return buckets;
}

void Partitioner::add(Block& block, Deferred& deferred) {
  if (block.items.empty()) return;
  const size_t bytes = Run::bytes_for(block, bucket_count_);
  Segment* room = open_ ? open_->reserve(bytes) : nullptr;
  if (room == nullptr) {
    start_run(bytes, deferred);
    room = open_->reserve(bytes);
  }
  // Ahead of any run that this step is to write, so that the open one is not kept waiting for it.
  deferred.insert(deferred.begin(), [this, &block, room, run = open_] {
    scatter(block, bucket_of_, {room, bucket_count_});
    block.clear();
    release(run);
  });
}

void Partitioner::start_run(size_t least_bytes, Deferred& deferred) {
  const size_t grown = open_ ? std::max(2 * open_->buffer.size(), run_bytes_ / kSecondRunDivisor) : kFirstRunBytes;
  const size_t usual = std::min(grown, run_bytes_);
  if (open_ && !hold_) deferred.emplace_back([this, run = open_] { release(run); });
  Mapped buffer;
  if (const std::lock_guard lock(mutex_); !spare_buffers_.empty()) {
    buffer = std::move(spare_buffers_.back());
    spare_buffers_.pop_back();
  }
  buffer.ensure(std::max(usual, least_bytes));
  open_ = std::make_shared<Run>(std::move(buffer), run_count_++, bucket_count_);
  if (!hold_) return;
  held_.push_back(open_);
  held_bytes_ += open_->buffer.size();
}

void Partitioner::spill(Deferred& deferred) {
  hold_ = false;
  held_bytes_ = 0;
  for (std::shared_ptr<Run>& run : std::exchange(held_, {})) {
    if (run != open_) deferred.emplace_back([this, run = std::move(run)] { release(run); });
  }
}

void Partitioner::release(const std::shared_ptr<Run>& run) {
  if (--run->holders > 0) return;
  write(*run);
  Mapped buffer = std::move(run->buffer);
  const std::lock_guard lock(mutex_);
  if (buffer.size() == run_bytes_ && spare_buffers_.empty()) spare_buffers_.push_back(std::move(buffer));
}

void Partitioner::write(Run& run) {
  const size_t most_bytes = engine_.buffer_bytes(kMostPageBytes);
  Bytes page;
  std::vector<std::pair<size_t, Page>> written;
  for (size_t bucket = 0; bucket < bucket_count_; ++bucket) {
    uint32_t page_rows = 0;
    const auto put = [&] {
      if (page_rows == 0) return;
      written.emplace_back(bucket, Page{scratch_.put(page.view()), static_cast<uint32_t>(page.size()), page_rows});
      page.clear();
      page_rows = 0;
    };
    run.for_each(bucket, [&](std::string_view records, uint32_t rows) {
      if (page.size() + records.size() > most_bytes) put();
      page.append(records);
      page_rows += rows;
    });
    put();
  }

  const std::lock_guard lock(listing_);
  unlisted_.emplace(run.number, std::move(written));
  for (; const auto next = unlisted_.extract(listed_runs_); ++listed_runs_) {
    for (const auto& [bucket, entry] : next.mapped()) {
      pages_[bucket].add(entry);
      totals_[bucket] += {entry.bytes, entry.rows};
    }
  }
}

void Partitioner::finish() {
  if (hold_) return;
  if (open_) release(std::exchange(open_, nullptr));
  spare_buffers_.clear();
  scratch_.seal();
}

std::vector<std::string_view> Partitioner::held(size_t bucket) const {
  std::vector<std::string_view> segments;
  for (const auto& run : held_) {
    run->for_each(bucket, [&](std::string_view records, uint32_t /*rows*/) { segments.push_back(records); });
  }
  return segments;
}

void Partitioner::read(std::span<const Page> pages, char* out) const {
  const size_t each = pages.size() / IoThreads::kCount + 1;
  std::vector<Transfer> transfers;
  while (!pages.empty()) {
    const std::span<const Page> part = pages.first(std::min(each, pages.size()));
    pages = pages.subspan(part.size());
    size_t bytes = 0;
    for (const Page& page : part) bytes += page.bytes;
    transfers.push_back(scratch_.read_ahead(bytes, [this, part, end = std::exchange(out, out + bytes)]() mutable {
      for (const Page& page : part) end = scratch_.read(page.id, end);
    }));
  }
  for (Transfer& transfer : transfers) transfer.finish();
}

void Partitioner::for_each_page(size_t bucket, const std::function<void(std::string_view)>& visit) const {
  Bytes current;
  Bytes next;
  Transfer reading;
  PageCursor pages(pages_[bucket]);
  for (size_t index = 0; index < pages_[bucket].size(); ++index) {
    const Page page = pages[index];
    reading.finish();
    current.swap(next);
    next.clear();
    reading = scratch_.read_ahead(page.bytes, [&, id = page.id] { scratch_.read(id, next); });
    if (!current.empty()) visit(current.view());
  }
  reading.finish();
  if (!next.empty()) visit(next.view());
}

Partitioner::Totals Partitioner::totals(size_t bucket) const {
  Totals totals = totals_[bucket];
  for (const auto& run : held_) {
    run->for_each(bucket, [&](std::string_view records, uint32_t rows) { totals += {records.size(), rows}; });
  }
  return totals;
}

}  // namespace tenon
