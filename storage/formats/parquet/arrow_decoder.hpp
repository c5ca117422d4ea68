#pragma once

#include <parquet/schema.h>

#include <functional>
#include <string_view>

#include "storage/formats/parquet/page_header.hpp"
#include "storage/formats/parquet/page_pool.hpp"

namespace tenon {

[[nodiscard]] inline parquet::Encoding::type for_arrow(PageHeader::Encoding encoding) {
  return static_cast<parquet::Encoding::type>(encoding);
}

/// Has Arrow decode the `values` of a page, which must outlive the result. Each call of that gives from one to so many
/// of them in plain encoding, with a byte for a bool. They are padded, and last until the next call.
/// Both throw ParquetException for damage or an unknown encoding.
[[nodiscard]] std::function<std::string_view(size_t)> open_decoder(const parquet::ColumnDescriptor& column,
                                                                   const PageHeader& header, std::string_view values,
                                                                   PagePool& pool);

}  // namespace tenon
