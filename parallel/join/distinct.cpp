#include <algorithm>

#include "core/flow/router.hpp"
#include "core/join/key_set.hpp"
#include "parallel/join/prepare.hpp"
#include "parallel/spill/slices.hpp"

namespace tenon {
namespace {

// A worker meets its rows in order, so a key that it remembers need not be sent again. This much stays in cache.
constexpr size_t kRememberedBytes = 512 * kKiB;
// Enough that a partition's keys usually stay in cache too.
constexpr size_t kPartitions = 256;
// Offsets in a KeySet have 32 bits.
constexpr size_t kMostSetBytes = 1024 * kMiB;

/// Lists the keys of the rows that would reach an output but for its `distinct`. Each ends in its output's number.
struct KeyLister {
  explicit KeyLister(const Execution& execution)
      : hasher(execution.engine.hasher), router(execution.mapping, execution.limits) {
    sent.reset(execution.engine.buffer_bytes(kRememberedBytes));
  }

  void add(Batch& batch, Position first) {
    for (const auto& [row, output, cells] : router.list_distinct(batch)) {
      const size_t size = cells.size() + sizeof output;
      char* const out = block.bytes.room(kMaxProbeHeadBytes + size);
      char* const key = put_varint(put_position(out, {first.chunk, first.row + row}), size);
      const char* const end = put_fixed(copy_padded(key, cells), __builtin_bswap16(output));
      const uint64_t hash = hasher({key, size});
      if (sent.insert({key, size}, hash)) block.add(end, hash);
    }
  }

  Hasher hasher;
  Router router;
  KeySet sent;
  Block block;
};

}  // namespace

std::unique_ptr<AnswerRuns> find_firsts(Execution& execution) {
  Engine& engine = execution.engine;
  engine.begin_phase("list for distinct");
  const size_t partitions = std::min(Partitioner::most_partitions(engine, engine.budget.for_runs()), kPartitions);
  Partitioner keys(engine, engine.budget.for_runs(), Partitioner::one_each(partitions), false);
  const uint64_t chunks = scan_joined<KeyLister>(
      execution, {},
      {.make = [&] { return KeyLister(execution); },
       .each = &KeyLister::add,
       .pending = [](const KeyLister& lister) { return lister.block.memory_bytes(); },
       .commit = [&](KeyLister& lister, Deferred& deferred) { keys.add(lister.block, deferred); }});
  keys.finish();

  engine.begin_phase("distinct");
  const auto place = [](const char*& in) {
    Position position;
    return Placement{get_probe_head(in, position)};
  };
  const Slices slices(engine, {&keys},
                      {.bytes_per_row = KeySet::kBytesPerKey, .most_bytes = kMostSetBytes, .place = place});
  auto firsts = std::make_unique<AnswerRuns>(engine, slices.expected(), chunks, execution.answer_memory());
  slices.run<KeySet>([&](KeySet& seen, const Slice& slice, size_t /*memory*/) {
    seen.reset(SIZE_MAX);
    AnswerPageWriter out = firsts->writer();
    slice.sides.front()->for_each_page(slice.bucket, [&](std::string_view page) {
      for (const char* in = page.data(); in != page.data() + page.size();) {
        Position position;
        const std::string_view key = get_probe_head(in, position);
        const uint64_t hash = engine.hasher(key);
        if (!slice.has(hash) || !seen.insert(key, hash)) continue;
        out.add(position.chunk, {.row = position.row, .rank = key.substr(key.size() - sizeof(Router::Listed::output))});
      }
    });
    out.flush();
    return true;
  });
  firsts->seal();
  return firsts;
}

}  // namespace tenon
