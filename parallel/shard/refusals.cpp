#include <fmt/format.h>

#include <algorithm>

#include "core/base/names.hpp"
#include "parallel/shard/shard.hpp"
#include "storage/file/file.hpp"
#include "storage/file/format.hpp"
#include "storage/source/parts.hpp"
#include "storage/store/store_reader.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

constexpr size_t kMostShards = 99'999;  // the name of a part has five digits
constexpr std::string_view kDiscard = "/dev/null";

[[noreturn]] void refuse(std::string_view place, std::string_view cause, std::string_view remedy) {
  throw JobError(fmt::format("{} cannot run in shards: {}. {}, or run the job whole.", place, cause, remedy));
}

void check_main(const Job& job) {
  const auto refuse_main = [&](std::string_view what) {
    refuse("main " + quote(job.main.name),
           fmt::format("{}, and only Parquet and plain delimited files can be cut", what),
           "Write it to such a file first");
  };
  if (!job.main.database.empty()) refuse_main("it is a query");
  if (job.main.rows) refuse_main("its rows are in memory");
  if (store_as_source(job.main, job)) refuse_main("it is a store");
  if (is_streamed(job.main, job)) refuse_main("it is a pipe");
  for (const Part& part : find_parts(job.main, job)) {
    const FileFormat format = format_of(part.name, job.main.format);
    if (format.compression != Compression::none) refuse_main(part.name + " is compressed");
    if (format.format == Format::jsonl) refuse_main(part.name + " is JSON Lines");
    if (format.format == Format::xlsx) refuse_main(part.name + " is a workbook");
  }
}

void check_lookup(const LookupSpec& lookup, const Job& job) {
  const std::string place = "lookup " + quote(lookup.source.name);
  if (lookup.join == Join::right || lookup.join == Join::full) {
    refuse(place,
           fmt::format("join = \"{}\" needs every main row, to tell which of its own none matched",
                       lookup.join == Join::right ? "right" : "full"),
           "Make it an inner or left join");
  }
  if (!lookup.source.store.empty() && !lookup.source.paths.empty() && store_as_source(lookup.source, job)) {
    refuse(place, "its `path` is a store, which it would copy to another", "Give it only one of the two");
  }
  if (lookup.match == Match::once) {
    refuse(place, "match = \"once\" needs every earlier row, to tell which of its own are taken", "Change `match`");
  }
  if (lookup.max_missed) {
    refuse(place, "`max_missed` counts the misses of the whole flow", "Test the sum of the ledgers instead");
  }
}

void check_output(const OutputSpec& output, const Job& job, size_t count) {
  const std::string place = "output " + quote(output.name);
  if (!output.database.empty()) {
    refuse(place, "each shard would commit to the `database` by itself, and may run twice",
           "Write a file, and load that in a second job");
  }
  if (output.distinct) refuse(place, "`distinct` needs every earlier row", "Apply it to the parts in a second job");
  if (output.max_rows || output.min_rows != 0) {
    refuse(place, fmt::format("`{}_rows` counts the rows of the whole flow", output.max_rows ? "max" : "min"),
           "Test the sum of the ledgers instead");
  }
  if (!output.partition_by.empty()) {
    refuse(place, "with `partition_by`, each shard would replace what the others wrote",
           "Apply it to the parts in a second job");
  }
  if (output.mode == WriteMode::append) {
    refuse(place, "a shard may run twice, and would then append twice", "Append the parts in a second job");
  }
  if (output.path == kDiscard) return;
  const std::optional<FileStamp> stamp = stamp_of(job.folder / output.path);
  if (output.sink || output.path == kStandardStream || output.path.starts_with("/dev/std") ||
      (stamp && !stamp->regular)) {
    refuse(place, "a shard may run twice, so it cannot write to standard output or to anything but a file",
           "Set `path` to a file");
  }
  if (format_of(output.path, output.format).compression != Compression::none) {
    refuse(place, "the parts of a compressed file do not add up to the file", "Write Parquet or plain delimited text");
  }
  const auto check_unread = [&](const SourceSpec& source) {
    if (!would_name(source, job, part_path(output.path, 1, count))) return;
    refuse(place, fmt::format("the `path` of {} would take its parts for input", quote(source.name)),
           "Write it to another folder");
  };
  check_unread(job.main);
  for (const LookupSpec& lookup : job.lookups) check_unread(lookup.source);
}

}  // namespace

void check_shardable(const Job& job, size_t count) {
  if (count == 0 || count > kMostShards) {
    throw JobError(fmt::format("a job runs in 1 to {} shards, not {}", kMostShards, count));
  }
  check_main(job);
  for (const LookupSpec& lookup : job.lookups) check_lookup(lookup, job);
  for (const OutputSpec& output : job.outputs) check_output(output, job, count);
}

void check_shardable(const Mapping& mapping) {
  for (const BoundOutput& output : mapping.outputs) {
    if (!output.uses_seq) continue;
    refuse("output " + quote(output.spec.name), "`_seq` counts every earlier row of the output", "Use `_row`");
  }
}

bool is_streamed(const SourceSpec& source, const Job& job) {
  if (store_as_source(source, job)) return false;
  return source.paths.empty() || std::ranges::any_of(find_parts(source, job), [](const Part& part) {
           return !stamp_of(part.path()).value_or(FileStamp()).regular;
         });
}

std::string part_path(const std::string& path, size_t number, size_t count) {
  if (path == kDiscard) return path;
  std::filesystem::path part = path;
  return part.replace_extension(fmt::format("part-{:05}-of-{:05}{}", number, count, part.extension().string()));
}

}  // namespace tenon
