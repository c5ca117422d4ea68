#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <variant>

#include "core/base/names.hpp"
#include "core/flow/samples.hpp"
#include "parallel/store/stores.hpp"
#include "tools/explain/probe_trace.hpp"
#include "tools/explain/steps.hpp"

namespace tenon {
namespace {

constexpr size_t kShownColumns = 6;  // about what fits on a line, beside a row's place and status
constexpr std::string_view kPurpose = "this many lookup rows under --limit";

/// The columns that decide between the rows of a key come first, and the key itself last.
std::vector<uint32_t> columns_to_show(const Mapping& mapping, const BoundLookup& lookup) {
  std::vector<uint32_t> columns;
  const auto add = [&](uint32_t column) {
    if (column >= lookup.source.own_columns()) return;  // the columns that it is computed from are shown
    if (columns.size() < kShownColumns && std::ranges::count(columns, column) == 0) columns.push_back(column);
  };
  const auto column_of = [&](const Operand& operand) { return mapping.slots[operand.slot].column; };
  if (lookup.prefixed) add(column_of(lookup.row_key.back()));
  if (lookup.range && lookup.range->from) add(column_of(*lookup.range->from));
  if (lookup.range && lookup.range->to) add(column_of(*lookup.range->to));
  for (const OrderColumn& order : lookup.order) add(column_of(order.operand));
  for (const std::vector<bool>* wanted : {&lookup.source.evaluated, &lookup.source.used}) {
    for (uint32_t column = 0; column < wanted->size(); ++column) {
      if ((*wanted)[column] && std::ranges::count(lookup.row_key, column, column_of) == 0) add(column);
    }
  }
  for (const Operand& part : lookup.row_key) add(column_of(part));
  return columns;
}

/// Explains what one lookup did with the main row.
class LookupTrace {
 public:
  LookupTrace(Execution& execution, size_t index, size_t limit)
      : execution_(execution),
        mapping_(execution.mapping),
        index_(index),
        lookup_(mapping_.lookups[index]),
        state_(execution.lookups[index].state),
        limit_(limit),
        columns_(columns_to_show(mapping_, lookup_)),
        reader_(lookup_, state_.domain),
        matcher_(mapping_, lookup_, state_.domain, execution.limits) {}

  ExplainedLookup run(const std::shared_ptr<const Store>& store) && {
    execution_.engine.begin_phase(fmt::format("explain {}", quote(lookup_.source.name)));
    std::vector<size_t> earlier(index_);
    std::iota(earlier.begin(), earlier.end(), 0);
    // Only one chunk holds the row, so only one thread adds probes.
    scan_joined<std::monostate>(
        execution_, {.through = earlier},
        {.start = [&](auto& /*none*/, const Chunk& chunk) { return holds_main_row(execution_, chunk); },
         .each = [&](auto& /*none*/, Batch& batch, Position first) { add_probes(batch, first); }});
    if (!made_by_.empty()) find_takings();
    if (!traces_.empty()) read_lookup(store);

    for (auto& [probe, traces] : traces_) ProbeTrace::finish(traces.cuts, state_.lines, result_.probes[probe]);
    for (const uint32_t column : columns_) result_.columns.push_back(lookup_.source.schema.names[column]);
    if (state_.plan) result_.plan = state_.plan->description;
    if (!state_.plan && lookup_.condition) result_.plan = {{"for each row found", lookup_.spec.condition}};
    return std::move(result_);
  }

 private:
  struct Traces {
    Takings takings;
    std::vector<ProbeTrace> cuts;  // just one without a prefix
  };

  /// Under `once`, the answers in scratch say which row each of the main row's probes took. Its chunk is the last.
  void find_takings() {
    AnswerRuns& answers = *execution_.lookups[index_].answers;
    answers.start_pass(execution_.engine.budget.for_joined_rows());
    AnswerStream stream;
    for (uint32_t chunk = 0; chunk < execution_.main->chunks(); ++chunk) answers.take(chunk, stream);
    for (; const AnswerEntry* const entry = stream.front(); stream.pop()) {
      const auto probe = made_by_.find(entry->row / positions_per_row(lookup_));
      if (entry->is != AnswerEntry::Is::candidate || probe == made_by_.end()) continue;
      traces_.at(probe->second).takings.own = ordinal_of(entry->rank);
    }
  }

  void add_probes(Batch& batch, Position first) {
    reader_.read(batch);
    Block block;
    write_probes(mapping_, lookup_, reader_.probes(), reader_.rows(), {}, {}, block);
    size_t probe = 0;
    for (uint32_t row = 0, start = 0; row < batch.size(); ++row) {
      if (probe < reader_.rows().size() && reader_.rows()[probe] == row) {
        const uint32_t end = block.items[probe++].end;
        add_probe(row, first, block.bytes.view().substr(start, end - start));
        start = end;
      } else if (batch.states[row].fate == Fate::delivered) {
        add_probe(row, first, {});
      }
    }
  }

  void start_traces(std::string_view probe, Traces& traces) {
    if (lookup_.spec.match == Match::once) traces.takings.taken = state_.marks_if_any();
    const auto start = [&](std::string_view bytes) {
      traces.cuts.emplace_back(mapping_, lookup_, state_.domain, bytes, columns_, traces.takings, limit_);
    };
    if (!lookup_.prefixed) return start(probe);

    Probes whole;
    std::array<Position, 1> position;
    read_probes(mapping_, lookup_, probe, whole, position);
    Batch batch(mapping_, execution_.limits);
    PrefixCutter cutter(mapping_, lookup_, nullptr);
    const Probes& cuts = cutter.cut(whole, std::array{0U}, batch);
    Block block;
    write_probes(mapping_, lookup_, cuts, cutter.positions(), {}, {}, block);
    execution_.lease.add(block.memory_bytes() + cuts.size() * sizeof(ProbeTrace), kPurpose);
    for (uint32_t begin = 0; const Block::Item& item : block.items) {
      start(block.bytes.view().substr(begin, item.end - begin));
      begin = item.end;
    }
  }

  /// A row with a null key makes no probe. Probes that differ only in their positions are one, except under `once`.
  void add_probe(uint32_t row, Position first, std::string_view probe) {
    const bool once = lookup_.spec.match == Match::once;
    std::string identity;
    if (!probe.empty()) {
      Position position;
      const char* in = probe.data();
      const std::string_view key = get_probe_head(in, position);
      identity = fmt::format("{}:{}{}", key.size(), key, probe.substr(static_cast<size_t>(in - probe.data())));
      if (once) identity.insert(0, fmt::format("{}:", first.row + row));
    }
    auto known = indexes_.find(identity);
    if (known == indexes_.end()) {
      if (indexes_.size() == limit_) {
        ++result_.other_probes;
        return;
      }
      execution_.lease.add(identity.size() + kExcerptFootprint, kPurpose);
      known = indexes_.emplace(identity, result_.probes.size()).first;
      result_.probes.push_back({.key = reader_.describe(row), .miss = probe.empty() ? Miss::null_key : Miss::none});
      if (!probe.empty()) start_traces(probe, traces_[known->second]);
    }
    ++result_.probes[known->second].times;
    if (!probe.empty() && once) made_by_[first.row + row] = known->second;
  }

  void read_lookup(const std::shared_ptr<const Store>& store) {
    for (const auto& [probe, traces] : traces_) {
      for (const ProbeTrace& trace : traces.cuts) keys_.push_back(trace.key());
    }
    std::ranges::sort(keys_);
    keys_.erase(std::unique(keys_.begin(), keys_.end()), keys_.end());
    std::unique_ptr<Feed>& feed = execution_.lookups[index_].feed;
    if (!feed) feed = pages_of_keys(store);
    struct Search {
      KeyFinder finder;
      const Chunk* chunk = nullptr;
      std::span<const KeyedRows> found{};
    };
    const auto find = [&](Search& search, const Chunk& chunk) {
      search.chunk = &chunk;
      search.found = search.finder.find(chunk, feed->file_of(chunk));
    };
    const auto commit = [&](Search& search, Deferred& /*deferred*/) {
      if (!search.found.empty()) add_rows(*search.chunk, std::exchange(search.found, {}));
    };
    const auto make = [&] {
      return Search{KeyFinder(mapping_, lookup_, execution_.limits, state_.domain, keys_, limit_)};
    };
    scan_chunks<Search>(execution_.engine, *feed, {}, {.make = make, .each = find, .commit = commit});
  }

  /// A lookup has no feed left where it could seek in a store.
  [[nodiscard]] std::unique_ptr<Feed> pages_of_keys(const std::shared_ptr<const Store>& store) const {
    std::vector<WantedKeys::Entry> entries;
    entries.reserve(keys_.size());
    for (const std::string_view key : keys_) entries.push_back({.hash = short_hash(key)});
    auto wanted = std::make_shared<WantedKeys>(execution_.engine.budget.for_main_keys(), false);
    if (!wanted->add(entries)) execution_.engine.budget.refuse(kPurpose);
    wanted->seal();
    return read_store(execution_.engine, store, lookup_.source.schema, wanted);
  }

  void add_rows(const Chunk& chunk, std::span<const KeyedRows> found) {
    for (auto& [probe, traces] : traces_) {
      for (ProbeTrace& trace : traces.cuts) {
        const KeyedRows& rows =
            found[static_cast<size_t>(std::ranges::lower_bound(keys_, trace.key()) - keys_.begin())];
        if (rows.kept.empty() && rows.dropped.empty()) continue;
        trace.add_rows(matcher_, chunk, rows);
        size_t& leased = leased_[&trace];
        const size_t needed = std::max(trace.memory_bytes(), leased);
        execution_.lease.add(needed - std::exchange(leased, needed), kPurpose);
      }
    }
  }

  Execution& execution_;
  const Mapping& mapping_;
  size_t index_;
  const BoundLookup& lookup_;
  const LookupState& state_;
  size_t limit_;
  std::vector<uint32_t> columns_;
  ProbeReader reader_;
  StagedMatcher matcher_;

  ExplainedLookup result_;
  std::map<std::string, size_t> indexes_;  // each probe's bytes, and its index in `result_.probes`
  std::map<size_t, Traces> traces_;        // by that index
  std::map<uint64_t, size_t> made_by_;     // under `once`, that index for each joined row
  std::map<const ProbeTrace*, size_t> leased_;
  std::vector<std::string_view> keys_;
};

}  // namespace

ExplainedLookup explain_lookup(Execution& execution, size_t lookup, const std::shared_ptr<const Store>& store,
                               size_t limit) {
  return LookupTrace(execution, lookup, limit).run(store);
}

}  // namespace tenon
