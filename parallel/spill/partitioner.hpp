#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/deferred.hpp"
#include "core/base/mapped.hpp"
#include "core/join/block.hpp"
#include "parallel/runtime/engine.hpp"
#include "storage/scratch/page_list.hpp"

namespace tenon {

/// Divides records among buckets by their hashes, and keeps each bucket in the order that they were added.
///
/// Blocks gather in a buffer, a run. A full run is either held in memory, or written to scratch as a page a bucket.
class Partitioner {
 public:
  struct Page {
    PageId id;
    uint32_t bytes = 0;
    uint32_t rows = 0;
  };

  using Pages = PageList<Page>;

  struct Totals {
    uint64_t bytes = 0;
    uint64_t rows = 0;

    void operator+=(Totals more) { *this = {bytes + more.bytes, rows + more.rows}; }
  };

  /// Runs take about `memory` at most, beyond those held. `buckets` gives the bucket of each partition, ascending.
  Partitioner(Engine& engine, size_t memory, std::vector<uint16_t> buckets, bool hold);
  Partitioner(const Partitioner&) = delete;
  Partitioner& operator=(const Partitioner&) = delete;
  ~Partitioner();

  /// The most partitions whose pages are still worth writing, when runs may take `memory`.
  [[nodiscard]] static size_t most_partitions(const Engine& engine, size_t memory);
  /// A bucket for each of `count` partitions.
  [[nodiscard]] static std::vector<uint16_t> one_each(size_t count);

  /// A hash that sends a record to `bucket`, where each partition has its own.
  [[nodiscard]] uint64_t hash_for(uint32_t bucket) const {
    const auto count = static_cast<uint32_t>(bucket_count_);
    return uint64_t{((bucket << 16) + count - 1) / count} << 48;
  }

  /// Called in order. The deferred tasks read the block and then empty it.
  void add(Block& block, Deferred& deferred);
  /// Stops holding runs. Called in order.
  void spill(Deferred& deferred);
  /// Ends the adding, once every deferred task has run.
  void finish();

  [[nodiscard]] bool holds() const { return hold_; }
  [[nodiscard]] size_t held_bytes() const { return held_bytes_; }
  [[nodiscard]] size_t buckets() const { return bucket_count_; }

  /// After `finish`: a bucket's records, if the runs were held. They are padded.
  [[nodiscard]] std::vector<std::string_view> held(size_t bucket) const;
  /// After `finish`: a bucket's pages, if not.
  [[nodiscard]] const Pages& pages(size_t bucket) const { return pages_[bucket]; }
  [[nodiscard]] const Scratch& scratch() const { return scratch_; }
  /// Copies `pages` to `out`, one after another, reading several at a time.
  void read(std::span<const Page> pages, char* out) const;
  /// Calls `visit` with each of a bucket's pages, padded, while it reads the next.
  void for_each_page(size_t bucket, const std::function<void(std::string_view)>& visit) const;
  [[nodiscard]] Totals totals(size_t bucket) const;

 private:
  class Run;

  void start_run(size_t least_bytes, Deferred& deferred);
  void release(const std::shared_ptr<Run>& run);
  void write(Run& run);

  Engine& engine_;
  size_t run_bytes_;
  std::vector<uint16_t> bucket_of_;
  size_t bucket_count_;
  bool hold_;

  std::shared_ptr<Run> open_;
  uint32_t run_count_ = 0;
  std::vector<std::shared_ptr<Run>> held_;
  size_t held_bytes_ = 0;

  Scratch scratch_;
  std::mutex mutex_;
  std::vector<Mapped> spare_buffers_;
  std::mutex listing_;  // guards the rest
  std::vector<Pages> pages_;
  std::vector<Totals> totals_;  // of those pages
  /// The pages of runs that were written ahead of their turn to be listed, by run, each with its bucket.
  std::map<uint32_t, std::vector<std::pair<size_t, Page>>> unlisted_;
  uint32_t listed_runs_ = 0;
};

}  // namespace tenon
