#include "storage/scratch/scratch_file.hpp"

#include <sys/statvfs.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <limits>

namespace tenon {
namespace {

// Writes of this size cost the kernel little for each byte, and the buffer still stays in cache.
constexpr size_t kWriteBytes = 512 * kKiB;
constexpr size_t kReadBytes = 256 * kKiB;
// Writes are judged over this much, so that one stall decides nothing.
constexpr size_t kJudgedBytes = 32 * kMiB;
// No disk is tried while the cache takes 2 GB a second.
constexpr double kFastSecondsPerByte = 0.5e-9;
// What a core takes to compress a byte and decompress it. That saves about half of a write, and half of a read.
constexpr double kZstdSecondsPerByte = 4e-9;
// The disk must be slower than that over this many stretches in a row, since a fast one can be busy for a while.
constexpr size_t kSlowStretches = 4;
// With less than this free, most jobs that spill at all would fill the disk.
constexpr uint64_t kLittleRoomBytes = 1024 * kMiB;

template <typename Call>
double seconds_of(Call call) {
  const auto start = std::chrono::steady_clock::now();
  call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// What the file's disk can still take. One that does not say, as some network file systems don't, has no limit.
uint64_t room_beside(const File& file) {
  struct statvfs disk {};
  const bool known = ::fstatvfs(file.descriptor(), &disk) == 0 && disk.f_blocks > 0;
  return known ? disk.f_bavail * disk.f_frsize : std::numeric_limits<uint64_t>::max();
}

}  // namespace

void ScratchSpace::note_write(size_t bytes, double seconds, size_t page_bytes) {
  const std::lock_guard lock(mutex_);
  recent_bytes_ += bytes;
  recent_seconds_ += seconds;
  if (recent_bytes_ < kJudgedBytes) return;
  const double waited = std::exchange(recent_seconds_, 0) / static_cast<double>(std::exchange(recent_bytes_, 0));
  if (!bypass_ && waited >= kFastSecondsPerByte && disk_beats(waited, page_bytes)) bypass_cache();
  slow_stretches_ = waited > kZstdSecondsPerByte ? slow_stretches_ + 1 : 0;
  if (compress_ || slow_stretches_ < kSlowStretches) return;
  // Writers also wait on a machine whose cores are all taken, which zstd would only make worse.
  slow_stretches_ = 0;
  if (try_disk().seconds_per_byte > kZstdSecondsPerByte) compress();
}

// How much is still to come is unknown. This leaves room for as much again, if it packs to half.
void ScratchSpace::note_room(uint64_t bytes) {
  if (bytes < std::max(bytes_written / 2, kLittleRoomBytes)) compress();
}

bool ScratchSpace::disk_beats(double cached_seconds_per_byte, size_t page_bytes) {
  if (!disk_) disk_ = try_disk();
  // Past the cache, a byte is both written and read.
  return 2 * disk_->seconds_per_byte + disk_->seconds_per_read / static_cast<double>(page_bytes) <
         cached_seconds_per_byte;
}

ScratchSpace::DiskCost ScratchSpace::try_disk() const {
  constexpr size_t kTrials = 8;
  DiskCost best{std::numeric_limits<double>::infinity(), std::numeric_limits<double>::infinity()};
  std::optional<File> file = reopen_direct(File::temporary(folder()));
  const Mapped buffer(kWriteBytes);
  for (size_t offset = 0; file && offset < kTrials * kWriteBytes; offset += kWriteBytes) {
    const double write = seconds_of([&] { file->write_at(offset, {buffer.data(), kWriteBytes}); });
    const double read = seconds_of([&] { file->read_at(offset, {buffer.data(), kDirectAlignment}); });
    best = {std::min(best.seconds_per_byte, write / kWriteBytes), std::min(best.seconds_per_read, read)};
  }
  return best;
}

ScratchFile::ScratchFile(ScratchSpace& space)
    : space_(space), file_(File::temporary(space.folder())), buffer_(kWriteBytes) {
  space_.note_room(room_beside(file_));
}

void ScratchFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t count = bytes.copy(buffer_.data() + buffered_, kWriteBytes - buffered_);
    bytes.remove_prefix(count);
    buffered_ += count;
    if (buffered_ == kWriteBytes) flush();
  }
}

void ScratchFile::flush() {
  if (!direct_ && space_.bypasses_cache()) direct_ = reopen_direct(file_);
  const double seconds = seconds_of([&] {
    if (direct_) return write_past_cache();
    file_.write_at(flushed_, {buffer_.data(), buffered_});
    cached_ += buffered_;
  });
  space_.note_write(buffered_, seconds, size() / (pages_ + 1) + 1);
  space_.bytes_written += buffered_;
  flushed_ += std::exchange(buffered_, 0);
  if (flushed_ % kJudgedBytes == 0) space_.note_room(room_beside(file_));
}

void ScratchFile::write_past_cache() {
  write_.finish();
  std::swap(buffer_, writing_);
  buffer_.ensure(kWriteBytes);
  write_ = space_.io.start([this, offset = flushed_, size = align_up(buffered_)] {
    direct_->write_at(offset, {writing_.data(), size});
  });
}

void ScratchFile::close() {
  if (buffered_ > 0) flush();
  write_.finish();
  buffer_ = {};
  writing_ = {};
}

size_t ScratchFile::read_at(uint64_t offset, std::span<char> out) const {
  out = out.first(std::min<uint64_t>(out.size(), flushed_ - std::min(offset, flushed_)));
  if (offset >= pages_end_) return file_.read_at(offset, out);
  size_t done =
      offset < cached_ ? file_.read_at(offset, out.first(std::min<uint64_t>(out.size(), cached_ - offset))) : 0;
  while (direct_ && done < out.size()) {
    thread_local Mapped aligned(kReadBytes);
    const size_t skip = (offset + done) % kDirectAlignment;
    const size_t count = std::min(out.size() - done, kReadBytes - skip);
    if (direct_->read_at(offset + done - skip, {aligned.data(), align_up(skip + count)}) < skip + count) break;
    std::memcpy(&out[done], aligned.data() + skip, count);
    done += count;
  }
  return done;
}

}  // namespace tenon
