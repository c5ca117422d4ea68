#include "core/flags/flags.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "core/base/names.hpp"
#include "core/base/secrets.hpp"
#include "core/job/job.hpp"
#include "core/value/type.hpp"

namespace tenon {
namespace {

constexpr std::string_view kEveryInput;
constexpr std::string_view kOutput = "output";

Flag make_flag(std::string_view owner, const DialectRule& rule) {
  return {.name = setting_flag(owner, rule.name),
          .value_name = std::string(rule.value_name),
          .help = std::string(owner == kEveryInput ? rule.help : ""),
          .arity = rule.name == "null" ? Arity::many : Arity::one,
          .group = "Dialect of the inputs"};
}

void read_flags(const Arguments& arguments, std::string_view owner, Dialect& dialect) {
  for (const DialectRule& rule : dialect_rules()) {
    if (const Setting* setting = arguments.find(setting_flag(owner, rule.name))) rule.read(*setting, dialect);
  }
}

void add_path_flags(std::vector<Flag>& flags, std::string_view owner) {
  flags.push_back(
      make_flag(owner, {"format", "FORMAT", "csv, jsonl, xlsx or parquet; by default the extension decides"}));
  flags.push_back(
      make_flag(owner, {"missing_columns", "WORD", "\"null\" where the files of a glob differ in their columns"}));
  flags.push_back(make_flag(owner, {"optional", "BOOL", "\"true\" where there may be no such file"}));
}

void read_path_flags(const Arguments& arguments, std::string_view owner, SourceSpec& source) {
  if (const Setting* format = arguments.find(setting_flag(owner, "format"))) source.format = format->as_word<Format>();
  if (const Setting* missing = arguments.find(setting_flag(owner, "missing_columns"))) {
    source.null_missing_columns = read_missing_columns(*missing);
  }
  if (const Setting* optional = arguments.find(setting_flag(owner, "optional"))) source.optional = optional->as_bool();
}

}  // namespace

std::string setting_flag(std::string_view owner, std::string_view setting) {
  std::string name = fmt::format("--{}{}{}", owner, owner.empty() ? "" : "-", setting);
  std::ranges::replace(name, '_', '-');
  return name;
}

void Arguments::add(const Flag& flag, const std::vector<std::string>& values) {
  Setting list{.name = flag.name, .place = flag.name, .shape = Setting::Shape::list};
  for (const std::string& value : values) list.items.push_back({.name = flag.name, .place = flag.name, .text = value});
  const bool may_be_sql = flag.value_name.find('|') != std::string::npos;  // `read_source` then checks it
  if ((flag.value_name.starts_with("FILE") && !may_be_sql) || flag.value_name == "DIR") {
    for (const Setting& path : list.items) static_cast<void>(path.as_path());
  }
  if (!values.empty()) settings_.push_back(flag.arity == Arity::many ? list : list.items.back());
}

const Setting* Arguments::find(std::string_view name) const {
  const auto found = std::ranges::find(settings_, name, &Setting::name);
  return found == settings_.end() ? nullptr : &*found;
}

std::string Arguments::text(std::string_view name, std::string_view if_absent) const {
  const Setting* const setting = find(name);
  if (setting == nullptr) return std::string(if_absent);
  // An unset shell variable must not pass for a flag that was left out.
  if (setting->text.empty()) throw setting->error("this is empty; give it a value");
  return setting->text;
}

std::vector<std::string> Arguments::texts(std::string_view name) const {
  return has(name) ? find(name)->as_texts() : std::vector<std::string>();
}

std::span<const Setting> Arguments::list(std::string_view name) const {
  const Setting* const setting = find(name);
  return setting == nullptr ? std::span<const Setting>() : setting->as_list();
}

const SourceSpec* Arguments::source(std::string_view name) const {
  const auto found = sources_.find(name);
  return found == sources_.end() ? nullptr : &found->second;
}

std::pair<std::string, std::optional<std::string>> split_name(const std::string& text) {
  static const RE2 kBackquoted("(?s)`((?:[^`]|``)*=(?:[^`]|``)*)`(=.*)?", RE2::Latin1);
  std::string name = text.substr(0, text.find('='));
  std::string rest = text.substr(name.size());
  if (RE2::FullMatch(text, kBackquoted, &name, &rest)) absl::StrReplaceAll({{"``", "`"}}, &name);
  return {name, rest.empty() ? std::nullopt : std::optional(rest.substr(1))};
}

std::pair<std::string, std::string> split_assignment(const Setting& argument, std::string_view form) {
  const auto [name, value] = split_name(argument.text);
  if (name.empty() || !value) {
    throw argument.error(fmt::format("expected {}, not {}", form, quote_unless_secret(argument.text)));
  }
  return {name, *value};
}

KeywordFlags::KeywordFlags(std::vector<Flag> flags) : flags_(std::move(flags)) {
  for (const Flag& flag : flags_) {
    std::ranges::replace(keywords_.emplace_back(flag.name.substr(flag.is_positional() ? 0 : 2)), '-', '_');
  }
}

void KeywordFlags::read(const std::string& keyword, const std::vector<std::string>& values,
                        Arguments& arguments) const {
  const auto found = std::ranges::find(keywords_, keyword);
  if (found == keywords_.end()) {
    const std::string* const nearest = nearest_name(keyword, keywords_);
    throw JobError(fmt::format("unknown keyword {}. {}", quote(keyword),
                               nearest != nullptr ? fmt::format("Did you mean {}?", quote(*nearest))
                                                  : "The keywords are the command's flags, with _ for -."));
  }
  const Flag& flag = flags_[static_cast<size_t>(found - keywords_.begin())];
  if (flag.arity != Arity::many && values.size() != 1) throw JobError(keyword + ": expected one value, not a list");
  if (flag.arity == Arity::toggle && !Setting{.place = keyword, .text = values.front()}.as_bool()) return;
  arguments.add(flag, values);
}

void add_dialect_flags(std::vector<Flag>& flags, std::span<const std::string_view> sources) {
  for (const DialectRule& rule : dialect_rules()) {
    if (rule.for_sources) {
      flags.push_back(make_flag(kEveryInput, rule));
      for (const std::string_view source : sources) flags.push_back(make_flag(source, rule));
    }
    if (rule.for_outputs) flags.push_back(make_flag(kOutput, rule));
  }
  add_path_flags(flags, kEveryInput);
  for (const std::string_view source : sources) add_path_flags(flags, source);
}

void add_database_flag(std::vector<Flag>& flags, std::string_view source, std::string help) {
  flags.push_back({.name = setting_flag(source, "database"),
                   .value_name = "ADDRESS",
                   .help = std::move(help),
                   .group = "Databases"});
}

SourceSpec read_source(const Arguments& arguments, std::string_view name, std::string_view argument) {
  const SourceSpec* const given = arguments.source(argument);
  SourceSpec source = given != nullptr ? *given : SourceSpec{.paths = {arguments.text(argument)}};
  source.name = name;
  // Unlike any other flag it may be empty, so that one script serves for files and for a database.
  if (const Setting* database = arguments.find(setting_flag(name, "database"))) source.database = database->text;
  if (const Setting* named = given == nullptr ? arguments.find(argument) : nullptr) {
    if (source.database.empty()) {
      source.paths = {named->as_path()};
    } else {
      source.query = std::exchange(source.paths, {}).front();
    }
  }
  read_flags(arguments, kEveryInput, source.dialect);
  // Of the flags for every input, those on the spelling of a file are for the other one.
  const bool is_file = given == nullptr && source.database.empty();
  if (!is_file) source.dialect = spelling_of_values(source.dialect);
  read_flags(arguments, name, source.dialect);
  if (is_file) read_path_flags(arguments, kEveryInput, source);
  read_path_flags(arguments, name, source);
  return source;
}

Dialect read_output_dialect(const Arguments& arguments) {
  Dialect dialect;
  read_flags(arguments, kOutput, dialect);
  return dialect;
}

std::pair<std::string, std::string> split_type_flag(const Setting& argument) {
  auto halves = split_assignment(argument, "COLUMN=TYPE");
  static_cast<void>(Setting{.place = argument.place, .text = halves.second}.parsed_by(parse_type));
  return halves;
}

}  // namespace tenon
