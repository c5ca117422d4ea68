#include "cli/talend/import.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cli/talend/mapper.hpp"
#include "core/job/parse.hpp"
#include "core/job/print.hpp"
#include "core/mapping/mapping.hpp"

namespace tenon::talend {
namespace {

/// Talend ends a job's file name with its version, as in `orders_0.1`.
std::string_view without_version(std::string_view name) {
  const size_t end = name.find_last_not_of("0123456789.");
  const bool versioned =
      end != std::string_view::npos && end > 0 && name[end] == '_' && name.find('.', end) != name.npos;
  return versioned ? name.substr(0, end) : name;
}

Schema schema_of(const SourceSpec& source) {
  Schema schema;
  for (const auto& [name, type] : source.types) {
    schema.names.push_back(name);
    schema.types.push_back(parse_type(type));
  }
  return schema;
}

/// Checks the job as a run would, given files with the schemas that Talend has. Throws JobError.
void check(const Draft& draft, const std::string& toml, const std::string& file_name) {
  JobContext context{.file = file_name};
  // A space is a path, and is null in any type that it is converted to.
  for (const auto& [name, meaning] : draft.wanted) context.params.emplace_back(name, " ");
  const Job job = parse_job(toml, context);
  std::vector<Schema> schemas{schema_of(job.main)};
  for (const LookupSpec& lookup : job.lookups) schemas.push_back(schema_of(lookup.source));
  static_cast<void>(bind_job(job, schemas, Value()));
}

/// A message on one line, which no name can end early. The lines that point into an expression are dropped.
std::string one_line(std::string text) {
  text.erase(std::min(text.find("\n  "), text.size()));
  std::ranges::replace_if(
      text, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, ' ');
  return text;
}

ImportedJob import_component(const Item& item, const Component& mapper, const std::string& stem,
                             std::string file_name) {
  Draft draft(item, stem);
  import_mapper(mapper, draft);
  const std::string body = to_toml(draft.job, PathsHold::placeholders);
  if (draft.failures.empty()) draft.attempt("the job", [&] { check(draft, body, file_name); });

  ImportedJob imported{.file_name = std::move(file_name), .untranslated = draft.failures.size()};
  const auto remark = [&](std::string_view kind, std::string_view text) {
    imported.remarks.push_back(one_line(fmt::format("{}: {}", kind, text)));
  };
  for (const std::string& failure : draft.failures) remark("untranslated", failure);
  for (const auto& [name, meaning] : draft.wanted)
    remark("needs", fmt::format("--set {}=VALUE, for {}", name, meaning));
  for (const std::string& note : draft.notes) remark("note", note);

  imported.toml = one_line(fmt::format("# Imported from {} of the Talend job {}.", mapper.name, stem)) + "\n";
  for (const std::string& line : imported.remarks) imported.toml += fmt::format("# {}\n", line);
  if (imported.untranslated != 0) {
    imported.toml += fmt::format("\nuntranslated = {}  # Mend what is listed above, and then delete this line.\n",
                                 imported.untranslated);
  }
  imported.toml += "\n" + body;
  return imported;
}

}  // namespace

std::vector<ImportedJob> import_item(const Item& item, std::string_view name) {
  const std::string stem = safe_name(without_version(name));
  std::vector<ImportedJob> jobs;
  std::set<std::string> taken;
  for (const Component& component : item.components) {
    if (component.kind != "tMap" && component.kind != "tJoin") continue;
    std::string unique = safe_name(component.name);
    while (!taken.insert(unique).second) unique += '_';
    jobs.push_back(import_component(item, component, stem, fmt::format("{}.{}.toml", stem, unique)));
  }
  return jobs;
}

}  // namespace tenon::talend
