#include "tests/property/tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

namespace tenon::test {
namespace {

constexpr size_t kNullPercent = 10;
constexpr size_t kAxisLength = 9;  // short, so that bounds often meet

std::string enclosed(const std::string& text, char quote, std::optional<char> escape = {}) {
  std::string field(1, quote);
  for (const char byte : text) {
    if (byte == quote || byte == escape) field += escape.value_or(quote);
    field += byte;
  }
  return field + quote;
}

const char* axis_type(Random& random, Axis axis) {
  if (axis == Axis::number) return random.pick({"", "int", "decimal", "float"});
  return axis == Axis::time ? random.pick({"", "date", "timestamp"}) : random.pick({"", "ip"});
}

/// A column with no type may be read as an int, so only other types get fractions.
std::string spell_number(Random& random, int number, const std::string& type) {
  if ((type == "decimal" || type == "float") && random.chance(20)) return fmt::format("{}.5", number);
  if (random.chance(70)) return std::to_string(number);
  return fmt::format(fmt::runtime(random.pick({"{:03}", "{}.0", " {}"})), number);
}

std::string spell_place(Random& random, Axis axis, const std::string& type) {
  const int place = static_cast<int>(random.below(kAxisLength));
  // Each axis crosses from one digit to two, where text would sort wrongly.
  if (axis == Axis::number) return spell_number(random, 2 * place - 4, type);
  if (axis == Axis::ip) return fmt::format("10.0.0.{}", place + 5);
  const std::string date = fmt::format("2024-01-{:02}", place + 5);
  return type == "date" || random.chance(40) ? date : date + random.pick({" 00:00:00", "T12:00:00", " 18:00:00"});
}

Record generate_cells(Random& random, const SourceSpec& source, Axis axis, size_t key_count) {
  Record cells;
  cells["k"] = random.pick(
      {"a", "a", "A", " a", "b", "b ", "\u00e9", "e\u0301", "\u00c9", "x,y", "q\"", "a long key of 22 bytes"});
  cells["j"] = std::string(1, static_cast<char>('p' + random.below(3)));
  cells["n"] = spell_number(random, static_cast<int>(random.below(key_count)), type_of(source, "n"));
  cells["v"] = std::to_string(random.below(5));
  for (const char* column : {"t", "lo", "hi"}) cells[column] = spell_place(random, axis, type_of(source, column));
  cells["code"] = random.pick({"4", "4", "44", " 44", "441", "4412", "442", "A4", "a", "a44", "\u00e9", "e\u03014"});
  cells["net"] = random.pick(
      {"10.0.0.0/28", "10.0.0.4/30", "10.0.0.8/29", "10.0.0.12/30", "10.0.0.9", "10.0.0.9/32", "0.0.0.0/0", "::/0"});
  cells["note"] = random.pick({"plain", "a,b", "a;b", "a|b\tc", "'tis", "say \"hi\"", "two\nlines", "two\r\nlines",
                               "\"", "K\u00f6ln", "a\\n:b\\"});
  if (random.chance(5)) cells["note"] += std::string(random.below(300), 'w');
  for (auto& [column, text] : cells) {
    if (random.chance(kNullPercent)) text.clear();
  }
  return cells;
}

/// Spells rows in one of the ways that files do.
class FileWriter {
 public:
  FileWriter(Random& random, Table& table, const Dialect& dialect)
      : random_(random),
        table_(table),
        delimiter_(dialect.long_delimiter.empty() ? random.pick({",", ",", ",", ";", "\t", "|"})
                                                  : dialect.long_delimiter),
        quote_(dialect.quote.value_or('"')),
        escape_(dialect.escape),
        has_quotes_(dialect.quote.has_value()),
        null_(dialect.nulls.empty() ? "" : dialect.nulls[0]),
        line_end_(random.pick({"\n", "\n", "\r\n"})),
        needless_quote_percent_(random.pick({0, 0, 0, 20, 20, 100})),
        blank_line_percent_(random.pick({0, 0, 10})) {
    const std::vector<std::string> header = spell(table_.columns);
    quotes_everything_ = std::ranges::all_of(header, [&](const std::string& name) { return name.starts_with(quote_); });
    table_.file = join(header);
  }

  void add(Record cells, bool malformed) {
    if (random_.chance(blank_line_percent_)) {
      table_.file += line_end_;
      ++table_.blank_lines;
    }
    const bool bad_value = malformed && random_.chance(50);
    if (bad_value) cells["v"] = "oops";
    std::vector<std::string> fields;
    fields.reserve(table_.columns.size() + 1);
    for (const std::string& column : table_.columns) fields.push_back(cells.at(column));
    if (malformed && !bad_value) fields.emplace_back("extra");
    fields = spell(fields);
    for (size_t column = 0; column < table_.columns.size(); ++column) {
      const std::string& name = table_.columns[column];
      const bool is_empty_text = fields[column] == enclosed("", quote_) && !quotes_everything_;
      cells[copy_of(name)] = is_empty_text ? enclosed("", '"') : csv_field(cells.at(name));
    }
    if (bad_value) cells["v"].clear();

    table_.file += line_end_;
    const auto line = static_cast<uint64_t>(std::ranges::count(table_.file, '\n')) + 1;
    table_.rows.push_back({malformed && !bad_value ? Record{} : cells, line, join(fields), malformed});
    table_.file += table_.rows.back().raw;
  }

  void finish() {
    if (random_.chance(80)) table_.file += line_end_;
  }

 private:
  std::vector<std::string> spell(std::vector<std::string> fields) {
    for (std::string& field : fields) {
      if (field.empty() && random_.chance(70)) field = null_;
      if (field != null_ || !escape_) field = protect(field);
    }
    return fields;
  }

  std::string protect(const std::string& text) {
    const std::string special{'\r', '\n', delimiter_[0], has_quotes_ ? quote_ : '\n', escape_.value_or('\n')};
    if (has_quotes_) {
      const bool quoted = text.find_first_of(special) != std::string::npos || random_.chance(needless_quote_percent_);
      return quoted ? enclosed(text, quote_, escape_) : text;
    }
    std::string field;
    for (const char byte : text) {
      if (special.find(byte) != std::string::npos) field += escape_.value_or(0);
      field += byte == '\r' ? 'r' : byte;
    }
    return field;
  }

  [[nodiscard]] std::string join(const std::vector<std::string>& fields) const {
    std::string line;
    for (const std::string& field : fields) (line += field) += delimiter_;
    line.resize(line.size() - delimiter_.size());
    return line;
  }

  Random& random_;
  Table& table_;
  std::string delimiter_;
  char quote_;
  std::optional<char> escape_;
  bool has_quotes_;
  std::string null_;
  std::string line_end_;
  size_t needless_quote_percent_;
  size_t blank_line_percent_;
  bool quotes_everything_ = false;
};

}  // namespace

std::string csv_field(const std::string& text, char delimiter, char quote) {
  return text.find_first_of(std::string{'\r', '\n', delimiter, quote}) == std::string::npos ? text
                                                                                            : enclosed(text, quote);
}

std::string type_of(const SourceSpec& source, const std::string& column) {
  const auto found = std::ranges::find(source.types, column, &Pairs::value_type::first);
  return found == source.types.end() ? "" : found->second;
}

Table generate_table(Random& random, SourceSpec& source, Axis axis, size_t rows, bool with_malformed) {
  source.paths = {source.name + ".csv"};
  source.types = {{"v", "int"}, {"j", random.pick({"", "text"})}, {"n", random.pick({"", "int", "decimal", "float"})}};
  for (const char* column : {"t", "lo", "hi"}) source.types.emplace_back(column, axis_type(random, axis));
  source.types.emplace_back("net", "cidr");
  std::erase_if(source.types, [](const auto& entry) { return entry.second.empty(); });
  // Otherwise a header above nothing but ragged rows is taken for a title.
  if (with_malformed) source.dialect.skip = 0;
  if (random.chance(15)) source.dialect.quote = '\'';
  if (random.chance(15)) source.dialect.nulls = {random.pick({"NA", "\\N"})};
  if (random.chance(10)) source.dialect.long_delimiter = random.pick({"::", "\u00a6"});
  if (random.chance(20)) source.dialect.escape = '\\';
  if (source.dialect.escape && random.chance(50)) source.dialect.quote.reset();

  const std::string id = source.name + "id";
  Table table{.columns = {id, "k", "j", "n", "v", "t", "lo", "hi", "code", "net", "note"}};
  random.shuffle(table.columns);
  const size_t key_count = random.pick({2, 5, 30});
  FileWriter writer(random, table, source.dialect);
  for (size_t row = 1; row <= rows; ++row) {
    Record cells = generate_cells(random, source, axis, key_count);
    cells[id] = fmt::format("{}#{}", source.name, row);
    writer.add(cells, with_malformed && random.chance(10));
  }
  writer.finish();
  return table;
}

}  // namespace tenon::test
