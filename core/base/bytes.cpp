#include "core/base/bytes.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>

namespace tenon {

void Bytes::Free::operator()(char* data) const { std::free(data); }

// realloc moves a large buffer by remapping it, so growth never holds two copies.
void Bytes::grow(size_t size) {
  const size_t capacity = std::max(size + 1, capacity_ + capacity_ / 2);
  char* const old = data_.release();
  char* const grown = static_cast<char*>(std::realloc(old, capacity + kPadding));
  data_.reset(grown != nullptr ? grown : old);
  if (grown == nullptr) throw std::bad_alloc();
  capacity_ = capacity;
}

}  // namespace tenon
