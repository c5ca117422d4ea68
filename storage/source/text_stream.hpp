#pragma once

#include <memory>
#include <string>

#include "storage/source/stream.hpp"

namespace tenon {

/// A file's bytes as UTF-8, without a byte-order mark.
struct TextStream {
  Lookahead text;        ///< What could not be converted arrives as bytes that are not valid UTF-8.
  std::string encoding;  ///< What it is converted from; empty for UTF-8.
  bool marked = false;   ///< Whether it had a byte-order mark.
};

/// A byte-order mark overrides `encoding`. Throws DataError, which names `name`, for a known kind of binary file.
[[nodiscard]] TextStream open_text(std::unique_ptr<Stream> source, const std::string& name, std::string encoding);

}  // namespace tenon
