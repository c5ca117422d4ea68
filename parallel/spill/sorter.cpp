#include "parallel/spill/sorter.hpp"

#include <algorithm>
#include <bit>
#include <deque>
#include <numeric>
#include <tuple>

#include "core/base/codec.hpp"

namespace tenon {
namespace {

// A bucket of this size is sorted and read within a core's share of the cache.
constexpr uint64_t kBucketBytes = 4 * kMiB;
// For a source of unknown size. More would slow a small one, and fewer would have a large one merged.
constexpr size_t kBlindBuckets = 512;
// The pages of runs that are merged: smaller ones cost too much each, and larger ones gain nothing.
constexpr size_t kLeastRunPageBytes = 4 * kKiB;
constexpr size_t kMostRunPageBytes = 128 * kKiB;
// However little memory there is, fewer would make very many rounds of merging.
constexpr size_t kLeastMergedRuns = 8;
// About as many loads as a core keeps in flight.
constexpr size_t kPrefetchDistance = 8;

Sorter::Item get_item(const char*& in) { return {get_fixed<uint64_t>(in), get_string(in), get_string(in)}; }
Sorter::Item item_at(const char* record) { return get_item(record); }

Partitioner make_partitioner(Engine& engine, std::optional<uint64_t> expected_bytes, size_t held_bytes, size_t memory) {
  const uint64_t bucket_bytes = engine.slice_bytes(std::min<uint64_t>(kBucketBytes, held_bytes / 2 + 1));
  const uint64_t wanted = expected_bytes ? *expected_bytes / bucket_bytes + 1 : kBlindBuckets;
  const size_t buckets = std::min<uint64_t>(wanted, Partitioner::most_partitions(engine, memory));
  return {engine, memory, Partitioner::one_each(buckets), expected_bytes.value_or(0) <= held_bytes};
}

}  // namespace

/// Sorted runs in scratch, and a heap of the first records of some of them.
class Sorter::Cursor::Merger {
 public:
  Merger(Engine& engine, size_t page_bytes) : scratch_(engine.scratch), page_bytes_(page_bytes) {}

  [[nodiscard]] size_t runs() const { return runs_.size(); }

  /// Adds a run of the items that `source` gives.
  template <typename Source>
  void add_run(Source& source) {
    Run& run = runs_.emplace_back(scratch_);
    Bytes page;
    while (const std::optional<Item> item = source.next()) {
      char* const out = page.room(sizeof item->order + 2 * kMaxVarintBytes + item->tie.size() + item->payload.size());
      page.end_at(put_string(put_string(put_fixed(out, item->order), item->tie), item->payload));
      if (page.size() < page_bytes_) continue;
      run.pages.add(scratch_.put(page.view()));
      page.clear();
    }
    if (!page.empty()) run.pages.add(scratch_.put(page.view()));
  }

  /// Starts to merge up to `count` runs, from `first` on.
  void start(size_t first, size_t count) {
    scratch_.seal();
    for (size_t run = first; run < std::min(first + count, runs()); ++run) advance(runs_[run]);
  }

  std::optional<Item> next() {
    if (taken_ != nullptr) advance(*std::exchange(taken_, nullptr));
    if (heap_.empty()) return std::nullopt;
    std::ranges::pop_heap(heap_, later);
    taken_ = heap_.back();
    heap_.pop_back();
    return taken_->first;
  }

 private:
  struct Run {
    explicit Run(Scratch& scratch) : pages(scratch) {}

    PageList<PageId> pages;
    PageCursor<PageId> cursor{pages};
    size_t next_page = 0;
    Bytes page;
    const char* in = nullptr;
    Item first;
  };

  static bool later(const Run* a, const Run* b) {
    return std::tie(a->first.order, a->first.tie) > std::tie(b->first.order, b->first.tie);
  }

  void advance(Run& run) {
    if (run.in == run.page.data() + run.page.size()) {
      if (run.next_page == run.pages.size()) {
        run.page = Bytes();
        return;
      }
      run.page.clear();
      scratch_.read(run.cursor[run.next_page++], run.page);
      run.in = run.page.data();
    }
    run.first = get_item(run.in);
    heap_.push_back(&run);
    std::ranges::push_heap(heap_, later);
  }

  Scratch scratch_;
  size_t page_bytes_;
  std::deque<Run> runs_;
  std::vector<Run*> heap_;
  Run* taken_ = nullptr;
};

Sorter::Cursor::Cursor(const Sorter& sorter, size_t memory)
    : sorter_(sorter), memory_(sorter.engine_.slice_bytes(memory)) {}

Sorter::Cursor::~Cursor() = default;

void Sorter::Cursor::open(size_t bucket) {
  merger_.reset();
  const Partitioner& records = sorter_.records_;
  const Partitioner::Totals totals = records.totals(bucket);
  if (records.holds()) return sort(records.held(bucket), totals.rows);

  const auto cost = [](const auto& sized) { return sized.bytes + sized.rows * kBytesPerEntry; };
  const size_t count = records.pages(bucket).size();
  PageCursor pages(records.pages(bucket));
  size_t next_page = 0;
  const auto load_what_fits = [&] {
    std::vector<Partitioner::Page> fitting;
    for (uint64_t bytes = 0; next_page < count; fitting.push_back(pages[next_page++])) {
      bytes += cost(pages[next_page]);
      if (bytes > memory_ && !fitting.empty()) break;
    }
    load(fitting);
  };
  if (cost(totals) <= memory_) return load_what_fits();

  // A page's buffer may grow to twice its size.
  Engine& engine = sorter_.engine_;
  const size_t page_bytes = engine.buffer_bytes(
      std::clamp(memory_ / (cost(totals) / memory_ + 1) / 4, kLeastRunPageBytes, kMostRunPageBytes));
  auto merger = std::make_unique<Merger>(engine, page_bytes);
  while (next_page < count) {
    load_what_fits();
    merger->add_run(*this);
  }
  records_ = Mapped();
  entries_ = Mapped();

  const size_t most_runs = std::max(memory_ / (3 * page_bytes), kLeastMergedRuns);
  while (merger->runs() > most_runs) {
    auto fewer = std::make_unique<Merger>(engine, page_bytes);
    for (size_t first = 0; first < merger->runs(); first += most_runs) {
      merger->start(first, most_runs);
      fewer->add_run(*merger);
    }
    merger = std::move(fewer);
  }
  merger->start(0, most_runs);
  merger_ = std::move(merger);
}

void Sorter::Cursor::load(std::span<const Partitioner::Page> pages) {
  size_t bytes = 0;
  size_t rows = 0;
  for (const Partitioner::Page& page : pages) {
    bytes += page.bytes;
    rows += page.rows;
  }
  if (records_.size() < bytes) records_.ensure(bytes + bytes / 16);
  char* end = records_.data();
  for (const Partitioner::Page& page : pages) end = sorter_.records_.scratch().read(page.id, end);
  const std::string_view records(records_.data(), bytes);
  sort({&records, 1}, rows);
}

void Sorter::Cursor::sort(std::span<const std::string_view> pages, size_t rows) {
  unread_ = {};
  if (rows == 0) return;
  if (entries_.size() < rows * kBytesPerEntry) entries_.ensure((rows + rows / 16) * kBytesPerEntry);
  const std::span entries(entries_.as<Entry>(), rows);
  const std::span sorted(entries.data() + rows, rows);
  const std::span bins(entries_.as<uint32_t>() + 2 * rows * sizeof(Entry) / sizeof(uint32_t), rows);
  uint64_t least = UINT64_MAX;
  uint64_t most = 0;
  auto entry = entries.begin();
  for (const std::string_view page : pages) {
    for (const char* in = page.data(); in != page.data() + page.size(); ++entry) {
      entry->record = in;
      entry->order = get_item(in).order;
      least = std::min(least, entry->order);
      most = std::max(most, entry->order);
    }
  }

  // Counting puts even orders into bins of one or two, which leaves little to compare.
  const auto shift = std::bit_width((most - least) / rows);
  const auto bin_of = [&](const Entry& of) -> uint32_t& { return bins[(of.order - least) >> shift]; };
  std::ranges::fill(bins, 0);
  for (const Entry& each : entries) ++bin_of(each);
  std::exclusive_scan(bins.begin(), bins.end(), bins.begin(), uint32_t{0});
  for (const Entry& each : entries) sorted[bin_of(each)++] = each;
  uint32_t begin = 0;
  for (const uint32_t end : bins) {
    if (end - begin > 1) {
      std::sort(sorted.data() + begin, sorted.data() + end, [](const Entry& a, const Entry& b) {
        return a.order != b.order ? a.order < b.order : item_at(a.record).tie < item_at(b.record).tie;
      });
    }
    begin = end;
  }
  unread_ = sorted;
}

std::optional<Sorter::Item> Sorter::Cursor::next() {
  if (merger_) return merger_->next();
  if (unread_.empty()) return std::nullopt;
  if (unread_.size() > kPrefetchDistance) {
    __builtin_prefetch(unread_[kPrefetchDistance].record);
    __builtin_prefetch(unread_[kPrefetchDistance].record + kPadding);
  }
  return item_at(std::exchange(unread_, unread_.subspan(1)).front().record);
}

Sorter::Sorter(Engine& engine, std::optional<uint64_t> expected_bytes, size_t held_bytes,
               std::optional<size_t> run_bytes)
    : engine_(engine),
      most_held_(engine.slice_bytes(held_bytes)),
      records_(make_partitioner(engine, expected_bytes, most_held_, run_bytes.value_or(engine.budget.for_runs()))) {}

void Sorter::write(Block& block, uint64_t order, std::string_view tie, std::string_view head, std::string_view text) {
  char* out = block.bytes.room(sizeof order + 2 * kMaxVarintBytes + tie.size() + head.size() + text.size());
  out = put_varint(put_string(put_fixed(out, order), tie), head.size() + text.size());
  block.add(copy_padded(copy_padded(out, head), text), order);
}

void Sorter::add(Block& block, Deferred& deferred) {
  bytes_ += block.bytes.size();
  rows_ += block.items.size();
  records_.add(block, deferred);
  if (records_.holds() && records_.held_bytes() + rows_ * kBytesPerEntry > most_held_) records_.spill(deferred);
}

void Sorter::sample(const std::function<bool(std::string_view)>& visit) const {
  const auto visit_all = [&](std::string_view records) {
    for (const char* in = records.data(); in != records.data() + records.size();) {
      if (!visit(get_item(in).payload)) return false;
    }
    return true;
  };
  Bytes bytes;
  for (size_t bucket = 0; bucket < buckets(); ++bucket) {
    if (!std::ranges::all_of(records_.held(bucket), visit_all)) return;
    PageCursor pages(records_.pages(bucket));
    for (size_t page = 0; page < records_.pages(bucket).size(); ++page) {
      bytes.clear();
      records_.scratch().read(pages[page].id, bytes);
      if (!visit_all(bytes.view())) return;
    }
  }
}

}  // namespace tenon
