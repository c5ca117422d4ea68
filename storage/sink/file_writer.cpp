#include "storage/sink/file_writer.hpp"

#include <algorithm>

namespace tenon {
namespace {

constexpr size_t kBufferBytes = 64 * kKiB;  // beyond this, a system call costs less than a copy

}  // namespace

FileWriter::FileWriter(File& file, const WriteLimits& limits)
    : file_(file), buffer_bytes_(std::min(limits.memory_bytes, kBufferBytes)) {}

void FileWriter::append(std::string_view bytes, Deferred& /*deferred*/) {
  if (buffer_.size() + bytes.size() > buffer_bytes_) flush();
  if (bytes.size() >= buffer_bytes_) {
    file_.write(bytes);
  } else {
    buffer_.append(bytes);
  }
}

void FileWriter::finish() {
  flush();
  file_.sync();
}

void FileWriter::flush() {
  file_.write(buffer_.view());
  buffer_.clear();
}

}  // namespace tenon
