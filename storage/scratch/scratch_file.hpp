#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>

#include "core/base/mapped.hpp"
#include "storage/file/file.hpp"
#include "storage/scratch/io_threads.hpp"

namespace tenon {

/// Where a run's scratch goes, how much has gone there, and in what way. Any thread may call it.
///
/// The cache is free while memory is, and spares the disk. Once memory is short, or must be won back from a hypervisor,
/// filling the cache costs more than a fast disk does. So the run times its writes, and leaves the cache when they have
/// become slower than a trial of the disk itself.
///
/// Compression costs more than either. It starts once writers have long been waiting for the disk, or the disk is
/// short of room. Neither choice is ever taken back.
class ScratchSpace {
 public:
  explicit ScratchSpace(std::filesystem::path requested_folder) : requested_folder_(std::move(requested_folder)) {}

  [[nodiscard]] std::filesystem::path folder() const { return scratch_folder(requested_folder_); }

  [[nodiscard]] bool bypasses_cache() const { return bypass_; }
  void bypass_cache() { bypass_ = true; }

  [[nodiscard]] bool compresses() const { return compress_; }
  void compress() { compress_ = true; }

  /// Notes how long a write kept its thread waiting, in a file whose pages are about `page_bytes` long.
  void note_write(size_t bytes, double seconds, size_t page_bytes);
  /// Notes how many more bytes the disk can take.
  void note_room(uint64_t bytes);

  std::atomic<uint64_t> bytes_written = 0;
  IoThreads io;

 private:
  /// What the disk takes: for each byte written, and for a read of any size beyond its bytes.
  struct DiskCost {
    double seconds_per_byte;
    double seconds_per_read;
  };

  [[nodiscard]] DiskCost try_disk() const;
  [[nodiscard]] bool disk_beats(double cached_seconds_per_byte, size_t page_bytes);

  std::filesystem::path requested_folder_;
  std::atomic<bool> bypass_ = false;
  std::atomic<bool> compress_ = false;
  std::mutex mutex_;
  size_t recent_bytes_ = 0;
  double recent_seconds_ = 0;
  size_t slow_stretches_ = 0;
  std::optional<DiskCost> disk_;
};

/// A file with no name, which is appended to by one thread at a time and then read by any. It is never synced.
class ScratchFile {
 public:
  explicit ScratchFile(ScratchSpace& space);

  void append(std::string_view bytes);
  /// Tells the file that a page has ended, since what suits it depends on their size.
  void end_page() {
    ++pages_;
    pages_end_ = size();
  }
  /// Ends the appending, and frees its buffer.
  void close();

  /// Fills `out`, or as much as the file has, and returns the count.
  size_t read_at(uint64_t offset, std::span<char> out) const;

  [[nodiscard]] uint64_t size() const { return flushed_ + buffered_; }
  [[nodiscard]] const std::string& name() const { return file_.name(); }

 private:
  void flush();
  void write_past_cache();

  ScratchSpace& space_;
  File file_;
  std::optional<File> direct_;
  uint64_t cached_ = 0;  // the bytes from here on bypassed the cache
  uint64_t flushed_ = 0;
  size_t buffered_ = 0;
  uint64_t pages_ = 0;
  uint64_t pages_end_ = 0;  // the index follows, which is read for every page and so always through the cache
  Mapped buffer_;
  Mapped writing_;  // past the cache, the buffer before this one is written meanwhile
  Transfer write_;
};

}  // namespace tenon
