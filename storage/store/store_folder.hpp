#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "storage/file/file.hpp"
#include "storage/file/publication.hpp"

namespace tenon {

/// The only format that this build reads and writes.
inline constexpr uint64_t kStoreFormat = 1;

/// Whether `folder` holds a store, of any format and whether or not it is sound.
[[nodiscard]] bool is_store(const std::filesystem::path& folder);

/// The store that an absolute path, with no links in it, lies inside.
[[nodiscard]] std::optional<std::filesystem::path> store_around(std::filesystem::path path);

/// Throws SystemError that names the folder.
[[nodiscard]] std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder);

/// Throws the SystemError that says a store is damaged.
[[noreturn]] void throw_damaged(const std::filesystem::path& folder, std::string_view cause);

/// One state of a store, which never changes, and which no writer deletes while this holds it.
struct Generation {
  uint64_t number = 0;
  std::filesystem::path path;
  File lock;
};

/// The store's current generation, or nothing where no build has finished. Never waits for a writer.
/// Throws JobError for an unknown format.
[[nodiscard]] std::optional<Generation> hold_generation(const std::filesystem::path& folder);

/// The sole right to change a store, and the generations that are made under it. A commit makes the latest current.
///
/// When it ends, it deletes every generation that is neither current nor held.
class WriterLock final : public Pending {
 public:
  /// The lock that `publication` has for the store, or else null.
  [[nodiscard]] static std::shared_ptr<WriterLock> find(const std::filesystem::path& folder,
                                                        const Publication* publication);
  /// The same, but takes the lock for it if need be.
  [[nodiscard]] static WriterLock& take(const std::filesystem::path& folder, Publication& publication,
                                        const std::function<void()>& waiting);

  /// Creates the folder if need be, and calls `waiting` now and then for as long as another writer has it.
  /// Throws JobError where the folder holds something other than a store.
  WriterLock(std::filesystem::path folder, const std::function<void()>& waiting);
  WriterLock(const WriterLock&) = delete;
  WriterLock& operator=(const WriterLock&) = delete;
  ~WriterLock() override;

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  /// The last that was finished, or else the current one. It does not exist before the first build.
  [[nodiscard]] std::filesystem::path latest_generation() const;
  /// Holds that one as a reader does, unless it is the current one.
  [[nodiscard]] std::optional<Generation> hold_latest() const;

  /// Makes an empty folder for the next generation, with the permissions of the latest.
  [[nodiscard]] std::filesystem::path start_generation();
  /// Makes that generation the latest, and holds it. Its files must have been synced.
  [[nodiscard]] Generation finish_generation();

  [[nodiscard]] const std::filesystem::path& target() const override { return target_; }
  void commit(CommitStep step) override;
  void abort() noexcept override;

 private:
  void sweep() const;
  void sync_pointer();

  std::filesystem::path folder_;
  std::filesystem::path target_;
  std::optional<File> lock_;
  bool created_ = false;
  // Numbers of generations, with 0 for none.
  uint64_t before_ = 0;  // the current one when the lock was taken
  uint64_t current_ = 0;
  uint64_t latest_ = 0;
};

/// Deletes what a killed writer left beside a store's current generation. Does nothing where a writer is at work, or
/// the store cannot be changed.
void tidy_store(const std::filesystem::path& folder);

/// Throws what a writer would where something other than a store is in the way of `folder`. Changes nothing.
void check_store_site(const std::filesystem::path& folder);

}  // namespace tenon
