#include "tools/check/passes.hpp"

#include <fmt/format.h>

#include <deque>
#include <map>
#include <utility>

#include "core/base/ascii.hpp"
#include "core/base/names.hpp"
#include "core/flow/lookup_scan.hpp"
#include "core/job/words.hpp"
#include "tools/check/entry.hpp"
#include "tools/check/key_audit.hpp"

namespace tenon {
namespace {

FindingKind finding_for(Miss miss) {
  switch (miss) {
    case Miss::null_key:
      return FindingKind::null_probes;
    case Miss::before_first:
      return FindingKind::missed_before_first;
    case Miss::gap:
      return FindingKind::missed_gap;
    case Miss::after_last:
      return FindingKind::missed_after_last;
    case Miss::too_far:
      return FindingKind::missed_too_far;
    case Miss::used_up:
      return FindingKind::missed_used_up;
    default:
      return FindingKind::missed_condition;
  }
}

/// Counts what one worker of the dry run meets, and makes an entry for the sort from each miss.
class DryRunObserver final : public Observer {
 public:
  DryRunObserver(const Mapping& mapping, DecimalKeys decimal_keys, Sorter& sorter, Stats& stats)
      : near_keys_(mapping.lookups.begin(), mapping.lookups.end()),
        decimal_keys_(std::move(decimal_keys)),
        entries_(sorter),
        stats_(stats) {}

  void missed(const Probe& probe, Miss miss) override {
    const BoundLookup& lookup = probe.lookup;
    if (miss == Miss::no_key) {
      sort(probe, {.is = AuditEntry::Is::key_miss, .text = probe.reader.describe_key(probe.row)});
    } else {
      note(probe, finding_for(miss), 1);
    }
    if (miss == Miss::null_key) note_null(probe);
    const bool has_until = lookup.range && !lookup.as_of() && !lookup.spec.range->inclusive;
    if (has_until && miss != Miss::null_key && miss != Miss::used_up && miss != Miss::condition) {
      sort(probe, {.is = AuditEntry::Is::range_miss, .interval = {.from = probe.reader.probes().ats[probe.index]}});
    }
  }

  void ambiguous(const Probe& probe, std::array<uint64_t, 2> ordinals) override {
    const TableId table = probe.lookup.table;
    const uint64_t ordinal = probe.batch.ordinal(probe.row);
    stats_[table][FindingKind::ambiguous_probes].add(1, ordinal, [&] {
      return std::vector<RowRef>{{kMainTable, ordinal, describe(probe)}, {table, ordinals[0]}, {table, ordinals[1]}};
    });
  }

  void fanned_out(const Probe& probe, uint64_t rows) override { note(probe, FindingKind::fan_out, rows); }

  void routed(const Batch& batch) override {
    const Batch::Table& main = batch.tables[kMainTable];
    for (uint32_t row = 0; row < batch.size(); ++row) {
      const Fate fate = batch.states[row].fate;
      if (batch.chunk() != nullptr && fate != Fate::malformed) {
        decimal_keys_.try_row(kMainTable, *main.rows, main.indexes[row], arena_, stats_);
      }
      if (fate != Fate::malformed && fate != Fate::error) continue;
      Tally& tally = stats_[kMainTable][fate == Fate::error ? FindingKind::failed_rows : FindingKind::malformed_rows];
      if (batch.chunk() != nullptr) {
        tally.add_row(kMainTable, batch.ordinal(row), [&] { return batch.message(row); });
      } else {
        tally.add_row(kMainTable, RowRef::kNowhere,
                      [&] { return fmt::format("{}: {}", batch.place(row), batch.message(row)); });
      }
    }
  }

  [[nodiscard]] size_t pending_bytes() const override { return entries_.memory_bytes(); }
  void commit(Deferred& deferred) override { entries_.commit(deferred); }

 private:
  static std::string describe(const Probe& probe) {
    return probe.lookup.range || !probe.lookup.row_key.empty() ? probe.reader.describe(probe.row) : "";
  }

  void note(const Probe& probe, FindingKind kind, uint64_t count) {
    stats_[probe.lookup.table][kind].add_row(
        kMainTable, probe.batch.ordinal(probe.row), [&] { return describe(probe); }, count);
  }

  void note_null(const Probe& probe) {
    const BoundLookup& lookup = probe.lookup;
    TableStats& stats = stats_[lookup.table];
    // A description ends with the `at`, which is never text.
    if (lookup.range && describe(probe).ends_with("null")) ++stats.null_ats;
    // The key's other parts are not looked at here, so decimal() is not known to be safe on them.
    if (!lookup.range && lookup.probe_key.size() == 1) return;
    for (size_t part = 0; part < lookup.probe_key.size(); ++part) {
      if (!adopts_type(lookup.probe_key[part])) stats.text_only_parts |= part_bit(part);
    }
  }

  void sort(const Probe& probe, AuditEntry entry) {
    entry.table = probe.lookup.table;
    entry.key = probe.reader.probes().keys[probe.index];
    entry.ordinal = probe.batch.ordinal(probe.row);
    entries_.add(near_keys_[entry.table - 1].family(entry.key, stats_[entry.table].text_only_parts), entry);
  }

  std::vector<NearKeys> near_keys_;  // by lookup
  DecimalKeys decimal_keys_;
  Arena arena_;
  EntryBlock entries_;
  Stats& stats_;
};

std::string_view cell_of(const Mapping& mapping, const LookupScan& scan, const Operand& bound, uint32_t row) {
  const Batch::Table& table = scan.batch().tables[kMainTable];
  return ascii::trim(table.rows->cell(table.indexes[row], mapping.slots[bound.slot].column));
}

/// The row's key, and its bounds as they were written.
std::string describe(const Mapping& mapping, const BoundLookup& lookup, const LookupScan& scan, uint32_t row) {
  std::string text = scan.describe_key(row);
  const auto add_bound = [&](std::string_view word, const std::optional<Operand>& bound) {
    if (!bound) return;
    const std::string_view cell = cell_of(mapping, scan, *bound, row);
    text += fmt::format("{}{} {}", text.empty() ? "" : " ", word, cell.empty() ? "null" : cell);
  };
  if (lookup.range) {
    add_bound(to_string(lookup.range->as_of), lookup.range->from);
    add_bound(lookup.spec.range->inclusive ? "through" : "until", lookup.range->to);
  }
  return text;
}

/// Makes an entry for the sort from each row that a probe could match, and notes the faults of the others.
class RowLister {
 public:
  RowLister(const Mapping& mapping, const BoundLookup& lookup, DecimalKeys decimal_keys, Sorter& sorter, Stats& stats)
      : mapping_(mapping),
        lookup_(lookup),
        near_keys_(lookup),
        decimal_keys_(std::move(decimal_keys)),
        entries_(sorter),
        all_stats_(stats),
        stats_(stats[lookup.table]) {}

  bool start(const Chunk& chunk) {
    for (size_t row = 0; row < chunk.rows.size(); ++row)
      decimal_keys_.try_row(lookup_.table, chunk.rows, row, arena_, all_stats_);
    return true;
  }

  void add_batch(LookupScan& scan) {
    const Batch& batch = scan.batch();
    for (uint32_t row = 0; row < batch.size() && scan.rows().size() < batch.size(); ++row) {
      if (batch.states[row].fate != Fate::malformed) continue;
      stats_[FindingKind::malformed_rows].add_row(lookup_.table, batch.ordinal(row),
                                                  [&] { return batch.message(row); });
    }
    for (const uint32_t row : scan.rows()) list(scan, row);
  }

  [[nodiscard]] size_t memory_bytes() const { return entries_.memory_bytes(); }
  void commit(Deferred& deferred) { entries_.commit(deferred); }

 private:
  /// The seconds that `through` would add to the row's `until`: those of its day, if it is written as a date.
  [[nodiscard]] uint32_t last_day(const LookupScan& scan, uint32_t row, const Point& until) const {
    if (lookup_.as_of() || lookup_.spec.range->inclusive || until == kHighestPoint) return 0;
    const Operand& to = *lookup_.range->to;
    std::string_view text = cell_of(mapping_, scan, to, row);
    if (text.starts_with('"')) text = text.substr(1, text.size() - 2);  // a pattern may hold a comma
    const Point end =
        inclusive_end(until, to.kind == Kind::text ? scan.domain() : to.kind, mapping_.slots[to.slot].type, text);
    return static_cast<uint32_t>(end.major - until.major);
  }

  void list(LookupScan& scan, uint32_t row) {
    const auto note = [&](FindingKind kind) {
      stats_[kind].add_row(lookup_.table, scan.ordinal(row), [&] { return describe(mapping_, lookup_, scan, row); });
    };
    AuditEntry entry{.table = lookup_.table, .ordinal = scan.ordinal(row)};
    if (lookup_.range) {
      entry.interval = scan.interval(row);
      entry.last_day = last_day(scan, row, entry.interval.until);
      const auto order = entry.interval.from <=> entry.interval.until;
      if (std::is_gteq(order)) {
        // An inclusive end lies past the value that was written, so it meets the start only if that was before it.
        const bool inverted = std::is_gt(order) || lookup_.spec.range->inclusive;
        note(inverted ? FindingKind::inverted_intervals : FindingKind::empty_intervals);
        entry.is = AuditEntry::Is::empty_row;
      }
    }
    const std::optional<std::string_view> key = scan.key(row);
    if (!key && entry.is == AuditEntry::Is::row) note(FindingKind::null_keys);
    if (!key) return;
    if (lookup_.as_of() && entry.interval.from == kLowestPoint) note(FindingKind::timeless_rows);

    entry.key = *key;
    entry.rank = scan.rank(row);
    char* const payload = buffer_.room(scan.payload_bytes(row) + 1);
    entry.digest = Hasher{}({payload, scan.put_payload(payload, row)});
    const uint64_t family = near_keys_.family(*key, stats_.text_only_parts);
    entries_.add(family, entry);
    if (entry.is != AuditEntry::Is::row || !ranks_versions(lookup_)) return;

    char* const start = buffer_.room(kMaxVarintBytes + key->size() + entry.rank.size());
    entry.key = {start, copy_padded(put_string(start, *key), std::exchange(entry.rank, {}))};
    entry.is = AuditEntry::Is::ranked_row;
    entries_.add(family, entry);
  }

  const Mapping& mapping_;
  const BoundLookup& lookup_;
  NearKeys near_keys_;
  DecimalKeys decimal_keys_;
  Arena arena_;
  EntryBlock entries_;
  Stats& all_stats_;
  TableStats& stats_;
  Bytes buffer_;
};

}  // namespace

void dry_run(Execution& execution, const Sinks& sinks, const DecimalKeys& decimal_keys, Sorter& sorter,
             WorkerStats& shares) {
  std::deque<DryRunObserver> observers;
  run_final_pass(execution, sinks, [&] {
    return &observers.emplace_back(execution.mapping, decimal_keys, sorter, shares.emplace_back());
  });
  for (const std::unique_ptr<Sink>& sink : sinks) sink->prepare();
}

void list_rows(Execution& execution, size_t lookup, const DecimalKeys& decimal_keys, Sorter& sorter,
               WorkerStats& shares) {
  const BoundLookup& bound = execution.mapping.lookups[lookup];
  execution.engine.begin_phase(fmt::format("list {}", quote(bound.source.name)));
  execution.lookups[lookup].state.domain = bound.range ? bound.range->domain : Kind::null;
  LookupLedger counts;
  scan_lookup<RowLister>(
      execution.engine, execution.source_of(lookup, counts), {.again = true},
      {.make = [&] { return RowLister(execution.mapping, bound, decimal_keys, sorter, shares.emplace_back()); },
       .start = &RowLister::start,
       .each = &RowLister::add_batch,
       .pending = &RowLister::memory_bytes,
       .commit = &RowLister::commit});
}

void describe_rows(Execution& execution, size_t lookup, std::span<RowRef* const> rows) {
  if (rows.empty()) return;
  const BoundLookup& bound = execution.mapping.lookups[lookup];
  execution.engine.begin_phase(fmt::format("quote {}", quote(bound.source.name)));
  std::map<uint64_t, std::string> texts;  // by ordinal
  for (const RowRef* const row : rows) texts[row->ordinal];

  // A chunk's state is the ordinal after its last row.
  uint64_t described = 0;
  const auto has_wanted_row = [&](uint64_t& end, const Chunk& chunk) {
    end = chunk.first_ordinal + chunk.lines;
    return texts.lower_bound(chunk.first_ordinal) != texts.lower_bound(end);
  };
  const auto describe_batch = [&](uint64_t& /*end*/, LookupScan& scan) {
    for (const uint32_t row : scan.rows()) {
      const auto text = texts.find(scan.ordinal(row));
      if (text != texts.end()) text->second = describe(execution.mapping, bound, scan, row);
    }
  };
  LookupLedger counts;
  scan_lookup<uint64_t>(execution.engine, execution.source_of(lookup, counts),
                        {.until = [&] { return described > texts.rbegin()->first; }},
                        {.start = has_wanted_row,
                         .each = describe_batch,
                         .commit = [&](uint64_t end, Deferred& /*deferred*/) { described = end; }});
  for (RowRef* const row : rows) row->text = texts[row->ordinal];
}

}  // namespace tenon
