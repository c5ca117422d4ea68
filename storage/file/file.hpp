#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace tenon {

/// An open file. Every byte that tenon reads or writes passes through here, RocksDB's included.
///
/// Calls retry after a signal or a short transfer, and throw SystemError that names the path.
/// `read_at` and `write_at` may be called from several threads.
class File {
 public:
  /// Opens for reading.
  [[nodiscard]] static File open(const std::filesystem::path& path);
  /// Creates a private file with no name in `folder`. The system removes it however the process ends.
  [[nodiscard]] static File temporary(const std::filesystem::path& folder);

  /// Both fill `buffer` unless the file ends first, and return the count.
  size_t read(std::span<char> buffer);
  size_t read_at(uint64_t offset, std::span<char> buffer) const;

  void write(std::string_view bytes);
  void write_at(uint64_t offset, std::string_view bytes);
  void sync();

  [[nodiscard]] uint64_t size() const;
  /// What messages call it.
  [[nodiscard]] const std::string& name() const;
};

/// The folder for scratch: `requested` if given, else the first of `$TMPDIR`, `/var/tmp` and `/tmp` that is writable
/// and not backed by memory, else the working folder.
[[nodiscard]] std::filesystem::path scratch_folder(const std::filesystem::path& requested);

}  // namespace tenon
