#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/base/bytes.hpp"

// Finds the fields of delimited text, 64 bytes at a time. Every text must be padded, and begin at the start of a row.

namespace tenon {

[[nodiscard]] constexpr bool is_line_end(char byte) { return byte == '\n' || byte == '\r'; }

/// How delimited text divides into rows and fields. The defaults are canonical text's.
struct Syntax {
  char delimiter = ',';
  std::optional<char> quote = '"';  ///< Special only as a field's first byte, and then until it closes.
  bool spaced = false;              ///< Whether spaces before a field belong to the delimiter.
  /// Makes the next byte ordinary: anywhere if there is no `quote`, and otherwise only inside quotes.
  std::optional<char> escape{};
  bool returns_are_text = false;  ///< Whether only LF ends a row. Otherwise CRLF and CR do too.

  bool operator==(const Syntax&) const = default;
  [[nodiscard]] constexpr bool ends_line(char byte) const {
    return byte == '\n' || (byte == '\r' && !returns_are_text);
  }
};

/// Sets `starts` as `Rows` holds them, for text that is known to be canonical.
void find_starts(std::string_view text, std::vector<uint32_t>& starts);

/// How many bytes are CR or LF, in quotes or not.
[[nodiscard]] size_t count_line_end_bytes(std::string_view text);

struct CanonicalScan {
  size_t rows = 0;
  bool ascii = true;
};

/// Does what `find_starts` does, if the text is spelt canonically, has no `""` cell, and each row is one line.
/// Otherwise it stops early and returns nothing. It checks neither field counts nor UTF-8.
[[nodiscard]] std::optional<CanonicalScan> scan_canonical(std::string_view text, std::vector<uint32_t>& starts);

/// The fields of a stretch of text in any syntax, up to its first irregular quote.
///
/// A quote is irregular where it cannot be copied to a canonical cell as it stands: inside an unquoted field, closing
/// with more text after it, or part of the text when fields are quoted with another character. In a syntax
/// with an escape, the last of these only marks its field as one to respell.
struct FieldScan {
  static constexpr size_t kBlockBytes = 64;
  static constexpr size_t kMaxBytes = 16 * kKiB;  // the text and its rewrite stay in the first-level cache

  size_t fields = 0;
  /// The delimiter or line end after each field; the CR of a CRLF.
  std::array<uint32_t, kMaxBytes + kBlockBytes> ends;
  /// The line ends inside quotes, and then a position beyond all text.
  std::array<uint32_t, kMaxBytes + 1> inner_line_ends;
  std::array<uint64_t, kMaxBytes / kBlockBytes> needs_quotes_bits;
  std::array<uint64_t, kMaxBytes / kBlockBytes> respell_bits;  ///< Only for a syntax with an escape.

  /// Whether the canonical cell for the field that has this end is quoted.
  [[nodiscard]] bool needs_quotes(uint32_t end) const {
    return ((needs_quotes_bits[end / kBlockBytes] >> (end % kBlockBytes)) & 1U) != 0;
  }
  /// Whether that field holds an escape, or anything else that keeps its text from being copied to a cell.
  [[nodiscard]] bool needs_respelling(uint32_t end) const {
    return ((respell_bits[end / kBlockBytes] >> (end % kBlockBytes)) & 1U) != 0;
  }
};

/// Scans at most `FieldScan::kMaxBytes` of `text`.
void scan_fields(std::string_view text, const Syntax& syntax, FieldScan& scan);

}  // namespace tenon
