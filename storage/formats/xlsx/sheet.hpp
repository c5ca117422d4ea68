#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "storage/formats/xlsx/workbook.hpp"
#include "tenon/job.hpp"

namespace tenon {

/// The rows that a sheet's XML has, with their numbers. It leaves out most rows that are empty.
class SheetRows {
 public:
  /// `workbook` must outlive this.
  SheetRows(Workbook& workbook, size_t sheet) : elements_(workbook.rows_of(sheet)) {}

  /// Moves to the next row, or returns false. Throws DataError.
  [[nodiscard]] bool next();
  /// It lasts until the next row.
  [[nodiscard]] std::span<char> xml() const { return xml_; }
  /// From 1.
  [[nodiscard]] uint64_t number() const { return number_; }
  /// The file and the sheet, as a message names them.
  [[nodiscard]] const std::string& place() const { return elements_.place(); }

 private:
  Elements elements_;
  std::span<char> xml_;
  uint64_t number_ = 0;
};

/// The sheet of this name, or with none the only one that has data. Throws DataError that lists the others.
[[nodiscard]] size_t choose_sheet(Workbook& workbook, const std::string& name);

struct SheetHeader {
  std::vector<std::string> names;
  uint32_t first_column = 0;  ///< That of the first name. A table need not begin in column A.
  uint64_t first_row = 1;     ///< Where its rows begin.
  std::string title{};        ///< What the ledger should say of any title above it.
  /// The columns whose formulas were computed. Libraries that cannot compute, such as XlsxWriter, store 0 for a
  /// formula, and ask for the workbook to be computed when it is opened. In any other column of such a workbook, 0 is
  /// no result.
  std::set<uint32_t> with_results{};
};

/// Finds the header as it would be found if the sheet were saved as CSV. Throws DataError, such as EmptyFile.
[[nodiscard]] SheetHeader read_sheet_header(Workbook& workbook, size_t sheet, const Dialect& dialect);

/// The number of the row at which the last `count` rows that are not blank begin. It reads the whole sheet.
[[nodiscard]] uint64_t find_footer(Workbook& workbook, size_t sheet, size_t count);

}  // namespace tenon
