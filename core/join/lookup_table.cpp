#include "core/join/lookup_table.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/join/batch.hpp"
#include "core/rows/dictionary.hpp"

namespace tenon {
namespace {

// Keys may span this many numbers for each row, and a few more. A slot for each is then no larger than the index.
constexpr uint64_t kMostKeysPerRow = 8;
constexpr uint64_t kSpareKeys = 4096;
constexpr size_t kDictionaryBytes = 512 * kKiB;

/// Gives a column a dictionary, unless it has too many values for one.
void encode(ColumnBuffer& column) {
  Dictionary dictionary(column.width, std::min(kDictionaryBytes, 4 * column.bytes()));
  std::vector<Dictionary::Code> codes;
  if (dictionary.encode(column.view(), column.size(), codes) < column.size() || codes.empty()) return;

  std::vector<Raw> values;
  values.reserve(dictionary.size());
  for (size_t code = 0; code < dictionary.size(); ++code)
    values.push_back(dictionary.value(static_cast<Dictionary::Code>(code)));
  const auto entries = std::make_shared<ColumnBuffer>(ColumnBuffer{.width = column.width});
  entries->append(values);
  column.dictionary = entries;
  column.starts = {0};
  column.values = Bytes();
  char* out = column.values.room(column.size() * sizeof(uint32_t));
  auto code = codes.begin();
  for (const uint8_t present : column.present) out = put_fixed(out, present != 0 ? uint32_t{*code++} : 0);
  column.values.end_at(out);
}

bool has_number_key(const BoundLookup& lookup) {
  const auto is_number = [](const Operand& side) { return side.kind == Kind::integer && !side.as_float; };
  return lookup.row_key.size() == 1 && is_number(lookup.row_key.front()) && is_number(lookup.probe_key.front()) &&
         !lookup.spec.nulls_match && !lookup.range && !lookup.condition && !lookup.has_tail();
}

}  // namespace

size_t LookupTable::bytes_for(const BoundLookup& lookup, uint64_t ordinals, size_t record_bytes) {
  constexpr size_t kRowBytes = 128;  // where its payload is, its slots by key, and the work on one column
  const size_t columns = lookup.packing->codings().size();
  const size_t row_bytes = kRowBytes + lookup.packing->least_bytes() + columns * (1 + sizeof(uint32_t));
  return 2 * record_bytes + ordinals * row_bytes + kSpareKeys * sizeof(uint32_t);
}

LookupTable::LookupTable(const BoundLookup& lookup, std::span<const std::string_view> pages, uint64_t ordinals,
                         const Spread& spread) {
  const Bytes null = null_payload(lookup);
  std::vector<std::string_view> payloads(ordinals + 1, null.view());
  std::vector<Record> records;
  for (const std::string_view page : pages) {
    for (Record record(page.data()); record.bytes() != page.data() + page.size();) {
      records.push_back(record);
      payloads[row_of(record.payload())] = record.payload();
      record = Record(record.end(lookup.range.has_value()));
    }
  }
  if (has_number_key(lookup) && !records.empty()) number(records);

  const Packing& packing = *lookup.packing;
  std::vector<uint32_t> rows(payloads.size());
  std::iota(rows.begin(), rows.end(), 0);
  buffers_.resize(packing.codings().size());
  spread(buffers_.size(), [&](size_t column) {
    std::vector<Raw> raws(std::min<size_t>(rows.size(), kKiB));
    buffers_[column].width = packing.codings()[column].width;
    for (std::span<const uint32_t> rest = rows; !rest.empty(); rest = rest.subspan(raws.size())) {
      raws.resize(std::min(raws.size(), rest.size()));
      packing.locate(column, payloads.data(), rest.first(raws.size()), raws);
      buffers_[column].append(raws);
    }
    encode(buffers_[column]);
  });
  columns_ = {.rows = rows.size(), .codings = packing.codings()};
  for (const ColumnBuffer& buffer : buffers_) columns_.views.push_back(buffer.view());
}

void LookupTable::number(std::span<const Record> records) {
  const auto key_of = [](Record record) {
    const char* in = record.key().data();
    return get_point(in).major;
  };
  const auto [first, last] = std::ranges::minmax(records, {}, key_of);
  // Beyond that limit a point is no longer the number itself.
  if (key_of(first) <= -kSmallNumberLimit || key_of(last) >= kSmallNumberLimit) return;
  const auto span = static_cast<uint64_t>(key_of(last) - key_of(first)) + 1;
  if (span > kMostKeysPerRow * records.size() + kSpareKeys) return;
  least_key_ = key_of(first);
  std::vector<uint32_t> rows(span + 1);
  for (const Record record : records) {
    if (std::exchange(rows[static_cast<size_t>(key_of(record) - least_key_)], row_of(record.payload())) != 0) return;
  }
  rows_by_key_ = std::move(rows);
}

}  // namespace tenon
