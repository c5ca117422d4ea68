#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/names.hpp"
#include "core/expr/expression.hpp"
#include "core/flags/merge_flags.hpp"
#include "core/job/parse.hpp"
#include "core/job/placeholders.hpp"
#include "core/steps/steps.hpp"

namespace tenon {
namespace {

constexpr const char* kTempParam = "temp";

/// The values that a key gives its flag. A list repeats the flag, and a table repeats it as NAME=VALUE.
std::vector<std::string> flag_values(const Setting& setting) {
  const bool is_table = setting.shape == Setting::Shape::table;
  std::vector<std::string> values;
  for (const Setting& item : is_table ? setting.as_table() : setting.as_list()) {
    const std::string name = item.name.find('=') == std::string::npos ? item.name : spell_name(item.name);
    values.push_back((is_table ? name + '=' : "") + read_param(item).text);
  }
  return values;
}

class StepReader {
 public:
  StepReader(std::string& text, const JobContext& context, const ReadText& read_text)
      : text_(text), context_(context), read_text_(read_text), scope_{.folder = context.file.parent_path()} {}

  [[nodiscard]] StepList read(const Setting& document, const Params& shared) && {
    Section section(document);
    const Setting* const params = section.find("params");
    const Setting* const steps = section.find("step");
    if (const Setting* const main = Section(document).find("main")) {
      throw main->error(
          "a list of steps has no flow of its own. Put it in a job file, and name that as a step's `job`.");
    }
    section.refuse_unknown();

    StepList list{.steps = {}, .file = context_.file, .params = read_params(params, shared, context_)};
    declared_ = read_params(params, {}, {});
    scope_.params = list.params;
    if (!scope_.params.try_emplace(kTempParam, Param{std::string(kTempFolder)}).second) {
      throw JobError(
          fmt::format("{}: {} is the run's own folder, so give the param another name", list.file, kTempFolder));
    }
    for (const Setting& step : repeated(steps)) list.steps.push_back(read_step(step));
    refuse_near_misses(declared_, text_, context_);
    return list;
  }

 private:
  [[nodiscard]] JobStep read_step(const Setting& table) {
    Section section(table);
    const Setting* const name = section.find("name");
    const Setting* const job = section.find("job");
    const Setting* const merge = section.find("merge");
    const Setting* const sql = section.find("sql");
    const Setting* const database = section.find("database");
    section.refuse_unknown();
    if (name == nullptr || name->as_text().empty()) throw table.error("this needs a name");
    if (std::ranges::count(std::array{job, merge, sql}, nullptr) != 2)
      throw table.error("give it one of job, merge and sql");
    if ((sql == nullptr) != (database == nullptr)) throw table.error("sql and database go together");

    if (job != nullptr) return {name->text, read_job_file(*job)};
    if (merge != nullptr) return {name->text, read_merge_table(*merge)};
    if (database->as_text().empty()) throw database->error("this is empty; give it a value");
    return {name->text, SqlSpec{is_none(*database) ? "" : database->text, sql->as_text(), scope_.params}};
  }

  [[nodiscard]] bool is_none(const Setting& database) const {
    const Param* const address = sole_param(database.as_text(), scope_.params);
    return address != nullptr && address->text.empty();
  }

  [[nodiscard]] std::string fill(const std::string& text) const {
    return fill_placeholders(
        text, [&](const std::string& name) { return placeholder_value(name, scope_, context_.environment); });
  }

  [[nodiscard]] Job read_job_file(const Setting& setting) {
    const std::string path = setting.parsed_by([&](const std::string& text) { return fill(text); });
    const JobContext context{.file = scope_.folder / Setting{.place = setting.place, .text = path}.as_path(),
                             .environment = context_.environment};
    const std::string text = setting.parsed_by([&](const std::string& /*path*/) { return read_text_(context.file); });
    const Setting document = parse_toml(text, context.file.string());
    if (Section(document).find("step") != nullptr) throw setting.error("that is a list of steps too. Copy them here.");
    (text_ += '\n') += text;
    declared_.merge(read_params(Section(document).find("params"), {}, {}));
    return read_job(document, text, context, scope_.params);
  }

  [[nodiscard]] MergeSpec read_merge_table(const Setting& table) const {
    static const KeywordFlags kFlags(merge_flags());
    std::vector<Setting> entries;
    for (Setting entry : table.as_table()) {
      std::ranges::replace(entry.name, '-', '_');
      if (!entry.name.ends_with("_database") || !is_none(entry)) entries.push_back(std::move(entry));
    }
    const auto has = [&](std::string_view name) { return std::ranges::count(entries, name, &Setting::name) != 0; };
    if (!has("dimension") || !has("changes")) throw table.error("this needs a dimension and changes");

    Arguments arguments;
    for (const Setting& entry : entries) {
      const std::string& name = entry.name;
      // No param is pasted into an expression, a query or an address. Each of those takes it as a value later.
      const bool is_code = name == "where" || name == "deleted" || name.ends_with("_database") ||
                           (name == "changes" && has("changes_database"));
      std::vector<std::string> values = flag_values(entry);
      try {
        for (std::string& value : values) value = is_code ? value : fill(value);
        kFlags.read(name == "dimension" ? "DIMENSION" : name == "changes" ? "CHANGES" : name, values, arguments);
      } catch (const JobError& error) {
        throw entry.error(error.what());
      }
    }
    try {
      return placed(read_merge(arguments));
    } catch (const JobError& error) {
      throw table.error(error.what());
    }
  }

  /// A merge has no folder of its own for its paths to start in.
  [[nodiscard]] MergeSpec placed(MergeSpec spec) const {
    spec.params = scope_.params;
    JobStep step{.name = {}, .work = std::move(spec)};
    for_each_path(step, [&](std::string& path) {
      if (path != "-" && !path.starts_with(kTempFolder)) path = scope_.folder / path;
    });
    return std::get<MergeSpec>(std::move(step.work));
  }

  std::string& text_;
  const JobContext& context_;
  const ReadText& read_text_;
  Job scope_;  // the folder and the params that the steps share
  Params declared_;
};

}  // namespace

StepList read_steps(const Setting& document, std::string& text, const JobContext& context, const ReadText& read_text,
                    const Params& shared) {
  refuse_untranslated(document);
  if (Section(document).find("step") == nullptr) return as_steps(read_job(document, text, context, shared));
  return StepReader(text, context, read_text).read(document, shared);
}

StepList parse_steps(const JobContext& context, const ReadText& read_text, std::vector<std::string>& warnings) {
  std::string text = read_text(context.file);
  StepList list = read_steps(parse_toml(text, context.file.string()), text, context, read_text);
  try {
    validate(list);
  } catch (const JobError& fault) {
    throw JobError(fmt::format("{}: {}", context.file.string(), fault.what()));
  }
  for (const auto& [name, value] : context.params) {
    if (uses_param(text, name)) continue;
    warnings.push_back(fmt::format("--set gives the param {}, which the job never uses", quote(name)));
  }
  return list;
}

}  // namespace tenon
