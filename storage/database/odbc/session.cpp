#include "storage/database/odbc/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <new>

#include "core/base/names.hpp"
#include "core/value/parse.hpp"
#include "storage/file/transcoder.hpp"

namespace tenon::odbc {
namespace {

constexpr std::string_view kUtf16 = "UTF-16LE";
constexpr SQLULEN kLoginSeconds = 30;
constexpr size_t kMostMessageUnits = 2048;

// net_write_timeout is how long the server waits for a slow reader.
constexpr std::string_view kStreamingMysqlSetup =
    "SET time_zone = '+00:00', sql_select_limit = 18446744073709551615, net_write_timeout = 31536000;"
    "SET SESSION TRANSACTION READ ONLY;";

// The first row that fits applies. READ COMMITTED lets the pager's copy take no row locks.
constexpr std::array<Quirks, 5> kQuirks{{
    {.driver = "maodbc",
     .least_version = "03.02.0007",  // 3.1 cannot stream, and earlier releases of 3.2 can misread streamed values
     .options = "CHARSET=utf8mb4;AUTO_RECONNECT=0;NO_CACHE=1;FORWARDONLY=1",
     .setup = kStreamingMysqlSetup,
     .instant_type = "timestamp",
     .utf8 = true},
    {.driver = "maodbc",
     .options = "CHARSET=utf8mb4;AUTO_RECONNECT=0;PSCACHESIZE=0",  // a cached statement keeps its page
     .setup = "SET time_zone = '+00:00', sql_select_limit = 18446744073709551615;"
              "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;",
     .instant_type = "timestamp",
     .utf8 = true,
     .paged = true},
    {.driver = "myodbc",
     .options = "CHARSET=utf8mb4;AUTO_RECONNECT=0;NO_CACHE=1;FORWARD_CURSOR=1",
     .setup = kStreamingMysqlSetup,
     .instant_type = "timestamp",
     .utf8 = true},
    {.driver = "psqlodbc",
     .options = "UseDeclareFetch=1;Fetch=256;BoolsAsChar=0;LFConversion=0",
     .setup = "SET TimeZone = UTC;SET default_transaction_read_only = on;",
     .instant_type = "timestamptz"},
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
SQLPOINTER as_attribute(SQLULEN number) { return reinterpret_cast<SQLPOINTER>(number); }

}  // namespace

std::string to_utf8(std::span<const SQLWCHAR> text) {
  const auto units = static_cast<size_t>(std::ranges::find(text, 0) - text.begin());
  std::string_view bytes(reinterpret_cast<const char*>(text.data()), units * sizeof(SQLWCHAR));
  Bytes narrow;
  Transcoder(kUtf16, kUtf8).convert(bytes, narrow);
  return std::string(narrow.view());
}

Handle::Handle(const Request& request, SQLSMALLINT type, const Handle* parent) : request_(request), type_(type) {
  const SQLRETURN result = SQLAllocHandle(type, parent != nullptr ? parent->get() : nullptr, &handle_);
  if (parent != nullptr) parent->check(result);
  if (!SQL_SUCCEEDED(result)) throw std::bad_alloc();
}

Handle::~Handle() {
  if (type_ == SQL_HANDLE_DBC) SQLDisconnect(handle_);
  SQLFreeHandle(type_, handle_);
}

void Handle::fail() const {
  std::array<SQLWCHAR, SQL_SQLSTATE_SIZE + 1> state{};
  std::array<SQLWCHAR, kMostMessageUnits> message{};
  SQLINTEGER code = 0;
  SQLSMALLINT size = 0;
  if (!SQL_SUCCEEDED(SQLGetDiagRecW(type_, handle_, 1, state.data(), &code, message.data(), message.size(), &size))) {
    request_.fail(kNoConnection, "the ODBC driver failed, and gave no reason.");
  }
  const std::string text = to_utf8(message);
  if (to_utf8(state) == "IM002" || text.find("Can't open lib") != std::string::npos) {
    request_.fail(kWrongQuery, text + ". Install the database's ODBC driver, and set DRIVER to its full path.");
  }
  if (text.find("Current position is") != std::string::npos) {  // all that MariaDB's driver says of a broken stream
    request_.fail(kNoConnection, "the result broke off: the connection was lost, or the query failed or was killed.");
  }
  request_.fail(to_utf8(state), text);
}

Session::Session(const Request& request) : request_(request), environment_(request, SQL_HANDLE_ENV, nullptr) {
  environment_.check(SQLSetEnvAttr(environment_.get(), SQL_ATTR_ODBC_VERSION, as_attribute(SQL_OV_ODBC3), 0));
  // A DSN hides its driver, so that is known only once connected.
  connect({});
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
  if (!quirks_->options.empty()) connect(quirks_->options);
  for (std::string_view setup = quirks_->setup; !setup.empty(); setup.remove_prefix(setup.find(';') + 1)) {
    run(setup.substr(0, setup.find(';')));
  }
}

void Session::connect(std::string_view options) {
  connection_ = std::make_unique<Handle>(request_, SQL_HANDLE_DBC, &environment_);
  // A driver may ignore either.
  SQLSetConnectAttrW(connection_->get(), SQL_ATTR_LOGIN_TIMEOUT, as_attribute(kLoginSeconds), 0);
  SQLSetConnectAttrW(connection_->get(), SQL_ATTR_ACCESS_MODE, as_attribute(SQL_MODE_READ_ONLY), 0);
  std::u16string text = to_utf16(request_, request_.address.text + std::string(options));
  connection_->check(SQLDriverConnectW(connection_->get(), nullptr, as_argument(text), SQL_NTS, nullptr, 0, nullptr,
                                       SQL_DRIVER_NOPROMPT));
}

void Session::run(std::string_view sql) const { Statement(*this, sql).execute(); }

Statement::Statement(const Session& session, std::string_view sql)
    : Handle(session.request(), SQL_HANDLE_STMT, &session.connection()), session_(session) {
  std::u16string text = to_utf16(session.request(), sql);
  check(SQLPrepareW(get(), as_argument(text), SQL_NTS));
}

void Statement::execute_with_params() {
  const Request& request = session_.request();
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
      const bool narrow = session_.quirks().utf8;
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
  if (const SQLRETURN result = SQLExecute(get()); result != SQL_NO_DATA) check(result);
}

bool Statement::next_row() {
  const SQLRETURN result = SQLFetch(get());
  if (result != SQL_NO_DATA) check(result);
  return result != SQL_NO_DATA;
}

}  // namespace tenon::odbc
