#include "storage/file/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "tenon/error.hpp"

namespace tenon {
namespace {

FileStamp to_stamp(const struct stat& status) {
  constexpr int64_t kNanosPerSecond = 1'000'000'000;
  return {.device = status.st_dev,
          .inode = status.st_ino,
          .size = static_cast<uint64_t>(status.st_size),
          .modified_nanos = status.st_mtim.tv_sec * kNanosPerSecond + status.st_mtim.tv_nsec,
          .regular = S_ISREG(status.st_mode)};
}

enum class Direction : uint8_t { read, write };

/// Repeats `call(bytes done)` until `size` bytes have moved or the file ends, and returns how many did.
template <typename Call>
size_t transfer(const File& file, Direction direction, size_t size, Call call) {
  const bool reading = direction == Direction::read;
  size_t done = 0;
  while (done < size) {
    const ssize_t count = call(done);
    if (count > 0) {
      done += static_cast<size_t>(count);
    } else if (count == 0 && reading) {
      break;
    } else if (count < 0 && errno == EAGAIN) {  // the parent process left a standard stream non-blocking
      pollfd ready{.fd = file.descriptor(), .events = static_cast<int16_t>(reading ? POLLIN : POLLOUT), .revents = 0};
      ::poll(&ready, 1, -1);
    } else if (count == 0 || errno != EINTR) {
      if (count == 0) errno = EIO;
      throw_system_error(reading ? "read" : "write", file.name());
    }
  }
  return done;
}

/// The kernel cuts a write at the limit on file size, and past the page cache it then refuses it as unaligned.
void blame_size_limit(uint64_t end) {
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) == 0 && end > limit.rlim_cur) errno = EFBIG;
}

bool is_writable_disk(const char* folder) {
  struct statfs system {};
  return folder != nullptr && ::access(folder, W_OK | X_OK) == 0 && ::statfs(folder, &system) == 0 &&
         system.f_type != TMPFS_MAGIC && system.f_type != RAMFS_MAGIC;
}

}  // namespace

void throw_system_error(std::string_view action, std::string_view name) {
  throw SystemError(fmt::format("cannot {} {}: {}", action, name, std::generic_category().message(errno)));
}

std::optional<FileStamp> stamp_of(const std::filesystem::path& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return to_stamp(status);
}

File::File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}

File::File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(name_, other.name_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::optional<File> File::try_open(const std::filesystem::path& path, int flags, std::string name, unsigned mode) {
  while (true) {
    const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, mode);
    if (descriptor >= 0) return File(descriptor, std::move(name));
    if (errno != EINTR) return std::nullopt;
  }
}

File File::open(const std::filesystem::path& path) {
  std::optional<File> file = try_open(path, O_RDONLY, path.string());
  if (!file) throw_system_error("open", path.native());
  return std::move(*file);
}

File File::create(const std::filesystem::path& path, int flags) {
  std::optional<File> file = try_open(path, O_CREAT | flags, path.string());
  if (!file) throw_system_error("create", path.native());
  return std::move(*file);
}

File File::temporary(const std::filesystem::path& folder) {
  const std::string name = "a scratch file in " + folder.string();
  if (auto file = try_open(folder, O_TMPFILE | O_RDWR | O_EXCL, name, S_IRUSR | S_IWUSR)) return std::move(*file);

  // Not every file system has unnamed files.
  std::string path = folder / "tenon-XXXXXX";
  File file(::mkostemp(path.data(), O_CLOEXEC), name);
  if (file.descriptor_ < 0 || ::unlink(path.c_str()) != 0) throw_system_error("create", name);
  return file;
}

File File::duplicate(int descriptor, std::string name) {
  const int copy = ::fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) throw_system_error("open", name);
  return {copy, std::move(name)};
}

File File::standard_input() { return duplicate(STDIN_FILENO, "standard input"); }
File File::standard_output() { return duplicate(STDOUT_FILENO, "standard output"); }

// NOLINTBEGIN(readability-make-member-function-const): these change the file, if not the object.
size_t File::read(std::span<char> buffer) {
  return transfer(*this, Direction::read, buffer.size(),
                  [&](size_t done) { return ::read(descriptor_, &buffer[done], buffer.size() - done); });
}

size_t File::read_at(uint64_t offset, std::span<char> buffer) const {
  return transfer(*this, Direction::read, buffer.size(), [&](size_t done) {
    return ::pread(descriptor_, &buffer[done], buffer.size() - done, static_cast<off_t>(offset + done));
  });
}

void File::write(std::string_view bytes) {
  transfer(*this, Direction::write, bytes.size(), [&](size_t done) {
    const ssize_t count = ::write(descriptor_, &bytes[done], bytes.size() - done);
    if (count < 0 && errno == EINVAL) blame_size_limit(size() + bytes.size() - done);
    return count;
  });
}

void File::write_at(uint64_t offset, std::string_view bytes) {
  transfer(*this, Direction::write, bytes.size(), [&](size_t done) {
    const ssize_t count = ::pwrite(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno == EINVAL) blame_size_limit(offset + bytes.size());
    return count;
  });
}
// NOLINTEND(readability-make-member-function-const)

void File::sync() {
  while (::fsync(descriptor_) != 0 && errno != EINVAL) {
    if (errno != EINTR) throw_system_error("sync", name_);
  }
}

void File::check_unchanged(const FileStamp& expected) const {
  if (stamp() == expected) return;
  throw SystemError(fmt::format("{} changed during the run. Run again once it has been written.", name_));
}

FileStamp File::stamp() const {
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0) throw_system_error("examine", name_);
  return to_stamp(status);
}

void sync_folder(const std::filesystem::path& folder) {
  if (auto file = File::try_open(folder, O_RDONLY | O_DIRECTORY, folder.string())) {
    file->sync();
  } else if (errno != EACCES) {  // a drop folder can be written to but not opened
    throw_system_error("sync", folder.native());
  }
}

std::filesystem::path resolve_links(const std::filesystem::path& path) {
  constexpr int kMaxLinks = 40;  // as in the kernel
  std::error_code error;
  std::filesystem::path target = std::filesystem::absolute(path, error);
  for (int links = 0; links < kMaxLinks && std::filesystem::is_symlink(target, error); ++links) {
    target = target.parent_path() / std::filesystem::read_symlink(target, error);
  }
  target = std::filesystem::weakly_canonical(target, error);
  if (error) throw SystemError(fmt::format("cannot write {}: {}", path.string(), error.message()));
  return target.has_filename() ? target : target.parent_path();
}

std::filesystem::path path_below(const std::filesystem::path& folder, const std::filesystem::path& file) {
  const std::filesystem::path below = file.lexically_relative(folder);
  return below.empty() || *below.begin() == ".." ? std::filesystem::path() : below;
}

std::vector<std::filesystem::path> missing_folders(const std::filesystem::path& file) {
  std::vector<std::filesystem::path> folders;
  for (auto folder = file.parent_path(); !stamp_of(folder) && folder.has_relative_path();
       folder = folder.parent_path()) {
    folders.push_back(folder);
  }
  return folders;
}

void sync_new_folders(std::span<const std::filesystem::path> folders) {
  for (const std::filesystem::path& folder : folders) sync_folder(folder.parent_path());
}

std::filesystem::path scratch_folder(const std::filesystem::path& requested) {
  if (!requested.empty()) return requested;
  const char* const chosen = ::secure_getenv("TMPDIR");
  for (const char* folder : {chosen, "/var/tmp", "/tmp"}) {
    if (is_writable_disk(folder)) return folder;
  }
  return ".";
}

std::optional<File> reopen_direct(const File& file) {
  return File::try_open("/proc/self/fd/" + std::to_string(file.descriptor()), O_RDWR | O_DIRECT, file.name());
}

bool set_direct(const File& file, bool direct) {
  return ::fcntl(file.descriptor(), F_SETFL, direct ? O_DIRECT : 0) == 0;
}

}  // namespace tenon
