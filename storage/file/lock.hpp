#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "storage/file/file.hpp"

namespace tenon {

/// As flock(2). Returns false where `LOCK_NB` meets another holder.
bool take_lock(const File& file, int operation);

/// Returns what `open` gives, once that is locked for this process alone and is still at `path`. Its holder may
/// therefore remove it. Calls `waiting` now and then until then.
[[nodiscard]] File wait_for_lock(const std::filesystem::path& path, const std::function<std::optional<File>()>& open,
                                 const std::function<void()>& waiting);

/// The sole right to read a file and then replace it. Meanwhile there is a hidden file beside it.
class UpdateLock {
 public:
  /// `file` is absolute. Its folder is created if need be, and removed again if it stays empty.
  UpdateLock(const std::filesystem::path& file, const std::function<void()>& waiting);
  UpdateLock(const UpdateLock&) = delete;
  UpdateLock& operator=(const UpdateLock&) = delete;
  ~UpdateLock();

 private:
  [[nodiscard]] File open() const;

  std::filesystem::path path_;
  std::vector<std::filesystem::path> new_folders_;
  File lock_;
};

/// How the names of tenon's hidden files beside `file` begin.
[[nodiscard]] std::string hidden_prefix(const std::filesystem::path& file);

}  // namespace tenon
