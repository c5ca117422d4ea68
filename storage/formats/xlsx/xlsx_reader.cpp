#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <exception>
#include <utility>

#include "storage/formats/csv/layout.hpp"
#include "storage/formats/xlsx/module.hpp"
#include "storage/formats/xlsx/sheet.hpp"
#include "storage/formats/xlsx/sheet_decoder.hpp"

namespace tenon {
namespace {

// The tree of an element may be twenty times its XML, so that gets this share of what a delimited row may take.
constexpr size_t kElementShare = 4;
constexpr size_t kStringShare = 24;  // of the cap, for the shared strings that stay in memory
// The module's libraries, the lists of entries and styles, and the buffers of two entries as they are inflated.
constexpr size_t kWorkbookBytes = 4 * kMiB;
// Shared strings and empty cells make more text than their XML. A chunk may have this many times its usual size.
constexpr size_t kMostTextGrowth = 4;
constexpr size_t kLeastStringCellBytes = sizeof(R"(<c t="s"><v>0</v></c>)") - 1;
constexpr size_t kTextPerFileByte = 2;  // a workbook is seldom under half the size of its sheet as CSV

/// The size of the shared strings that the XML of a row refers to, found without parsing it.
size_t string_bytes_of(std::string_view xml, SharedStrings::Cursor& strings) {
  size_t bytes = 0;
  for (size_t at = xml.find('s'); at != std::string_view::npos; at = xml.find('s', at + 1)) {
    const bool is_type = (xml[at - 1] == '"' || xml[at - 1] == '\'') && xml[at + 1] == xml[at - 1];
    if (!is_type) continue;
    at = xml.find("v>", at);
    if (at == std::string_view::npos) break;
    uint64_t number = 0;
    std::from_chars(xml.data() + at + 2, xml.data() + xml.size(), number);
    bytes += strings.size(number);
  }
  return bytes;
}

/// Cuts one sheet into runs of whole rows. Where it cuts depends only on the workbook and the limits.
class SheetCutter {
 public:
  /// It takes the rows from `begin` up to `end`. `workbook` must outlive this, and have loaded its strings.
  SheetCutter(Workbook& workbook, size_t sheet, uint64_t begin, uint64_t end)
      : rows_(workbook, sheet),
        strings_(workbook.tables()->strings),
        has_long_strings_(workbook.tables()->strings.longest() > kMostTextGrowth * kLeastStringCellBytes),
        next_row_(begin),
        end_(end) {}

  [[nodiscard]] const std::string& place() const { return rows_.place(); }

  /// Returns false at the end. `row_bytes` is the least that a row takes once it is decoded.
  bool next(Bytes& xml, SheetChunk& work, size_t chunk_bytes, size_t row_bytes) {
    xml.clear();
    work.first_row = next_row_;
    size_t text_bytes = 0;
    try {
      while (!fault_ && xml.size() < chunk_bytes && text_bytes < kMostTextGrowth * chunk_bytes && rows_.next()) {
        if (rows_.number() < next_row_ || rows_.number() >= end_) continue;
        const std::string_view row(rows_.xml().data(), rows_.xml().size());
        text_bytes += row_bytes + (has_long_strings_ ? string_bytes_of(row, strings_) : 0);
        xml.append(row);
        work.rows.push_back({rows_.number(), xml.size()});
        next_row_ = rows_.number() + 1;
      }
    } catch (const DataError&) {
      fault_ = std::current_exception();
    }
    if (work.rows.empty() && fault_) std::rethrow_exception(fault_);
    return !work.rows.empty();
  }

 private:
  SheetRows rows_;
  SharedStrings::Cursor strings_;
  bool has_long_strings_;
  uint64_t next_row_;
  uint64_t end_;
  std::exception_ptr fault_;  ///< Thrown once the rows before it have been returned.
};

class XlsxReader final : public Reader {
 public:
  XlsxReader(const SourceSpec& source, std::vector<Part> parts, const ReadLimits& limits)
      : dialect_(source.dialect), limits_(limits) {
    format_ = Format::xlsx;
    parts_ = std::move(parts);
    stamps_.reserve(parts_.size());
    for (const Part& part : parts_) examine(part);
    limits_.row_bytes = std::min(limits.row_bytes, kElementShare * SharedStrings::kMaxItemBytes);
    limits_.chunk_bytes = std::max<size_t>(limits.chunk_bytes, 1);
    sizes_ = {.text_bytes = kTextPerFileByte * file_bytes_,
              .memory_bytes = kWorkbookBytes + limits_.row_bytes + limits.memory_cap / kStringShare};

    leeway_.null_missing = source.null_missing_columns;
    find_columns();
    schema_.types.assign(schema_.size(), Type{.declared = false});
    apply_types(source, schema_);
    used_.assign(schema_.size(), true);
  }

  void use_columns(const std::vector<bool>& used) override { used_ = used; }

  void start_pass(const ReadScope& /*scope*/) override {
    close_part();
    part_ = first_;
    bytes_before_part_ = 0;
  }

  bool next(Chunk& chunk) override {
    for (; part_ < parts_.size(); bytes_before_part_ += stamps_[part_++].size) {
      chunk.part = part_;
      if (!cutter_ && !open_part()) continue;
      // The values of a part's partitions are no longer than its name. A fault takes about as much as a few columns.
      const size_t row_bytes = schema_.size() * (1 + sizeof(uint32_t)) + parts_[part_].name.size() + kPadding;
      SheetChunk work{.layout = sheet_};
      if (cutter_->next(chunk.raw, work, limits_.chunk_bytes, row_bytes)) {
        chunk.work = std::move(work);
        return true;
      }
      close_part();
    }
    return false;
  }

  void decode(Chunk& chunk) const override {
    // It is taken, since a chunk that lies idle must not keep a workbook's strings.
    const auto work = std::any_cast<SheetChunk>(std::exchange(chunk.work, {}));
    decode_sheet_rows(work, chunk);
    work.layout->alignment.apply(chunk, parts_[chunk.part]);
  }

  [[nodiscard]] std::optional<double> fraction_read() const override {
    const uint64_t bytes = bytes_before_part_ + (workbook_ ? workbook_->archive().bytes_read() : 0);
    return std::min(1.0, static_cast<double>(bytes) / static_cast<double>(file_bytes_));
  }

 private:
  /// A part whose header has been read.
  struct Opened {
    std::unique_ptr<Workbook> workbook;
    size_t sheet = 0;
    SheetHeader header{};
  };

  void examine(const Part& part) {
    const FileStamp& stamp = stamps_.emplace_back(stamp_of_part(part));
    file_bytes_ += stamp.size;
    if (stamp.regular && format_of(part.name).compression == Compression::none) return;
    throw JobError(fmt::format("{} is {}, and a workbook can be read only from a plain file. Save it as one first.",
                               describe(part), stamp.regular ? "compressed" : "a pipe"));
  }

  [[nodiscard]] std::unique_ptr<Workbook> open_workbook(uint32_t part) const {
    // While a thread decodes a chunk, the workbook of that chunk keeps its strings.
    const size_t most_at_once = std::min(parts_.size(), 2 * limits_.threads + 1);
    const WorkbookLimits limits{.element_bytes = limits_.row_bytes / kElementShare,
                                .row_bytes = limits_.row_bytes,
                                .string_bytes = limits_.memory_cap / kStringShare / most_at_once,
                                .temp = limits_.temp};
    return std::make_unique<Workbook>(File::open(parts_[part].path()), stamps_[part], describe(parts_[part]), limits);
  }

  /// Gives nothing for an empty sheet, unless it is the last and all before it were empty too.
  [[nodiscard]] std::optional<Opened> read_start(uint32_t part) {
    Opened opened{open_workbook(part)};
    opened.sheet = choose_sheet(*opened.workbook, dialect_.sheet);
    try {
      opened.header = read_sheet_header(*opened.workbook, opened.sheet, dialect_);
    } catch (const EmptyFile&) {
      if (part == first_ && part + 1 == parts_.size()) throw;
      return std::nullopt;
    }
    // The workbooks of a glob are alike, and one title makes the point.
    if (!opened.header.title.empty() && !std::exchange(noted_title_, true)) warnings_.push_back(opened.header.title);
    return opened;
  }

  void find_columns() {
    for (uint32_t part = 0; part < parts_.size() && (part == first_ || leeway_.null_missing); ++part) {
      const std::optional<Opened> opened = read_start(part);
      if (!opened) {
        first_ += part == first_ ? 1 : 0;
      } else if (part == first_) {
        schema_.names = Alignment::columns_of(opened->header.names, parts_[part]);
      } else {
        Alignment::unite(schema_.names, opened->header.names, parts_[part]);
      }
      if (schema_.size() <= kMaxColumns) continue;
      throw DataError(
          fmt::format("with {}, the sheets have more than {} different columns. Check that each has a header.",
                      describe(parts_[part]), kMaxColumns));
    }
  }

  /// Returns false for an empty sheet.
  bool open_part() {
    std::optional<Opened> opened = read_start(part_);
    if (!opened) return false;
    const size_t sheet = opened->sheet;
    SheetHeader& header = opened->header;
    workbook_ = std::move(opened->workbook);
    workbook_->tables()->strings.load_all();
    const uint64_t end = dialect_.footer == 0 ? UINT64_MAX : find_footer(*workbook_, sheet, dialect_.footer);
    parts_[part_].first_line = header.first_row;
    cutter_.emplace(*workbook_, sheet, header.first_row, end);

    SheetLayout layout{.place = cutter_->place(),
                       .tables = workbook_->tables(),
                       .names = std::move(header.names),
                       .first_column = header.first_column,
                       .ignores_unnamed = leeway_.named.has_value(),
                       .with_results = std::move(header.with_results),
                       .title_rows = header.title.empty() ? 0 : header.first_row - 2,
                       .nulls = dialect_.nulls,
                       .decimal_mark = dialect_.decimal_mark,
                       .most_text_bytes = 2 * kMostTextGrowth * limits_.chunk_bytes + limits_.row_bytes};
    layout.alignment = Alignment(schema_.names, parts_[first_], layout.names, parts_[part_], leeway_);
    layout.used.assign(layout.names.size(), layout.alignment.holds_rejects());
    for (size_t column = 0; column < schema_.size(); ++column) {
      const std::optional<uint32_t> field = layout.alignment.field_of(column);
      if (field && used_[column]) layout.used[*field] = true;
    }
    sheet_ = std::make_shared<const SheetLayout>(std::move(layout));
    return true;
  }

  void close_part() {
    sheet_.reset();
    cutter_.reset();
    workbook_.reset();
  }

  Dialect dialect_;
  ReadLimits limits_;
  std::vector<FileStamp> stamps_;
  uint64_t file_bytes_ = 0;
  std::vector<bool> used_;
  uint32_t first_ = 0;  ///< The first part that is not empty.
  bool noted_title_ = false;

  uint32_t part_ = 0;
  uint64_t bytes_before_part_ = 0;
  std::unique_ptr<Workbook> workbook_;
  std::optional<SheetCutter> cutter_;
  std::shared_ptr<const SheetLayout> sheet_;
};

}  // namespace

std::unique_ptr<Reader> open_xlsx_reader(const SourceSpec& source, std::vector<Part> parts, const ReadLimits& limits) {
  return std::make_unique<XlsxReader>(source, std::move(parts), limits);
}

// NOLINTNEXTLINE(readability-identifier-naming): the loader looks for this name.
extern "C" const XlsxModule tenon_module{.open_reader = &open_xlsx_reader};

}  // namespace tenon
