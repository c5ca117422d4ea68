#include "storage/parquet/group_plan.hpp"

#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/exception.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <numeric>

#include "core/base/codec.hpp"

namespace tenon {
namespace {

using parquet::Encoding;

constexpr uint64_t kCellBytes = 4;            // its place in `Rows::starts`, which is all that a null costs
constexpr uint64_t kColumnBytes = 48 * kKiB;  // an open column's buffers, apart from its pages
constexpr uint64_t kSkew = 4;                 // how far a column may pass its usual share of a chunk

bool uses(const parquet::ColumnChunkMetaData& chunk, Encoding::type encoding) {
  return std::ranges::find(chunk.encodings(), encoding) != chunk.encodings().end();
}

bool has_dictionary(const parquet::ColumnChunkMetaData& chunk) {
  return uses(chunk, Encoding::PLAIN_DICTIONARY) || uses(chunk, Encoding::RLE_DICTIONARY);
}

uint64_t page_bytes(const parquet::ColumnChunkMetaData& chunk, uint64_t rows) {
  const auto plain = static_cast<uint64_t>(chunk.total_uncompressed_size());
  uint64_t bytes = static_cast<uint64_t>(chunk.total_compressed_size()) + plain;
  // Arrow copies a dictionary and keeps a view of each entry; it also unpacks all the lengths of a page at once.
  if (has_dictionary(chunk)) bytes += plain + std::min(rows, plain / sizeof(uint32_t)) * sizeof(parquet::ByteArray);
  if (uses(chunk, Encoding::DELTA_LENGTH_BYTE_ARRAY)) bytes += rows * sizeof(uint32_t);
  return bytes + bytes / 8 + kColumnBytes;  // the pool rounds sizes up
}

uint64_t text_bytes(const parquet::ColumnChunkMetaData& chunk, const StoredType& type, uint64_t rows) {
  if (type.width != 0) return rows * 2 * type.width;
  return rows + static_cast<uint64_t>(std::max<int64_t>(chunk.total_uncompressed_size(), 0));
}

/// What to allow for each use of a dictionary of byte arrays: its mean entry, or more if one is far above that.
uint64_t entry_bytes(parquet::PageReader& pages) {
  const auto dictionary = std::dynamic_pointer_cast<parquet::DictionaryPage>(pages.NextPage());
  if (!dictionary || dictionary->num_values() <= 0) return 0;
  std::string_view left(reinterpret_cast<const char*>(dictionary->data()), static_cast<size_t>(dictionary->size()));
  uint64_t longest = 0;
  while (left.size() >= sizeof(uint32_t)) {
    const char* entry = left.data();
    const size_t size = std::min<size_t>(get_fixed<uint32_t>(entry), left.size() - sizeof(uint32_t));
    longest = std::max<uint64_t>(longest, size);
    left.remove_prefix(sizeof(uint32_t) + size);
  }
  const auto mean = static_cast<uint64_t>(dictionary->size() / dictionary->num_values());
  return std::max(std::min(mean, longest), longest / kSkew);
}

}  // namespace

GroupSize measure_group(const ParquetInput& input, int group, std::span<const UsedColumn> columns) {
  const auto footer = input.file->metadata()->RowGroup(group);
  if (footer->num_rows() < 0) throw parquet::ParquetException("a row group has a negative size");
  GroupSize size{.rows = static_cast<uint64_t>(footer->num_rows())};
  for (const UsedColumn& used : columns) {
    const ParquetInput::Column& column = input.columns[used.field];
    const auto chunk = footer->ColumnChunk(column.leaf);
    if (!chunk->file_path().empty()) throw parquet::ParquetException("its values are in other files");
    if (chunk->num_values() != footer->num_rows()) throw parquet::ParquetException("its columns differ in length");
    size.text_bytes += text_bytes(*chunk, *column.type, size.rows);
    size.page_bytes += page_bytes(*chunk, size.rows);
    size.bounded = size.bounded && !uses(*chunk, Encoding::DELTA_BYTE_ARRAY);
  }
  return size;
}

GroupPlan plan_group(const ParquetInput& input, int group, std::span<const UsedColumn> columns, size_t width,
                     size_t chunk_bytes) {
  GroupPlan plan{.size = measure_group(input, group, columns)};
  const uint64_t rows = plan.size.rows;
  if (rows == 0) return plan;
  const auto reader = input.file->RowGroup(group);
  std::vector<uint64_t> cell_bytes;
  for (const UsedColumn& used : columns) {
    const ParquetInput::Column& column = input.columns[used.field];
    const auto chunk = reader->metadata()->ColumnChunk(column.leaf);
    uint64_t& bytes = cell_bytes.emplace_back(text_bytes(*chunk, *column.type, rows) / rows);
    if (column.type->width == 0 && has_dictionary(*chunk)) {
      bytes += entry_bytes(*reader->GetColumnPageReader(column.leaf));
    }
  }
  const uint64_t row_bytes = std::reduce(cell_bytes.begin(), cell_bytes.end(), (width - columns.size()) * kCellBytes);
  plan.chunk_rows = std::max<uint64_t>(chunk_bytes / std::max(row_bytes, width * kCellBytes), 1);
  for (const uint64_t bytes : cell_bytes) {
    plan.column_bytes.push_back(kSkew * bytes * plan.chunk_rows + chunk_bytes / columns.size());
  }
  return plan;
}

}  // namespace tenon
