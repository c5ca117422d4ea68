#pragma once

#include <bit>
#include <memory>
#include <type_traits>
#include <vector>

#include "core/base/codec.hpp"
#include "storage/scratch/scratch.hpp"

namespace tenon {

template <typename Entry>
class PageCursor;

/// A list that describes pages of a Scratch, and is itself kept there, so that its length costs almost no memory.
///
/// Only the last few entries are held. Each full block of them becomes a page, which another such list finds again.
template <typename Entry>
class PageList {
  static_assert(std::is_trivially_copyable_v<Entry>);

 public:
  explicit PageList(Scratch& scratch) : scratch_(&scratch) {}

  /// One thread at a time, before the Scratch is sealed.
  void add(const Entry& entry) {
    if (last_.size() == kBlockEntries) {
      if (!blocks_) blocks_ = std::make_unique<PageList<PageId>>(*scratch_);
      const auto* const bytes = static_cast<const char*>(static_cast<const void*>(last_.data()));
      blocks_->add(scratch_->put({bytes, kBlockEntries * sizeof entry}));
      last_.clear();
    }
    last_.push_back(entry);
    ++size_;
  }

  [[nodiscard]] size_t size() const { return size_; }

 private:
  friend class PageCursor<Entry>;

  static constexpr size_t kBlockBytes = 512;  // thousands of lists may be open at once
  static constexpr size_t kBlockEntries = std::bit_floor(kBlockBytes / sizeof(Entry));

  Scratch* scratch_;
  std::unique_ptr<PageList<PageId>> blocks_;
  std::vector<Entry> last_;
  size_t size_ = 0;
};

/// Reads a PageList once its Scratch is sealed, fastest in order. Each thread needs its own.
template <typename Entry>
class PageCursor {
 public:
  explicit PageCursor(const PageList<Entry>& list) : list_(&list) {}

  [[nodiscard]] Entry operator[](size_t index) {
    constexpr size_t kBlockEntries = PageList<Entry>::kBlockEntries;
    const size_t stored = list_->size_ - list_->last_.size();
    if (index >= stored) return list_->last_[index - stored];
    if (block_.empty() || index / kBlockEntries != block_number_) {
      if (!blocks_) blocks_ = std::make_unique<PageCursor<PageId>>(*list_->blocks_);
      block_.clear();
      block_number_ = index / kBlockEntries;
      list_->scratch_->read((*blocks_)[block_number_], block_);
    }
    const char* in = block_.data() + index % kBlockEntries * sizeof(Entry);
    return get_fixed<Entry>(in);
  }

 private:
  const PageList<Entry>* list_;
  std::unique_ptr<PageCursor<PageId>> blocks_;
  Bytes block_;
  size_t block_number_ = 0;
};

}  // namespace tenon
