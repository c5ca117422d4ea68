#include "storage/sink/file_sink.hpp"

#include <fcntl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include "core/base/mapped.hpp"
#include "storage/file/file.hpp"

namespace tenon {
namespace {

// Below this, starting a thread and touching a ring cost more than they save.
constexpr uint64_t kSmallOutputBytes = 8 * kMiB;
constexpr size_t kLeastRingBytes = 64 * kKiB;
// A write of a quarter of this keeps a disk's queue full.
constexpr size_t kMostRingBytes = 16 * kMiB;
constexpr size_t kWritesPerRing = 4;
constexpr int kFuse = 0x65735546;  // as statfs(2) gives it

/// Whether a stream is a file that holds just what was written to it here, and lets a second descriptor write the rest.
bool can_write_beside(const File& file, uint64_t written) {
  const FileStamp stamp = file.stamp();
  struct statfs system {};
  return stamp.regular && stamp.size == written && (::fcntl(file.descriptor(), F_GETFL) & O_APPEND) == 0 &&
         ::lseek(file.descriptor(), 0, SEEK_CUR) == static_cast<off_t>(written) &&
         ::fstatfs(file.descriptor(), &system) == 0 && system.f_type != kFuse;
}

}  // namespace

class FileSink::Ring {
 public:
  Ring(Destination& destination, uint64_t offset, size_t size)
      : file_(destination.file()),
        direct_(!destination.is_stream() && set_direct(file_, true)),
        beside_(destination.is_stream() && can_write_beside(file_, offset) ? reopen_direct(file_) : std::nullopt),
        offset_(offset),
        buffer_(size),
        thread_([this] { drain(); }) {}
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring() { stop(State::abandoned); }

  /// Reserves room for `bytes` in the ring. It never waits for a task that has not begun, but does that copy itself.
  void append(std::string_view bytes, Deferred& deferred) {
    const size_t size = buffer_.size();
    std::unique_lock lock(mutex_);
    const uint64_t begin = reserved_;
    while (!bytes.empty()) {
      while (!error_ && reserved_ - drained_ == size) {
        if (!copy_one(lock, 0, reserved_)) changed_.wait(lock);
      }
      if (error_) std::rethrow_exception(error_);
      const std::string_view piece = bytes.substr(0, std::min(size - (reserved_ - drained_), size - reserved_ % size));
      copies_.push_back({piece, reserved_});
      reserved_ += piece.size();
      bytes.remove_prefix(piece.size());
    }
    deferred.emplace_back([this, begin, end = reserved_] { fill(begin, end); });
  }

  void finish() {
    stop(State::finished);
    if (error_) std::rethrow_exception(error_);
    // Less than one aligned block is left, which only the page cache can take.
    if ((direct_ && !set_direct(file_, false)) ||
        (beside_ && ::lseek(file_.descriptor(), static_cast<off_t>(offset_ + drained_), SEEK_SET) < 0)) {
      throw_system_error("write", file_.name());
    }
    file_.write({buffer_.data() + drained_ % buffer_.size(), filled() - drained_});
  }

 private:
  enum class State : uint8_t { open, finished, abandoned };

  /// Bytes that have room in the ring, and are not yet there.
  struct Copy {
    std::string_view bytes;
    uint64_t at = 0;
    bool begun = false;

    [[nodiscard]] bool within(uint64_t begin, uint64_t end) const { return at >= begin && at < end; }
  };

  [[nodiscard]] uint64_t filled() const { return copies_.empty() ? reserved_ : copies_.front().at; }
  [[nodiscard]] bool worth_writing() const { return filled() - drained_ >= buffer_.size() / kWritesPerRing; }

  /// Does the first copy in a range that no thread has begun, or returns false.
  bool copy_one(std::unique_lock<std::mutex>& lock, uint64_t begin, uint64_t end) {
    const auto copy = std::ranges::find_if(copies_, [&](const Copy& it) { return !it.begun && it.within(begin, end); });
    if (copy == copies_.end()) return false;
    copy->begun = true;
    lock.unlock();
    copy->bytes.copy(buffer_.data() + copy->at % buffer_.size(), copy->bytes.size());
    lock.lock();
    copies_.erase(copy);
    copied_.notify_all();
    if (worth_writing()) changed_.notify_all();
    return true;
  }

  void fill(uint64_t begin, uint64_t end) {
    std::unique_lock lock(mutex_);
    while (std::ranges::any_of(copies_, [&](const Copy& copy) { return copy.within(begin, end); })) {
      if (!copy_one(lock, begin, end)) copied_.wait(lock);
    }
  }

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
      const size_t count = align_down(std::min({filled() - drained_, size - drained_ % size, size / 2}));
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
      if (beside_) {
        beside_->write_at(offset_ + drained_, bytes);
      } else {
        file_.write(bytes);
      }
      return nullptr;
    } catch (...) {
      return std::current_exception();
    }
  }

  File& file_;
  bool direct_;
  std::optional<File> beside_;  // bypasses the cache for a stream, whose own flags its parent shares
  uint64_t offset_;             // in the file, of the ring's first byte
  Mapped buffer_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::condition_variable copied_;
  std::list<Copy> copies_;  // in order of `at`
  uint64_t reserved_ = 0;
  uint64_t drained_ = 0;
  State state_ = State::open;
  std::exception_ptr error_;
  std::thread thread_;
};

FileSink::FileSink(const OutputSpec& output, const Job& job, const WriteLimits& limits)
    : destination_(std::make_shared<Destination>(output.path, job.folder)),
      ring_bytes_(align_down(std::clamp(limits.memory_bytes / 2, kLeastRingBytes, kMostRingBytes))) {}

FileSink::~FileSink() = default;

void FileSink::append(std::string_view bytes) {
  Deferred deferred;
  append_later(bytes, deferred);
  run_now(deferred);
}

void FileSink::append_later(std::string_view bytes, Deferred& deferred) {
  if (!ring_) {
    const std::string_view small = bytes.substr(0, kSmallOutputBytes - written_);
    destination_->file().write(small);
    written_ += small.size();
    bytes.remove_prefix(small.size());
    if (bytes.empty()) return;
    ring_ = std::make_unique<Ring>(*destination_, written_, ring_bytes_);
  }
  ring_->append(bytes, deferred);
}

void FileSink::prepare() {
  if (ring_) std::exchange(ring_, nullptr)->finish();
  destination_->file().sync();
}

void FileSink::salvage() noexcept {
  try {
    if (ring_ && destination_->is_stream()) std::exchange(ring_, nullptr)->finish();
  } catch (const std::exception&) {
    return;  // the failure that ended the run is the one to report
  }
}

}  // namespace tenon
