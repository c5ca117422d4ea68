#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/rows/table_rows.hpp"

namespace tenon {

/// Fills the typed columns of an output from rows in any form. Each thread needs its own.
///
/// Give every column the same number of rows, and then call `check`.
class ColumnWriter {
 public:
  /// Messages call the output `name`. The schema and the codings must outlast this.
  ColumnWriter(std::string name, const Schema& schema, std::span<const Coding> codings);

  /// Appends the values of one column of `table` to `column` of the parcel. `indexes` never descend.
  void copy(const TableRows& table, size_t from, std::span<const uint32_t> indexes, size_t column, Parcel& parcel,
            Allowance& allowance);
  /// The same for the values of an expression.
  void store(std::span<const Value> values, std::span<const uint32_t> rows, size_t column, Parcel& parcel,
             Allowance& allowance);
  /// Throws DataError for the earliest row with a value that its column cannot hold exactly.
  void check();
  /// Forgets the values that `check` would refuse.
  void start() { misfit_.reset(); }

  /// Turns the parcel's text, if it has any, into columns. Throws as `check` does.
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
  std::optional<Misfit> misfit_;
  std::vector<Raw> raws_;
  ColumnBuffer cells_;
  Rows rows_;
  std::vector<uint32_t> indexes_;
};

}  // namespace tenon
