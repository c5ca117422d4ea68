// Probes and interval search, in indexes that fit in the processor's caches and in ones that do not.

#include <array>

#include "bench/micro/samples.hpp"
#include "core/base/arena.hpp"
#include "core/join/intervals.hpp"
#include "core/join/slice_index.hpp"

namespace tenon::micro {
namespace {

constexpr size_t kProbes = 1024 * kBatchRows;  // too many for what they touch to stay cached
constexpr int64_t kSpacing = 100;              // between the starts of a key's intervals

/// A lookup with `versions` rows for each of `keys`. With a `depth`, they have intervals that overlap that deep.
class Lookup {
 public:
  Lookup(uint64_t keys, int64_t versions, int64_t depth) : index_(depth != 0 ? Search::containing : Search::rows, {}) {
    uint64_t rows = 0;
    for (uint64_t key = 0; key < keys; ++key) {
      for (int64_t version = 0; version < versions; ++version) {
        add_record(key_text(key), rows++);
        if (depth != 0) add_interval({version * kSpacing, 0}, {(version + depth) * kSpacing, 0});
      }
    }
    index_.reset(std::array{rows});
    index_.build(0, std::array{records_.view()});
  }

  [[nodiscard]] const SliceIndex& index() const { return index_; }

 private:
  void add_record(std::string_view key, uint64_t ordinal) {
    constexpr std::string_view kPayload = "Mill Lane,consumer,12.50";
    const Record::Sizes sizes{static_cast<uint32_t>(key.size()), kOrdinalBytes, kPayload.size()};
    records_.end_at(Record::put_head(records_.room(Record::kMaxHeadBytes), sizes));
    records_.append(key);
    records_.end_at(put_ordinal(records_.room(kOrdinalBytes), ordinal));
    records_.append(kPayload);
  }

  void add_interval(const Point& from, const Point& until) {
    records_.end_at(put_point(put_point(records_.room(2 * kMaxPointBytes), from), until));
  }

  Bytes records_;
  SliceIndex index_;
};

void probe(benchmark::State& state) {
  const auto keys = static_cast<uint64_t>(state.range(0));
  const auto hit_percent = static_cast<uint64_t>(state.range(1));
  const Lookup lookup(keys, 1, 0);
  Arena arena;
  std::vector<std::string_view> asked;
  asked.reserve(kProbes);
  for (size_t i = 0; i < kProbes; ++i) asked.push_back(arena.copy(key_text(draw(i, keys * 100 / hit_percent))));
  SliceIndex::Found found;
  for (size_t first = 0; state.KeepRunning(); first = (first + kBatchRows) % kProbes) {
    lookup.index().find(std::span(asked).subspan(first, kBatchRows), found);
  }
  count_items(state, kBatchRows);
}
BENCHMARK(probe)->ArgNames({"keys", "hit_percent"})->ArgsProduct({{1'000, 2'000'000}, {100, 1}});

void search_intervals(benchmark::State& state) {
  const int64_t versions = state.range(0);
  const Lookup lookup(1, versions, state.range(1));
  Arena arena;
  SliceIndex::Found found;
  lookup.index().find(std::vector(kBatchRows, arena.copy(key_text(0))), found);
  std::vector<Point> ats;
  ats.reserve(kProbes);
  for (size_t i = 0; i < kProbes; ++i) ats.emplace_back(static_cast<int64_t>(draw(i, versions * kSpacing)), 0);
  std::vector<uint32_t> started;
  std::vector<Record> matches;
  for (size_t first = 0; state.KeepRunning(); first = (first + kBatchRows) % kProbes) {
    matches.clear();
    count_started(found.groups, std::span(ats).subspan(first, kBatchRows), started);
    for (size_t i = 0; i < kBatchRows; ++i) {
      collect_containing(found.groups[i], started[i], ats[first + i], kProbes, matches);
    }
    if (matches.size() < kBatchRows) state.SkipWithError("a point is in no interval");
  }
  count_items(state, kBatchRows);
}
BENCHMARK(search_intervals)->ArgNames({"intervals", "depth"})->ArgsProduct({{1'000, 2'000'000}, {1, 16}});

}  // namespace
}  // namespace tenon::micro
