#pragma once

#include <cstdint>
#include <string>

#include "core/base/bytes.hpp"
#include "storage/file/file.hpp"
#include "storage/source/stream.hpp"

// A footer is the last `lines` lines of a file that are not blank, with the blank lines among and below them.
// Both functions throw DataError, which names `name`, if it is longer than `kMostFooterBytes`.

namespace tenon {

/// Far more than totals and notes need, and little to hold back while a stream is read.
inline constexpr size_t kMostFooterBytes = 64 * kKiB;

/// `text` up to its footer. It holds twice `kMostFooterBytes`.
[[nodiscard]] Lookahead without_footer(Lookahead text, size_t lines, const std::string& name);

/// Where the footer of a plain file of `size` bytes begins.
[[nodiscard]] uint64_t footer_offset(const File& file, uint64_t size, size_t lines, const std::string& name);

}  // namespace tenon
