#pragma once

#include <exception>

#include "core/base/bytes.hpp"
#include "storage/source/stream.hpp"

namespace tenon {

/// Cuts text into runs of whole lines. Where it cuts depends only on the text and the sizes that it is given.
class LineCutter {
 public:
  /// No line may be longer than `line_bytes`.
  LineCutter(Lookahead text, size_t line_bytes) : text_(std::move(text)), line_bytes_(line_bytes) {}

  /// Sets `lines` to those that end within `bytes`, or else to one, and to `most_lines` at most. Each ends in LF.
  /// Returns false at the end. Throws EndlessRow, or the text's own DataError once the lines before it are out.
  bool next(Bytes& lines, size_t bytes, size_t most_lines = SIZE_MAX);
  /// Makes `next` give these again.
  void put_back(std::string_view lines) { text_.put_back(lines); }

 private:
  /// Reads until `lines` holds `size` bytes. Returns false if the text ended first, or a fault ended it.
  bool fill(Bytes& lines, size_t size);

  Lookahead text_;
  size_t line_bytes_;
  std::exception_ptr fault_;
};

}  // namespace tenon
