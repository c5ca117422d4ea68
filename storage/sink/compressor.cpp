#include "storage/sink/compressor.hpp"

#include <zstd.h>

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <mutex>
#include <new>

namespace tenon {
namespace {

constexpr size_t kFrameBytes = 512 * kKiB;        // the window of zstd at this level, so larger frames gain little
constexpr size_t kFrameMemory = 3 * kFrameBytes;  // a frame's text, its compressed form and the library's tables
constexpr size_t kFramesPerWrite = 4;             // covers the output of a typical chunk
constexpr int kZstdLevel = 1;                     // on delimited text, about as small as level 3 and much faster
constexpr int kGzipLevel = 3;                     // the last of zlib's fast levels

// With room for the worst case, both libraries can fail only for want of memory.

void gzip(std::string_view text, Bytes& out) {
  constexpr int kGzipWrapper = 16;
  constexpr int kMemoryLevel = 8;  // zlib's default
  z_stream state{};
  if (deflateInit2(&state, kGzipLevel, Z_DEFLATED, MAX_WBITS + kGzipWrapper, kMemoryLevel, Z_DEFAULT_STRATEGY) !=
      Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> release(&state, &deflateEnd);
  out.resize(deflateBound(&state, text.size()));
  state.next_in = reinterpret_cast<const Bytef*>(text.data());
  state.avail_in = static_cast<uInt>(text.size());
  state.next_out = reinterpret_cast<Bytef*>(out.data());
  state.avail_out = static_cast<uInt>(out.size());
  if (deflate(&state, Z_FINISH) != Z_STREAM_END) throw std::bad_alloc();
  out.resize(state.total_out);
}

void zstd(std::string_view text, Bytes& out) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> state(ZSTD_createCCtx(), &ZSTD_freeCCtx);
  if (!state) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(state.get(), ZSTD_c_compressionLevel, kZstdLevel);
  ZSTD_CCtx_setParameter(state.get(), ZSTD_c_checksumFlag, 1);
  out.resize(ZSTD_compressBound(text.size()));
  const size_t size = ZSTD_compress2(state.get(), out.data(), out.size(), text.data(), text.size());
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  out.resize(size);
}

}  // namespace

class Compressor::Frame {
 public:
  explicit Frame(Compression compression) : compression_(compression) { static_cast<void>(text_.room(kFrameBytes)); }

  [[nodiscard]] bool full() const { return size_ == kFrameBytes; }

  /// Takes what it has room for from the front of `bytes`.
  void fill(std::string_view& bytes) {
    const std::string_view taken = bytes.substr(0, kFrameBytes - size_);
    text_.append(taken);
    size_ += taken.size();
    bytes.remove_prefix(taken.size());
  }

  /// Does the work on the first call, from whichever thread. Later calls wait for it.
  void compress() {
    const std::scoped_lock lock(mutex_);
    if (done_) return;
    (compression_ == Compression::gzip ? gzip : zstd)(text_.view(), compressed_);
    text_ = Bytes();
    done_ = true;
  }

  /// Leaves the frame empty, since its task may keep it alive for a while yet.
  [[nodiscard]] Bytes take_compressed() {
    compress();
    return std::move(compressed_);
  }

 private:
  Compression compression_;
  size_t size_ = 0;
  Bytes text_;
  Bytes compressed_;
  std::mutex mutex_;
  bool done_ = false;
};

Compressor::Compressor(Compression compression, FileSink& writer, const WriteLimits& limits)
    : compression_(compression),
      writer_(writer),
      max_frames_(std::clamp<size_t>(limits.memory_bytes / kFrameMemory, 1, kFramesPerWrite * limits.in_flight + 1)),
      frames_{std::make_shared<Frame>(compression)} {}

void Compressor::append(std::string_view bytes, Deferred& deferred) {
  while (!bytes.empty()) {
    if (frames_.back()->full()) start_frame(deferred);
    frames_.back()->fill(bytes);
  }
}

void Compressor::start_frame(Deferred& deferred) {
  deferred.emplace_back([frame = frames_.back()] { frame->compress(); });
  if (frames_.size() == max_frames_) write_oldest();
  frames_.push_back(std::make_shared<Frame>(compression_));
}

void Compressor::write_oldest() {
  writer_.append(frames_.front()->take_compressed().view());
  frames_.pop_front();
}

void Compressor::finish() {
  while (!frames_.empty()) write_oldest();
}

size_t Compressor::memory_bytes() const { return max_frames_ * kFrameMemory; }

}  // namespace tenon
