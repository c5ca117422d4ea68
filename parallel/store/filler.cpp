#include "parallel/store/filler.hpp"

#include <algorithm>
#include <array>
#include <deque>

#include "core/dimension/timeline.hpp"
#include "core/flow/lookup_scan.hpp"
#include "parallel/runtime/pass.hpp"
#include "storage/store/definition.hpp"
#include "storage/store/page_writer.hpp"

namespace tenon {
namespace {

// More text makes a dictionary little better, and takes longer to learn from.
constexpr size_t kSampleBytes = 1 * kMiB;
// Every table is opened with the store, so a thread writes about this much text into each.
constexpr uint64_t kTableBytes = 256 * kMiB;
// Less is not worth a table and a thread of its own.
constexpr uint64_t kLeastTableBytes = 2 * kMiB;
// What a PageWriter holds: the buffer and index of a table, and zstd's state.
constexpr size_t kWriterBytes = 4 * kMiB;

constexpr size_t kDateBytes = std::string_view("2000-01-01").size();
constexpr uint64_t kSignBit = uint64_t{1} << 63;

// A row is sorted by its hash. Without a range its ordinal breaks ties, and with one its key and its start do.
class RowCodec {
 public:
  explicit RowCodec(bool ranged) : ranged_(ranged) {}

  void write(const HashedRow& row, Block& block) {
    char* const head = buffer_.room(4 * kMaxVarintBytes + row.key.size());
    char* const tie = put_varint(head, row.ordinal) + (ranged_ ? sizeof row.to : 0);
    char* end = tie;
    if (ranged_) {
      put_fixed(tie - sizeof row.to, row.to);
      end = put_fixed(put_string(tie, row.key), __builtin_bswap64(static_cast<uint64_t>(row.from) ^ kSignBit));
    }
    const uint64_t order = uint64_t{row.hash} << 32 | (ranged_ ? 0 : static_cast<uint32_t>(row.ordinal));
    Sorter::write(block, order, {tie, end}, {head, tie}, row.text);
  }

  [[nodiscard]] HashedRow read(const Sorter::Item& item) const {
    const char* in = item.payload.data();
    HashedRow row{.hash = static_cast<uint32_t>(item.order >> 32), .ordinal = get_varint(in), .text = {}};
    if (ranged_) row.to = get_fixed<int64_t>(in);
    row.text = {in, item.payload.data() + item.payload.size()};
    if (item.tie.empty()) return row;
    in = item.tie.data();
    row.key = get_string(in);
    row.from = static_cast<int64_t>(__builtin_bswap64(get_fixed<uint64_t>(in)) ^ kSignBit);
    return row;
  }

 private:
  bool ranged_;
  Bytes buffer_;
};

std::vector<uint32_t> untyped_bounds(const Mapping& mapping, const BoundLookup& lookup) {
  std::vector<uint32_t> columns;
  if (!lookup.range) return columns;
  for (const std::optional<Operand>* bound : {&lookup.range->from, &lookup.range->to}) {
    if (*bound && (*bound)->kind == Kind::text) columns.push_back(mapping.slots[(*bound)->slot].column);
  }
  return columns;
}

}  // namespace

/// Turns the rows of a chunk into records for the sort, and counts them for the manifest.
class StoreFiller::Placer {
 public:
  Placer(StoreFiller& filler, const Input& input)
      : filler_(filler),
        input_(input),
        codec_(filler.lookup_.range.has_value()),
        untyped_bounds_(untyped_bounds(filler.mapping_, filler.lookup_)) {}

  void add_batch(LookupScan& scan) {
    first_open_end_ = first_open_end(scan.domain());
    for (const uint32_t row : scan.rows()) add_row(scan, row);
  }

  [[nodiscard]] size_t memory_bytes() const { return block_.memory_bytes(); }

  void commit(Deferred& deferred) {
    Manifest& manifest = filler_.manifest_;
    const auto count = [&](uint64_t& total, uint64_t part) { total = input_.replaced ? total - part : total + part; };
    count(manifest.rows, tally_.rows);
    count(manifest.text_bytes, tally_.text_bytes);
    count(manifest.empty_intervals, tally_.empty_intervals);
    LookupLedger samples{.sample_keys = std::move(manifest.sample_keys)};
    samples.add({.sample_keys = tally_.sample_keys});
    manifest.sample_keys = std::move(samples.sample_keys);
    filler_.has_clocks_ |= tally_.has_clocks;
    if (input_.survey != nullptr) input_.survey->add(tally_.survey);

    if (input_.hashes != nullptr && *input_.hashes && !(*input_.hashes)->add(tally_.hashes)) input_.hashes->reset();
    filler_.sorter_.add(block_, deferred);
    tally_ = {};
  }

 private:
  struct Tally {
    uint64_t rows = 0;
    uint64_t text_bytes = 0;
    uint64_t empty_intervals = 0;
    bool has_clocks = false;
    Survey survey;
    std::vector<std::string> sample_keys;
    std::vector<WantedKeys::Entry> hashes;
  };

  void note_bounds(const Rows& rows, uint32_t index, const Record::Interval& interval) {
    const BoundRange& range = *filler_.lookup_.range;
    if (!range.from || !range.to) return;
    const auto cell = [&](const Operand& bound) { return rows.cell(index, filler_.mapping_.slots[bound.slot].column); };
    tally_.survey.note_bound(interval.from, cell(*range.from));
    if (interval.until >= first_open_end_) return tally_.survey.note_open_end(cell(*range.to));
    tally_.survey.note_bound(interval.until, cell(*range.to));
  }

  void add_row(LookupScan& scan, uint32_t row) {
    const Batch::Table& table = scan.batch().tables[kMainTable];
    const Rows& rows = *table.rows;
    const uint32_t index = table.indexes[row];
    const std::string_view text = rows.row(index);
    const std::optional<std::string_view> key = scan.key(row);
    HashedRow placed{.ordinal = scan.ordinal(row), .text = {text.data(), text.size() + 1}, .key = key.value_or("")};
    // No probe asks for a null key, so such rows are spread out.
    const auto ordinal_bytes = std::bit_cast<std::array<char, sizeof(uint64_t)>>(placed.ordinal);
    placed.hash = short_hash(key.value_or(std::string_view(ordinal_bytes.data(), ordinal_bytes.size())));

    bool empty = false;
    if (filler_.lookup_.range) {
      const Record::Interval interval = scan.interval(row);
      if (input_.survey != nullptr) note_bounds(rows, index, interval);
      empty = interval.from >= interval.until;
      placed.from = empty || !key ? HashedRow::kNever : interval.from.major;
      placed.to = empty || !key ? HashedRow::kNever : interval.until.major;
    }
    for (const uint32_t column : untyped_bounds_) tally_.has_clocks |= rows.cell(index, column).size() > kDateBytes;

    const bool dropped = input_.replaced != nullptr && input_.replaced->has(placed.ordinal);
    if (dropped || input_.replaced == nullptr) {
      ++tally_.rows;
      tally_.text_bytes += placed.text.size();
      tally_.empty_intervals += static_cast<uint64_t>(empty);
    }
    if (dropped) return;
    if (key && !empty && tally_.sample_keys.size() < kSampleKeys) tally_.sample_keys.push_back(scan.describe_key(row));
    if (input_.hashes != nullptr) tally_.hashes.push_back({placed.hash});
    codec_.write(placed, block_);
  }

  StoreFiller& filler_;
  const Input& input_;
  RowCodec codec_;
  std::vector<uint32_t> untyped_bounds_;
  Point first_open_end_;
  Tally tally_;
  Block block_;
};

StoreFiller::StoreFiller(Engine& engine, const Mapping& mapping, const BoundLookup& lookup, Manifest& manifest,
                         std::optional<uint64_t> expected_bytes)
    : engine_(engine),
      mapping_(mapping),
      lookup_(lookup),
      manifest_(manifest),
      has_clocks_(manifest.domain != Kind::null &&
                  std::ranges::count(manifest.checked, StoreColumn{manifest.layout.from.name, "date"}) == 0),
      sorter_(engine, expected_bytes, engine.budget.for_sorting()) {
  if (lookup.range && manifest.domain == Kind::null) manifest.domain = lookup.range->domain;
}

void StoreFiller::add(const Input& input) {
  LookupLedger counts;
  scan_lookup<Placer>(engine_,
                      {mapping_, lookup_, engine_.batch_limits(mapping_), input.feed, manifest_.domain, counts}, {},
                      {.make = [&] { return Placer(*this, input); },
                       .each = &Placer::add_batch,
                       .pending = &Placer::memory_bytes,
                       .commit = &Placer::commit});
  manifest_.excluded += counts.excluded;
  manifest_.malformed += counts.malformed;
  manifest_.blank_lines += counts.blank_lines;
}

// A job gives the type of its `at` to untyped bounds. If they are known to fit that, it need not read the whole store.
void StoreFiller::note_checks() {
  manifest_.checked = checks_of(mapping_, lookup_);
  if (!is_time(manifest_.domain)) return;
  for (const uint32_t column : untyped_bounds(mapping_, lookup_)) {
    const std::string& name = lookup_.source.schema.names[column];
    manifest_.checked.push_back({name, manifest_.domain == Kind::instant ? "instant" : "timestamp"});
    if (!has_clocks_) manifest_.checked.push_back({name, "date"});
  }
}

void StoreFiller::train() {
  const RowCodec codec(lookup_.range.has_value());
  std::string samples;
  sorter_.sample([&](std::string_view payload) {
    samples += codec.read({.tie = {}, .payload = payload}).text;
    return samples.size() < kSampleBytes;
  });
  manifest_.dictionary = train_dictionary(samples, kPageBytes);
}

std::shared_ptr<const Store> StoreFiller::write(WriterLock& lock, const Store* base) {
  sorter_.finish();
  note_checks();
  engine_.begin_phase("write the store");
  if (base == nullptr) train();

  // Old pages may hold hashes from any two buckets, so only one writer can rewrite them.
  const size_t memory = engine_.budget.for_store_writers() - std::min(engine_.budget.for_runs(), sorter_.held_bytes());
  const size_t most_workers = std::min<uint64_t>(memory / (2 * kWriterBytes), sorter_.bytes() / kLeastTableBytes);
  const size_t workers = base != nullptr ? 1 : std::clamp<size_t>(most_workers, 1, engine_.budget.threads());
  const size_t tasks = base != nullptr ? 1 : (sorter_.bytes() / kTableBytes / workers + 1) * workers;
  std::deque<Sorter::Cursor> cursors;
  for (size_t worker = 0; worker < workers; ++worker) cursors.emplace_back(sorter_, memory / workers / 2);

  StoreDraft draft(lock, base);
  const RowCodec codec(lookup_.range.has_value());
  engine_.run_tasks(tasks, workers, [&](size_t worker, size_t task) {
    PageWriter writer(draft, manifest_, engine_.buffer_bytes(kPageBytes));
    uint64_t rows = 0;
    for (size_t bucket = task * sorter_.buckets() / tasks; bucket < (task + 1) * sorter_.buckets() / tasks; ++bucket) {
      cursors[worker].open(bucket);
      for (; const std::optional<Sorter::Item> item = cursors[worker].next(); ++rows) writer.add(codec.read(*item));
    }
    writer.finish();
    return rows;
  });
  cursors.clear();
  engine_.begin_phase("sync the store");
  return draft.finish(manifest_);
}

}  // namespace tenon
