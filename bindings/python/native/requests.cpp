#include "bindings/python/native/requests.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cli/flags/run_flags.hpp"
#include "core/base/names.hpp"
#include "core/flags/merge_flags.hpp"
#include "core/job/job.hpp"
#include "core/job/parse.hpp"
#include "core/job/placeholders.hpp"
#include "core/steps/steps.hpp"
#include "parallel/merge/merge.hpp"
#include "storage/file/format.hpp"
#include "storage/file/job_text.hpp"
#include "storage/store/store.hpp"

namespace tenon {
namespace {

/// These say what a command prints or saves, and in Python the result holds that.
constexpr auto kCommandOnly = std::to_array<std::string_view>({"--ledger", "--print-job", "--quiet", "--report"});

KeywordFlags keywords_for(std::vector<Flag> flags) {
  std::erase_if(flags, [](const Flag& flag) { return std::ranges::count(kCommandOnly, flag.name) != 0; });
  return KeywordFlags(std::move(flags));
}

Arguments read_keywords(const KeywordFlags& flags, const Keywords& keywords, const Sources& sources) {
  Arguments arguments;
  for (const auto& [keyword, values] : keywords) flags.read(keyword, values, arguments);
  for (const auto& [name, source] : sources) arguments.add(name, source);
  return arguments;
}

SourceSpec& source_named(Job& job, const std::string& name) {
  if (job.main.name == name) return job.main;
  std::vector<std::string> names{job.main.name};
  for (LookupSpec& lookup : job.lookups) {
    if (names.emplace_back(lookup.source.name) == name) return lookup.source;
  }
  throw JobError(fmt::format("`data` names {}, which is no source of the job. {}", quote(name), suggest(name, names)));
}

void give(SourceSpec& source, const SourceSpec& given) {
  source.rows = given.rows;
  source.open_store = given.open_store;
  if (given.open_store) source.store = given.store;
}

/// Keeps only what describes the values. The store goes too, or it would be built again from the new rows.
void replace_origin(SourceSpec& source, const SourceSpec& given) {
  source = {.name = source.name,
            .types = source.types,
            .where = source.where,
            .dialect = spelling_of_values(source.dialect),
            .computed = source.computed};
  give(source, given);
  if (!given.open_store) return;
  // A store that this job built has the computed columns already.
  for (const StoreColumn& column : given.open_store->manifest().columns) {
    std::erase_if(source.computed, [&](const auto& computed) { return computed.first == column.name; });
  }
}

void give_frames(const JobRequest& request, Job& job) {
  for (const auto& [name, source] : request.inline_data) give(source_named(job, name), source);
  for (const auto& [name, source] : request.data) replace_origin(source_named(job, name), source);
  for (OutputSpec& output : job.outputs) {
    if (output.path.empty() && output.database.empty()) output.sink = std::make_shared<ArrowTable>();
  }
}

}  // namespace

StepList job_of(const JobRequest& request, std::vector<std::string>& warnings) {
  const auto read_text = [](const std::string& path) { return read_job_text(path); };
  std::string text = request.document ? request.text : read_text(request.file);
  const Setting document = request.document ? *request.document : parse_toml(text, request.file);
  JobContext context{.file = request.file, .environment = process_environment};
  Params given;
  for (const Setting& param : request.params)
    context.params.emplace_back(param.name, (given[param.name] = read_param(param)).text);
  StepList list = read_steps(document, text, context, read_text, given);
  if (request.document) list.file.clear();
  for (const Setting& param : request.params) {
    if (uses_param(text, param.name)) continue;
    warnings.push_back(fmt::format("`params` gives {}, which the job never uses", quote(param.name)));
  }
  if (!has_steps(list)) {
    give_frames(request, std::get<Job>(list.steps.front().work));
  } else if (!request.data.empty()) {
    throw JobError("`data` is for one job, and this is a list of steps. Save the frame to a file first.");
  }
  validate(list);
  return list;
}

Arguments arguments_of(const Command& command, const Keywords& keywords, const Sources& sources) {
  return read_keywords(keywords_for(command.flags), keywords, sources);
}

StepList join_of(const Arguments& arguments) {
  Job job = read_join(arguments);
  const bool writes_file = std::ranges::any_of(
      job.outputs, [](const OutputSpec& output) { return !output.path.empty() && output.path != kStandardStream; });
  for (OutputSpec& output : job.outputs) {
    if (output.path != kStandardStream) continue;
    if (writes_file) {  // the flags are for that file
      output.dialect = {};
      output.mode = WriteMode::none;
    }
    output.path.clear();
    output.sink = std::make_shared<ArrowTable>();
  }
  return as_steps(std::move(job));
}

MergeSpec merge_of(const Arguments& arguments) {
  MergeSpec spec = read_merge(arguments);
  validate(spec);
  const Job files = files_of(spec);
  if (spec.output.empty() && std::ranges::count(files.outputs, kStandardStream, &OutputSpec::path) != 0) {
    throw JobError("say where the dimension's file goes, with `output`. That may be the dimension's own path.");
  }
  return spec;
}

RunOptions options_of(const Keywords& keywords) {
  static const KeywordFlags kFlags = keywords_for([] {
    std::vector<Flag> shared;
    add_shared_flags(shared);
    return shared;
  }());
  return read_run_options(read_keywords(kFlags, keywords, {}));
}

}  // namespace tenon
