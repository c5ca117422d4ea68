#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/rows/coding.hpp"

// Typed columns, laid out as Arrow lays them out, except that whether a value is present takes a byte.

namespace tenon {

/// The padded bytes of one value, as its Coding has them. Null has no address, and so differs from empty text.
using Raw = std::string_view;

[[nodiscard]] inline bool is_null(Raw raw) { return raw.data() == nullptr; }

struct ColumnBuffer;

/// Some rows of a column that something else holds. By default every row is null.
struct ColumnView {
  uint32_t width = 0;                ///< Of a value; 0 where they vary.
  const char* values = nullptr;      ///< Padded. A null takes the room of a value where that is fixed, and else none.
  const uint32_t* starts = nullptr;  ///< Where values vary: the offset of each, and then of their end.
  const uint8_t* present = nullptr;  ///< For each row, 1, or 0 for null. Absent where no row is null.
  /// If it is set, `values` are 32-bit indexes into it. It has at least one entry, and no null.
  std::shared_ptr<const ColumnBuffer> dictionary{};

  [[nodiscard]] const uint32_t* codes() const { return reinterpret_cast<const uint32_t*>(values); }
  /// The rows from `first` on.
  [[nodiscard]] ColumnView from(size_t first) const;
  /// What the first `count` rows would take with no dictionary.
  [[nodiscard]] size_t value_bytes(size_t count) const;

  /// Sets `raws` to the values of `rows`, or of as many rows from the first.
  void locate(std::span<const uint32_t> rows, std::span<Raw> raws) const;
  void locate(std::span<Raw> raws) const;
};

/// A column that is being built. The members mean what they do in a ColumnView.
struct ColumnBuffer {
  uint32_t width = 0;
  Bytes values;
  std::vector<uint32_t> starts{0};
  std::vector<uint8_t> present;
  bool has_nulls = false;
  std::shared_ptr<const ColumnBuffer> dictionary{};

  [[nodiscard]] size_t size() const { return present.size(); }
  [[nodiscard]] size_t bytes() const { return values.size() + starts.size() * sizeof(uint32_t) + present.size(); }
  [[nodiscard]] size_t capacity() const {
    return values.capacity() + starts.capacity() * sizeof(uint32_t) + present.capacity();
  }
  [[nodiscard]] ColumnView view() const;

  /// Appends `count` rows, whose values take at most `most_bytes` together if they vary. `write(out, index)` writes one
  /// and returns its end, or null for a null. It may overwrite `kPadding` beyond that.
  template <typename Write>
  void add(size_t count, size_t most_bytes, Write write) {
    const size_t first = size();
    present.resize(first + count);
    if (width == 0) starts.resize(first + count + 1);
    uint8_t* const flags = present.data() + first;
    uint32_t* const ends = width == 0 ? starts.data() + first + 1 : nullptr;
    char* out = values.room(width == 0 ? most_bytes : count * width);
    const char* const origin = values.data();
    const size_t step = width;
    bool any_null = false;
    for (size_t index = 0; index < count; ++index) {
      char* const end = write(out, index);
      flags[index] = static_cast<uint8_t>(end != nullptr);
      any_null |= end == nullptr;
      out = end != nullptr ? end : out + step;
      if (ends != nullptr) ends[index] = static_cast<uint32_t>(out - origin);
    }
    values.end_at(out);
    has_nulls |= any_null;
  }

  /// Appends values of its own width. It must have no dictionary.
  void append(std::span<const Raw> raws);
  /// Appends rows of a view that has its width, and its dictionary unless this is empty.
  void append(const ColumnView& view, std::span<const uint32_t> rows);
  /// Replaces the codes by their values.
  void drop_dictionary();
  void keep_first(size_t rows);
};

/// The rows of a chunk, column by column.
struct ColumnSet {
  size_t rows = 0;
  size_t bytes = 0;  ///< Of all their values.
  std::span<const Coding> codings;
  std::vector<ColumnView> views;
  std::vector<std::shared_ptr<const void>> owners;  ///< What the views point into.
};

/// Rows on their way from one worker to one output: canonical text, or else columns.
struct Parcel {
  Bytes text;
  std::vector<ColumnBuffer> columns{};
  size_t rows = 0;  ///< Of the columns.

  [[nodiscard]] bool empty() const { return text.empty() && rows == 0; }
  [[nodiscard]] size_t bytes() const;
  [[nodiscard]] size_t capacity() const;
  /// Keeps its memory, unless most of a column's was idle: their high-water marks could add up to many parcels.
  void clear();
};

[[nodiscard]] size_t total_size(std::span<const Raw> raws);

}  // namespace tenon
