#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/rows/chunk.hpp"
#include "storage/formats/xlsx/workbook.hpp"
#include "storage/source/alignment.hpp"

namespace tenon {

/// How the rows of one sheet are to be read. It lasts for as long as any of its chunks is in flight.
struct SheetLayout {
  std::string place;
  std::shared_ptr<CellTables> tables;
  std::vector<std::string> names;
  uint32_t first_column = 0;        ///< That of the first name.
  std::vector<bool> used{};         ///< By name. An error in any other does no harm.
  bool ignores_unnamed = false;     ///< Whether a value outside the named columns does none either.
  std::set<uint32_t> with_results;  ///< As in `SheetHeader`.
  uint64_t title_rows = 0;          ///< How many were passed over above the header, unasked.
  std::vector<std::string> nulls;
  char decimal_mark = '.';
  size_t most_text_bytes = 0;  ///< Of a chunk.
  Alignment alignment{};
};

/// What `Reader::next` leaves in `Chunk::work`, beside the XML of the rows in `Chunk::raw`.
struct SheetChunk {
  struct Row {
    uint64_t number = 0;
    size_t end = 0;  ///< Of its XML.
  };

  std::shared_ptr<const SheetLayout> layout;
  uint64_t first_row = 0;  ///< Any between this and the first of `rows` are empty.
  std::vector<Row> rows{};
};

/// Does the work of `Reader::decode`, with the columns in the sheet's order. A malformed row keeps its cells.
void decode_sheet_rows(const SheetChunk& work, Chunk& chunk);

}  // namespace tenon
