#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/base/bytes.hpp"

namespace tenon {

/// Holds the text that one batch computes. What it hands out is padded, and stays put until `clear`.
class Arena {
 public:
  Arena() = default;
  /// `allocate` then throws SystemError rather than hand out more than `limit` bytes between two calls of `clear`.
  explicit Arena(size_t limit) : limit_(limit) {}

  [[nodiscard]] char* allocate(size_t count) {
    if (blocks_.empty() || blocks_.back().size() + count >= blocks_.back().capacity()) {
      add_block(count);
    }
    Bytes& block = blocks_.back();
    char* const start = block.data() + block.size();
    block.end_at(start + count);
    size_ += count;
    return start;
  }

  [[nodiscard]] std::string_view copy(std::string_view text) {
    char* const start = allocate(text.size());
    text.copy(start, text.size());
    return {start, text.size()};
  }

  /// Bytes handed out since `clear`.
  [[nodiscard]] size_t size() const { return size_; }

  void clear() {
    if (blocks_.size() > 1) blocks_.resize(1);
    if (!blocks_.empty()) blocks_.front().clear();
    size_ = 0;
  }

 private:
  static constexpr size_t kBlockBytes = 32 * kKiB;  // one block serves a typical batch

  void add_block(size_t count);

  size_t limit_ = SIZE_MAX;
  std::vector<Bytes> blocks_;
  size_t size_ = 0;
};

}  // namespace tenon
