#include <algorithm>
#include <array>

#include "core/base/names.hpp"
#include "core/job/job.hpp"
#include "core/value/type.hpp"

namespace tenon {
namespace {

char as_character(const Setting& setting) {
  const std::string& text = setting.as_text();
  // A real tab is awkward to type, in a shell and in TOML's single quotes alike.
  if (text == "tab" || text == "\\t") return '\t';
  if (text.size() != 1 || static_cast<unsigned char>(text[0]) >= 0x80 || text[0] == '\n' || text[0] == '\r') {
    throw setting.error("expected one ASCII character that is not a line end, not " + quote(text));
  }
  return text[0];
}

void read_delimiter(const Setting& setting, Dialect& dialect) {
  const std::string& text = setting.as_text();
  const bool is_long = text.size() > 1 && text != "tab" && text != "\\t";
  if (text.empty() || text.find_first_of("\r\n") != std::string::npos) {
    throw setting.error("expected one or more characters with no line end, not " + quote(text));
  }
  dialect.long_delimiter = is_long ? text : "";
  dialect.delimiter = is_long ? std::nullopt : std::optional(as_character(setting));
}

void read_quote(const Setting& setting, Dialect& dialect) {
  dialect.quote_is_set = true;
  if (setting.text == "true" || setting.text == "false") {
    dialect.quote = setting.as_bool() ? Dialect{}.quote : std::nullopt;
  } else {
    dialect.quote = as_character(setting);
  }
}

/// The items of a list. On a command line, one argument holds them all.
std::vector<Setting> items_between_commas(const Setting& setting) {
  std::vector<Setting> items;
  for (const Setting& item : setting.as_list()) {
    items.push_back(item);
    for (size_t comma = 0;
         item.shape == Setting::Shape::argument && (comma = items.back().text.find(',')) != std::string::npos;) {
      Setting rest = items.back();
      rest.text.erase(0, comma + 1);
      items.back().text.resize(comma);
      items.push_back(std::move(rest));
    }
  }
  return items;
}

void read_names(const Setting& setting, Dialect& dialect) {
  dialect.names.clear();
  for (const Setting& item : items_between_commas(setting)) dialect.names.push_back(item.as_text());
}

void read_widths(const Setting& setting, Dialect& dialect) {
  dialect.widths.clear();
  for (const Setting& item : items_between_commas(setting)) dialect.widths.push_back(item.as_count());
  if (dialect.widths.empty()) throw setting.error("this list is empty; fill it or leave it out");
}

void read_thousands_mark(const Setting& setting, Dialect& dialect) {
  const std::string& text = setting.as_text();
  if (text.size() != 1 || std::string_view(",. '").find(text[0]) == std::string_view::npos) {
    throw setting.error(R"(expected ",", ".", "'" or " ", which stands for no-break spaces too, not )" + quote(text));
  }
  dialect.thousands_mark = text[0];
}

void read_decimal_mark(const Setting& setting, Dialect& dialect) {
  const std::array<std::string, 2> marks{".", ","};
  dialect.decimal_mark = marks[setting.as_choice(marks)][0];
  dialect.decimal_mark_is_set = true;
}

void read_zone(const Setting& setting, Dialect& dialect) {
  static_cast<void>(setting.parsed_by(find_zone));
  dialect.zone = setting.text;
}

void read_line_end(const Setting& setting, Dialect& dialect) {
  const std::array<std::string, 3> names{"lf", "crlf", "cr"};
  const std::array<std::string, 3> ends{"\n", "\r\n", "\r"};
  const bool literal = std::ranges::find(ends, setting.as_text()) != ends.end();
  dialect.line_end = literal ? setting.text : ends[setting.as_choice(names)];
}

constexpr DialectRule kRules[] = {
    {.name = "delimiter",
     .value_name = "TEXT",
     .help = "What separates fields, or \"tab\"; by default the header decides",
     .read = read_delimiter},
    {.name = "widths",
     .value_name = "N,N,...",
     .help = "For text with no delimiter: the characters in each column",
     .for_outputs = false,
     .read = read_widths},
    {.name = "quote", .value_name = "CHAR", .help = "What encloses a field, or \"false\" for none", .read = read_quote},
    {.name = "escape",
     .value_name = "CHAR",
     .help = "What makes the next character ordinary, such as a backslash",
     .read = [](const Setting& setting, Dialect& dialect) { dialect.escape = as_character(setting); }},
    {.name = "skip",
     .value_name = "N",
     .help = "Lines above the header",
     .for_outputs = false,
     .read = [](const Setting& setting, Dialect& dialect) { dialect.skip = setting.as_count(); }},
    {.name = "footer",
     .value_name = "N",
     .help = "Lines below the rows, apart from blank ones",
     .for_outputs = false,
     .read = [](const Setting& setting, Dialect& dialect) { dialect.footer = setting.as_count(); }},
    {.name = "header",
     .value_name = "BOOL",
     .help = "\"false\" where no line names the columns",
     .read = [](const Setting& setting, Dialect& dialect) { dialect.header = setting.as_bool(); }},
    {.name = "names",
     .value_name = "A,B,...",
     .help = "The names of the columns",
     .for_outputs = false,
     .read = read_names},
    {.name = "null",
     .value_name = "TEXT",
     .help = "A token that means null, as an empty field does",
     .read = [](const Setting& setting, Dialect& dialect) { dialect.nulls = setting.as_texts(); }},
    {.name = "encoding",
     .value_name = "NAME",
     .help = "Such as windows-1252; by default UTF-8",
     .read = [](const Setting& setting, Dialect& dialect) { dialect.encoding = setting.as_text(); }},
    {.name = "decimal_mark", .value_name = "CHAR", .help = "\".\" or \",\"", .read = read_decimal_mark},
    {.name = "thousands_mark",
     .value_name = "CHAR",
     .help = "What groups the digits of a number",
     .for_outputs = false,
     .read = read_thousands_mark},
    {.name = "zone",
     .value_name = "ZONE",
     .help = "Where an instant with no offset is read",
     .for_outputs = false,
     .read = read_zone},
    {.name = "sheet",
     .value_name = "NAME",
     .help = "Which sheet of a workbook; by default the only one with data",
     .for_outputs = false,
     .read = [](const Setting& setting, Dialect& dialect) { dialect.sheet = setting.as_text(); }},
    {.name = "line_end", .value_name = "END", .help = "lf, crlf or cr", .for_sources = false, .read = read_line_end},
};

}  // namespace

Dialect spelling_of_values(const Dialect& dialect) {
  return {.decimal_mark = dialect.decimal_mark, .zone = dialect.zone, .thousands_mark = dialect.thousands_mark};
}

bool divides_text(const Dialect& dialect) {
  return dialect.delimiter || !dialect.long_delimiter.empty() || !dialect.widths.empty() ||
         dialect.quote != Dialect{}.quote || dialect.escape || dialect.skip || dialect.footer != 0;
}

bool read_missing_columns(const Setting& setting) {
  return setting.as_choice(std::vector<std::string>{"stop", "null"}) == 1;
}

std::span<const DialectRule> dialect_rules() { return kRules; }

}  // namespace tenon
