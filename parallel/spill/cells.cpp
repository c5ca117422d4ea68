#include "parallel/spill/cells.hpp"

#include <algorithm>
#include <any>
#include <mutex>

#include "parallel/runtime/pass.hpp"

namespace tenon {
namespace {

// With 64 samples a cell is within a third of its share. They come from several pages, since a source may be sorted.
constexpr size_t kSampledPagesPerCell = 8;
constexpr size_t kSamplesPerCell = 64;
// However small the buffers, fewer would have rows written again very many times.
constexpr size_t kLeastCells = 16;
// If rows go to more cells than this, a probe has more candidates than the partition has parts.
constexpr double kMostCopies = 4;

size_t most_cells(const Engine& engine) {
  return std::max(Partitioner::most_partitions(engine, engine.budget.for_runs()), kLeastCells);
}

/// The records of a bucket, in the pieces that are held or in its pages.
class BucketPieces {
 public:
  BucketPieces(const Partitioner& from, size_t bucket)
      : from_(from), pages_(from.pages(bucket)), held_(from.held(bucket)) {}

  [[nodiscard]] size_t size() const { return held_.size() + pages_.size(); }

  /// Appends the pieces from `first` up to `last`. Any number of threads may call it.
  void read(size_t first, size_t last, Bytes& out) const {
    PageCursor pages(pages_);
    for (; first < last; ++first) {
      if (held_.empty()) {
        from_.scratch().read(pages[first].id, out);
      } else {
        out.append(held_[first]);
      }
    }
  }

  /// Where the pieces from `first` on reach `bytes`.
  [[nodiscard]] size_t end_of(size_t first, size_t bytes) {
    for (size_t sum = 0; sum < bytes && first < size(); ++first) {
      sum += held_.empty() ? cursor_[first].bytes : held_[first].size();
    }
    return first;
  }

 private:
  const Partitioner& from_;
  const Partitioner::Pages& pages_;
  PageCursor<Partitioner::Page> cursor_{pages_};
  std::vector<std::string_view> held_;
};

/// Gives a bucket to a pass, a few pieces in the `raw` of each chunk.
class BucketReader final : public Reader {
 public:
  BucketReader(const Partitioner& from, size_t bucket, size_t chunk_bytes)
      : pieces_(from, bucket), chunk_bytes_(chunk_bytes) {
    parts_ = {{.name = "scratch"}};
  }

  void start_pass(const ReadScope& /*scope*/) override { next_ = 0; }

  bool next(Chunk& chunk) override {
    const size_t first = std::exchange(next_, pieces_.end_of(next_, chunk_bytes_));
    chunk.work = std::pair(first, next_);
    return first != next_;
  }

  void decode(Chunk& chunk) const override {
    const auto [first, last] = std::any_cast<std::pair<size_t, size_t>>(chunk.work);
    chunk.raw.clear();
    pieces_.read(first, last, chunk.raw);
  }

 private:
  BucketPieces pieces_;
  size_t chunk_bytes_;
  size_t next_ = 0;
};

Feed read_bucket(Engine& engine, const Partitioner& from, size_t bucket) {
  return {engine, std::make_unique<BucketReader>(from, bucket, engine.read_limits().chunk_bytes)};
}

/// Copies each record of a chunk to the buckets that `route` lists for it, which may be very many.
template <typename Route>
class Copier final : public Worker {
 public:
  Copier(const Route& route, Partitioner& to, uint32_t first_bucket, size_t share)
      : route_(route), to_(to), first_bucket_(first_bucket), share_(share) {}

  void start(const Chunk& chunk) override {
    in_ = chunk.raw.data();
    end_ = in_ + chunk.raw.size();
  }

  bool work(bool /*alone*/) override {
    while (block_.memory_bytes() < share_) {
      if (!cells_.empty()) {
        block_.add(copy_padded(block_.bytes.room(record_.size()), record_),
                   to_.hash_for(first_bucket_ + cells_.back()));
        cells_.pop_back();
      } else if (in_ == end_) {
        return true;
      } else {
        const char* const start = in_;
        route_(in_, cells_);
        record_ = {start, in_};
      }
    }
    return false;
  }

  void commit(bool /*last*/, Deferred& deferred) override { to_.add(block_, deferred); }

 private:
  const Route& route_;
  Partitioner& to_;
  uint32_t first_bucket_;
  size_t share_;
  const char* in_ = nullptr;
  const char* end_ = nullptr;
  std::string_view record_;
  std::vector<uint32_t> cells_;  // those that it has still to go to
  Block block_;
};

/// About `count` of the partition's records, spread over up to `most_pages` of each side.
std::vector<Division::Sample> take_samples(Engine& engine, const Slices::Place& place, const Slice& partition,
                                           size_t count, size_t most_pages) {
  const size_t number = partition.pages.front().partition;
  std::mutex mutex;
  std::vector<Division::Sample> samples;
  size_t key_bytes = 0;
  for (const Partitioner* const side : partition.sides) {
    const BucketPieces pieces(*side, number);
    const size_t pages = std::min(pieces.size(), most_pages);
    engine.run_tasks(pages, engine.budget.threads(), [&](size_t /*thread*/, size_t task) {
      const size_t piece = task * pieces.size() / pages;
      const size_t step = std::max<size_t>(partition.rows * pages / pieces.size() / count, 1);
      Bytes bytes;
      pieces.read(piece, piece + 1, bytes);
      size_t row = 0;
      for (const char* in = bytes.data(); in != bytes.data() + bytes.size(); ++row) {
        const Placement placed = place(in);
        if ((row + task) % step != 0) continue;
        const std::lock_guard lock(mutex);
        if (key_bytes > engine.budget.for_samples()) break;
        key_bytes += placed.key.size();
        samples.push_back(Division::sample_of(placed, engine.hasher));
      }
      return row;
    });
  }
  return samples;
}

void pick_winners(Engine& engine, const Slices::Place& place, Feed rows, Division& division) {
  using Tree = Division::Winners<std::string_view>;
  const auto compete = [&](Tree& tree, const Chunk& chunk) {
    for (const char* in = chunk.raw.data(); in != chunk.raw.data() + chunk.raw.size();) {
      division.compete(place(in), tree);
    }
  };
  scan_chunks<Tree>(engine, rows, {}, {.each = compete, .commit = [&](Tree& tree, Deferred& /*deferred*/) {
                                         division.add_winners(tree);
                                       }});
  division.end_winners();
}

}  // namespace

std::optional<Division> Cells::plan(Engine& engine, const Slices::Policy& policy, const Slice& partition,
                                    size_t cells) {
  // Places that many rows share get cells beyond those asked for, so some room is left.
  const size_t most = most_cells(engine);
  const auto within_room = [&](double wanted) { return std::min(static_cast<size_t>(wanted), most * 3 / 4); };
  cells = within_room(static_cast<double>(cells));
  const std::vector<Division::Sample> samples =
      take_samples(engine, policy.place, partition, cells * kSamplesPerCell, cells * kSampledPagesPerCell);
  if (samples.empty()) return std::nullopt;

  Division division(samples, cells, most, engine.hasher, policy.rules);
  if (const size_t more = within_room(static_cast<double>(cells) * division.copies()); more > cells) {
    division = Division(samples, more, most, engine.hasher, policy.rules);
  }
  return division.copies() <= kMostCopies ? std::optional(std::move(division)) : std::nullopt;
}

Cells::Cells(Engine& engine, const Slices::Policy& policy, size_t sides) : engine_(engine), policy_(policy) {
  while (written_.size() < sides + (policy.place_probe ? 1 : 0)) {
    written_.emplace_back(engine, engine.budget.for_runs(), Partitioner::one_each(most_cells(engine)), false);
    if (sides_.size() < sides) sides_.push_back(&written_.back());
  }
}

void Cells::add(const Slice& partition, Division& division) {
  const size_t share = engine_.buffer_bytes(engine_.budget.for_results());
  const auto copy = [&]<typename Route>(Feed from, Partitioner& to, const Route& route) {
    run_pass(engine_, from, {}, [&] { return std::make_unique<Copier<Route>>(route, to, used_, share); });
  };

  if (partition.probes != nullptr) {
    copy(read_bucket(engine_, *partition.probes, partition.bucket), written_.back(),
         [&](const char*& in, std::vector<uint32_t>& cells) {
           cells.push_back(division.add_probe(policy_.place_probe(in)));
         });
    division.end_probes();
  }
  for (size_t side = 0; side < sides_.size(); ++side) {
    const auto rows = [&] { return read_bucket(engine_, *partition.sides[side], partition.pages.front().partition); };
    if (division.picks_winners()) pick_winners(engine_, policy_.place, rows(), division);
    copy(rows(), written_[side],
         [&](const char*& in, std::vector<uint32_t>& cells) { division.route(policy_.place(in), cells); });
  }
  used_ += static_cast<uint32_t>(division.size());
}

void Cells::finish() {
  for (Partitioner& written : written_) written.finish();
}

}  // namespace tenon
