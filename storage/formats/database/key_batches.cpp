#include "storage/formats/database/key_batches.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/base/names.hpp"
#include "core/value/format.hpp"
#include "core/value/parse.hpp"
#include "core/value/text_key.hpp"
#include "storage/file/transcoder.hpp"
#include "storage/formats/database/transactions.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

// Neither depends on the cap, so a lookup's rows have the same numbers in every run.
// Oracle takes 1000 values in a list, and an old SQLite 999 in a statement. This leaves room for the job's params.
constexpr size_t kBatchValues = 900;
constexpr size_t kBatchTextBytes = 128 * kKiB;
// What a set adds to a string.
constexpr size_t kNodeBytes = 64;

using Texts = std::set<std::string, std::less<>>;

/// Why tenon and the server could disagree on which values of a column are equal; empty where they agree.
std::string_view why_not_asked(const ResultColumn& column, const Type& read_as, const Address& address) {
  const Kind kind = column.type.kind;
  if (!comparable(kind, read_as.kind)) return "`types` gives it another type than the server does";
  if (kind == Kind::floating || read_as.kind == Kind::floating) return "it is a float";
  if (kind == Kind::boolean) return "it is a bool";
  if (kind == Kind::ip) return "it is an inet, whose mask the server would compare";
  return address.odbc && column.encoding == ValueEncoding::binary ? "it is binary" : "";
}

class BatchCursor final : public Cursor {
 public:
  BatchCursor(std::unique_ptr<Cursor> cursor, Request& request, std::vector<KeyColumn> columns, KeyStream keys,
              Compare compare)
      : cursor_(std::move(cursor)),
        request_(request),
        pieces_(request.pieces),
        params_(request.params),
        columns_(std::move(columns)),
        keys_(std::move(keys)),
        compare_(compare),
        lists_(columns_.size()),
        values_(cursor_->columns().size()) {
    request.varies = true;
    if (!request.address.odbc) return;
    inspect(request, [&](Connection& connection) { product_ = connection.product(); });
  }

  [[nodiscard]] const std::vector<ResultColumn>& columns() const override { return cursor_->columns(); }

  void execute() override { next_ = keys_(); }

  bool fetch(Bytes& rows) override {
    const size_t start = rows.size();
    while (running_ || next_) {
      if (!running_) run_next_batch();
      running_ = cursor_->fetch(rows);
      if (running_ && is_of_batch(rows.view().substr(start))) return true;
      rows.resize(start);
      request_.check_stop();
    }
    return false;
  }

 private:
  void run_next_batch() {
    batch_.clear();
    for (Texts& list : lists_) list.clear();
    markers_ = text_bytes_ = 0;
    const auto has_room = [&] { return markers_ < kBatchValues && text_bytes_ < kBatchTextBytes; };
    for (; next_ && (has_room() || batch_.contains(next_->normal)); next_ = keys_()) {
      if (batch_.emplace(next_->normal).second) text_bytes_ += kNodeBytes + next_->normal.size();
      add_values(next_->normal);
      add_values(next_->written);
    }
    write_request();
    cursor_->execute();
  }

  void add_values(std::string_view key) {
    const char* in = key.data();
    for (size_t part = 0; part < columns_.size(); ++part) {
      const std::string_view value = get_string(in);
      if (!lists_[part].emplace(value).second) continue;
      text_bytes_ += value.size();
      markers_ += static_cast<size_t>(std::ranges::count(params_, part, [&](const Param& p) { return part_of(p); }));
    }
    if (markers_ <= 2 * kBatchValues && text_bytes_ <= 2 * kBatchTextBytes) return;
    throw DataError(
        fmt::format("{}: a key is too long to send, or has too many spellings. Shorten or trim it in `key`, or take "
                    "${{keys...}} out of the query.",
                    request_.name));
  }

  /// The place in `columns_` of the list that `param` stands for, or else one past the last.
  [[nodiscard]] size_t part_of(const Param& param) const {
    if (param.type != kKeyList) return columns_.size();
    return static_cast<size_t>(std::ranges::find(columns_, param.text, &KeyColumn::name) - columns_.begin());
  }

  void write_request() {
    request_.pieces = {pieces_.front()};
    request_.params.clear();
    for (size_t index = 0; index < params_.size(); ++index) {
      if (const size_t part = part_of(params_[index]); part != columns_.size()) {
        write_list(part);
      } else {
        request_.params.push_back(params_[index]);
        request_.pieces.emplace_back();
      }
      request_.pieces.back() += pieces_[index + 1];
    }
  }

  void write_list(size_t part) {
    const bool is_int = columns_[part].kind == Kind::integer;
    std::string_view separator;
    for (const std::string& value : lists_[part]) {
      request_.pieces.back() += std::exchange(separator, ",");
      request_.params.push_back({value, is_int ? "int" : "text"});
      // PostgreSQL would give it the column's own type, for which it may be too large.
      request_.pieces.emplace_back(is_int && product_ == Product::postgresql ? "::bigint" : "");
    }
  }

  /// A row whose key is malformed is kept, to be reported as any other is.
  bool is_of_batch(std::string_view row) {
    for (std::string_view& value : values_) value = take_value(row).value_or("");
    arena_.clear();
    key_.clear();
    for (const KeyColumn& part : columns_) {
      const std::optional<Value> value = read(values_[part.column], columns()[part.column]);
      if (!value) return true;
      append_key_part(key_, spell_key(*value, part.kind, part.kind, compare_, arena_));
    }
    return batch_.contains(key_.view());
  }

  std::optional<Value> read(std::string_view text, const ResultColumn& column) {
    if (column.encoding == ValueEncoding::utf16 && !text.empty()) {
      if (!from_utf16_) from_utf16_.emplace("UTF-16LE", kUtf8);
      converted_.clear();
      if (!from_utf16_->convert(text, converted_) || !text.empty()) return std::nullopt;
      text = converted_.view();
    }
    if (!is_valid_utf8(text)) return std::nullopt;
    return parse_value(text, {.kind = column.type.kind, .zone = utc_});
  }

  std::unique_ptr<Cursor> cursor_;
  Request& request_;
  const std::vector<std::string> pieces_;  // these two as the job has them
  const std::vector<Param> params_;
  const std::vector<KeyColumn> columns_;
  KeyStream keys_;
  Compare compare_;
  Product product_ = Product::postgresql;
  std::shared_ptr<const Zone> utc_ = find_zone("UTC");

  std::optional<AskedKey> next_;  // the first key of the next batch
  bool running_ = false;
  Texts batch_;
  std::vector<Texts> lists_;
  size_t markers_ = 0;
  size_t text_bytes_ = 0;

  std::vector<std::string_view> values_;
  Arena arena_;
  Bytes key_;
  Bytes converted_;
  std::optional<Transcoder> from_utf16_;
};

}  // namespace

std::string_view spell_key(const Value& value, Kind kind, Kind column_kind, Compare compare, Arena& arena) {
  constexpr int64_t kDaySeconds = 86'400;
  if (value.is_null()) return {};
  if (kind == Kind::text) return text_key(value.text(), compare, arena);
  if (column_kind == Kind::date && (value.seconds() % kDaySeconds != 0 || value.nanos() != 0)) return {};
  // The session's zone is UTC, and not every server reads an offset.
  if (is_time(kind)) kind = column_kind == Kind::date ? Kind::date : Kind::timestamp;
  char* const start = arena.allocate(kMaxFormattedBytes);
  std::string_view text(start, format_value(start, value, kind));
  if (kind != Kind::decimal) return text;
  if (value.places() != 0) text = text.substr(0, text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.remove_suffix(1);
  return column_kind != Kind::integer || parse_value(text, {.kind = Kind::integer}) ? text : std::string_view();
}

std::vector<KeyColumn> find_key_columns(const Request& request, std::span<const ResultColumn> columns,
                                        const Schema& schema) {
  std::vector<KeyColumn> found;
  for (const Param& param : request.params) {
    if (param.type != kKeyList || std::ranges::count(found, param.text, &KeyColumn::name) != 0) continue;
    const std::optional<size_t> column = find_name(param.text, schema.names);
    if (!column) {
      throw JobError(fmt::format("{} has ${{keys.{}}}, and returns no such column. {}", request.name, param.text,
                                 suggest(param.text, schema.names)));
    }
    if (const auto cause = why_not_asked(columns[*column], schema.types[*column], request.address); !cause.empty()) {
      throw JobError(
          fmt::format("{} cannot ask for ${{keys.{}}}: {}. In the query, cast it to text, an exact number or a time, "
                      "both where it is selected and where it is compared.",
                      request.name, param.text, cause));
    }
    found.push_back({param.text, *column, columns[*column].type.kind});
  }
  return found;
}

std::unique_ptr<Cursor> in_batches(std::unique_ptr<Cursor> cursor, Request& request, std::vector<KeyColumn> columns,
                                   KeyStream keys, Compare compare) {
  return std::make_unique<BatchCursor>(std::move(cursor), request, std::move(columns), std::move(keys), compare);
}

}  // namespace tenon
