#include "parallel/store/stores.hpp"

#include <fmt/format.h>

#include "core/base/names.hpp"
#include "core/dimension/survey.hpp"
#include "core/job/job.hpp"
#include "parallel/runtime/engine.hpp"
#include "parallel/runtime/footprint.hpp"
#include "parallel/runtime/pass.hpp"
#include "parallel/store/filler.hpp"
#include "storage/open/open.hpp"
#include "storage/store/definition.hpp"
#include "storage/store/store_reader.hpp"
#include "tenon/error.hpp"

namespace tenon {

std::shared_ptr<const Store> find_fresh(const Engine& engine, const std::filesystem::path& folder,
                                        const std::string& digest) {
  std::shared_ptr<const Store> store = Store::find(folder, &engine.publication);
  if (!store) return nullptr;
  const Manifest& manifest = store->manifest();
  const bool same_source = !digest.empty() && manifest.source == digest;
  if (!manifest.merged) return same_source && manifest.keeps_empty_text ? store : nullptr;
  if (same_source) return store;
  throw JobError(fmt::format(
      "the store {} has been merged into, and building it again from this source would lose that history. To use it "
      "as it is, give the lookup its `store` and no `path`; to start over, delete it.",
      folder.string()));
}

namespace {

std::shared_ptr<const Store> build(Engine& engine, const Mapping& mapping, const BoundLookup& lookup, Feed& feed,
                                   WriterLock& lock, const std::function<std::string()>& digest) {
  engine.begin_phase(fmt::format("read {}", quote(lookup.source.name)));
  Manifest manifest{.layout = layout_of(mapping, lookup), .source = digest()};
  manifest.set_schema(lookup.source.schema, lookup.spec.source.dialect);
  if (!manifest.source.empty()) wait_for_next_tick(feed.reader().parts());

  StoreFiller filler(engine, mapping, lookup, manifest, feed.reader().size_hint());
  Survey survey;
  filler.add({.feed = feed, .survey = &survey});
  if (!survey.newest.cell.empty()) manifest.notes = write_notes(survey);
  if (digest() != manifest.source) {
    throw SystemError(fmt::format("the source of {} changed during the run. Run again once it has been written.",
                                  lock.folder().string()));
  }
  manifest.next_ordinal = feed.ordinals();
  for (const Feed::Start& start : feed.starts()) {
    manifest.origins.push_back({feed.reader().parts()[start.part].name, start.ordinal, start.line});
  }
  return filler.write(lock, nullptr);
}

}  // namespace

std::unique_ptr<Feed> read_store(Engine& engine, std::shared_ptr<const Store> store, const Schema& schema,
                                 std::shared_ptr<const WantedKeys> wanted) {
  Schema own = schema;  // without the columns that a job computes from the store's
  own.names.resize(std::min(schema.size(), store->manifest().columns.size()));
  own.types.resize(own.size());
  return std::make_unique<Feed>(engine,
                                read_store(std::move(store), std::move(own), std::move(wanted), engine.read_limits()));
}

std::shared_ptr<const Store> keep_store(Engine& engine, const Job& job, const Mapping& mapping,
                                        const BoundLookup& lookup, std::unique_ptr<Feed>& feed) {
  const std::filesystem::path folder = job.folder / lookup.spec.source.store;
  const auto digest = [&] { return digest_source(job, mapping, lookup, feed->reader().parts()); };
  if (std::shared_ptr<const Store> store = find_fresh(engine, folder, digest())) {
    tidy_store(folder);
    return store;
  }

  Publication at_once;
  WriterLock& lock = WriterLock::take(folder, engine.is_step() ? engine.publication : at_once, engine.report_waiting());
  if (std::shared_ptr<const Store> store = find_fresh(engine, folder, digest()))
    return store;  // another run has built it
  put_in_file_order(engine, feed);
  std::shared_ptr<const Store> store = build(engine, mapping, lookup, *feed, lock, digest);
  at_once.commit();
  return store;
}

std::shared_ptr<const Store> build_store(const Job& job, const RunOptions& options, Ledger& ledger) {
  const LookupSpec& spec = job.lookups.front();
  validate(spec.source);
  Engine engine(options, ledger);
  auto feed = std::make_unique<Feed>(engine, open_reader(spec.source, job, engine.read_limits()));
  Lease lease(engine.budget);
  lease_formats(lease, engine.budget, {&feed->reader()});
  const Mapping mapping = bind_alone(feed->reader().schema(), spec);
  return keep_store(engine, job, mapping, mapping.lookups.front(), feed);
}

std::shared_ptr<const Store> verify_store(const std::filesystem::path& folder, const RunOptions& options,
                                          Ledger& ledger) {
  std::shared_ptr<const Store> store = Store::open(folder);
  const Manifest& manifest = store->manifest();
  Engine engine(options, ledger);
  engine.begin_phase("check the files");
  engine.run_tasks(manifest.files.size(), engine.budget.threads(), [&](size_t /*thread*/, size_t file) {
    store->verify(manifest.files[file]);
    return 0;
  });

  engine.begin_phase("read the pages");
  const std::unique_ptr<Feed> feed = read_store(engine, store, manifest.schema());
  uint64_t text_bytes = 0;
  for_each_chunk(engine, *feed, {}, [&](const Chunk& chunk) { text_bytes += chunk.rows.text.size(); });
  if (feed->rows() == manifest.rows && text_bytes == manifest.text_bytes) return store;
  throw_damaged(store->folder(), fmt::format("it has {} rows of {} bytes, but its manifest counts {} of {}",
                                             feed->rows(), text_bytes, manifest.rows, manifest.text_bytes));
}

}  // namespace tenon
