#pragma once

#include <parquet/file_reader.h>

#include <memory>
#include <string>
#include <vector>

#include "storage/file/file.hpp"
#include "storage/parquet/stored_type.hpp"
#include "storage/source/reader.hpp"

namespace tenon {

/// A Parquet file with its footer read. Any number of threads may read its pages.
struct ParquetInput {
  /// A column at the top of the schema.
  struct Column {
    int leaf = 0;
    std::shared_ptr<const StoredType> type;  ///< Null for a nested column.
  };

  /// Every read throws SystemError unless the file is as `expected`. `pool` must outlive this.
  /// Throws DataError for a footer that cannot be read, and JobError for a part that is not a regular file.
  ParquetInput(const Part& part, const FileStamp& expected, arrow::MemoryPool& pool);

  std::string name;
  std::unique_ptr<parquet::ParquetFileReader> file;
  std::vector<std::string> names;
  std::vector<Column> columns;
};

}  // namespace tenon
