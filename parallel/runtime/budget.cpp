#include "parallel/runtime/budget.hpp"

#include <fmt/format.h>
#include <oneapi/tbb/cache_aligned_allocator.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>

#include <algorithm>

#include "core/base/bytes.hpp"
#include "parallel/runtime/process.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

constexpr size_t kLeastCap = 64 * kMiB;

// The code of the program and its libraries, once RocksDB's has been touched.
constexpr size_t kProgramBytes = 18 * kMiB;
// A thread's stack and malloc arena, and its scratch table's buffers.
constexpr size_t kThreadBytes = 2 * kMiB;
// Room for Parquet's libraries and buffers, and to spill well besides.
constexpr size_t kAmplePoolBytes = 256 * kMiB;
// No phase can work in less. It comes out of the slack for malloc.
constexpr size_t kLeastSpareBytes = kMiB;

/// oneTBB spins for ever if its heap cannot grow while it starts. Here, the same failure is an exception.
void map_scheduler_heap() {
  tbb::cache_aligned_allocator<char> heap;
  // Small and large blocks come from different mappings.
  for (const size_t size : {size_t{1}, 64 * kKiB}) heap.deallocate(heap.allocate(size), size);
}

}  // namespace

size_t memory_cap(const RunOptions& options) {
  return options.memory != 0 ? options.memory : std::max(machine_memory() / 4, kLeastCap);
}

Budget::Budget(const RunOptions& options) : cap_(memory_cap(options)) {
  if (cap_ < kLeastCap) throw JobError(fmt::format("--memory must be at least {}MiB", kLeastCap / kMiB));

  // A chunk's share depends on the cap alone, since it sets the longest row that can be read.
  per_chunk_ = std::clamp(cap_ / 128, 4 * kMiB, 64 * kMiB);
  const size_t shared = cap_ - kProgramBytes - cap_ / 32;  // less some slack for malloc
  const size_t usual_chunks = cap_ / 5 / per_chunk_;
  // More threads than those chunks allow take their room from the pool, for as long as it stays ample.
  const size_t ample = std::min(std::max(kAmplePoolBytes, cap_ / 4), shared);
  const size_t most_threads = std::max(usual_chunks - 1, (shared - ample) / (kThreadBytes + per_chunk_ * 9 / 8));
  map_scheduler_heap();
  const auto asked = options.threads != 0 ? options.threads : static_cast<size_t>(tbb::info::default_concurrency());
  const size_t allowed = tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
  threads_ = std::min({asked, allowed, most_threads});
  // Spare chunks let a thread go on while its own waits for an earlier one.
  chunks_ = threads_ == 1 ? 1 : std::clamp(usual_chunks, threads_ + (threads_ + 7) / 8, 2 * threads_);

  pool_ = shared - threads_ * kThreadBytes - chunks_ * per_chunk_;
  workspace_ = std::max(pool_ / 5, std::min(pool_ * 2 / 3, 32 * kMiB));
}

// Some leases are taken while a phase runs, so they are left some room.
size_t Budget::spare() const { return std::max(unleased() * 4 / 5, kLeastSpareBytes); }

// However little is free, a tiny lookup is cheaper to keep than to spill.
size_t Budget::for_residents() const {
  const size_t free = unleased();
  return std::max(free - std::min(free, workspace_), free / 16);
}

void Budget::refuse(std::string_view purpose) const {
  throw SystemError(fmt::format("the memory cap of {}MiB is too small for {}; raise --memory", cap_ / kMiB, purpose));
}

void Lease::add(size_t bytes, std::string_view purpose) {
  bytes_ += bytes;
  const size_t leased = budget_.leased_ += bytes;
  if (leased > budget_.pool_) budget_.refuse(purpose);
}

}  // namespace tenon
