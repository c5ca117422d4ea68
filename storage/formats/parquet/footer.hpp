#pragma once

#include <parquet/properties.h>
#include <parquet/schema.h>

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/file/file.hpp"
#include "storage/formats/parquet/chunk_encoder.hpp"
#include "storage/formats/parquet/column_type.hpp"

namespace tenon {

inline constexpr std::string_view kParquetMagic = "PAR1";

/// The end of a Parquet file: its schema, and where each column of each row group is.
///
/// Arrow would hold about a kilobyte for each of those until the end. So it serialises one row group at a time, and
/// they are spliced into its footer for an empty file. Beyond `kHeldBytes` they wait in a temporary file in `temp`.
class Footer {
 public:
  static constexpr size_t kHeldBytes = kMiB;

  Footer(std::span<const std::string> names, std::span<const ColumnType> types, parquet::Compression::type codec,
         std::string_view temp);

  [[nodiscard]] const parquet::SchemaDescriptor& schema() const { return schema_; }

  /// Records a row group, whose columns follow the last one's in the file, or else `kParquetMagic`.
  void add_group(size_t rows, std::span<const EncodedChunk> chunks);

  /// Hands all that follows the last row group to `append`.
  void write(const std::function<void(std::string_view)>& append) const;

 private:
  std::filesystem::path temp_;
  parquet::SchemaDescriptor schema_;
  std::shared_ptr<parquet::WriterProperties> properties_;
  std::shared_ptr<const arrow::KeyValueMetadata> metadata_;
  std::string empty_;       ///< The footer of no rows and no metadata.
  size_t rows_offset_ = 0;  ///< Where any footer has its count of rows, which its list of row groups follows.
  int64_t offset_ = kParquetMagic.size();
  uint64_t rows_ = 0;
  size_t groups_ = 0;
  std::optional<File> spilled_;
  std::string held_;
};

}  // namespace tenon
