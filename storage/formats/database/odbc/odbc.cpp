#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/base/ascii.hpp"
#include "storage/formats/database/odbc/loader.hpp"
#include "storage/formats/database/odbc/pager.hpp"
#include "storage/formats/database/odbc/session.hpp"

namespace tenon::odbc {
namespace {

constexpr size_t kLibraryBytes = 12 * kMiB;  // the driver manager, and a driver with its client library and OpenSSL
constexpr size_t kMostNameUnits = 1024;
constexpr size_t kFirstPieceBytes = 512;  // holds most values whole

/// A column, and the C type in which it is fetched.
struct Described {
  ResultColumn column;
  SQLSMALLINT target = SQL_C_CHAR;
};

/// What a driver says of a column.
struct Description {
  std::string name;
  SQLSMALLINT sql_type = 0;
  SQLULEN precision = 0;
  SQLSMALLINT scale = 0;
  std::string type_name;  ///< The database's own.
};

template <typename Unit, typename Describe>
Description read_description(Describe call, const Statement& statement, SQLUSMALLINT position) {
  Description column;
  std::array<Unit, kMostNameUnits> name{};
  std::array<SQLCHAR, kMostNameUnits> type_name{};
  SQLSMALLINT size = 0;
  SQLSMALLINT nullable = 0;
  statement.check(call(statement.get(), position, name.data(), name.size(), &size, &column.sql_type, &column.precision,
                       &column.scale, &nullable));
  statement.check(SQLColAttribute(statement.get(), position, SQL_DESC_TYPE_NAME, type_name.data(), type_name.size(),
                                  &size, nullptr));
  column.name = to_utf8(name);
  column.type_name = to_utf8(type_name);
  return column;
}

/// Whether a type is exact, though its driver may call it a float.
bool is_exact(std::string_view type_name) {
  constexpr std::array<std::string_view, 4> kExact{"numeric", "decimal", "number", "money"};
  return std::ranges::any_of(kExact, [&](std::string_view word) {
    return ascii::equal_ignoring_case(type_name.substr(0, word.size()), word);
  });
}

/// Numbers and times come as text, whose form ODBC fixes, but floats would lose digits that way.
Described describe(const Statement& statement, SQLUSMALLINT position, const Session& session) {
  constexpr int64_t kUnsignedBigintDigits = 20;
  const auto [name, sql_type, precision, scale, type_name] =
      statement.is_wide() ? read_description<SQLWCHAR>(SQLDescribeColW, statement, position)
                          : read_description<SQLCHAR>(SQLDescribeCol, statement, position);
  const Quirks& quirks = session.quirks();
  const auto unless_any = [&](SQLSMALLINT target) { return quirks.any_value ? SQLSMALLINT{SQL_C_CHAR} : target; };
  switch (sql_type) {
    case SQL_BIT:
      return {{name, {Kind::boolean}}, unless_any(SQL_C_BIT)};
    case SQL_TINYINT:
    case SQL_SMALLINT:
    case SQL_INTEGER:
      return {{name, {Kind::integer}}};
    case SQL_BIGINT: {
      SQLLEN is_unsigned = 0;
      statement.check(SQLColAttribute(statement.get(), position, SQL_DESC_UNSIGNED, nullptr, 0, nullptr, &is_unsigned));
      return {{name, is_unsigned != 0 ? decimal_type(kUnsignedBigintDigits, 0) : Type{Kind::integer}}};
    }
    case SQL_DECIMAL:
    case SQL_NUMERIC:
      return {{name, decimal_type(static_cast<int64_t>(precision), scale)}};
    case SQL_REAL:
      return {{name, {Kind::floating}}, SQL_C_FLOAT};
    case SQL_FLOAT:
    case SQL_DOUBLE:
      if (is_exact(type_name)) return {{name, {Kind::decimal}}};
      return {{name, {Kind::floating}}, unless_any(SQL_C_DOUBLE)};
    case SQL_TYPE_DATE:
      return {{name, {Kind::date}}};
    case SQL_TYPE_TIMESTAMP: {
      const bool instant = !type_name.empty() && ascii::equal_ignoring_case(type_name, quirks.instant_type);
      return {{name, {instant ? Kind::instant : Kind::timestamp}}};
    }
    case SQL_BINARY:
    case SQL_VARBINARY:
    case SQL_LONGVARBINARY:
      return {{name, {}, ValueEncoding::binary}, SQL_C_BINARY};
    default:
      return session.has_narrow_values() ? Described{{name}} : Described{{name, {}, ValueEncoding::utf16}, SQL_C_WCHAR};
  }
}

std::string with_markers(const Request& request) {
  return request.sql([](size_t /*param*/) { return "?"; });
}

void check_markers(const Statement& statement) {
  SQLSMALLINT count = 0;
  statement.check(SQLNumParams(statement.get(), &count));
  statement.request().check_markers(static_cast<size_t>(count));
}

class OdbcCursor final : public Cursor {
 public:
  OdbcCursor(const Session& session, const Request& request)
      : request_(request),
        sql_(with_markers(request)),
        session_(session),
        statement_(std::make_unique<Statement>(session, request, sql_)) {
    check_markers(*statement_);
    const SQLSMALLINT count = statement_->count_columns();
    for (SQLUSMALLINT position = 1; position <= count; ++position) {
      Described described = describe(*statement_, position, session_);
      columns_.push_back(std::move(described.column));
      targets_.push_back(described.target);
    }
  }

  [[nodiscard]] const std::vector<ResultColumn>& columns() const override { return columns_; }

  void execute() override {
    const Paging paging = session_.quirks().paging;
    if (paging == Paging::temporary_table) pager_ = page_by_table(session_, request_, sql_, columns_);
    if (paging == Paging::server_cursor) pager_ = page_by_cursor(session_, request_, sql_, columns_);
    if (!pager_) return statement_->execute_with_params();
    statement_ = pager_->next_page();
  }

  bool fetch(Bytes& rows) override {
    while (statement_ && !statement_->next_row()) {
      statement_.reset();
      if (pager_) statement_ = pager_->next_page();
    }
    if (!statement_) return false;
    row_start_ = rows.size();
    SQLUSMALLINT position = 0;
    for (const SQLSMALLINT target : targets_) {
      ++position;
      switch (target) {
        case SQL_C_BIT:
          fetch_number<uint8_t>(position, target, rows);
          break;
        case SQL_C_FLOAT:
          fetch_number<float>(position, target, rows);
          break;
        case SQL_C_DOUBLE:
          fetch_number<double>(position, target, rows);
          break;
        default:
          fetch_bytes(position, target, rows);
      }
    }
    return true;
  }

 private:
  template <typename Number>
  void fetch_number(SQLUSMALLINT position, SQLSMALLINT target, Bytes& rows) const {
    Number number{};
    SQLLEN size = 0;
    statement_->check(SQLGetData(statement_->get(), position, target, &number, sizeof number, &size));
    if (size == SQL_NULL_DATA) return append_size(rows, kNullSize);
    append_value(rows, fmt::to_string(+number));
  }

  /// A long value comes in pieces, and the driver ends each with a null character unless it is binary.
  void fetch_bytes(SQLUSMALLINT position, SQLSMALLINT target, Bytes& rows) const {
    const size_t terminator = target == SQL_C_BINARY ? 0 : target == SQL_C_WCHAR ? sizeof(SQLWCHAR) : 1;
    append_size(rows, kNullSize);
    const size_t start = rows.size();
    for (size_t piece = kFirstPieceBytes;; piece *= 2) {
      char* const out = rows.room(piece + terminator);
      SQLLEN left = 0;
      statement_->check(
          SQLGetData(statement_->get(), position, target, out, static_cast<SQLLEN>(piece + terminator), &left));
      if (left == SQL_NULL_DATA) return;
      const bool last = left != SQL_NO_TOTAL && static_cast<size_t>(left) <= piece;
      rows.end_at(out + (last ? static_cast<size_t>(left) : piece));
      request_.check_row_bytes(rows.size() - row_start_);
      if (last) break;
    }
    const auto size = static_cast<ValueSize>(rows.size() - start);
    std::memcpy(rows.data() + start - sizeof size, &size, sizeof size);
  }

  const Request& request_;
  std::string sql_;
  const Session& session_;
  std::unique_ptr<Pager> pager_;
  std::unique_ptr<Statement> statement_;  ///< Null after the last row.
  std::vector<ResultColumn> columns_;
  std::vector<SQLSMALLINT> targets_;
  size_t row_start_ = 0;
};

class OdbcConnection final : public Connection {
 public:
  OdbcConnection(const Request& request, Access access) : session_(request, access) {}

  [[nodiscard]] Product product() const override { return session_.quirks().product; }

  [[nodiscard]] std::unique_ptr<Cursor> prepare(const Request& request) override {
    return std::make_unique<OdbcCursor>(session_, request);
  }

  void run(const Request& request) override {
    if (request.params.empty()) {  // not every statement can be prepared
      Statement statement(session_, request);
      statement.run(with_markers(request));
      return statement.drop_results();
    }
    Statement statement(session_, request, with_markers(request));
    check_markers(statement);
    statement.execute_with_params();
    statement.drop_results();
  }

  [[nodiscard]] std::unique_ptr<Loader> load(const Request& request, const LoadTarget& target) override {
    return load_in_batches(session_, request, target);
  }

  void commit() override { session_.commit(); }

 private:
  Session session_;
};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the loader looks for this name.
extern "C" const DatabaseModule tenon_module{
    .connect = [](const Request& request, Access access) -> std::unique_ptr<Connection> {
      return std::make_unique<OdbcConnection>(request, access);
    },
    .memory_bytes = [](const ReadLimits& limits) { return kLibraryBytes + page_bytes(limits) + 2 * limits.row_bytes; }};

}  // namespace tenon::odbc
