#include <fmt/format.h>

#include <algorithm>

#include "core/base/names.hpp"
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

/// Lists the keys of the rows that would reach an output but for its `distinct`.
struct KeyLister {
  KeyLister(const Execution& execution, size_t of_output)
      : output(of_output), hasher(execution.engine.hasher), router(execution.mapping, execution.limits) {
    sent.reset(execution.engine.buffer_bytes(kRememberedBytes));
  }

  void add(Batch& batch, Position first) {
    router.list_distinct(batch, output, [&](uint32_t row, std::string_view key) {
      const uint64_t hash = hasher(key);
      if (!sent.insert(key, hash)) return;
      char* const out = block.bytes.room(kMaxProbeHeadBytes + key.size());
      block.add(put_probe_head(out, {first.chunk, first.row + row}, key), hash);
    });
  }

  size_t output;
  Hasher hasher;
  Router router;
  KeySet sent;
  Block block;
};

}  // namespace

std::unique_ptr<AnswerRuns> find_firsts(Execution& execution, size_t output) {
  Engine& engine = execution.engine;
  const std::string name = quote(execution.mapping.outputs[output].spec.name);
  engine.begin_phase(fmt::format("list {}", name));
  const size_t partitions = std::min(Partitioner::most_partitions(engine, engine.budget.for_runs()), kPartitions);
  Partitioner keys(engine, engine.budget.for_runs(), Partitioner::one_each(partitions), false);
  const uint64_t chunks = scan_joined<KeyLister>(
      execution, {},
      {.make = [&] { return KeyLister(execution, output); },
       .each = &KeyLister::add,
       .pending = [](const KeyLister& lister) { return lister.block.memory_bytes(); },
       .commit = [&](KeyLister& lister, Deferred& deferred) { keys.add(lister.block, deferred); }});
  keys.finish();

  engine.begin_phase(fmt::format("distinct {}", name));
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
        if (slice.has(hash) && seen.insert(key, hash)) out.add(position.chunk, {.row = position.row});
      }
    });
    out.flush();
    return true;
  });
  firsts->seal();
  return firsts;
}

}  // namespace tenon
