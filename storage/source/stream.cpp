#include "storage/source/stream.hpp"

namespace tenon {

size_t Lookahead::read_source(std::span<char> buffer) {
  const size_t count = source_ ? source_->read(buffer) : 0;
  if (count == 0) source_.reset();
  return count;
}

size_t Lookahead::read(std::span<char> buffer) {
  if (taken_ == ahead_.size()) return read_source(buffer);
  const size_t count = ahead_.copy(buffer.data(), buffer.size(), taken_);
  taken_ += count;
  return count;
}

std::string_view Lookahead::peek(size_t count) {
  if (source_ && ahead_.size() - taken_ < count) {
    ahead_.erase(0, std::exchange(taken_, 0));
    size_t size = ahead_.size();
    ahead_.resize(count);
    while (source_ && size < count) size += read_source(std::span(ahead_).subspan(size));
    ahead_.resize(size);
  }
  return std::string_view{ahead_}.substr(taken_, count);
}

void Lookahead::put_back(std::string_view bytes) {
  if (bytes.size() <= taken_) {
    taken_ -= bytes.size();
    bytes.copy(&ahead_[taken_], bytes.size());
  } else {
    ahead_.replace(0, std::exchange(taken_, 0), bytes);
  }
}

}  // namespace tenon
