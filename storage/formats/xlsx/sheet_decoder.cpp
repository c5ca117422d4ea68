#include "storage/formats/xlsx/sheet_decoder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/names.hpp"
#include "core/rows/cell.hpp"
#include "storage/file/transcoder.hpp"
#include "storage/formats/xlsx/cells.hpp"
#include "storage/source/number_cell.hpp"

namespace tenon {
namespace {

/// The first cell that makes a row malformed.
struct CellFault {
  enum class Cause : uint8_t { error, uncomputed, unnamed };

  Cause cause;
  std::string cell;    ///< Such as `B7`.
  std::string column;  ///< Quoted, as is the next.
  std::string value;

  [[nodiscard]] std::string explain(uint64_t title_rows) const {
    if (cause == Cause::unnamed) {
      return fmt::format("cell {} holds {}, but its column has no name. Name every column from A on with `names`{}.",
                         cell, value, title_rows == 0 ? "" : fmt::format(", and set `skip = {}`", title_rows));
    }
    if (cause == Cause::uncomputed) {
      return fmt::format(
          "column {}: the formula in cell {} has no stored result. Open the workbook in a spreadsheet program, "
          "recalculate it, and save it.",
          column, cell);
    }
    return fmt::format("column {}: cell {} holds the error {}. Mend it, or list that error in `null`.", column, cell,
                       value);
  }
};

class SheetDecoder {
 public:
  SheetDecoder(const SheetLayout& layout, Chunk& chunk)
      : layout_(layout), chunk_(chunk), cells_(*layout.tables, layout.place) {}

  /// Appends the row, and returns true, unless it is blank.
  bool add_row(std::span<char> xml, uint64_t number) {
    Rows& rows = chunk_.rows;
    const size_t row = rows.size();
    bool blank = true;
    number_ = number;
    written_ = 0;
    fault_.reset();
    for (cells_.start_row(xml, number); cells_.next();) {
      const bool wanted = field() < rows.width ? layout_.used[field()] : !layout_.ignores_unnamed;
      if (!wanted && !blank) continue;
      const CellValue value = cells_.value();
      blank = blank && value.is_blank();
      if (wanted) add_cell(value);
    }
    if (blank) {
      rows.keep_first(row);
      return false;
    }
    while (written_ < rows.width) rows.end_cell(written_++);
    if (fault_) {
      chunk_.malformed.push_back(static_cast<uint32_t>(row));
      faults_.push_back(std::move(*fault_));
    }
    return true;
  }

  [[nodiscard]] std::vector<CellFault> take_faults() { return std::move(faults_); }

 private:
  /// Which name the cell is under. Left of the first, it wraps to a number past the last.
  [[nodiscard]] uint32_t field() const { return cells_.column() - layout_.first_column; }

  void add_cell(const CellValue& value) {
    Rows& rows = chunk_.rows;
    const uint32_t column = field();
    const bool uncomputed =
        value.kind == CellValue::Kind::uncomputed || (layout_.tables->asks_to_compute && cells_.has_zero_result() &&
                                                      !layout_.with_results.contains(cells_.column()));
    if (!uncomputed && (value.text.empty() || std::ranges::count(layout_.nulls, value.text) != 0)) return;
    if (column >= rows.width) {
      if (!value.is_blank()) note(CellFault::Cause::unnamed, value);
      return;
    }
    if (uncomputed) return note(CellFault::Cause::uncomputed, value);
    if (value.kind == CellValue::Kind::error) note(CellFault::Cause::error, value);

    while (written_ < column) rows.end_cell(written_++);
    char* const out = rows.text.room(max_cell_bytes(value.text.size()));
    rows.text.end_at(value.kind == CellValue::Kind::number ? write_number_cell(out, value.text, layout_.decimal_mark)
                                                           : write_cell(out, value.text));
    rows.end_cell(written_++);
    if (rows.text.size() > layout_.most_text_bytes) throw cells_.too_long();
  }

  void note(CellFault::Cause cause, const CellValue& value) {
    if (fault_) return;
    const uint32_t column = field();
    fault_ = {.cause = cause,
              .cell = column_letters(cells_.column()) + std::to_string(number_),
              .column = column < layout_.names.size() ? quote(layout_.names[column]) : "",
              .value = quote(value.text)};
  }

  const SheetLayout& layout_;
  Chunk& chunk_;
  CellCursor cells_;
  uint64_t number_ = 0;
  size_t written_ = 0;  ///< Cells of this row.
  std::optional<CellFault> fault_;
  std::vector<CellFault> faults_;
};

}  // namespace

void decode_sheet_rows(const SheetChunk& work, Chunk& chunk) {
  const SheetLayout& layout = *work.layout;
  chunk.start_decoding();
  chunk.rows.reset(layout.names.size());
  SheetDecoder decoder(layout, chunk);
  size_t begin = 0;
  for (const auto& [number, end] : work.rows) {
    if (decoder.add_row({chunk.raw.data() + begin, end - begin}, number)) {
      chunk.origins.push_back({.line = number - work.first_row});
    }
    begin = end;
  }
  if (!is_valid_utf8(chunk.rows.text.view())) {
    size_t row = 0;
    while (is_valid_utf8(chunk.rows.row(row))) ++row;
    throw damaged_workbook(fmt::format("{}, row {}", layout.place, work.first_row + chunk.origins[row].line),
                           "its text is not valid UTF-8");
  }
  chunk.raw.clear();  // so that a row's `_raw` is its cells
  chunk.lines = work.rows.back().number + 1 - work.first_row;
  chunk.blank_lines = chunk.lines - chunk.rows.size();
  chunk.explain = [faults = decoder.take_faults(), title_rows = layout.title_rows](
                      const Chunk& /*decoded*/, size_t fault) { return faults[fault].explain(title_rows); };
}

}  // namespace tenon
