#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/arena.hpp"
#include "core/rows/column.hpp"
#include "core/rows/rows.hpp"

namespace tenon {

/// How a row of typed values is packed into one run of bytes, so that it can be indexed, spilled and found as a whole.
///
/// A packed row is a bit that tells whether it is long and one for each value that is present, then the values of fixed
/// width, then where each of the others ends, and then those. An end takes one byte, or four in a long row.
class Packing {
 public:
  explicit Packing(std::vector<Coding> codings);

  [[nodiscard]] std::span<const Coding> codings() const { return codings_; }
  /// The size of a row that is null in every column, all of whose bytes are zero.
  [[nodiscard]] size_t least_bytes() const { return fixed_bytes_ + varying_; }

  /// Packs `rows` of the given columns, one after another, and sets `packed` to where each lies in `bytes`.
  void pack(std::span<const ColumnView* const> columns, std::span<const uint32_t> rows, Bytes& bytes,
            std::vector<std::string_view>& packed) const;
  /// Sets `raws[i]` to a column's value in `packed[rows[i]]`.
  void locate(size_t column, const std::string_view* packed, std::span<const uint32_t> rows, std::span<Raw> raws) const;
  /// Appends those values to `out` instead, for a column whose values fit in a word.
  void unpack_words(size_t column, const std::string_view* packed, std::span<const uint32_t> rows,
                    ColumnBuffer& out) const;

 private:
  std::vector<Coding> codings_;
  std::vector<uint32_t> places_;  // by column: the offset of its value, or its number among those that vary
  size_t flag_bytes_;
  size_t fixed_bytes_;  // with the flags
  size_t varying_ = 0;
};

/// The rows of one table, in whichever of three forms they have. It owns nothing.
struct TableRows {
  const Rows* rows = nullptr;          ///< Text,
  const ColumnSet* columns = nullptr;  ///< or typed columns,
  const Packing* packing = nullptr;    ///< or the typed rows of a lookup.
  const std::string_view* packed = nullptr;

  [[nodiscard]] Coding coding(size_t column) const;
  /// Sets `raws` to a column's values in `indexes`.
  void locate(size_t column, std::span<const uint32_t> indexes, std::vector<Raw>& raws) const;
  /// The text of one value, as a message shows it.
  [[nodiscard]] std::string_view text(size_t column, uint32_t index, Arena& arena) const;
};

}  // namespace tenon
