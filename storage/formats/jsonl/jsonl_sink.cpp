#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "core/base/arena.hpp"
#include "core/base/names.hpp"
#include "core/rows/cell.hpp"
#include "core/rows/nested.hpp"
#include "core/value/format.hpp"
#include "core/value/parse.hpp"
#include "storage/file/transcoder.hpp"
#include "storage/formats/jsonl/jsonl.hpp"
#include "storage/formats/jsonl/walker.hpp"
#include "storage/sink/text_sink.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

/// Rewrites canonical rows as objects. Each thread needs its own.
class ObjectWriter {
 public:
  struct Column {
    std::string opening;  ///< What comes before its value, and then `kPadding`.
    Type type;
  };

  /// Both must outlive this.
  ObjectWriter(const std::vector<Column>& columns, const std::string& line_end)
      : columns_(columns), line_end_(line_end) {}

  /// Takes canonical rows, and leaves `rows` empty.
  void start(Bytes& rows) {
    rows_.width = columns_.size();
    rows_.text.swap(rows);
    rows_.find_cells();
    rows.clear();
    row_ = 0;
  }

  /// Appends objects until `out` holds `size` bytes, or no row is left.
  void write(Bytes& out, size_t size) {
    for (const size_t count = rows_.size(); row_ < count && out.size() < size; ++row_) {
      for (size_t column = 0; column < rows_.width; ++column) {
        const std::string_view opening = columns_[column].opening;
        append(out, opening.substr(0, opening.size() - kPadding));
        write_value(out, rows_.cell(row_, column), columns_[column].type);
      }
      out.push_back('}');
      for (const char byte : line_end_) out.push_back(byte);
      arena_.clear();
    }
  }

  /// The canonical rows that are left.
  [[nodiscard]] std::string_view rest() const { return rows_.text.view().substr(rows_.starts[row_ * rows_.width]); }

 private:
  static void append(Bytes& out, std::string_view padded) { out.end_at(copy_padded(out.room(padded.size()), padded)); }

  void write_value(Bytes& out, std::string_view cell, const Type& type) {
    if (cell.empty()) return out.append("null");
    const std::string_view text = cell_text(cell, arena_);
    if (is_number(type.kind) || type.kind == Kind::boolean) {
      if (write_typed(out, text, type)) return;
    } else if (type.bare_in_json && is_bare_json(text)) {
      return append(out, text);
    }
    if (json_plain_size(text) != text.size()) {
      json_.clear();
      put_json_string(text, json_);
      return out.append(json_);
    }
    out.push_back('"');
    append(out, text);
    out.push_back('"');
  }

  /// Returns false for what only a string can hold: NaN, an infinity, or the bad value of a malformed row.
  static bool write_typed(Bytes& out, std::string_view text, const Type& type) {
    if (is_number(type.kind) && type.decimal_mark == '.' && is_json_number(text)) {
      append(out, text);
      return true;
    }
    const std::optional<Value> value = parse_value(text, type);
    if (!value || (type.kind == Kind::floating && !value->is_null() && !std::isfinite(value->floating()))) return false;
    if (value->is_null()) {
      out.append("null");
    } else {
      out.end_at(format_value(out.room(kMaxFormattedBytes), *value, type.kind));
    }
    return true;
  }

  /// A later line may have had a string in such a column, and so each value must show that it is JSON.
  bool is_bare_json(std::string_view text) {
    if (is_json_number(text) || text == "true" || text == "false") return true;
    if (!text.starts_with('[') && !text.starts_with('{')) return false;
    // It must be the very text that a reader gives, or else it could close the object, or break the line.
    struct Comparer {
      std::string_view wanted;
      bool same = false;

      [[nodiscard]] static bool keeps_whole(std::string_view /*name*/) { return true; }
      void take(std::string_view /*name*/, std::string_view found, JsonShape /*shape*/) { same = found == wanted; }
    } comparer{text};
    line_.clear();
    for (const std::string_view piece : {std::string_view(R"({"":)"), text, std::string_view("}\n")})
      line_.append(piece);
    return walker_.walk(line_.view().substr(0, line_.size() - 1), comparer) == simdjson::SUCCESS && comparer.same;
  }

  const std::vector<Column>& columns_;
  const std::string& line_end_;
  Rows rows_;
  size_t row_ = 0;
  Arena arena_;
  std::string json_;
  Bytes line_;
  JsonWalker walker_;
};

/// Every row repeats the names, so a parcel of short rows could grow to many times its share of the cap. An encoder
/// therefore stops at a size, and leaves the other rows for `write` to spell, a piece at a time. Its parcel holds the
/// objects, those rows, and last their size.
class JsonlSink final : public TextSink {
 public:
  JsonlSink(const OutputSpec& output, const Job& job, const Schema& schema, const WriteLimits& limits,
            std::unique_ptr<OldText> old, std::string line_end)
      : TextSink(output, job, limits, std::move(old), line_end),
        line_end_(std::move(line_end)),
        pieces_(limits.in_flight + 1),
        piece_bytes_(std::clamp(limits.memory_bytes / (2 * pieces_), kLeastPieceBytes, kMostPieceBytes)) {
    for (size_t column = 0; column < schema.size(); ++column) {
      std::string opening = column == 0 ? "{" : ",";
      put_json_string(schema.names[column], opening);
      columns_.push_back({opening + ':' + std::string(kPadding, '\0'), schema.types[column]});
    }
  }

  [[nodiscard]] Encoder make_encoder() const override {
    return [this, writer = std::make_shared<ObjectWriter>(columns_, line_end_)](Parcel& parcel) {
      const size_t most_bytes = parcel.text.size() + piece_bytes_;
      writer->start(parcel.text);
      writer->write(parcel.text, most_bytes);
      const size_t rest_bytes = writer->rest().size();
      parcel.text.append(writer->rest());
      parcel.text.append({reinterpret_cast<const char*>(&rest_bytes), sizeof rest_bytes});
    };
  }

  void write(const Parcel& parcel, Deferred& deferred) override {
    size_t rest_bytes = 0;
    const std::string_view text = parcel.text.view().substr(0, parcel.text.size() - sizeof rest_bytes);
    std::memcpy(&rest_bytes, text.data() + text.size(), sizeof rest_bytes);
    if (rest_bytes == 0) return put_later(text, deferred);
    put(text.substr(0, text.size() - rest_bytes), deferred);
    ObjectWriter writer(columns_, line_end_);
    Bytes piece;
    piece.append(text.substr(text.size() - rest_bytes));
    for (writer.start(piece); !writer.rest().empty(); piece.clear()) {
      writer.write(piece, piece_bytes_);
      put(piece.view(), deferred);
    }
  }

  [[nodiscard]] size_t memory_bytes() const override { return TextSink::memory_bytes() + pieces_ * piece_bytes_; }

 private:
  static constexpr size_t kLeastPieceBytes = 64 * kKiB;
  static constexpr size_t kMostPieceBytes = 8 * kMiB;  // the names of a whole chunk of usual rows

  std::vector<ObjectWriter::Column> columns_;
  std::string line_end_;
  size_t pieces_;
  size_t piece_bytes_;
};

/// The line end of the text that `output` appends to. Throws DataError unless that begins as JSON Lines in UTF-8.
std::string line_end_to_follow(TextStream& old, const OutputSpec& output) {
  constexpr size_t kCheckedBytes = 64 * kKiB;  // of a longer first line, only the start is checked
  const auto refuse = [&](std::string_view cause) {
    throw DataError(fmt::format("output {} cannot append to {}: {}. Convert the file, or choose another `path`.",
                                output.name, output.path, cause));
  };
  if (!old.encoding.empty()) refuse(fmt::format("it is in {}, and JSON Lines is written in UTF-8", old.encoding));
  const std::string_view start = old.text.peek(kCheckedBytes);
  const std::string_view text = ascii::trim_start(start);
  const std::string_view line = text.substr(0, text.find('\n'));
  const bool has_end = line.size() < text.size();
  const bool is_whole = has_end || start.size() < kCheckedBytes;
  if (!line.empty() && (!line.starts_with('{') || (is_whole && !ascii::trim_end(line).ends_with('}')))) {
    refuse(fmt::format("it is not JSON Lines, since its first line {} is not one object", quote(line)));
  }
  if (!has_end) return output.dialect.line_end;
  return line.ends_with('\r') ? "\r\n" : "\n";
}

}  // namespace

std::unique_ptr<Sink> open_jsonl_sink(const OutputSpec& output, const Job& job, const Schema& schema,
                                      const WriteLimits& limits) {
  if (!is_utf8(output.dialect.encoding) || output.dialect.line_end == "\r") {
    throw JobError(fmt::format("output {} is JSON Lines, which is UTF-8 with LF or CRLF. Remove its `{}`.", output.name,
                               output.dialect.line_end == "\r" ? "line_end" : "encoding"));
  }
  std::unique_ptr<OldText> old = OldText::find(output, job, limits);
  std::string line_end = old ? line_end_to_follow(old->text(), output) : output.dialect.line_end;
  return std::make_unique<JsonlSink>(output, job, schema, limits, std::move(old), std::move(line_end));
}

}  // namespace tenon
