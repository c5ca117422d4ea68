#pragma once

#include <cstddef>
#include <string_view>

#include "core/base/bytes.hpp"
#include "storage/scratch/page_list.hpp"

namespace tenon {

/// Rows that wait for a connection, or have made way on one. All are appended, and then all are read, in order.
///
/// More than a page goes to scratch.
class RowSpool {
 public:
  /// Its pages, and the buffers of one table of scratch.
  static constexpr size_t kMemoryBytes = 1280 * kKiB;

  explicit RowSpool(ScratchSpace& space) : scratch_(space) {}

  /// `rows` will stay together.
  void append(std::string_view rows);
  /// Replaces `page` by the next rows. Returns false at the end.
  [[nodiscard]] bool next(Bytes& page);

 private:
  Scratch scratch_;
  PageList<PageId> pages_{scratch_};
  PageCursor<PageId> cursor_{pages_};
  size_t pages_read_ = 0;
  Bytes last_page_;
};

}  // namespace tenon
