#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "storage/file/lock.hpp"
#include "storage/file/temp_folder.hpp"

namespace tenon {

/// The steps that put prepared outputs in place. Every output takes one before any takes the next.
enum class CommitStep : uint8_t {
  stage,    ///< Do whatever can still fail without changing what others see.
  replace,  ///< Show the new rows in place of the old, which `abort` can still bring back.
  sync,     ///< Make that durable.
  release,  ///< Let go of the old rows. This must not fail.
};

/// The new contents of a file, a folder of partitions or a store, which no other run sees yet.
/// Destroying it before they are committed leaves nothing.
class Pending {
 public:
  using Visit = std::function<void(const std::filesystem::path& file)>;

  virtual ~Pending() = default;

  /// What it replaces. This path is absolute and has no links, as are those below.
  [[nodiscard]] virtual const std::filesystem::path& target() const = 0;
  /// Gives `visit` each data file that it will put in place.
  virtual void list_files(const Visit& /*visit*/) const {}
  /// Where the new bytes of `file` can be read: an empty path if it will be removed, and nothing if it will stay as is.
  [[nodiscard]] virtual std::optional<std::filesystem::path> locate(const std::filesystem::path& /*file*/) const {
    return std::nullopt;
  }
  /// What it holds, where that grows with the data.
  [[nodiscard]] virtual size_t memory_bytes() const { return 0; }

  /// Its files must have been synced.
  virtual void commit(CommitStep step) = 0;
  /// Undoes the steps that `commit` has begun, if any.
  virtual void abort() noexcept = 0;
};

/// Commits what `outputs` point to. If one fails, all are left as they were. That holds for `when_staged` too, which is
/// called last before any is replaced.
template <typename Pointers>
void commit_together(const Pointers& outputs, const std::function<void()>& when_staged = {}) {
  try {
    for (const CommitStep step : {CommitStep::stage, CommitStep::replace, CommitStep::sync}) {
      if (step == CommitStep::replace && when_staged) when_staged();
      for (const auto& output : outputs) output->commit(step);
    }
  } catch (...) {
    for (const auto& output : outputs) output->abort();
    throw;
  }
  for (const auto& output : outputs) output->commit(CommitStep::release);
}

/// All that the steps of a run have written, and the locks that they took, until one commit puts it in place.
///
/// Meanwhile, later steps find it here in place of what is published. Paths are as `resolve_links` gives them.
/// Destroying this without a commit leaves everything as it was. One thread at a time.
class Publication {
 public:
  /// The order of the renames. After a kill between two, whatever a second run needs in order to write the rest again
  /// is still as it was.
  enum class Turn : uint8_t {
    output,     ///< In the order written.
    dimension,  ///< The last first, since its changes may have been the delta of an earlier one.
    input,      ///< An output that an earlier step had read, such as a queue that it empties.
  };

  /// Takes the sole right to read `file` and then replace it, unless it has that already. See UpdateLock.
  void lock(const std::filesystem::path& file, const std::function<void()>& waiting);

  /// Takes the place, and the turn, of anything that is pending for the same target. Does nothing for null.
  /// Throws JobError if that is of another kind.
  void add(std::shared_ptr<Pending> pending, Turn turn = Turn::output);
  /// `names` tells the files that a finished step has read.
  void note_inputs(std::function<bool(const std::filesystem::path& file)> names);

  /// Null unless something of this kind is pending for `target`.
  template <typename Kind>
  [[nodiscard]] std::shared_ptr<Kind> find(const std::filesystem::path& target) const {
    for (const Entry& entry : entries_) {
      if (entry.pending->target() == target) return std::dynamic_pointer_cast<Kind>(entry.pending);
    }
    return nullptr;
  }

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  /// These are as for one Pending.
  void list_files(const Pending::Visit& visit) const;
  [[nodiscard]] std::optional<std::filesystem::path> locate(const std::filesystem::path& file) const;
  [[nodiscard]] size_t memory_bytes() const;

  /// The folder for what only later steps need, which is never published. The first call makes it, in `scratch`.
  const std::filesystem::path& make_temp(const std::filesystem::path& scratch);
  /// The part of `file` below that folder, or an empty path if it is elsewhere.
  [[nodiscard]] std::filesystem::path below_temp(const std::filesystem::path& file) const;

  /// Puts everything in place, as `commit_together` does, and lets go of the locks.
  void commit(const std::function<void()>& when_staged = {});

 private:
  struct Entry {
    std::shared_ptr<Pending> pending;
    Turn turn;
  };

  // Each of these three outlasts the next, whose files may lie in folders that it removes.
  std::optional<TempFolder> temp_;
  std::map<std::filesystem::path, UpdateLock> locks_;
  std::vector<Entry> entries_;  // in the order of the renames
  std::vector<std::function<bool(const std::filesystem::path&)>> inputs_;
};

}  // namespace tenon
