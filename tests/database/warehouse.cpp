#include "tests/database/warehouse.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <optional>

#include "tests/support/catch.hpp"

namespace tenon::test {
namespace {

template <Server::Product kProduct>
const Server& writable_server(std::string_view grants) {
  static std::optional<Server> server;
  if (!server) server.emplace(kProduct).run(grants);
  return *server;
}

}  // namespace

Warehouse::Warehouse(Route route)
    : product_(route == Route::sqlite  ? Product::sqlite
               : route == Route::mysql ? Product::mysql
                                       : Product::postgresql) {
  write("password", kPassword);
  if (product_ == Product::sqlite) {
    const Outcome driver = shell(*this, "command -v sqlite3 >&2 && ls /usr/lib/*/odbc/libsqlite3odbc.so");
    if (driver.status != 0) skip("it needs Debian's sqlite3 and libsqliteodbc; conda-forge has no such driver");
    database_ =
        fmt::format("odbc:DRIVER={};Database={}/shop.db", driver.out.substr(0, driver.out.find('\n')), path().string());
    client_ = "sqlite3 -bail shop.db";
    return;
  }
  const Server& server =
      product_ == Product::mysql
          ? writable_server<Server::Product::mysql>("GRANT ALL ON shop.* TO reader")
          : writable_server<Server::Product::postgresql>(
                "GRANT ALL ON SCHEMA public TO reader; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO reader;"
                "ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO reader;");
  database_ = route == Route::libpq ? server.uri() : server.odbc();
  client_ = server.client();
}

std::string_view Warehouse::disconnecting_sql() const {
  return product_ == Product::mysql
             ? "SELECT concat('KILL ', id, ';') FROM information_schema.processlist WHERE user = 'reader'"
             : "SELECT format('SELECT pg_terminate_backend(%s, 60000);', pid) FROM pg_stat_activity "
               "WHERE usename = 'reader'";
}

std::string Warehouse::sql(std::string_view text) const {
  write("input.sql", text);
  const Outcome outcome = shell(*this, client_ + " <input.sql");
  INFO(text << "\n" << outcome.err);
  REQUIRE(outcome.status == 0);
  return absl::StrReplaceAll(outcome.out, {{"\t", "|"}, {"NULL", ""}});
}

void Warehouse::make(std::string_view table, std::string_view columns) const {
  sql(fmt::format("DROP TABLE IF EXISTS {0}; CREATE TABLE {0} ({1});", table, columns));
}

std::string Warehouse::output(std::string_view table, std::string_view settings) const {
  return fmt::format("\n[[output]]\nname = '{0}'\ndatabase = '{1}'\ntable = '{0}'\n{2}\n", table, database_, settings);
}

Outcome Warehouse::script(std::string_view text) const {
  // Drivers keep allocations when they are unloaded, which LeakSanitizer would report.
  Outcome outcome =
      shell(*this, fmt::format("export PASSWORD=\"$(cat password)\" LC_ALL=C LSAN_OPTIONS=detect_leaks={}\n{}",
                               database_.starts_with("odbc:") ? 0 : 1, text));
  CHECK_THAT(outcome.out + outcome.err + read("ledger.json").value_or(""),
             !ContainsSubstring("ss/w") && !ContainsSubstring("ss%2Fw"));
  return outcome;
}

Outcome Warehouse::load(std::string_view csv, std::string_view rest_of_job, std::string_view command) const {
  write("in.csv", csv);
  write("job.toml", fmt::format("[main]\npath = 'in.csv'\n{}", rest_of_job));
  return script(fmt::format("tenon {} job.toml", command));
}

void check_outcome(const Outcome& outcome, int status, const std::string& part) {
  INFO(outcome.out << outcome.err);
  CHECK(outcome.status == status);
  CHECK_THAT(outcome.out + outcome.err, ContainsSubstring(part));
}

}  // namespace tenon::test
