#include "core/base/arena.hpp"

#include <algorithm>

#include "core/base/too_much_text.hpp"

namespace tenon {

void Arena::add_block(size_t count) {
  if (size_ + count > limit_) throw TooMuchText();
  static_cast<void>(blocks_.emplace_back().room(std::max(count, kBlockBytes)));
}

}  // namespace tenon
