#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/join/intervals.hpp"
#include "core/mapping/mapping.hpp"

namespace tenon {

/// The payloads of a small typed lookup, laid out again as columns, each with a dictionary if its values repeat.
///
/// An output then encodes each such value once, and not once for every row that matches it. Row 0 is null in every
/// column, and the others follow by ordinal. Immutable, so any number of threads may read it.
class LookupTable {
 public:
  /// The most that one takes while it is made, for so many ordinals and bytes of records.
  [[nodiscard]] static size_t bytes_for(const BoundLookup& lookup, uint64_t ordinals, size_t record_bytes);

  /// `pages` hold every record of `lookup`, whose ordinals are below `ordinals`.
  LookupTable(const BoundLookup& lookup, std::span<const std::string_view> pages, uint64_t ordinals,
              const Spread& spread);

  [[nodiscard]] const ColumnSet& columns() const { return columns_; }
  /// The row of a payload that lies in its record.
  [[nodiscard]] static uint32_t row_of(std::string_view payload) {
    return static_cast<uint32_t>(ordinal_of({payload.data() - kOrdinalBytes, kOrdinalBytes})) + 1;
  }

  /// Whether the key alone decides, and is a number that is unique and leaves few gaps, as a surrogate key is. Every
  /// match model then gives the same, and a row can be found by its key with no search.
  [[nodiscard]] bool is_numbered() const { return !rows_by_key_.empty(); }
  /// 0 for a key that it lacks.
  [[nodiscard]] uint32_t row_with(int64_t key) const {
    const uint64_t offset = static_cast<uint64_t>(key) - static_cast<uint64_t>(least_key_);
    return rows_by_key_[std::min<uint64_t>(offset, rows_by_key_.size() - 1)];
  }

 private:
  void number(std::span<const Record> records);

  std::vector<ColumnBuffer> buffers_;
  ColumnSet columns_;
  int64_t least_key_ = 0;
  std::vector<uint32_t> rows_by_key_;  // from the least key on, and then a 0
};

}  // namespace tenon
