#include "storage/file/lock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <thread>

namespace tenon {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds kLockPoll{10};  // a blocking wait could not be interrupted tidily

File open_lock_file(const fs::path& path) {
  std::error_code left_to_open;
  fs::create_directories(path.parent_path(), left_to_open);
  // NFS locks only a file that is open for writing, which another user's may not be.
  std::optional<File> file = File::try_open(path, O_RDWR | O_CREAT | O_NOFOLLOW, path.string());
  if (!file) file = File::try_open(path, O_RDONLY | O_CREAT | O_NOFOLLOW, path.string());
  if (!file) throw_system_error("create", path.native());
  return std::move(*file);
}

}  // namespace

bool take_lock(const File& file, int operation) {
  while (::flock(file.descriptor(), operation) != 0) {
    if (errno == EWOULDBLOCK) return false;
    // A shared file system may have no locks. No writer on this machine can then delete what is being read.
    if (operation == LOCK_SH && (errno == ENOLCK || errno == ENOSYS || errno == EOPNOTSUPP)) break;
    if (errno != EINTR) throw_system_error("lock", file.name());
  }
  return true;
}

File wait_for_lock(const fs::path& path, const std::function<std::optional<File>()>& open,
                   const std::function<void()>& waiting) {
  for (;; std::this_thread::sleep_for(kLockPoll)) {
    if (std::optional<File> file = open(); file && take_lock(*file, LOCK_EX | LOCK_NB)) {
      const std::optional<FileStamp> stamp = stamp_of(path);
      if (stamp && stamp->same_file(file->stamp())) return std::move(*file);
    }
    waiting();
  }
}

UpdateLock::UpdateLock(const fs::path& file, const std::function<void()>& waiting)
    : path_(file.parent_path() / (hidden_prefix(file) + "lock")),
      lock_(wait_for_lock(
          path_, [this] { return open_lock_file(path_); }, waiting)) {}

UpdateLock::~UpdateLock() { ::unlink(path_.c_str()); }

std::string hidden_prefix(const fs::path& file) {
  constexpr size_t kNameBytes = 200;  // leaves room for the rest within the 255 that a name may have
  return fmt::format(".{}.tenon-", file.filename().string().substr(0, kNameBytes));
}

}  // namespace tenon
