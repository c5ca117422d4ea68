#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/base/names.hpp"
#include "core/join/key_set.hpp"
#include "core/join/operands.hpp"
#include "parallel/join/prepare.hpp"
#include "parallel/spill/sorter.hpp"
#include "storage/formats/database/key_batches.hpp"

namespace tenon {
namespace {

// A guess at how much of the main flow's text there is for each byte of its keys in the sort.
constexpr uint64_t kMainBytesPerKeyByte = 4;

/// What the main flow gives for one of the columns that a lookup's query asks for.
const Operand& probe_part(const Mapping& mapping, const BoundLookup& lookup, const KeyColumn& column) {
  const auto refuse_if = [&](bool broken, std::string_view problem) {
    if (!broken) return;
    throw JobError(
        fmt::format("lookup {}: its query has ${{keys.{}}}, {}", quote(lookup.source.name), column.name, problem));
  };
  const auto part = std::ranges::find(lookup.row_key, column.column,
                                      [&](const Operand& row) { return size_t{mapping.slots[row.slot].column}; });
  refuse_if(part == lookup.row_key.end(), "but that column is not in its `key`. Add it there, or name one that is.");
  refuse_if(part->as_network || (lookup.prefixed && &*part == &lookup.row_key.back()),
            "but a prefix or a cidr also matches rows that are spelt otherwise. Take that test out of the query.");
  refuse_if(part->as_float, "which `key` compares with a float. Make that an int or a decimal.");
  refuse_if(column.kind == Kind::text && lookup.spec.compare == Compare::ignore_case,
            "and the server may not ignore case. Remove `compare`, and use lower() in `key`, in the query's select "
            "list and in its WHERE.");
  return lookup.probe_key[static_cast<size_t>(part - lookup.row_key.begin())];
}

/// Turns one worker's batches into records to sort, each with the two spellings of an AskedKey.
class AskedKeyLister {
 public:
  AskedKeyLister(std::span<const Operand> parts, std::span<const KeyColumn> columns, Compare compare, size_t memory)
      : parts_(parts.begin(), parts.end()), columns_(columns), compare_(compare) {
    seen_.reset(memory);
  }

  /// A row whose key fails is left for the final pass to reject.
  void add(Batch& batch, Position /*first*/) {
    batch.select_live(rows_);
    failures_.clear();
    for (OperandReader& part : parts_) part.read(batch, rows_, failures_);
    for (const uint32_t row : rows_) add_key(row);
  }

  [[nodiscard]] Block& block() { return block_; }
  [[nodiscard]] size_t memory_bytes() const { return block_.memory_bytes(); }

 private:
  // Keys are ordered by their first part alone. A batch then has few values of that, and so its lists combine into
  // few keys that nobody asked for.
  void add_key(uint32_t row) {
    arena_.clear();
    normal_.clear();
    written_.clear();
    uint64_t order = 0;
    for (size_t index = 0; index < parts_.size(); ++index) {
      const Value& value = parts_[index].value(row);
      const Kind kind = parts_[index].kind();
      const std::string_view text = spell_key(value, kind, columns_[index].kind, compare_, arena_);
      if (text.empty()) return;
      if (index == 0) order = Hasher()(text);
      append_key_part(normal_, text);
      append_key_part(written_, kind == Kind::text ? value.text() : text);
    }
    if (!seen_.insert(written_.view(), Hasher()(written_.view()))) return;
    Sorter::write(block_, order, normal_.view(), normal_.view().substr(0, 0), written_.view());
  }

  std::vector<OperandReader> parts_;
  std::span<const KeyColumn> columns_;
  Compare compare_;
  KeySet seen_;  // spares the sort most repeats
  std::vector<uint32_t> rows_;
  std::vector<Failure> failures_;
  Arena arena_;
  Bytes normal_;
  Bytes written_;
  Block block_;
};

// Every earlier lookup is joined. Which of them `lookups_before` leaves out depends on the cap, and so would the keys.
void list_keys(Execution& execution, size_t lookup, std::span<const KeyColumn> columns, Sorter& sorter) {
  const Engine& engine = execution.engine;
  const BoundLookup& bound = execution.mapping.lookups[lookup];
  std::vector<Operand> parts;
  for (const KeyColumn& column : columns) parts.push_back(probe_part(execution.mapping, bound, column));
  std::vector<size_t> earlier(lookup);
  std::iota(earlier.begin(), earlier.end(), 0);
  const size_t memory = engine.buffer_bytes(engine.budget.for_results() / 2);
  scan_joined<AskedKeyLister>(
      execution, {.through = earlier},
      {.make = [&] { return AskedKeyLister(parts, columns, bound.spec.compare, memory); },
       .each = &AskedKeyLister::add,
       .pending = &AskedKeyLister::memory_bytes,
       .commit = [&](AskedKeyLister& keys, Deferred& deferred) { sorter.add(keys.block(), deferred); }});
  sorter.finish();
}

}  // namespace

bool ask_for_keys(Execution& execution, size_t lookup) {
  Feed& feed = *execution.lookups[lookup].feed;
  auto* const query = dynamic_cast<KeyedQuery*>(&feed.reader());
  if (query == nullptr || query->key_columns().empty()) return false;

  Engine& engine = execution.engine;
  const LookupSpec& spec = execution.mapping.lookups[lookup].spec;
  engine.begin_phase(fmt::format("collect keys for {}", quote(spec.source.name)));
  std::optional<uint64_t> bytes = execution.main->reader().size_hint();
  if (bytes) *bytes /= kMainBytesPerKeyByte;
  const size_t memory = engine.budget.for_main_keys();
  Sorter sorter(engine, bytes, memory);
  list_keys(execution, lookup, query->key_columns(), sorter);

  engine.begin_phase(fmt::format("query {}", quote(spec.source.name)));
  Sorter::Cursor cursor(sorter, memory);
  size_t bucket = 0;  // the next to open
  const auto next = [&]() -> std::optional<AskedKey> {
    std::optional<Sorter::Item> item = bucket != 0 ? cursor.next() : std::nullopt;
    for (; !item && bucket < sorter.buckets(); item = cursor.next()) cursor.open(bucket++);
    return item ? std::optional(AskedKey{item->tie, item->payload}) : std::nullopt;
  };
  query->ask_for(next, spec.compare);
  keep_for_rereading(engine, feed);  // so that loading the rows has the memory of the sort
  return true;
}

}  // namespace tenon
