#pragma once

#include <memory>
#include <string_view>

#include "storage/formats/parquet/column_type.hpp"

namespace tenon {

/// What `Type::stored` holds for a column of this type.
[[nodiscard]] std::shared_ptr<const StoredType> save_type(const ColumnType& type);

/// How an output holds a copy of a column from Parquet or Arrow. Throws JobError, which names it, if Parquet cannot.
[[nodiscard]] ColumnType load_type(const StoredType& stored, std::string_view column);

}  // namespace tenon
