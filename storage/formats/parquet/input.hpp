#pragma once

#include <parquet/metadata.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/file/file.hpp"
#include "storage/formats/parquet/column_type.hpp"
#include "storage/formats/parquet/footer_index.hpp"
#include "storage/formats/parquet/page_pool.hpp"
#include "storage/source/reader.hpp"

namespace tenon {

/// A part that can be read at any offset, as Parquet must be, and opened any number of times.
class SeekablePart {
 public:
  /// A part that is not a regular file is read to its end, into a file with no name in the folder for scratch.
  SeekablePart(Part part, std::string_view temp);

  [[nodiscard]] const Part& part() const { return part_; }
  [[nodiscard]] const FileStamp& stamp() const { return stamp_; }
  [[nodiscard]] std::shared_ptr<const File> open() const;

 private:
  Part part_;
  std::shared_ptr<File> copy_;
  FileStamp stamp_;
};

/// A Parquet file with its footer read. Any number of threads may read its pages.
class ParquetInput {
 public:
  /// A column at the top of the schema.
  struct Column {
    int leaf = 0;  ///< Its first.
    int leaves = 0;
    std::optional<ColumnType> type;  ///< Absent for a type that tenon cannot hold, or that Arrow does not know.
  };

  /// `page_pool` must outlive this. Throws DataError for a footer that cannot be read, and SystemError for one
  /// of which a single row group would take over half the cap.
  ParquetInput(const SeekablePart& part, PagePool& page_pool, size_t memory_cap);
  ParquetInput(const ParquetInput&) = delete;
  ParquetInput& operator=(const ParquetInput&) = delete;

  [[nodiscard]] uint64_t size() const { return stamp_.size; }
  /// Fills `buffer`. Throws SystemError if the file has changed, and ParquetException if it ends first.
  void read(uint64_t offset, std::span<char> buffer) const;

  std::string name;
  PagePool& pool;
  std::optional<FooterIndex> index;
  std::shared_ptr<const parquet::FileMetaData> footer;  ///< Without its row groups.
  std::vector<std::string> names;
  std::vector<Column> columns;

 private:
  void read_footer(size_t memory_cap);

  std::shared_ptr<const File> file_;
  FileStamp stamp_;
};

/// What a ParquetException becomes, once its place is known.
[[nodiscard]] DataError damaged(std::string_view place, const std::exception& error);

[[nodiscard]] std::vector<ParquetInput::Column> columns_of(const parquet::FileMetaData& footer);

}  // namespace tenon
