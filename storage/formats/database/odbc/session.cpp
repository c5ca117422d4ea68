#include "storage/formats/database/odbc/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "core/base/ascii.hpp"
#include "core/base/names.hpp"
#include "core/value/parse.hpp"
#include "storage/file/transcoder.hpp"
#include "tenon/error.hpp"

namespace tenon::odbc {
namespace {

constexpr std::string_view kUtf16 = "UTF-16LE";
constexpr SQLULEN kLoginSeconds = 30;
constexpr size_t kMostMessageUnits = 2048;

// net_write_timeout is how long the server waits for a slow reader.
constexpr std::string_view kStreamingMysqlSetup =
    "SET time_zone = '+00:00', sql_select_limit = 18446744073709551615, net_write_timeout = 31536000;";
constexpr std::string_view kMysqlToRead = "SET SESSION TRANSACTION READ ONLY;";
// Without these modes, a value that does not fit is cut, 0 takes the next number, and empty text may become null.
constexpr std::string_view kMysqlToWrite =
    "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;"
    "SET wait_timeout = 31536000, sql_mode = CONCAT_WS(',', NULLIF(REPLACE(@@sql_mode, 'EMPTY_STRING_IS_NULL', ''), "
    "''),"
    " 'STRICT_ALL_TABLES', 'NO_AUTO_VALUE_ON_ZERO');";

// MySQL's own numbers for a refused row, whose SQLSTATE its driver may not pass on.
constexpr auto kMysqlRefusals = std::to_array<SQLINTEGER>({
    1048, 1062, 1364, 1369, 1451, 1452, 1526, 1644, 3819,  // by a constraint, a view, a partitioning or a trigger
    1264, 1265, 1292, 1366, 1367, 1406, 1416, 3140, 3988,  // for a value that does not suit its column
});
// SQLITE_CONSTRAINT and SQLITE_MISMATCH. Its driver gives one SQLSTATE for everything.
constexpr std::array<SQLINTEGER, 2> kSqliteRefusals{19, 20};
constexpr SQLINTEGER kSqliteWrongSql = 1;

// SQLCancel does not reach a query whose rows are being streamed.
constexpr std::string_view kMysqlCancelQuery = "SELECT CONCAT('KILL QUERY ', CONNECTION_ID())";

// The first row that fits applies. READ COMMITTED lets the pager's copy take no row locks.
constexpr std::array<Quirks, 6> kQuirks{{
    {.driver = "maodbc",
     .least_version = "03.02.0007",  // 3.1 cannot stream, and earlier releases of 3.2 can misread streamed values
     .product = Product::mysql,
     .options = "CHARSET=utf8mb4;AUTO_RECONNECT=0;NO_CACHE=1;FORWARDONLY=1",
     .setup = kStreamingMysqlSetup,
     .to_read = kMysqlToRead,
     .to_write = kMysqlToWrite,
     .instant_type = "timestamp",
     .cancel_query = kMysqlCancelQuery,
     .utf8 = true},
    {.driver = "maodbc",
     .product = Product::mysql,
     .options = "CHARSET=utf8mb4;AUTO_RECONNECT=0;PSCACHESIZE=0",  // a cached statement keeps its page
     .setup = "SET time_zone = '+00:00', sql_select_limit = 18446744073709551615;",
     .to_read = "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;",
     .to_write = kMysqlToWrite,
     .instant_type = "timestamp",
     .cancel_query = kMysqlCancelQuery,
     .utf8 = true,
     .paging = Paging::temporary_table},
    // Its types' names point into a vector that moves as it grows. Preparing again fills that without growing it.
    {.driver = "myodbc",
     .product = Product::mysql,
     .options = "CHARSET=utf8mb4;AUTO_RECONNECT=0;NO_CACHE=1;FORWARD_CURSOR=1",
     .setup = kStreamingMysqlSetup,
     .to_read = kMysqlToRead,
     .to_write = kMysqlToWrite,
     .instant_type = "timestamp",
     .cancel_query = kMysqlCancelQuery,
     .utf8 = true,
     .prepare_twice = true,
     .lists_rows = true},
    // UnknownSizes stops it from making up a size for a numeric. The settings end with the transaction, so a pooler
    // passes none on to its next client.
    {.driver = "psqlodbc",
     .product = Product::postgresql,
     .options = "UseDeclareFetch=1;UseServerSidePrepare=1;Protocol=7.4-1;UnknownSizes=1;BoolsAsChar=0;LFConversion=0",
     .setup = "SET LOCAL client_encoding = UTF8;SET LOCAL TimeZone = UTC;"
              "SET LOCAL DateStyle = ISO;SET LOCAL extra_float_digits = 3;",
     .to_read = "SET TRANSACTION READ ONLY;",
     .to_write = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;SET LOCAL idle_in_transaction_session_timeout = 0;",
     .instant_type = "timestamptz",
     .transaction = true,
     .paging = Paging::server_cursor},
    // A writer takes its lock at once, since two that had both read could never get it.
    {.driver = "sqlite3odbc",
     .product = Product::sqlite,
     .options = "StepAPI=1",
     .to_read = "PRAGMA query_only = 1;",
     .to_write = "PRAGMA synchronous = FULL;BEGIN IMMEDIATE;",
     .any_value = true},
    {},
}};

std::u16string to_utf16(const Request& request, std::string_view text) {
  Bytes wide;
  if (!Transcoder(kUtf8, kUtf16).convert(text, wide) || !text.empty()) {
    request.fail(kWrongQuery, "its `database` or one of its params is not valid UTF-8.");
  }
  std::u16string units(wide.size() / sizeof(char16_t), 0);
  wide.view().copy(reinterpret_cast<char*>(units.data()), wide.size());
  return units;
}

SQLWCHAR* as_argument(std::u16string& text) { return reinterpret_cast<SQLWCHAR*>(text.data()); }
SQLCHAR* as_argument(std::string& text) { return reinterpret_cast<SQLCHAR*>(text.data()); }
SQLPOINTER as_attribute(SQLULEN number) { return reinterpret_cast<SQLPOINTER>(number); }

/// Calls whichever form of a function suits `handle`, with `text` as that takes it.
template <typename Narrow, typename Wide>
SQLRETURN send(const Request& request, const Handle& handle, std::string text, Narrow narrow, Wide wide) {
  std::u16string units = to_utf16(request, text);
  return handle.is_wide() ? wide(handle.get(), as_argument(units), SQL_NTS)
                          : narrow(handle.get(), as_argument(text), SQL_NTS);
}

/// ODBC has no call that tells. For a driver with no wide functions, unixODBC keeps the low byte of each unit.
bool has_wide_functions(const Handle& connection) {
  std::u16string sql = u"SELECT '\U00020442'";  // the units D841 and DC42
  std::array<SQLWCHAR, SQL_MAX_OPTION_STRING_LENGTH> echo{};
  constexpr SQLINTEGER kUnits = SQL_MAX_OPTION_STRING_LENGTH / sizeof(SQLWCHAR);
  sql.resize(kUnits);  // SQLite's driver writes a NUL into its input, at the place where the output's room ends
  SQLINTEGER size = 0;
  SQLNativeSqlW(connection.get(), as_argument(sql), kUnits, echo.data(), kUnits, &size);
  return to_utf8(echo).find("'AB'") == std::string::npos;
}

struct Diagnostic {
  std::string state;  ///< Empty where there is none.
  SQLINTEGER code = 0;
  std::string text;
};

/// The first of a handle's.
template <typename Unit, typename Call>
Diagnostic read_diagnostic(Call call, SQLSMALLINT type, SQLHANDLE handle) {
  std::array<Unit, SQL_SQLSTATE_SIZE + 1> state{};
  std::array<Unit, kMostMessageUnits> message{};
  SQLINTEGER code = 0;
  SQLSMALLINT size = 0;
  if (!SQL_SUCCEEDED(call(type, handle, 1, state.data(), &code, message.data(), message.size(), &size))) return {};
  return {to_utf8(state), code, to_utf8(message)};
}

Diagnostic first_diagnostic(const Handle& handle, SQLSMALLINT type) {
  return handle.is_wide() ? read_diagnostic<SQLWCHAR>(SQLGetDiagRecW, type, handle.get())
                          : read_diagnostic<SQLCHAR>(SQLGetDiagRec, type, handle.get());
}

bool is_refusal(SQLINTEGER code, std::string_view text) {
  if (text.starts_with("[SQLite]")) return std::ranges::count(kSqliteRefusals, code) != 0;
  const bool of_mysql = text.find("[mysqld-") != std::string_view::npos || text.starts_with("[ma-");
  return of_mysql && std::ranges::count(kMysqlRefusals, code) != 0;
}

}  // namespace

std::string to_utf8(std::span<const SQLCHAR> text) { return {text.begin(), std::ranges::find(text, 0)}; }

std::string to_utf8(std::span<const SQLWCHAR> text) {
  const auto units = static_cast<size_t>(std::ranges::find(text, 0) - text.begin());
  std::string_view bytes(reinterpret_cast<const char*>(text.data()), units * sizeof(SQLWCHAR));
  Bytes narrow;
  Transcoder(kUtf16, kUtf8).convert(bytes, narrow);
  return std::string(narrow.view());
}

Handle::Handle(const Request& request, SQLSMALLINT type, const Handle* parent, bool wide)
    : request_(request), type_(type), wide_(wide) {
  const SQLRETURN result = SQLAllocHandle(type, parent != nullptr ? parent->get() : nullptr, &handle_);
  if (parent != nullptr) parent->check(result);
  if (!SQL_SUCCEEDED(result)) throw std::bad_alloc();
}

Handle::~Handle() {
  if (type_ == SQL_HANDLE_DBC) {
    SQLEndTran(type_, handle_, SQL_ROLLBACK);
    SQLDisconnect(handle_);
  }
  SQLFreeHandle(type_, handle_);
}

void Handle::fail() const {
  const auto [state, code, text] = first_diagnostic(*this, type_);
  if (state.empty()) request_.fail(kNoConnection, "the ODBC driver failed, and gave no reason.");
  if (state == "IM002" || text.find("Can't open lib") != std::string::npos) {
    request_.fail(kWrongQuery, text + ". Install the database's ODBC driver, and set DRIVER to its full path.");
  }
  if (text.find("Current position is") != std::string::npos) {  // all that MariaDB's driver says of a broken stream
    request_.fail(kNoConnection, "the result broke off: the connection was lost, or the query failed or was killed.");
  }
  if (text.starts_with("[SQLite]") && code == kSqliteWrongSql) request_.fail(kWrongQuery, text);
  request_.fail(is_refusal(code, text) ? kRefusedRow : state, text);
}

Session::Session(Request request, Access access)
    : request_(std::move(request)), access_(access), environment_(request_, SQL_HANDLE_ENV, nullptr, true) {
  environment_.check(SQLSetEnvAttr(environment_.get(), SQL_ATTR_ODBC_VERSION, as_attribute(SQL_OV_ODBC3), 0));
  // A DSN hides its driver, so that is known only once connected. Until then, text beyond ASCII is tried both ways.
  const bool plain = std::ranges::all_of(request_.address.text, [](uint8_t byte) { return byte < 0x80; });
  try {
    connection_ = connect({}, plain);
  } catch (const Error&) {
    if (plain) throw;
    connection_ = connect({}, true);
  }
  const auto info = [&](SQLUSMALLINT what) {
    std::array<SQLWCHAR, SQL_MAX_OPTION_STRING_LENGTH> text{};
    connection_->check(SQLGetInfoW(connection_->get(), what, text.data(), sizeof text, nullptr));
    return to_utf8(text);
  };
  const std::string driver = info(SQL_DRIVER_NAME);
  const std::string version = info(SQL_DRIVER_VER);
  quirks_ = std::ranges::find_if(kQuirks, [&](const Quirks& row) {
    return driver.find(row.driver) != std::string::npos && version >= row.least_version;
  });
  if (const bool wide = has_wide_functions(*connection_); wide != connection_->is_wide() || !quirks_->options.empty()) {
    connection_.reset();
    connection_ = connect(quirks_->options, wide);
  }
  if (quirks_->transaction || (access == Access::write && quirks_->product != Product::sqlite)) {
    connection_->check(SQLSetConnectAttr(connection_->get(), SQL_ATTR_AUTOCOMMIT, as_attribute(SQL_AUTOCOMMIT_OFF), 0));
  }
  const std::string all =
      fmt::format("{}{}", access == Access::read ? quirks_->to_read : quirks_->to_write, quirks_->setup);
  for (std::string_view setup = all; !setup.empty(); setup.remove_prefix(setup.find(';') + 1)) {
    Statement(*this, request_).run(setup.substr(0, setup.find(';')));
  }
  if (!quirks_->cancel_query.empty()) {
    Statement query(*this, request_);
    query.run(quirks_->cancel_query);
    std::array<SQLCHAR, SQL_MAX_OPTION_STRING_LENGTH> sql{};
    SQLLEN size = 0;
    if (query.next_row()) query.check(SQLGetData(query.get(), 1, SQL_C_CHAR, sql.data(), sql.size(), &size));
    cancel_sql_ = to_utf8(sql);
  }
  canceller_ = cancel_on_stop(request_, [this] { cancel(); });
}

void Session::commit() {
  canceller_ = {};
  request_.limits.stop = {};
  if (quirks_->product == Product::sqlite) return Statement(*this, request_).run("COMMIT");
  connection_->check(SQLEndTran(SQL_HANDLE_DBC, connection_->get(), SQL_COMMIT));
}

std::unique_ptr<Handle> Session::connect(std::string_view options, bool wide) const {
  auto connection = std::make_unique<Handle>(request_, SQL_HANDLE_DBC, &environment_, wide);
  // A driver may ignore either.
  SQLSetConnectAttr(connection->get(), SQL_ATTR_LOGIN_TIMEOUT, as_attribute(kLoginSeconds), 0);
  if (access_ == Access::read)
    SQLSetConnectAttr(connection->get(), SQL_ATTR_ACCESS_MODE, as_attribute(SQL_MODE_READ_ONLY), 0);
  const auto with = [](auto call) {
    return [call](SQLHANDLE handle, auto* text, SQLSMALLINT size) {
      return call(handle, nullptr, text, size, nullptr, 0, nullptr, SQL_DRIVER_NOPROMPT);
    };
  };
  connection->check(send(request_, *connection, request_.address.text + std::string(options), with(SQLDriverConnect),
                         with(SQLDriverConnectW)));
  return connection;
}

void Session::set_waiting(SQLHANDLE statement) const {
  const std::lock_guard lock(mutex_);
  waiting_ = statement;
}

void Session::cancel() const {
  if (cancel_sql_.empty()) {
    const std::lock_guard lock(mutex_);
    if (waiting_ != nullptr) SQLCancel(waiting_);
    return;
  }
  try {
    const std::unique_ptr<Handle> other = connect(quirks_->options, connection_->is_wide());
    const Handle statement(request_, SQL_HANDLE_STMT, other.get(), other->is_wide());
    send(request_, statement, cancel_sql_, SQLExecDirect, SQLExecDirectW);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it is tried again
  }
}

Statement::Statement(const Session& session, const Request& request)
    : Handle(request, SQL_HANDLE_STMT, &session.connection(), session.connection().is_wide()), session_(session) {}

Statement::Statement(const Session& session, const Request& request, std::string_view sql)
    : Statement(session, request) {
  const auto prepare = [&] { return send(request, *this, std::string(sql), SQLPrepare, SQLPrepareW); };
  check(session.wait(*this, prepare));
  if (session.quirks().prepare_twice) check(session.wait(*this, prepare));
}

void Statement::run(std::string_view sql) {
  const SQLRETURN result =
      session_.wait(*this, [&] { return send(request(), *this, std::string(sql), SQLExecDirect, SQLExecDirectW); });
  check_executed(result);
}

void Statement::check_executed(SQLRETURN result) const {
  if (result == SQL_NO_DATA) return;
  check(result);
  if (result != SQL_SUCCESS_WITH_INFO || !session_.writes()) return;
  // A strict server refuses some values with the SQLSTATE of a warning, which MariaDB's driver takes for a success.
  const Diagnostic diagnostic = first_diagnostic(*this, SQL_HANDLE_STMT);
  if (is_refusal(diagnostic.code, diagnostic.text)) fail();
}

SQLSMALLINT Statement::count_columns() const {
  SQLSMALLINT count = 0;
  check(session_.wait(*this, [&] { return SQLNumResultCols(get(), &count); }));
  return count;
}

void Statement::execute_with_params() {
  const Request& request = this->request();
  for (const Param& param : request.params) {
    Bound& bound = bound_.emplace_back();
    const auto position = static_cast<SQLUSMALLINT>(bound_.size());
    // Servers convert text to any other type, but not always to these, as in LIMIT.
    if (const Type type = parse_type(param.type); type.kind == Kind::integer || type.kind == Kind::boolean) {
      const std::optional<Value> value = parse_value(param.text, type);
      if (!value || value->is_null()) request.fail(kWrongQuery, "a param: " + explain_invalid(param.text, type));
      bound.number = value->integer();
      check(SQLBindParameter(get(), position, SQL_PARAM_INPUT, SQL_C_SBIGINT, SQL_BIGINT, 0, 0, &bound.number, 0,
                             nullptr));
    } else {
      // MySQL's driver sends wide text as a blob, which equals nothing in a column of another character set.
      const bool narrow = session_.has_narrow_values();
      bound.wide = to_utf16(request, param.text);
      bound.narrow = param.text;
      bound.size = static_cast<SQLLEN>(narrow ? bound.narrow.size() : bound.wide.size() * sizeof(SQLWCHAR));
      check(SQLBindParameter(get(), position, SQL_PARAM_INPUT, narrow ? SQL_C_CHAR : SQL_C_WCHAR,
                             narrow ? SQL_VARCHAR : SQL_WVARCHAR, std::max<size_t>(bound.wide.size(), 1), 0,
                             narrow ? SQLPOINTER{bound.narrow.data()} : bound.wide.data(), bound.size, &bound.size));
    }
  }
  execute();
}

void Statement::execute() {
  check_executed(session_.wait(*this, [&] { return SQLExecute(get()); }));
}

void Statement::execute_sets(size_t count) {
  statuses_.assign(count, SQL_PARAM_SUCCESS);
  check(SQLSetStmtAttr(get(), SQL_ATTR_PARAMSET_SIZE, as_attribute(count), 0));
  check(SQLSetStmtAttr(get(), SQL_ATTR_PARAM_STATUS_PTR, statuses_.data(), 0));
  execute();
  if (std::ranges::count(statuses_, SQL_PARAM_ERROR) != 0) fail();  // a driver may call that a success with a warning
}

void Statement::drop_results() {
  for (SQLRETURN more = SQL_SUCCESS; more != SQL_NO_DATA;) {
    check(more);
    for (bool has_rows = count_columns() != 0; has_rows;) has_rows = next_row();
    more = session_.wait(*this, [&] { return SQLMoreResults(get()); });
  }
}

bool Statement::next_row() {
  const SQLRETURN result = session_.wait(*this, [&] { return SQLFetch(get()); });
  if (result != SQL_NO_DATA) check(result);
  return result != SQL_NO_DATA;
}

}  // namespace tenon::odbc
