#pragma once

#include <zip.h>

#include <cstdint>
#include <exception>
#include <memory>
#include <string>

#include "storage/file/file.hpp"
#include "storage/source/stream.hpp"
#include "tenon/error.hpp"

namespace tenon {

/// The error for a workbook that does not follow its format. `place` names the file, and maybe a place in it.
[[nodiscard]] DataError damaged_workbook(std::string_view place, std::string_view cause);

/// The zip archive that a workbook is. Only one thread at a time may use it and its entries.
class Archive {
 public:
  /// The file must still be as `stamp` after every read. Throws DataError, which names `name`, if it is no zip archive.
  Archive(File file, const FileStamp& stamp, std::string name);
  Archive(const Archive&) = delete;
  Archive& operator=(const Archive&) = delete;
  ~Archive() = default;

  /// The bytes of an entry, or null where there is none. Its checksum is tested at its end. It must not outlive this.
  [[nodiscard]] std::unique_ptr<Stream> open(const std::string& path);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] uint64_t bytes_read() const { return bytes_read_; }

 private:
  class Entry;

  /// libzip reads through this, so that every read is a File's.
  static zip_int64_t serve(void* archive, void* data, zip_uint64_t size, zip_source_cmd_t command) noexcept;
  zip_int64_t read(std::span<char> buffer);
  void refuse_other_kinds() const;
  [[noreturn]] void fail(zip_error_t* error) const;

  File file_;
  FileStamp stamp_;
  std::string name_;
  uint64_t offset_ = 0;
  uint64_t bytes_read_ = 0;
  std::exception_ptr fault_;  ///< Of `serve`, since no exception may pass through libzip.
  zip_error_t error_{};
  std::unique_ptr<zip_t, decltype(&zip_discard)> zip_{nullptr, &zip_discard};
};

}  // namespace tenon
