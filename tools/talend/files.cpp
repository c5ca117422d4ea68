#include "tools/talend/files.hpp"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "core/base/names.hpp"
#include "core/value/time_pattern.hpp"
#include "tenon/error.hpp"
#include "tools/talend/settings.hpp"

namespace tenon::talend {
namespace {

constexpr size_t kRestOfLine = 100'000;  // the width of a positional file's `*`: more than any line of one

/// Throws JobError.
size_t count_in(const std::string& text) {
  uint32_t count = 0;
  if (!absl::SimpleAtoi(text, &count)) throw JobError(quote(text) + " is not a count");
  return count;
}

void read_encoding(Settings& settings, Dialect& dialect) {
  dialect.encoding = "ISO-8859-15";
  settings.read("ENCODING", "encoding", dialect);
  if (dialect.encoding == "UTF-8") dialect.encoding.clear();
}

/// All but its header and its line ends.
Dialect delimited_dialect(Settings& settings) {
  Dialect dialect{.delimiter = ';', .quote = std::nullopt};
  settings.read("FIELDSEPARATOR", "delimiter", dialect);
  read_encoding(settings, dialect);
  if (!settings.is_set("CSV_OPTION")) return dialect;
  dialect.quote = Dialect{}.quote;
  if (settings.is_set("TEXT_ENCLOSURE")) settings.read("TEXT_ENCLOSURE", "quote", dialect);
  if (settings.is_set("ESCAPE_CHAR")) settings.read("ESCAPE_CHAR", "escape", dialect);
  if (dialect.escape == dialect.quote) dialect.escape.reset();
  return dialect;
}

void read_line_end(Settings& settings, Dialect& dialect) {
  settings.read(settings.is_set("CSV_OPTION") ? "CSVROWSEPARATOR" : "ROWSEPARATOR", "line_end", dialect);
}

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

/// Reads all the files of a tFileList as one source.
void list_files(Draft& draft, const Component& list, Input& input) {
  Settings settings(draft, list);
  draft.use(list);
  draft.note(list.name, "its files are read in one run, in order of name; Talend ran the subjob once for each");
  if (list.setting("CASE_SENSITIVE") == "NO") draft.note(list.name, "its masks now heed case");
  if (list.setting("GLOBEXPRESSIONS") == "false")
    draft.fail(settings.place("FILES"), "tenon takes a glob, not a regex");
  settings.refuse("IFEXCLUDE", "a glob cannot exclude files; test _file in the where");
  const std::string folder = settings.path("DIRECTORY", list.name) + (list.is_on("INCLUDSUBDIR") ? "/**" : "");
  for (const std::string& mask : list.column("FILES", "FILEMASK")) {
    draft.attempt(settings.place("FILES"), [&] {
      input.source.paths.push_back(folder + "/" + settings.with_placeholders(settings.pieces(mask)));
    });
  }
  if (input.source.paths.empty()) input.source.paths = {folder + "/*"};
  input.source.optional = !list.is_on("ERROR");
  input.file_list = list.name;
}

/// Gives a column of `plain_input` the default that its field has, or leaves out the rows that lack one.
void fill_empty(const Field& field, NamedTerm& column, SourceSpec& source) {
  Term& term = column.term;
  if (term.type == JavaType::object) throw JobError("tenon has no type for " + quote(field.type));
  if (!field.fallback.empty()) {
    term.code = fill("coalesce({0}, {1})", {term.code, constant_term(field.fallback, term.type).code});
    term.is_null = Term::kNever;
    term.is_copy = false;
  } else if (unset_term(field).type != JavaType::null) {
    source.where = infix(source.where, "&&", infix(term.code, "!=", "null"));  // Talend drops the row
  }
  term.blurred = false;
}

/// What every kind of file has: a path, lines to pass over, and columns that go by position.
Input file_input(Draft& draft, const Component& file, const Link& link, Dialect dialect) {
  Settings settings(draft, file);
  settings.refuse("ENABLE_DECODE", "tenon reads no hexadecimal or octal numbers");
  settings.refuse("RANDOM", "tenon takes no samples");
  settings.refuse("UNCOMPRESS", "tenon reads .gz and .zst, but not .zip");
  Input input = plain_input(link.name, link.fields);
  input.drops_bad_rows = !file.is_on("DIE_ON_ERROR");
  SourceSpec& source = input.source;
  if (const Component* const list = file_list_of(draft.item, file)) {
    list_files(draft, *list, input);
  } else {
    source.paths = {settings.path("FILENAME", link.name)};
  }
  if (has_limit(file)) {
    draft.attempt(settings.place("LIMIT"), [&] {
      if (!input.file_list.empty()) throw JobError("tenon cannot count the rows of each file");
      source.where = fmt::format("_row <= {}", count_in(settings.constant(file.setting("LIMIT"), "LIMIT")));
    });
  }

  dialect.header = false;
  if (file.setting("HEADER") != "\"\"") settings.read("HEADER", "skip", dialect);
  if (settings.is_set("FOOTER")) settings.read("FOOTER", "footer", dialect);
  if (file.is_on("ADVANCED_SEPARATOR")) {
    if (settings.is_set("THOUSANDS_SEPARATOR")) settings.read("THOUSANDS_SEPARATOR", "thousands_mark", dialect);
    settings.read("DECIMAL_SEPARATOR", "decimal_mark", dialect);
  }
  trim_columns(file, "TRIMALL", "TRIMSELECT", input);
  for (size_t i = 0; i < link.fields.size(); ++i) {
    const Field& field = link.fields[i];
    dialect.names.push_back(field.name);
    draft.attempt(settings.place("column " + field.name), [&] { fill_empty(field, input.columns[i], source); });
  }
  source.dialect = std::move(dialect);
  return input;
}

/// In a text file a date has its field's pattern, and a String is never null.
Input text_input(Draft& draft, const Component& file, const Link& link, const Dialect& dialect) {
  Settings settings(draft, file);
  Dialect unused;  // any of the usual line ends is read, and this reports the others
  read_line_end(settings, unused);
  Input input = file_input(draft, file, link, dialect);
  for (size_t i = 0; i < link.fields.size(); ++i) {
    const Field& field = link.fields[i];
    Term& term = input.columns[i].term;
    if (term.type == JavaType::string) term.is_null = Term::kNever;
    if (term.type != JavaType::date) continue;
    draft.attempt(settings.place("column " + field.name),
                  [&] { input.source.types[i].second = date_type(settings.date_pattern(field)); });
  }
  return input;
}

/// Empty where tenon is to find the only sheet with data. Throws JobError.
std::string sheet_of(const Component& file, Settings& settings) {
  if (file.is_on("ALL_SHEETS")) return "";
  const std::vector<std::string> sheets = file.column("SHEETLIST", "SHEETNAME");
  if (sheets.size() != 1 || std::ranges::count(file.column("SHEETLIST", "USE_REGEX"), "true") != 0) {
    throw JobError("a source reads one sheet, by its name");
  }
  if (sheets[0] == "0") return "";
  if (RE2::FullMatch(sheets[0], R"(\d+)")) throw JobError("give the sheet's name, not its position");
  return settings.constant(sheets[0], "SHEETLIST");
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
  return column_entry(code, column.name);
}

void add_formatted(Draft& draft, Settings& settings, Delivery& rows) {
  std::vector<std::string>& entries = rows.output.columns;
  for (const Field& field : written_schema(draft.item, rows.link)) {
    entries.push_back(column_entry("untranslated()", field.name));  // stays if the next line fails
    draft.attempt(settings.place("column " + field.name),
                  [&] { entries.back() = formatted_entry(rows.column(field.name), field, settings); });
  }
  draft.job.outputs.push_back(std::move(rows.output));
}

}  // namespace

const Component* file_list_of(const Item& item, const Component& file) {
  static const RE2 kCurrentFile(R"re([(\s]*(?:String\s*\)[(\s]*)?globalMap\.get\("(\w+)_CURRENT_FILEPATH"\)[)\s]*)re");
  std::string name;
  if (!RE2::FullMatch(file.setting("FILENAME"), kCurrentFile, &name)) return nullptr;
  for (const Trigger& trigger : item.triggers) {
    const Component& list = item.components[trigger.source];
    const bool starts_it = trigger.when == Trigger::When::each && &item.components[trigger.target] == &file;
    if (starts_it && list.kind == "tFileList" && list.name == name) return &list;
  }
  return nullptr;
}

bool has_limit(const Component& file) {
  const std::string limit = file.setting("LIMIT");
  return !limit.empty() && limit != "-1" && limit != "\"\"";
}

Input read_delimited(Draft& draft, const Component& file, const Link& link) {
  Settings settings(draft, file);
  if (!file.is_on("CHECK_FIELDS_NUM")) {
    draft.note(file.name, "a row with too few or too many fields is malformed; Talend padded or cut it");
  }
  draft.note(file.name, fmt::format("{} is only counted, as a blank line; Talend made a row of it",
                                    file.is_on("REMOVE_EMPTY_ROW") ? "a line of nothing but delimiters"
                                                                   : "a line that is empty or nothing but delimiters"));
  return text_input(draft, file, link, delimited_dialect(settings));
}

Input read_positional(Draft& draft, const Component& file, const Link& link) {
  Settings settings(draft, file);
  settings.refuse("ADVANCED_OPTION", "tenon takes only spaces for padding");
  settings.refuse("USE_BYTE", "tenon's widths count characters");
  draft.note(file.name, "a line that goes on past the last column is malformed; Talend cut it");
  if (!file.is_on("TRIMALL")) draft.note(file.name, "the spaces around each value are dropped");
  Dialect dialect;
  read_encoding(settings, dialect);
  draft.attempt(settings.place("PATTERN"), [&] {
    if (file.setting("PATTERN_UNITS") == "BYTES") throw JobError("tenon's widths count characters");
    const std::vector<std::string> widths = absl::StrSplit(settings.constant(file.setting("PATTERN"), "PATTERN"), ',');
    for (const std::string& width : widths) dialect.widths.push_back(width == "*" ? kRestOfLine : count_in(width));
  });
  return text_input(draft, file, link, dialect);
}

Input read_workbook(Draft& draft, const Component& file, const Link& link) {
  Settings settings(draft, file);
  if (!file.is_on("VERSION_2007")) draft.fail(file.name, "tenon reads no .xls; save it as .xlsx, and give that path");
  draft.note(file.name, "a cell gives its value and not what it shows, so a date that is typed as text must be ISO's");
  if (file.is_on("STOPREAD_ON_EMPTYROW")) draft.note(file.name, "tenon reads on after an empty row; Talend stopped");
  Dialect dialect;
  draft.attempt(settings.place("SHEETLIST"), [&] { dialect.sheet = sheet_of(file, settings); });
  draft.attempt(settings.place("FIRST_COLUMN"), [&] {
    constexpr size_t kColumnsOfSheet = 16'384;
    const std::string first = settings.constant(file.setting("FIRST_COLUMN"), "FIRST_COLUMN");
    const size_t start = first.empty() ? 1 : std::min(count_in(first), kColumnsOfSheet);
    for (size_t column = 1; column < start; ++column) dialect.names.push_back(fmt::format("unread {}", column));
  });
  Input input = file_input(draft, file, link, dialect);
  input.source.format = Format::xlsx;
  return input;
}

void write_delimited(Draft& draft, const Component& file, Delivery rows) {
  Settings settings(draft, file);
  settings.refuse("ADVANCED_SEPARATOR", "tenon writes no thousands separator; for the point, set decimal_mark");
  settings.refuse("COMPRESS", "tenon writes .gz and .zst, but not .zip");
  settings.refuse("SPLIT", "tenon writes one file for each output");
  settings.refuse("USESTREAM", "tenon writes to a path, not a Java stream");
  if (file.is_on("CSV_OPTION")) draft.note(file.name, "Talend quotes every field, and tenon only those that need it");
  OutputSpec& output = rows.output;
  output.path = settings.path("FILENAME", rows.link.name);
  output.dialect = delimited_dialect(settings);
  output.dialect.header = file.is_on("INCLUDEHEADER");
  read_line_end(settings, output.dialect);
  if (file.is_on("APPEND")) output.mode = WriteMode::append;
  add_formatted(draft, settings, rows);
}

void write_log(Draft& draft, const Component& log, Delivery rows) {
  Settings settings(draft, log);
  OutputSpec& output = rows.output;
  const bool taken = std::ranges::count(draft.job.outputs, "-", &OutputSpec::path) != 0;
  output.path = taken ? draft.path_param(log.name) : "-";
  output.dialect.delimiter = '|';
  output.dialect.header = log.is_on("PRINT_HEADER") || log.is_on("TABLE_PRINT") || log.is_on("VERTICAL");
  if (settings.is_set("FIELDSEPARATOR")) settings.read("FIELDSEPARATOR", "delimiter", output.dialect);
  if (taken) draft.note(log.name, "standard output is taken, so its rows go to the file " + output.path);
  add_formatted(draft, settings, rows);
}

}  // namespace tenon::talend
