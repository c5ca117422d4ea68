#include "storage/sink/destination.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>
#include <utility>

#include "storage/file/format.hpp"
#include "storage/file/lock.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDraftPrefix = ".draft.";
constexpr std::string_view kSpareSuffix = ".tmp";
constexpr std::string_view kMovedSuffix = ".old";  // an old file that had to leave before the new one could come

fs::path hidden_path(const fs::path& folder, const fs::path& target, std::string_view suffix) {
  std::random_device random;
  return folder / fmt::format("{}{:08x}{:08x}{}", hidden_prefix(target), random(), random(), suffix);
}

/// Marks a file as a live run's for as long as it is open. On SMB a shared lock forbids writes, even its holder's, and
/// an exclusive one forbids others to read.
bool hold(const File& file, int lock) { return ::flock(file.descriptor(), lock | LOCK_NB) == 0; }

void tidy_beside(const fs::path& folder, const fs::path& target) {
  constexpr int kFlags = O_NOFOLLOW | O_NONBLOCK;
  const std::string prefix = hidden_prefix(target);
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::end(entry); entry.increment(error)) {
    const fs::path& path = entry->path();
    const std::string name = path.filename();
    if (!name.starts_with(prefix) || !(name.ends_with(kSpareSuffix) || name.ends_with(kMovedSuffix))) continue;
    // NFS locks only a file that is open for writing, which a read-only output cannot be.
    std::optional<File> file = File::try_open(path, O_WRONLY | kFlags, name);
    if (!file) file = File::try_open(path, O_RDONLY | kFlags, name);
    if (!file || ::flock(file->descriptor(), LOCK_EX | LOCK_NB) != 0) continue;
    if (name.ends_with(kSpareSuffix) || stamp_of(target)) {
      ::unlink(path.c_str());
    } else if (errno != ENOENT || ::rename(path.c_str(), target.c_str()) != 0) {
      throw_system_error("restore", target.native());
    }
  }
}

/// The only path by which an unnamed file can be given a name without privileges.
fs::path descriptor_path(const File& file) { return fmt::format("/proc/self/fd/{}", file.descriptor()); }

/// Such a path may lead to a regular file, but that one belongs to whoever redirected the stream.
bool names_open_stream(std::string_view path) {
  return path == "/dev/stdout" || path == "/dev/stderr" || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/self/fd/");
}

}  // namespace

bool is_stream(const std::string& name, const fs::path& folder) {
  if (std::error_code absent; name.empty() || fs::is_directory(folder / name, absent)) return name == kStandardStream;
  const std::optional<FileStamp> stamp = stamp_of(folder / name);
  return name == kStandardStream || (stamp && (!stamp->regular || names_open_stream(name)));
}

fs::path draft_path(fs::path path) {
  return path.replace_filename(std::string(kDraftPrefix) + path.filename().string());
}

void tidy_output(const fs::path& target) { tidy_beside(target.parent_path(), target); }

Destination::Destination(const std::string& name, const fs::path& folder) : file_(open(name, folder)) {}

Destination::~Destination() {
  if (!hidden_.empty()) ::unlink(hidden_.c_str());
}

File Destination::open(const std::string& name, const fs::path& folder) {
  if (name == kStandardStream) return File::standard_output();
  const fs::path path = folder / name;
  if (std::error_code ignored; !path.has_filename() || fs::is_directory(path, ignored)) {
    throw JobError(fmt::format("{} is a folder. Set the output's `path` to a file.", path.string()));
  }
  if (tenon::is_stream(name, folder)) {
    std::optional<File> file = File::try_open(path, O_WRONLY | O_APPEND, name);
    if (!file) throw_system_error("write", name);
    return std::move(*file);
  }
  target_ = resolve_links(path);
  new_folders_ = missing_folders(target_);
  return create_new_file(name);
}

File Destination::create_new_file(const std::string& name) {
  const fs::path home = (new_folders_.empty() ? target_ : new_folders_.back()).parent_path();
  tidy_beside(home, target_);
  const std::string filename = target_.filename();
  const fs::path old =
      filename.starts_with(kDraftPrefix) ? target_.parent_path() / filename.substr(kDraftPrefix.size()) : target_;
  const unsigned mode = stamp_of(old) ? S_IRUSR | S_IWUSR : DEFFILEMODE;
  std::optional<File> file = File::try_open(home, O_TMPFILE | O_RDWR, name, mode);
  if (file && stamp_of(descriptor_path(*file))) {
    hold(*file, LOCK_EX);
  } else {
    do {  // another run may take it for abandoned before it is held
      hidden_ = hidden_path(home, target_, kSpareSuffix);
      file = File::try_open(hidden_, O_CREAT | O_EXCL | O_RDWR, name, mode);
      if (!file) throw_system_error("create", name);
    } while ((!hold(*file, LOCK_EX) && errno == EWOULDBLOCK) || (!stamp_of(hidden_) && errno == ENOENT));
  }
  copy_permissions(old, *file);
  return std::move(*file);
}

std::optional<fs::path> Destination::locate(const fs::path& file) const {
  if (file != target_) return std::nullopt;
  hold(file_, LOCK_SH);  // so that it can be read
  return hidden_.empty() ? descriptor_path(file_) : hidden_;
}

void Destination::stage() {
  hold(file_, LOCK_SH);  // a run that replaces it will hold it too
  std::error_code error;
  fs::create_directories(target_.parent_path(), error);
  if (error) throw SystemError(fmt::format("cannot create the folder of {}: {}", file_.name(), error.message()));
  if (!hidden_.empty()) return;
  const fs::path path = hidden_path(target_.parent_path(), target_, kSpareSuffix);
  if (::linkat(AT_FDCWD, descriptor_path(file_).c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    throw_system_error("create", file_.name());
  }
  hidden_ = path;
}

void Destination::replace() {
  replacement_ = file_.stamp();
  if (const auto old = stamp_of(target_); old && old->regular) {
    old_ = File::try_open(target_, O_RDONLY, file_.name());
    if (old_) hold(*old_, LOCK_SH);
    if (::renameat2(AT_FDCWD, hidden_.c_str(), AT_FDCWD, target_.c_str(), RENAME_EXCHANGE) == 0) {
      backup_ = std::exchange(hidden_, {});
      return;
    }
    backup_ = set_old_aside();
  }
  if (::rename(hidden_.c_str(), target_.c_str()) != 0) throw_system_error("replace", file_.name());
  hidden_.clear();
}

/// For a file system that cannot exchange two files. With no links either, the target is absent for a moment.
fs::path Destination::set_old_aside() const {
  fs::path path = hidden_path(target_.parent_path(), target_, kSpareSuffix);
  if (::link(target_.c_str(), path.c_str()) == 0) return path;
  path.replace_extension(kMovedSuffix);
  if (::rename(target_.c_str(), path.c_str()) != 0) throw_system_error("replace", file_.name());
  return path;
}

void Destination::commit(CommitStep step) {
  if (is_stream()) return;
  switch (step) {
    case CommitStep::stage:
      return stage();
    case CommitStep::replace:
      return replace();
    case CommitStep::sync:
      sync_folder(target_.parent_path());
      return sync_new_folders(new_folders_);
    case CommitStep::release:
      if (!backup_.empty()) ::unlink(backup_.c_str());
  }
}

void Destination::abort() noexcept {
  if (is_stream()) return;
  const std::optional<FileStamp> target = stamp_of(target_);
  const bool is_own = target && replacement_ && target->same_file(*replacement_);
  if (backup_.empty()) {
    if (is_own) ::unlink(target_.c_str());
  } else if ((target && !is_own) || ::rename(backup_.c_str(), target_.c_str()) == 0) {
    ::unlink(backup_.c_str());  // the target is the old file again, or another run's
  }
}

}  // namespace tenon
