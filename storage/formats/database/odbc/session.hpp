#pragma once

#include <sql.h>
#include <sqlext.h>

#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "storage/formats/database/connection.hpp"

namespace tenon::odbc {

static_assert(sizeof(SQLWCHAR) == sizeof(char16_t), "wide text is taken to be UTF-16");

/// An environment, connection or statement.
class Handle {
 public:
  /// Allocates an environment where `parent` is null. `wide` says whether text crosses as UTF-16, or else as UTF-8.
  Handle(const Request& request, SQLSMALLINT type, const Handle* parent, bool wide);
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  [[nodiscard]] SQLHANDLE get() const { return handle_; }
  [[nodiscard]] const Request& request() const { return request_; }
  [[nodiscard]] bool is_wide() const { return wide_; }

  /// Throws this handle's diagnostics unless a call on it succeeded.
  void check(SQLRETURN result) const {
    if (!SQL_SUCCEEDED(result)) fail();
  }

  [[noreturn]] void fail() const;

 private:
  const Request& request_;
  SQLSMALLINT type_;
  bool wide_;
  SQLHANDLE handle_ = nullptr;
};

/// How to keep a driver from holding a whole result in memory, where no option does that.
enum class Paging : uint8_t { none, temporary_table, server_cursor };

/// What a driver must be told, so that it streams rows and spells them the same way whatever the server's settings.
struct Quirks {
  std::string_view driver;         ///< Part of its file's name.
  std::string_view least_version;  ///< In ODBC's form, which sorts as text.
  Product product = Product::other;
  std::string_view options;       ///< Added to the connection string.
  std::string_view setup;         ///< Statements to run first, each ending in a semicolon.
  std::string_view to_read;       ///< More of them, for a connection that only reads.
  std::string_view to_write;      ///< And for one that writes.
  std::string_view instant_type;  ///< The name of a type that is an instant, though ODBC calls it a timestamp.
  std::string_view cancel_query;  ///< Gives the SQL that cancels this session's query, where SQLCancel cannot.
  bool utf8 = false;              ///< Whether narrow text is known to be UTF-8, which spares two conversions.
  bool transaction = false;       ///< Whether `setup` and a query must share one, even to read.
  bool any_value = false;         ///< Whether a column may hold a value of another type, which converting would lose.
  bool prepare_twice = false;     ///< Whether the first description of a result can point into freed memory.
  bool lists_rows = false;        ///< Whether one INSERT must list a batch, as an array would take a round trip a row.
  Paging paging = Paging::none;
};

/// A connection, set up as its driver needs. What it is running is cancelled once the run is to stop.
class Session {
 public:
  Session(Request request, Access access);

  void commit();

  [[nodiscard]] bool writes() const { return access_ == Access::write; }
  [[nodiscard]] const Quirks& quirks() const { return *quirks_; }
  [[nodiscard]] const Handle& connection() const { return *connection_; }

  /// Whether values of text cross as UTF-8.
  [[nodiscard]] bool has_narrow_values() const { return quirks_->utf8 || !connection_->is_wide(); }

  /// Returns what `call` does, which is a call on `statement` that may wait for the server.
  template <typename Call>
  SQLRETURN wait(const Handle& statement, Call call) const {
    request_.check_stop();
    set_waiting(statement.get());
    const SQLRETURN result = call();
    set_waiting(nullptr);
    return result;
  }

 private:
  [[nodiscard]] std::unique_ptr<Handle> connect(std::string_view options, bool wide) const;
  void set_waiting(SQLHANDLE statement) const;
  void cancel() const;

  Request request_;
  Access access_;
  Handle environment_;
  std::unique_ptr<Handle> connection_;
  const Quirks* quirks_;
  std::string cancel_sql_;
  mutable std::mutex mutex_;
  mutable SQLHANDLE waiting_ = nullptr;
  std::jthread canceller_;
};

class Statement : public Handle {
 public:
  Statement(const Session& session, const Request& request);
  /// Prepares `sql`.
  Statement(const Session& session, const Request& request, std::string_view sql);

  /// Runs SQL that has no params, without preparing it.
  void run(std::string_view sql);
  [[nodiscard]] SQLSMALLINT count_columns() const;
  /// Binds the request's params, which the statement must have a marker for, and runs it.
  void execute_with_params();
  void execute();
  /// Runs it for each of so many sets of params, whose arrays the caller has bound.
  void execute_sets(size_t count);
  /// Reads past every result, since any of them may hold a fault.
  void drop_results();
  /// Moves to the next row, if there is one.
  [[nodiscard]] bool next_row();

 private:
  struct Bound {
    std::string narrow;
    std::u16string wide;
    int64_t number = 0;
    SQLLEN size = 0;
  };

  void check_executed(SQLRETURN result) const;

  const Session& session_;
  std::deque<Bound> bound_;  ///< The driver keeps their addresses.
  std::vector<SQLUSMALLINT> statuses_;
};

/// Both stop at a null character.
[[nodiscard]] std::string to_utf8(std::span<const SQLWCHAR> text);
[[nodiscard]] std::string to_utf8(std::span<const SQLCHAR> text);

}  // namespace tenon::odbc
