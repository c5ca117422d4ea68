#pragma once

#include <deque>
#include <memory>
#include <string_view>

#include "core/base/deferred.hpp"
#include "storage/file/format.hpp"
#include "storage/sink/file_sink.hpp"

namespace tenon {

/// Cuts bytes into frames of one size, compresses each on its own in a deferred task, and writes them in order.
///
/// When too many frames are outstanding, `append` compresses the oldest itself, or waits for the thread that is
/// doing so. It never waits for a task that has not begun.
class Compressor {
 public:
  /// `writer` must outlive the compressor.
  Compressor(Compression compression, FileSink& writer, const WriteLimits& limits);

  /// Called in order, by one thread at a time.
  void append(std::string_view bytes, Deferred& deferred);

  /// Hands the last frames to the writer.
  void finish();

  [[nodiscard]] size_t memory_bytes() const;

 private:
  class Frame;

  void start_frame(Deferred& deferred);
  void write_oldest();

  Compression compression_;
  FileSink& writer_;
  size_t max_frames_;
  std::deque<std::shared_ptr<Frame>> frames_;  ///< Oldest first. The last is being filled.
};

}  // namespace tenon
