#include "storage/formats/parquet/page_copier.hpp"

#include <parquet/exception.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <array>
#include <utility>

#include "storage/formats/parquet/arrow_decoder.hpp"

namespace tenon {
namespace {

// Row groups must have this many rows on average, and none more than the other.
constexpr int64_t kLeastMeanRows = 32 * kKiB;
constexpr int64_t kMostGroupRows = 4 * kMiB;
// The most of one column that a reader of the output may have to hold whole.
constexpr int64_t kMostHeldBytes = 2 * kMiB;

bool has_usual_pages(const parquet::ColumnChunkMetaData& chunk) {
  using parquet::Encoding;
  constexpr std::array kUsual{Encoding::PLAIN, Encoding::PLAIN_DICTIONARY, Encoding::RLE_DICTIONARY, Encoding::RLE,
                              Encoding::BIT_PACKED};
  const auto is_usual = [&](Encoding::type encoding) { return std::ranges::count(kUsual, encoding) != 0; };
  const auto is_second = [](const auto& pages) { return pages.page_type == parquet::PageType::DATA_PAGE_V2; };
  const bool streams =
      chunk.compression() == parquet::Compression::SNAPPY || chunk.compression() == parquet::Compression::UNCOMPRESSED;
  const int64_t dictionary_bytes =
      chunk.has_dictionary_page() ? chunk.data_page_offset() - chunk.dictionary_page_offset() : 0;
  return std::ranges::all_of(chunk.encodings(), is_usual) && std::ranges::none_of(chunk.encoding_stats(), is_second) &&
         (streams ? dictionary_bytes : chunk.total_uncompressed_size()) <= kMostHeldBytes;
}

bool is_copyable(const OpenGroup& group, uint32_t field, const Coding& coding, parquet::Compression::type codec) {
  const ParquetInput::Column& column = group.input->columns[field];
  const parquet::FileMetaData& footer = *group.input->footer;
  const bool plain = column.type && !column.type->is_nested() && !column.type->legacy_calendar;
  // Outputs' columns are optional, and RLE in a column of bools may be that of its values.
  if (!plain || column.type->coding != coding || coding.form == Coding::Form::boolean ||
      footer.schema()->Column(column.leaf)->max_definition_level() != 1 ||
      footer.writer_version().VersionLt(parquet::ApplicationVersion::PARQUET_CPP_10353_FIXED_VERSION())) {
    return false;
  }
  const auto chunk = group.footer->ColumnChunk(column.leaf);
  return chunk->compression() == codec && chunk->file_path().empty() && chunk->is_stats_set() &&
         has_usual_pages(*chunk);
}

}  // namespace

std::optional<OpenGroup> SourceGroups::next() {
  for (; next_.part < files_.parts.size(); next_ = {.part = next_.part + 1}) {
    if (!next_.input)
      next_.input = std::make_shared<ParquetInput>(files_.parts[next_.part], files_.pool, files_.memory_cap);
    while (next_.index < next_.input->index->groups()) {
      OpenGroup group = next_;
      try {
        group.footer = group.input->index->group(next_.index++);
      } catch (const parquet::ParquetException& error) {
        throw damaged(group.input->name, error);
      }
      if (group.footer->num_rows() > 0) return group;
    }
  }
  return std::nullopt;
}

void keep_copyable(const ParquetFiles& files, parquet::Compression::type codec,
                   std::span<std::optional<uint32_t>> columns) {
  const auto any_left = [&] {
    return std::ranges::any_of(columns, [](const auto& column) { return column.has_value(); });
  };
  int64_t spare_rows = 0;
  int64_t groups = 0;
  SourceGroups source(files);
  for (std::optional<OpenGroup> group; any_left() && (group = source.next()); ++groups) {
    const int64_t rows = group->footer->num_rows();
    spare_rows += std::min(rows, kMostGroupRows) - kLeastMeanRows;
    for (std::optional<uint32_t>& column : columns) {
      const std::optional<uint32_t> field = column ? files.alignments[group->part].field_of(*column) : std::nullopt;
      try {
        if (!field || rows > kMostGroupRows || !is_copyable(*group, *field, files.codings[*column], codec))
          column.reset();
      } catch (const parquet::ParquetException& error) {
        throw damaged(group->place(*field), error);
      }
    }
  }
  if (groups == 0 || spare_rows < 0) std::ranges::fill(columns, std::nullopt);
}

PageCopier::PageCopier(OpenGroup group, uint32_t field, EncodedChunk& chunk)
    : group_(std::move(group)), field_(field), chunk_(chunk) {}

size_t PageCopier::copy_page(const std::function<void(std::string_view)>& put) try {
  if (!pages_) {
    const int leaf = group_.input->columns[field_].leaf;
    const auto source = group_.footer->ColumnChunk(leaf);
    pages_.emplace(*group_.input, *source);
    chunk_.statistics = *source->encoded_statistics();
    chunk_.statistics.set_is_signed(group_.input->footer->schema()->Column(leaf)->sort_order() ==
                                    parquet::SortOrder::SIGNED);
  }
  if (chunk_.slots == group_.footer->num_rows()) return 0;
  const PageHeader& header = pages_->next_page();
  if (header.type == PageHeader::Type::dictionary) {
    if (!chunk_.pages.empty()) throw parquet::ParquetException("it has a dictionary that it cannot have");
    chunk_.has_dictionary = true;
  } else {
    chunk_.slots += static_cast<int64_t>(header.values);
    ++chunk_.data_pages[for_arrow(header.encoding)];
  }
  if (chunk_.slots > group_.footer->num_rows()) throw parquet::ParquetException("its columns differ in length");
  const size_t bytes = pages_->copy_page(put);
  chunk_.pages.push_back({.bytes = static_cast<uint32_t>(bytes),
                          .plain_bytes = static_cast<uint32_t>(bytes - header.packed_bytes + header.plain_bytes)});
  return bytes;
} catch (const parquet::ParquetException& error) {
  throw damaged(group_.place(field_), error);
}

}  // namespace tenon
