#pragma once

#include <string_view>

#include "core/base/bytes.hpp"
#include "core/base/deferred.hpp"
#include "storage/file/file.hpp"
#include "storage/sink/sink.hpp"

namespace tenon {

/// Appends bytes to an output's file, which may be a pipe or a device, and makes them durable.
class FileWriter {
 public:
  /// `file` must outlive the writer.
  FileWriter(File& file, const WriteLimits& limits);

  /// Called in order, by one thread at a time. `bytes` need last only for the call.
  void append(std::string_view bytes, Deferred& deferred);

  /// Writes what is left and syncs it. Every deferred task has run by then.
  void finish();

  [[nodiscard]] size_t memory_bytes() const { return buffer_bytes_; }

 private:
  void flush();

  File& file_;
  size_t buffer_bytes_;
  Bytes buffer_;
};

}  // namespace tenon
