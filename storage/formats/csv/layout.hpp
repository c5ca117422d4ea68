#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/rows/chunk.hpp"
#include "core/rows/scan.hpp"
#include "storage/file/transcoder.hpp"
#include "storage/formats/csv/split.hpp"
#include "storage/source/alignment.hpp"
#include "storage/source/stream.hpp"
#include "tenon/job.hpp"

namespace tenon {

/// How the rows of one delimited file are to be read.
struct Layout {
  Grammar syntax;
  std::vector<std::string> names;  ///< In the file's own order.
  size_t width = 0;                ///< Fields in a row: one for each name, then any unnamed ones, which must be empty.
  Alignment alignment;
  std::vector<std::string> nulls;
  bool keeps_empty_text = true;  ///< Whether `""` is empty text, and not null.
  bool doubts_quotes =
      false;                 ///< Whether a row that reads as soundly with `quote = false`, but not alike, is malformed.
  std::string encoding;      ///< What the file was converted from; empty for UTF-8.
  uint64_t first_line = 1;   ///< Where its rows begin.
  uint64_t rows_offset = 0;  ///< The same in bytes, unless it was converted.
  /// The text above its rows, with any byte-order mark, for a rewrite to copy. Absent where it is too long to hold.
  std::optional<std::string> preamble;
  std::string line_end = "\n";  ///< That of its first line.
  bool has_footer = false;
  std::string title;  ///< For the ledger: which lines were taken for a title, if any were.

  bool operator==(const Layout&) const = default;

  /// Whether two stray quotes may have made one row of several.
  [[nodiscard]] bool hides_rows(std::string_view row) const {
    return doubts_quotes && could_be_several_rows(row, syntax, names.size(), width);
  }

  /// Whether a field has an escape that Spark would have meant as text, and PostgreSQL as an escape.
  [[nodiscard]] bool doubts_escape(const Field& field) const;

  /// Whether a row has sound quotes and the right fields.
  [[nodiscard]] bool fits(const SplitRow& row) const;

  /// What is wrong with a row that does not fit or is not valid text, and what would mend it.
  [[nodiscard]] std::string explain_fault(const SplitRow& row) const;
};

/// A file has no header, nor anything else.
struct EmptyFile : DataError {
  using DataError::DataError;
};

/// Decides a file's layout from its first lines and `dialect`, and leaves `input` as just its rows.
///
/// Throws DataError, which names `name` and the setting that mends it, wherever the alternative would be a guess.
[[nodiscard]] Layout read_header(TextStream& input, const std::string& name, const Dialect& dialect, size_t row_bytes);

/// Does the work of `Reader::decode` for delimited text, by the cheapest of three routes:
///
/// 1. A chunk that is canonical already is only scanned, and its buffer becomes the rows.
/// 2. Otherwise regular rows are copied cell by cell, from the positions that the scan found or from fixed widths.
/// 3. Any row that is left (a stray quote, a blank line, a fault, a long delimiter) is split a byte at a time.
///
/// `chunk.raw` is whole rows. The columns stay in the order of the file.
void decode_delimited(const Layout& layout, Chunk& chunk);

/// The setting to try for rows that begin with `text` and whose quotes do not pair up, as the end of a sentence.
[[nodiscard]] std::string advise_on_quotes(std::string_view text, const Grammar& syntax);

[[nodiscard]] std::string explain_long_row(std::string_view start, const Grammar& syntax);

}  // namespace tenon
