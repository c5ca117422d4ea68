#pragma once

#include "storage/file/module.hpp"
#include "storage/sink/sink.hpp"
#include "storage/source/parts.hpp"

// The rest of this folder is a module, and this is all that the engine sees of it.

namespace tenon {

/// Reads the footer of every part. `Reader::use_columns` throws JobError for a used column that cannot be read;
/// without that call, the first `next` does for any column.
[[nodiscard]] std::unique_ptr<Reader> open_parquet_reader(const SourceSpec& source, std::vector<Part> parts,
                                                          const ReadLimits& limits);
[[nodiscard]] std::unique_ptr<Sink> open_parquet_sink(const OutputSpec& output, const Job& job, const Schema& schema,
                                                      const WriteLimits& limits);

/// The ArrowType that Arrow's own reader gives a column from Parquet.
[[nodiscard]] std::shared_ptr<const StoredType> to_arrow_type(const StoredType& stored);

/// Those are inside the module, so the engine reaches them through this.
struct ParquetModule {
  decltype(&open_parquet_reader) open_reader;
  decltype(&open_parquet_sink) open_sink;
  decltype(&to_arrow_type) arrow_type;
};

/// What Arrow and the libraries that it loads keep resident. No reader or sink counts it.
inline constexpr size_t kParquetLibraryBytes = 36 * kMiB;

inline void check_parquet_cap(size_t cap) {
  if (cap < 128 * kMiB) throw JobError("--memory must be at least 128MiB to read or write Parquet");
}

[[nodiscard]] inline std::unique_ptr<Reader> load_parquet_reader(const SourceSpec& source, std::vector<Part> parts,
                                                                 const ReadLimits& limits) {
  check_parquet_cap(limits.memory_cap);
  const auto& module = load_module<ParquetModule>("parquet", describe(parts.front()));
  return module.open_reader(source, std::move(parts), limits);
}

[[nodiscard]] inline std::unique_ptr<Sink> load_parquet_sink(const OutputSpec& output, const Job& job,
                                                             const Schema& schema, const WriteLimits& limits) {
  return load_module<ParquetModule>("parquet", output.path).open_sink(output, job, schema, limits);
}

}  // namespace tenon
