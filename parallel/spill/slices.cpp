#include "parallel/spill/slices.hpp"

#include <algorithm>

#include "parallel/spill/cells.hpp"

namespace tenon {
namespace {

// Small partitions are joined into slices of up to this, since every slice adds a run of answers.
constexpr uint64_t kJoinedSliceBytes = 4 * kMiB;
// More partitions than this cost more in small pages than they save in cache misses, unless slices would not fit.
constexpr uint64_t kUsualPartitions = 256;
// Reading a partition this many times costs about as much as writing it again.
constexpr uint64_t kMostRereads = 4;
// So few rows are as well split where they lie, however long they are.
constexpr uint64_t kLeastDividedRows = 8;

}  // namespace

void Slice::read(char* out) const {
  std::vector<Partitioner::Page> all;
  for (const auto& [partition, begin, end] : pages) {
    PageCursor cursor(sides.front()->pages(partition));
    for (size_t page = begin; page < end; ++page) all.push_back(cursor[page]);
  }
  sides.front()->read(all, out);
}

Slices::Slices(Engine& engine, std::vector<const Partitioner*> sides, Policy policy)
    : engine_(engine),
      sides_(std::move(sides)),
      policy_(std::move(policy)),
      memory_(engine.budget.for_slices()),
      limit_(engine.slice_bytes(std::min(memory_ / engine.budget.threads(), policy_.most_bytes))) {
  uint64_t total_cost = 0;
  for (const Slice& slice : join(sides_, 0)) total_cost += cost(slice.bytes, slice.rows);
  const uint64_t wanted = std::max(total_cost / policy_.most_slices, kJoinedSliceBytes / 2);
  // Joined partitions fill at least half of what they may. Cells are sized by a sample, and so need room to be larger.
  joined_ = join(sides_, policy_.split == Split::by_size ? std::min(2 * wanted, limit_) : 0);
  cell_bytes_ = std::min(std::max({total_cost / kUsualPartitions, kJoinedSliceBytes, wanted}), limit_ * 5 / 8 + 1);
  for (const Slice& slice : joined_) {
    buckets_.insert(buckets_.end(), slice.pages.size(), slice.bucket);
    if (slice.rows != 0) expected_ += parts(slice) == 1 ? 1 : cost(slice.bytes, slice.rows) / cell_bytes_ + 1;
  }
}

// A slice for each partition, or for as many in a row as cost under `most`.
std::vector<Slice> Slices::join(std::span<const Partitioner* const> sides, uint64_t most) const {
  std::vector<Slice> slices;
  for (size_t partition = 0; partition < sides.front()->buckets(); ++partition) {
    Partitioner::Totals totals;
    for (const Partitioner* const side : sides) totals += side->totals(partition);
    if (slices.empty() || cost(slices.back().bytes + totals.bytes, slices.back().rows + totals.rows) >= most) {
      slices.push_back({.sides = sides, .bucket = static_cast<uint16_t>(slices.size())});
    }
    slices.back().bytes += totals.bytes;
    slices.back().rows += totals.rows;
    slices.back().pages.push_back({partition, 0, sides.front()->pages(partition).size()});
  }
  return slices;
}

bool Slices::worth_dividing(const Slice& slice) const {
  if (slice.rows < kLeastDividedRows) return false;
  if (policy_.split == Split::by_hash) return parts(slice) > kMostRereads;
  // Answering a probe once more costs about twice as much as writing a record again.
  const uint64_t probes = slice.probes->totals(slice.bucket).rows;
  return 2 * (parts(slice) - 1) * probes > slice.rows + probes;
}

void Slices::split(const Slice& slice, std::vector<Slice>& slices) const {
  if (policy_.split == Split::by_hash || parts(slice) == 1) {
    // What is still far too large after a Division is nearly all one key, which no hash would split.
    const uint64_t divisor =
        parts(slice) <= kMostRereads || slice.rows < kLeastDividedRows ? std::min(parts(slice), slice.rows) : 1;
    for (uint64_t remainder = 0; remainder < divisor; ++remainder) {
      Slice& part = slices.emplace_back(slice);
      part.bytes /= divisor;
      part.rows /= divisor;
      part.whole = divisor == 1;
      part.divisor = divisor;
      part.remainder = remainder;
    }
    return;
  }

  const auto [partition, begin, end] = slice.pages.front();
  PageCursor pages(slice.sides.front()->pages(partition));
  for (size_t index = begin; index < end; ++index) {
    const Partitioner::Page page = pages[index];
    if (index == begin || cost(slices.back().bytes + page.bytes, slices.back().rows + page.rows) > limit_) {
      slices.push_back({slice.sides, slice.probes, slice.bucket, 0, 0, false, {{partition, index, index}}});
    }
    slices.back().bytes += page.bytes;
    slices.back().rows += page.rows;
    ++slices.back().pages.front().end;
  }
}

bool Slices::for_all(const Visit& visit) const {
  std::vector<Slice> buckets = joined_;
  for (Slice& bucket : buckets) bucket.probes = probes_;
  return for_each(buckets, std::vector<uint64_t>(joined_.size(), UINT64_MAX), visit);
}

// A bucket with more than its `most_rows` is one that dividing has done little for, and is not divided again.
bool Slices::for_each(std::span<const Slice> buckets, std::span<const uint64_t> most_rows, const Visit& visit) const {
  std::optional<Cells> cells;  // those of several buckets, so that there is work for every thread
  std::vector<uint64_t> most_cell_rows;
  const auto visit_cells = [&] {
    cells->finish();
    std::vector<Slice> slices = join(cells->sides(), 0);
    for (Slice& slice : slices) slice.probes = cells->probes();
    const bool done = for_each(slices, std::exchange(most_cell_rows, {}), visit);
    cells.reset();
    return done;
  };

  std::vector<Slice> slices;
  for (const Slice& bucket : buckets) {
    if (bucket.rows == 0 || (bucket.probes != nullptr && bucket.probes->totals(bucket.bucket).rows == 0)) continue;
    std::optional<Division> division;
    if (bucket.rows <= most_rows[bucket.bucket] && worth_dividing(bucket)) {
      division = Cells::plan(engine_, policy_, bucket, cost(bucket.bytes, bucket.rows) / cell_bytes_ + 1);
    }
    if (!division) {
      split(bucket, slices);
      continue;
    }
    if (cells && !cells->has_room_for(*division) && !visit_cells()) return false;
    if (!cells) cells.emplace(engine_, policy_, sides_.size());
    cells->add(bucket, *division);
    most_cell_rows.insert(most_cell_rows.end(), division->size(), bucket.rows / 4 * 3);
  }
  return (!cells || visit_cells()) && visit(slices);
}

size_t choose_partitions(const Engine& engine, size_t run_memory, std::optional<uint64_t> size, SliceCost cost) {
  const size_t most = Partitioner::most_partitions(engine, run_memory);
  if (!size) return most;
  const uint64_t slice = engine.slice_bytes(engine.budget.for_slices() / engine.budget.threads());
  const uint64_t to_fit = *size * cost.bytes_per_source_byte / slice;
  return std::min<uint64_t>(std::max(std::min(*size / cost.partition_bytes, kUsualPartitions), to_fit) + 1, most);
}

}  // namespace tenon
