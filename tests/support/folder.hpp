#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace tenon::test {

/// The bytes of a file, or nothing where there is none.
[[nodiscard]] std::optional<std::string> read_file(const std::filesystem::path& path);

/// A new, empty folder that is removed with all that it holds.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Creates parent folders as needed.
  void write(const std::filesystem::path& name, std::string_view bytes) const;
  [[nodiscard]] std::optional<std::string> read(const std::filesystem::path& name) const {
    return read_file(path_ / name);
  }

 private:
  std::filesystem::path path_;
};

}  // namespace tenon::test
