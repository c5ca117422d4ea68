#include "core/rows/column_writer.hpp"

#include <fmt/format.h>

#include <numeric>
#include <utility>

#include "core/base/names.hpp"
#include "core/rows/read_column.hpp"
#include "core/rows/write_column.hpp"
#include "core/value/format.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

/// What a row takes in a column beside the bytes of a value that varies.
size_t row_bytes(const Coding& coding) { return 1 + (coding.width != 0 ? coding.width : sizeof(uint32_t)); }

std::string explain_misfit(const Type& type, const Coding& coding) {
  if (coding.is_decimal()) {
    return fmt::format("decimal({},{}). Give the column a decimal(p,s) in `types`, round it, or write it as text",
                       coding.precision, coding.scale);
  }
  if (!type.stored) return "whole microseconds. Write the column as text";
  return "the type that the column has in its source. Give it a type of tenon's own, such as int or text";
}

}  // namespace

ColumnWriter::ColumnWriter(std::string name, const Schema& schema, std::span<const Coding> codings)
    : name_(std::move(name)), schema_(schema), codings_(codings), left_out_(codings.size()) {}

ColumnBuffer& ColumnWriter::column_of(Parcel& parcel, size_t column) const {
  parcel.columns.resize(codings_.size());
  parcel.columns[column].width = codings_[column].width;
  return parcel.columns[column];
}

void ColumnWriter::copy(const TableRows& table, size_t from, std::span<const uint32_t> indexes, size_t column,
                        Parcel& parcel, Allowance& allowance) {
  if (left_out_[column]) return;
  const Coding coding = table.coding(from);
  const Coding& wanted = codings_[column];
  ColumnBuffer& out = column_of(parcel, column);
  allowance.spend(indexes.size() * row_bytes(wanted));
  if (table.columns != nullptr && coding == wanted) {
    const ColumnView& view = table.columns->views[from];
    size_t bytes = 0;
    for (size_t i = 0; view.starts != nullptr && i < indexes.size(); ++i) {
      bytes += view.starts[indexes[i] + 1] - view.starts[indexes[i]];
    }
    allowance.spend(bytes);
    return out.append(view, indexes);
  }
  if (table.packing != nullptr && coding == wanted && coding.width != 0 && coding.width <= sizeof(uint64_t)) {
    return table.packing->unpack_words(from, table.packed, indexes, out);
  }

  table.locate(from, indexes, raws_);
  if (coding.width == 0) allowance.spend(total_size(raws_));
  if (coding == wanted) return out.append(raws_);
  if (coding.form != Coding::Form::cell) {
    cells_.keep_first(0);
    print_cells(coding, raws_, cells_);
    cells_.view().locate(raws_);
  }
  if (const std::optional<size_t> row = store_cells(raws_, schema_.types[column], wanted, out)) {
    Arena arena;
    note({*row, column, std::string(table.text(from, indexes[*row], arena))});
  }
}

void ColumnWriter::store(std::span<const Value> values, std::span<const uint32_t> rows, size_t column, Parcel& parcel,
                         Allowance& allowance) {
  const Kind kind = schema_.types[column].kind;
  size_t bytes = rows.size() * row_bytes(codings_[column]);
  for (size_t i = 0; kind == Kind::text && i < rows.size(); ++i) bytes += values[rows[i]].text().size();
  allowance.spend(bytes);
  if (const auto row = store_values(values, rows, kind, codings_[column], column_of(parcel, column))) {
    note({*row, column, show_value(values[rows[*row]], kind)});
  }
}

void ColumnWriter::note(Misfit misfit) {
  if (!misfit_ || misfit.row < misfit_->row) misfit_ = std::move(misfit);
}

void ColumnWriter::finish(size_t rows, Parcel& parcel) {
  parcel.rows += rows;
  if (!misfit_) return;
  const size_t column = misfit_->column;
  throw DataError(fmt::format("{}, column {}: {} does not fit in {}.", name_, quote(schema_.names[column]),
                              quote(misfit_->text), explain_misfit(schema_.types[column], codings_[column])));
}

void ColumnWriter::split(Parcel& parcel) {
  if (parcel.text.empty()) return;
  rows_.reset(codings_.size());
  rows_.text.swap(parcel.text);
  rows_.find_cells();
  indexes_.resize(rows_.size());
  std::iota(indexes_.begin(), indexes_.end(), 0);
  Allowance any(SIZE_MAX);
  start();
  parcel.rows = 0;
  for (size_t column = 0; column < codings_.size(); ++column) {
    column_of(parcel, column).keep_first(0);
    copy({.rows = &rows_}, column, indexes_, column, parcel, any);
  }
  finish(indexes_.size(), parcel);
}

}  // namespace tenon
