#include "storage/file/module.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <future>
#include <system_error>
#include <thread>
#include <vector>

#include "storage/file/file.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;

/// The folder of libtenon, as it was when that was loaded; empty where this code is part of the program itself.
fs::path library_folder() {
  static const char kHere = 0;
  Dl_info info{};
  void* map = nullptr;  // which is also the library's handle
  if (::dladdr1(&kHere, &info, &map, RTLD_DL_LINKMAP) == 0 || *static_cast<link_map*>(map)->l_name == '\0') return {};
  std::array<char, PATH_MAX> origin{};
  return ::dlinfo(map, RTLD_DI_ORIGIN, origin.data()) == 0 ? origin.data() : fs::path(info.dli_fname).parent_path();
}

std::vector<fs::path> module_folders(std::string_view name, std::string_view purpose) {
  if (const fs::path library = library_folder(); !library.empty()) return {library / "tenon/library"};
  const fs::path program = program_folder();
  if (program.empty())
    throw SystemError(fmt::format("{} needs /proc, to find the {} module. Mount it.", purpose, name));
  return {program / "modules", program / "../lib/tenon"};  // as built, and as installed
}

/// The entry of a module, or else why it does not load.
using Loaded = std::pair<const void*, std::string>;

Loaded load_here(const fs::path& path) {
  void* const library = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  const void* const entry = library != nullptr ? ::dlsym(library, "tenon_module") : nullptr;
  return {entry, entry != nullptr ? "" : ::dlerror()};  // NOLINT(concurrency-mt-unsafe): glibc keeps one per thread
}

/// Arrow's allocator takes the thread that loads it for the main one. If that ends, a later thread with the same id
/// crashes. So any other thread leaves the loading to one that never ends.
Loaded load_on_lasting_thread(const fs::path& path) {
  if (::gettid() == ::getpid() || ::dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD) != nullptr) return load_here(path);
  std::packaged_task<Loaded()> load([&path] { return load_here(path); });
  std::future<Loaded> loaded = load.get_future();
  std::thread([load = std::move(load)]() mutable {
    for (load();;) ::pause();
  }).detach();
  return loaded.get();
}

}  // namespace

fs::path program_folder() {
  std::error_code unknown;
  return fs::read_symlink("/proc/self/exe", unknown).parent_path();
}

const void* module_entry(std::string_view name, std::string_view purpose) {
  for (const fs::path& folder : module_folders(name, purpose)) {
    const fs::path path = folder / fmt::format("{}.so", name);
    if (!stamp_of(path)) continue;
    const auto [entry, fault] = load_on_lasting_thread(path);
    if (entry != nullptr) return entry;
    throw SystemError(
        fmt::format("{} needs the {} module, which does not load: {}. Install tenon again.", purpose, name, fault));
  }
  throw JobError(fmt::format(
      "{} needs the {} module, which this build of tenon lacks. Build with its libraries: see docs/installing.md.",
      purpose, name));
}

}  // namespace tenon
