#pragma once

#include <parquet/schema.h>
#include <parquet/statistics.h>

#include <cstdint>

#include "core/base/bytes.hpp"
#include "storage/parquet/plain_column.hpp"

namespace tenon {

/// The codec of every output: fast, and known to every reader.
inline constexpr parquet::Compression::type kOutputCodec = parquet::Compression::SNAPPY;

/// One column of a row group as a file holds it, and what the footer must say of it.
struct ColumnPages {
  Bytes bytes;
  size_t dictionary_bytes = 0;  ///< Of the page that starts `bytes`; 0 where values are plain.
  int32_t data_pages = 0;
  int64_t uncompressed_bytes = 0;
  parquet::EncodedStatistics statistics;
};

/// Encodes and compresses a column, with a dictionary if it has few distinct values. `pages.bytes` is reused.
/// The values must be padded, and aligned for their type.
void make_pages(PlainColumn column, const parquet::ColumnDescriptor& descriptor, ColumnPages& pages);

}  // namespace tenon
