#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/base/names.hpp"
#include "core/rows/read_column.hpp"
#include "storage/file/transcoder.hpp"
#include "storage/formats/arrow/arrow.hpp"
#include "storage/formats/arrow/read_array.hpp"
#include "storage/source/alignment.hpp"

namespace tenon {
namespace {

// Each column of a chunk costs a little, however few its rows. So the chunks of a wide table are larger.
constexpr size_t kColumnsPerShare = 16;
constexpr size_t kMostShares = 8;

constexpr size_t kCellOverhead = 4;  // the offset of a value or of a cell
constexpr size_t kTextGrowth = 3;    // about the most by which a number's digits outweigh its bytes
constexpr size_t kSampleRows = 64;   // of a batch, to guess at the size of the rest

class ArrowReader final : public Reader {
 public:
  ArrowReader(const ArrowTable& table, const SourceSpec& source, const ReadLimits& limits)
      : table_(table), limits_(limits) {
    parts_ = {{.name = fmt::format("the rows of {}", source.name)}};
    if (!source.dialect.nulls.empty()) {
      throw JobError(fmt::format("{} is Arrow data, which has nulls of its own. Remove `null`.", source.name));
    }
    schema_.names = table.columns();
    check_names();
    for (size_t column = 0; column < schema_.size(); ++column) add_type(column);
    apply_types(source, schema_);
    for (size_t column = 0; column < schema_.size(); ++column) {
      if (types_[column].coding.type().kind != Kind::text) schema_.types[column].decimal_mark = '.';
      if (types_[column].layout != ArrowType::Layout::unreadable) used_.push_back(column);
    }
    alignment_ = Alignment(schema_.names, parts_.front(), schema_.names, parts_.front());
    if (!limits.typed || alignment_.holds_rejects()) return;  // replaying rejects works on their text
    for (const ArrowType& type : types_) schema_.codings.push_back(type.coding);
  }

  [[nodiscard]] const ArrowTable& table() const { return table_; }

  void use_columns(const std::vector<bool>& used) override {
    check_readable(used, "List the columns to write, without it");
    chosen_ = true;
    if (!alignment_.holds_rejects()) std::erase_if(used_, [&](size_t column) { return !used[column]; });
  }

  void start_pass(const ReadScope& scope) override {
    needed_ = alignment_.holds_rejects() ? std::vector<bool>() : scope.columns;
    next_piece_ = 0;
    rows_read_ = 0;
  }

  bool next(Chunk& chunk) override {
    if (!std::exchange(chosen_, true)) {
      check_readable(std::vector<bool>(schema_.size(), true),
                     "A store or a merge keeps every column, so drop it first");
    }
    if (next_piece_ == pieces_.size() && !cut_piece()) return false;
    const Piece& piece = pieces_[next_piece_++];
    rows_read_ += piece.rows;
    chunk.part = 0;
    chunk.raw.clear();
    chunk.work = piece;
    return true;
  }

  void decode(Chunk& chunk) const override {
    const auto piece = std::any_cast<Piece>(chunk.work);
    ColumnSet& columns = chunk.columns;
    columns = {.rows = piece.rows, .codings = schema_.codings, .views = std::vector<ColumnView>(schema_.size())};
    for (size_t column = 0; column < schema_.codings.size(); ++column) {
      columns.views[column].width = schema_.codings[column].width;
    }
    for (const size_t column : used_) {
      if (!needed_.empty() && !needed_[column]) continue;
      ColumnView& view = columns.views[column];
      view = with_place(column, [&] { return read_array(slice_of(piece, column), columns.owners); });
      if (!chunk.is_typed()) view = print(types_[column].coding, view, columns);
      columns.bytes += view.value_bytes(piece.rows);
    }
    chunk.start_decoding();
    chunk.lines = piece.rows;
    if (columns.bytes > limits_.row_bytes) refuse_long_rows(columns);
    if (chunk.is_typed()) return;
    transpose_cells(columns, chunk.rows);
    columns = {};
    alignment_.apply(chunk);
  }

  [[nodiscard]] std::optional<double> fraction_read() const override {
    return static_cast<double>(rows_read_) / static_cast<double>(std::max<uint64_t>(table_.size(), 1));
  }

 private:
  /// The rows of one chunk.
  struct Piece {
    size_t batch = 0;
    size_t first = 0;
    size_t rows = 0;
  };

  [[nodiscard]] Sizes sizes() const override {
    uint64_t bytes = 0;
    for (size_t batch = 0; batch < table_.batches().size(); ++batch) {
      const Piece sample{batch, 0, std::min(rows_in(batch), kSampleRows)};
      bytes += bytes_of(sample) * rows_in(batch) / sample.rows;
    }
    return {.text_bytes = bytes};
  }

  void check_names() const {
    const std::string& place = parts_.front().name;
    if (schema_.names.empty()) throw JobError(fmt::format("{} have no columns. Give at least one.", place));
    std::set<std::string_view> seen;
    for (const std::string& name : schema_.names) {
      if (is_valid_utf8(name) && seen.insert(name).second) continue;
      throw JobError(fmt::format("{} have a column name, {}, that is repeated or is not UTF-8. Rename that column.",
                                 place, quote(name)));
    }
  }

  void add_type(size_t column) {
    ArrowType type = types_.emplace_back(ArrowType::of(*table_.schema()->children[column]));
    std::vector<const ArrowArray*> arrays;
    for (const SharedArray& batch : table_.batches()) arrays.push_back(batch->children[column]);
    find_categories(type, arrays);  // which only an output needs
    schema_.types.push_back(type.coding.type());
    schema_.types.back().stored = type.save();
  }

  void check_readable(const std::vector<bool>& used, std::string_view remedy) const {
    for (size_t column = 0; column < types_.size(); ++column) {
      if (!used[column] || types_[column].layout != ArrowType::Layout::unreadable) continue;
      throw JobError(
          fmt::format("column {} of {} has a type that tenon cannot read, such as a union, a run-end encoding or a "
                      "256-bit decimal. {}, or cast it.",
                      quote(schema_.names[column]), parts_.front().name, remedy));
    }
  }

  template <typename Read>
  std::invoke_result_t<Read> with_place(size_t column, Read read) const {
    try {
      return read();
    } catch (const DamagedArray& damage) {
      throw DataError(fmt::format("column {} of {} is damaged: {}. Make the table again.", quote(schema_.names[column]),
                                  parts_.front().name, damage.reason));
    }
  }

  [[nodiscard]] size_t rows_in(size_t batch) const { return static_cast<size_t>(table_.batches()[batch]->length); }

  [[nodiscard]] ArraySlice slice_of(const Piece& piece, size_t column) const {
    const ArrowArray& batch = *table_.batches()[piece.batch];
    return {types_[column], *batch.children[column], static_cast<size_t>(batch.offset) + piece.first, piece.rows};
  }

  /// Roughly what its chunk takes. It counts the used columns, so that every pass cuts the same chunks.
  [[nodiscard]] size_t bytes_of(const Piece& piece) const {
    const bool as_text = schema_.codings.empty();
    size_t bytes = piece.rows * kCellOverhead * (as_text ? schema_.size() : 1);
    for (const size_t column : used_) {
      const size_t own = with_place(column, [&] { return measure(slice_of(piece, column)); });
      bytes += types_[column].coding.width == 0 ? own + piece.rows * kCellOverhead : own * (as_text ? kTextGrowth : 1);
    }
    return bytes;
  }

  /// Adds the rows that follow the last piece, or returns false if there are none.
  bool cut_piece() {
    Piece piece = pieces_.empty() ? Piece() : pieces_.back();
    piece.first += piece.rows;
    if (piece.batch < table_.batches().size() && piece.first == rows_in(piece.batch)) piece = {piece.batch + 1};
    if (piece.batch == table_.batches().size()) return false;

    const size_t grown = limits_.chunk_bytes * std::min(used_.size() / kColumnsPerShare, kMostShares);
    const size_t wanted = std::max(limits_.chunk_bytes, std::min(grown, limits_.row_bytes / 4));
    const size_t rest = rows_in(piece.batch) - piece.first;
    size_t bytes = 0;
    if (pieces_.empty()) fitting_rows_ = wanted / kCellOverhead + 1;
    do {
      piece.rows = std::min(fitting_rows_, rest);
      bytes = bytes_of(piece);
      fitting_rows_ = std::max<size_t>(piece.rows * wanted / bytes, 1);
    } while (piece.rows > 1 && bytes > wanted + wanted / 4);
    // The size of JSON is only a guess, so `decode` has the last word on a row that is nearly short enough.
    if (bytes > 2 * kTextGrowth * std::max(limits_.row_bytes, wanted)) throw long_row();
    pieces_.push_back(piece);
    return true;
  }

  static ColumnView print(const Coding& coding, const ColumnView& view, ColumnSet& columns) {
    std::vector<Raw> raws(columns.rows);
    view.locate(raws);
    const auto cells = std::make_shared<ColumnBuffer>();
    print_cells(coding, raws, *cells);
    columns.owners.back() = cells;
    return cells->view();
  }

  [[nodiscard]] DataError long_row() const {
    return DataError(fmt::format("{} have a row of more than {} bytes. Raise --memory to read longer ones.",
                                 parts_.front().name, limits_.row_bytes));
  }

  void refuse_long_rows(const ColumnSet& columns) const {
    for (size_t row = 0; row < columns.rows; ++row) {
      size_t bytes = 0;
      for (const ColumnView& view : columns.views) bytes += view.from(row).value_bytes(1);
      if (bytes > limits_.row_bytes) throw long_row();
    }
  }

  const ArrowTable& table_;
  ReadLimits limits_;
  std::vector<ArrowType> types_;
  Alignment alignment_;
  std::vector<size_t> used_;
  std::vector<bool> needed_;  ///< By this pass; empty for all that are used.
  bool chosen_ = false;       ///< Until `use_columns`, every column counts as used.

  std::vector<Piece> pieces_;  ///< As far as any pass has read.
  size_t fitting_rows_ = 0;    ///< How many rows like the last would make a chunk.
  size_t next_piece_ = 0;
  uint64_t rows_read_ = 0;
};

}  // namespace

const ArrowTable* table_behind(const Reader& reader) {
  const auto* const arrow = dynamic_cast<const ArrowReader*>(&reader);
  return arrow != nullptr && !reader.schema().codings.empty() ? &arrow->table() : nullptr;
}

std::unique_ptr<Reader> open_arrow_reader(const ArrowTable& table, const SourceSpec& source, const ReadLimits& limits) {
  return std::make_unique<ArrowReader>(table, source, limits);
}

}  // namespace tenon
