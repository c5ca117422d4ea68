#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <stdexcept>
#include <vector>

#include "core/base/names.hpp"
#include "core/rows/column_writer.hpp"
#include "storage/file/format.hpp"
#include "storage/formats/parquet/footer.hpp"
#include "storage/formats/parquet/lanes.hpp"
#include "storage/formats/parquet/module.hpp"
#include "storage/formats/parquet/page_copier.hpp"
#include "storage/formats/parquet/stored_type.hpp"
#include "storage/sink/file_sink.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

// A row group ends with the row that brings it to either size. It has about as many rows as DuckDB's own.
constexpr size_t kGroupRows = 128 * kKiB;
constexpr size_t kGroupBytes = 512 * kMiB;

// The encoders of all of a job's outputs share this much, whatever the cap, since it decides the bytes that they write.
// It fits in the least cap, as do the dictionaries that they make when those are read back.
constexpr size_t kEncoderBytes = 16 * kMiB;
constexpr size_t kLeastLeafBytes = 4 * kKiB;
constexpr size_t kMostLeafBytes = kMiB;
constexpr size_t kLeafFooterBytes = 8 * kKiB;  // what Arrow takes to describe a leaf, in the schema and in a footer

/// The memory for the pages of one row group. `WriteLimits` are sized for frames of delimited text, so this is more
/// wherever the cap leaves room for it.
size_t spool_bytes(const WriteLimits& limits) {
  constexpr size_t kLeastShare = 7 * kMiB;
  const size_t ample = std::max(32 * kMiB, limits.memory_bytes);
  return std::min(kMiB + 3 * (limits.memory_bytes - std::min(limits.memory_bytes, kLeastShare)), ample);
}

parquet::Compression::type codec_of(Codec codec) {
  using parquet::Compression;
  constexpr std::array kCodecs{Compression::SNAPPY, Compression::ZSTD, Compression::GZIP, Compression::UNCOMPRESSED};
  return kCodecs.at(static_cast<size_t>(codec));
}

/// How an output holds each column: as its source did, or else in the usual way for its kind.
std::vector<ColumnType> output_types(const Schema& schema) {
  std::vector<ColumnType> types;
  for (size_t column = 0; column < schema.size(); ++column) {
    const Type& type = schema.types[column];
    types.push_back(type.stored ? load_type(*type.stored, schema.names[column]) : ColumnType::usual(type));
  }
  return types;
}

struct RowGroup {
  GroupPages pages;
  size_t rows = 0;
  size_t bytes = 0;
  uint64_t last_step = 0;
  std::optional<OpenGroup> source{};  ///< The one that has the same rows, where columns are fetched from a source.
};

/// Two row groups take turns. One is filled while the pages of the other are written to the file.
class ParquetSink final : public FileSink {
 public:
  ParquetSink(const OutputSpec& output, const Job& job, Schema schema, const WriteLimits& limits)
      : FileSink(output, job, limits),
        path_(output.path),
        codec_(codec_of(output.compression)),
        schema_(std::move(schema)),
        types_(output_types(schema_)),
        footer_(schema_.names, types_, codec_, limits.temp),
        groups_{RowGroup{{{codec_, spool_bytes(limits), limits.temp}}},
                RowGroup{{{codec_, spool_bytes(limits), limits.temp}}}},
        encoder_bytes_(kEncoderBytes / std::max<size_t>(limits.typed_outputs, 1)),
        spool_bytes_(spool_bytes(limits)),
        fetched_(static_cast<size_t>(footer_.schema().num_columns())) {
    for (const ColumnType& type : types_) codings_.push_back(type.coding);
    open_lanes({});
  }

  [[nodiscard]] std::span<const Coding> codings() const override { return codings_; }

  void fetch_from(const Reader& source, std::vector<std::optional<uint32_t>>& columns) override {
    const ParquetFiles* const files = source.parquet_files();
    if (files == nullptr) return columns.clear();
    for (size_t column = 0; column < columns.size(); ++column) {
      if (columns[column] && files->codings[*columns[column]] != codings_[column]) columns[column].reset();
    }
    keep_copyable(*files, codec_, columns);
    for (size_t column = 0; column < columns.size(); ++column) {
      if (!columns[column]) continue;
      const parquet::SchemaDescriptor& schema = footer_.schema();
      fetched_[static_cast<size_t>(schema.ColumnIndex(*schema.group_node()->field(static_cast<int>(column))))] =
          columns[column];
      source_.emplace(*files);
    }
    open_lanes(columns);
  }

  [[nodiscard]] Encoder make_encoder() const override {
    return [writer = std::make_shared<ColumnWriter>(path_, schema_, codings_)](Parcel& rows) { writer->split(rows); };
  }

  void write(const Parcel& parcel, Deferred& deferred) override {
    if (parcel.rows == 0) return;
    uint64_t step = 0;
    for (size_t first = 0; first < parcel.rows;) {
      const size_t rows = take_rows(parcel, first);
      const bool full = filling_->rows == most_rows() || filling_->bytes >= kGroupBytes;
      filling_->last_step = step = lanes_.add(&parcel, first, rows, filling_->pages, full);
      if (full) end_group();
      first += rows;
    }
    deferred.emplace_back([this, step] { lanes_.take(step); });
    // The group before is written a little faster than this one fills, so the disk is never idle and then waited for.
    if (ended_ != nullptr) write_ended(last_group_bytes_ * filling_->rows / ended_->rows * 5 / 4);
  }

  void prepare() override {
    if (filling_->source) throw std::logic_error("an output that copies pages lacks some rows of its source");
    if (filling_->rows > 0) {
      filling_->last_step = lanes_.add(nullptr, 0, 0, filling_->pages, true);
      end_group();
    }
    finish_ended();
    footer_.write([&](std::string_view bytes) { put(bytes); });
    FileSink::prepare();
  }

  [[nodiscard]] size_t memory_bytes() const override {
    return groups_.size() * spool_bytes_ + lanes_.memory_bytes() + fetched_.size() * kLeafFooterBytes +
           Footer::kHeldBytes + FileSink::memory_bytes();
  }

 private:
  /// Shares the encoders' memory among the columns that have no entry in `fetched`, and starts the first group.
  void open_lanes(std::span<const std::optional<uint32_t>> fetched) {
    const auto leaves = static_cast<size_t>(std::ranges::count(fetched_, std::optional<uint32_t>()));
    const size_t share = std::clamp(encoder_bytes_ / std::max<size_t>(leaves, 1), kLeastLeafBytes, kMostLeafBytes);
    lanes_ = {};
    for (size_t column = 0; column < types_.size(); ++column) {
      lanes_.open(footer_.schema(), column, fmt::format("{}, column {}", path_, quote(schema_.names[column])), share);
      if (column < fetched.size() && fetched[column]) lanes_.close(column);
    }
    start_group();
  }

  [[nodiscard]] size_t most_rows() const {
    return source_ ? static_cast<size_t>(filling_->source.value().footer->num_rows()) : kGroupRows;
  }

  /// Counts as many rows from `first` on as the group has room for, and returns how many.
  size_t take_rows(const Parcel& parcel, size_t first) {
    const auto bytes_with = [&](size_t rows) {
      size_t bytes = filling_->bytes;
      for (const ColumnBuffer& column : parcel.columns) bytes += column.view().from(first).value_bytes(rows);
      return bytes;
    };
    size_t rows = std::min(parcel.rows - first, most_rows() - filling_->rows);
    size_t bytes = source_ ? 0 : bytes_with(rows);
    for (size_t too_few = 0; bytes >= kGroupBytes && rows - too_few > 1;) {
      const size_t middle = too_few + (rows - too_few) / 2;
      (bytes_with(middle) < kGroupBytes ? too_few : rows) = middle;
    }
    filling_->rows += rows;
    filling_->bytes = bytes;
    return rows;
  }

  void start_group() {
    filling_ = &groups_[filling_ == groups_.data() ? 1 : 0];
    filling_->pages.spool.clear();
    filling_->pages.chunks.assign(fetched_.size(), {});
    filling_->pages.open_lanes = lanes_.size();
    filling_->rows = filling_->bytes = 0;
    if (source_) filling_->source = source_->next();
  }

  void end_group() {
    finish_ended();
    ended_ = filling_;
    start_group();
  }

  void finish_ended() {
    if (ended_ != nullptr && ended_->pages.open_lanes > 0) lanes_.take(ended_->last_step);
    if (ended_ != nullptr) write_ended(SIZE_MAX);
  }

  /// Goes on writing the group that has ended, once all its pages are made, until about `bytes` of it are written.
  void write_ended(size_t bytes) {
    if (ended_->pages.open_lanes > 0) return;
    for (; next_leaf_ < fetched_.size(); ++next_leaf_, next_page_ = 0, copier_.reset()) {
      for (size_t page_bytes = 1; page_bytes != 0; ended_bytes_ += page_bytes) {
        if (ended_bytes_ > bytes) return;
        page_bytes = write_page();
      }
    }
    footer_.add_group(ended_->rows, ended_->pages.chunks);
    last_group_bytes_ = std::exchange(ended_bytes_, 0);
    ended_ = nullptr;
    next_leaf_ = 0;
  }

  /// Writes the next page of the leaf, and returns its size, or 0 after the last.
  size_t write_page() {
    EncodedChunk& chunk = ended_->pages.chunks[next_leaf_];
    if (const std::optional<uint32_t> column = fetched_[next_leaf_]) {
      if (!copier_) copier_.emplace(*ended_->source, source_->field_of(*ended_->source, *column), chunk);
      return copier_->copy_page([&](std::string_view bytes) { put(bytes); });
    }
    if (next_page_ == chunk.pages.size()) return 0;
    put(ended_->pages.spool.read(chunk.pages[next_page_]));
    return chunk.pages[next_page_++].bytes;
  }

  void put(std::string_view bytes) {
    if (!std::exchange(begun_, true)) append(kParquetMagic);
    append(bytes);
  }

  std::string path_;
  parquet::Compression::type codec_;
  Schema schema_;
  std::vector<ColumnType> types_;
  std::vector<Coding> codings_;
  Footer footer_;
  std::array<RowGroup, 2> groups_;
  Lanes lanes_;
  size_t encoder_bytes_;
  size_t spool_bytes_;
  std::optional<SourceGroups> source_;
  std::vector<std::optional<uint32_t>> fetched_;  ///< By leaf: the column of the source whose pages it copies.

  RowGroup* filling_ = nullptr;
  RowGroup* ended_ = nullptr;  ///< Until all of it is written. The next four say how far that has got.
  size_t next_leaf_ = 0;
  size_t next_page_ = 0;
  std::optional<PageCopier> copier_;
  size_t ended_bytes_ = 0;
  size_t last_group_bytes_ = kMiB;
  bool begun_ = false;
};

}  // namespace

std::unique_ptr<Sink> open_parquet_sink(const OutputSpec& output, const Job& job, const Schema& schema,
                                        const WriteLimits& limits) {
  if (format_of(output.path).compression != Compression::none) {
    throw JobError(fmt::format("{} is Parquet, which is compressed already. Drop its last extension.", output.path));
  }
  return std::make_unique<ParquetSink>(output, job, schema, limits);
}

// NOLINTNEXTLINE(readability-identifier-naming): the loader looks for this name.
extern "C" const ParquetModule tenon_module{open_parquet_reader, open_parquet_sink, to_arrow_type};

}  // namespace tenon
