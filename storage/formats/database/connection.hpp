#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "storage/formats/database/cursor.hpp"

// What reading and writing need of a client library. Each library is a module, loaded when a job first needs it.

namespace tenon {

/// Whose SQL a database speaks. MariaDB counts as `mysql`.
enum class Product : uint8_t { postgresql, mysql, sqlite, other };

enum class Access : uint8_t { read, write };

/// How a column's values are handed to an ODBC driver.
enum class Binding : uint8_t { text, binary, floating };

/// The columns of a table that rows are added to.
struct LoadTarget {
  std::string sql;  ///< Such as `"sales" ("day", "amount")`.
  std::vector<Binding> bindings;
};

/// Adds rows to a table. A row that the server refuses may come to light in any later call.
class Loader {
 public:
  virtual ~Loader() = default;

  /// Takes whole rows: for libpq in the text format of COPY, and for ODBC in the form of fetched rows.
  virtual void write(std::string_view rows) = 0;
  /// Returns once the server has accepted every row.
  virtual void finish() = 0;
};

/// A connection with one open transaction, which is rolled back unless it is committed.
///
/// One thread at a time. It must outlive its cursors and loaders, as must their requests. While a cursor has rows left
/// it can do nothing else, but it can between the calls of a loader.
class Connection {
 public:
  virtual ~Connection() = default;

  [[nodiscard]] virtual Product product() const = 0;
  /// Learns a query's columns.
  [[nodiscard]] virtual std::unique_ptr<Cursor> prepare(const Request& request) = 0;
  /// Runs one statement, and drops any rows that it gives.
  virtual void run(const Request& request) = 0;
  [[nodiscard]] virtual std::unique_ptr<Loader> load(const Request& request, const LoadTarget& target) = 0;
  /// Goes ahead even if the run is to stop. The connection is of no further use.
  virtual void commit() = 0;
};

/// The entry points of a client library's module.
struct DatabaseModule {
  std::unique_ptr<Connection> (*connect)(const Request& request, Access access);
  /// The most that the library and one cursor or loader keep resident.
  size_t (*memory_bytes)(const ReadLimits& limits);
};

/// Loads the module for a request's address.
[[nodiscard]] const DatabaseModule& module_for(const Request& request);

}  // namespace tenon
