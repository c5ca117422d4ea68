#include "tests/property/files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <iconv.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "core/base/ascii.hpp"
#include "core/base/unicode.hpp"
#include "core/job/job.hpp"
#include "core/rows/cell.hpp"
#include "core/value/format.hpp"
#include "core/value/parse.hpp"
#include "storage/open/open.hpp"
#include "tests/property/tables.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/compress.hpp"
#include "tests/support/in_process.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/workbook.hpp"

namespace tenon::test {
namespace {

std::string encode(std::string text, const std::string& encoding) {
  std::string encoded(4 * text.size(), '\0');
  char* in = text.data();
  char* out = encoded.data();
  size_t unread = text.size();
  size_t room = encoded.size();
  iconv_t converter = iconv_open(encoding.c_str(), "UTF-8");
  REQUIRE(iconv(converter, &in, &unread, &out, &room) == 0);
  iconv_close(converter);
  encoded.resize(encoded.size() - room);
  return encoded;
}

/// Such a file cannot hold a line end, and loses the spaces around a value. So the table is changed to suit.
void respell_in_fixed_widths(Table& table, Dialect& dialect) {
  constexpr size_t kWidth = 330;  // holds the longest note
  // Computed columns have been worked out from the values as they are.
  if (std::ranges::any_of(table.rows, &TableRow::malformed) || !table.computed.empty()) return;
  const auto padded = [](const std::string& text) {
    return text +
           std::string(kWidth - text.size() + static_cast<size_t>(std::ranges::count_if(text, is_continuation)), ' ');
  };
  dialect = {.widths = std::vector(table.columns.size(), kWidth)};
  table.file.clear();
  table.blank_lines = 0;
  for (const std::string& column : table.columns) table.file += padded(column);
  uint64_t line = 1;
  for (TableRow& row : table.rows) {
    row.line = ++line;
    row.raw.clear();
    for (const std::string& column : table.columns) {
      std::string& cell = row.cells[column];
      cell = std::string(ascii::trim(cell));
      std::ranges::replace_if(cell, is_line_end, '_');
      row.cells[copy_of(column)] = csv_field(cell);
      row.raw += padded(cell);
    }
    table.file += '\n' + row.raw;
  }
  table.file += '\n';
}

void write_delimited(Table& table, SourceSpec& source, const Folder& folder, Random& random) {
  if (random.chance(10)) respell_in_fixed_widths(table, source.dialect);
  if (random.chance(10)) {
    table.file.insert(0, "A \"title, of sorts\n\n");
    source.dialect.skip = 2;
    for (TableRow& row : table.rows) row.line += 2;
  }
  std::string bytes = table.file;
  if (bytes.ends_with('\n') && random.chance(10)) {
    bytes += "Total, \"all told\n\n(some rows)\n\n";
    source.dialect.footer = 2;
  }
  if (random.chance(15)) {
    bytes = encode("\ufeff" + bytes, random.pick({"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE"}));
  } else if (random.chance(10)) {
    source.dialect.encoding = random.pick({"GB18030", "UTF-16BE"});
    bytes = encode(bytes, source.dialect.encoding);
  }
  if (random.chance(25)) {
    const bool is_gzip = random.chance(50);
    const auto pack = is_gzip ? gzip : zstd;
    const size_t cut = random.below(bytes.size());  // a member may end anywhere, even inside a character
    bytes = pack(bytes.substr(0, cut)) + pack(bytes.substr(cut));
    source.paths[0] += is_gzip ? ".gz" : ".zst";
  }
  folder.write(source.paths[0], bytes);
}

/// A file of typed values keeps no spelling, so this is the one that a reader gives them.
std::string plain_spelling(std::string cell, const std::string& type) {
  if (cell.empty() || type == "date") return cell;
  if (type == "decimal(9,1)") return fmt::format("{:.1f}", std::stod(cell));
  if (type != "timestamp") return fmt::format("{}", std::stod(cell));
  if (cell.find(':') == std::string::npos) return cell + " 00:00:00";
  std::ranges::replace(cell, 'T', ' ');
  return cell;
}

/// Returns the types that the file does not give.
Pairs write_parquet(Table& table, SourceSpec& source, const Folder& folder, Random& random) {
  Job copy{.main = {.name = "m", .paths = {"plain.csv"}}, .outputs = {{.name = "o", .path = source.name + ".parquet"}}};
  Pairs left;
  for (const auto& [column, type] : source.types) {
    if (type == "text" || type == "ip" || type == "cidr" || random.chance(25)) {
      left.emplace_back(column, type);
    } else {
      copy.main.types.emplace_back(column, type == "decimal" ? "decimal(9,1)" : type);
    }
  }

  table.file = fmt::format("{}\n", fmt::join(table.columns, ","));
  table.blank_lines = 0;
  uint64_t number = 0;
  for (TableRow& row : table.rows) {
    row.line = ++number;
    for (const auto& [column, type] : copy.main.types) {
      row.cells[column] = row.cells[copy_of(column)] = plain_spelling(row.cells[column], type);
    }
    for (const std::string& column : table.columns) table.file += row.cells[copy_of(column)] + ',';
    table.file.back() = '\n';
  }

  folder.write("plain.csv", table.file);
  folder.write("job.toml", to_toml(copy));
  const Run run = run_in_process(folder, {});
  INFO(run.ledger.error);
  REQUIRE(run.status == 0);
  source.paths = {copy.outputs[0].path};
  source.dialect = {};
  return left;
}

std::string text_of(const std::string& cell) {
  Arena arena;
  return std::string(cell_text(cell, arena));
}

/// Whether a file may hold it as a number, and still give the same text.
bool is_count(const std::string& text) {
  return !text.empty() && text.front() != '0' && text.find_first_not_of("0123456789") == std::string::npos;
}

void write_jsonl(Table& table, SourceSpec& source, const Folder& folder, Random& random) {
  table.file.clear();
  table.blank_lines = 0;
  uint64_t line = 0;
  std::vector<std::string> order = table.columns;
  for (TableRow& row : table.rows) {
    for (; random.chance(5); ++table.blank_lines, ++line) table.file += '\n';
    nlohmann::ordered_json object;
    for (const std::string& column : order) {
      const std::string& cell = row.cells[copy_of(column)];
      if (is_count(cell) && random.chance(90)) {
        object[column] = nlohmann::ordered_json::parse(cell);
      } else if (!cell.empty()) {
        object[column] = text_of(cell);
      } else if (&row == table.rows.data() || random.chance(50)) {
        object[column] = nullptr;
      }
    }
    if (random.chance(20)) random.shuffle(order);
    row.line = ++line;
    row.raw = object.dump(-1, ' ', random.chance(50));
    table.file += row.raw + '\n';
  }
  const bool packed = random.chance(25);
  source.paths = {source.name + (packed ? ".jsonl.gz" : ".jsonl")};
  source.dialect = {.names = table.columns};
  folder.write(source.paths[0], packed ? gzip(table.file) : table.file);
}

void write_workbook(Table& table, SourceSpec& source, const Folder& folder, Random& random) {
  Book book;
  table.file = text_row(table.columns);
  table.blank_lines = 0;
  uint64_t line = 1;
  size_t strings = 0;
  for (TableRow& row : table.rows) {
    for (; random.chance(5); ++line) ++table.blank_lines;
    row.line = ++line;
    row.raw.clear();
    table.file += fmt::format("\n<row r=\"{}\">", line);
    for (const std::string& column : table.columns) {
      std::string& cell = row.cells[copy_of(column)];
      if (cell == kEmptyText) cell.clear();
      row.raw += cell + (column == table.columns.back() ? "" : ",");
      if (is_count(cell)) {
        table.file += "<c><v>" + cell + "</v></c>";
      } else if (random.chance(50)) {
        table.file += text_cell(text_of(cell));
      } else {
        table.file += fmt::format(R"(<c t="s"><v>{}</v></c>)", strings++);
        book.strings.start += "<si><t>" + xml_text(text_of(cell)) + "</t></si>";
      }
    }
    table.file += "</row>";
  }
  book.sheets = {{"S", {table.file}}};
  source.paths = {source.name + ".xlsx"};
  source.dialect = {};
  folder.write(source.paths[0], book.file());
}

}  // namespace

Job write_tables(Scenario& scenario, const Folder& folder, Random& random) {
  const auto write = [&](SourceSpec& source, SourceSpec& to_run) {
    Table& table = scenario.tables.at(source.name);
    Pairs types = source.types;
    const bool sound = std::ranges::none_of(table.rows, &TableRow::malformed);
    if (random.chance(40) && has_module("parquet") && sound) {
      types = write_parquet(table, source, folder, random);
    } else if (random.chance(35) && sound) {
      (random.chance(50) ? write_jsonl : write_workbook)(table, source, folder, random);
    } else {
      write_delimited(table, source, folder, random);
    }
    to_run = source;
    to_run.types = types;
  };
  Job job = scenario.job;
  write(scenario.job.main, job.main);
  for (size_t index = 0; index < job.lookups.size(); ++index) {
    write(scenario.job.lookups[index].source, job.lookups[index].source);
  }
  return job;
}

void check_jsonl(const std::string& lines, const std::string& csv) {
  std::istringstream text(lines);
  Rows cells{.width = static_cast<size_t>(std::ranges::count(csv.substr(0, csv.find('\n')), ',')) + 1};
  cells.text.append(csv);
  cells.find_cells();
  size_t row = 1;
  for (std::string line; std::getline(text, line); ++row) {
    INFO(line);
    const auto object = nlohmann::json::parse(line);
    REQUIRE((row < cells.size() && object.size() == cells.width));
    for (size_t column = 0; column < cells.width; ++column) {
      const std::string cell(cells.cell(row, column));
      const nlohmann::json& value = object.at(std::string(cells.cell(0, column)));
      if (value.is_number()) {
        REQUIRE(value.get<double>() == std::stod(cell));
      } else if (value.is_null()) {
        REQUIRE(text_of(cell).empty());
      } else {
        REQUIRE((value.is_string() ? value.get<std::string>() : value.dump()) == text_of(cell));
      }
    }
  }
  REQUIRE(row == cells.size());
}

void check_parquet(const Folder& folder, const std::string& path, const std::string& csv) {
  const auto reader = open_reader({.name = "o", .paths = {path}}, {.folder = folder.path()},
                                  {.chunk_bytes = kMiB, .row_bytes = kMiB, .memory_cap = 256 * kMiB});
  const Schema& schema = reader->schema();
  Rows cells{.width = schema.size()};
  cells.text.append(csv);
  cells.find_cells();
  std::string wanted = fmt::format("{}\n", cells.row(0));
  for (size_t row = 1; row < cells.size(); ++row) {
    for (size_t column = 0; column < cells.width; ++column) {
      const Type& type = schema.types[column];
      std::string cell(cells.cell(row, column));
      if (Arena arena; type.kind != Kind::text) {
        const Value value = parse_value(cell_text(cells.cell(row, column), arena), type).value();
        cell = value.is_null() ? "" : show_value(value, type.kind);
      }
      wanted += cell + (column + 1 < cells.width ? ',' : '\n');
    }
  }
  std::string found = fmt::format("{}\n", fmt::join(schema.names, ","));
  for (Chunk chunk; reader->next(chunk); found += chunk.rows.text.view()) reader->decode(chunk);
  REQUIRE(found == wanted);
}

}  // namespace tenon::test
