#pragma once

#include <any>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/rows/column.hpp"
#include "core/rows/rows.hpp"

namespace tenon {

/// A run of whole rows from one part of a source: the unit of parallel work. Reused, so that its buffers are too.
struct Chunk {
  /// Where a row came from.
  struct Origin {
    uint64_t line = 0;   ///< Lines before it in the chunk.
    uint32_t begin = 0;  ///< Its bytes in `raw`, without the line end.
    uint32_t end = 0;
  };

  // Set by Reader::next.
  uint32_t part = 0;  ///< Which file of the source.
  Bytes raw;          ///< What `Reader::decode` works from.
  std::any work;  ///< The same, in a type of the reader's own. Only for a reader that can rewind: it is never spooled.
  /// Where its text begins and ends in a plain file. Known once it is decoded.
  uint64_t offset = 0;
  uint64_t end_offset = 0;

  // Set by Reader::decode.
  Rows rows;
  ColumnSet columns;                ///< In place of `rows`, where the source's schema has codings.
  std::vector<Origin> origins;      ///< Empty where row N is line N of the chunk, and its raw text is canonical.
  std::vector<uint32_t> malformed;  ///< Rows that could not be read, ascending. Their own cells are null.
  uint64_t lines = 0;               ///< Lines that the chunk spans.
  uint64_t blank_lines = 0;
  uint64_t sieved = 0;  ///< Rows that a Sieve passed over. A chunk with any has no others.
  Rows first_texts;     ///< Of a file of rejects, each row's `_raw` without its quoting. Otherwise empty.
  /// The cause and the remedy for `malformed[fault]`; the engine adds the file and line. Messages are made on demand,
  /// since those of tiny rows would be a hundred times the size of their chunk.
  std::function<std::string(const Chunk& chunk, size_t fault)> explain;

  // Set by the engine, in source order.
  uint64_t number = 0;         ///< Chunks before it in the source.
  uint64_t first_line = 0;     ///< In its part, from 1.
  uint64_t first_ordinal = 0;  ///< As `first_line`, but running on through the parts.
  uint64_t first_row = 0;      ///< In the source, from 1.

  [[nodiscard]] bool is_typed() const { return !columns.codings.empty(); }
  [[nodiscard]] size_t size() const { return is_typed() ? columns.rows : rows.size(); }
  [[nodiscard]] size_t bytes() const { return is_typed() ? columns.bytes : rows.text.size(); }

  /// Forgets what the last `Reader::decode` found, apart from `rows`.
  void start_decoding() {
    origins.clear();
    malformed.clear();
    lines = blank_lines = sieved = 0;
    first_texts.reset(1);
  }
  void add_malformed_row() {
    malformed.push_back(static_cast<uint32_t>(rows.size()));
    rows.append_null_row();
  }

  [[nodiscard]] uint64_t lines_before(size_t row) const { return origins.empty() ? row : origins[row].line; }
  /// Only for a chunk of text, as is the next.
  [[nodiscard]] std::string_view raw_row(size_t row) const {
    if (origins.empty() || raw.empty()) return rows.row(row);
    return raw.view().substr(origins[row].begin, origins[row].end - origins[row].begin);
  }
  /// What `_raw` gives. A replayed reject keeps the one that it came with, which would otherwise grow with each replay.
  [[nodiscard]] std::string_view first_text(size_t row) const {
    return first_texts.size() == 0 || first_texts.row(row).empty() ? raw_row(row) : first_texts.row(row);
  }
};

}  // namespace tenon
