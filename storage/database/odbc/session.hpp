#pragma once

#include <sql.h>
#include <sqlext.h>

#include <deque>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "storage/database/cursor.hpp"

namespace tenon::odbc {

static_assert(sizeof(SQLWCHAR) == sizeof(char16_t), "wide text is taken to be UTF-16");

/// An environment, connection or statement.
class Handle {
 public:
  /// Allocates an environment where `parent` is null.
  Handle(const Request& request, SQLSMALLINT type, const Handle* parent);
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  [[nodiscard]] SQLHANDLE get() const { return handle_; }

  /// Throws this handle's diagnostics unless a call on it succeeded.
  void check(SQLRETURN result) const {
    if (!SQL_SUCCEEDED(result)) fail();
  }

 private:
  [[noreturn]] void fail() const;

  const Request& request_;
  SQLSMALLINT type_;
  SQLHANDLE handle_ = nullptr;
};

/// What a driver must be told, so that it streams rows and spells them the same way whatever the server's settings.
struct Quirks {
  std::string_view driver;         ///< Part of its file's name.
  std::string_view least_version;  ///< In ODBC's form, which sorts as text.
  std::string_view options;        ///< Added to the connection string.
  std::string_view setup;          ///< Statements to run first, each ending in a semicolon.
  std::string_view instant_type;   ///< The name of a type that is an instant, though ODBC calls it a timestamp.
  bool utf8 = false;               ///< Whether narrow text is known to be UTF-8, which spares two conversions.
  bool paged = false;              ///< Whether it keeps a whole result in memory, whatever it is told.
};

/// A connection, set up as its driver needs.
class Session {
 public:
  explicit Session(const Request& request);

  [[nodiscard]] const Request& request() const { return request_; }
  [[nodiscard]] const Quirks& quirks() const { return *quirks_; }
  [[nodiscard]] const Handle& connection() const { return *connection_; }

  /// Runs a statement for its effect.
  void run(std::string_view sql) const;

 private:
  void connect(std::string_view options);

  const Request& request_;
  Handle environment_;
  std::unique_ptr<Handle> connection_;
  const Quirks* quirks_;
};

/// A prepared statement.
class Statement : public Handle {
 public:
  Statement(const Session& session, std::string_view sql);

  /// Binds the request's params, which the statement must have a marker for, and runs it.
  void execute_with_params();
  void execute();
  /// Moves to the next row, if there is one.
  [[nodiscard]] bool next_row();

 private:
  struct Bound {
    std::string narrow;
    std::u16string wide;
    int64_t number = 0;
    SQLLEN size = 0;
  };

  const Session& session_;
  std::deque<Bound> bound_;  ///< The driver keeps their addresses.
};

[[nodiscard]] std::string to_utf8(std::span<const SQLWCHAR> text);

}  // namespace tenon::odbc
