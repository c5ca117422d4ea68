#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "storage/file/file.hpp"
#include "storage/file/publication.hpp"

namespace tenon {

/// Where an output's bytes go, whatever its format.
///
/// For a file, they go to a new one that takes its place in `commit`. Until then the new file has no name, or a
/// hidden one where the file system needs that, and destroying this leaves nothing. Standard output, a pipe or a
/// device is written directly.
class Destination final : public Pending {
 public:
  /// `name` is the path as the job gives it, relative to `folder`. Throws JobError if that is a folder.
  Destination(const std::string& name, const std::filesystem::path& folder);
  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;
  ~Destination() override;

  [[nodiscard]] File& file() { return file_; }
  /// Whether its reader gets the bytes as they are written, so that a failure cannot take them back.
  [[nodiscard]] bool is_stream() const { return target_.empty(); }

  [[nodiscard]] const std::filesystem::path& target() const override { return target_; }
  void list_files(const Visit& visit) const override { visit(target_); }
  [[nodiscard]] std::optional<std::filesystem::path> locate(const std::filesystem::path& file) const override;
  void commit(CommitStep step) override;
  void abort() noexcept override;

 private:
  [[nodiscard]] File open(const std::string& name, const std::filesystem::path& folder);
  [[nodiscard]] File create_new_file(const std::string& name);
  void stage();
  void replace();
  [[nodiscard]] std::filesystem::path set_old_aside() const;

  std::filesystem::path target_;                    ///< Empty where the output is written directly.
  std::vector<std::filesystem::path> new_folders_;  ///< Those above `target_` that were missing at the start.
  std::filesystem::path hidden_;                    ///< The name of the new file, while it has one of its own.
  std::filesystem::path backup_;                    ///< The name that keeps the old file, while it may be needed again.
  std::optional<File> old_;                         ///< Holds the lock on that file.
  std::optional<FileStamp> replacement_;            ///< Of the new file, once it may be at `target_`.
  File file_;
};

/// Whether a Destination with these arguments would write directly.
[[nodiscard]] bool is_stream(const std::string& name, const std::filesystem::path& folder);

/// Where an output goes if another program is to rename it over `path`, whose permissions it gets. It is hidden, so
/// that a glob leaves it out, and its extension still gives the format.
[[nodiscard]] std::filesystem::path draft_path(std::filesystem::path path);

/// Removes the hidden files that killed runs left beside a file, and puts that back if one had moved it away.
/// A Destination does so too.
void tidy_output(const std::filesystem::path& target);

}  // namespace tenon
