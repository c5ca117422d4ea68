#pragma once

#include <parquet/types.h>

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <string_view>

#include "core/base/bytes.hpp"
#include "core/base/mapped.hpp"
#include "storage/file/file.hpp"
#include "storage/formats/parquet/page_header.hpp"

namespace tenon {

/// The finished pages of one row group, in any order, until the group ends and they can be written column by column.
///
/// What does not fit in its memory waits in a temporary file. So the size of a row group need not depend on the cap.
class PageSpool {
 public:
  struct Page {
    uint64_t offset = 0;
    uint32_t bytes = 0;        ///< With its header.
    uint32_t plain_bytes = 0;  ///< The same, before it was compressed.
  };

  /// `temp` is as `scratch_folder` takes it.
  PageSpool(parquet::Compression::type codec, size_t memory_bytes, std::string_view temp)
      : codec_(codec), memory_bytes_(memory_bytes), temp_(temp) {}

  /// Compresses a page, and gives `header` its sizes and its checksum. Any number of threads may call it.
  [[nodiscard]] Page add(PageHeader header, std::string_view body);

  /// The bytes last until the next call.
  [[nodiscard]] std::string_view read(const Page& page);
  void clear();

 private:
  [[nodiscard]] std::string_view compress(std::string_view body, Bytes& packed) const;

  parquet::Compression::type codec_;
  size_t memory_bytes_;
  std::filesystem::path temp_;
  std::mutex mutex_;
  uint64_t size_ = 0;
  Mapped memory_;
  std::optional<File> file_;
  Bytes read_;
};

}  // namespace tenon
