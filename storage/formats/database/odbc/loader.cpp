#include "storage/formats/database/odbc/loader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "storage/file/transcoder.hpp"
#include "tenon/error.hpp"

namespace tenon::odbc {
namespace {

// Enough to hide a round trip. MySQL takes at most 65,535 markers in a statement.
constexpr size_t kMostBatchValues = 4096;
// Unless one row is longer. It fits in the page that the module reserves for a result.
constexpr size_t kBatchBytes = 256 * kKiB;

/// The values of one column in a batch, each in a slot of the same width.
struct ParamArray {
  Binding binding = Binding::text;
  size_t width = 0;
  Bytes slots{};
  std::vector<SQLLEN> sizes{};
};

class BatchLoader final : public Loader {
 public:
  BatchLoader(const Session& session, const Request& request, const LoadTarget& target)
      : session_(session), request_(request), target_(target.sql) {
    for (const Binding binding : target.bindings) arrays_.push_back({binding});
  }

  void write(std::string_view rows) override {
    while (!rows.empty()) {
      const size_t count = measure_batch(rows);
      fill_arrays(rows, count);
      insert_or_name_row(count);
      rows_before_ += count;
    }
  }

  void finish() override { statement_.reset(); }

 private:
  [[nodiscard]] bool is_wide(const ParamArray& array) const {
    return array.binding == Binding::text && !session_.has_narrow_values();
  }

  /// Sets the widths for as many of the first `rows` as make a batch, and returns how many that is.
  size_t measure_batch(std::string_view rows) {
    std::vector<size_t> widths(arrays_.size(), sizeof(double));
    for (size_t count = 0;; ++count) {
      if (rows.empty()) return count;
      size_t row_bytes = 0;
      for (size_t column = 0; column < arrays_.size(); ++column) {
        const size_t size = take_value(rows).value_or("").size() * (is_wide(arrays_[column]) ? sizeof(SQLWCHAR) : 1);
        row_bytes += widths[column] = std::max(widths[column], size);
      }
      const bool full = (count + 1) * row_bytes > kBatchBytes || (count + 1) * arrays_.size() > kMostBatchValues;
      if (full && count > 0) return count;
      for (size_t column = 0; column < arrays_.size(); ++column) arrays_[column].width = widths[column];
    }
  }

  /// Moves the first `count` of `rows` into the arrays.
  void fill_arrays(std::string_view& rows, size_t count) {
    for (ParamArray& array : arrays_) {
      if (array.slots.capacity() > 2 * count * array.width) array.slots = {};  // each may have been the wide one once
      array.slots.resize(count * array.width);
      array.sizes.clear();
    }
    for (size_t row = 0; row < count; ++row) {
      for (ParamArray& array : arrays_) {
        std::optional<std::string_view> value = take_value(rows);
        if (value && is_wide(array)) value = to_utf16(*value);
        array.sizes.push_back(value ? static_cast<SQLLEN>(value->size()) : SQL_NULL_DATA);
        if (value) value->copy(array.slots.data() + row * array.width, value->size());
      }
    }
  }

  std::string_view to_utf16(std::string_view text) {
    converted_.clear();
    if (!text.empty()) to_utf16_.convert(text, converted_);
    return converted_.view();
  }

  /// Drivers do not agree on how to say which row of an array failed, so a batch that fails is undone and tried again
  /// a row at a time.
  void insert_or_name_row(size_t count) {
    const bool can_retry = session_.quirks().product != Product::postgresql;  // where a fault ends the transaction
    if (can_retry) run("SAVEPOINT tenon_batch");
    try {
      insert(0, count);
    } catch (const DataError& error) {
      if (!can_retry) refuse(error, fmt::format("one of rows {} to {}", rows_before_ + 1, rows_before_ + count));
      statement_.reset();
      try {
        run("ROLLBACK TO SAVEPOINT tenon_batch");
      } catch (const Error&) {
        throw error;  // the fault ended the transaction
      }
      for (size_t row = 0; row < count; ++row) {
        try {
          insert(row, 1);
        } catch (const DataError& cause) {
          refuse(cause, fmt::format("row {}", rows_before_ + row + 1));
        }
      }
      throw;
    }
    if (can_retry) run("RELEASE SAVEPOINT tenon_batch");
  }

  [[noreturn]] static void refuse(const DataError& cause, std::string_view rows) {
    throw DataError(fmt::format("{}\nThe database refused {} of the output.", cause.what(), rows));
  }

  void run(std::string_view sql) const { Statement(session_, request_).run(sql); }

  void insert(size_t first, size_t count) {
    const size_t listed = session_.quirks().lists_rows ? count : 1;
    if (!statement_ || listed != listed_) prepare(listed);
    SQLUSMALLINT position = 0;
    for (size_t row = first; row < first + listed; ++row) {
      for (ParamArray& array : arrays_) bind(++position, array, row);
    }
    statement_->execute_sets(count / listed);
    if (session_.quirks().product != Product::mysql) return;  // elsewhere a trigger may rightly take a row away
    SQLLEN inserted = 0;
    statement_->check(SQLRowCount(statement_->get(), &inserted));
    if (inserted != static_cast<SQLLEN>(count))
      request_.fail(kRefusedRow, "the ODBC driver left out a row, and gave no reason.");
  }

  /// Prepares an INSERT with markers for so many rows.
  void prepare(size_t rows) {
    const std::string markers = fmt::format("({})", fmt::join(std::vector(arrays_.size(), '?'), ","));
    statement_.reset();
    statement_ = std::make_unique<Statement>(
        session_, request_,
        fmt::format("INSERT INTO {} VALUES {}", target_, fmt::join(std::vector(rows, markers), ",")));
    listed_ = rows;
  }

  void bind(SQLUSMALLINT position, ParamArray& array, size_t row) {
    using Types = std::pair<SQLSMALLINT, SQLSMALLINT>;
    const auto [given, wanted] = array.binding == Binding::binary     ? Types(SQL_C_BINARY, SQL_VARBINARY)
                                 : array.binding == Binding::floating ? Types(SQL_C_DOUBLE, SQL_DOUBLE)
                                 : is_wide(array)                     ? Types(SQL_C_WCHAR, SQL_WVARCHAR)
                                                                      : Types(SQL_C_CHAR, SQL_VARCHAR);
    statement_->check(SQLBindParameter(statement_->get(), position, SQL_PARAM_INPUT, given, wanted, array.width, 0,
                                       array.slots.data() + row * array.width, static_cast<SQLLEN>(array.width),
                                       &array.sizes[row]));
  }

  const Session& session_;
  const Request& request_;
  std::string target_;
  std::vector<ParamArray> arrays_;
  std::unique_ptr<Statement> statement_;
  size_t listed_ = 0;
  uint64_t rows_before_ = 0;
  Transcoder to_utf16_{kUtf8, "UTF-16LE"};
  Bytes converted_;
};

}  // namespace

std::unique_ptr<Loader> load_in_batches(const Session& session, const Request& request, const LoadTarget& target) {
  return std::make_unique<BatchLoader>(session, request, target);
}

}  // namespace tenon::odbc
