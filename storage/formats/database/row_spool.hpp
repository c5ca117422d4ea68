#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

#include "core/base/bytes.hpp"
#include "storage/file/file.hpp"

namespace tenon {

/// Rows that wait for a connection, or have made way on one. All are appended, and then all are read, in order.
///
/// More than a page goes to a file with no name, in the folder for scratch.
class RowSpool {
 public:
  static constexpr size_t kPageBytes = 64 * kKiB;

  /// `temp` is as `scratch_folder` takes it.
  explicit RowSpool(std::string_view temp) : temp_(temp) {}

  /// `rows` will stay together.
  void append(std::string_view rows);
  /// Replaces `page` by the next rows. Returns false at the end.
  [[nodiscard]] bool next(Bytes& page);

 private:
  std::filesystem::path temp_;
  std::optional<File> file_;  ///< Each page is its size and then its bytes.
  uint64_t written_ = 0;
  uint64_t read_ = 0;
  Bytes last_page_;
};

}  // namespace tenon
