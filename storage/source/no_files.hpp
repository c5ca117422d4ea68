#pragma once

#include <memory>

#include "storage/source/reader.hpp"

namespace tenon {

/// Reads an `optional` source for which there is no file. It has no rows, and the columns that its `names` list, or for
/// Parquet its `types`. Throws JobError if it lists none.
[[nodiscard]] std::unique_ptr<Reader> open_without_files(const SourceSpec& source);

}  // namespace tenon
