#pragma once

#include <parquet/column_reader.h>
#include <parquet/encoding.h>

#include <array>
#include <functional>
#include <memory>

#include "core/rows/column.hpp"
#include "storage/formats/parquet/page_stream.hpp"
#include "storage/formats/parquet/shape.hpp"

namespace tenon {

/// Reads one column of a row group from start to end.
class ColumnCursor {
 public:
  /// What `read` throws for a value that is longer than its limit, before it has read it.
  struct TooLong : std::exception {};

  virtual ~ColumnCursor() = default;

  /// The next `rows` values, or fewer once those that vary in size have `most_bytes`.
  /// Throws ParquetException for a damaged column.
  [[nodiscard]] virtual ColumnBuffer read(size_t rows, size_t most_bytes) = 0;
};

/// A cursor for one leaf, whose rows are its slots.
///
/// Plain values are copied as their page is unpacked, and the codes of a dictionary stay codes. Arrow decodes any other
/// encoding to plain values.
class LeafCursor final : public ColumnCursor {
 public:
  /// `input` must outlive it.
  LeafCursor(const ParquetInput& input, const parquet::RowGroupMetaData& group, int leaf, ColumnType type,
             size_t longest);

  [[nodiscard]] ColumnBuffer read(size_t rows, size_t most_bytes) override { return read(rows, most_bytes, nullptr); }
  /// The same, and appends the levels of those slots to `levels` if that is not null.
  [[nodiscard]] ColumnBuffer read(size_t rows, size_t most_bytes, Levels* levels);

 private:
  static constexpr size_t kBatchRows = 512;  // hides the cost of a call to Arrow, and stays in the first-level cache

  /// One kind of level, in the page that is being read.
  struct LevelReader {
    PageBuffer bytes;
    int16_t most;
    parquet::LevelDecoder decoder{};
    std::array<int16_t, kBatchRows> batch{};
  };

  void next_batch();
  void next_page();
  void start_levels(const PageHeader& header, LevelReader& levels);
  void read_dictionary(const PageHeader& header);
  /// Each appends at least one of the next `count` values that are not null, and takes their size from `room_`.
  void add_plain(size_t count, ColumnBuffer& block);
  void add_decoded(size_t count, ColumnBuffer& block);
  void add_coded(size_t count, ColumnBuffer& block);
  [[nodiscard]] size_t copy_plain(std::string_view plain, size_t count, ColumnBuffer& block);
  [[nodiscard]] ColumnBuffer finish(ColumnBuffer block) const;

  ColumnType type_;
  const parquet::ColumnDescriptor& descriptor_;
  PagePool& pool_;
  size_t longest_;
  int64_t room_ = 0;       ///< What the block that is being read may still take.
  size_t last_bytes_ = 0;  ///< Of the values in the block before it.
  PageStream pages_;
  size_t page_rows_ = 0;  ///< Those that are in no batch yet.
  void (LeafCursor::*add_values_)(size_t, ColumnBuffer&) = nullptr;

  LevelReader repetition_;
  LevelReader definition_;
  std::array<uint8_t, kBatchRows> present_{};
  bool has_nulls_ = false;
  size_t batch_rows_ = 0;
  size_t next_row_ = 0;

  std::shared_ptr<const ColumnBuffer> dictionary_;  ///< Null if it has no entries.
  std::shared_ptr<const ColumnBuffer> printed_;     ///< The same as cells, if the type asks for those and it is small.
  PagePool::Claim dictionary_claim_;
  std::unique_ptr<parquet::DictDecoder<parquet::Int32Type>> code_decoder_;
  std::array<uint32_t, kBatchRows> codes_{};
  size_t next_code_ = 0;

  /// Decodes up to so many values of the page, and gives them in plain encoding.
  std::function<std::string_view(size_t)> decode_;
  std::string_view decoded_;
};

}  // namespace tenon
