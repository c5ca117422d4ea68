#include "storage/sink/partition_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include "core/base/names.hpp"
#include "storage/source/glob.hpp"
#include "storage/source/hive.hpp"
#include "storage/source/parts.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;

std::string folder_of(std::string_view path) { return std::string(path.substr(0, path.rfind('/'))); }

/// The folders above a relative path, outermost first.
std::vector<std::string> folders_above(const std::string& path) {
  std::vector<std::string> folders;
  for (size_t end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
    folders.push_back(path.substr(0, end));
  }
  return folders;
}

/// The partition of a file as tenon spells it. Other programs escape other characters.
std::string own_spelling(std::string_view file) {
  std::string name;
  for (const auto& [key, value] : partitions_in(file)) {
    if (!name.empty()) name += '/';
    append_partition(name, key, value);
  }
  return name;
}

/// Creates a folder with the permissions of `like`, if that exists. Returns false if it was there already.
bool make_folder(const fs::path& path, const fs::path& like = {}) {
  if (::mkdir(path.c_str(), stamp_of(like) ? S_IRWXU : ACCESSPERMS) != 0) {
    if (errno != EEXIST) throw_system_error("create", path.native());
    return false;
  }
  copy_permissions(like, File::open(path));
  return true;
}

DataError name_clash(const fs::path& root, const std::string& folder) {
  return DataError(
      fmt::format("the file system of {} cannot tell the partition {} from another, as where it ignores "
                  "case. Spell such values alike in the output's `columns`, for example with upper().",
                  root.string(), quote(folder)));
}

}  // namespace

void check_partition_folder(const fs::path& root, const OutputSpec& output) {
  if (std::error_code absent; fs::exists(root, absent) && !fs::is_directory(root, absent)) {
    throw JobError(fmt::format("output {} has `partition_by`, so its `path` must be a folder, and {} is not.",
                               output.name, output.path));
  }
  if (const std::string table = table_around(root); !table.empty()) {
    throw JobError(
        fmt::format("output {} is in {}, whose log tenon cannot write. Give it another `path`.", output.name, table));
  }
  list_data_files(root, [&](const std::string& file) {
    const std::vector<Partition> partitions = partitions_in(file);
    const bool same_keys = std::ranges::equal(partitions, output.partition_by, {}, &Partition::key);
    if (same_keys && folders_above(file).size() == partitions.size()) return;
    throw JobError(
        fmt::format("the folder of output {} holds {}, which is not in a partition by {}. Move it away, or "
                    "give the output another `path`.",
                    output.name, (fs::path(output.path) / file).string(), fmt::join(output.partition_by, ", ")));
  });
}

PartitionFolder::PartitionFolder(fs::path root, const std::function<void()>& waiting)
    : root_(std::move(root)), lock_(std::in_place, root_ / "partitions", waiting) {
  if (stamp_of(root_ / kReplacingMark)) mend();
  remove_work();
  work_ = work_inside();
  if (!make_folder(work_, root_)) throw_system_error("clear", work_.native());
  // DuckDB and Polars read hidden folders too, so it stays inside only at a mount point or below a closed folder.
  if (::rename(work_.c_str(), work_beside().c_str()) == 0) work_ = work_beside();
}

PartitionFolder::~PartitionFolder() {
  if (lock_ && !stamp_of(root_ / kReplacingMark)) remove_work();
}

fs::path PartitionFolder::work_inside() const { return root_ / ".tenon-partitions"; }
fs::path PartitionFolder::work_beside() const { return root_.parent_path() / (hidden_prefix(root_) + "partitions"); }

void PartitionFolder::remove_work() const noexcept {
  std::error_code ignored;
  for (const fs::path& work : {work_inside(), work_beside()}) fs::remove_all(work, ignored);
}

void PartitionFolder::mend() {
  work_ = stamp_of(work_inside()) ? work_inside() : work_beside();
  list_data_files(drafts(), [&](const std::string& file) { partitions_[folder_of(file)]; });
  for (const auto& [partition, old] : partitions_) {
    for (std::string& parent : folders_above(partition)) parents_.insert(std::move(parent));
  }
  std::error_code left_to_the_moves;
  fs::remove_all(work_ / "old", left_to_the_moves);
  if (!partitions_.empty()) {
    find_old();
    move_in();
  }
  sync_moves();
  if (::unlink((root_ / kReplacingMark).c_str()) != 0) throw_system_error("remove the mark in", root_.native());
  sync_folder(root_);
  partitions_.clear();
  parents_.clear();
  created_.clear();
  moves_.clear();
}

void PartitionFolder::add(const std::string& partition) {
  const std::lock_guard lock(mutex_);
  if (partitions_.empty()) make_folder(drafts());
  if (partitions_.contains(partition)) fs::remove_all(drafts() / partition);
  for (const std::string& parent : folders_above(partition)) {
    if (parents_.insert(parent).second && !make_folder(drafts() / parent, root_ / parent))
      throw name_clash(root_, parent);
  }
  if (!make_folder(drafts() / partition, root_ / partition)) throw name_clash(root_, partition);
  partitions_[partition];
}

// Its name and its parents' are in the lists, and each of its two moves has two paths.
size_t PartitionFolder::bytes_for(const fs::path& root, std::string_view partition) {
  constexpr size_t kEntryBytes = 640;
  return kEntryBytes + 4 * root.native().size() + 7 * partition.size();
}

size_t PartitionFolder::memory_bytes() const {
  size_t bytes = 0;
  for (const auto& [partition, old] : partitions_) bytes += bytes_for(root_, partition);
  return bytes;
}

void PartitionFolder::list_files(const Visit& visit) const {
  list_data_files(drafts(), [&](const std::string& file) { visit(root_ / file); });
}

std::optional<fs::path> PartitionFolder::locate(const fs::path& file) const {
  const fs::path below = path_below(root_, file);
  if (below.empty() || !partitions_.contains(own_spelling(below.native()))) return std::nullopt;
  return stamp_of(drafts() / below) ? drafts() / below : fs::path();
}

// Where case is ignored, `k=a` would take the place of `k=A`, whose rows the run does not replace.
void PartitionFolder::refuse_clashes() const {
  list_data_files(root_, [&](const std::string& file) {
    if (partitions_.contains(own_spelling(file))) return;
    for (const std::string& folder : folders_above(file)) {
      if (!parents_.contains(folder) && stamp_of(drafts() / folder)) throw name_clash(root_, folder);
    }
  });
}

void PartitionFolder::find_old() {
  list_data_files(root_, [&](const std::string& file) {
    const auto replaced = partitions_.find(own_spelling(file));
    if (replaced != partitions_.end()) replaced->second.insert(folder_of(file));
  });
  // A folder with no data file is in the way too.
  for (auto& [partition, old] : partitions_) {
    if (std::error_code absent; fs::exists(fs::symlink_status(root_ / partition, absent))) old.insert(partition);
  }
}

void PartitionFolder::move(const fs::path& from, const fs::path& to) {
  moves_.push_back({from, to});
  if (::rename(from.c_str(), to.c_str()) == 0) return;
  moves_.pop_back();
  throw_system_error("replace the partitions of", root_.native());
}

void PartitionFolder::move_in() {
  make_folder(work_ / "old");
  for (const std::string& parent : parents_) {
    if (make_folder(root_ / parent)) created_.push_back(parent);
  }
  for (const auto& [partition, old] : partitions_) {
    for (const std::string& folder : old) move(root_ / folder, work_ / "old" / std::to_string(moves_.size()));
    move(drafts() / partition, root_ / partition);
  }
}

void PartitionFolder::sync_moves() const {
  std::set<std::string> changed = parents_;
  for (const auto& [partition, old] : partitions_) {
    for (const std::string& folder : old) {
      for (std::string& parent : folders_above(folder)) changed.insert(std::move(parent));
    }
  }
  for (const std::string& folder : changed) {
    if (stamp_of(root_ / folder)) sync_folder(root_ / folder);
  }
  sync_folder(root_);
}

void PartitionFolder::commit(CommitStep step) {
  const fs::path mark = root_ / kReplacingMark;
  switch (step) {
    case CommitStep::stage:
      if (partitions_.empty()) return;
      refuse_clashes();
      find_old();
      for (const std::string& parent : parents_) sync_folder(drafts() / parent);
      for (const fs::path& folder : {drafts(), work_, work_.parent_path()}) sync_folder(folder);
      return;
    case CommitStep::replace:
      if (partitions_.empty()) return;
      static_cast<void>(File::create(mark, O_WRONLY | O_NOFOLLOW));
      sync_folder(root_);
      return move_in();
    case CommitStep::sync:
      return sync_moves();
    case CommitStep::release:
      remove_mark();
      remove_work();
      lock_.reset();
      std::error_code ignored;
      fs::create_directories(root_, ignored);  // the lock takes a new folder away with it, if no row came
  }
}

// Whatever stops this leaves the mark, and a state that the next run can still finish.
void PartitionFolder::abort() noexcept {
  for (; !moves_.empty(); moves_.pop_back()) {
    if (::rename(moves_.back().to.c_str(), moves_.back().from.c_str()) != 0) return;
  }
  for (; !created_.empty(); created_.pop_back()) ::rmdir((root_ / created_.back()).c_str());
  remove_mark();
}

// The drafts are deleted next, and a mark that came back after a power cut would have the rest of them moved in.
void PartitionFolder::remove_mark() const noexcept {
  try {
    if (::unlink((root_ / kReplacingMark).c_str()) == 0) sync_folder(root_);
  } catch (const std::exception&) {
    return;  // the outcome of the run is settled
  }
}

}  // namespace tenon
