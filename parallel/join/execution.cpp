#include "parallel/join/execution.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/names.hpp"
#include "core/flow/flow.hpp"
#include "core/flow/sieve.hpp"
#include "parallel/runtime/footprint.hpp"
#include "parallel/store/stores.hpp"
#include "storage/open/open.hpp"
#include "storage/source/parts.hpp"
#include "storage/store/definition.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

void use_columns(Reader& reader, const BoundSource& source) {
  if (!source.taken_whole) reader.ignore_other_columns(source.own_part(source.used));
  reader.use_columns(source.own_part(source.used));
}

/// Throws `error` with one more remedy, if it is for a column that this source lacks and may have further down.
void advise_on_late_field(const JobError& error, const SourceSpec& source, const Reader& reader) {
  const std::string_view message = error.what();
  const bool is_lacking = message.find(quote(source.name) + " has no column") != std::string_view::npos ||
                          message.find("there is no column or var") != std::string_view::npos;
  if (!is_lacking || reader.format() != Format::jsonl) return;
  throw JobError(fmt::format("{}\nThe columns of {} are the fields of its first lines. Add a later one to `names`.",
                             message, describe(reader.parts().front())));
}

}  // namespace

Execution::Execution(Engine& run_engine, const Job& run_job, StorePolicy policy,
                     const std::function<void(Mapping&)>& adapt, Purpose its_purpose)
    : engine(run_engine),
      job(run_job),
      purpose(its_purpose),
      typed(purpose == Purpose::run && std::ranges::any_of(job.outputs, takes_columns)),
      lease(engine.budget),
      mapping(open(adapt)),
      limits(engine.batch_limits(mapping)),
      policy_(policy) {
  lease.add(batch_footprint(mapping, engine), "this many lookups and expressions");
  lease_regexes(lease, engine.budget, mapping.state_bytes());
  use_columns(main->reader(), mapping.main);
  if (purpose == Purpose::run) main->sieve_by(where_sieve(mapping, mapping.main));
  std::vector<const Reader*> readers{&main->reader()};
  for (const BoundLookup& lookup : mapping.lookups) {
    Reader& reader = feed(lookup.table).reader();
    if (lookup.spec.source.store.empty()) {  // a store keeps every row and column
      use_columns(reader, lookup.source);
      if (purpose == Purpose::run) feed(lookup.table).sieve_by(where_sieve(mapping, lookup.source));
    }
    readers.push_back(&reader);
    lookups[lookup.table - 1].state.domain = lookup.range ? lookup.range->domain : Kind::null;
  }
  engine.ledger.warnings.insert(engine.ledger.warnings.end(), mapping.warnings.begin(), mapping.warnings.end());
  lease_formats(lease, engine.budget, readers, job.outputs);
}

Mapping Execution::open(const std::function<void(Mapping&)>& adapt) {
  for (const LookupSpec& lookup : job.lookups) {
    engine.ledger.lookups.push_back({.name = lookup.source.name, .plan = lookup.plan});
  }
  for (const OutputSpec& output : job.outputs) engine.ledger.outputs.push_back({.name = output.name});
  engine.begin_phase("open");

  ReadLimits read_limits = engine.read_limits();
  const auto open_feed = [&](const SourceSpec& source) {
    read_limits.typed = typed && source.store.empty() && source.computed.empty();  // those two work on text
    auto opened = std::make_unique<Feed>(engine, open_reader(source, job, read_limits));
    lease.add(source_footprint(opened->reader().schema()), "this many sources and columns");
    return opened;
  };
  for (const LookupSpec& lookup : job.lookups)
    lookups.push_back({open_feed(lookup.source), is_kept_as_store(lookup.source)});
  // A chunk is held together with its answers from every spilled lookup, so with many of those it is cut smaller.
  constexpr size_t kLookupsPerChunk = 6;
  read_limits.chunk_bytes = std::max<size_t>(read_limits.chunk_bytes / (1 + lookups.size() / kLookupsPerChunk), 1);
  main = open_feed(job.main);

  std::vector<Schema> schemas;
  std::vector<std::span<const Part>> inputs;
  for (TableId table = kMainTable; table <= lookups.size(); ++table) {
    const Reader& reader = feed(table).reader();
    schemas.push_back(reader.schema());
    inputs.emplace_back(reader.parts());
    // A lookup keeps the names of its files again, to say where a row came from.
    if (table != kMainTable) lease.add(list_bytes(reader.parts()), "this many files");
  }
  check_output_paths(job, inputs);
  for (const OutputSpec& output : job.outputs) {
    lease.add(output_footprint(output, job, schemas), "this many output columns");
  }
  try {
    Mapping bound = bind_job(job, schemas, engine.now(), typed);
    if (adapt) adapt(bound);
    return bound;
  } catch (const JobError& error) {
    advise_on_late_field(error, job.main, main->reader());
    for (size_t lookup = 0; lookup < lookups.size(); ++lookup) {
      advise_on_late_field(error, job.lookups[lookup].source, lookups[lookup].feed->reader());
    }
    throw;
  }
}

std::shared_ptr<const Store> Execution::store_of(size_t lookup) {
  PreparedLookup& prepared = lookups[lookup];
  if (!std::exchange(prepared.store_chosen, true)) prepared.store = choose_store(lookup);
  return prepared.store;
}

std::shared_ptr<const Store> Execution::choose_store(size_t lookup) {
  PreparedLookup& prepared = lookups[lookup];
  const BoundLookup& bound = mapping.lookups[lookup];
  if (!prepared.kept) return prepared.feed->reader().store();
  if (policy_ == StorePolicy::build) return keep_store(engine, job, mapping, bound, prepared.feed);

  const std::filesystem::path folder = job.folder / bound.spec.source.store;
  auto fresh = find_fresh(engine, folder, digest_source(job, mapping, bound, prepared.feed->reader().parts()));
  if (policy_ == StorePolicy::only_merged) {
    prepared.kept = fresh && fresh->manifest().merged;
    return prepared.kept ? fresh : prepared.feed->reader().store();
  }
  if (fresh) return fresh;
  throw JobError(
      fmt::format("the store {} of lookup {} is missing or stale, and a shard builds none. Run tenon split, and give "
                  "each shard its --split.",
                  folder.string(), quote(bound.source.name)));
}

void Execution::read_as_file(size_t lookup) {
  PreparedLookup& prepared = lookups[lookup];
  if (const auto store = store_of(lookup))
    prepared.feed = read_store(engine, store, mapping.lookups[lookup].source.schema);
  prepared.as_file = true;
  put_in_file_order(engine, prepared.feed);
}

LookupSource Execution::source_of(size_t lookup, LookupLedger& counts) {
  return {mapping, mapping.lookups[lookup], limits, *lookups[lookup].feed, lookups[lookup].state.domain, counts};
}

std::vector<size_t> Execution::lookups_before(size_t lookup) const {
  std::vector<bool> answered;
  answered.reserve(lookups.size());
  for (const PreparedLookup& prepared : lookups) answered.push_back(prepared.answers != nullptr);
  return tenon::lookups_before(mapping, lookup, answered);
}

size_t Execution::answer_memory() const {
  constexpr size_t kHopelessRatio = 8;  // even with few of its columns, a source this many times the room will not fit
  const size_t distincts = mapping.has_distinct() ? 1 : 0;
  const size_t assured = engine.budget.for_answers() / (lookups.size() + distincts);
  // Once no later lookup is small enough to use the room to stay in memory, larger pages make fewer reads.
  size_t unprepared = 0;
  for (const PreparedLookup& lookup : lookups) {
    if (lookup.rows || lookup.answers || unprepared++ == 0) continue;
    if (lookup.kept || lookup.feed->reader().size_hint().value_or(0) < kHopelessRatio * engine.budget.for_residents()) {
      return assured;
    }
  }
  return std::max(assured, engine.budget.for_last_answers() / (std::max<size_t>(unprepared, 1) + distincts));
}

}  // namespace tenon
