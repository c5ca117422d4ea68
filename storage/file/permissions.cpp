#include "storage/file/permissions.hpp"

#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <vector>

namespace tenon {
namespace {

constexpr const char* kAccessList = "system.posix_acl_access";
constexpr int kBitsPerClass = 3;

/// Only root may give a file away, and others only to their own groups. Returns whether the group was kept.
bool copy_owner(const struct stat& old, const File& to) {
  return ::fchown(to.descriptor(), old.st_uid, old.st_gid) == 0 ||
         ::fchown(to.descriptor(), static_cast<uid_t>(-1), old.st_gid) == 0;
}

void check(int result, const File& file) {
  if (result != 0 && errno != EPERM && errno != ENOTSUP && errno != ENODATA) {
    throw_system_error("set the permissions of", file.name());
  }
}

}  // namespace

void copy_permissions(const std::filesystem::path& from, const File& to) {
  struct stat old {};
  if (::stat(from.c_str(), &old) != 0) return;
  mode_t mode = old.st_mode & ACCESSPERMS;
  if (S_ISDIR(old.st_mode)) mode |= S_IRWXU | (old.st_mode & S_ISGID);  // it has yet to be filled
  if (!copy_owner(old, to)) mode &= ~mode_t{S_IRWXG} | (mode & S_IRWXO) << kBitsPerClass;

  std::vector<char> list(XATTR_SIZE_MAX);
  const ssize_t size = ::getxattr(from.c_str(), kAccessList, list.data(), list.size());
  check(size > 0 ? ::fsetxattr(to.descriptor(), kAccessList, list.data(), static_cast<size_t>(size), 0)
                 : ::fremovexattr(to.descriptor(), kAccessList),
        to);
  check(::fchmod(to.descriptor(), mode), to);
}

}  // namespace tenon
