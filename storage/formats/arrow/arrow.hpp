#pragma once

#include <memory>

#include "storage/sink/sink.hpp"
#include "storage/source/reader.hpp"
#include "tenon/arrow.hpp"

// Record batches that a program gives or takes. Only the structs of Arrow's C interface are needed, and no library.

namespace tenon {

/// The table must outlast the reader. `Reader::use_columns` throws JobError for a used column that cannot be read;
/// without that call, the first `next` does for any column.
[[nodiscard]] std::unique_ptr<Reader> open_arrow_reader(const ArrowTable& table, const SourceSpec& source,
                                                        const ReadLimits& limits);

/// The table of such a reader, if it gives that table's rows as typed columns; otherwise null.
[[nodiscard]] const ArrowTable* table_behind(const Reader& reader);

/// Every `Type::stored` of the schema must be an ArrowType. The sink must outlast what this returns.
[[nodiscard]] std::unique_ptr<Sink> open_arrow_sink(ArrowSink& sink, const OutputSpec& output, Schema schema,
                                                    const WriteLimits& limits);

}  // namespace tenon
