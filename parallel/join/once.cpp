#include <fmt/format.h>

#include <algorithm>

#include "core/base/names.hpp"
#include "parallel/join/prepare.hpp"
#include "parallel/spill/sorter.hpp"

namespace tenon {
namespace {

// The probes of one partition then keep to a part of the index that stays in cache.
constexpr size_t kMostTakingPartitions = 64;

Taker make_taker(const Execution& execution, size_t lookup) {
  const LookupState& state = execution.lookups[lookup].state;
  return {execution.mapping, state.rules(execution.mapping.lookups[lookup]), state.domain, execution.limits,
          *state.marks,      execution.purpose == Purpose::inspect};
}

std::unique_ptr<AnswerRuns> start_taking(Execution& execution, size_t lookup, size_t runs) {
  execution.engine.begin_phase(fmt::format("take from {}", quote(execution.mapping.lookups[lookup].source.name)));
  return std::make_unique<AnswerRuns>(execution.engine, runs, execution.main->chunks(), execution.answer_memory());
}

/// Probes with different keys have no candidate in common, so their partitions take rows at the same time.
std::unique_ptr<AnswerRuns> take_from_index(Execution& execution, size_t lookup) {
  Engine& engine = execution.engine;
  LookupState& state = execution.lookups[lookup].state;
  const BoundLookup& rules = state.rules(execution.mapping.lookups[lookup]);
  const size_t memory = engine.budget.for_runs();
  const size_t most = std::min({Partitioner::most_partitions(engine, memory),
                                AnswerRuns::most_runs(execution.answer_memory()), kMostTakingPartitions});
  const size_t partitions = rules.row_key.empty() || rules.prefixed ? 1 : most;
  Partitioner probes(engine, memory, Partitioner::one_each(partitions), false);
  spill_probes(execution, lookup, probes);

  std::unique_ptr<AnswerRuns> answers = start_taking(execution, lookup, partitions);
  engine.run_tasks(partitions, engine.budget.threads(), [&](size_t /*thread*/, size_t partition) {
    Taker taker = make_taker(execution, lookup);
    AnswerPageWriter out = answers->writer();
    probes.for_each_page(partition, [&](std::string_view page) { taker.answer(*state.index, page, out); });
    out.flush();
    return probes.totals(partition).rows;
  });
  state.index.reset();
  answers->seal();
  return answers;
}

/// Goes through every probe's candidates, in main order.
std::unique_ptr<AnswerRuns> take_from_candidates(Execution& execution, size_t lookup, AnswerRuns& candidates) {
  std::unique_ptr<AnswerRuns> answers = start_taking(execution, lookup, 1);
  Taker taker = make_taker(execution, lookup);
  AnswerPageWriter out = answers->writer();
  AnswerStream stream;
  candidates.start_pass(execution.engine.buffer_bytes(execution.engine.budget.for_joined_rows()));
  for (uint32_t chunk = 0; chunk < execution.main->chunks(); ++chunk) {
    candidates.take(chunk, stream);
    taker.answer(chunk, stream, out);
    execution.engine.report(0, static_cast<double>(chunk) / static_cast<double>(execution.main->chunks()));
  }
  out.flush();
  answers->seal();
  return answers;
}

/// A sort that one thread fills and then reads.
class OwnSort {
 public:
  OwnSort(Engine& engine, size_t memory)
      : sorter_(engine, 0, memory / 4, memory / 2),
        cursor_(sorter_, memory / 2),
        block_bytes_(engine.buffer_bytes(memory / 16)) {}

  /// Its tie is `key`, after its size, and then `tail`. Those and `payload` must be padded.
  void add(uint64_t order, std::string_view key, std::string_view tail, std::string_view payload) {
    char* const tie = tie_.room(kMaxVarintBytes + key.size() + tail.size());
    Sorter::write(block_, order, {tie, copy_padded(put_string(tie, key), tail)}, payload.substr(0, 0), payload);
    if (block_.memory_bytes() >= block_bytes_) hand_on();
  }

  /// Ends the adding.
  Sorter::Cursor& sorted() {
    hand_on();
    sorter_.finish();
    cursor_.open(0);
    return cursor_;
  }

 private:
  void hand_on() {
    Deferred deferred;
    sorter_.add(block_, deferred);
    run_now(deferred);
  }

  Sorter sorter_;  // with one bucket
  Sorter::Cursor cursor_;
  size_t block_bytes_;
  Block block_;
  Bytes tie_;
};

/// The parts of what an OwnSort gives.
struct Sorted {
  explicit Sorted(const Sorter::Item& item) {
    const char* in = item.tie.data();
    static_cast<void>(get_string(in));
    key = {item.order, {item.tie.data(), in}};
    tail = item.tie.substr(key.second.size());
  }

  std::pair<uint64_t, std::string_view> key;  // as it sorts
  std::string_view tail;
};

/// Writes bytes that sort as positions do.
std::string_view put_ordered_position(Bytes& bytes, Position position) {
  char* const start = bytes.room(sizeof position.chunk + sizeof position.row);
  return {start, put_fixed(put_fixed(start, __builtin_bswap32(position.chunk)), __builtin_bswap64(position.row))};
}

Position get_ordered_position(std::string_view bytes) {
  const char* in = bytes.data();
  return {__builtin_bswap32(get_fixed<uint32_t>(in)), __builtin_bswap64(get_fixed<uint64_t>(in))};
}

/// Adds an answer to `answers` for each probe whose key has rows.
void pair_sorted(Sorter::Cursor& rows, Sorter::Cursor& probes, const Taker& taker, OwnSort& answers) {
  std::optional<std::string> served;  // the key of the last row that was taken
  Bytes kept;
  Bytes packed;
  std::optional<Sorter::Item> row = rows.next();
  while (const std::optional<Sorter::Item> item = probes.next()) {
    const Sorted probe(*item);
    while (row && Sorted(*row).key < probe.key) row = rows.next();
    const auto has_row = [&] { return row && Sorted(*row).key == probe.key; };
    const bool again = served == probe.key.second;
    if (!has_row() && !again) continue;

    const Position position = get_ordered_position(probe.tail);
    AnswerEntry entry = Taker::used_up(position.row);
    if (has_row()) {
      const size_t rank_bytes = Sorted(*row).tail.size();
      kept.clear();
      kept.append(Sorted(*row).tail);
      kept.append(row->payload);
      row = rows.next();
      if (!again) served = probe.key.second;
      entry = taker.take(position.row, kept.view().substr(0, rank_bytes), kept.view().substr(rank_bytes),
                         again || has_row());
    }
    char* const start = packed.room(entry.max_bytes());
    answers.add(uint64_t{position.chunk} << 32 | std::min<uint64_t>(position.row, UINT32_MAX), {}, probe.tail,
                {start, entry.put(start)});
  }
}

}  // namespace

void pair_by_sorting(Engine& engine, const Slice& slice, size_t memory, const Taker& taker, AnswerPageWriter out) {
  OwnSort rows(engine, memory / 3);
  slice.sides.front()->for_each_page(slice.pages.front().partition, [&](std::string_view page) {
    for (Record row(page.data()); row.bytes() != page.data() + page.size(); row = Record(row.end(false))) {
      rows.add(engine.hasher(row.key()), row.key(), row.rank(), row.payload());
    }
  });
  Sorter::Cursor& sorted_rows = rows.sorted();

  OwnSort probes(engine, memory / 3);
  Bytes buffer;
  slice.probes->for_each_page(slice.bucket, [&](std::string_view page) {
    for (const char* in = page.data(); in != page.data() + page.size();) {
      Position position;
      const std::string_view key = get_probe_head(in, position);
      probes.add(engine.hasher(key), key, put_ordered_position(buffer, position), key.substr(0, 0));
    }
  });

  OwnSort answers(engine, memory / 3);
  pair_sorted(sorted_rows, probes.sorted(), taker, answers);
  for (Sorter::Cursor& cursor = answers.sorted(); const std::optional<Sorter::Item> item = cursor.next();) {
    const char* in = item->payload.data();
    out.add(get_ordered_position(Sorted(*item).tail).chunk, AnswerEntry::get(in));
  }
  out.flush();
}

std::unique_ptr<AnswerRuns> answer_once(Execution& execution, size_t lookup, const Partitioner& rows) {
  if (rows.holds()) return take_from_index(execution, lookup);
  std::unique_ptr<AnswerRuns> answers = answer_spilled(execution, lookup, rows);
  if (is_taken_by_key(execution.lookups[lookup].state.rules(execution.mapping.lookups[lookup]))) return answers;
  return take_from_candidates(execution, lookup, *answers);
}

}  // namespace tenon
