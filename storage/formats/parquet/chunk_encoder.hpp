#pragma once

#include <parquet/schema.h>
#include <parquet/statistics.h>

#include <cstdint>
#include <map>
#include <vector>

#include "core/rows/dictionary.hpp"
#include "storage/formats/parquet/bounds.hpp"
#include "storage/formats/parquet/page_spool.hpp"
#include "storage/formats/parquet/shape.hpp"

namespace tenon {

/// One leaf of a row group: its pages in the order of the file, and what the footer must say of it.
struct EncodedChunk {
  std::vector<PageSpool::Page> pages;
  bool has_dictionary = false;  ///< As its first page.
  std::map<parquet::Encoding::type, int32_t> data_pages;
  int64_t slots = 0;
  parquet::EncodedStatistics statistics;
};

/// Makes the pages of one leaf, for one row group after another. They depend only on its values, and not on how those
/// were divided between calls.
///
/// A row group starts with a dictionary, and goes on in plain encoding if that fills up. Some readers refuse the other
/// encodings, and some misread them.
class ChunkEncoder {
 public:
  /// It keeps within `memory_bytes`, but for a long value.
  ChunkEncoder(const Coding& coding, const parquet::ColumnDescriptor& column, size_t memory_bytes);

  [[nodiscard]] size_t memory_bytes() const { return dictionary_.memory_bytes() + kPageCopies * page_bytes_; }

  /// Adds rows of a column that is not nested.
  void add(const ColumnView& view, size_t rows, PageSpool& spool);
  /// Adds the slots of whole rows of a nested column.
  void add(const ColumnView& view, const Levels& levels, PageSpool& spool);
  [[nodiscard]] EncodedChunk end_group(PageSpool& spool);

 private:
  static constexpr size_t kPageCopies = 4;  // a page's values or codes, and its levels

  [[nodiscard]] size_t most_slots() const;
  [[nodiscard]] size_t add_plain(const ColumnView& view, size_t rows);
  void leave_dictionary(PageSpool& spool);
  void end_page(PageSpool& spool);

  Coding coding_;
  int most_definition_;
  int most_repetition_;
  size_t page_bytes_;
  Dictionary dictionary_;
  bool coded_;
  int plain_groups_ = 0;  // how many more are to have no dictionary
  Bounds bounds_;
  EncodedChunk chunk_;
  int64_t nulls_ = 0;

  // The page that is being filled.
  std::vector<uint8_t> definitions_;
  std::vector<uint8_t> repetitions_;
  std::vector<Dictionary::Code> codes_;
  Bytes plain_;
};

}  // namespace tenon
