#include "storage/file/temp_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

#include "storage/file/lock.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTempPattern = ".tenon-temp-XXXXXX";

std::optional<File> open_own_folder(const fs::path& path) {
  std::optional<File> folder = File::try_open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, path.string());
  struct stat status {};
  if (folder && (::fstat(folder->descriptor(), &status) != 0 || status.st_uid != ::geteuid())) folder.reset();
  return folder;
}

void remove_abandoned(const fs::path& parent) {
  std::error_code error;
  for (fs::directory_iterator entry(parent, error); !error && entry != fs::end(entry); entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.size() != kTempPattern.size() || !name.starts_with(kTempPattern.substr(0, kTempPattern.find('X'))))
      continue;
    const std::optional<File> folder = open_own_folder(entry->path());
    std::error_code left_to_the_next_run;
    if (folder && ::flock(folder->descriptor(), LOCK_EX | LOCK_NB) == 0)
      fs::remove_all(entry->path(), left_to_the_next_run);
  }
}

}  // namespace

TempFolder::TempFolder(const fs::path& parent) {
  remove_abandoned(parent);
  do {  // another run may take it for abandoned before it is locked
    std::string name = resolve_links(parent) / kTempPattern;
    if (::mkdtemp(name.data()) == nullptr) throw_system_error("create a folder in", parent.native());
    path_ = name;
    lock_ = File::try_open(path_, O_RDONLY | O_DIRECTORY, name);
    if (!lock_ && errno != ENOENT) throw_system_error("open", name);
    if (lock_) take_lock(*lock_, LOCK_SH);
  } while (!stamp_of(path_));
}

TempFolder::~TempFolder() {
  std::error_code left_to_the_next_run;
  fs::remove_all(path_, left_to_the_next_run);
}

}  // namespace tenon
