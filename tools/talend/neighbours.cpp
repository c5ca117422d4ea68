#include "tools/talend/neighbours.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/base/names.hpp"
#include "core/expr/expression.hpp"
#include "core/job/job.hpp"
#include "core/job/placeholders.hpp"
#include "core/value/time_pattern.hpp"
#include "tenon/error.hpp"
#include "tools/talend/translate.hpp"

namespace tenon::talend {
namespace {

using Form = Java::Form;

/// A setting that changes what is read or written, in a way that tenon has no setting for.
struct Unsupported {
  std::string_view setting;
  std::string_view reason;
};

constexpr Unsupported kUnsupported[] = {
    {"ADVANCED_SEPARATOR", "set decimal_mark by hand, and on a source thousands_mark"},
    {"APPEND", R"(set mode = "append" by hand; the header is then written only once)"},
    {"COMPRESS", "tenon writes .gz and .zst, but not .zip"},
    {"ENABLE_DECODE", "tenon reads no hexadecimal or octal numbers"},
    {"FOOTER", "set footer by hand, to the number of those lines that are not blank"},
    {"LIMIT", "tenon reads every row; for the main flow, test _row in its where"},
    {"RANDOM", "tenon takes no samples"},
    {"SPLIT", "tenon writes one file for each output"},
    {"UNCOMPRESS", "tenon reads .gz and .zst, but not .zip"},
    {"USESTREAM", "tenon writes to a path, not a Java stream"},
};

/// The surroundings of a constant, which may use no name of the job.
class Nowhere final : public Surroundings {
 public:
  std::optional<Term> find(std::string_view /*owner*/, std::string_view /*member*/) override { return std::nullopt; }
  std::string global(const std::string& /*key*/) override { refuse(); }
  std::string zone() override { refuse(); }
  std::string counter(const std::string& /*sequence*/) override { refuse(); }
  void note(std::string_view /*difference*/) override { refuse(); }

 private:
  [[noreturn]] static void refuse() { throw JobError("only a constant is translated here"); }
};

/// The value of a literal such as a schema's default, as `type`. Throws JobError.
Term constant_term(std::string_view java, JavaType type) {
  Nowhere nowhere;
  return assign(translate(parse_java(java), nowhere), type);
}

/// Reads the settings of one neighbour. What it cannot read is a failure of the draft.
class Settings {
 public:
  Settings(Draft& draft, const Component& component) : draft_(draft), component_(component) {}

  [[nodiscard]] std::string place(std::string_view part) const { return fmt::format("{}, {}", component_.name, part); }

  /// The path of a delimited file.
  std::string path(const std::string& flow) {
    std::string placeheld;
    std::string literal;
    const bool known = draft_.attempt(place("FILENAME"), [&] {
      add_to_path(parse_java(component_.setting("FILENAME")), placeheld, literal);
      if (placeheld.empty() && literal.empty()) throw JobError("it names no file");
    });
    if (known && !placeheld.empty()) return placeheld + escape_placeholders(literal);
    return draft_.path_param(flow, known ? literal : "");
  }

  /// The dialect of a delimited file, apart from its header.
  Dialect dialect(bool is_output) {
    for (const auto& [setting, reason] : kUnsupported) {
      const std::string value = component_.setting(setting);
      const bool off =
          value.empty() || value == "false" || value == "\"\"" || value == (setting == "LIMIT" ? "-1" : "0");
      if (!off) draft_.fail(place(setting), reason);
    }
    const bool csv = component_.is_on("CSV_OPTION");
    Dialect dialect{.delimiter = ';', .quote = csv ? Dialect{}.quote : std::nullopt, .encoding = "ISO-8859-15"};
    read("FIELDSEPARATOR", "delimiter", dialect);
    read("ENCODING", "encoding", dialect);
    if (dialect.encoding == "UTF-8") dialect.encoding.clear();
    read(csv ? "CSVROWSEPARATOR" : "ROWSEPARATOR", "line_end", dialect);
    if (!is_output) dialect.line_end = Dialect{}.line_end;
    if (csv) {
      read("TEXT_ENCLOSURE", "quote", dialect);
      Dialect escape = dialect;
      read("ESCAPE_CHAR", "quote", escape);
      if (escape.quote != dialect.quote) dialect.escape = escape.quote;
      if (is_output) draft_.note(component_.name, "Talend quotes every field, and tenon only those that need it");
    }
    return dialect;
  }

  /// Sets `rule` of the dialect from the setting `key`, if the component has it.
  void read(std::string_view key, std::string_view rule, Dialect& dialect) {
    const std::string java = component_.setting(key);
    if (java.empty()) return;
    draft_.attempt(place(key), [&] {
      const std::string name(rule);
      const Setting setting{.name = name, .place = name, .text = java == R"(""")" ? "\"" : constant(java, key)};
      std::ranges::find(dialect_rules(), rule, &DialectRule::name)->read(setting, dialect);
    });
  }

  /// Throws JobError.
  std::string date_pattern(const Field& field) {
    std::string pattern = field.pattern.empty() ? "" : constant(field.pattern, "column " + field.name);
    if (pattern.empty()) throw JobError("the date has no pattern");
    check_date_pattern(pattern);
    return pattern;
  }

 private:
  std::string constant(std::string_view source, std::string_view part) {
    const Java java = parse_java(source);
    if (java.form == Form::string || java.form == Form::character || java.form == Form::number) return java.text;
    if (const auto variable = context_variable(java)) {
      if (const auto found = draft_.item.context.find(*variable);
          found != draft_.item.context.end() && found->second.text) {
        draft_.note(place(part), "this is now fixed at the value of " + java.text);
        return *found->second.text;
      }
    }
    throw JobError("only a literal, or a context variable with a value, is translated here");
  }

  static std::optional<std::string> context_variable(const Java& java) {
    constexpr std::string_view kPrefix = "context.";
    if (java.form != Form::name || !java.text.starts_with(kPrefix)) return std::nullopt;
    return java.text.substr(kPrefix.size());
  }

  /// The path so far is `placeheld` and then `literal`, which is not escaped yet.
  void add_to_path(const Java& java, std::string& placeheld, std::string& literal) {
    const bool is_global = java.form == Form::call && java.text == ".get" && java.parts.size() == 2 &&
                           java.parts[0].text == "globalMap" && java.parts[1].form == Form::string;
    if (java.form == Form::string) {
      literal += java.text;
    } else if ((java.form == Form::cast && java.text == "String") || (java.form == Form::binary && java.text == "+")) {
      for (const Java& part : java.parts) add_to_path(part, placeheld, literal);
    } else if (const auto variable = context_variable(java); (variable || is_global) && !literal.ends_with('$')) {
      const std::string param = variable ? draft_.context_param(*variable) : draft_.global_param(java.parts[1].text);
      placeheld += escape_placeholders(std::exchange(literal, {})) + "${" + param + "}";
    } else {
      throw JobError("a path is translated only where it joins text, context variables and globalMap values");
    }
  }

  Draft& draft_;
  const Component& component_;
};

std::string date_type(const std::string& pattern) {
  const TimePattern compiled(pattern);
  compiled.check_reads(Kind::timestamp);
  try {
    compiled.check_reads(Kind::date);
    return fmt::format("date({})", pattern);
  } catch (const JobError&) {
    return fmt::format("timestamp({})", pattern);
  }
}

Input plain_input(const std::string& name, const Fields& fields) {
  Input input{.source = {.name = name}};
  for (const Field& field : fields) {
    Term term{.code = spell_name(name) + "." + spell_name(field.name), .type = java_type(field.type)};
    // A String or a Date can be null whatever its schema says, but is taken at its word.
    if (field.nullable) term.is_null = infix(term.code, "==", "null");
    term.blurred = field.nullable && (term.type == JavaType::string || term.type == JavaType::object);
    term.is_copy = term.varies = true;
    input.source.types.emplace_back(field.name, tenon_type(term.type));
    input.columns.push_back({field.name, term});
  }
  return input;
}

/// Makes a column of `plain_input` what tFileInputDelimited would make of the field.
void read_as_delimited(const Field& field, bool trimmed, Term& term, SourceSpec& source) {
  const std::string column = term.code;
  if (term.type == JavaType::object) throw JobError("tenon has no type for " + quote(field.type));
  if (term.type == JavaType::string && trimmed) term.code = fill("trim({0})", {term.code});
  if (!field.fallback.empty()) {
    term.code = fill("coalesce({0}, {1})", {term.code, constant_term(field.fallback, term.type).code});
  } else if (unset_term(field).type != JavaType::null) {
    source.where = infix(source.where, "&&", infix(column, "!=", "null"));  // Talend drops the row
  }
  if (term.type == JavaType::string || !field.fallback.empty()) term.is_null = Term::kNever;
  term.blurred = false;
  term.is_copy = term.code == column;
}

Input delimited_input(Draft& draft, const Component& file, const std::string& name, const Fields& fields) {
  Settings settings(draft, file);
  Input input = plain_input(name, fields);
  input.drops_bad_rows = !file.is_on("DIE_ON_ERROR");
  SourceSpec& source = input.source;
  source.paths = {settings.path(name)};
  source.dialect = settings.dialect(false);
  source.dialect.header = false;
  settings.read("HEADER", "skip", source.dialect);
  if (!file.is_on("CHECK_FIELDS_NUM")) {
    draft.note(file.name, "a row with too few or too many fields is malformed; Talend padded or cut it");
  }
  draft.note(file.name, fmt::format("{} is only counted, as a blank line; Talend made a row of it",
                                    file.is_on("REMOVE_EMPTY_ROW") ? "a line of nothing but delimiters"
                                                                   : "a line that is empty or nothing but delimiters"));
  const auto trims = file.rows("TRIMSELECT", "SCHEMA_COLUMN", "TRIM");
  for (size_t i = 0; i < fields.size(); ++i) {
    const Field& field = fields[i];
    source.dialect.names.push_back(field.name);
    draft.attempt(settings.place("column " + field.name), [&] {
      const bool trimmed =
          file.is_on("TRIMALL") || std::ranges::count(trims, Pairs::value_type(field.name, "true")) != 0;
      read_as_delimited(field, trimmed, input.columns[i].term, source);
      if (java_type(field.type) == JavaType::date) source.types[i].second = date_type(settings.date_pattern(field));
    });
  }
  return input;
}

std::string column_entry(const std::string& code, const std::string& name, bool is_copy) {
  const bool keeps_name = code == spell_name(name) || (is_copy && code.ends_with("." + spell_name(name)));
  return keeps_name ? code : fmt::format("{} as {}", code, spell_name(name));
}

/// Writes a value in its type's own spelling, and loses nothing.
std::string plain_entry(const NamedTerm& column) {
  const Term& term = column.term;
  const std::string type = tenon_type(term.type);
  if (!term.is_copy || type == "text") return column_entry(term.code, column.name, term.is_copy);
  return column_entry(fill(type + "({0})", {term.code}), column.name, false);
}

/// Writes a value as Talend does. Throws JobError.
std::string formatted_entry(const NamedTerm& column, const Field& field, Settings& settings) {
  const Term& term = column.term;
  std::string code;
  if (term.code == "null") return plain_entry(column);
  if (term.type == JavaType::date) {
    const std::string pattern = settings.date_pattern(field);
    TimePattern(pattern).check_writes(Kind::timestamp);
    code = fill("format({0}, {1})", {term.code, text_literal(pattern)});
  } else if (term.type == JavaType::decimal && field.precision) {
    code = fill("round({0}, {1})", {term.code, std::to_string(*field.precision)});
  } else if (is_floating(term.type)) {
    code = as_text(term);
  } else {
    return plain_entry(column);
  }
  return column_entry(code, column.name, false);
}

void add_formatted(Draft& draft, const Component& writer, const Link& link, OutputSpec output,
                   const std::vector<NamedTerm>& columns) {
  Settings settings(draft, writer);
  if (writer.kind == "tLogRow") {
    const bool taken = std::ranges::count(draft.job.outputs, "-", &OutputSpec::path) != 0;
    output.path = taken ? draft.path_param(writer.name) : "-";
    output.dialect.delimiter = '|';
    output.dialect.header = writer.is_on("PRINT_HEADER") || writer.is_on("TABLE_PRINT") || writer.is_on("VERTICAL");
    settings.read("FIELDSEPARATOR", "delimiter", output.dialect);
    if (taken) draft.note(writer.name, "standard output is taken, so its rows go to the file " + output.path);
  } else {
    output.path = settings.path(link.name);
    output.dialect = settings.dialect(true);
    output.dialect.header = writer.is_on("INCLUDEHEADER");
  }
  const bool has_schema = !writer.schemas.empty() && !writer.schemas[0].fields.empty();
  for (const Field& field : has_schema ? writer.schemas[0].fields : link.fields) {
    draft.attempt(settings.place("column " + field.name), [&] {
      const auto column = std::ranges::find(columns, field.name, &NamedTerm::name);
      if (column == columns.end()) throw JobError("the flow into it has no such column");
      output.columns.push_back(column_entry("untranslated()", field.name, false));  // stays if the next line throws
      output.columns.back() = formatted_entry(*column, field, settings);
    });
  }
  draft.job.outputs.push_back(std::move(output));
}

}  // namespace

Term unset_term(const Field& field) {
  const JavaType type = java_type(field.type);
  if (!field.nullable && is_primitive_number(type)) return assign({"0", JavaType::int32}, type);
  if (!field.nullable && type == JavaType::boolean) return {"false", type};
  if (!field.nullable && type == JavaType::character) return {text_literal(" "), type};
  return {"null", JavaType::null, "true"};
}

Input import_input(Draft& draft, const Component& mapper, const Table& table) {
  const Link* const link = draft.item.link_into(mapper, table.name);
  if (link == nullptr) draft.fail("input " + table.name, "nothing is connected to it");
  const Component* const source = link == nullptr ? nullptr : &draft.item.components[link->source];
  const Fields& fields = link == nullptr || link->fields.empty() ? table.fields : link->fields;
  if (source != nullptr && source->kind == "tFileInputDelimited" && link->connector != "REJECT") {
    return delimited_input(draft, *source, table.name, fields);
  }
  Input input = plain_input(table.name, fields);
  input.source.paths = {draft.path_param(table.name)};
  if (source != nullptr) {
    draft.note("input " + table.name, fmt::format("put the rows of {} in the CSV file {}, with a header and ISO dates",
                                                  source->name, input.source.paths[0]));
  }
  return input;
}

void import_outputs(Draft& draft, const Link* link, const OutputSpec& output, const std::vector<NamedTerm>& columns) {
  OutputSpec next = output;
  for (std::set<const Link*> seen; link != nullptr && seen.insert(link).second;) {
    const Component& target = draft.item.components[link->target];
    if (target.kind != "tLogRow" && target.kind != "tFileOutputDelimited") break;
    add_formatted(draft, target, *link, next, columns);
    link = draft.item.link_out_of(target);
    if (link == nullptr) return;
    next.name = link->name;
  }
  next.path = draft.path_param(next.name);
  for (const NamedTerm& column : columns) next.columns.push_back(plain_entry(column));
  if (link != nullptr) {
    draft.note("output " + next.name, fmt::format("the rows for {} go to the CSV file {}",
                                                  draft.item.components[link->target].name, next.path));
  }
  draft.job.outputs.push_back(std::move(next));
}

}  // namespace tenon::talend
