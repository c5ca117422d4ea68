#include "bindings/python/native/requests.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cli/commands/commands.hpp"
#include "cli/flags/run_flags.hpp"
#include "core/base/names.hpp"
#include "core/job/parse.hpp"
#include "core/job/placeholders.hpp"
#include "parallel/merge/merge.hpp"
#include "storage/file/format.hpp"
#include "storage/file/job_text.hpp"

namespace tenon {
namespace {

/// These say what a command prints or saves, and in Python the result holds that.
constexpr auto kCommandOnly = std::to_array<std::string_view>({"--ledger", "--print-job", "--quiet", "--report"});

/// The flags of a command, under their keywords.
class KeywordFlags {
 public:
  explicit KeywordFlags(std::vector<Flag> flags) : flags_(std::move(flags)) {
    std::erase_if(flags_, [](const Flag& flag) { return std::ranges::count(kCommandOnly, flag.name) != 0; });
    for (const Flag& flag : flags_) {
      std::ranges::replace(keywords_.emplace_back(flag.name.substr(flag.is_positional() ? 0 : 2)), '-', '_');
    }
  }

  [[nodiscard]] Arguments read(const Keywords& keywords, const Sources& sources) const {
    Arguments arguments;
    for (const auto& [keyword, values] : keywords) {
      const auto found = std::ranges::find(keywords_, keyword);
      if (found == keywords_.end()) {
        throw JobError(fmt::format("unknown keyword {}. {}", quote(keyword), suggest(keyword, keywords_)));
      }
      const Flag& flag = flags_[static_cast<size_t>(found - keywords_.begin())];
      if (flag.arity != Arity::many && values.size() != 1) throw JobError(keyword + ": expected one value, not a list");
      if (flag.arity == Arity::toggle && !Setting{.place = keyword, .text = values.front()}.as_bool()) continue;
      arguments.add(flag, values);
    }
    for (const auto& [name, source] : sources) arguments.add(name, source);
    return arguments;
  }

 private:
  std::vector<Flag> flags_;
  std::vector<std::string> keywords_;
};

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
void forget_origin(SourceSpec& source) {
  source = {.name = source.name,
            .types = source.types,
            .where = source.where,
            .dialect = {.decimal_mark = source.dialect.decimal_mark, .zone = source.dialect.zone}};
}

}  // namespace

Job job_of(const JobRequest& request, std::vector<std::string>& warnings) {
  const std::string text = request.document ? request.text : read_job_text(request.file);
  const Setting document = request.document ? *request.document : parse_toml(text, request.file);
  JobContext context{.file = request.file, .environment = process_environment};
  for (const Setting& param : request.params) context.params.emplace_back(param.name, read_param(param).text);
  Job job = read_job(document, text, context);

  const Setting* const declared = Section(document).find("params");
  for (const Setting& param : request.params) {
    if (declared == nullptr || Section(*declared).find(param.name) == nullptr)
      job.params[param.name] = read_param(param);
    if (uses_param(text, param.name)) continue;
    warnings.push_back(fmt::format("`params` gives {}, which the job never uses", quote(param.name)));
  }
  for (const auto& [name, source] : request.inline_data) give(source_named(job, name), source);
  for (const auto& [name, source] : request.data) {
    forget_origin(source_named(job, name));
    give(source_named(job, name), source);
  }
  for (OutputSpec& output : job.outputs) {
    if (output.path.empty()) output.sink = std::make_shared<ArrowTable>();
  }
  validate(job);
  return job;
}

Job join_of(const Keywords& keywords, const Sources& sources) {
  static const KeywordFlags kFlags(join_command().flags);
  Job job = read_join(kFlags.read(keywords, sources));
  for (OutputSpec& output : job.outputs) {
    if (output.path != kStandardStream) continue;
    output.path.clear();
    output.sink = std::make_shared<ArrowTable>();
  }
  return job;
}

MergeSpec merge_of(const Keywords& keywords, const Sources& sources) {
  static const KeywordFlags kFlags(merge_command().flags);
  MergeSpec spec = read_merge(kFlags.read(keywords, sources));
  validate(spec);
  const Job files = files_of(spec);
  if (spec.output.empty() && std::ranges::count(files.outputs, kStandardStream, &OutputSpec::path) != 0) {
    throw JobError("say where the dimension's file goes, with `output`. That may be the dimension's own path.");
  }
  return spec;
}

RunOptions options_of(const Keywords& keywords) {
  static const KeywordFlags kFlags([] {
    std::vector<Flag> shared;
    add_shared_flags(shared);
    return shared;
  }());
  return read_run_options(kFlags.read(keywords, {}));
}

}  // namespace tenon
