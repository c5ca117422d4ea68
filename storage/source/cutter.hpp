#pragma once

#include <exception>

#include "core/base/bytes.hpp"
#include "storage/source/layout.hpp"
#include "storage/source/reader.hpp"
#include "storage/source/stream.hpp"

namespace tenon {

/// Cuts the text of one file into runs of whole rows. Where it cuts depends only on the text and the limits.
class Cutter {
 public:
  /// `layout` must outlive this.
  Cutter(Lookahead text, const Layout& layout, const ReadLimits& limits);

  /// Sets `raw` to what `decode_delimited` takes, or returns false at the end. Throws EndlessRow.
  bool next(Bytes& raw);

  /// The most text in a chunk whose rows are all shorter than that.
  [[nodiscard]] static size_t chunk_bytes(const ReadLimits& limits);
  /// The size of as many of these whole rows as are safe to decode together, and at least one.
  [[nodiscard]] static size_t safe_size(std::string_view rows, const Layout& layout, const ReadLimits& limits);

 private:
  /// Reads until `raw` holds `size` bytes. Returns false if the text ended first, or a fault ended it.
  bool fill(Bytes& raw, size_t size);

  Lookahead text_;
  const Layout& layout_;
  ReadLimits limits_;
  std::exception_ptr fault_;  ///< Thrown once the rows before it have been returned.
};

}  // namespace tenon
