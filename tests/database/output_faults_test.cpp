#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "tests/database/warehouse.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/json.hpp"

namespace tenon::test {
namespace {

using Route = Warehouse::Route;

constexpr const char* kRows = "id,note\n2,new\n3,new\n";
constexpr const char* kOldTable = "1|old\n2|old\n";
constexpr size_t kLeastMessages = 15;  // fewer would mean that the injector misses them
constexpr const char* kOldFile = "old\n";

/// A job that writes a table and a file, and what it finds there.
class NightlyLoad : public Warehouse {
 public:
  NightlyLoad(Route route, std::string_view mode) : Warehouse(route) {
    make("night", "id int, note varchar(2000)");
    new_table_ = mode == "append"   ? "1|old\n2|new\n2|old\n3|new\n"
                 : mode == "upsert" ? "1|old\n2|new\n3|new\n"
                                    : "2|new\n3|new\n";
    std::string table = output("night", fmt::format("mode = '{}'\n{}", mode, mode == "upsert" ? "key = 'id'" : ""));
    // With TLS, MySQL's client does not call send.
    if (route == Route::mysql) table.insert(table.find("PWD="), "SSLMODE=DISABLED;GET_SERVER_PUBLIC_KEY=1;");
    write("job.toml", "[main]\npath = 'in.csv'\n[[output]]\nname = 'file'\npath = 'out.csv'" + table);
    write("in.csv", kRows);
    write("rows.sql", "SELECT id, note FROM night ORDER BY id, note;");
    reset();
  }

  void reset() const {
    sql("DELETE FROM night; INSERT INTO night VALUES (1, 'old'), (2, 'old');");
    write("out.csv", kOldFile);
  }

  /// Such as "new table, old file". Anything but old or new is shown as it is.
  [[nodiscard]] std::string state() const {
    const std::string table = sql(read("rows.sql").value());
    const std::string file = read("out.csv").value_or("no");
    return fmt::format("{} table, {} file",
                       table == kOldTable    ? "old"
                       : table == new_table_ ? "new"
                                             : table,
                       file == kOldFile ? "old"
                       : file == kRows  ? "new"
                                        : file);
  }

  /// Runs the job with each call of a `kind` gone wrong in turn, and returns every status and state that this left.
  [[nodiscard]] std::set<std::string> sweep(std::string_view kind, std::string_view action) const {
    std::set<std::string> seen;
    for (size_t nth = 1;; ++nth) {
      const Outcome outcome = script(
          fmt::format("TENON_FAULT='{} {} {}' TENON_FAULT_SHELL='kill -KILL $PPID' TENON_FAULT_MARK=reached "
                      "ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 LD_PRELOAD=$(command -v tenon)_faults.so "
                      "tenon run job.toml; exit $?",
                      kind, nth, action));
      const std::string left = state();
      if (left != "old table, old file") reset();
      if (!std::filesystem::remove(path() / "reached")) {
        check_outcome(outcome, 0);
        CHECK(left == "new table, new file");
        if (kind == "send") CHECK(nth > kLeastMessages);
        return seen;
      }
      seen.insert(fmt::format("{}: {}", outcome.status, left));
    }
  }

  /// Runs `action` once the job has taken about 10 MB of rows from a pipe, and then gives it the rest.
  [[nodiscard]] Outcome interrupt(std::string_view action) const {
    return script(fmt::format(R"(rm in.csv; mkfifo in.csv
      rows() {{ seq $1 $2 | sed "s/$/,$(printf %01000d 0)/"; }}
      tenon run job.toml --memory 64MiB & job=$!
      {{ echo id,note; rows 10 10000; {{ {}; }} >&2; rows 10001 11000; }} >in.csv
      wait $job)",
                              action));
  }

 private:
  std::string new_table_;
};

void check_among(const std::set<std::string>& seen, const std::set<std::string>& allowed, const std::string& needed) {
  for (const std::string& result : seen) {
    INFO(result);
    CHECK(allowed.contains(result));
  }
  CHECK(seen.contains(needed));
}

void check_interruptions(Route route) {
  const std::string mode = GENERATE(as<std::string>{}, "append", "replace", "upsert");
  INFO(mode);
  const NightlyLoad night(route, mode);
  const bool has_server = route != Route::sqlite;
  const std::set<std::string> after_kill{"137: old table, old file", "137: new table, old file",
                                         "137: new table, new file"};

  SECTION("a kill while rows are sent") {
    check_outcome(night.interrupt("kill -KILL $job"), 137);
    CHECK(night.state() == "old table, old file");
  }
  SECTION("a signal while rows are sent") {
    check_outcome(night.interrupt("kill -TERM $job"), 143);
    CHECK(night.state() == "old table, old file");
  }
  SECTION("a kill at each sync and rename") {
    check_among(night.sweep("sync", "shell"), after_kill, "137: old table, old file");
    check_among(night.sweep("name", "shell"), after_kill, "137: new table, old file");
  }
  if (!has_server) return;
  SECTION("readers see the old rows meanwhile") {
    check_outcome(night.interrupt(night.client() + " <rows.sql | tr '\\t\\n' '| '; echo seen"), 0, "1|old 2|old seen");
    CHECK(night.sql("SELECT count(*) FROM night WHERE id >= 10") == "10991\n");
  }
  SECTION("a connection that the server ends") {
    night.write("cut.sql", night.disconnecting_sql());
    check_outcome(night.interrupt(fmt::format("{0} <cut.sql | {0}", night.client())), 3, "output night: ");
    CHECK(night.state() == "old table, old file");
  }
  if (mode != "upsert") return;  // which sends the most kinds of statement
  SECTION("a kill before each message to the server") {
    check_among(night.sweep("send", "shell"), after_kill, "137: old table, old file");
  }
  SECTION("a connection that is lost at each message") {
    check_among(night.sweep("send", "from"), {"3: old table, old file", "0: new table, new file"},
                "3: old table, old file");
  }
}

TEST_CASE("Faults of an output to PostgreSQL", "[database][output][faults]") { check_interruptions(Route::libpq); }
TEST_CASE("Faults of an output to MySQL or MariaDB, through ODBC", "[database][output][faults]") {
  check_interruptions(Route::mysql);
}
TEST_CASE("Faults of an output to SQLite, through ODBC", "[database][output][faults]") {
  check_interruptions(Route::sqlite);
}

/// Steps in which a query's rows and an output's both wait in scratch, since the transaction's connection is busy.
void write_spooling_steps(const NightlyLoad& night, int rows) {
  night.make("spare", "id int, pad text");
  const std::string lookup = fmt::format(R"(
[[lookup]]
name = 'wide'
database = '{}'
query = """SELECT id, repeat('x', 40000) AS pad FROM generate_series(2, 3) id, generate_series(1, {}) n
           WHERE id IN (${{keys.id}}) ORDER BY n"""
key = {{ id = 'main.id' }}
match = 'all')",
                                         night.database(), rows / 2);
  const std::string own_rows = "columns = ['main.*']\ndistinct = true\n";
  night.write("load.toml", "[main]\npath = 'in.csv'" + lookup + "\n[[output]]\nname = 'file'\npath = 'out.csv'\n" +
                               own_rows + night.output("night", own_rows + "mode = 'replace'") +
                               night.output("spare", "columns = ['main.id', 'wide.pad']\nmode = 'replace'"));
  night.write("job.toml", "[[step]]\nname = 'load'\njob = 'load.toml'\n");
}

TEST_CASE("Any read, write or allocation may fail while rows wait for PostgreSQL", "[database][output][faults]") {
  const NightlyLoad night(Route::libpq, "replace");
  write_spooling_steps(night, 4);
  check_among(night.sweep(GENERATE("read", "write", "allocation"), "once"),
              {"3: old table, old file", "0: new table, new file"}, "3: old table, old file");
}

TEST_CASE("Rows that wait for PostgreSQL keep to the least cap, and count as scratch", "[database][output][memory]") {
  const NightlyLoad night(Route::libpq, "replace");
  write_spooling_steps(night, 2000);
  check_outcome(night.script("tenon run job.toml --memory 64MiB --ledger ledger.json"), 0);
  CHECK(night.state() == "new table, new file");
  CHECK(night.sql("SELECT count(*), sum(length(pad)) FROM spare") == "2000|80000000\n");
  const std::string ledger = night.read("ledger.json").value();
  if (!kSanitized) CHECK(std::stoull(json_at(ledger, "peak_memory")) <= 64 * kMiB);

  // With no lookup, only the second output has anything to spill.
  night.write("in.csv", "id,pad\n1," + std::string(100'000, 'x') + '\n');
  night.write("job.toml", "[main]\npath = 'in.csv'" + night.output("night", "mode = 'replace'\ncolumns = ['id']") +
                              night.output("spare", "mode = 'replace'"));
  check_outcome(night.script("tenon run job.toml --ledger ledger.json"), 0);
  CHECK(std::stoull(json_at(night.read("ledger.json").value(), "bytes_spilled")) >= 100'000);
}

TEST_CASE("Two replaces of one table take turns, through libpq and through ODBC", "[database][output]") {
  const NightlyLoad night(GENERATE(Route::libpq, Route::mysql), "replace");
  night.sql("DELETE FROM night");  // so no lock on a row makes the second wait
  night.write("late.csv", kRows);
  check_outcome(night.script(R"(sed s/in.csv/late.csv/ job.toml >late.toml
    { for _ in $(seq 600); do [ -e go ] && break; sleep 0.1; done; tenon run late.toml; echo $? >late; } >log 2>&1 &)"),
                0);
  check_outcome(night.interrupt("touch go; sleep 1"), 0);
  check_outcome(night.script("for _ in $(seq 600); do [ -s late ] && exit $(cat late); sleep 0.1; done; false"), 0);
  CHECK(night.sql("SELECT id FROM night ORDER BY id") == "2\n3\n");
}

}  // namespace
}  // namespace tenon::test
