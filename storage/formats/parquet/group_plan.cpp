#include "storage/formats/parquet/group_plan.hpp"

#include <parquet/exception.h>
#include <parquet/metadata.h>
#include <parquet/size_statistics.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "core/base/arena.hpp"
#include "core/base/codec.hpp"
#include "core/rows/read_column.hpp"
#include "core/value/format.hpp"
#include "storage/formats/parquet/page_stream.hpp"

namespace tenon {
namespace {

using parquet::Encoding;

constexpr uint64_t kCellBytes = 4;               // its entry in `Rows::starts`, which is all that a null costs
constexpr uint64_t kPoolSlackBytes = 16 * kKiB;  // a column's blocks in the pool, other than its pages
constexpr uint64_t kSkew = 4;                    // how far a column may pass its usual share of a chunk
constexpr uint64_t kJsonBytes = 16;              // about what JSON takes for a leaf of a nested value
constexpr uint64_t kAnyBytes = UINT32_MAX;       // nothing in the footer bounds that JSON

bool uses(const parquet::ColumnChunkMetaData& chunk, Encoding::type encoding) {
  return std::ranges::find(chunk.encodings(), encoding) != chunk.encodings().end();
}

bool has_dictionary(const parquet::ColumnChunkMetaData& chunk) {
  return uses(chunk, Encoding::PLAIN_DICTIONARY) || uses(chunk, Encoding::RLE_DICTIONARY);
}

/// The sizes of the byte arrays together, where their encoding can hide that and the footer says it.
std::optional<uint64_t> hidden_bytes(const parquet::ColumnChunkMetaData& chunk) {
  if (!uses(chunk, Encoding::DELTA_BYTE_ARRAY)) return 0;
  const auto sizes = chunk.size_statistics();
  if (!sizes || sizes->unencoded_byte_array_data_bytes.value_or(-1) < 0) return std::nullopt;
  return sizes->unencoded_byte_array_data_bytes;
}

uint64_t plain_bytes(const parquet::ColumnChunkMetaData& chunk) {
  return std::max(static_cast<uint64_t>(std::max<int64_t>(chunk.total_uncompressed_size(), 0)),
                  hidden_bytes(chunk).value_or(0));
}

/// The footer does not say how a column is divided, so this allows for one page that must be held whole.
uint64_t page_bytes(const parquet::ColumnChunkMetaData& chunk, size_t width, uint64_t rows) {
  const uint64_t plain = plain_bytes(chunk);
  uint64_t bytes = static_cast<uint64_t>(chunk.total_compressed_size()) + plain;
  if (has_dictionary(chunk)) {
    const uint64_t entries = std::min(rows, plain / std::max(width, sizeof(uint32_t)));
    bytes += std::max(2 * plain, width != 0 ? entries * kMaxFormattedBytes / 2 : 0) + entries * 2 * kCellBytes;
  }
  // Arrow unpacks all the lengths of a page at once.
  if (uses(chunk, Encoding::DELTA_LENGTH_BYTE_ARRAY) || uses(chunk, Encoding::DELTA_BYTE_ARRAY)) {
    bytes += 2 * rows * sizeof(uint32_t);
  }
  return bytes + bytes / 8 + kPoolSlackBytes;  // the pool rounds sizes up
}

uint64_t text_bytes(const parquet::ColumnChunkMetaData& chunk, size_t width, uint64_t rows) {
  return width != 0 ? rows * 2 * width : rows + plain_bytes(chunk);
}

/// What to allow for each use of a dictionary of byte arrays: its mean entry, or more if one is far above that.
uint64_t entry_bytes(PageStream pages) {
  const PageHeader& header = pages.next_page();
  if (header.type != PageHeader::Type::dictionary || header.values == 0) return 0;
  uint64_t longest = 0;
  for (size_t entry = 0; entry < header.values; ++entry) {
    const char* length = pages.peek(sizeof(uint32_t)).data();
    const size_t size = get_fixed<uint32_t>(length);
    longest = std::max<uint64_t>(longest, size);
    for (size_t left = sizeof(uint32_t) + size; left > 0;) {
      const size_t count = std::min(pages.peek(1).size(), left);
      pages.skip(count);
      left -= count;
    }
  }
  return std::max(std::min<uint64_t>(header.plain_bytes / header.values, longest), longest / kSkew);
}

}  // namespace

GroupSize measure_group(const ParquetInput& input, const parquet::RowGroupMetaData& group,
                        std::span<const UsedColumn> columns) {
  if (group.num_rows() < 0) throw parquet::ParquetException("a row group has a negative size");
  GroupSize size{.rows = static_cast<uint64_t>(group.num_rows())};
  for (const UsedColumn& used : columns) {
    const ParquetInput::Column& column = input.columns[used.field];
    const bool nested = column.type->is_nested();
    const size_t width = column.type->coding.width;
    for (int leaf = column.leaf; leaf < column.leaf + column.leaves; ++leaf) {
      const auto chunk = group.ColumnChunk(leaf);
      if (!chunk->file_path().empty()) throw parquet::ParquetException("its values are in other files");
      if (nested ? chunk->num_values() < group.num_rows() : chunk->num_values() != group.num_rows()) {
        throw parquet::ParquetException("its columns differ in length");
      }
      const auto slots = static_cast<uint64_t>(chunk->num_values());
      const uint64_t text = text_bytes(*chunk, width, slots) + (nested ? slots * kJsonBytes : 0);
      size.text_bytes += text;
      if (width == 0) size.array_bytes += nested ? kAnyBytes : text;
      size.page_bytes += page_bytes(*chunk, width, slots);
      size.bounded = size.bounded && hidden_bytes(*chunk);
    }
  }
  return size;
}

std::optional<ColumnRange> find_range(const ParquetInput::Column& column, const parquet::RowGroupMetaData& group) {
  if (!column.type || column.type->is_nested() || column.type->legacy_calendar || column.type->added_zeros != 0) {
    return std::nullopt;
  }
  const auto chunk = group.ColumnChunk(column.leaf);
  if (!chunk->is_stats_set()) return std::nullopt;  // Arrow also says so of writers that are known to get them wrong
  const parquet::EncodedStatistics statistics = *chunk->encoded_statistics();
  if (statistics.has_null_count && statistics.null_count == group.num_rows()) return ColumnRange();
  const Coding& coding = column.type->coding;
  const bool is_text = coding.form == Coding::Form::text;
  if (!statistics.has_min || !statistics.has_max || (coding.type().kind == Kind::text && !is_text)) return std::nullopt;

  const auto spell = [&](const std::string& plain) -> std::optional<std::string> {
    if (is_text) return plain;
    if (coding.width != 0 && plain.size() != coding.width) return std::nullopt;
    Arena padded;
    ColumnBuffer cell;
    print_cells(coding, std::array{padded.copy(plain)}, cell);
    return std::string(cell.values.view());
  };
  ColumnRange range{spell(statistics.min()), spell(statistics.max()),
                    !statistics.has_null_count || statistics.null_count != 0};
  return range.least && range.most ? std::optional(std::move(range)) : std::nullopt;
}

GroupPlan plan_group(const ParquetInput& input, const parquet::RowGroupMetaData& group,
                     std::span<const UsedColumn> columns, size_t width, size_t chunk_bytes) {
  GroupPlan plan{.size = measure_group(input, group, columns)};
  const uint64_t rows = plan.size.rows;
  if (rows == 0) return plan;
  std::vector<uint64_t> cell_bytes;
  for (const UsedColumn& used : columns) {
    const ParquetInput::Column& column = input.columns[used.field];
    uint64_t& bytes = cell_bytes.emplace_back(measure_group(input, group, {&used, 1}).text_bytes / rows);
    const auto chunk = group.ColumnChunk(column.leaf);
    if (column.type->coding.width == 0 && !column.type->is_nested() && has_dictionary(*chunk)) {
      bytes += entry_bytes(PageStream(input, *chunk));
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
