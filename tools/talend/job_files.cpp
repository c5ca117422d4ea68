#include "tools/talend/job_files.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/names.hpp"
#include "core/job/job.hpp"
#include "core/mapping/mapping.hpp"
#include "core/steps/steps.hpp"
#include "tenon/error.hpp"

namespace tenon::talend {
namespace {

using Wanted = std::map<std::string, std::string>;

constexpr std::string_view kFromEnvironment = "env.";

Schema declared_schema(const SourceSpec& source) {
  Schema schema;
  for (const auto& [name, type] : source.types) {
    schema.names.push_back(name);
    schema.types.push_back(parse_type(type));
  }
  return schema;
}

JobContext trial_context(const std::string& file_name, const Wanted& wanted) {
  JobContext context{.file = file_name};
  // A space is a path, and is null in any type that it is converted to.
  for (const auto& [name, meaning] : wanted) context.params.emplace_back(name, " ");
  return context;
}

/// Checks the job as a run would, given sources with the schemas that Talend has. Throws JobError.
void check_job(const std::string& toml, const JobContext& context) {
  const Job job = parse_job(toml, context);
  std::vector<Schema> schemas{declared_schema(job.main)};
  for (const LookupSpec& lookup : job.lookups) schemas.push_back(declared_schema(lookup.source));
  static_cast<void>(bind_job(job, schemas, Value()));
}

/// A message on one line, which no name can end early. The lines that point into an expression are dropped.
std::string one_line(std::string text) {
  text.erase(std::min(text.find("\n  "), text.size()));
  std::ranges::replace_if(text, is_control, ' ');
  return text;
}

void add_remarks(ImportedFile& file, std::string_view kind, const std::vector<std::string>& texts) {
  for (const std::string& text : texts) file.remarks.push_back(one_line(fmt::format("{}: {}", kind, text)));
}

ImportedFile start_file(std::string name, const std::vector<std::string>& failures, const Wanted& wanted,
                        const std::vector<std::string>& notes) {
  ImportedFile file{.name = std::move(name), .untranslated = failures.size()};
  add_remarks(file, "untranslated", failures);
  for (const auto& [param, meaning] : wanted) {
    add_remarks(file, "needs",
                {param.starts_with(kFromEnvironment)
                     ? fmt::format("{} in the environment, for {}", param.substr(kFromEnvironment.size()), meaning)
                     : fmt::format("--set {}=VALUE, for {}", param, meaning)});
  }
  add_remarks(file, "note", notes);
  return file;
}

void finish_file(ImportedFile& file, const std::string& origin, const std::vector<std::string>& more,
                 const std::string& body) {
  file.toml = one_line(fmt::format("# Imported from {}.", origin)) + "\n";
  for (const std::string& line : file.remarks) file.toml += fmt::format("# {}\n", line);
  for (const std::string& line : more) file.toml += one_line(line.empty() ? "#" : "# " + line) + "\n";
  if (file.untranslated != 0) {
    file.toml += fmt::format("\nuntranslated = {}  # Mend what is listed above, and then delete this line.\n",
                             file.untranslated);
  }
  file.toml += "\n" + body;
}

}  // namespace

ImportedFile job_file(Draft& draft, std::string name, const std::string& origin) {
  const std::string body = to_toml(draft.job, PathsHold::placeholders);
  if (draft.failures.empty()) draft.attempt("the job", [&] { check_job(body, trial_context(name, draft.wanted)); });
  ImportedFile file = start_file(std::move(name), draft.failures, draft.wanted, draft.notes);
  finish_file(file, origin, {}, body);
  return file;
}

ImportedFile list_file(Outline outline, std::string name, const std::string& origin,
                       std::span<const ImportedFile> jobs) {
  outline.params.erase(kTempParam);
  const std::string body = to_toml(outline.params, outline.steps);
  std::vector<std::string>& failures = outline.account.lost;
  if (failures.empty() && outline.steps.empty()) failures.emplace_back("the job: nothing in it becomes a step");
  if (failures.empty() && std::ranges::all_of(jobs, [](const ImportedFile& job) { return job.untranslated == 0; })) {
    try {
      const auto text_of = [&](const std::string& path) {
        return path == name ? body : std::ranges::find(jobs, path, &ImportedFile::name)->toml;
      };
      std::vector<std::string> warnings;
      static_cast<void>(parse_steps(trial_context(name, outline.wanted), text_of, warnings));
    } catch (const JobError& error) {
      failures.push_back(fmt::format("the steps: {}", error.what()));
    }
  }
  ImportedFile file = start_file(std::move(name), failures, outline.wanted, outline.notes);
  add_remarks(file, "left out", outline.account.harmless);
  std::vector<std::string> places;
  if (!outline.account.placed.empty()) places = {"", "The steps that each component is in:"};
  for (const std::string& line : outline.account.placed) places.push_back("  " + line);
  finish_file(file, origin, places, body);
  return file;
}

}  // namespace tenon::talend
