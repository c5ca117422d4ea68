#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

namespace tenon {

inline constexpr size_t kKiB = 1024;
inline constexpr size_t kMiB = 1024 * kKiB;

/// Bytes past the end of every buffer that may be read or overwritten, so that loops work in whole vectors.
inline constexpr size_t kPadding = 64;

/// Copies in whole vectors and returns the end of the copy. Both sides need `kPadding`, and must not overlap.
inline char* copy_padded(char* to, std::string_view from) {
  using Vector = char __attribute__((vector_size(16)));
  size_t done = 0;
  do {
    // Loaded before they are stored, as the padding of `from` may run into `to` where both are in one arena.
    Vector first;
    Vector second;
    std::memcpy(&first, from.data() + done, sizeof first);
    std::memcpy(&second, from.data() + done + sizeof first, sizeof second);
    std::memcpy(to + done, &first, sizeof first);
    std::memcpy(to + done + sizeof first, &second, sizeof second);
    done += sizeof first + sizeof second;
  } while (done < from.size());
  return to + from.size();
}

/// A growable buffer that is never zero-filled and always has `kPadding` after its capacity.
class Bytes {
 public:
  Bytes() = default;
  Bytes(Bytes&& other) noexcept { swap(other); }
  Bytes& operator=(Bytes&& other) noexcept {
    swap(other);
    return *this;
  }
  Bytes(const Bytes&) = delete;
  Bytes& operator=(const Bytes&) = delete;
  ~Bytes() = default;

  [[nodiscard]] char* data() { return data_.get(); }
  [[nodiscard]] const char* data() const { return data_.get(); }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] size_t capacity() const { return capacity_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::string_view view() const { return {data_.get(), size_}; }

  /// Makes room for `count` more bytes and returns where they go. `end_at` then claims those that were written.
  [[nodiscard]] char* room(size_t count) {
    if (size_ + count >= capacity_) grow(size_ + count);
    return data_.get() + size_;
  }
  void end_at(const char* end) { size_ = static_cast<size_t>(end - data_.get()); }

  void append(std::string_view text) {
    text.copy(room(text.size()), text.size());
    size_ += text.size();
  }
  void push_back(char byte) {
    *room(1) = byte;
    ++size_;
  }
  /// Keeps the bytes that are there; any new ones are unspecified.
  void resize(size_t size) {
    if (size >= capacity_) grow(size);
    size_ = size;
  }
  void clear() { size_ = 0; }
  void swap(Bytes& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

 private:
  struct Free {
    void operator()(char* data) const;
  };
  void grow(size_t size);

  std::unique_ptr<char, Free> data_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace tenon
