#include "parallel/merge/merge.hpp"

#include <fmt/format.h>

#include "core/base/names.hpp"
#include "parallel/merge/merger.hpp"
#include "storage/file/format.hpp"
#include "storage/open/open.hpp"
#include "storage/sink/destination.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

using std::filesystem::file_type;

constexpr std::string_view kChangeColumn = "_change";

file_type type_of_dimension(const MergeSpec& spec, const Publication& earlier = {}) {
  const std::string& path = spec.dimension.paths.front();
  if (!earlier.empty() && earlier.locate(resolve_links(path))) return file_type::regular;
  std::error_code left_to_the_reader;
  return path == kStandardStream ? file_type::fifo : std::filesystem::status(path, left_to_the_reader).type();
}

/// A missing dimension is to be a store unless `-o` or its name says that it is a file.
bool is_for_store(const MergeSpec& spec, file_type type) {
  if (type != file_type::not_found) return type == file_type::directory;
  const std::vector<std::string> extensions{".csv",    ".tsv",  ".txt",  ".parquet", ".jsonl",
                                            ".ndjson", ".json", ".xlsx", ".gz",      ".zst"};
  const std::filesystem::path path = spec.dimension.paths.front();
  return spec.output.empty() && !find_name(path.extension().native(), extensions);
}

/// Whether the dimension is a file that the merge will replace.
bool is_in_place(const MergeSpec& spec) {
  const file_type type = type_of_dimension(spec);
  return (type == file_type::regular || type == file_type::not_found) && output_path(spec) != kStandardStream &&
         resolve_links(spec.output) == resolve_links(spec.dimension.paths.front());
}

}  // namespace

std::string output_path(const MergeSpec& spec) {
  return spec.output.empty() ? std::string(kStandardStream) : spec.output;
}

Job files_of(const MergeSpec& spec) {
  Job job{.main = spec.changes, .lookups = {{.source = spec.dimension}}};
  const bool is_file = spec.dimension.database.empty() && !is_for_store(spec, type_of_dimension(spec));
  if (is_file) job.outputs.push_back({.name = "-o", .path = output_path(spec)});
  if (!spec.delta.empty()) job.outputs.push_back({.name = "--delta", .path = spec.delta});
  return job;
}

std::unique_ptr<Sink> open_delta(Engine& engine, const MergeSpec& spec, Schema schema,
                                 const std::vector<std::span<const Part>>& inputs) {
  if (spec.delta.empty()) return nullptr;
  if (find_name(kChangeColumn, schema.names)) {
    throw JobError(
        fmt::format("--delta adds a column {}, which the dimension has too. Rename it there.", kChangeColumn));
  }
  schema.names.emplace_back(kChangeColumn);
  schema.types.push_back({.declared = false});
  const Job job{.outputs = {{.name = "--delta", .path = spec.delta}}};
  check_output_paths(job, inputs);
  return open_sink(job.outputs.front(), job, schema, engine.write_limits(2));
}

void write_delta(Engine& engine, const Merger& merger, Sink& delta) {
  engine.begin_phase("write the delta");
  write_patched(merger.edits(), ",edited\n", delta);
  write_patched(merger.additions(), ",added\n", delta);
}

void merge_under(Engine& engine, MergeSpec spec) {
  MergeLedger& account = engine.ledger.merge.emplace();
  account.dimension = spec.dimension.paths.front();
  engine.begin_phase("open");
  if (!spec.dimension.database.empty()) return merge_table(engine, spec);
  if (engine.is_step() && spec.output.empty() && !is_for_store(spec, type_of_dimension(spec, engine.publication))) {
    spec.output = account.dimension;
  }
  const bool in_place = is_in_place(spec);
  if (in_place) {
    const std::filesystem::path file = resolve_links(spec.output);
    engine.publication.lock(file, engine.report_waiting());
    tidy_output(file);
  }
  const file_type type = type_of_dimension(spec, engine.publication);
  const bool is_new = type == file_type::not_found;
  if (is_new && !spec.create) {
    throw JobError(fmt::format("there is no dimension {}. Check the path, or pass --create to start one.",
                               spec.dimension.paths.front()));
  }
  if (std::error_code absent; is_new && std::filesystem::is_regular_file(spec.output, absent) &&
                              !std::filesystem::is_empty(spec.output, absent)) {
    throw JobError(
        fmt::format("there is no dimension {}, and a new one would replace {}. Check the path, or remove that file.",
                    spec.dimension.paths.front(), spec.output));
  }
  if (is_for_store(spec, type)) {
    merge_store(engine, spec);
  } else {
    if (!in_place) account.output = output_path(spec);
    merge_file(engine, spec, is_new);
  }
}

MergeCounts merge(const MergeSpec& spec, const RunOptions& options, Ledger& ledger) {
  ledger = {.merge = MergeLedger()};
  validate(spec);
  Engine engine(options, ledger);
  merge_under(engine, spec);
  engine.publish();
  return ledger.merge.value().counts;
}

}  // namespace tenon
