#include "storage/formats/database/transactions.hpp"

#include <fmt/format.h>

#include "core/job/table_name.hpp"
#include "storage/formats/database/sql_text.hpp"
#include "storage/open/open.hpp"
#include "storage/scratch/scratch_file.hpp"
#include "tenon/error.hpp"
#include "tenon/job_file.hpp"
#include "tests/database/warehouse.hpp"
#include "tests/support/catch.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

namespace tenon::test {
namespace {

using Route = Warehouse::Route;

std::string statements_of(std::string_view sql, Product product) {
  std::string text;
  for (const SqlStatement& statement : split_statements(sql, product)) text += fmt::format("<{}>", statement.text);
  return text;
}

TEST_CASE("SQL is cut into statements as each database reads it", "[database]") {
  CHECK(statements_of(" -- a;\n a ';''' \";\" /* ; /* ; */ ; */ b;; c (;); -- it's", Product::postgresql) ==
        "<a ';''' \";\" /* ; /* ; */ ; */ b><c (;)>");
  CHECK(statements_of(R"(DO $x$ $$; $x$; a '\'; b E'\';'; c$$; d)", Product::postgresql) ==
        R"(<DO $x$ $$; $x$><a '\'><b E'\';'><c$$><d>)");
  CHECK(statements_of("a '\\';' `;` # ;\n; b 1--1; c", Product::mysql) == "<a '\\';' `;`><b 1--1><c>");
  CHECK(statements_of("CREATE TRIGGER t BEGIN a CASE b END; c [;]; END; d", Product::sqlite) ==
        "<CREATE TRIGGER t BEGIN a CASE b END; c [;]; END><d>");
  CHECK(statements_of("CREATE PROCEDURE p() BEGIN IF a THEN b; END IF; CASE c; END CASE; END; d", Product::mysql) ==
        "<CREATE PROCEDURE p() BEGIN IF a THEN b; END IF; CASE c; END CASE; END><d>");
  CHECK(statements_of("a; 'never closed;", Product::sqlite) == "<a><'never closed;>");
}

TEST_CASE("A table's name can be nothing else", "[database]") {
  const std::vector<NamePart> parts = parse_table_name(R"(dwh."a ""b"".c")");
  REQUIRE(parts.size() == 2);
  CHECK((parts[0].text == "dwh" && !parts[0].quoted && parts[1].text == R"(a "b".c)" && parts[1].quoted));
  for (const char* wrong :
       {"", "a b", "a;b", "a.", ".a", "a.b.c", "\"a", "\"\"", "a(b)", "\"a\"b", "a--", "\"a\nb\""}) {
    CHECK_THROWS_WITH(parse_table_name(wrong), ContainsSubstring("is not a table's name"));
  }
}

TEST_CASE("The settings of a table are printed as they are read, and must agree", "[database][job]") {
  const auto parse = [](std::string_view settings) {
    return parse_job(fmt::format("[params]\ns = 'dwh'\n[main]\npath = 'a.csv'\n[[output]]\nname = 'o'\n{}", settings),
                     {});
  };
  const std::string table = "database = '${env.W}'\ntable = '${s}.t'\n";
  CHECK_THAT(to_toml(parse(table + "mode = 'upsert'\nkey = ['a', 'b']\ncreate = true")),
             ContainsSubstring("database = \"${env.W}\"\ntable = \"dwh.t\"\nmode = \"upsert\"\nkey = [\"a\", \"b\"]\n"
                               "create = true\n"));
  const Pairs refusals{
      {table, "needs a mode"},
      {table + "mode = 'upsert'", "needs a key"},
      {table + "mode = 'append'\nkey = 'a'", "key is only for"},
      {table + "mode = 'append'\nreplace_where = 'a'", "replace_where is only for"},
      {table + "mode = 'append'\npath = 'a'", "not both"},
      {table + "mode = 'append'\nnull = ['NA']", "no format or dialect"},
      {table + "mode = 'replace'\npartition_by = 'a'", "partition_by needs a folder"},
      {"database = 'd'\nmode = 'append'", "needs a table"},
      {"database = 'd'\nmode = 'append'\ntable = 't; DROP TABLE t'", "is not a table's name"},
      {"path = 'a'\nmode = 'upsert'", "need a database"},
  };
  for (const auto& [settings, message] : refusals) CHECK_THROWS_WITH(parse(settings), ContainsSubstring(message));
}

TEST_CASE("Shards refuse a table", "[database][shard]") {
  const Folder folder;
  folder.write("a.csv", "id\n1\n");
  folder.write(
      "job.toml",
      "[main]\npath = 'a.csv'\n[[output]]\nname = 'facts'\ndatabase = '${env.W}'\ntable = 't'\nmode = 'append'");
  check_outcome(shell(folder, "tenon run job.toml --shard 1/2"), 2, R"(output "facts" cannot run in shards)");
}

/// What the steps of a job do with one database.
class Steps {
 public:
  explicit Steps(const Warehouse& db) : database_(db.database()) {
    if (const size_t at = database_.find("env.PASSWORD"); at != std::string::npos) database_.erase(at, 4);
  }

  void execute(std::string_view sql) { transactions.execute("step one", database_, sql, job_); }

  [[nodiscard]] std::unique_ptr<Reader> reader(const std::string& query) {
    return open_reader(
        {.name = "m", .database = database_, .query = query}, job_,
        {.chunk_bytes = kKiB, .row_bytes = kMiB, .memory_cap = 64 * kMiB, .transactions = &transactions});
  }

  [[nodiscard]] std::unique_ptr<Sink> appender(const std::string& table) {
    return open_sink({.name = "o", .database = database_, .table = table, .mode = WriteMode::append}, job_,
                     {{"n"}, {Type()}}, {.transactions = &transactions});
  }

  ScratchSpace scratch{""};
  Transactions transactions{scratch};

 private:
  std::string database_;
  Job job_{.params = {{"PASSWORD", {std::string(kPassword)}}, {"text", {"it's; ${x}"}}, {"n", {"7", "int"}}}};
};

/// The rows of the next chunk, or nothing at the end.
std::string next_rows(Reader& reader) {
  Chunk chunk;
  if (!reader.next(chunk)) return "";
  reader.decode(chunk);
  return std::string(chunk.rows.text.view());
}

void check_transactions(Route route) {
#ifdef __SANITIZE_ADDRESS__
  const __lsan::ScopedDisabler drivers_keep_allocations;
#endif
  const Warehouse db(route);
  db.make("staged", "n int, note varchar(20)");
  db.make("copied", "n int");

  SECTION("statements take params, and show only once they are committed") {
    const std::string sql = "INSERT INTO staged VALUES (1, ';'); -- then\nUPDATE staged SET n = ${n}, note = ${text};";
    Steps(db).execute(sql);
    Steps steps(db);
    steps.execute(sql);
    steps.execute("SELECT * FROM staged");
    CHECK(db.sql("SELECT * FROM staged").empty());
    steps.transactions.commit();
    CHECK(db.sql("SELECT * FROM staged") == "7|it's; ${x}\n");
  }
  SECTION("no statement ends the transaction") {
    {
      Steps steps(db);
      steps.execute("CREATE TABLE IF NOT EXISTS early (n int); INSERT INTO staged VALUES (1, 'a')");
      CHECK_THROWS_WITH(steps.execute("SELECT 1; /* now */ commit"), ContainsSubstring(R"(Remove "commit")"));
      CHECK_THROWS_WITH(steps.execute("SELECT 1 -- ${n}"), ContainsSubstring("outside quotes and comments"));
      if (db.product() == Product::mysql) {
        for (const char* sql : {"CREATE TABLE unseen (n int)", "CALL clear()", "{call clear()}", "EXECUTE hidden"}) {
          CHECK_THROWS_WITH(steps.execute(sql), ContainsSubstring("may commit"));
        }
      } else {
        steps.execute("CREATE TABLE unseen (n int)");
      }
    }
    CHECK(db.sql("SELECT * FROM staged; CREATE TABLE unseen (n int); DROP TABLE unseen").empty());
  }
  SECTION("several queries see uncommitted rows, while an output writes on the same connection") {
    constexpr int kCount = 10'000;  // more than a page of the spool
    std::string values = "(0)";
    for (int n = 1; n < kCount; ++n) values += fmt::format(",({})", n);
    Steps steps(db);
    steps.execute("INSERT INTO staged (n) VALUES " + values);
    const auto main = steps.reader("SELECT n FROM staged ORDER BY n");
    const auto lookup = steps.reader("SELECT n FROM staged ORDER BY n");
    const auto sink = steps.appender("copied");
    const Sink::Encoder encode = sink->make_encoder();
    for (std::string rows; !(rows = next_rows(*main)).empty();) {
      Parcel parcel;
      parcel.text.append(rows);
      encode(parcel);
      Deferred deferred;
      sink->write(parcel, deferred);
      REQUIRE(next_rows(*lookup) == rows);
    }
    sink->prepare();
    CHECK(next_rows(*steps.reader("SELECT count(*) AS n FROM copied")) == "10000\n");
    steps.transactions.commit();
    CHECK(db.sql("SELECT count(*), sum(n) FROM copied") == "10000|49995000\n");
  }
}

TEST_CASE("One database under two addresses is refused where it would hang or miss rows", "[database][output]") {
  const Route route = GENERATE(Route::libpq, Route::psqlodbc, Route::mysql, Route::sqlite);
  const Warehouse db(route);
  db.make("twice", "n int");
  const std::string other = db.database() + (route == Route::libpq ? "?application_name=other" : ";Timeout=9000");
  const std::string refusal = "has another address for the database that";
  const std::string upsert = "mode = 'upsert'\nkey = 'n'";
  const std::string outputs =
      db.output("twice", upsert) +
      fmt::format("[[output]]\nname = 'b'\ndatabase = '{}'\ntable = 'twice'\n{}", other, upsert);
  for (const char* command : {"run", "check"}) check_outcome(db.load("n\n1\n", outputs, command), 2, refusal);

  db.write("count.toml", fmt::format("[main]\ndatabase = '{}'\nquery = 'SELECT count(*) AS n FROM twice'\n"
                                     "[[output]]\nname = 'n'\npath = 'n.csv'",
                                     other));
  const std::string add =
      fmt::format("[[step]]\nname = 'add'\ndatabase = '{}'\nsql = 'INSERT INTO twice VALUES (1)'\n", db.database());
  const std::string count = "[[step]]\nname = 'count'\njob = 'count.toml'\n";
  db.write("night.toml", add + count);
  check_outcome(db.script("tenon run night.toml"), 2, refusal);
  CHECK(db.sql("SELECT n FROM twice").empty());
  db.write("night.toml", count + add);
  check_outcome(db.script("tenon run night.toml"), 0);
  CHECK(db.sql("SELECT n FROM twice") == "1\n");
}

TEST_CASE("A secret param is masked where the server quotes it", "[database][output]") {
  const Warehouse db(Route::libpq);
  db.write("night.toml",
           fmt::format("[[step]]\nname = 'a'\ndatabase = '{}'\nsql = 'SELECT ${{token}}::int'", db.database()));
  check_outcome(db.script("tenon run night.toml --set token=made-up --ledger ledger.json"), 1, R"(integer: "***")");
  CHECK_THAT(db.read("ledger.json").value(), !ContainsSubstring("made-up"));
}

TEST_CASE("A transaction in PostgreSQL, through libpq and through ODBC", "[database][output]") {
  check_transactions(GENERATE(Route::libpq, Route::psqlodbc));
}
TEST_CASE("A transaction in MySQL or MariaDB, through ODBC", "[database][output]") { check_transactions(Route::mysql); }
TEST_CASE("A transaction in SQLite, through ODBC", "[database][output]") { check_transactions(Route::sqlite); }

}  // namespace
}  // namespace tenon::test
