#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/rows/table_rows.hpp"

namespace tenon {

/// Fills the typed columns of an output from rows in any form. Each thread needs its own.
///
/// Give every column the same number of rows, and then call `finish`.
class ColumnWriter {
 public:
  /// Messages call the output `name`. The schema and the codings must outlast this.
  ColumnWriter(std::string name, const Schema& schema, std::span<const Coding> codings);

  /// Makes `copy` leave a column empty.
  void leave_out(size_t column) { left_out_[column] = true; }

  /// Appends the values of one column of `table` to `column` of the parcel.
  void copy(const TableRows& table, size_t from, std::span<const uint32_t> indexes, size_t column, Parcel& parcel,
            Allowance& allowance);
  /// The same for the values of an expression.
  void store(std::span<const Value> values, std::span<const uint32_t> rows, size_t column, Parcel& parcel,
             Allowance& allowance);
  /// Counts so many rows into the parcel. Throws DataError for the earliest that has a value that its column cannot
  /// hold exactly.
  void finish(size_t rows, Parcel& parcel);
  /// Forgets the values that `finish` would refuse.
  void start() { misfit_.reset(); }

  /// Turns the parcel's text, if it has any, into columns. Throws as `finish` does.
  void split(Parcel& parcel);

 private:
  struct Misfit {
    size_t row;
    size_t column;
    std::string text;
  };

  ColumnBuffer& column_of(Parcel& parcel, size_t column) const;
  void note(Misfit misfit);

  std::string name_;
  const Schema& schema_;
  std::span<const Coding> codings_;
  std::vector<bool> left_out_;
  std::optional<Misfit> misfit_;
  std::vector<Raw> raws_;
  ColumnBuffer cells_;
  Rows rows_;
  std::vector<uint32_t> indexes_;
};

}  // namespace tenon
