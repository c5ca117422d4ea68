#include "storage/sink/file_writer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "core/base/mapped.hpp"
#include "storage/file/direct.hpp"

namespace tenon {
namespace {

// Below this, starting a thread and touching a ring cost more than they save.
constexpr uint64_t kSmallOutputBytes = 8 * kMiB;
constexpr size_t kLeastRingBytes = 64 * kKiB;
// A write of a quarter of this keeps a disk's queue full.
constexpr size_t kMostRingBytes = 16 * kMiB;
constexpr size_t kWritesPerRing = 4;

/// Whether the file holds just what was written to it here, so that the rest can be written by offset.
bool is_ours(const File& file, uint64_t written) {
  const FileStamp stamp = file.stamp();
  return stamp.regular && stamp.size == written && (::fcntl(file.descriptor(), F_GETFL) & O_APPEND) == 0 &&
         ::lseek(file.descriptor(), 0, SEEK_CUR) == static_cast<off_t>(written);
}

}  // namespace

class FileWriter::Ring {
 public:
  Ring(File& file, uint64_t offset, size_t size)
      : file_(file),
        direct_(is_ours(file, offset) ? reopen_direct(file) : std::nullopt),
        offset_(offset),
        buffer_(size),
        thread_([this] { drain(); }) {}
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring() { stop(State::abandoned); }

  void append(std::string_view bytes) {
    const size_t size = buffer_.size();
    while (!bytes.empty()) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return error_ || filled_ - drained_ < size; });
      if (error_) std::rethrow_exception(error_);
      const size_t room = std::min(size - (filled_ - drained_), size - filled_ % size);
      lock.unlock();
      const size_t count = bytes.copy(buffer_.data() + filled_ % size, room);
      bytes.remove_prefix(count);
      lock.lock();
      filled_ += count;
      if (worth_writing()) changed_.notify_all();
    }
  }

  void finish() {
    stop(State::finished);
    if (error_) std::rethrow_exception(error_);
    // Less than one aligned block is left, which only the page cache can take.
    if (direct_ && ::lseek(file_.descriptor(), static_cast<off_t>(offset_ + drained_), SEEK_SET) < 0) {
      throw_system_error("write", file_.name());
    }
    file_.write({buffer_.data() + drained_ % buffer_.size(), filled_ - drained_});
  }

 private:
  enum class State : uint8_t { open, finished, abandoned };

  [[nodiscard]] bool worth_writing() const { return filled_ - drained_ >= buffer_.size() / kWritesPerRing; }

  void stop(State state) {
    if (!thread_.joinable()) return;
    {
      const std::lock_guard lock(mutex_);
      state_ = state;
    }
    changed_.notify_all();
    thread_.join();
  }

  void drain() {
    const size_t size = buffer_.size();
    std::unique_lock lock(mutex_);
    while (!error_) {
      changed_.wait(lock, [&] { return state_ != State::open || worth_writing(); });
      // Half of the ring stays free to be filled meanwhile.
      const size_t count = align_down(std::min({filled_ - drained_, size - drained_ % size, size / 2}));
      if (count == 0 || state_ == State::abandoned) return;
      lock.unlock();
      const std::exception_ptr error = write({buffer_.data() + drained_ % size, count});
      lock.lock();
      error_ = error;
      drained_ += count;
      changed_.notify_all();
    }
  }

  std::exception_ptr write(std::string_view bytes) {
    try {
      if (direct_) {
        direct_->write_at(offset_ + drained_, bytes);
      } else {
        file_.write(bytes);
      }
      return nullptr;
    } catch (...) {
      return std::current_exception();
    }
  }

  File& file_;
  std::optional<File> direct_;
  uint64_t offset_;  // in the file, of the ring's first byte
  Mapped buffer_;

  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t filled_ = 0;
  uint64_t drained_ = 0;
  State state_ = State::open;
  std::exception_ptr error_;
  std::thread thread_;
};

FileWriter::FileWriter(File& file, const WriteLimits& limits)
    : file_(file), ring_bytes_(align_down(std::clamp(limits.memory_bytes / 2, kLeastRingBytes, kMostRingBytes))) {}

FileWriter::~FileWriter() = default;

void FileWriter::append(std::string_view bytes, Deferred& /*deferred*/) {
  if (!ring_) {
    const std::string_view small = bytes.substr(0, kSmallOutputBytes - written_);
    file_.write(small);
    written_ += small.size();
    bytes.remove_prefix(small.size());
    if (bytes.empty()) return;
    ring_ = std::make_unique<Ring>(file_, written_, ring_bytes_);
  }
  ring_->append(bytes);
}

void FileWriter::finish() {
  if (ring_) ring_->finish();
  file_.sync();
}

}  // namespace tenon
