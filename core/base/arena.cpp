#include "core/base/arena.hpp"

#include <algorithm>

#include "core/base/error.hpp"

namespace tenon {

void Arena::add_block(size_t count) {
  if (size_ + count > limit_) {
    throw SystemError("the memory cap is too small for the text that this job's expressions make; raise --memory");
  }
  static_cast<void>(blocks_.emplace_back().room(std::max(count, kBlockBytes)));
}

}  // namespace tenon
