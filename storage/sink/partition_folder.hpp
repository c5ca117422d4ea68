#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "storage/file/lock.hpp"
#include "storage/sink/sink.hpp"

namespace tenon {

/// Throws JobError unless `root` is absent, or is a folder whose data files are all in partitions by the output's keys.
void check_partition_folder(const std::filesystem::path& root, const OutputSpec& output);

/// The sole right to replace partitions in a folder, and the hidden folder in which the new ones are written.
///
/// A commit creates `kReplacingMark` in the folder, and then for each partition moves the old one out and the new one
/// in. So where a killed run has left that mark, its new partitions are complete, and the next run moves in the rest.
/// Where it has not, the next run deletes them.
class PartitionFolder final : public Pending {
 public:
  /// Waits for any other run that is writing there, and mends what a killed one left. `root` has no links.
  PartitionFolder(std::filesystem::path root, const std::function<void()>& waiting);
  PartitionFolder(const PartitionFolder&) = delete;
  PartitionFolder& operator=(const PartitionFolder&) = delete;
  ~PartitionFolder() override;

  /// Where the new partitions are written, laid out as they will be in the folder.
  [[nodiscard]] std::filesystem::path drafts() const { return work_ / "new"; }
  /// Creates one of them, such as `a=1/b=2`, which must then be given a synced file. It drops what an earlier step
  /// wrote for that one. Any thread may call it.
  void add(const std::string& partition);
  /// What it holds for a partition, until it is destroyed.
  [[nodiscard]] static size_t bytes_for(const std::filesystem::path& root, std::string_view partition);

  [[nodiscard]] const std::filesystem::path& target() const override { return root_; }
  void list_files(const Visit& visit) const override;
  [[nodiscard]] std::optional<std::filesystem::path> locate(const std::filesystem::path& file) const override;
  [[nodiscard]] size_t memory_bytes() const override;
  void commit(CommitStep step) override;
  void abort() noexcept override;

 private:
  struct Move {
    std::string from;
    std::string to;
  };

  [[nodiscard]] std::filesystem::path work_inside() const;
  [[nodiscard]] std::filesystem::path work_beside() const;
  void mend();
  void refuse_clashes() const;
  void find_old();
  void move_in();
  void move(const std::filesystem::path& from, const std::filesystem::path& to);
  void sync_moves() const;
  void remove_mark() const noexcept;
  void remove_work() const noexcept;

  std::filesystem::path root_;
  std::optional<UpdateLock> lock_;
  std::filesystem::path work_;

  std::mutex mutex_;
  std::map<std::string, std::set<std::string>> partitions_;  ///< Each new one, and the folders that it replaces.
  std::set<std::string> parents_;                            ///< The folders above new ones, such as `a=1`.
  std::vector<std::string> created_;                         ///< Those of them that `root_` lacked.
  std::vector<Move> moves_;
};

}  // namespace tenon
