#include "storage/store/store.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/base/hash.hpp"
#include "storage/file/file.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kManifest = "tenon-manifest";
constexpr size_t kReadBytes = 256 * kKiB;  // still in cache when it is hashed

uint64_t checksum_of(File file) {
  Bytes buffer;
  buffer.resize(kReadBytes);
  XXH3_state_t state{};
  XXH3_64bits_reset(&state);
  while (const size_t count = file.read({buffer.data(), buffer.size()}))
    XXH3_64bits_update(&state, buffer.data(), count);
  return XXH3_64bits_digest(&state);
}

void check_file(const Generation& generation, const Manifest::StoredFile& file, bool every_byte) {
  const fs::path path = generation.path / file.name;
  const std::optional<FileStamp> stamp = stamp_of(path);
  if (stamp && stamp->size == file.size && (!every_byte || checksum_of(File::open(path)) == file.checksum)) return;
  throw_damaged(generation.path.parent_path(),
                fmt::format("{} {}", path.string(), stamp ? "is not as it was written" : "is missing"));
}

Manifest read_manifest(const Generation& generation) {
  const fs::path path = generation.path / kManifest;
  std::string bytes(stamp_of(path).value_or(FileStamp()).size, '\0');
  if (!bytes.empty()) bytes.resize(File::open(path).read(bytes));
  std::optional<Manifest> manifest = decode_manifest(bytes);
  if (!manifest) throw_damaged(generation.path.parent_path(), path.string() + " is missing or fails its checksum");
  // Tables check each block as it is read. RocksDB would take a list of tables that was cut short for an earlier state.
  for (const Manifest::StoredFile& file : manifest->files) {
    check_file(generation, file, !PageDatabase::is_table(file.name));
  }
  return std::move(*manifest);
}

fs::path start_from(WriterLock& lock, const Store* base) {
  fs::path path = lock.start_generation();
  if (base == nullptr) return path;
  for (const Manifest::StoredFile& file : base->manifest().files) {
    const fs::path old = base->generation().path / file.name;
    std::error_code no_links;
    if (PageDatabase::is_table(old)) fs::create_hard_link(old, path / file.name, no_links);
    if (PageDatabase::is_table(old) && !no_links) continue;
    fs::copy_file(old, path / file.name);
  }
  return path;
}

}  // namespace

std::shared_ptr<const Store> Store::find(const fs::path& folder, const Publication* earlier) {
  const std::shared_ptr<const WriterLock> lock = WriterLock::find(folder, earlier);
  std::optional<Generation> generation = lock ? lock->hold_latest() : std::nullopt;
  if (!generation) generation = hold_generation(folder);
  return generation ? std::make_shared<const Store>(std::move(*generation)) : nullptr;
}

std::shared_ptr<const Store> Store::open(const fs::path& folder, const Publication* earlier) {
  if (std::shared_ptr<const Store> store = find(folder, earlier)) return store;
  throw JobError(fmt::format("{} is not a tenon store. Build one with tenon store build, or give the lookup a `path`.",
                             folder.string()));
}

Store::Store(Generation generation)
    : generation_(std::move(generation)),
      manifest_(read_manifest(generation_)),
      pages_(generation_.path, false, manifest_.files.size()) {}

void Store::verify(const Manifest::StoredFile& file) const { check_file(generation_, file, true); }

StoreDraft::StoreDraft(WriterLock& lock, const Store* base)
    : lock_(lock),
      base_(base),
      path_(start_from(lock, base)),
      pages_(path_, true, base != nullptr ? base->manifest().files.size() : SIZE_MAX) {}

std::shared_ptr<const Store> StoreDraft::finish(Manifest manifest) {
  pages_.ingest();
  const std::span<const Manifest::StoredFile> old_files =
      base_ != nullptr ? base_->manifest().files : std::span<const Manifest::StoredFile>();
  manifest.files.clear();
  const fs::path old_manifest = lock_.latest_generation() / kManifest;
  for (const fs::path& path : list_folder(path_)) {
    const std::string name = path.filename();
    const auto old = std::ranges::find(old_files, name, &Manifest::StoredFile::name);
    const bool shared = old != old_files.end() && PageDatabase::is_table(name);
    File file = File::open(path);
    copy_permissions(old_manifest, file);
    file.sync();
    manifest.files.push_back(shared ? *old : Manifest::StoredFile{name, file.size(), checksum_of(File::open(path))});
  }

  File file = File::create(path_ / kManifest, O_WRONLY | O_EXCL);
  copy_permissions(old_manifest, file);
  file.write(encode_manifest(manifest));
  file.sync();
  return std::make_shared<const Store>(lock_.finish_generation());
}

}  // namespace tenon
