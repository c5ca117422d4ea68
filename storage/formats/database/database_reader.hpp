#pragma once

#include <memory>

#include "storage/source/reader.hpp"

namespace tenon {

/// Reads a source's `query`, whose Nth row counts as line N.
///
/// Opening it only learns the columns. The query runs at the first `next`, so no server waits while other sources are
/// read. `open_cursor` says on which connection.
[[nodiscard]] std::unique_ptr<Reader> open_database_reader(const SourceSpec& source, const Job& job,
                                                           const ReadLimits& limits);

}  // namespace tenon
