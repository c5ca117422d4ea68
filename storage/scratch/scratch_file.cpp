#include "storage/scratch/scratch_file.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <limits>

#include "storage/file/direct.hpp"

namespace tenon {
namespace {

// Writes of this size cost the kernel little for each byte, and the buffer still stays in cache.
constexpr size_t kWriteBytes = 512 * kKiB;
constexpr size_t kReadBytes = 256 * kKiB;
// Writes are judged over this much, so that one stall decides nothing.
constexpr size_t kJudgedBytes = 32 * kMiB;
// No disk is tried while the cache takes 2 GB a second.
constexpr double kFastSecondsPerByte = 0.5e-9;

template <typename Call>
double seconds_of(Call call) {
  const auto start = std::chrono::steady_clock::now();
  call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

void ScratchSpace::note_cached_write(size_t bytes, double seconds, size_t page_bytes) {
  const std::lock_guard lock(mutex_);
  recent_bytes_ += bytes;
  recent_seconds_ += seconds;
  if (recent_bytes_ < kJudgedBytes) return;
  const double cached = std::exchange(recent_seconds_, 0) / static_cast<double>(std::exchange(recent_bytes_, 0));
  if (cached < kFastSecondsPerByte) return;
  if (!disk_) disk_ = try_disk();
  // Past the cache, a byte is both written and read.
  const double direct = 2 * disk_->seconds_per_byte + disk_->seconds_per_read / static_cast<double>(page_bytes);
  if (direct < cached) bypass_cache();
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
    : space_(space), file_(File::temporary(space.folder())), buffer_(kWriteBytes) {}

void ScratchFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t count = bytes.copy(buffer_.data() + buffered_, kWriteBytes - buffered_);
    bytes.remove_prefix(count);
    buffered_ += count;
    if (buffered_ == kWriteBytes) flush();
  }
}

void ScratchFile::flush() {
  if (!direct_ && space_.bypasses_cache() && buffered_ == kWriteBytes) direct_ = reopen_direct(file_);
  if (direct_) {
    write_.finish();
    std::swap(buffer_, writing_);
    buffer_.ensure(kWriteBytes);
    write_ = space_.io.start([this, offset = flushed_, size = align_up(buffered_)] {
      direct_->write_at(offset, {writing_.data(), size});
    });
  } else {
    const double seconds = seconds_of([&] { file_.write_at(flushed_, {buffer_.data(), buffered_}); });
    space_.note_cached_write(buffered_, seconds, size() / (pages_ + 1) + 1);
    cached_ += buffered_;
  }
  space_.bytes_written += buffered_;
  flushed_ += std::exchange(buffered_, 0);
}

void ScratchFile::close() {
  if (buffered_ > 0) flush();
  write_.finish();
  buffer_ = {};
  writing_ = {};
}

size_t ScratchFile::read_at(uint64_t offset, std::span<char> out) const {
  out = out.first(std::min<uint64_t>(out.size(), flushed_ - std::min(offset, flushed_)));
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
