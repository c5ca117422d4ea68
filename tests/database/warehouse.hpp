#pragma once

#include <string>
#include <string_view>

#include "storage/formats/database/connection.hpp"
#include "tests/database/server.hpp"
#include "tests/support/shell.hpp"

namespace tenon::test {

/// A folder for jobs, and a database that they may write to. Servers are shared, so a test makes its tables anew.
class Warehouse : public Folder {
 public:
  enum class Route : uint8_t { libpq, psqlodbc, mysql, sqlite };

  /// Skips the test where there is no driver for SQLite.
  explicit Warehouse(Route route);

  [[nodiscard]] Product product() const { return product_; }
  /// As a job gives it, with the password in `${env.PASSWORD}`.
  [[nodiscard]] const std::string& database() const { return database_; }
  /// A shell command that runs SQL from its standard input, on a connection of its own.
  [[nodiscard]] const std::string& client() const { return client_; }
  /// SQL whose result is SQL that ends every connection of tenon's.
  [[nodiscard]] std::string_view disconnecting_sql() const;

  /// What the database's own client prints, with `|` between values and nothing for null.
  std::string sql(std::string_view text) const;  // NOLINT(modernize-use-nodiscard): many statements print nothing
  /// Makes an empty table, in place of any other of that name.
  void make(std::string_view table, std::string_view columns) const;

  /// An `[[output]]` that is named after its table.
  [[nodiscard]] std::string output(std::string_view table, std::string_view settings) const;
  /// Runs a shell script that has the password, and checks that it is never shown.
  [[nodiscard]] Outcome script(std::string_view text) const;
  /// Writes `in.csv` and a job with that as its main flow, and runs `tenon COMMAND job.toml`.
  [[nodiscard]] Outcome load(std::string_view csv, std::string_view rest_of_job,
                             std::string_view command = "run") const;

 private:
  Product product_;
  std::string database_;
  std::string client_;
};

/// Checks a status, and that the message has `part`.
void check_outcome(const Outcome& outcome, int status, const std::string& part = "");

}  // namespace tenon::test
