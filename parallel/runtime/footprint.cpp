#include "parallel/runtime/footprint.hpp"

#include <algorithm>

#include "core/join/batch.hpp"
#include "storage/file/format.hpp"
#include "storage/formats/parquet/module.hpp"

namespace tenon {
namespace {

// The sample that a reader keeps of its first rows.
constexpr size_t kSourceBytes = 32 * kKiB;
// A column's name and type are held by its reader, its layout, the binder and the mapping.
constexpr size_t kSourceColumnBytes = 256;
constexpr size_t kSourceNameCopies = 4;
// An output's column has a name, a type and, until they are merged, two pieces.
constexpr size_t kOutputColumnBytes = 160;
// A merge gives every column of both sides a slot, and describes its store or its output too.
constexpr size_t kMergeSourceCopies = 5;
// Regexes are far faster where all of them and their states can be kept, so they get up to this many times their least.
constexpr size_t kMostRegexScale = 16;

size_t name_bytes(const Schema& schema) {
  size_t bytes = 0;
  for (const std::string& name : schema.names) bytes += name.size();
  return bytes;
}

size_t copy_footprint(const Schema& schema) { return schema.size() * kOutputColumnBytes + name_bytes(schema); }

/// For an entry of `columns`. A star that is not plainly spelt counts as the widest table.
size_t entry_footprint(const std::string& entry, const Job& job, std::span<const Schema> schemas) {
  if (!entry.substr(0, entry.find_last_not_of(" \t\r\n") + 1).ends_with('*')) return kOutputColumnBytes;
  for (size_t table = 0; table < schemas.size(); ++table) {
    const std::string& name = table == kMainTable ? job.main.name : job.lookups[table - 1].source.name;
    if (entry == name + ".*") return copy_footprint(schemas[table]);
  }
  return copy_footprint(*std::ranges::max_element(schemas, {}, &Schema::size));
}

}  // namespace

size_t source_footprint(const Schema& schema) {
  return kSourceBytes + schema.size() * kSourceColumnBytes + kSourceNameCopies * name_bytes(schema);
}

size_t output_footprint(const OutputSpec& output, const Job& job, std::span<const Schema> schemas) {
  size_t bytes = 0;
  for (const std::string& entry : output.columns) bytes += entry_footprint(entry, job, schemas);
  if (!output.columns.empty()) return bytes;
  for (const Schema& schema : schemas) bytes += copy_footprint(schema);
  return bytes;
}

size_t merge_footprint(const Schema& schema) { return kMergeSourceCopies * source_footprint(schema); }

// Each lookup has a batch, and each batch has an entry for every table and every slot.
size_t batch_footprint(const Mapping& mapping, const Engine& engine) {
  const size_t tables = mapping.lookups.size() + 1;
  const size_t empty = tables * (tables * sizeof(Batch::Table) + mapping.slots.size() * sizeof(std::vector<Value>));
  const size_t rows = engine.batch_limits(mapping).rows * mapping.bytes_per_row();
  return engine.budget.chunks_in_flight() * (empty + rows - std::min(rows, engine.budget.for_batches()));
}

void lease_regexes(Lease& lease, const Budget& budget, size_t state_bytes) {
  lease.add(budget.chunks_in_flight() * state_bytes, "these regular expressions");
}

size_t widen_regexes(Lease& lease, const Budget& budget, size_t state_bytes) {
  const size_t more =
      std::min(budget.for_regexes() / (budget.chunks_in_flight() * state_bytes + 1), kMostRegexScale - 1);
  lease_regexes(lease, budget, more * state_bytes);
  return 1 + more;
}

void lease_formats(Lease& lease, Budget& budget, const std::vector<const Reader*>& readers,
                   std::span<const OutputSpec> outputs) {
  size_t reader_bytes = 0;
  for (const Reader* const reader : readers) reader_bytes = std::max(reader_bytes, reader->memory_bytes());
  lease.add(reader_bytes, "reading these sources");
  const auto writes = [](const OutputSpec& out) { return format_of(out.path, out.format).format == Format::parquet; };
  if (std::ranges::count(readers, Format::parquet, &Reader::format) != 0 || std::ranges::any_of(outputs, writes)) {
    check_parquet_cap(budget.cap());
    budget.has_parquet = true;
  }
  if (budget.has_parquet) lease.add(kParquetLibraryBytes, "Parquet");
}

}  // namespace tenon
