#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/base/bytes.hpp"
#include "tenon/error.hpp"

namespace tenon {

/// A batch makes more text than one thread may hold. Whoever can, tries again through `fit_rows`.
struct TooMuchText : SystemError {
  TooMuchText()
      : SystemError("the memory cap is too small for the text that this job makes of a row; raise --memory") {}
};

/// The bytes that may still be made of one batch.
class Allowance {
 public:
  explicit Allowance(size_t bytes) : left_(bytes) {}

  [[nodiscard]] size_t left() const { return left_; }
  void spend(size_t bytes) {
    if (bytes > left_) throw TooMuchText();
    left_ -= bytes;
  }

 private:
  size_t left_;
};

/// Calls `attempt` with `count` rows or with `most`, whichever is fewer, and halves `most` each time that it throws
/// TooMuchText. Returns the count that it took. An attempt that throws must have kept nothing.
template <typename Attempt>
size_t fit_rows(size_t count, size_t& most, Attempt attempt) {
  for (;;) {
    count = std::min(count, most);
    try {
      attempt(count);
      return count;
    } catch (const TooMuchText&) {
      if (count == 1) throw;
      most = count / 2;
    }
  }
}

/// Holds the text that one batch computes. What it hands out is padded, and stays put until `clear`.
class Arena {
 public:
  Arena() = default;
  /// `allocate` then throws TooMuchText rather than hand out more than `limit` bytes between two calls of `clear`.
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

  [[gnu::noinline]] void add_block(size_t count) {
    if (size_ + count > limit_) throw TooMuchText();
    static_cast<void>(blocks_.emplace_back().room(std::max(count, kBlockBytes)));
  }

  size_t limit_ = SIZE_MAX;
  std::vector<Bytes> blocks_;
  size_t size_ = 0;
};

}  // namespace tenon
