#include "storage/open/open.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "core/base/names.hpp"
#include "storage/file/format.hpp"
#include "storage/formats/arrow/arrow.hpp"
#include "storage/formats/arrow/type.hpp"
#include "storage/formats/csv/csv.hpp"
#include "storage/formats/database/database_reader.hpp"
#include "storage/formats/database/database_sink.hpp"
#include "storage/formats/jsonl/jsonl.hpp"
#include "storage/formats/memory/memory.hpp"
#include "storage/formats/parquet/module.hpp"
#include "storage/formats/xlsx/module.hpp"
#include "storage/sink/destination.hpp"
#include "storage/sink/partition_folder.hpp"
#include "storage/sink/terminal_sink.hpp"
#include "storage/source/glob.hpp"
#include "storage/source/no_files.hpp"
#include "storage/source/parts.hpp"
#include "storage/store/store_folder.hpp"
#include "storage/store/store_reader.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

/// How the files of one format are read and written.
struct FormatEntry {
  Format format;
  std::unique_ptr<Reader> (*open_reader)(const SourceSpec&, std::vector<Part>, const ReadLimits&);
  std::unique_ptr<Sink> (*open_sink)(const OutputSpec&, const Job&, const Schema&, const WriteLimits&);
};

constexpr auto kFormats = std::to_array<FormatEntry>({
    {Format::csv, open_delimited_reader, open_delimited_sink},
    {Format::parquet, load_parquet_reader, load_parquet_sink},
    {Format::jsonl, open_jsonl_reader, open_jsonl_sink},
    {Format::xlsx, load_xlsx_reader, nullptr},  // `refuse_other_format` stops such an output
});

const FormatEntry& entry_for(std::string_view path, Format requested) {
  return *std::ranges::find(kFormats, format_of(path, requested).format, &FormatEntry::format);
}

Schema with_arrow_types(Schema schema) {
  for (Type& type : schema.types) {
    if (!type.stored || ArrowType::is_saved(*type.stored)) continue;
    type.stored = load_module<ParquetModule>("parquet", "a column from Parquet").arrow_type(*type.stored);
  }
  return schema;
}

/// The file that an output would write, whether or not it exists yet.
struct OutputFile {
  std::optional<FileStamp> stamp;
  std::filesystem::path path;  ///< Counts only where there is no stamp.

  [[nodiscard]] bool is(const std::optional<FileStamp>& file) const { return stamp && file && stamp->same_file(*file); }
  [[nodiscard]] bool is(const OutputFile& other) const { return stamp ? is(other.stamp) : path == other.path; }
};

OutputFile file_of(const OutputSpec& output, const Job& job) {
  if (output.path.empty()) return {};
  if (output.path == kStandardStream) return {.stamp = File::standard_output().stamp(), .path = {}};
  const std::filesystem::path path = job.folder / output.path;
  if (const std::optional<FileStamp> stamp = stamp_of(path)) return {.stamp = stamp, .path = {}};
  const std::filesystem::path target = resolve_links(path);  // `new/../old.csv` leads somewhere only once resolved
  return {.stamp = stamp_of(target), .path = target};
}

/// Only a regular file can be lost: a terminal or a socket may well be both input and output.
std::optional<FileStamp> regular_file_of(const Part& input) {
  const auto stamp = input.name == kStandardStream ? File::standard_input().stamp() : stamp_of(input.path());
  return stamp && stamp->regular ? stamp : std::nullopt;
}

void refuse_inside_store(const OutputSpec& output, const Job& job) {
  if (output.path == kStandardStream) return;
  if (const auto store = store_around(resolve_links(job.folder / output.path))) {
    throw JobError(
        fmt::format("output {} is inside the store {}. Give it another `path`.", output.name, store->string()));
  }
}

void refuse_stores_among(std::span<const Part> parts, const SourceSpec& source) {
  std::filesystem::path checked;
  for (const Part& part : parts) {
    const std::filesystem::path folder = part.named_path().parent_path();
    if (std::exchange(checked, folder) == folder || part.partitions_at == Part::kNamedInFull || !is_store(folder))
      continue;
    throw JobError(
        fmt::format("the `path` of {} takes in the store {}, which can only be a source by itself. Move "
                    "it, or name the other files with a glob.",
                    source.name, folder.string()));
  }
}

/// The next run would take it for input.
void refuse_inside_source(const OutputSpec& output, const Job& job) {
  if (output.path == kStandardStream) return;
  const auto check = [&](const SourceSpec& source) {
    if (!is_in_folder_of(source, job, resolve_links(job.folder / output.path))) return;
    throw JobError(
        fmt::format("output {} is in a folder that {} reads. Give it another `path`, or a name that starts "
                    "with _.",
                    output.name, source.name));
  };
  check(job.main);
  for (const LookupSpec& lookup : job.lookups) check(lookup.source);
}

/// Whatever lies in the folder of a partitioned output could be replaced, or be taken for its rows.
void check_partitioned(const OutputSpec& output, const Job& job, const std::vector<std::span<const Part>>& inputs) {
  const std::filesystem::path root = resolve_links(job.folder / output.path);
  const auto refuse_if_inside = [&](const std::filesystem::path& file, std::string_view what) {
    const std::filesystem::path below = file.lexically_relative(root);
    if (*below.begin() == ".." || (below != "." && !is_data_path(*below.begin() / ""))) return;
    throw JobError(fmt::format("the folder of output {} holds {}. Give it another `path`.", output.name, what));
  };
  for (const OutputSpec& other : job.outputs) {
    if (&other == &output || other.path.empty() || other.path == kStandardStream) continue;
    refuse_if_inside(resolve_links(job.folder / other.path), "output " + other.name);
  }
  for (const std::span<const Part> parts : inputs) {
    for (const Part& input : parts) {
      if (input.folder && regular_file_of(input))
        refuse_if_inside(resolve_links(input.named_path()), input.name + ", which the job reads");
    }
  }
  check_partition_folder(root, output);
}

}  // namespace

std::unique_ptr<Reader> open_reader(const SourceSpec& source, const Job& job, const ReadLimits& limits) {
  if (const auto* const table = dynamic_cast<const ArrowTable*>(source.rows.get())) {
    return open_arrow_reader(*table, source, limits);
  }
  if (source.rows) return open_memory_reader(source, limits);
  if (!source.database.empty()) return open_database_reader(source, job, limits);
  if (const auto folder = store_as_source(source, job, limits.publication))
    return open_store_reader(*folder, source, limits);
  std::vector<Part> parts = find_parts(source, job, limits.memory_cap, limits.publication);
  if (parts.empty()) return open_without_files(source);
  refuse_stores_among(parts, source);
  const FormatEntry& entry = entry_for(parts.front().name, source.format);
  if (entry.format == Format::parquet && !source.dialect.names.empty()) {
    throw JobError(
        fmt::format("{} is Parquet, and `names` is only for delimited text. Remove it, and rename a column with `as` "
                    "in an output's `columns`.",
                    source.name));
  }
  return entry.open_reader(source, std::move(parts), limits);
}

void refuse_other_format(const OutputSpec& output) {
  if (output.mode == WriteMode::append && format_of(output.path, output.format).format == Format::parquet) {
    throw JobError(
        fmt::format("output {} is Parquet, and only text can be appended to. Write a new file in a folder on each run, "
                    "and read that folder as one source.",
                    output.name));
  }
  if (output.compression != Codec::snappy && format_of(output.path, output.format).format != Format::parquet) {
    throw JobError(
        fmt::format("output {} has `compression`, which is for Parquet. To compress text, remove it and end the path "
                    "in .gz or .zst.",
                    output.name));
  }
  if (format_of(output.path, output.format).format == Format::xlsx) {
    throw JobError(fmt::format(
        "output {} is a workbook, which tenon cannot write. End it in .csv, .tsv, .jsonl or .parquet.", output.name));
  }
  const std::string extension = std::filesystem::path(output.path).extension();
  static const std::vector<std::string> kOthers{".xls", ".ods", ".json", ".xml", ".avro", ".orc", ".zip"};
  if (output.format != Format::by_extension || !find_name(extension, kOthers)) return;
  throw JobError(
      fmt::format("output {} ends in {}, which tenon cannot write. End it in .csv, .tsv, .jsonl or .parquet.",
                  output.name, extension));
}

bool takes_columns(const OutputSpec& output) {
  if (output.sink) return dynamic_cast<const ArrowSink*>(output.sink.get()) != nullptr;
  return format_of(output.path, output.format).format == Format::parquet;
}

std::unique_ptr<Sink> open_sink(const OutputSpec& output, const Job& job, const Schema& schema,
                                const WriteLimits& limits) {
  if (auto* const sink = dynamic_cast<ArrowSink*>(output.sink.get())) {
    return open_arrow_sink(*sink, output, with_arrow_types(schema), limits);
  }
  if (output.sink) return open_memory_sink(output, schema);
  if (!output.database.empty()) return open_database_sink(output, job, schema, limits);
  refuse_other_format(output);
  if (output.path == kStandardStream && ::isatty(STDOUT_FILENO) != 0) {
    return open_terminal_sink(File::standard_output(), schema);
  }
  return entry_for(output.path, output.format).open_sink(output, job, schema, limits);
}

void check_output_paths(const Job& job, const std::vector<std::span<const Part>>& inputs) {
  const std::optional<FileStamp> discard = stamp_of("/dev/null");
  std::vector<OutputFile> files;
  for (const OutputSpec& output : job.outputs) {
    const OutputFile& file = files.emplace_back(file_of(output, job));
    if (output.path.empty() || (file.is(discard) && output.partition_by.empty())) continue;
    refuse_inside_store(output, job);
    refuse_inside_source(output, job);
    if (!output.partition_by.empty()) check_partitioned(output, job, inputs);
    const auto is_overwritten = [&](const Part& input) { return file.stamp && file.is(regular_file_of(input)); };
    for (const std::span<const Part> parts : inputs) {
      const auto input = std::ranges::find_if(parts, is_overwritten);
      if (input == parts.end()) continue;
      throw JobError(fmt::format("output {} would overwrite {}, which the job reads. Give it another `path`.",
                                 output.name, describe(*input)));
    }
    for (size_t earlier = 0; earlier + 1 < files.size(); ++earlier) {
      if (!file.is(files[earlier])) continue;
      throw JobError(fmt::format("outputs {} and {} both write {}. Give each its own `path`.",
                                 job.outputs[earlier].name, output.name,
                                 output.path == kStandardStream ? "standard output" : output.path));
    }
  }
}

}  // namespace tenon
