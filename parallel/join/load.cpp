#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "core/base/names.hpp"
#include "core/join/rewriters.hpp"
#include "core/join/slice_answers.hpp"
#include "parallel/join/prepare.hpp"
#include "parallel/spill/slices.hpp"
#include "storage/store/store.hpp"

namespace tenon {
namespace {

constexpr SliceCost kSliceCost{.partition_bytes = 4 * kMiB, .bytes_per_source_byte = 3};

/// The records of one chunk.
struct Loading {
  std::optional<RecordRewriter> rewriter;
  Block written{};  // those of one batch, before they are rewritten
  Block block{};
  bool has_rows = false;
  bool failed = false;
};

std::unique_ptr<Partitioner> make_partitioner(Engine& engine, const BoundLookup& lookup, const Feed& feed,
                                              bool filtered) {
  const Budget& budget = engine.budget;
  const std::optional<uint64_t> size = feed.reader().size_hint();
  // Held runs are still there when the first new ones fill, unless the source is plainly too large to hold.
  const bool too_large = !filtered && size && *size / kSliceCost.bytes_per_source_byte > budget.for_residents() &&
                         lookup.spec.plan != Plan::memory;
  const size_t run_memory = too_large ? budget.for_runs() : budget.for_runs_beside_residents();
  size_t partitions = choose_partitions(engine, run_memory, size, kSliceCost);
  // Under `once`, threads divide the probes by these partitions, however small the lookup.
  if (lookup.spec.match == Match::once) {
    partitions = std::max(partitions, std::min(budget.threads(), Partitioner::most_partitions(engine, run_memory)));
  }
  if (lookup.row_key.empty()) partitions = 1;
  return std::make_unique<Partitioner>(engine, run_memory, Partitioner::one_each(partitions),
                                       lookup.spec.plan != Plan::partitioned);
}

void build_index(Engine& engine, const BoundLookup& lookup, const Partitioner& rows, std::span<const uint64_t> counts,
                 SliceIndex& index) {
  index.reset(counts);
  if (lookup.row_key.empty()) {
    index.build_keyless(rows.held(0), [&](size_t count, const std::function<void(size_t)>& task) {
      engine.run_tasks(count, engine.budget.threads(), [&](size_t /*thread*/, size_t part) {
        task(part);
        return counts.front() / count;
      });
    });
    return;
  }
  engine.run_tasks(counts.size(), engine.budget.threads(), [&](size_t /*thread*/, size_t partition) {
    index.build(static_cast<uint32_t>(partition), rows.held(partition));
    return counts[partition];
  });
}

/// Lays a lookup out again as a LookupTable, where that is quick beside the main flow and its columns stay in cache.
void tabulate(Execution& execution, size_t lookup, const Partitioner& rows) {
  constexpr size_t kMostRecordBytes = 32 * kMiB;
  constexpr size_t kTinyTableBytes = 64 * kKiB;
  Engine& engine = execution.engine;
  const BoundLookup& bound = execution.mapping.lookups[lookup];
  if (!bound.packing || bound.condition) return;
  size_t record_bytes = 0;
  for (size_t partition = 0; partition < rows.buckets(); ++partition) record_bytes += rows.totals(partition).bytes;
  const uint64_t ordinals = execution.lookups[lookup].feed->ordinals();
  const size_t bytes = LookupTable::bytes_for(bound, ordinals, record_bytes);
  const uint64_t main_bytes = execution.main->reader().size_hint().value_or(UINT64_MAX);
  const bool pays = bytes <= kTinyTableBytes || (record_bytes <= kMostRecordBytes && bytes <= main_bytes);
  // A later lookup that needs the room to stay in memory has the better claim.
  if (!pays || bytes > engine.budget.for_residents() / (2 * (execution.lookups.size() - lookup))) return;

  execution.lease.add(bytes, fmt::format("lookup {}", quote(bound.source.name)));
  std::vector<std::string_view> pages;
  for (size_t partition = 0; partition < rows.buckets(); ++partition)
    std::ranges::copy(rows.held(partition), std::back_inserter(pages));
  execution.lookups[lookup].state.table.emplace(bound, pages, ordinals, [&](size_t count, const auto& task) {
    engine.run_tasks(count, std::min(engine.budget.threads(), bytes / kTinyTableBytes + 1),
                     [&](size_t /*thread*/, size_t column) {
                       task(column);
                       return ordinals / count;
                     });
  });
}

/// With two bits or more for each byte of the source, few prefixes that no row has get through.
void make_prefix_filter(Execution& execution, size_t lookup) {
  constexpr uint64_t kLeastBytes = 8 * kKiB;
  constexpr uint64_t kBlindSourceBytes = 8 * kMiB;
  constexpr uint64_t kShare = 8;  // of the room for lookups
  PreparedLookup& prepared = execution.lookups[lookup];
  const uint64_t wanted = prepared.feed->reader().size_hint().value_or(kBlindSourceBytes) / 2;
  const uint64_t room = execution.engine.budget.for_residents() / kShare;
  const uint64_t bytes = std::bit_floor(std::max(std::min(wanted, room), kLeastBytes));
  execution.lease.add(bytes, "the prefixes of this many lookups");
  prepared.state.prefixes.emplace(execution.mapping.lookups[lookup].row_key.back().as_network, bytes);
}

/// Returns null if a row shows that `trust` was misplaced.
std::unique_ptr<Partitioner> try_to_load(Execution& execution, size_t lookup, const DirectPlan& direct, Trust trust) {
  Engine& engine = execution.engine;
  const WantedKeys* const wanted = direct.narrowed == Narrowed::as_read ? direct.wanted.get() : nullptr;
  const BoundLookup& bound = execution.mapping.lookups[lookup];
  const Feed& feed = *execution.lookups[lookup].feed;
  LookupState& state = execution.lookups[lookup].state;
  state.plan = plan_condition(execution.mapping, bound, trust);
  const BoundLookup& rules = state.rules(bound);
  const std::string name = quote(bound.source.name);
  const size_t room = engine.budget.for_residents();
  std::unique_ptr<Partitioner> rows = make_partitioner(engine, rules, feed, wanted != nullptr);
  uint64_t records = 0;
  const auto resident_bytes = [&] {
    return rows->held_bytes() + records * SliceIndex::bytes_per_row(search_of(rules));
  };
  const auto spill_unless_within = [&](uint64_t most, uint64_t extra, Deferred& deferred) {
    if (!rows->holds() || resident_bytes() + extra <= most) return;
    if (bound.spec.plan == Plan::memory) engine.budget.refuse(fmt::format("lookup {} under plan = \"memory\"", name));
    rows->spill(deferred);
  };

  engine.begin_phase(fmt::format("read {}", name));
  const auto make = [&] {
    Loading loading;
    if (state.plan) loading.rewriter.emplace(execution.mapping, bound, *state.plan, execution.limits);
    return loading;
  };
  const auto write = [&](Loading& loading, LookupScan& scan) {
    const size_t first = loading.block.items.size();
    scan.write_records(engine.hasher, wanted, loading.rewriter ? loading.written : loading.block);
    if (loading.rewriter) {
      loading.has_rows |= !loading.written.items.empty();
      loading.failed |= !loading.rewriter->rewrite(loading.written, engine.hasher, loading.block);
      loading.written.clear();
    }
    for (size_t item = first; state.prefixes && item < loading.block.items.size(); ++item) {
      const Record record(loading.block.bytes.data() + (item == 0 ? 0 : loading.block.items[item - 1].end));
      state.prefixes->add(prefix_in(rules, record.key()));
    }
    if (!rules.range && !rules.has_tail()) drop_outranked(loading.block, first, needed_by(rules));
  };
  bool failed = false;
  const auto add = [&](Loading& loading, Deferred& deferred) {
    failed |= loading.failed;
    state.has_rows |= loading.has_rows;
    records += loading.block.items.size();
    rows->add(loading.block, deferred);
    spill_unless_within(room, 0, deferred);
  };
  scan_lookup<Loading>(engine, execution.source_of(lookup, engine.ledger.lookups[lookup]),
                       {.again = bound.has_tail(), .until = [&] { return failed; }},
                       {.make = make,
                        .each = write,
                        .pending = [](const Loading& loading) { return loading.block.memory_bytes(); },
                        .commit = add});
  if (failed) return nullptr;
  check_within(bound, state.domain);
  if (wanted != nullptr && !bound.source.where) execution.lookups[lookup].feed->sieve_by({});  // it holds the keys
  for (const Feed::Start& start : feed.starts()) {
    state.lines.add(start.ordinal, feed.reader().parts()[start.part].name, start.line);
  }

  std::vector<uint64_t> counts;  // of the rows in each partition
  if (rows->holds()) {
    for (size_t partition = 0; partition < rows->buckets(); ++partition) counts.push_back(rows->totals(partition).rows);
    const uint64_t building = std::min(records, std::ranges::max(counts) * engine.budget.threads());
    Deferred deferred;
    spill_unless_within(room + engine.budget.for_index_building(), building * SliceIndex::kBuildBytesPerRow, deferred);
    run_now(deferred);
  }
  rows->finish();
  engine.ledger.lookups[lookup].plan = direct.wanted ? Plan::direct : rows->holds() ? Plan::memory : Plan::partitioned;
  if (rows->holds()) {
    execution.lease.add(resident_bytes(), fmt::format("lookup {}", name));
  }
  if (rows->holds() && bound.spec.match != Match::once) {
    build_index(engine, rules, *rows, counts, state.index.emplace(search_of(rules), engine.hasher));
    tabulate(execution, lookup, *rows);
  }
  if (bound.has_tail() || bound.spec.match == Match::once) {
    const std::shared_ptr<const Store> store = feed.reader().store();  // which may have given only some of its rows
    const uint64_t ordinals = store ? store->manifest().next_ordinal : feed.ordinals();
    execution.lease.add(Marks::bytes_for(ordinals), fmt::format("a bit for each row of lookup {}", name));
    state.marks.emplace(ordinals);
  }
  return rows;
}

}  // namespace

std::unique_ptr<Partitioner> load_lookup(Execution& execution, size_t lookup, const DirectPlan& direct) {
  if (execution.mapping.lookups[lookup].prefixed) make_prefix_filter(execution, lookup);
  if (execution.lookups[lookup].feed->reader().can_rewind()) {
    const LookupLedger before = execution.engine.ledger.lookups[lookup];
    if (auto rows = try_to_load(execution, lookup, direct, Trust::rows)) return rows;
    execution.engine.ledger.lookups[lookup] = before;
  }
  if (auto rows = try_to_load(execution, lookup, direct, Trust::none)) return rows;
  throw std::logic_error("a part of a condition failed that cannot");
}

}  // namespace tenon
