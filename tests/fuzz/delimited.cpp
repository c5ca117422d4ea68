// An input is a digit for each setting, and then a file. Cut into chunks of any size and scanned with any instruction
// set, the file must give the rows that splitting it whole, a byte at a time, does.

#include <hwy/targets.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "core/rows/cell.hpp"
#include "storage/formats/csv/cutter.hpp"
#include "storage/formats/csv/layout.hpp"
#include "storage/source/reader.hpp"
#include "tenon/error.hpp"
#include "tests/fuzz/target.hpp"

namespace tenon::fuzz {
namespace {

const std::string kName = "fuzz.csv";
constexpr size_t kRowBytes = kMiB;  // longer than any file here

struct Row {
  uint64_t line = 0;
  std::string raw;
  std::vector<std::string> cells;  // canonical; none for a malformed row

  bool operator==(const Row&) const = default;
};

struct Table {
  std::vector<Row> rows;
  uint64_t blank_lines = 0;
  bool ends_early = false;
  uint64_t lines = 0;

  bool operator==(const Table&) const = default;
};

/// Hands over a few bytes at a time, as a pipe may.
class Trickle final : public Stream {
 public:
  Trickle(std::string_view bytes, size_t step) : bytes_(bytes), step_(step) {}

  size_t read(std::span<char> buffer) override {
    const size_t count = bytes_.copy(buffer.data(), std::min(buffer.size(), step_));
    bytes_.remove_prefix(count);
    return count;
  }

 private:
  std::string_view bytes_;
  size_t step_;
};

/// Whatever a file held can be written for it again.
void check_reads_back(const std::string& value, const Grammar& syntax) {
  if (!syntax.quote && !syntax.escape) return;
  std::string field = value;
  if (needs_protection(value, syntax)) {
    field.resize(max_cell_bytes(value.size()));
    field.resize(static_cast<size_t>(write_protected(field.data(), value, syntax) - field.data()));
  }
  const std::string line = field + std::string(syntax.whole_delimiter()) + field + '\n';
  SplitRow row;
  split_row(line, syntax, row);
  HOLDS(row.fault == QuoteFault::none && row.width == 2 && row.size == line.size());
  for (const Field& found : row.fields) HOLDS(field_text(found, syntax) == value);
}

std::string plain_cell(const Field& field, const Layout& layout) {
  if (std::ranges::count(layout.nulls, field.text) > 0) return {};
  std::string text = field_text(field, layout.syntax);
  check_reads_back(text, layout.syntax);
  if (text.empty() && field.quoted && layout.keeps_empty_text) return R"("")";
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string cell = "\"";
  for (const char byte : text) cell.append(byte == '"' ? 2 : 1, byte);
  return cell + '"';
}

/// Whether the row that begins `text` has a quote that is never closed, and more than one line.
bool hides_rows(std::string_view text, const Layout& layout) {
  SplitRow longer;
  const std::string more = std::string(text) + "z";
  split_row(more, layout.syntax, longer);
  return longer.size > text.size() && text.find_first_of("\r\n") < text.find_last_not_of("\r\n");
}

Table read_plainly(std::string whole, const Layout& layout) {
  if (!whole.empty() && !whole.ends_with('\n')) whole += '\n';
  Table table;
  SplitRow split;
  for (std::string_view text = whole; !text.empty(); text.remove_prefix(split.size)) {
    split_row(text, layout.syntax, split);
    table.ends_early = layout.syntax.quote && split.fault != QuoteFault::none && hides_rows(text, layout);
    if (table.ends_early) break;
    if (starts_blank(split.text, layout.syntax)) {
      ++table.blank_lines;
    } else {
      Row row{.line = table.lines, .raw = std::string(split.text)};
      const size_t cells = layout.fits(split) && is_valid_utf8(split.text) ? layout.names.size() : 0;
      for (size_t column = 0; column < cells; ++column) row.cells.push_back(plain_cell(split.fields[column], layout));
      table.rows.push_back(std::move(row));
    }
    table.lines += count_line_ends(text.substr(0, split.size), layout.syntax);
  }
  return table;
}

void add_chunk(Chunk& chunk, Table& table) {
  const size_t first = table.rows.size();
  for (size_t row = 0; row < chunk.rows.size(); ++row) {
    table.rows.push_back({.line = table.lines + chunk.lines_before(row), .raw = std::string(chunk.raw_row(row))});
    for (size_t column = 0; column < chunk.rows.width; ++column) {
      table.rows.back().cells.emplace_back(chunk.rows.cell(row, column));
    }
    HOLDS(*chunk.rows.row(row).end() == '\n');
  }
  for (const uint32_t row : chunk.malformed) table.rows[first + row].cells.clear();
  if (!chunk.malformed.empty()) HOLDS(is_valid_utf8(chunk.explain(chunk, chunk.malformed.size() - 1)));
  table.lines += chunk.lines;
  table.blank_lines += chunk.blank_lines;

  // Later steps find the cells again from the text alone.
  const std::vector<uint32_t> starts = chunk.rows.starts;
  chunk.rows.find_cells();
  HOLDS(chunk.rows.starts == starts);
}

Table read_in_chunks(Lookahead text, const Layout& layout, size_t chunk_bytes) {
  Cutter cutter(std::move(text), layout, {.chunk_bytes = chunk_bytes, .row_bytes = kRowBytes});
  Table table;
  try {
    for (Chunk chunk; cutter.next(chunk.raw);) {
      decode_delimited(layout, chunk);
      add_chunk(chunk, table);
    }
  } catch (const EndlessRow& error) {
    HOLDS(is_valid_utf8(error.what()));
    table.ends_early = true;
  }
  return table;
}

Dialect pick_dialect(Input& input) {
  Dialect dialect;
  dialect.delimiter = input.pick<std::optional<char>>({{}, ',', ';', '\t', ' ', '"'});
  dialect.quote = input.pick<std::optional<char>>({'"', '\'', {}, ',', '='});
  if (dialect.quote == dialect.delimiter) dialect.delimiter.reset();
  dialect.skip = input.pick<std::optional<size_t>>({{}, 0, 1});
  dialect.names.resize(input.pick<size_t>({0, 1, 2, 3}), "name");
  dialect.header = dialect.names.size() < 2;
  dialect.nulls.resize(input.pick<size_t>({0, 1}), "N");
  dialect.encoding = input.pick<const char*>({"", "", "", "windows-1252"});
  dialect.footer = input.pick<size_t>({0, 0, 1, 2});
  if (input.pick({false, true})) dialect.escape = '\\';
  dialect.long_delimiter = input.pick<const char*>({"", "", "", "", "::", "\u00a6", " | ", "-+-"});
  if (!dialect.long_delimiter.empty()) dialect.delimiter.reset();
  if (input.pick({false, false, false, true})) {
    dialect = {.header = dialect.header, .names = dialect.names, .nulls = dialect.nulls, .widths = {2, 1, 11}};
    if (!dialect.names.empty()) dialect.widths.resize(dialect.names.size());
  }
  return dialect;
}

void pick_instruction_set(Input& input) {
  static const auto kTargets = hwy::SupportedAndGeneratedTargets();
  hwy::SetSupportedTargetsForTest(kTargets[input.byte() % kTargets.size()]);
}

}  // namespace

void try_input(Input input) {
  const Dialect dialect = pick_dialect(input);
  pick_instruction_set(input);
  const auto chunk_bytes = input.pick<size_t>({kRowBytes, 1, 7, 64, 200});
  const auto step = input.pick<size_t>({kRowBytes, 3});
  // Only a long file outlasts the window of one scan, and the sample that is read with the header.
  const size_t least_bytes = input.byte() == 'L' && chunk_bytes == kRowBytes ? 40 * kKiB : 0;
  std::string file(input.rest());
  while (!file.empty() && file.size() < least_bytes) file += input.rest();

  std::optional<TextStream> text;
  Layout layout;
  try {
    text = open_text(std::make_unique<Trickle>(file, step), kName, dialect.encoding);
    layout = read_header(*text, kName, dialect, kRowBytes);
  } catch (const DataError& error) {
    HOLDS(is_valid_utf8(error.what()));
    return;
  }
  constexpr size_t kMostGrowth = 4;  // of text that is converted to UTF-8
  const Table expected = read_plainly(std::string(text->text.peek(kMostGrowth * file.size())), layout);
  HOLDS(read_in_chunks(std::move(text->text), layout, std::min(chunk_bytes, kMostGrowth * file.size())) == expected);
}

}  // namespace tenon::fuzz
