#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/bytes.hpp"

namespace tenon {

/// Throws SystemError for the current `errno`, as in "cannot `action` `name`: No space left on device".
[[noreturn]] void throw_system_error(std::string_view action, std::string_view name);

/// What tells one file from another, and one version of it from the next.
struct FileStamp {
  uint64_t device = 0;
  uint64_t inode = 0;
  uint64_t size = 0;
  int64_t modified_nanos = 0;
  bool regular = false;

  bool operator==(const FileStamp&) const = default;
  [[nodiscard]] bool same_file(const FileStamp& other) const { return device == other.device && inode == other.inode; }
};

/// Follows links. Returns nothing, with `errno` set, where the path leads nowhere.
[[nodiscard]] std::optional<FileStamp> stamp_of(const std::filesystem::path& path);

/// An open file. Sources, outputs and scratch pass through here; RocksDB opens a store's tables itself.
///
/// Calls retry after a signal or a short transfer, and throw SystemError that names the path.
/// `read_at` and `write_at` may be called from several threads.
class File {
 public:
  /// Opens for reading.
  [[nodiscard]] static File open(const std::filesystem::path& path);
  /// Opens with `O_CREAT` and the other `flags` of open(2).
  [[nodiscard]] static File create(const std::filesystem::path& path, int flags);
  /// Creates a private file with no name in `folder`. The system removes it however the process ends.
  [[nodiscard]] static File temporary(const std::filesystem::path& folder);
  /// Opens with the flags of open(2), or returns nothing with `errno` set. Messages call the file `name`.
  [[nodiscard]] static std::optional<File> try_open(const std::filesystem::path& path, int flags, std::string name,
                                                    unsigned mode = kDefaultMode);
  [[nodiscard]] static File standard_input();
  [[nodiscard]] static File standard_output();

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  /// Both fill `buffer` unless the file ends first, and return the count.
  size_t read(std::span<char> buffer);
  size_t read_at(uint64_t offset, std::span<char> buffer) const;

  void write(std::string_view bytes);
  void write_at(uint64_t offset, std::string_view bytes);
  /// Does nothing for a pipe or a terminal.
  void sync();

  [[nodiscard]] uint64_t size() const { return stamp().size; }
  /// What messages call it.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] FileStamp stamp() const;
  /// Throws SystemError unless its stamp is still `expected`.
  void check_unchanged(const FileStamp& expected) const;
  /// For calls that move no data, such as advice and locks.
  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  static constexpr unsigned kDefaultMode = 0666;  // the umask narrows it

  File(int descriptor, std::string name);
  [[nodiscard]] static File duplicate(int descriptor, std::string name);

  int descriptor_ = -1;
  std::string name_;
};

/// Makes the names in a folder durable.
void sync_folder(const std::filesystem::path& folder);

/// The absolute path of the file that writing to `path` would change, which need not exist.
[[nodiscard]] std::filesystem::path resolve_links(const std::filesystem::path& path);

/// What leads from `folder` down to `file`, by their text alone: `.` for the folder itself, and nothing if it is
/// elsewhere.
[[nodiscard]] std::filesystem::path path_below(const std::filesystem::path& folder, const std::filesystem::path& file);

/// The folders above `file` that do not exist, deepest first.
[[nodiscard]] std::vector<std::filesystem::path> missing_folders(const std::filesystem::path& file);
/// Makes those folders durable, once they have been created.
void sync_new_folders(std::span<const std::filesystem::path> folders);

/// The folder for scratch: `requested` if given, else the first of `$TMPDIR`, `/var/tmp` and `/tmp` that is writable
/// and not backed by memory, else the working folder.
[[nodiscard]] std::filesystem::path scratch_folder(const std::filesystem::path& requested);

/// Offsets, sizes and addresses of transfers that bypass the page cache must be multiples of this.
inline constexpr size_t kDirectAlignment = 4 * kKiB;

[[nodiscard]] constexpr uint64_t align_down(uint64_t bytes) { return bytes / kDirectAlignment * kDirectAlignment; }
[[nodiscard]] constexpr uint64_t align_up(uint64_t bytes) { return align_down(bytes + kDirectAlignment - 1); }

/// Opens a regular file again so that its transfers bypass the page cache, where its file system allows that.
[[nodiscard]] std::optional<File> reopen_direct(const File& file);

/// Makes a regular file's own transfers bypass the page cache, or use it again. Returns whether that is allowed.
[[nodiscard]] bool set_direct(const File& file, bool direct);

/// Gives a new file or folder the owner, group, mode and access list of the one that it will replace, as far as this
/// user and file system allow, and never so that others could do more with it. Does nothing if `from` is missing.
void copy_permissions(const std::filesystem::path& from, const File& to);

}  // namespace tenon
