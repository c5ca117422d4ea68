#pragma once

#include <parquet/types.h>

#include <string_view>

#include "core/base/bytes.hpp"
#include "storage/parquet/stored_type.hpp"

// Parquet's values as text, and back. Every value has a spelling, and `store` turns it into the same value again.

namespace tenon {

/// Each writes at most `kMaxFormattedBytes`, none of which needs quotes, and returns the end.
char* spell(char* out, bool value, const StoredType& type);
char* spell(char* out, int32_t value, const StoredType& type);
char* spell(char* out, int64_t value, const StoredType& type);
char* spell(char* out, const parquet::Int96& value, const StoredType& type);
char* spell(char* out, float value, const StoredType& type);
char* spell(char* out, double value, const StoredType& type);
/// For a decimal, a half or a UUID. Throws ParquetException for a decimal that is too large.
char* spell(char* out, std::string_view value, const StoredType& type);

/// Appends binary as text: UTF-8 stays, apart from control bytes and `\x`; any other byte becomes `\xNN`.
void spell_binary(std::string_view value, Bytes& out);

/// Writes the bytes of the value that the padded `text` of a column of `type` spells, and returns their end.
/// They are no more than `stored.width`, or else than the text or an Int128.
/// Returns null where `stored`, which is not text, cannot hold the value exactly.
[[nodiscard]] char* store(char* out, std::string_view text, const Type& type, const StoredType& stored);

}  // namespace tenon
