#include "storage/store/store_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <cerrno>
#include <charconv>
#include <utility>

#include "core/base/names.hpp"
#include "storage/file/lock.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPointer = "tenon-store";
// It is the first thing that a writer creates, so it also marks the folder of a first build that was killed.
constexpr std::string_view kNextPointer = "tenon-store.next";
constexpr std::string_view kFormatLine = "tenon store, format ";
constexpr std::string_view kGeneration = "generation-";
constexpr size_t kMostPointerBytes = 256;

std::string generation_name(uint64_t number) { return fmt::format("{}{}", kGeneration, number); }

/// The number in a generation's name, or 0 for any other text.
uint64_t generation_number(std::string_view name) {
  uint64_t number = 0;
  if (name.starts_with(kGeneration))
    std::from_chars(name.data() + kGeneration.size(), name.data() + name.size(), number);
  return name == generation_name(number) ? number : 0;
}

/// The number of the current generation, or 0 for none.
uint64_t read_pointer(const fs::path& folder) {
  if (!stamp_of(folder / kPointer) && (errno == ENOENT || errno == ENOTDIR)) return 0;
  std::string text(kMostPointerBytes, '\0');
  text.resize(File::open(folder / kPointer).read(text));
  const size_t line_end = text.find('\n');
  if (text.starts_with(kFormatLine) && line_end != std::string::npos) {
    const std::string format = text.substr(kFormatLine.size(), line_end - kFormatLine.size());
    if (format != std::to_string(kStoreFormat)) {
      throw JobError(
          fmt::format("{} is a store of format {}, and this tenon knows only format {}. Use the tenon that wrote it.",
                      folder.string(), quote(format), kStoreFormat));
    }
    const uint64_t number = generation_number(text.substr(line_end + 1, text.size() - line_end - 2));
    if (number != 0 && text.ends_with('\n')) return number;
  }
  throw_damaged(folder, fmt::format("{} names no generation", kPointer));
}

std::optional<File> open_folder(const fs::path& path) {
  return File::try_open(path, O_RDONLY | O_DIRECTORY, path.string());
}

[[noreturn]] void refuse_foreign(const fs::path& folder) {
  throw JobError(fmt::format(
      "{} is not a tenon store, so it is left as it is. Name a new or empty folder for the store.", folder.string()));
}

bool make_folders(const fs::path& path) {
  std::error_code fault;
  const bool created = fs::create_directories(path, fault);
  errno = fault.value();
  if (fault) throw_system_error("create", path.native());
  return created;
}

File open_next_pointer(const fs::path& folder) {
  return File::create(folder / kNextPointer, O_WRONLY | O_TRUNC | O_NOFOLLOW);
}

void write_next_pointer(const fs::path& folder, uint64_t number) {
  File pointer = open_next_pointer(folder);
  copy_permissions(folder / kPointer, pointer);
  pointer.write(fmt::format("{}{}\n{}\n", kFormatLine, kStoreFormat, generation_name(number)));
  pointer.sync();
}

/// It is durable once the folder has been synced.
void rename_pointer(const fs::path& folder, std::string_view from, std::string_view to) {
  if (::rename((folder / from).c_str(), (folder / to).c_str()) == 0) return;
  throw_system_error("replace", (folder / kPointer).native());
}

}  // namespace

bool is_store(const fs::path& folder) { return stamp_of(folder / kPointer).has_value(); }

std::optional<fs::path> store_around(fs::path path) {
  while (path.has_relative_path()) {
    path = path.parent_path();
    if (is_store(path)) return path;
  }
  return std::nullopt;
}

std::vector<fs::path> list_folder(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code fault;
  for (fs::directory_iterator entry(folder, fault); !fault && entry != fs::end(entry); entry.increment(fault)) {
    paths.push_back(entry->path());
  }
  errno = fault.value();
  if (fault) throw_system_error("list", folder.native());
  return paths;
}

void check_store_site(const fs::path& folder) {
  if (!stamp_of(folder)) {
    if (errno == ENOTDIR) throw_system_error("create", folder.native());
    return;
  }
  // In the order in which a first build passes through them, as one may be under way.
  const bool fits =
      fs::is_directory(folder) && (list_folder(folder).empty() || stamp_of(folder / kNextPointer) || is_store(folder));
  if (!fits) refuse_foreign(folder);
}

void throw_damaged(const fs::path& folder, std::string_view cause) {
  throw SystemError(fmt::format("the store {} is damaged: {}. Restore it from a copy, or delete it and build it again.",
                                folder.string(), cause));
}

// A generation is deleted only after the pointer has left it, so one that is still current once locked is safe.
std::optional<Generation> hold_generation(const fs::path& folder) {
  for (uint64_t number = read_pointer(folder); number != 0;) {
    const fs::path path = folder / generation_name(number);
    std::optional<File> lock = open_folder(path);
    if (!lock && errno != ENOENT) throw_system_error("open", path.native());
    if (lock) take_lock(*lock, LOCK_SH);
    const uint64_t before = std::exchange(number, read_pointer(folder));
    if (number != before) continue;
    if (!lock) throw_damaged(folder, generation_name(number) + " is missing");
    return Generation{number, path, std::move(*lock)};
  }
  return std::nullopt;
}

std::shared_ptr<WriterLock> WriterLock::find(const fs::path& folder, const Publication* publication) {
  if (publication == nullptr || publication->empty()) return nullptr;
  return publication->find<WriterLock>(resolve_links(folder));
}

WriterLock& WriterLock::take(const fs::path& folder, Publication& publication, const std::function<void()>& waiting) {
  std::shared_ptr<WriterLock> lock = find(folder, &publication);
  if (!lock) lock = std::make_shared<WriterLock>(folder, waiting);
  publication.add(lock, Publication::Turn::dimension);
  return *lock;
}

// A first build that fails takes its folder away, maybe from under a writer that is waiting for it.
WriterLock::WriterLock(fs::path folder, const std::function<void()>& waiting) : folder_(std::move(folder)) {
  const auto open = [this] {
    if (stamp_of(folder_) && !fs::is_directory(folder_)) refuse_foreign(folder_);
    created_ |= make_folders(folder_);
    std::optional<File> opened = open_folder(folder_);
    if (!opened && errno != ENOENT) throw_system_error("open", folder_.native());
    return opened;
  };
  lock_ = wait_for_lock(folder_, open, waiting);
  check_store_site(folder_);
  target_ = resolve_links(folder_);
  before_ = current_ = latest_ = read_pointer(folder_);
}

WriterLock::~WriterLock() {
  latest_ = current_;
  try {
    sweep();
    fs::remove(folder_ / kNextPointer);
    if (created_ && current_ == 0) fs::remove(folder_);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next writer sweeps what is left
  }
}

void WriterLock::sweep() const {
  for (const fs::path& path : list_folder(folder_)) {
    const uint64_t number = generation_number(path.filename().native());
    if (number == 0 || number == current_ || number == latest_) continue;
    const std::optional<File> lock = open_folder(path);
    if (!lock || !take_lock(*lock, LOCK_EX | LOCK_NB)) continue;
    sync_folder(folder_);  // after a failure or a kill, the pointer on the disk may still name it
    fs::remove_all(path);
  }
}

fs::path WriterLock::latest_generation() const { return folder_ / generation_name(latest_); }

std::optional<Generation> WriterLock::hold_latest() const {
  if (latest_ == current_) return std::nullopt;
  File lock = File::open(latest_generation());
  take_lock(lock, LOCK_SH);
  return Generation{latest_, latest_generation(), std::move(lock)};
}

fs::path WriterLock::start_generation() {
  open_next_pointer(folder_);
  sync_folder(folder_);
  sweep();
  fs::path path = folder_ / generation_name(latest_ + 1);
  if (!make_folders(path)) throw_damaged(folder_, generation_name(latest_ + 1) + " is in use, but was never current");
  copy_permissions(latest_generation(), File::open(path));
  return path;
}

Generation WriterLock::finish_generation() {
  ++latest_;
  return hold_latest().value();
}

void WriterLock::commit(CommitStep step) {
  if (latest_ == before_) return;
  switch (step) {
    case CommitStep::stage:
      sync_folder(latest_generation());
      sync_folder(folder_);
      return write_next_pointer(folder_, latest_);
    case CommitStep::replace:
      rename_pointer(folder_, kNextPointer, kPointer);
      current_ = latest_;
      return;
    case CommitStep::sync:
      return sync_pointer();
    case CommitStep::release:
      before_ = current_;
  }
}

void WriterLock::sync_pointer() {
  try {
    sync_folder(folder_);
    if (created_) sync_folder(folder_ / "..");
  } catch (const SystemError& error) {
    abort();
    if (current_ == before_) throw;
    throw SystemError(fmt::format("{}. The store has changed, but a power cut may undo that.", error.what()));
  }
}

void WriterLock::abort() noexcept {
  if (current_ == before_) return;
  try {
    if (before_ == 0) {
      rename_pointer(folder_, kPointer, kNextPointer);
    } else {
      write_next_pointer(folder_, before_);
      rename_pointer(folder_, kNextPointer, kPointer);
    }
    current_ = before_;
  } catch (const std::exception&) {
    return;  // the new generation stays, and is whole
  }
}

void tidy_store(const fs::path& folder) {
  constexpr size_t kOwnEntries = 2;  // the pointer, and its generation
  try {
    if (list_folder(folder).size() <= kOwnEntries) return;
    const WriterLock lock(folder, [] { throw Cancelled(); });
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a later run tries again
  }
}

}  // namespace tenon
