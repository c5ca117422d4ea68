#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/names.hpp"
#include "core/job/job.hpp"
#include "core/job/placeholders.hpp"
#include "core/job/step_outline.hpp"
#include "core/job/words.hpp"

namespace tenon {
namespace {

constexpr size_t kLineWidth = 100;  // a longer list is easier to edit with an item on each line

std::string toml_text(std::string_view text) {
  const bool needs_escapes = text.find_first_of("\"\\") != std::string_view::npos;
  if (needs_escapes && text.find('\'') == std::string_view::npos && std::ranges::none_of(text, is_control)) {
    return fmt::format("'{}'", text);
  }
  return text_literal(text);
}

std::string toml_character(char character) { return toml_text({&character, 1}); }

std::string toml_key(std::string_view name) {
  constexpr std::string_view kBare = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-";
  return !name.empty() && name.find_first_not_of(kBare) == std::string_view::npos ? std::string(name) : toml_text(name);
}

std::string toml_list(std::vector<std::string> items) {
  for (std::string& item : items) item = toml_text(item);
  std::string line = fmt::format("[{}]", fmt::join(items, ", "));
  return line.size() <= kLineWidth ? line : fmt::format("[\n  {},\n]", fmt::join(items, ",\n  "));
}

std::string toml_table(const Pairs& pairs) {
  std::vector<std::string> entries;
  for (const auto& [name, text] : pairs) entries.push_back(toml_key(name) + " = " + toml_text(text));
  return fmt::format("{{ {} }}", fmt::join(entries, ", "));
}

/// Builds a document. A setting that is empty or at its default is left out.
class Document {
 public:
  explicit Document(PathsHold paths) : paths_(paths) {}

  [[nodiscard]] const std::string& str() const { return text_; }
  [[nodiscard]] std::string path(const std::string& path) const {
    return paths_ == PathsHold::text ? escape_placeholders(path) : path;
  }

  void section(std::string_view header) { text_ += fmt::format("{}{}\n", text_.empty() ? "" : "\n", header); }
  void raw(std::string_view name, std::string_view value) { text_ += fmt::format("{} = {}\n", toml_key(name), value); }

  void text(std::string_view name, std::string_view value) {
    if (!value.empty()) raw(name, toml_text(value));
  }
  /// SQL keeps its lines where TOML can spell them as they are.
  void sql(std::string_view name, std::string_view value) {
    const auto needs_escape = [](char byte) { return is_control(byte) && byte != '\n' && byte != '\t'; };
    if (value.find('\n') == value.npos || value.find("'''") != value.npos || std::ranges::any_of(value, needs_escape)) {
      return text(name, value);
    }
    raw(name, fmt::format("'''\n{}'''", value));
  }
  void list(std::string_view name, const std::vector<std::string>& items) {
    if (!items.empty()) raw(name, toml_list(items));
  }
  void text_or_list(std::string_view name, const std::vector<std::string>& items) {
    if (items.size() == 1) return raw(name, toml_text(items[0]));
    list(name, items);
  }
  void table(std::string_view name, const Pairs& pairs) {
    if (!pairs.empty()) raw(name, toml_table(pairs));
  }
  /// The default of every enum is its first value.
  template <typename Enum>
  void word(std::string_view name, Enum value) {
    if (value != Enum{}) text(name, to_string(value));
  }

 private:
  PathsHold paths_;
  std::string text_;
};

void print_dialect(Document& out, const Dialect& dialect) {
  const Dialect standard;
  if (dialect.delimiter) out.raw("delimiter", toml_character(*dialect.delimiter));
  out.text("delimiter", dialect.long_delimiter);
  if (!dialect.widths.empty()) out.raw("widths", fmt::format("[{}]", fmt::join(dialect.widths, ", ")));
  if (dialect.quote_is_set || dialect.quote != standard.quote) {
    out.raw("quote", dialect.quote ? toml_character(*dialect.quote) : "false");
  }
  if (dialect.escape) out.raw("escape", toml_character(*dialect.escape));
  if (dialect.skip) out.raw("skip", std::to_string(*dialect.skip));
  if (dialect.footer != 0) out.raw("footer", std::to_string(dialect.footer));
  if (!dialect.header) out.raw("header", "false");
  out.list("names", dialect.names);
  out.list("null", dialect.nulls);
  out.text("encoding", dialect.encoding);
  if (dialect.decimal_mark_is_set || dialect.decimal_mark != standard.decimal_mark) {
    out.raw("decimal_mark", toml_character(dialect.decimal_mark));
  }
  if (dialect.thousands_mark) out.raw("thousands_mark", toml_character(*dialect.thousands_mark));
  out.text("zone", dialect.zone);
  out.text("sheet", dialect.sheet);
  if (dialect.line_end != standard.line_end) out.text("line_end", dialect.line_end);
}

void print_source(Document& out, const SourceSpec& source) {
  std::vector<std::string> paths = source.paths;
  for (std::string& path : paths) path = out.path(path);
  out.text("name", source.name);
  out.text_or_list("path", paths);
  out.word("format", source.format);
  out.text("database", source.database);
  out.sql("query", source.query);
  out.text("store", out.path(source.store));
  if (source.optional) out.raw("optional", "true");
  if (source.null_missing_columns) out.text("missing_columns", "null");
  print_dialect(out, source.dialect);
  out.table("types", source.types);
  out.table("computed", source.computed);
  out.text("where", source.where);
}

void print_range(Document& out, const RangeSpec& range) {
  Pairs bounds{{"at", range.at}};
  if (!range.from.empty()) bounds.emplace_back(to_string(range.as_of), range.from);
  if (!range.to.empty()) bounds.emplace_back(range.inclusive ? "through" : "until", range.to);
  if (!range.within.empty()) bounds.emplace_back("within", range.within);
  out.table("range", bounds);
}

void print_lookup(Document& out, const LookupSpec& lookup) {
  out.section("[[lookup]]");
  print_source(out, lookup.source);
  if (lookup.skip_malformed) out.text("malformed", "skip");
  out.table("key", lookup.key);
  out.table("prefix", lookup.prefix);
  out.word("compare", lookup.compare);
  if (lookup.nulls_match) out.raw("nulls_match", "true");
  if (lookup.range) print_range(out, *lookup.range);
  out.text("condition", lookup.condition);
  out.list("order_by", lookup.order_by);
  out.word("join", lookup.join);
  if (lookup.join != Join::cross) out.word("match", lookup.match);
  if (const auto& limit = lookup.max_missed) {
    out.raw("max_missed", limit->percent ? toml_text(to_string(*limit)) : to_string(*limit));
  }
  out.word("plan", lookup.plan);
}

void print_output(Document& out, const OutputSpec& output) {
  std::vector<std::string> catches;
  catches.reserve(output.catches.size());
  for (const Fate fate : output.catches) catches.emplace_back(to_string(fate));
  out.section("[[output]]");
  out.text("name", output.name);
  out.text("path", out.path(output.path));
  out.text("database", output.database);
  out.text("table", out.path(output.table));
  out.word("mode", output.mode);
  out.list("key", output.key);
  out.text("replace_where", output.replace_where);
  if (output.create) out.raw("create", "true");
  out.word("format", output.format);
  out.word("compression", output.compression);
  print_dialect(out, output.dialect);
  out.text_or_list("catch", catches);
  out.text("where", output.where);
  out.list("columns", output.columns);
  out.list("partition_by", output.partition_by);
  if (output.distinct)
    out.raw("distinct", output.distinct_columns.empty() ? "true" : toml_list(output.distinct_columns));
  if (output.min_rows != 0) out.raw("min_rows", std::to_string(output.min_rows));
  if (output.max_rows) out.raw("max_rows", std::to_string(*output.max_rows));
}

void print_params(Document& out, const Params& params) {
  if (!params.empty()) out.section("[params]");
  for (const auto& [name, param] : params) out.raw(name, param.type == "text" ? toml_text(param.text) : param.text);
}

}  // namespace

std::string to_toml(const Job& job, PathsHold paths) {
  Document out(paths);
  print_params(out, job.params);
  out.section("[main]");
  print_source(out, job.main);
  for (const LookupSpec& lookup : job.lookups) print_lookup(out, lookup);
  if (!job.vars.empty()) out.section("[vars]");
  for (const auto& [name, expression] : job.vars) out.raw(name, toml_text(expression));
  for (const OutputSpec& output : job.outputs) print_output(out, output);
  return out.str();
}

std::string to_toml(const Job& job) { return to_toml(job, PathsHold::text); }

std::string to_toml(const Params& params, std::span<const StepOutline> steps) {
  Document out(PathsHold::placeholders);
  print_params(out, params);
  for (const StepOutline& step : steps) {
    out.section("[[step]]");
    out.text("name", step.name);
    out.text("job", step.job);
    out.text("database", step.database);
    out.sql("sql", step.sql);
    if (!step.merge.empty()) out.section("[step.merge]");
    for (const auto& [flag, values] : step.merge) out.text_or_list(flag, values);
  }
  return out.str();
}

}  // namespace tenon
