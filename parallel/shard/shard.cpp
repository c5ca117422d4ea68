#include "parallel/shard/shard.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <ctime>

#include "core/base/names.hpp"
#include "core/job/job.hpp"
#include "parallel/shard/split.hpp"
#include "parallel/store/stores.hpp"
#include "storage/sink/destination.hpp"
#include "storage/store/store_reader.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

// Reading less than this in every shard takes no time that is worth a warning.
constexpr uint64_t kNoticeableBytes = 16 * kMiB;

bool keeps_store(const SourceSpec& source, const Job& job) {
  return !source.store.empty() && !store_as_source(source, job);
}

/// Inodes and times of change are left out, since two machines may see different ones for one file.
Split::Source describe_source(const Reader& reader, const std::shared_ptr<const Store>& store) {
  Split::Source source{.store = store ? digest_of(encode_manifest(store->manifest())) : ""};
  std::string files;
  for (const Part& part : reader.parts()) {
    const FileStamp stamp = stamp_of(part.path()).value_or(FileStamp());
    if (!stamp.regular) return source;
    files += fmt::format("{} {} {}\n", part.name, stamp.size, stamp.modified_nanos);
  }
  source.files = files.empty() ? "" : digest_of(files);
  return source;
}

std::vector<Split::Source> describe_sources(Execution& execution) {
  std::vector<Split::Source> sources{describe_source(execution.main->reader(), nullptr)};
  for (size_t lookup = 0; lookup < execution.lookups.size(); ++lookup) {
    const std::shared_ptr<const Store> store = execution.store_of(lookup);
    sources.push_back(describe_source(execution.lookups[lookup].feed->reader(), store));
  }
  return sources;
}

void refuse_streamed_lookups(const Job& job, bool builds_stores) {
  for (const LookupSpec& lookup : job.lookups) {
    if ((builds_stores && keeps_store(lookup.source, job)) || !is_streamed(lookup.source, job)) continue;
    throw JobError(
        fmt::format("lookup {} cannot run in shards: it is a pipe or a query, so each might read other rows. Give it "
                    "a `store`, run tenon split, and give each shard its --split.",
                    quote(lookup.source.name)));
  }
}

[[noreturn]] void refuse_split(std::string_view when) {
  throw JobError(fmt::format("the split was made {}. Run tenon split again, and then every shard.", when));
}

[[noreturn]] void refuse_changed_store(std::string_view name) {
  refuse_split(fmt::format("before the store of {} was changed or deleted", name));
}

}  // namespace

std::string split_job(const Job& job, const RunOptions& options, size_t count, bool drafts, Ledger& ledger) {
  check_shardable(job, count);
  refuse_streamed_lookups(job, true);
  RunOptions fixed = options;
  if (fixed.now.empty()) fixed.now = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)));
  Split split{.job = digest_of(to_toml(job)), .now = fixed.now, .drafts = drafts};
  Engine engine(fixed, ledger);
  Execution execution(engine, job, StorePolicy::build);
  check_shardable(execution.mapping);
  split.sources = describe_sources(execution);
  for (size_t lookup = 0; lookup < job.lookups.size(); ++lookup) {
    if (execution.store_of(lookup) || execution.lookups[lookup].feed->reader().size_hint() < kNoticeableBytes) continue;
    ledger.warnings.push_back(fmt::format("every shard reads the whole of lookup {}, because it has no `store`",
                                          quote(job.lookups[lookup].source.name)));
  }
  split.starts = find_cuts(engine, *execution.main, count, count).starts;
  // A fault is left to the shard above it, which may first meet an earlier one.
  if (split.starts.size() < count) {
    ledger.warnings.push_back(
        fmt::format("the main flow cannot be read to its end, so shard {} gets the rest", split.starts.size()));
    split.starts.resize(count, kEndOfSource);
  }
  for (const OutputSpec& output : job.outputs) {
    for (size_t number = 1; number <= count; ++number) {
      if (const std::string part = part_path(output.path, number, count); part != output.path) {
        split.parts[output.name].push_back(part);
      }
    }
  }
  return encode_split(split);
}

ShardPlan::ShardPlan(const Job& whole, const RunOptions& options)
    : whole_(whole), job_(whole), options_(options), shard_(options.shard.value_or(Shard())) {
  if (shard_.number == 0 || shard_.number > shard_.count) {
    throw JobError(fmt::format("there is no shard {} of {}; they are numbered from 1", shard_.number, shard_.count));
  }
  check_shardable(whole, shard_.count);
  for (OutputSpec& output : job_.outputs) output.path = part_path(output.path, shard_.number, shard_.count);
  if (shard_.split.empty()) {
    refuse_streamed_lookups(whole, false);
  } else {
    follow_split(split_.emplace(decode_split(shard_.split)));
  }
}

// The shard takes the split's time and paths, and reads each pipe or query from the store that it was read into.
void ShardPlan::follow_split(const Split& split) {
  if (split.job != digest_of(to_toml(whole_))) refuse_split("for another job, or with other params");
  if (split.starts.size() != shard_.count) refuse_split(fmt::format("for {} shards", split.starts.size()));
  if (!options_.now.empty() && options_.now != split.now) refuse_split("with --now " + split.now);
  options_.now = split.now;
  for (OutputSpec& output : job_.outputs) {
    if (split.drafts && split.parts.contains(output.name)) output.path = draft_path(output.path);
  }
  for (size_t lookup = 0; lookup < job_.lookups.size(); ++lookup) {
    SourceSpec& source = job_.lookups[lookup].source;
    if (!keeps_store(source, job_) || !split.sources[lookup + 1].files.empty()) continue;
    if (!is_store(job_.folder / source.store)) refuse_changed_store(quote(source.name));
    source = {.name = source.name, .store = source.store, .where = source.where};
  }
}

void ShardPlan::check_sources(Execution& execution, const Split& split) const {
  for (size_t lookup = 0; lookup < job_.lookups.size(); ++lookup) {
    const SourceSpec& source = whole_.lookups[lookup].source;
    if (!keeps_store(source, whole_)) continue;
    // The split vouches for the store, which may look stale from another machine.
    execution.lookups[lookup].store = Store::find(whole_.folder / source.store);
    execution.lookups[lookup].kept = execution.lookups[lookup].store_chosen = true;
  }
  const std::vector<Split::Source> sources = describe_sources(execution);
  for (size_t table = 0; table < sources.size(); ++table) {
    const std::string name = quote(table == kMainTable ? job_.main.name : job_.lookups[table - 1].source.name);
    if (sources[table].files != split.sources[table].files) refuse_split("before a change to the files of " + name);
    if (sources[table].store != split.sources[table].store) refuse_changed_store(name);
  }
}

void ShardPlan::narrow(Execution& execution) const {
  check_shardable(execution.mapping);
  if (execution.mapping.uses_now && options_.now.empty()) {
    throw JobError("`now()` would give each shard another time. Give all the same --now, or a --split.");
  }
  Cuts cuts;
  if (split_) {
    check_sources(execution, *split_);
    cuts.starts = split_->starts;
  } else {
    for (size_t lookup = 0; lookup < job_.lookups.size(); ++lookup) static_cast<void>(execution.store_of(lookup));
    cuts = find_cuts(execution.engine, *execution.main, shard_.count, std::min(shard_.number + 1, shard_.count));
  }
  // A fault above its start stops the shard. One below it is met again in its turn.
  if (cuts.starts.size() < shard_.number) std::rethrow_exception(cuts.fault);
  cuts.starts.push_back(kEndOfSource);
  execution.main->narrow_to(Share{cuts.starts[shard_.number - 1], cuts.starts[shard_.number]});
}

}  // namespace tenon
