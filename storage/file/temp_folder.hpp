#pragma once

#include <filesystem>
#include <optional>

#include "storage/file/file.hpp"

namespace tenon {

/// A new folder that only this user can enter, and that is removed with all that it holds.
class TempFolder {
 public:
  /// Makes it in `parent`, after removing those that killed runs have left there.
  explicit TempFolder(const std::filesystem::path& parent);
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  /// It is absolute, and has no links.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  std::optional<File> lock_;  // marks it as a live run's
};

}  // namespace tenon
