#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "core/base/deferred.hpp"
#include "storage/sink/destination.hpp"
#include "storage/sink/sink.hpp"

namespace tenon {

/// The base of every sink that appends bytes to a file, a pipe or a device, and puts that file in place.
///
/// A small output is written as it comes. The rest of a large one goes through a ring that another thread empties, so
/// that the join never waits for a disk that keeps up. That thread bypasses the page cache: these bytes must reach the
/// disk anyway, and caching them would cost more than making them did.
///
/// A file that tenon made gets every byte in order through one descriptor, which is all that some mounts allow.
class FileSink : public Sink {
 public:
  FileSink(const OutputSpec& output, const Job& job, const WriteLimits& limits);
  FileSink(const FileSink&) = delete;
  FileSink& operator=(const FileSink&) = delete;
  ~FileSink() override;

  /// Called in order, by one thread at a time. `bytes` need last only for the call.
  void append(std::string_view bytes);
  /// The same, but leaves the copying to a deferred task. `bytes` must last until that has run.
  void append_later(std::string_view bytes, Deferred& deferred);

  void prepare() override;
  [[nodiscard]] std::shared_ptr<Pending> pending() final { return is_stream() ? nullptr : destination_; }
  [[nodiscard]] size_t memory_bytes() const override { return ring_bytes_; }

 protected:
  [[nodiscard]] bool is_stream() const { return destination_->is_stream(); }
  /// After a failure, writes to a stream what `append` was given, as far as the stream takes it.
  void salvage() noexcept;

 private:
  class Ring;

  std::shared_ptr<Destination> destination_;
  size_t ring_bytes_;
  uint64_t written_ = 0;  // before the ring was started
  std::unique_ptr<Ring> ring_;
};

}  // namespace tenon
