#include "core/flow/row_writer.hpp"

#include "core/rows/cell.hpp"
#include "core/rows/read_column.hpp"
#include "core/value/format.hpp"

namespace tenon {

std::span<const uint32_t> RowWriter::indexes_in(const Batch::Table& table, Selection rows) {
  if (rows.size() == table.indexes.size()) return table.indexes;
  indexes_.resize(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) indexes_[i] = table.indexes[rows[i]];
  return indexes_;
}

template <typename Print>
void RowWriter::add_printed(size_t most_bytes, Print print) {
  if (most_bytes / 2 > allowance_.left())
    throw TooMuchText();  // about half of the room is for quotes, and is not touched
  if (printed_count_ == printed_.size()) printed_.emplace_back();
  ColumnBuffer& cells = printed_[printed_count_++];
  cells.keep_first(0);
  print(cells);
  allowance_.spend(cells.values.size());
  size_ += cells.values.size() + cells.size();
  cells_.push_back({cells.values.data(), cells.starts.data(), numbers_.data(), 1, 1, 1});
}

void RowWriter::add_computed(std::span<const Value> values, Kind kind, Selection rows) {
  size_t size = kind == Kind::text ? 0 : rows.size() * kMaxFormattedBytes;
  for (size_t i = 0; kind == Kind::text && i < rows.size(); ++i) size += max_cell_bytes(values[rows[i]].text().size());
  add_printed(size, [&](ColumnBuffer& cells) {
    cells.add(rows.size(), size, [=](char* out, size_t index) {
      const Value& value = values[rows[index]];
      if (value.is_null()) return out;
      return kind == Kind::text ? write_cell(out, value.text()) : format_value(out, value, kind);
    });
  });
}

void RowWriter::add_copied(const ColumnRun& run, const Batch& batch, Selection rows) {
  const Batch::Table& table = batch.tables[run.table];
  if (table.rows == nullptr) {
    const std::span<const uint32_t> indexes = indexes_in(table, rows);
    for (uint32_t column = run.first; column < run.last; ++column) {
      table.locate(column, indexes, raws_);
      add_printed(max_cell_bytes(total_size(raws_)),
                  [&](ColumnBuffer& cells) { print_cells(table.coding(column), raws_, cells); });
    }
    return;
  }
  const Cells& cells =
      cells_.emplace_back(Cells{table.rows->text.data(), table.rows->starts.data() + run.first, table.indexes.data(),
                                static_cast<uint32_t>(table.rows->width), run.last - run.first, 0});
  size_t size = 0;
  for (const uint32_t row : rows) {
    const uint32_t* const start = cells.starts + size_t{cells.indexes[row]} * cells.stride;
    size += start[cells.span] - start[0];
  }
  size_ += size;
}

void RowWriter::write(const BoundOutput& output, std::span<const Piece> pieces, Computed computed, const Batch& batch,
                      Selection rows, Bytes& out, std::vector<uint32_t>* ends) {
  if (rows.empty()) return;
  numbers_.resize(batch.size());
  for (uint32_t i = 0; i < rows.size(); ++i) numbers_[rows[i]] = i;
  cells_.clear();
  printed_count_ = 0;
  size_ = rows.size();
  for (const Piece& piece : pieces) {
    if (piece.computed) {
      add_computed(computed[*piece.computed], output.computed[*piece.computed].expression.type().kind, rows);
    } else {
      add_copied(piece.run, batch, rows);
    }
  }

  allowance_.spend(size_);
  char* end = out.room(size_);
  for (const uint32_t row : rows) {
    for (const Cells& cells : cells_) {
      const uint32_t* const start = cells.starts + size_t{cells.indexes[row]} * cells.stride;
      end = copy_padded(end, {cells.text + start[0], start[cells.span] - start[0] + cells.gap});
      end[-1] = ',';
    }
    if (cells_.empty()) ++end;
    end[-1] = '\n';
    if (ends != nullptr) ends->push_back(static_cast<uint32_t>(end - out.data()));
  }
  out.end_at(end);
}

void RowWriter::write(const BoundOutput& output, Computed computed, const Batch& batch, Selection rows,
                      ColumnWriter& columns, Parcel& out) {
  if (rows.empty()) return;
  columns.start();
  size_t column = 0;
  for (const Piece& piece : output.pieces) {
    if (piece.computed) {
      columns.store(computed[*piece.computed], rows, column++, out, allowance_);
      continue;
    }
    const Batch::Table& table = batch.tables[piece.run.table];
    const std::span<const uint32_t> indexes = indexes_in(table, rows);
    for (uint32_t from = piece.run.first; from < piece.run.last; ++from) {
      columns.copy(table, from, indexes, column++, out, allowance_);
    }
  }
  columns.finish(rows.size(), out);
}

}  // namespace tenon
