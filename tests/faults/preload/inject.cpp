// Preloaded into the real program, this makes its Nth call of one kind go wrong, whichever library makes the call.
//
//   TENON_FAULT="KIND N once"         fails the Nth call
//   TENON_FAULT="KIND N from"         fails the Nth and every later one
//   TENON_FAULT="KIND N shell"        runs $TENON_FAULT_SHELL before the Nth, which then goes ahead
//   TENON_FAULT="KIND N shell-once"   does the same, but the Nth then fails
//   TENON_FAULT_MARK=FILE             is created if the Nth call is reached
//   TENON_FAULT_LACKS=WORDS           acts as a file system without these: unnamed, exchange, links, rewriting (any
//   write
//                                     at an offset), and advisory (as on SMB, a shared lock forbids its holder to
//                                     write)
//   TENON_FAULT_CRAMPED=1             acts as a disk with next to no room, so that scratch is compressed
//   TENON_FAULT_SLOW=1                acts as a disk that writes 125 MB a second
//   TENON_FAULT_BALLAST=1             keeps 64 MiB resident that tenon knows nothing of

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace {

// Smaller blocks come from malloc's own heap, which Linux does not refuse.
constexpr size_t kLargeBytes = size_t{128} << 10;

struct Plan {
  char kind[16] = "";
  size_t nth = 0;
  char action[16] = "";
  const char* lacks = "";
  bool cramped = false;
  bool slow = false;
} plan;

std::atomic<size_t> calls = 0;
[[gnu::used]] char ballast[size_t{64} << 20];

[[gnu::constructor]] void read_plan() {
  if (const char* const text = std::getenv("TENON_FAULT")) {
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the test writes the number.
    std::sscanf(text, "%15s %zu %15s", plan.kind, &plan.nth, plan.action);
  }
  if (const char* const words = std::getenv("TENON_FAULT_LACKS")) plan.lacks = words;
  plan.cramped = std::getenv("TENON_FAULT_CRAMPED") != nullptr;
  plan.slow = std::getenv("TENON_FAULT_SLOW") != nullptr;
  if (std::getenv("TENON_FAULT_BALLAST") != nullptr) std::memset(ballast, 1, sizeof ballast);
  unsetenv("TENON_FAULT");  // so that the shell's commands run unharmed
}

/// Counts a call as `weight` calls, and says whether it is to fail, with `error` in errno.
bool fails(std::string_view kind, int error, size_t weight = 1) {
  if (kind != plan.kind || weight == 0) return false;
  const size_t before = calls.fetch_add(weight);
  if (before + weight < plan.nth) return false;
  const std::string_view action = plan.action;
  if (before >= plan.nth && action != "from") return false;
  if (const char* const mark = std::getenv("TENON_FAULT_MARK")) close(creat(mark, 0600));
  // NOLINTNEXTLINE(bugprone-command-processor): the test gives a script.
  if (action.starts_with("shell") && std::system(std::getenv("TENON_FAULT_SHELL")) == -1) std::abort();
  if (action == "shell") return false;
  errno = error;
  return true;
}

bool read_fails() { return fails("read", EIO); }
bool sync_fails() { return fails("sync", EIO); }
bool naming_fails() { return fails("name", EIO); }
bool allocation_fails(size_t size) { return size >= kLargeBytes && fails("allocation", ENOMEM); }

/// A client that cannot send waits to hear why, so its connection must really end.
bool sending_fails(int socket) { return fails("send", ECONNRESET) && shutdown(socket, SHUT_RDWR) == 0; }

bool lacks(std::string_view feature, int error = EOPNOTSUPP) {
  if (std::string_view(plan.lacks).find(feature) == std::string_view::npos) return false;
  errno = error;
  return true;
}

std::array<std::atomic<bool>, 1024> shared_locks;

std::atomic<bool>& shares_lock(int file) { return shared_locks[static_cast<size_t>(file) % shared_locks.size()]; }

/// Never fails the call.
bool note_lock(int file, int operation) {
  shares_lock(file) = (operation & LOCK_SH) != 0;
  return false;
}

/// The kind `byte` counts the bytes, as a disk does. Standard error is spared, since it carries the message.
bool write_fails(int file, size_t size) {
  constexpr size_t kSlowBytesPerMicrosecond = 125;
  if (plan.slow) usleep(static_cast<useconds_t>(size / kSlowBytesPerMicrosecond));
  if (shares_lock(file) && lacks("advisory", EACCES)) return true;
  return file != STDERR_FILENO && (fails("write", ENOSPC) || fails("byte", ENOSPC, size));
}

/// Scratch, which has no name, stands for another disk.
bool rewriting_fails(int file) {
  struct stat status {};
  return fstat(file, &status) == 0 && status.st_nlink != 0 && lacks("rewriting");
}

bool open_fails(int flags) { return (flags & O_TMPFILE) == O_TMPFILE && lacks("unnamed"); }

int tell_of_no_room(struct statvfs& disk) {
  disk = {};
  disk.f_blocks = 1;
  return 0;
}

}  // namespace

// The label gives a function the library's symbol without meeting the library's declaration of it.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define INJECT(Result, name, parameters, arguments, faulty, failure)             \
  extern "C" Result inject_##name parameters __asm__(#name);                     \
  Result inject_##name parameters {                                              \
    using Call = Result(*) parameters;                                           \
    static constinit std::atomic<Call> next = nullptr;                           \
    if (next == nullptr) next = reinterpret_cast<Call>(dlsym(RTLD_NEXT, #name)); \
    return (faulty) ? (failure) : next.load() arguments;                         \
  }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
INJECT(ssize_t, read, (int f, void* p, size_t n), (f, p, n), read_fails(), -1)
INJECT(ssize_t, pread, (int f, void* p, size_t n, off_t at), (f, p, n, at), read_fails(), -1)
INJECT(size_t, fread_unlocked, (void* p, size_t s, size_t n, FILE* f), (p, s, n, f), read_fails(), 0)
INJECT(dirent*, readdir, (DIR* folder), (folder), read_fails(), nullptr)

INJECT(ssize_t, write, (int f, const void* p, size_t n), (f, p, n), write_fails(f, n), -1)
INJECT(ssize_t, pwrite, (int f, const void* p, size_t n, off_t at), (f, p, n, at),
       rewriting_fails(f) || write_fails(f, n), -1)
INJECT(ssize_t, sendfile, (int f, int in, off_t* at, size_t n), (f, in, at, n), write_fails(f, n), -1)
INJECT(ssize_t, copy_file_range, (int in, off_t* from, int f, off_t* to, size_t n, unsigned how),
       (in, from, f, to, n, how), write_fails(f, n), -1)
INJECT(int, ftruncate, (int f, off_t n), (f, n), write_fails(f, 0), -1)

INJECT(ssize_t, send, (int f, const void* p, size_t n, int how), (f, p, n, how), sending_fails(f), -1)

INJECT(int, fsync, (int f), (f), sync_fails(), -1)
INJECT(int, fdatasync, (int f), (f), sync_fails(), -1)
// With no flags this syncs nothing. RocksDB probes for the call so, and Debian's build asserts that the probe works.
INJECT(int, sync_file_range, (int f, off_t at, off_t n, unsigned how), (f, at, n, how), how != 0 && sync_fails(), -1)

INJECT(int, rename, (const char* a, const char* b), (a, b), naming_fails(), -1)
INJECT(int, renameat2, (int f, const char* a, int g, const char* b, unsigned how), (f, a, g, b, how),
       lacks("exchange") || naming_fails(), -1)
INJECT(int, link, (const char* a, const char* b), (a, b), lacks("links", EPERM) || naming_fails(), -1)
INJECT(int, linkat, (int f, const char* a, int g, const char* b, int how), (f, a, g, b, how), naming_fails(), -1)
INJECT(int, mkdir, (const char* a, mode_t mode), (a, mode), naming_fails(), -1)
INJECT(int, open, (const char* a, int flags, mode_t mode), (a, flags, mode), open_fails(flags), -1)
INJECT(int, flock, (int f, int how), (f, how), note_lock(f, how), -1)
INJECT(int, close, (int f), (f), note_lock(f, LOCK_UN), -1)
INJECT(int, fstatvfs, (int f, struct statvfs* disk), (f, disk), plan.cramped, tell_of_no_room(*disk))

INJECT(void*, mmap, (void* p, size_t n, int rights, int flags, int f, off_t at), (p, n, rights, flags, f, at),
       allocation_fails(n), MAP_FAILED)
// A sanitizer has its own heap, which must see every call.
#ifndef TENON_SANITIZED
INJECT(void*, malloc, (size_t n), (n), allocation_fails(n), nullptr)
// dlerror calls realloc, and a dlsym from there would free the message that it is formatting.
extern "C" void* next_realloc(void* p, size_t n) __asm__("__libc_realloc");
extern "C" void* inject_realloc(void* p, size_t n) __asm__("realloc");
void* inject_realloc(void* p, size_t n) { return allocation_fails(n) ? nullptr : next_realloc(p, n); }
// dlsym calls calloc.
extern "C" void* next_calloc(size_t count, size_t n) __asm__("__libc_calloc");
extern "C" void* inject_calloc(size_t count, size_t n) __asm__("calloc");
void* inject_calloc(size_t count, size_t n) { return allocation_fails(count * n) ? nullptr : next_calloc(count, n); }
INJECT(void*, aligned_alloc, (size_t step, size_t n), (step, n), allocation_fails(n), nullptr)
INJECT(int, posix_memalign, (void** p, size_t step, size_t n), (p, step, n), allocation_fails(n), ENOMEM)
#endif
// clang-format on
