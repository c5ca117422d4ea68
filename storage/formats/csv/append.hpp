#pragma once

#include <optional>

#include "storage/sink/old_text.hpp"

namespace tenon {

/// The output's dialect, with the line end and any byte order of `old`, the text that it appends to. Nothing if that
/// has only blank lines. Reads all of it, and throws DataError unless new rows would read back as rows of its table.
[[nodiscard]] std::optional<Dialect> dialect_to_follow(TextStream& old, const OutputSpec& output, const Schema& schema,
                                                       const WriteLimits& limits);

}  // namespace tenon
