#pragma once

#include <cstddef>
#include <memory>

namespace tenon {

/// A large zero-filled block straight from the system, padded like Bytes, and on huge pages where it spans any.
///
/// Only the pages that are touched become resident, and all go back when it is destroyed, which malloc cannot promise.
class Mapped {
 public:
  Mapped() = default;
  explicit Mapped(size_t size);

  [[nodiscard]] char* data() const { return data_.get(); }
  [[nodiscard]] size_t size() const { return data_ ? data_.get_deleter().size : 0; }

  template <typename T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(static_cast<void*>(data_.get()));
  }

  /// Replaces the block, and loses its contents, if it is smaller than `size`.
  void ensure(size_t size);

 private:
  struct Unmap {
    size_t size;
    void operator()(char* data) const;
  };
  std::unique_ptr<char, Unmap> data_;
};

}  // namespace tenon
