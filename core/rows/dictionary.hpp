#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/rows/column.hpp"

namespace tenon {

/// The distinct values of a column, in order of their first use.
class Dictionary {
 public:
  using Code = uint16_t;

  /// For values of one `width`, or 0 where they vary. It keeps within `memory_bytes`.
  Dictionary(size_t width, size_t memory_bytes);

  [[nodiscard]] size_t memory_bytes() const;
  [[nodiscard]] size_t size() const { return size_; }
  /// Padded, and as Parquet's plain encoding has them: where values vary, each follows its 32-bit length.
  [[nodiscard]] std::string_view entries() const { return entries_.view(); }
  [[nodiscard]] std::string_view entry(Code code) const;
  /// An entry without its length.
  [[nodiscard]] Raw value(Code code) const;

  /// Appends the code of each of the first `rows` values that is not null. It stops at one that it has no room for, and
  /// returns how many rows came before that. The codes do not depend on whether the view has a dictionary of its own.
  [[nodiscard]] size_t encode(const ColumnView& view, size_t rows, std::vector<Code>& codes);
  void clear();

 private:
  /// The code plus one, or 0 if there is no room.
  template <typename Word>
  [[nodiscard]] Code find_word(Word word);
  [[nodiscard]] Code find(Raw value);
  [[nodiscard]] Code insert(Raw value, Code& slot);
  void make_slots();
  template <typename Matches>
  [[nodiscard]] Code& slot_for(uint64_t hash, Matches matches);

  size_t width_;
  size_t most_entries_;
  size_t most_bytes_;
  size_t size_ = 0;
  Bytes entries_;
  std::vector<uint32_t> starts_{0};  // of the entries, where they vary
  std::vector<Code> slots_;          // each a code plus one

  // A source's dictionary, and for each of its entries that has been met, the code here plus one.
  std::weak_ptr<const ColumnBuffer> source_;
  std::vector<Code> recoded_;
};

}  // namespace tenon
