#include "parallel/merge/merger.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <limits>
#include <mutex>

#include "core/base/names.hpp"
#include "core/job/job.hpp"
#include "parallel/runtime/footprint.hpp"
#include "parallel/runtime/pass.hpp"
#include "storage/source/parts.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

constexpr SliceCost kSliceCost{.partition_bytes = kMiB, .bytes_per_source_byte = 6};
// That gives a usual key about 24 bits, so that few others pass the filter, and it stays small enough for the cache.
constexpr uint64_t kChangeBytesPerFilterByte = 16;
constexpr size_t kLeastFilterBytes = 4 * kKiB;
constexpr size_t kUnknownFilterBytes = 8 * kMiB;
// Roughly the most history that a change brings along, and the share of the other rows that pass the filter.
constexpr uint64_t kOldBytesPerNew = 8;
constexpr uint64_t kRowsPerFalsePass = 32;

/// Roughly how much of the two inputs' text becomes facts.
std::optional<uint64_t> fact_bytes(const MergeSpec& spec, std::optional<uint64_t> changes,
                                   std::optional<uint64_t> dimension) {
  if (!changes || !dimension) return std::nullopt;
  const uint64_t wanted = *changes * kOldBytesPerNew + *dimension / kRowsPerFalsePass;
  return *changes + (spec.snapshot ? *dimension : std::min(*dimension, wanted));
}

size_t filter_bytes(const Engine& engine, const Feed& changes) {
  const std::optional<uint64_t> size = changes.reader().size_hint();
  const uint64_t wanted = size ? *size / kChangeBytesPerFilterByte + kLeastFilterBytes : kUnknownFilterBytes;
  return engine.buffer_bytes(std::min<uint64_t>(wanted, engine.budget.for_merge_list()));
}

/// Moves past a fact.
Placement place_fact(const char*& in) {
  const std::string_view key = get_string(in);
  static_cast<void>(get_string(in));
  return {key};
}

/// Appends the records of `slice`, unless they outgrow `memory`.
bool load(const Partitioner& side, const Slice& slice, Hasher hasher, size_t memory, Bytes& records) {
  const auto add = [&](std::string_view all) {
    if (slice.divisor == 1) return records.append(all);
    for (const char* in = all.data(); in != all.data() + all.size();) {
      const char* const record = in;
      if (slice.has(hasher(place_fact(in).key))) records.append({record, in});
    }
  };
  const auto is_full = [&] { return SliceMerger::kBytesPerByte * records.size() > memory; };
  for (const std::string_view held : side.held(slice.bucket)) {
    if (is_full()) return false;
    add(held);
  }
  Bytes page;
  PageCursor pages(side.pages(slice.bucket));
  for (size_t index = 0; index < side.pages(slice.bucket).size(); ++index) {
    if (is_full()) return false;
    page.clear();
    side.scratch().read(pages[index].id, slice.divisor == 1 ? records : page);
    add(page.view());
  }
  return true;
}

}  // namespace

class Merger::ReadWorker final : public Worker {
 public:
  ReadWorker(Merger& merger, Side& side, const KeyFilter* keys, size_t most_held)
      : merger_(merger),
        side_(side),
        of_changes_(&side == &merger.changes_),
        keys_(keys),
        most_held_(most_held),
        share_(merger.engine_.buffer_bytes(merger.engine_.budget.for_merge_results())),
        scan_(merger.plan_, side.plan, merger.engine_.batch_limits(side.plan.mapping), merger.engine_.hasher) {}

  void start(const Chunk& chunk) override {
    if (of_changes_) merger_.change_bytes_ += chunk.rows.text.size();
    const Kind kind = merger_.timeline_ ? Kind::null : scan_.find_kind(chunk);
    if (kind != Kind::null)
      merger_.timeline_.emplace(merger_.spec_, merger_.plan_.bound_type, kind, merger_.engine_.now());
    scan_.start(chunk, side_.feed->file_of(chunk), merger_.timeline());
  }

  bool work(bool /*alone*/) override {
    while (block_.memory_bytes() < share_ && scan_.next()) {
      if (of_changes_) {
        scan_.write_changes(keys_, block_, summary_);
      } else {
        scan_.survey(survey_);
        scan_.write_versions(keys_, merger_.summary_.earliest, block_);
      }
    }
    return scan_.done();
  }

  void commit(bool last, Deferred& deferred) override {
    if (of_changes_) {
      if (last) summary_.effects[Effect::excluded] += scan_.excluded();
      merger_.summary_.add(std::exchange(summary_, {}));
    } else {
      merger_.survey_.add(survey_);  // adding the same rows again changes nothing, so it need not start afresh
    }
    side_.facts->add(block_, deferred);
    if (side_.facts->held_bytes() > most_held_) side_.facts->spill(deferred);
  }

 private:
  Merger& merger_;
  Side& side_;
  bool of_changes_;
  const KeyFilter* keys_;
  size_t most_held_;
  size_t share_;
  FactScan scan_;
  ChangeSummary summary_;
  Survey survey_;
  Block block_;
};

Merger::Merger(Engine& engine, const MergeSpec& spec, MergePlan plan, Feed& changes,
               std::optional<uint64_t> dimension_bytes)
    : engine_(engine),
      spec_(spec),
      plan_(std::move(plan)),
      lease_(engine.budget),
      run_memory_(engine.budget.for_runs()),
      partitions_(choose_partitions(engine, run_memory_,
                                    fact_bytes(spec, changes.reader().size_hint(), dimension_bytes), kSliceCost)),
      changes_{plan_.changes, &changes},
      versions_{plan_.dimension} {
  for (const std::optional<Expression>* const test : {&plan_.changes.mapping.main.where, &plan_.changes.deleted}) {
    if (*test) lease_regexes(lease_, engine.budget, (*test)->state_bytes());
  }
  if (!spec.snapshot && dimension_bytes != 0) {
    keys_lease_.emplace(engine.budget).add(filter_bytes(engine, changes), "the keys of the changes");
    keys_.emplace(filter_bytes(engine, changes));
  }
  if (plan_.bound_kind != Kind::null) timeline_.emplace(spec, plan_.bound_type, plan_.bound_kind, engine.now());
  const std::vector<std::string>& names = plan_.schema.names;
  engine.ledger.merge.value().added_columns.assign(names.begin() + std::ssize(plan_.dimension.schema().names),
                                                   names.end());
}

void Merger::read(Side& side, size_t partitions) {
  side.held.reset();
  const KeyFilter* const keys = keys_ ? &*keys_ : nullptr;
  const size_t most_held = engine_.slice_bytes(engine_.budget.for_sorting());
  const bool is_filtered = &side == &versions_ && keys_;
  const bool may_fit = is_filtered || side.feed->reader().size_hint().value_or(0) <= most_held;
  side.facts = std::make_unique<Partitioner>(engine_, run_memory_, Partitioner::one_each(partitions), may_fit);
  run_pass(engine_, *side.feed, {.again = true},
           [&] { return std::make_unique<ReadWorker>(*this, side, keys, most_held); });
  side.facts->finish();
  side.held.emplace(engine_.budget).add(side.facts->held_bytes(), "the rows to merge");
  side.chunks = side.feed->chunks();
}

void Merger::read_changes() {
  engine_.begin_phase("read changes");
  read(changes_, partitions_);
  if (!timeline_ || !timeline_->at() || spec_.infer) return;
  const Bound& at = *timeline_->at();
  summary_.add({.earliest = at.point, .style = timeline_->style_of(at.cell), .effects = {}});
}

void Merger::read_versions(Feed& feed) {
  engine_.begin_phase("read dimension");
  versions_.feed = &feed;
  read(versions_, partitions_);
}

Slices Merger::cut(const std::vector<const Partitioner*>& sides) {
  return {engine_,
          sides,
          {.bytes_per_byte = SliceMerger::kBytesPerByte,
           .bytes_per_row = SliceMerger::kBytesPerRecord,
           .place = place_fact}};
}

MergeOutcome Merger::merge(const Slices& slices, const SliceTask& after) {
  std::mutex mutex;
  MergeOutcome outcome;
  const auto merge_slice = [&](SliceMerger& merger, const Slice& slice, size_t memory) {
    Bytes& records = merger.start();
    for (const Partitioner* const side : slice.sides) {
      if (!load(*side, slice, engine_.hasher, memory, records)) return false;
    }
    if (!merger.merge(memory)) return false;
    after(merger);
    const std::lock_guard lock(mutex);
    outcome.add(merger.outcome());
    return true;
  };
  if (!slices.run<SliceMerger>(merge_slice, setting_.value(), engine_.hasher)) {
    engine_.budget.refuse("the versions and changes of one key");
  }
  return outcome;
}

MergeOutcome Merger::write_patches() {
  std::vector<const Partitioner*> sides{changes_.facts.get()};
  if (versions_.facts) sides.push_back(versions_.facts.get());
  const Slices slices = cut(sides);
  const auto no_patches = [&](const Side& side) {
    return Patches{
        engine_, setting_.value(), side.feed, &side == &changes_,
        std::make_unique<AnswerRuns>(engine_, slices.expected(), side.chunks, engine_.budget.for_merge_list())};
  };
  Patches& edits = edits_.emplace(no_patches(versions_));
  Patches& additions = additions_.emplace(no_patches(changes_));
  if (plan_.dimension.surrogate) {
    lease_.add(changes_.chunks * sizeof(int64_t), "numbering this many new versions");
    additions.surrogates.resize(changes_.chunks);
  }

  MergeOutcome outcome = merge(slices, [&](const SliceMerger& merger) {
    merger.write(merger.edits(), edits.runs->writer());
    merger.write(merger.additions(), additions.runs->writer());
    if (!plan_.dimension.surrogate) return;
    for (const SliceMerger::Patched& row : merger.additions()) {
      std::atomic_ref(additions.surrogates[row.position.chunk]).fetch_add(1, std::memory_order_relaxed);
    }
  });
  edits.runs->seal();
  additions.runs->seal();
  edits.count = outcome.counts.edited_rows;
  additions.count = outcome.counts.added_rows;
  for (Side* const side : {&changes_, &versions_}) {
    side->facts.reset();
    side->held.reset();
  }
  // Any merging of their runs is done now, while nothing else needs the memory.
  edits.start_pass();
  additions.start_pass();
  return outcome;
}

void Merger::apply(bool doubts_ends, Feed* whole) {
  engine_.begin_phase("merge");
  keys_.reset();
  keys_lease_.reset();
  survey_.style.add(summary_.style);
  setting_.emplace(spec_, plan_, timeline(), survey_);
  const MergeOutcome outcome = write_patches();
  MergeCounts& counts = engine_.ledger.merge.value().counts = outcome.counts;
  counts.effects += summary_.effects;

  if (doubts_ends && survey_.has_ends) check_ends(outcome, whole);
  if (outcome.refusal) refuse(*outcome.refusal);
  check_closed_keys(counts);
  survey_.add(outcome.survey);
  number_additions();
}

// One exact hand-over settles it, and the changed keys usually have one. Otherwise every key must be looked at.
void Merger::check_ends(MergeOutcome seen, Feed* whole) {
  if (!seen.has_other_hand_over && !spec_.snapshot) {
    engine_.begin_phase("check the ends");
    summary_.earliest = kHighestPoint;
    run_memory_ = engine_.budget.for_runs();
    Feed* const merged = std::exchange(versions_.feed, whole != nullptr ? whole : versions_.feed);
    read(versions_, choose_partitions(engine_, run_memory_, versions_.feed->reader().size_hint(), kSliceCost));
    seen = merge(cut({versions_.facts.get()}), [](const SliceMerger& /*merger*/) {});
    versions_.facts.reset();
    versions_.held.reset();
    versions_.feed = merged;
  }
  if (seen.has_stepped_hand_over && !seen.has_other_hand_over) throw DataError(explain_hand_overs(spec_));
}

void Merger::refuse(const Refusal& refusal) {
  const Side& side = refusal.of_changes ? changes_ : versions_;
  std::optional<Witness> row;
  std::optional<Witness> other;
  for_each_chunk(engine_, *side.feed, {.until = [&] { return row && other; }}, [&](const Chunk& chunk) {
    const auto find = [&](const Position& position, std::optional<Witness>& witness) {
      if (position.chunk != chunk.number) return;
      witness = describe_row(spec_, side.plan, chunk, position.row, describe(side.feed->reader().parts()[chunk.part]));
    };
    find(refusal.row, row);
    find(refusal.other, other);
  });
  throw DataError(explain_refusal(spec_, survey_, refusal.is, row.value(), other.value()));
}

void Merger::check_closed_keys(const MergeCounts& counts) const {
  if (!exceeds(counts.closed_keys, counts.open_keys, spec_.max_closed)) return;
  throw DataError(fmt::format(
      "{} lacks {} of the {} open keys, and --max-closed is {}. A cut-off export looks like that; if those keys are "
      "really gone, raise --max-closed.",
      describe(changes_.feed->reader().parts().front()), counts.closed_keys, counts.open_keys,
      to_string(spec_.max_closed)));
}

// The slices have counted the new versions of each chunk.
void Merger::number_additions() {
  int64_t& greatest = survey_.greatest_surrogate;
  for (int64_t& count : additions_.value().surrogates) {
    if (count > std::numeric_limits<int64_t>::max() - greatest) {
      throw DataError(fmt::format("{}: no int is left above the greatest {}. Renumber that row.",
                                  spec_.dimension.paths.front(), quote(spec_.surrogate)));
    }
    greatest += std::exchange(count, greatest);
  }
}

uint64_t Merger::added_bytes() const {
  uint64_t row_bytes = change_bytes_ / std::max<uint64_t>(engine_.ledger.merge.value().counts.effects.total(), 1);
  for (const std::string_view cell : setting_.value().usual) row_bytes += cell.size() + 1;
  return additions().count * row_bytes;
}

}  // namespace tenon
