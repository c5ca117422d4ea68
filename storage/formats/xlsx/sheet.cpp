#include "storage/formats/xlsx/sheet.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <deque>
#include <utility>

#include "core/base/ascii.hpp"
#include "core/base/names.hpp"
#include "core/rows/cell.hpp"
#include "storage/formats/csv/layout.hpp"
#include "storage/formats/xlsx/cells.hpp"

namespace tenon {
namespace {

// More than `read_header` looks at below a title.
constexpr size_t kHeadRows = 64;
constexpr size_t kHeadBytes = 64 * kKiB;
constexpr uint64_t kMaxHeadRow = 1 << 20;  // Excel's last; each row above the header costs a byte

/// The attribute `r` of a row, which only some writers give.
std::optional<uint32_t> stated_number(std::string_view xml) {
  const std::string_view tag = xml.substr(0, xml.find('>'));
  for (size_t at = tag.find("r=", 1); at != std::string_view::npos && at + 3 < tag.size();
       at = tag.find("r=", at + 1)) {
    if (!ascii::is_space(tag[at - 1])) continue;
    uint32_t number = 0;
    std::from_chars(&tag[at + 3], tag.data() + tag.size(), number);
    return number;
  }
  return std::nullopt;
}

/// Moves on to the next row that is not blank.
bool find_data(SheetRows& rows, CellCursor& cells) {
  while (rows.next()) {
    for (cells.start_row(rows.xml(), rows.number()); cells.next();) {
      if (!cells.value().is_blank()) return true;
    }
  }
  return false;
}

bool has_data(Workbook& workbook, size_t sheet) {
  SheetRows rows(workbook, sheet);
  CellCursor cells(*workbook.tables(), rows.place());
  return find_data(rows, cells);
}

/// Exchanges line ends and two controls that no cell has, so that each row of a sheet is one line of text.
void swap_line_ends(std::span<char> text) {
  for (char& byte : text) {
    for (const auto& [end, stand_in] : {std::pair('\n', '\x1e'), std::pair('\r', '\x1f')}) {
      if (byte == end || byte == stand_in) byte = byte == end ? stand_in : end;
    }
  }
}

/// The first rows of a sheet as a spreadsheet program would save them: line N is row N, and all are as wide.
class SheetHead {
 public:
  SheetHead(Workbook& workbook, size_t sheet, uint64_t skip) : rows_(workbook, sheet) {
    CellCursor cells(*workbook.tables(), rows_.place());
    for (size_t bytes = 0; lines_.size() < kHeadRows && bytes < kHeadBytes && rows_.next();) {
      if (rows_.number() > kMaxHeadRow) break;
      if (rows_.number() <= skip) continue;
      cells.start_row(rows_.xml(), rows_.number());
      Line line = read_line(cells, workbook.limits().row_bytes);
      bytes += line.text.size();
      width_ = std::max(width_, line.width);
      if (line.width != 0) lines_.push_back(std::move(line));
    }
  }

  [[nodiscard]] const std::string& place() const { return rows_.place(); }
  /// The columns in which some formula has a stored result other than 0.
  [[nodiscard]] const std::set<uint32_t>& with_results() const { return with_results_; }

  [[nodiscard]] std::string text() const {
    std::string text;
    uint64_t count = 0;
    for (const Line& line : lines_) {
      text.append(line.number - std::exchange(count, line.number) - 1, '\n');
      text.append(line.text.view()).append(width_ - line.width, ',').push_back('\n');
    }
    return text;
  }

  /// The first column with a value in the row of this number, or in any below.
  [[nodiscard]] uint32_t first_column(uint64_t row) const {
    uint32_t column = UINT32_MAX;
    for (const Line& line : lines_) column = line.number < row ? column : std::min(column, line.first_column);
    return column;
  }

 private:
  struct Line {
    uint64_t number = 0;
    Bytes text{};
    uint32_t first_column = 0;  ///< That has a value.
    size_t width = 0;
  };

  Line read_line(CellCursor& cells, size_t row_bytes) {
    Line line{.number = rows_.number()};
    while (cells.next()) {
      const CellValue value = cells.value();
      if (value.is_blank()) continue;
      if (cells.has_formula() && !value.text.empty() && !cells.has_zero_result()) with_results_.insert(cells.column());
      if (line.width == 0) line.first_column = cells.column();
      for (line.width = std::max<size_t>(line.width, 1); line.width <= cells.column(); ++line.width) {
        line.text.push_back(',');
      }
      line.text.end_at(write_cell(line.text.room(max_cell_bytes(value.text.size())), value.text));
      if (line.text.size() > row_bytes) throw cells.too_long();
    }
    swap_line_ends({line.text.data(), line.text.size()});
    return line;
  }

  SheetRows rows_;
  std::vector<Line> lines_;
  size_t width_ = 0;
  std::set<uint32_t> with_results_;
};

}  // namespace

bool SheetRows::next() {
  xml_ = elements_.next();
  if (xml_.empty()) {
    if (!elements_.found_parent()) throw damaged_workbook(place(), "it is not the XML of a sheet");
    return false;
  }
  const std::optional<uint32_t> stated = stated_number({xml_.data(), xml_.size()});
  if (stated && *stated <= number_) {
    throw damaged_workbook(place(), fmt::format("the row after row {} is out of order", number_));
  }
  number_ = stated ? *stated : number_ + 1;
  return true;
}

size_t choose_sheet(Workbook& workbook, const std::string& name) {
  const std::vector<std::string>& names = workbook.sheet_names();
  const std::string& file = workbook.archive().name();
  if (!name.empty()) {
    if (const std::optional<size_t> sheet = find_name(name, names)) return *sheet;
    throw DataError(fmt::format("{} has no sheet {}. {}", file, quote(name), suggest(name, names)));
  }
  constexpr size_t kMostListed = 12;
  size_t chosen = 0;
  std::vector<std::string> found;
  for (size_t sheet = 0; sheet < names.size() && names.size() > 1 && found.size() <= kMostListed; ++sheet) {
    if (!has_data(workbook, sheet)) continue;
    chosen = sheet;
    found.push_back(found.size() < kMostListed ? quote(names[sheet]) : "and more");
  }
  if (found.size() <= 1) return chosen;
  throw DataError(
      fmt::format("{} has several sheets with data: {}. Choose one with `sheet`.", file, fmt::join(found, ", ")));
}

SheetHeader read_sheet_header(Workbook& workbook, size_t sheet, const Dialect& dialect) {
  const SheetHead head(workbook, sheet, dialect.skip.value_or(0));
  const std::string text = head.text();
  TextStream input{.text = Lookahead(nullptr)};
  input.text.put_back(text);
  const Dialect as_saved{.delimiter = ',', .skip = dialect.skip, .header = dialect.header, .names = dialect.names};
  Layout layout = read_header(input, head.place(), as_saved, std::max(text.size(), workbook.limits().row_bytes));
  SheetHeader header{.names = std::move(layout.names),
                     .first_row = std::max<uint64_t>(layout.first_line, dialect.skip.value_or(0) + 1),
                     .title = std::move(layout.title),
                     .with_results = head.with_results()};
  if (!dialect.names.empty()) return header;
  for (std::string& name : header.names) swap_line_ends(name);
  header.first_column =
      std::min(head.first_column(header.first_row - 1), static_cast<uint32_t>(header.names.size() - 1));
  header.names.erase(header.names.begin(), header.names.begin() + header.first_column);
  return header;
}

uint64_t find_footer(Workbook& workbook, size_t sheet, size_t count) {
  SheetRows rows(workbook, sheet);
  CellCursor cells(*workbook.tables(), rows.place());
  std::deque<uint64_t> last;
  while (find_data(rows, cells)) {
    last.push_back(rows.number());
    if (last.size() > count) last.pop_front();
  }
  return last.empty() ? UINT64_MAX : last.front();
}

}  // namespace tenon
