#include "parallel/join/prepare.hpp"

#include <fmt/format.h>

#include "core/base/names.hpp"
#include "parallel/runtime/footprint.hpp"
#include "parallel/store/stores.hpp"
#include "storage/store/definition.hpp"

namespace tenon {
namespace {

// Reading less than this whole takes no time that is worth a warning.
constexpr uint64_t kNoticeableBytes = 16 * kMiB;

std::unique_ptr<Partitioner> load_from_file(Execution& execution, size_t lookup) {
  const std::optional<uint64_t> bytes = execution.lookups[lookup].feed->reader().size_hint();
  Lease keys(execution.engine.budget);
  return load_lookup(execution, lookup, plan_direct(execution, lookup, bytes, Narrowed::as_read, keys));
}

/// A store that fits the lookup has already checked and counted its rows, so any of them may be read in any order.
/// Otherwise, and for a tail, it is read as the file that it was built from.
std::unique_ptr<Partitioner> load_from_store(Execution& execution, size_t lookup,
                                             const std::shared_ptr<const Store>& store) {
  Engine& engine = execution.engine;
  const BoundLookup& bound = execution.mapping.lookups[lookup];
  const Manifest& manifest = store->manifest();
  const bool filtered = execution.lookups[lookup].kept && !manifest.merged;
  const std::string misfit = explain_misfit(manifest, execution.mapping, bound, filtered);
  if (!misfit.empty() && manifest.text_bytes >= kNoticeableBytes) {
    engine.ledger.warnings.push_back(
        fmt::format("lookup {} reads the whole of its store, because {}", quote(bound.source.name), misfit));
  }
  if (!misfit.empty() || bound.has_tail()) {
    execution.read_as_file(lookup);
    return load_from_file(execution, lookup);
  }

  PreparedLookup& prepared = execution.lookups[lookup];
  if (bound.range && prepared.state.domain == Kind::null) prepared.state.domain = manifest.domain;
  Lease keys(engine.budget);
  const DirectPlan direct = plan_direct(execution, lookup, manifest.text_bytes, Narrowed::by_seeking, keys);
  prepared.feed = read_store(engine, store, bound.source.schema, direct.wanted);
  std::unique_ptr<Partitioner> rows = load_lookup(execution, lookup, direct);
  prepared.feed = nullptr;

  LookupLedger& counts = engine.ledger.lookups[lookup];
  counts.rows = manifest.rows;
  counts.empty_intervals = bound.range ? manifest.empty_intervals : 0;
  counts.sample_keys = manifest.sample_keys;
  prepared.state.lines = {};
  for (const Manifest::Origin& origin : manifest.origins) {
    prepared.state.lines.add(origin.first_ordinal, origin.name, origin.first_line);
  }
  return rows;
}

std::unique_ptr<Partitioner> load_rows(Execution& execution, size_t lookup) {
  if (ask_for_keys(execution, lookup)) {
    std::unique_ptr<Partitioner> rows = load_lookup(execution, lookup, {});
    execution.engine.ledger.lookups[lookup].plan = Plan::direct;
    return rows;
  }
  const std::shared_ptr<const Store> store = execution.store_of(lookup);
  if (!store || execution.lookups[lookup].as_file) return load_from_file(execution, lookup);
  std::unique_ptr<Partitioner> rows = load_from_store(execution, lookup, store);
  if (execution.lookups[lookup].kept) {
    const Manifest& dropped = store->manifest();  // the rows of the source that never reached its store
    execution.engine.ledger.lookups[lookup].add({.rows = dropped.excluded + dropped.malformed,
                                                 .excluded = dropped.excluded,
                                                 .malformed = dropped.malformed,
                                                 .blank_lines = dropped.blank_lines});
  }
  return rows;
}

}  // namespace

void prepare(Execution& execution) {
  put_in_file_order(execution.engine, execution.main);
  execution.limits.state_scale =
      widen_regexes(execution.lease, execution.engine.budget, execution.mapping.state_bytes());
  for (size_t lookup = 0; lookup < execution.lookups.size(); ++lookup) {
    std::unique_ptr<Partitioner> rows = load_rows(execution, lookup);
    if (execution.mapping.lookups[lookup].spec.match == Match::once) {
      execution.lookups[lookup].answers = answer_once(execution, lookup, *rows);
    } else if (rows->holds()) {
      execution.lookups[lookup].rows = std::move(rows);
    } else {
      execution.lookups[lookup].answers = answer_spilled(execution, lookup, *rows);
    }
  }
  if (execution.mapping.has_distinct()) execution.firsts = find_firsts(execution);
}

}  // namespace tenon
