#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "storage/formats/xlsx/workbook.hpp"

namespace tenon {

/// What a cell holds.
struct CellValue {
  enum class Kind : uint8_t {
    text,        ///< Dates and bools too.
    number,      ///< In its shortest spelling, with a point.
    error,       ///< Such as `#N/A`.
    uncomputed,  ///< A formula that has no stored result, and so no text.
  };

  std::string_view text{};  ///< Padded, unless it is empty.
  Kind kind = Kind::text;

  /// Whether it would leave a line of delimited text blank.
  [[nodiscard]] bool is_blank() const {
    return kind != Kind::uncomputed && text.find_first_not_of(" \t") == std::string_view::npos;
  }
};

/// The letters that name a column, counting from 0.
[[nodiscard]] std::string column_letters(uint32_t column);

/// Goes through the cells of one row at a time. Each thread needs its own.
/// Its calls throw DataError for what does not follow the format.
class CellCursor {
 public:
  /// `place` names the sheet. Both must outlive this.
  CellCursor(CellTables& tables, const std::string& place) : tables_(tables), place_(place), strings_(tables.strings) {}

  /// Overwrites `xml`, which must last while the row is read.
  void start_row(std::span<char> xml, uint64_t number);
  /// Moves to the next cell that the row has, or returns false.
  [[nodiscard]] bool next();

  [[nodiscard]] uint32_t column() const { return columns_ - 1; }
  /// Its text lasts until the next call.
  [[nodiscard]] CellValue value();

  /// After `value`: whether the cell has a formula, and whether the result that is stored for it is 0.
  [[nodiscard]] bool has_formula() const { return has_formula_; }
  [[nodiscard]] bool has_zero_result() const { return has_formula_ && type_ != "b" && stored_.view() == "0"; }

  /// The error for a row whose cells make more text than the cap allows.
  [[nodiscard]] DataError too_long() const;

 private:
  [[nodiscard]] std::string place() const;
  [[noreturn]] void refuse(std::string_view cause) const;
  [[nodiscard]] Shown shown() const;
  [[nodiscard]] CellValue number();
  [[nodiscard]] CellValue iso_time();
  [[nodiscard]] CellValue shared_string();

  const CellTables& tables_;
  const std::string& place_;
  SharedStrings::Cursor strings_;
  ElementParser parser_;
  uint64_t row_ = 0;
  pugi::xml_node next_;
  pugi::xml_node cell_;
  uint32_t columns_ = 0;  ///< Up to and with this cell's.
  std::string_view type_;
  std::string_view style_;
  bool has_formula_ = false;
  Bytes stored_;  ///< The cell's text, as the file has it.
  Bytes spelt_;
};

}  // namespace tenon
