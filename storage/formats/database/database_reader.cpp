#include "storage/formats/database/database_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "core/base/ascii.hpp"
#include "core/base/names.hpp"
#include "core/job/job.hpp"
#include "core/job/placeholders.hpp"
#include "core/rows/cell.hpp"
#include "core/rows/chunk.hpp"
#include "core/value/format.hpp"
#include "core/value/parse.hpp"
#include "storage/file/transcoder.hpp"
#include "storage/formats/database/key_batches.hpp"
#include "storage/formats/database/row_spool.hpp"
#include "storage/formats/database/transactions.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

bool has_several_forms(Kind kind) {
  return kind == Kind::floating || kind == Kind::boolean || kind == Kind::timestamp || kind == Kind::instant;
}

class CellWriter {
 public:
  CellWriter(const std::vector<std::string>& nulls, Bytes& out) : nulls_(nulls), out_(out) {}

  /// Returns false, having written nothing, if the value is not valid text.
  bool write(const ResultColumn& column, std::string_view value) {
    if (column.encoding == ValueEncoding::binary) value = to_hex(value);
    if (column.encoding == ValueEncoding::utf16 && !to_utf8(value)) return false;
    if (!ascii::is_ascii(value) && !is_valid_utf8(value)) return false;
    if (std::ranges::find(nulls_, value) != nulls_.end()) return true;

    const Kind kind = column.type.kind;
    const auto parsed = has_several_forms(kind) ? parse_value(value, column.type) : std::nullopt;
    if (parsed && !parsed->is_null()) {
      out_.end_at(format_value(out_.room(kMaxFormattedBytes), *parsed, kind));
    } else if (value.empty()) {
      out_.append(R"("")");
    } else {
      out_.end_at(write_cell(out_.room(max_cell_bytes(value.size())), value));
    }
    return true;
  }

 private:
  /// As PostgreSQL spells a bytea.
  std::string_view to_hex(std::string_view bytes) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    converted_.clear();
    converted_.append("\\x");
    for (const char byte : bytes) {
      converted_.push_back(kDigits[static_cast<uint8_t>(byte) / kDigits.size()]);
      converted_.push_back(kDigits[static_cast<uint8_t>(byte) % kDigits.size()]);
    }
    return converted_.view();
  }

  bool to_utf8(std::string_view& value) {
    if (value.empty()) return true;
    if (!from_utf16_) from_utf16_.emplace("UTF-16LE", kUtf8);
    converted_.clear();
    if (!from_utf16_->convert(value, converted_) || !value.empty()) return false;
    value = converted_.view();
    return true;
  }

  const std::vector<std::string>& nulls_;
  Bytes& out_;
  Bytes converted_;
  std::optional<Transcoder> from_utf16_;
};

/// Does the work of `Reader::decode` for the rows that a cursor fetched. A value among `nulls` becomes null.
///
/// Floats, bools and times are rewritten as tenon writes them, so that every database gives the same bytes.
void decode_fetched(const std::vector<ResultColumn>& columns, const std::vector<std::string>& nulls, Chunk& chunk) {
  Rows& rows = chunk.rows;
  rows.reset(columns.size());
  chunk.start_decoding();
  CellWriter writer(nulls, rows.text);
  std::vector<uint32_t> faulty_columns;  // for each malformed row
  for (std::string_view fetched = chunk.raw.view(); !fetched.empty();) {
    const size_t row = rows.size();
    std::optional<uint32_t> faulty;
    for (uint32_t column = 0; column < rows.width; ++column) {
      const std::optional<std::string_view> value = take_value(fetched);
      if (value && !faulty && !writer.write(columns[column], *value)) faulty = column;
      rows.end_cell(column);
    }
    if (!faulty) continue;
    rows.keep_first(row);
    chunk.add_malformed_row();
    faulty_columns.push_back(*faulty);
  }
  chunk.explain = [&columns, faulty = std::move(faulty_columns)](const Chunk& /*chunk*/, size_t fault) {
    return fmt::format("column {} is not valid Unicode. In the query, convert it, or cast it to a binary type.",
                       quote(columns[faulty[fault]].name));
  };
  chunk.lines = rows.size();
}

Request read_request(const SourceSpec& source, const Job& job, const ReadLimits& limits) {
  const Dialect& dialect = source.dialect;
  if (divides_text(dialect) || !dialect.names.empty() || !dialect.encoding.empty() || !dialect.sheet.empty() ||
      source.format != Format::by_extension) {
    throw JobError(
        fmt::format("the `database` of {}: `format`, `names`, `sheet`, `encoding` and the settings that divide text, "
                    "such as `delimiter`, "
                    "are only for files.",
                    source.name));
  }
  Request request =
      make_request(fmt::format("the query of {}", source.name), source.name, source.database, job, limits);
  Job with_keys{.params = job.params};
  for (const std::string& column : key_placeholders(source.query)) {
    with_keys.params[std::string(kKeysPrefix) + column] = {column, std::string(kKeyList)};
  }
  request.set_sql(source.query, with_keys, fmt::format("the `query` of {}", source.name));
  return request;
}

class DatabaseReader final : public Reader, public KeyedQuery {
 public:
  DatabaseReader(const SourceSpec& source, Request request)
      : request_(std::move(request)), nulls_(source.dialect.nulls), columns_(open_cursor(request_)->columns()) {
    parts_ = {{.name = request_.name}};
    sizes_.memory_bytes = module_for(request_).memory_bytes(request_.limits) + RowSpool::kMemoryBytes;
    if (columns_.empty()) throw JobError(fmt::format("{} returns no columns. Make it a SELECT.", request_.name));
    for (ResultColumn& column : columns_) add_column(column);
    apply_types(source, schema_);
    for (size_t column = 0; column < columns_.size(); ++column) {
      if (is_number(columns_[column].type.kind)) schema_.types[column].decimal_mark = '.';
    }
    key_columns_ = find_key_columns(request_, columns_, schema_);
    if (!key_columns_.empty()) sizes_.memory_bytes += kKeyBatchBytes;
    can_rewind_ = lacks_keys();  // a second run of a query need not give the same rows
  }

  [[nodiscard]] std::span<const KeyColumn> key_columns() const override { return key_columns_; }

  void ask_for(KeyStream keys, Compare compare) override {
    keys_ = std::move(keys);
    compare_ = compare;
    can_rewind_ = false;
  }

  void start_pass(const ReadScope& /*scope*/) override {
    if (started_) throw std::logic_error("a query is read once");
  }

  bool next(Chunk& chunk) override {
    if (lacks_keys()) return false;
    if (!std::exchange(started_, true)) start();
    chunk.part = 0;
    chunk.raw.clear();
    while (cursor_ && chunk.raw.size() < std::max<size_t>(request_.limits.chunk_bytes, 1)) fetch(chunk.raw);
    request_.check_stop();  // a query that was cancelled may seem to have ended well
    if (chunk.raw.empty() && fault_) std::rethrow_exception(fault_);
    return !chunk.raw.empty();
  }

  void decode(Chunk& chunk) const override { decode_fetched(columns_, nulls_, chunk); }

 private:
  [[nodiscard]] bool lacks_keys() const { return !key_columns_.empty() && !keys_; }

  void add_column(ResultColumn& column) {
    if (std::ranges::find(schema_.names, column.name) != schema_.names.end()) {
      throw JobError(
          fmt::format("{} has two columns named {}. Rename one with AS.", request_.name, quote(column.name)));
    }
    schema_.names.push_back(column.name);
    schema_.types.push_back(column.type);
    if (column.type.kind == Kind::instant) column.type.zone = find_zone("UTC");
  }

  void start() {
    cursor_ = open_cursor(request_);
    request_.check_same_columns(cursor_->columns(), columns_);
    if (keys_) cursor_ = in_batches(std::move(cursor_), request_, key_columns_, keys_, compare_);
    cursor_->execute();
  }

  /// Appends a row, or else disconnects.
  void fetch(Bytes& rows) {
    const size_t whole_rows = rows.size();
    try {
      if (cursor_->fetch(rows)) return;
    } catch (const DataError&) {
      fault_ = std::current_exception();
      rows.resize(whole_rows);
    }
    cursor_.reset();
  }

  Request request_;
  std::vector<std::string> nulls_;
  std::vector<ResultColumn> columns_;
  std::vector<KeyColumn> key_columns_;
  KeyStream keys_;
  Compare compare_ = Compare::standard;

  bool started_ = false;
  std::unique_ptr<Cursor> cursor_;
  std::exception_ptr fault_;  ///< Thrown once the rows before it have been returned.
};

}  // namespace

std::unique_ptr<Reader> open_database_reader(const SourceSpec& source, const Job& job, const ReadLimits& limits) {
  Request request = read_request(source, job, limits);
  if (limits.transactions != nullptr) limits.transactions->check_visible_to(request);
  return std::make_unique<DatabaseReader>(source, std::move(request));
}

}  // namespace tenon
