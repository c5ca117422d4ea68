#pragma once

#include <optional>

#include "storage/sink/old_text.hpp"

namespace tenon {

/// How rows are written below the old ones.
struct Following {
  Dialect dialect;      ///< The output's, with the old text's line end and any byte order.
  bool spaced = false;  ///< Whether a reader will drop the spaces before a field.
};

/// Reads all of `old`, the text that an output appends to, and throws DataError unless new rows would read back as rows
/// of its table. Returns nothing if it has only blank lines.
[[nodiscard]] std::optional<Following> follow(TextStream& old, const OutputSpec& output, const Schema& schema,
                                              const WriteLimits& limits);

}  // namespace tenon
