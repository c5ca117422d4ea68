#include "parallel/store/update.hpp"

#include <algorithm>

#include "core/base/names.hpp"
#include "parallel/runtime/pass.hpp"
#include "parallel/store/filler.hpp"
#include "parallel/store/stores.hpp"
#include "storage/store/definition.hpp"
#include "storage/store/page_writer.hpp"
#include "storage/store/store_reader.hpp"

namespace tenon {
namespace {

// One thread patches pages, and all of them write a new store, which also learns a new dictionary and sheds old pages.
// That is the better way once a change touches about one page in this many.
constexpr uint64_t kRewriteRatio = 3;

// Roughly the most old text that a change brings along, be it for its keys' history or for a rewrite.
constexpr uint64_t kOldBytesPerNew = 32;

}  // namespace

/// The rows that have been put, which wait in scratch.
class StoreUpdate::PutRows final : public OrdinalReader {
 public:
  PutRows(Engine& engine, Schema schema, const std::filesystem::path& folder)
      : page_bytes_(engine.read_limits().chunk_bytes), scratch_(engine.scratch) {
    schema_ = std::move(schema);
    parts_ = {{.name = "the change to " + folder.string()}};
    sizes_.text_bytes = 0;
  }

  void put(uint64_t ordinal, std::string_view row) {
    if (page_.size() >= page_bytes_) {
      pages_.add(scratch_.put(page_.view()));
      page_.clear();
    }
    pack(page_, ordinal, line_.assign(row) += '\n');
    sizes_.text_bytes = sizes_.text_bytes.value_or(0) + line_.size();
  }

  void seal() { scratch_.seal(); }

  bool next(Chunk& chunk) override {
    chunk.part = 0;
    chunk.raw.clear();
    if (next_ < pages_.size()) scratch_.read(cursor_[next_], chunk.raw);
    if (next_++ == pages_.size()) chunk.raw.append(page_.view());
    return !chunk.raw.empty();
  }

  void start_pass(const ReadScope& /*scope*/) override { next_ = 0; }
  [[nodiscard]] std::optional<double> fraction_read() const override {
    return static_cast<double>(next_) / static_cast<double>(pages_.size() + 2);
  }

 private:
  size_t page_bytes_;
  Scratch scratch_;
  PageList<PageId> pages_{scratch_};
  PageCursor<PageId> cursor_{pages_};
  Bytes page_;  // the last, which stays in memory
  std::string line_;
  size_t next_ = 0;
};

StoreUpdate::StoreUpdate(Engine& engine, const std::filesystem::path& folder)
    : engine_(engine),
      lease_(engine.budget),
      lock_(WriterLock::take(folder, engine.publication, engine.report_waiting())),
      base_(Store::find(folder, &engine.publication)) {
  if (base_) start(base_->manifest());
}

StoreUpdate::~StoreUpdate() = default;

void StoreUpdate::create(const Schema& schema, const LookupSpec& lookup) {
  const Mapping mapping = bind_alone(schema, lookup);
  Manifest manifest{.layout = layout_of(mapping, mapping.lookups.front())};
  manifest.set_schema(schema, lookup.source.dialect);
  start(std::move(manifest));
}

void StoreUpdate::start(Manifest manifest) {
  manifest_ = std::move(manifest);
  if (!std::exchange(manifest_.merged, true)) {
    manifest_.origins.push_back({lock_.folder().filename(), manifest_.next_ordinal, manifest_.rows + 2});
  }
  next_ordinal_ = manifest_.next_ordinal;
  lease_.add(Marks::bytes_for(next_ordinal_), "a bit for each row of the store");
  replaced_.emplace(next_ordinal_);
  puts_ = std::make_unique<PutRows>(engine_, manifest_.schema(), lock_.folder());
}

std::unique_ptr<Feed> StoreUpdate::rows(std::optional<WantedKeys> wanted) {
  std::shared_ptr<WantedKeys> shared;
  if (wanted) {
    shared = std::make_shared<WantedKeys>(std::move(*wanted));
    shared->seal();
    lease_.add(shared->memory_bytes(), "the keys of the change");
  }
  return read_store(engine_, base_, manifest_.schema(), std::move(shared));
}

std::unique_ptr<Feed> StoreUpdate::all_rows() { return rows(std::nullopt); }

// The key's columns are read as the store will read them, and no others are read at all.
std::unique_ptr<Feed> StoreUpdate::rows_for(Feed& changes, std::vector<std::string> names) {
  const Schema stored = manifest_.schema();
  Schema schema{.names = std::move(names), .types = {}};
  schema.types.assign(schema.size(), Type{.declared = false});
  const StoreLayout& layout = manifest_.layout;
  for (const StoreColumn& column : layout.key) {
    const std::optional<size_t> found = find_name(column.name, schema.names);
    if (found) schema.types[*found] = stored.types[find_name(column.name, stored.names).value()];
  }
  const Mapping mapping = bind_layout(schema, {layout.key, layout.compare, layout.nulls_match}, true);

  using Hashes = std::vector<WantedKeys::Entry>;
  std::optional<WantedKeys> wanted = WantedKeys(engine_.budget.for_merge_list(), false);
  const auto list = [](Hashes& hashes, LookupScan& scan) {
    for (const uint32_t row : scan.rows()) {
      if (const std::optional<std::string_view> key = scan.key(row)) hashes.push_back({short_hash(*key)});
    }
  };
  const auto add = [&](Hashes& hashes, Deferred& /*deferred*/) {
    if (!wanted->add(hashes)) wanted.reset();
    hashes.clear();
  };
  Kind domain = Kind::null;
  LookupLedger counts;
  scan_lookup<Hashes>(
      engine_, {mapping, mapping.lookups.front(), engine_.batch_limits(mapping), changes, domain, counts},
      {.again = true, .speculative = true, .until = [&] { return !wanted; }}, {.each = list, .commit = add});
  return rows(std::move(wanted));
}

void StoreUpdate::widen(const Schema& schema) {
  for (size_t column = manifest_.columns.size(); column < schema.size(); ++column) {
    manifest_.columns.push_back(
        {schema.names[column], schema.types[column].declared ? to_string(schema.types[column]) : ""});
  }
  manifest_.rows = manifest_.text_bytes = manifest_.empty_intervals = 0;
  base_.reset();
  puts_ = std::make_unique<PutRows>(engine_, manifest_.schema(), lock_.folder());
}

void StoreUpdate::forget_exact_type(size_t column) {
  if (column < manifest_.stored_types.size()) manifest_.stored_types[column].clear();
}

void StoreUpdate::add(std::unique_ptr<Reader> rows, uint64_t count) {
  added_ = std::move(rows);
  next_ordinal_ += count;
}

void StoreUpdate::put(uint64_t ordinal, std::string_view row) {
  puts_->put(ordinal, row);
  if (ordinal < manifest_.next_ordinal) replaced_->mark(ordinal);
  next_ordinal_ = std::max(next_ordinal_, ordinal + 1);
}

// A changed hash is written whole: the rows that were put, and those of its old rows that they did not replace.
void StoreUpdate::finish(std::map<std::string, std::string> notes) {
  Manifest next = manifest_;
  next.notes = std::move(notes);
  next.next_ordinal = next_ordinal_;

  engine_.begin_phase("place the changed rows");
  puts_->seal();
  Feed puts(engine_, std::move(puts_));
  const uint64_t put_bytes = puts.reader().size_hint().value_or(0) + (added_ ? added_->size_hint().value_or(0) : 0);
  const Mapping mapping = bind_layout(manifest_.schema(), manifest_.layout);
  std::optional<WantedKeys> hashes = WantedKeys(engine_.budget.for_merge_list(), false);
  Lease meanwhile(engine_.budget);
  meanwhile.add(std::min<uint64_t>(engine_.budget.for_merge_list(), put_bytes * sizeof(WantedKeys::Entry)),
                "the keys of the change");
  const uint64_t expected_bytes = put_bytes + std::min(manifest_.text_bytes, put_bytes * kOldBytesPerNew);
  StoreFiller filler(engine_, mapping, mapping.lookups.front(), next, expected_bytes);
  filler.add({.feed = puts, .hashes = &hashes});
  if (added_) {
    Feed added(engine_, std::move(added_));
    filler.add({.feed = added, .hashes = &hashes});
  }

  if (hashes) hashes->seal();
  const bool patches =
      base_ && hashes &&
      hashes->entries().size() * engine_.buffer_bytes(kPageBytes) * kRewriteRatio <= manifest_.text_bytes;
  if (!patches) hashes.reset();
  if (base_) filler.add({.feed = *rows(std::move(hashes)), .replaced = &*replaced_});
  filler.write(lock_, patches ? base_.get() : nullptr);
}

}  // namespace tenon
