#pragma once

#include <string>
#include <vector>

#include "core/rows/chunk.hpp"
#include "storage/database/cursor.hpp"

namespace tenon {

/// Does the work of `Reader::decode` for the rows that a cursor fetched. A value among `nulls` becomes null.
///
/// Floats, bools and times are respelt as tenon writes them, so that every database gives the same bytes.
void decode_fetched(const std::vector<ResultColumn>& columns, const std::vector<std::string>& nulls, Chunk& chunk);

}  // namespace tenon
