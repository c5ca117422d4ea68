#pragma once

#include <memory>
#include <string>

#include "storage/file/format.hpp"
#include "storage/source/stream.hpp"

namespace tenon {

/// The bytes that `source` holds, through all its members. Reading throws DataError, which names `name`, where it is
/// damaged or cut off, and SystemError where it needs a larger window than `memory_cap` leaves room for.
[[nodiscard]] std::unique_ptr<Stream> decompress(std::unique_ptr<Stream> source, Compression compression,
                                                 const std::string& name, size_t memory_cap);

/// The most that such a stream holds.
[[nodiscard]] size_t decompression_bytes(Compression compression, size_t memory_cap);

}  // namespace tenon
