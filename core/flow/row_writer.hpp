#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/join/batch.hpp"
#include "core/rows/column_writer.hpp"

namespace tenon {

/// Puts the pieces of an output's rows together, as canonical text or as typed columns.
class RowWriter {
 public:
  /// The values of an output's computed columns.
  using Computed = std::span<const std::span<const Value>>;

  /// Allows the calls of `write` that follow this many bytes in all. Past that they throw TooMuchText.
  void allow(size_t bytes) { allowance_ = Allowance(bytes); }

  /// Appends a line for each of `rows`. With `ends`, also notes where each line ends.
  void write(const BoundOutput& output, std::span<const Piece> pieces, Computed computed, const Batch& batch,
             Selection rows, Bytes& out, std::vector<uint32_t>* ends = nullptr);
  /// Appends `rows` to the columns of a parcel, which are of unequal lengths if it throws.
  void write(const BoundOutput& output, Computed computed, const Batch& batch, Selection rows, ColumnWriter& columns,
             Parcel& out);

 private:
  /// Where a piece's cells lie: `starts[index * stride]` up to `starts[index * stride + span]`.
  struct Cells {
    const char* text;
    const uint32_t* starts;
    const uint32_t* indexes;
    uint32_t stride;
    uint32_t span;
    uint32_t gap;  ///< 1 where that leaves out the separator after them.
  };

  /// Lists cells that `print` is to make for the rows that are being written.
  template <typename Print>
  void add_printed(size_t most_bytes, Print print);
  void add_computed(std::span<const Value> values, Kind kind, Selection rows);
  void add_copied(const ColumnRun& run, const Batch& batch, Selection rows);
  [[nodiscard]] std::span<const uint32_t> indexes_in(const Batch::Table& table, Selection rows);

  Allowance allowance_{0};
  std::vector<Cells> cells_;
  std::vector<ColumnBuffer> printed_;
  size_t printed_count_ = 0;
  size_t size_ = 0;                // of the lines
  std::vector<uint32_t> numbers_;  // by row of the batch: its number among those that are being written
  std::vector<uint32_t> indexes_;
  std::vector<Raw> raws_;
};

}  // namespace tenon
