#include "core/job/parse.hpp"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/base/names.hpp"
#include "core/job/job.hpp"
#include "core/job/placeholders.hpp"
#include "core/job/setting.hpp"
#include "core/value/tolerance.hpp"
#include "core/value/type.hpp"

namespace tenon {
namespace {

using Shape = Setting::Shape;

// Each `read` leaves its target at the default where the section lacks the setting.

void read(Section& section, std::string_view name, std::string& target) {
  const Setting* const setting = section.find(name);
  if (setting == nullptr) return;
  target = setting->as_text();
  if (target.empty()) throw setting->error("this is empty; give it a value or leave it out");
}

void read(Section& section, std::string_view name, bool& target) {
  if (const Setting* setting = section.find(name)) target = setting->as_bool();
}

std::span<const Setting> non_empty_list(const Setting& setting) {
  if (setting.as_list().empty()) throw setting.error("this list is empty; fill it or leave it out");
  return setting.as_list();
}

void read(Section& section, std::string_view name, std::vector<std::string>& target) {
  if (const Setting* setting = section.find(name)) {
    for (const Setting& item : non_empty_list(*setting)) target.push_back(item.as_text());
  }
}

void read(Section& section, std::string_view name, Pairs& target) {
  if (const Setting* table = section.find(name)) {
    for (const Setting& entry : table->as_table()) target.emplace_back(entry.name, entry.as_text());
  }
}

template <typename Enum>
requires std::is_enum_v<Enum>
void read(Section& section, std::string_view name, Enum& target) {
  if (const Setting* setting = section.find(name)) target = setting->as_word<Enum>();
}

void read_dialect(Section& section, bool DialectRule::*applies, Dialect& dialect) {
  for (const DialectRule& rule : dialect_rules()) {
    if (!(rule.*applies)) continue;
    if (const Setting* setting = section.find(rule.name)) rule.read(*setting, dialect);
  }
}

RangeSpec read_range(const Setting& table) {
  Section section(table);
  RangeSpec range;
  std::string through;
  read(section, "at", range.at);
  for (const auto& [name, as_of] : words(AsOf{})) {
    if (section.find(name) == nullptr) continue;
    if (!range.from.empty()) throw table.error("give only one of from, next and nearest");
    read(section, name, range.from);
    range.as_of = as_of;
  }
  read(section, "until", range.to);
  read(section, "through", through);
  if (const Setting* within = section.find("within")) {
    range.within =
        within->shape == Shape::integer || within->shape == Shape::decimal ? within->text : within->as_text();
    static_cast<void>(Setting{.place = within->place, .text = range.within}.parsed_by(parse_tolerance));
  }
  section.refuse_unknown();
  if (!through.empty()) {
    if (!range.to.empty()) throw table.error("give until (exclusive) or through (inclusive), not both");
    range.to = through;
    range.inclusive = true;
  }
  return range;
}

void read_distinct(const Setting& setting, OutputSpec& output) {
  if (setting.shape == Shape::boolean) {
    output.distinct = setting.as_bool();
    return;
  }
  output.distinct = true;
  for (const Setting& column : non_empty_list(setting)) output.distinct_columns.push_back(column.as_text());
}

/// A source may have both a `path` and a `database` that is one param. It keeps the path only if that param is empty.
void choose_origin(SourceSpec& source, const Params& params) {
  const Param* const address = sole_param(source.database, params);
  if (address == nullptr || source.paths.empty()) return;
  if (address->text.empty()) {
    source.database.clear();
    source.query.clear();
    return;
  }
  source.paths.clear();
  source.format = Format::by_extension;
  source.dialect = spelling_of_values(source.dialect);
  source.optional = source.null_missing_columns = false;
}

/// The same for an output. Of the modes, a file keeps only `append`: it is replaced anyway, and has no upsert.
void choose_target(OutputSpec& output, const Params& params) {
  const Param* const address = sole_param(output.database, params);
  if (address == nullptr || output.path.empty()) return;
  if (address->text.empty()) {
    output.database = output.table = output.replace_where = "";
    output.key.clear();
    output.create = false;
    if (output.mode != WriteMode::append) output.mode = WriteMode::none;
    return;
  }
  output.path.clear();
  output.format = Format::by_extension;
  output.compression = Codec::snappy;
  output.dialect = {};
  output.partition_by.clear();
}

/// Reads the sections of one job. Params come first, since paths use them.
class JobReader {
 public:
  JobReader(std::string_view text, const JobContext& context) : text_(text), context_(context) {
    job_.folder = context.file.parent_path();
    job_.file = context.file;
  }

  [[nodiscard]] Job read_job(const Setting& document, const Params& shared) && {
    for (const Setting& entry : document.as_table()) {
      if (entry.name == "step") throw entry.error("this is a list of steps, which load_steps reads");
    }
    refuse_untranslated(document);
    Section section(document);
    const Setting* const params = section.find("params");
    const Setting* const main = section.find("main");
    const Setting* const lookups = section.find("lookup");
    const Setting* const outputs = section.find("output");
    read(section, "vars", job_.vars);
    section.refuse_unknown();
    if (main == nullptr) throw JobError(context_.file.string() + ": the job has no [main] section");

    job_.params = read_params(params, shared, context_);
    refuse_near_misses(read_params(params, {}, {}), text_, context_);
    job_.main = read_main(*main);
    for (const Setting& lookup : repeated(lookups)) job_.lookups.push_back(read_lookup(lookup));
    for (const Setting& output : repeated(outputs)) job_.outputs.push_back(read_output(output));
    return std::move(job_);
  }

 private:
  [[nodiscard]] std::string read_path(const Setting& setting) const {
    std::string path = setting.parsed_by([&](const std::string& text) {
      return fill_placeholders(
          text, [&](const std::string& name) { return placeholder_value(name, job_, context_.environment); });
    });
    return Setting{.place = setting.place, .text = std::move(path)}.as_path();
  }

  void read_source(Section& section, SourceSpec& source) const {
    read(section, "name", source.name);
    if (const Setting* paths = section.find("path")) {
      for (const Setting& path : non_empty_list(*paths)) source.paths.push_back(read_path(path));
    }
    read(section, "format", source.format);
    read(section, "database", source.database);
    read(section, "query", source.query);
    if (const Setting* store = section.find("store")) source.store = read_path(*store);
    if (const Setting* types = section.find("types")) {
      for (const Setting& type : types->as_table()) {
        static_cast<void>(type.parsed_by(parse_type));
        source.types.emplace_back(type.name, type.text);
      }
    }
    read(section, "computed", source.computed);
    read(section, "where", source.where);
    read(section, "optional", source.optional);
    if (const Setting* missing = section.find("missing_columns"))
      source.null_missing_columns = read_missing_columns(*missing);
    read_dialect(section, &DialectRule::for_sources, source.dialect);
    choose_origin(source, job_.params);
  }

  [[nodiscard]] SourceSpec read_main(const Setting& table) const {
    if (table.shape != Shape::table) throw table.error("a job has one main flow; start it with [main]");
    Section section(table);
    SourceSpec main{.name = "main"};
    read_source(section, main);
    if (const Setting* malformed = Section(table).find("malformed")) {
      throw malformed->error("only a lookup skips rows. For the main flow, add an output with catch = \"malformed\".");
    }
    section.refuse_unknown();
    return main;
  }

  [[nodiscard]] LookupSpec read_lookup(const Setting& table) const {
    Section section(table);
    LookupSpec lookup;
    read_source(section, lookup.source);
    read(section, "key", lookup.key);
    read(section, "prefix", lookup.prefix);
    if (const Setting* range = section.find("range")) lookup.range = read_range(*range);
    read(section, "condition", lookup.condition);
    read(section, "order_by", lookup.order_by);
    const Setting* const join = section.find("join");
    read_join_and_match(join, section.find("match"), lookup);
    read(section, "compare", lookup.compare);
    read(section, "nulls_match", lookup.nulls_match);
    if (const Setting* malformed = section.find("malformed")) {
      lookup.skip_malformed = malformed->as_choice(std::vector<std::string>{"stop", "skip"}) == 1;
    }
    if (const Setting* limit = section.find("max_missed")) lookup.max_missed = read_miss_limit(*limit);
    read(section, "plan", lookup.plan);
    section.refuse_unknown();
    if (lookup.source.name.empty()) throw table.error("this needs a name");
    return lookup;
  }

  [[nodiscard]] OutputSpec read_output(const Setting& table) const {
    Section section(table);
    OutputSpec output;
    read(section, "name", output.name);
    if (const Setting* path = section.find("path")) output.path = read_path(*path);
    read(section, "database", output.database);
    if (const Setting* name = section.find("table")) output.table = read_path(*name);
    read(section, "mode", output.mode);
    read(section, "key", output.key);
    read(section, "replace_where", output.replace_where);
    read(section, "create", output.create);
    read(section, "format", output.format);
    read(section, "compression", output.compression);
    read(section, "columns", output.columns);
    read(section, "where", output.where);
    read(section, "partition_by", output.partition_by);
    if (const Setting* catches = section.find("catch")) {
      for (const Setting& kind : non_empty_list(*catches)) output.catches.push_back(kind.as_word<Fate>());
    }
    if (const Setting* distinct = section.find("distinct")) read_distinct(*distinct, output);
    if (const Setting* limit = section.find("min_rows")) output.min_rows = limit->as_count();
    if (const Setting* limit = section.find("max_rows")) output.max_rows = limit->as_count();
    read_dialect(section, &DialectRule::for_outputs, output.dialect);
    choose_target(output, job_.params);
    section.refuse_unknown();
    if (output.name.empty()) throw table.error("this needs a name");
    return output;
  }

  std::string_view text_;
  const JobContext& context_;
  Job job_;
};

}  // namespace

Param read_param(const Setting& setting) {
  constexpr std::pair<Shape, const char*> kTypes[] = {{Shape::integer, "int"},         {Shape::decimal, "decimal"},
                                                      {Shape::boolean, "bool"},        {Shape::date, "date"},
                                                      {Shape::timestamp, "timestamp"}, {Shape::instant, "instant"}};
  for (const auto& [shape, type] : kTypes) {
    if (setting.shape == shape) return {setting.text, type};
  }
  return {setting.as_text()};
}

void refuse_untranslated(const Setting& document) {
  for (const Setting& entry : document.as_table()) {
    if (entry.name != "untranslated") continue;
    throw entry.error("the import left parts out. Mend those that the comments above list, and delete this line");
  }
}

std::span<const Setting> repeated(const Setting* setting) {
  if (setting == nullptr) return {};
  if (setting->shape != Shape::list) throw setting->error(fmt::format("start each one with [[{}]]", setting->name));
  return setting->items;
}

Params read_params(const Setting* table, const Params& shared, const JobContext& context) {
  Params params;
  if (table != nullptr) {
    for (const Setting& entry : table->as_table()) params[entry.name] = read_param(entry);
  }
  for (const auto& [name, param] : shared) params.try_emplace(name, param).first->second.text = param.text;
  for (const auto& [name, text] : context.params) params[name].text = text;
  return params;
}

void refuse_near_misses(const Params& declared, std::string_view text, const JobContext& context) {
  std::vector<std::string> defaults;
  for (const auto& [name, param] : declared) {
    if (std::ranges::count(context.params, name, &Pairs::value_type::first) == 0) defaults.push_back(name);
  }
  for (const auto& [name, value] : context.params) {
    const std::string bare = name.substr(name.starts_with("params.") ? name.find('.') + 1 : 0);
    if (declared.contains(name) || nearest_name(bare, defaults) == nullptr || (bare == name && uses_param(text, name)))
      continue;
    throw JobError(fmt::format("{}: --set gives the param {}, which the job never uses. {}", context.file.string(),
                               quote(name), suggest(bare, defaults)));
  }
}

MissLimit read_miss_limit(const Setting& setting) {
  const bool bare = setting.shape == Shape::argument && !setting.text.ends_with('%');
  if (setting.shape == Shape::integer || bare) return {.amount = static_cast<double>(setting.as_count())};
  const std::string& text = setting.text;
  MissLimit limit{.percent = true};
  const auto [stop, fault] = fast_float::from_chars(text.data(), text.data() + text.size(), limit.amount);
  const bool in_range = limit.amount >= 0 && limit.amount <= 100;
  if (fault != std::errc{} || std::string_view(stop) != "%" || !in_range) {
    throw setting.error("expected a count such as 100, or a share from \"0%\" to \"100%\"");
  }
  return limit;
}

void read_join_and_match(const Setting* join, const Setting* match, LookupSpec& lookup) {
  if (join != nullptr) lookup.join = join->as_word<Join>();
  if (lookup.join == Join::cross) lookup.match = Match::all;
  if (match != nullptr) lookup.match = match->as_word<Match>();
}

Job read_job(const Setting& document, std::string_view text, const JobContext& context, const Params& shared) {
  return JobReader(text, context).read_job(document, shared);
}

Job parse_job(std::string_view text, const JobContext& context) {
  Job job = read_job(parse_toml(text, context.file.string()), text, context);
  try {
    validate(job);
  } catch (const JobError& fault) {
    throw JobError(fmt::format("{}: {}", context.file.string(), fault.what()));
  }
  return job;
}

}  // namespace tenon
