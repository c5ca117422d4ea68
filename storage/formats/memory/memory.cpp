#include "storage/formats/memory/memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <set>
#include <vector>

#include "core/base/ascii.hpp"
#include "core/base/codec.hpp"
#include "core/base/names.hpp"
#include "core/rows/cell.hpp"
#include "storage/file/transcoder.hpp"
#include "storage/source/alignment.hpp"
#include "tenon/error.hpp"
#include "tenon/rows.hpp"

namespace tenon {
namespace {

/// In a chunk's `raw`, a row is its number of cells, and then each one's size and bytes.
class MemoryReader final : public Reader {
 public:
  MemoryReader(const SourceSpec& source, const ReadLimits& limits)
      : source_(source.rows), limits_(limits), nulls_(source.dialect.nulls) {
    sizes_.text_bytes = source_->fixed_bytes();
    can_rewind_ = sizes_.text_bytes.has_value();
    parts_ = {{.name = fmt::format("the rows of {}", source.name)}};
    schema_.names = source_->columns();
    check_names();
    schema_.types.assign(schema_.size(), Type{.declared = false});
    apply_types(source, schema_);
    alignment_ = Alignment(schema_.names, parts_.front(), schema_.names, parts_.front());
  }

  void start_pass(const ReadScope& /*scope*/) override { pass_ = {}; }

  bool next(Chunk& chunk) override {
    chunk.part = 0;
    chunk.raw.clear();
    try {
      if (!pass_.cursor && !pass_.ended) pass_.cursor = source_->open();
      // However few cells a row has, it is decoded to one for each column.
      for (size_t cells = 0; !pass_.ended; cells += schema_.size()) {
        if (cells > 0 && std::max(cells, chunk.raw.size()) >= limits_.chunk_bytes) break;
        fetch(chunk.raw);
      }
    } catch (const DataError&) {
      pass_.fault = std::current_exception();
      pass_.ended = true;
    }
    if (chunk.raw.empty() && pass_.fault) std::rethrow_exception(pass_.fault);
    return !chunk.raw.empty();
  }

  void decode(Chunk& chunk) const override {
    chunk.rows.reset(schema_.size());
    chunk.start_decoding();
    std::vector<size_t> faulty_rows;  // where each malformed row starts in `raw`
    std::vector<std::string_view> cells;
    for (const char* in = chunk.raw.data(); in != chunk.raw.data() + chunk.raw.size();) {
      const auto start = static_cast<size_t>(in - chunk.raw.data());
      unpack(in, cells);
      if (cells.size() == schema_.size() && std::ranges::all_of(cells, is_text)) {
        append_row(cells, chunk.rows);
        continue;
      }
      faulty_rows.push_back(start);
      chunk.add_malformed_row();
    }
    chunk.lines = chunk.rows.size();
    chunk.explain = [this, starts = std::move(faulty_rows)](const Chunk& faulty, size_t fault) {
      return explain(faulty.raw.data() + starts[fault]);
    };
    alignment_.apply(chunk);
  }

  [[nodiscard]] std::optional<double> fraction_read() const override {
    if (sizes_.text_bytes.value_or(0) == 0) return std::nullopt;
    return std::min(1.0, static_cast<double>(pass_.bytes) / static_cast<double>(sizes_.text_bytes.value_or(1)));
  }

 private:
  struct Pass {
    RowSource::Cursor cursor;
    uint64_t rows = 0;
    uint64_t bytes = 0;
    bool ended = false;
    std::exception_ptr fault;  ///< Thrown once the rows before it have been returned.
  };

  static bool is_text(std::string_view cell) { return ascii::is_ascii(cell) || is_valid_utf8(cell); }

  static void unpack(const char*& in, std::vector<std::string_view>& cells) {
    cells.resize(get_varint(in));
    for (std::string_view& cell : cells) cell = get_string(in);
  }

  void check_names() const {
    const std::string& place = parts_.front().name;
    if (schema_.names.empty()) throw JobError(fmt::format("{} have no columns. Name at least one.", place));
    std::set<std::string_view> seen;
    for (const std::string& name : schema_.names) {
      if (!name.empty() && is_valid_utf8(name) && seen.insert(name).second) continue;
      throw JobError(
          fmt::format("{} have a column named {}. Give each a name of its own, in UTF-8.", place, quote(name)));
    }
  }

  void fetch(Bytes& raw) {
    const std::optional<Row> row = pass_.cursor();
    pass_.ended = !row;
    if (!row) return;
    ++pass_.rows;
    size_t bytes = row->size();
    for (const std::string_view cell : *row) bytes += cell.size();
    if (bytes > limits_.row_bytes) {
      throw DataError(
          fmt::format("{} line {}: the row is longer than the {} bytes that the memory cap allows. Shorten it, or "
                      "raise the cap.",
                      parts_.front().name, pass_.rows, limits_.row_bytes));
    }
    pass_.bytes += bytes;
    char* out = put_varint(raw.room(bytes + (row->size() + 1) * kMaxVarintBytes), row->size());
    for (const std::string_view cell : *row) out = std::ranges::copy(cell, put_varint(out, cell.size())).out;
    raw.end_at(out);
  }

  void append_row(Row cells, Rows& rows) const {
    for (size_t column = 0; column < cells.size(); ++column) {
      const std::string_view cell = cells[column];
      if (!cell.empty() && std::ranges::find(nulls_, cell) == nulls_.end()) {
        rows.text.end_at(write_cell(rows.text.room(max_cell_bytes(cell.size())), cell));
      }
      rows.end_cell(column);
    }
  }

  [[nodiscard]] std::string explain(const char* row) const {
    std::vector<std::string_view> cells;
    unpack(row, cells);
    if (cells.size() != schema_.size()) {
      return fmt::format("the row has {} cells for {} columns. Give one for each.", cells.size(), schema_.size());
    }
    const auto column = static_cast<size_t>(std::ranges::find_if_not(cells, is_text) - cells.begin());
    return fmt::format("column {} holds {}, which is not UTF-8. Convert it first.", quote(schema_.names[column]),
                       quote(cells[column]));
  }

  std::shared_ptr<const RowSource> source_;
  ReadLimits limits_;
  std::vector<std::string> nulls_;
  Alignment alignment_;
  Pass pass_;
};

/// Encodes each cell as its size and its unquoted text, so that little is left to do in order.
class MemorySink final : public Sink {
 public:
  MemorySink(std::shared_ptr<RowSink> sink, const Schema& schema) : sink_(std::move(sink)), cells_(schema.size()) {
    sink_->start(schema.names);
  }

  [[nodiscard]] Encoder make_encoder() const override {
    return [this, work = std::make_shared<Rows>()](Parcel& rows) { encode(rows.text, *work); };
  }

  void write(const Parcel& parcel, Deferred& /*deferred*/) override {
    const std::string_view encoded = parcel.text.view();
    for (const char* in = encoded.data(); in != encoded.data() + encoded.size();) {
      for (std::string_view& cell : cells_) cell = get_string(in);
      sink_->add(cells_);
    }
  }

  [[nodiscard]] size_t memory_bytes() const override { return cells_.size() * sizeof(std::string_view); }

 private:
  void encode(Bytes& rows, Rows& work) const {
    work.reset(cells_.size());
    work.text.swap(rows);
    work.find_cells();
    Arena unquoted;
    for (size_t row = 0; row < work.size(); ++row) {
      for (size_t column = 0; column < work.width; ++column) {
        const std::string_view text = cell_text(work.cell(row, column), unquoted);
        rows.end_at(copy_padded(put_varint(rows.room(kMaxVarintBytes + text.size()), text.size()), text));
      }
    }
  }

  std::shared_ptr<RowSink> sink_;
  std::vector<std::string_view> cells_;
};

}  // namespace

std::unique_ptr<Reader> open_memory_reader(const SourceSpec& source, const ReadLimits& limits) {
  return std::make_unique<MemoryReader>(source, limits);
}

std::unique_ptr<Sink> open_memory_sink(const OutputSpec& output, const Schema& schema) {
  return std::make_unique<MemorySink>(output.sink, schema);
}

}  // namespace tenon
