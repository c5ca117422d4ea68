#pragma once

#include <span>
#include <string_view>

#include "core/mapping/mapping.hpp"
#include "core/rows/rows.hpp"

namespace tenon {

/// Makes `rows` hold a copy of each of a lookup's payloads, which must be padded.
void set_payloads(Rows& rows, std::span<const std::string_view> payloads, const BoundLookup& lookup);

/// The payload of a row that is null in every column.
[[nodiscard]] Bytes null_payload(const BoundLookup& lookup);

}  // namespace tenon
