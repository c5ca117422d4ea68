// An audit has four steps:
//
// 1. A dry run: the engine runs the job, with an observer, to outputs that keep nothing.
// 2. Its misses and the rows of its lookups go through one sort, which brings together keys that are nearly alike.
// 3. One pass over the sorted entries finds duplicates, faults in histories, and the commonest and nearest misses.
// 4. The few lookup rows that are examples are read again, to be shown.

#include "tenon/check.hpp"

#include <fmt/format.h>

#include <deque>
#include <iterator>
#include <map>
#include <optional>
#include <utility>

#include "parallel/join/prepare.hpp"
#include "parallel/runtime/pass.hpp"
#include "parallel/steps/runner.hpp"
#include "parallel/store/stores.hpp"
#include "storage/sink/destination.hpp"
#include "storage/store/store_folder.hpp"
#include "tenon/error.hpp"
#include "tenon/job_file.hpp"
#include "tools/check/advice.hpp"
#include "tools/check/key_audit.hpp"
#include "tools/check/passes.hpp"

namespace tenon {
namespace {

// What an entry with a short key takes in the sort.
constexpr uint64_t kEntryBytes = 56;
// A guess at how many bytes of the main flow there are for each byte of entries for its misses.
constexpr uint64_t kMainBytesPerMissByte = 8;

void add_halt(std::vector<Finding>& findings, const DataError& error) {
  if (std::ranges::count(findings, error.what(), &Finding::message) == 0) findings.push_back({.message = error.what()});
}

/// Makes the lookups and outputs count what a run would stop at.
void never_stop(Mapping& mapping) {
  for (BoundOutput& output : mapping.outputs) output.spec.min_rows = 0;
  for (BoundLookup& lookup : mapping.lookups) {
    lookup.spec.skip_malformed = true;
    lookup.spec.max_missed.reset();
  }
}

/// Hands each sorted entry of one bucket to the audit of its lookup. Returns the number of entries.
uint64_t audit_bucket(const Execution& execution, Sorter::Cursor& cursor, size_t bucket, Stats& stats) {
  std::map<TableId, KeyAudit> audits;
  uint64_t count = 0;
  cursor.open(bucket);
  for (auto audit = audits.end(); const std::optional<Sorter::Item> item = cursor.next(); ++count) {
    const AuditEntry entry = unpack(*item);
    if (const TableId table = entry.table; audit == audits.end() || audit->first != table) {
      const Kind domain = execution.lookups[table - 1].state.domain;
      audit = audits.try_emplace(table, execution.mapping.lookups[table - 1], domain, stats[table]).first;
    }
    audit->second.add(item->order, entry);
  }
  for (auto& [table, audit] : audits) audit.finish();
  return count;
}

class Auditor {
 public:
  Auditor(Execution& execution, Audit& audit)
      : job_(execution.job),
        execution_(execution),
        engine_(execution.engine),
        audit_(audit),
        decimal_keys_(job_, execution.mapping) {}

  void run() {
    const Sinks sinks = open_sinks(execution_, open_dry_sink);
    for (size_t lookup = 0; lookup < job_.lookups.size(); ++lookup) {
      const SourceSpec& source = job_.lookups[lookup].source;
      if (is_kept_as_store(source)) check_store_site(job_.folder / source.store);
      execution_.read_as_file(lookup);
      keep_for_rereading(engine_, *execution_.lookups[lookup].feed);
    }
    try {
      audit_all(sinks);
      audit_.complete = true;
    } catch (const DataError& error) {
      add_halt(audit_.findings, error);
      audit_lookups_alone();
    }

    Stats stats = sum_of(shares_);
    decimal_keys_.note_refused(stats);
    for (TableId table = kMainTable; table <= job_.lookups.size(); ++table) locate_examples(stats, table);
    std::vector<Finding> findings =
        advise(job_, execution_.mapping, stats, audit_.complete ? &engine_.ledger : nullptr);
    std::ranges::move(findings, std::back_inserter(audit_.findings));
    if (audit_.complete) check_limits();
    std::ranges::stable_sort(audit_.findings, {}, [](const Finding& f) { return std::pair(f.severity, f.kind); });
  }

 private:
  void audit_all(const Sinks& sinks) {
    prepare(execution_);

    std::optional<uint64_t> bytes = execution_.main->reader().size_hint();
    if (bytes) {
      *bytes /= kMainBytesPerMissByte;
      for (const LookupLedger& lookup : engine_.ledger.lookups) *bytes += lookup.rows * kEntryBytes;
    }
    Sorter sorter(engine_, bytes, engine_.budget.for_sorting());
    dry_run(execution_, sinks, decimal_keys_, sorter, shares_);
    release_lookups();
    for (size_t lookup = 0; lookup < job_.lookups.size(); ++lookup)
      list_rows(execution_, lookup, decimal_keys_, sorter, shares_);
    read_sorted(sorter);
  }

  /// For a dry run that failed. How far a failed pass got depends on the cap, so nothing that it counted is kept.
  void audit_lookups_alone() {
    shares_.clear();
    release_lookups();
    for (size_t lookup = 0; lookup < job_.lookups.size(); ++lookup) {
      const size_t finished = shares_.size();
      try {
        Sorter sorter(engine_, execution_.lookups[lookup].feed->reader().size_hint(), engine_.budget.for_sorting());
        list_rows(execution_, lookup, decimal_keys_, sorter, shares_);
        read_sorted(sorter);
      } catch (const DataError& error) {
        shares_.resize(finished);
        add_halt(audit_.findings, error);
      }
    }
  }

  void release_lookups() {
    for (PreparedLookup& lookup : execution_.lookups) lookup = {.feed = std::move(lookup.feed)};
    execution_.firsts.reset();
  }

  void read_sorted(Sorter& sorter) {
    sorter.finish();
    engine_.begin_phase("audit");
    const Budget& budget = engine_.budget;
    const size_t memory =
        (budget.for_slices() - std::min(sorter.held_bytes(), budget.for_sorting())) / budget.threads();
    std::deque<Sorter::Cursor> cursors;
    while (cursors.size() < budget.threads()) cursors.emplace_back(sorter, memory);
    const size_t first_share = shares_.size();
    shares_.resize(first_share + cursors.size());
    engine_.run_tasks(sorter.buckets(), cursors.size(), [&](size_t thread, size_t bucket) {
      return audit_bucket(execution_, cursors[thread], bucket, shares_[first_share + thread]);
    });
  }

  /// Gives the examples' rows that are of one table their files and lines, and a lookup's rows their text.
  void locate_examples(Stats& stats, TableId table) {
    const Feed& feed = execution_.feed(table);
    std::vector<RowRef*> blank;
    const auto locate = [&](RowRef& row) {
      if (row.table != table || row.ordinal == RowRef::kNowhere) return;
      const Feed::Start& start = *--std::ranges::upper_bound(feed.starts(), row.ordinal, {}, &Feed::Start::ordinal);
      row.file = feed.reader().parts()[start.part].name;
      row.line = start.line + row.ordinal - start.ordinal;
      if (row.text.empty()) blank.push_back(&row);
    };
    for (auto& [owner, of_table] : stats) {
      for (Tally& tally : of_table.tallies) {
        for (Tally::Case& example : tally.examples()) std::ranges::for_each(example.rows, locate);
      }
    }
    if (table != kMainTable) describe_rows(execution_, table - 1, blank);
  }

  void check_limits() {
    for (size_t output = 0; output < job_.outputs.size(); ++output) {
      try {
        check_min_rows(job_.outputs[output], engine_.ledger.outputs[output]);
      } catch (const DataError& error) {
        add_halt(audit_.findings, error);
      }
    }
    for (size_t lookup = 0; lookup < job_.lookups.size(); ++lookup) {
      const LookupLedger& counts = engine_.ledger.lookups[lookup];
      try {
        check_misses(job_.lookups[lookup], counts);
      } catch (const DataError& error) {
        audit_.findings.push_back({.kind = FindingKind::too_many_misses,
                                   .lookup = counts.name,
                                   .count = counts.missed.total(),
                                   .message = error.what()});
      }
    }
  }

  const Job& job_;
  Execution& execution_;
  Engine& engine_;
  Audit& audit_;
  DecimalKeys decimal_keys_;
  WorkerStats shares_;
};

/// A step that later ones follow is read twice: for its audit, and for what it writes.
void refuse_pipes(const JobStep& step) {
  for (const SourceSpec* const source : sources_of(step)) {
    for (const std::string& path : source->paths) {
      if (!is_stream(path, std::get<Job>(step.work).folder)) continue;
      throw_in_step(step, JobError(fmt::format("check would read {} twice. Save it to a file first.",
                                               path == "-" ? "standard input" : path)));
    }
  }
}

Audit check_step(StepRunner& runner, const JobStep& step, bool last) {
  const bool is_job = std::holds_alternative<Job>(step.work);
  Audit audit{.complete = !is_job};
  try {
    if (is_job && !last) refuse_pipes(step);
    if (is_job) {
      runner.visit(step, [&](Engine& engine, JobStep& filled) {
        Execution execution(engine, std::get<Job>(filled.work), StorePolicy::only_merged, never_stop);
        Auditor(execution, audit).run();
      });
    }
    if (!is_job || (!last && audit.count(Severity::stop) == 0)) runner.rehearse(step);
  } catch (const DataError& error) {
    audit.complete = false;
    add_halt(audit.findings, error);
  }
  for (Finding& finding : audit.findings) finding.step = step.name;
  return audit;
}

}  // namespace

Audit check(const StepList& list, const RunOptions& options) {
  validate(list);
  Audit audit{.ledger = start_ledger(list)};
  {
    StepRunner runner(list, options, audit.ledger);  // which completes the ledger as it ends
    for (const JobStep& step : list.steps) {
      Audit of_step = check_step(runner, step, &step == &list.steps.back());
      std::ranges::move(of_step.findings, std::back_inserter(audit.findings));
      audit.complete = of_step.complete;
      if (audit.count(Severity::stop) != 0) break;
    }
  }
  std::ranges::stable_sort(audit.findings, {}, &Finding::severity);
  return audit;
}

Audit check(const Job& job, const RunOptions& options) { return check(as_steps(job), options); }

}  // namespace tenon
