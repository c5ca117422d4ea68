#include <fmt/format.h>

#include "core/base/bytes.hpp"
#include "tests/database/warehouse.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/json.hpp"

// Each product is one test, so that its sections share a server.

namespace tenon::test {
namespace {

using Route = Warehouse::Route;

constexpr const char* kAppend = "mode = 'append'";
constexpr const char* kReplace = "mode = 'replace'";
constexpr const char* kUpsert = "mode = 'upsert'\nkey = 'id'";

void make_sales(const Warehouse& db) {
  db.make("sales", "id int PRIMARY KEY, day date, note varchar(20) DEFAULT 'none'");
  db.sql("INSERT INTO sales VALUES (1, '2027-01-01', 'old'), (2, '2027-01-02', 'old')");
}
constexpr const char* kOldSales = "1|old\n2|old\n";
std::string sales(const Warehouse& db) { return db.sql("SELECT id, note FROM sales ORDER BY id"); }

std::string numbered_rows(int first, int last, size_t note_bytes = 3) {
  std::string csv = "id,note\n";
  for (int id = first; id <= last; ++id) csv += fmt::format("{},{}\n", id, std::string(note_bytes, 'x'));
  return csv;
}

/// A query's rows as tenon reads them, which tells empty text from null.
std::string read_back(const Warehouse& db, std::string_view query) {
  db.write("read.toml", fmt::format("[main]\ndatabase = '{}'\nquery = '''{}'''\n[[output]]\nname = 'o'\npath = '-'",
                                    db.database(), query));
  const Outcome outcome = db.script("tenon run read.toml");
  check_outcome(outcome, 0);
  return outcome.out;
}

void check_modes(const Warehouse& db) {
  make_sales(db);
  SECTION("append matches columns by name, and leaves the others to their defaults") {
    check_outcome(db.load("Day,ID\n2027-01-03,3\n", db.output("sales", kAppend)), 0);
    CHECK(sales(db) == "1|old\n2|old\n3|none\n");
  }
  SECTION("replace, even by no rows") {
    check_outcome(db.load("id,note\n2,new\n", db.output("sales", kReplace)), 0);
    CHECK(sales(db) == "2|new\n");
    check_outcome(db.load("id,note\n", db.output("sales", kReplace)), 0);
    CHECK(sales(db).empty());
  }
  SECTION("replace_where binds its params, and must hold for the new rows") {
    const std::string job = db.output("sales", "mode = 'replace'\nreplace_where = 'day = ${day} -- one night'");
    check_outcome(db.load("id,day\n3,2027-01-02\n4,2027-01-09\n", job, "run --set day=2027-01-02"), 1,
                  "`replace_where` is not true of 1 of its 2 rows");
    static_cast<void>(db.load("id,day\n", job, R"(run --set "day=2027-01-09' OR 'a' = 'a")"));
    CHECK(sales(db) == kOldSales);
    check_outcome(db.load("id,day\n3,2027-01-02\n", job, "run --set day=2027-01-02"), 0);
    CHECK(sales(db) == "1|old\n3|none\n");
  }
  SECTION("upsert changes only the columns that it has, and can be repeated") {
    for (int night = 0; night < 2; ++night) {
      check_outcome(db.load("id,note\n3,new\n2,new\n", db.output("sales", kUpsert)), 0);
      CHECK(db.sql("SELECT id, note FROM sales WHERE day IS NOT NULL ORDER BY id") == "1|old\n2|new\n");
      CHECK(sales(db) == "1|old\n2|new\n3|new\n");
    }
    check_outcome(db.load("id\n1\n4\n", db.output("sales", kUpsert)), 0);
    CHECK(sales(db) == "1|old\n2|new\n3|new\n4|none\n");
  }
  SECTION("upsert goes by its key, and never by another index") {
    const std::string by_day = db.output("sales", "mode = 'upsert'\nkey = ['day', 'note']");
    check_outcome(db.load("id,day,note\n1,2027-01-09,old\n", by_day), 1);
    check_outcome(db.load("id,day,note\n7,2027-01-01,old\n", by_day), 0);
    CHECK(sales(db) == "2|old\n7|old\n");
  }
  SECTION("upsert refuses a key that is null or comes twice") {
    const std::string twice = "id,note\n5,a\n2,first\n2,second\n";
    check_outcome(db.load(twice, db.output("sales", kUpsert)), 1, R"(several rows with the key id = "2")");
    check_outcome(db.load("id,note\n,a\n", db.output("sales", kUpsert)), 1, "null finds no row");
    CHECK(sales(db) == kOldSales);
    check_outcome(db.load(twice, db.output("sales", kUpsert) + "distinct = ['id']"), 0);
    CHECK(sales(db) == "1|old\n2|first\n5|a\n");
  }
  SECTION("a refused row is named, and nothing is published") {
    const Outcome outcome = db.load(numbered_rows(3, 5002) + "1,again\n" + "9000,x\n",
                                    db.output("sales", kAppend) + "[[output]]\nname = 'copy'\npath = 'copy.csv'");
    const bool by_copy = !db.database().starts_with("odbc:");
    check_outcome(outcome, 1, by_copy ? "line 5001" : db.product() == Product::postgresql ? "(id)=(1)" : "row 5001 ");
    CHECK(sales(db) == kOldSales);
    CHECK(!db.read("copy.csv"));
  }
  SECTION("a job may read the table that it replaces") {
    db.write("job.toml", fmt::format("[main]\ndatabase = '{0}'\nquery = 'SELECT id FROM sales'\n"
                                     "[[lookup]]\nname = 'l'\ndatabase = '{0}'\nquery = 'SELECT id, note FROM sales'\n"
                                     "key = {{ id = 'main.id' }}\n{1}columns = ['main.id + 10 as id', 'l.note']",
                                     db.database(), db.output("sales", kReplace)));
    check_outcome(db.script("tenon run job.toml"), 0);
    CHECK(sales(db) == "11|old\n12|old\n");
  }
  SECTION("the flags of join") {
    db.write("ids.csv", "id\n2\n3\n9\n");
    db.write("notes.csv", "id,note\n2,b\n3,c\n");
    const std::string join = fmt::format(
        "tenon join ids.csv notes.csv -k id --rejects rest.csv --output-delimiter ';' "
        "--output-database '{}' -o sales",
        db.database());
    check_outcome(db.script(join), 2, "--output-mode append, replace or upsert");
    check_outcome(db.script(join + " --output-mode upsert --output-key id"), 0);
    CHECK(sales(db) == "1|old\n2|b\n3|c\n");
    CHECK_THAT(db.read("rest.csv").value(), ContainsSubstring("9;"));
    check_outcome(db.script(join + " --output-mode replace --replace-where 'id > 1' --select main.id --print-job "
                                   ">printed.toml && tenon run printed.toml"),
                  0);
    CHECK(sales(db) == "1|old\n2|none\n3|none\n");
  }
}

void check_several_outputs(const Warehouse& db) {
  make_sales(db);
  SECTION("two outputs load in the job's order, and commit together") {
    db.make("lines_of", "id int, note varchar(2) CHECK (note <> 'no'), FOREIGN KEY (id) REFERENCES sales (id)");
    const std::string job = db.output("sales", kAppend) + db.output("lines_of", kAppend);
    check_outcome(db.load(numbered_rows(3, 20'002, 2) + "20003,no\n", job), 1, "output lines_of");
    CHECK(sales(db) == kOldSales);
    check_outcome(db.load(numbered_rows(3, 20'002, 2), job), 0);
    CHECK(db.sql("SELECT count(*) FROM sales JOIN lines_of USING (id); DROP TABLE lines_of") == "20000\n");
  }
  SECTION("a parent and its child are both replaced, night after night") {
    db.make("lines_of", "id int, FOREIGN KEY (id) REFERENCES sales (id)");
    const std::string job = db.output("sales", kReplace) + db.output("lines_of", kReplace);
    for (const char* csv : {"id\n3\n", "id\n4\n"}) check_outcome(db.load(csv, job), 0);
    CHECK(db.sql("SELECT id FROM sales JOIN lines_of USING (id); DROP TABLE lines_of") == "4\n");
  }
  SECTION("a replace keeps the rows of an earlier output to its table") {
    const std::string replace = "mode = 'replace'\nreplace_where = 'id < 9'\n";
    const std::string job = db.output("sales", replace + "where = 'main.id == \"3\"'") +
                            fmt::format(
                                "[[output]]\nname = 'rest'\ndatabase = '{}'\ntable = '\"sales\"'\n{}"
                                "where = 'main.id != \"3\"'",
                                db.database(), replace);
    check_outcome(db.load("id\n3\n4\n5\n", job), 0);
    CHECK(sales(db) == "3|none\n4|none\n5|none\n");
    check_outcome(db.load("id\n3\n10\n", job), 1, "`replace_where` is not true of 1 of its 1 rows");
  }
}

void check_tables(const Warehouse& db) {
  SECTION("check and run refuse an output that does not suit its table") {
    db.make("strict_one", "id int NOT NULL, day date, twice int GENERATED ALWAYS AS (id * 2) STORED");
    const std::string job = db.output("strict_one", kAppend);
    for (const char* command : {"check", "run"}) {
      check_outcome(db.load("id,dya\n", job, command), 2, R"(Did you mean "day"?)");
      check_outcome(db.load("day\n", job, command), 2, R"(needs its column "id")");
      check_outcome(db.load("id,twice\n", job, command), 2, R"(generates its column "twice")");
      check_outcome(db.load("id,day\n", "types = { day = 'int' }" + job, command), 2, "cannot take an int");
      check_outcome(db.load("id\n", db.output("absent", kAppend), command), 2, "create = true");
      check_outcome(db.load("id\n1.5\n", job, command), 1, "which it would round");
      const Outcome wrong =
          db.load("id\n", db.output("strict_one", "mode = 'replace'\nreplace_where = 'dya = 1'"), command);
      check_outcome(wrong, 2, "dya");
    }
  }
  SECTION("check, explain and sweep change nothing") {
    make_sales(db);
    db.sql("DROP TABLE IF EXISTS fresh");
    const std::string job = db.output("sales", kReplace) + db.output("fresh", "mode = 'append'\ncreate = true");
    for (const char* command : {"check", "explain --line 2", "sweep --memory 64MiB"}) {
      check_outcome(db.load("id\n7\n", job, command), 0);
    }
    CHECK(sales(db) == kOldSales);
    db.sql("CREATE TABLE fresh (n int)");
  }
  SECTION("create makes a table that gives back what was written") {
    db.sql("DROP TABLE IF EXISTS made");
    const std::string csv =
        "id,Net Amount,f,ok,day,at,z,select\n"
        "a,-1234567.89,0.30000000000000004,true,1000-02-03,2027-03-04 05:06:07.123456,2027-03-04T03:06:07Z,"
        "\"€ \"\"é\"\",\\N\t\\.\r\n'); DROP TABLE made; -- \"\n"
        "b,,,,,,,\"\"\nc,,,false,,,,\n";
    const std::string job =
        "types = { 'Net Amount' = 'decimal(9,2)', f = 'float', ok = 'bool', day = 'date', at = 'timestamp', "
        "z = 'instant' }" +
        db.output("made", "mode = 'upsert'\nkey = 'id'\ncreate = true");
    for (int night = 0; night < 2; ++night) check_outcome(db.load(csv, job), 0);
    CHECK(db.sql("SELECT count(*) FROM made WHERE f > 0.3") == "1\n");
    std::string expected = csv;
    if (db.product() == Product::sqlite) expected.replace(expected.find("0.30"), 19, "0.3");  // as its driver reads it
    CHECK(read_back(db, "SELECT * FROM made ORDER BY id") == expected);
  }
  SECTION("a name is only ever a name") {
    const char* const odd = db.product() == Product::mysql ? R"(`Odd "x"; one`)" : R"("Odd ""x""; one")";
    const char* const schema = db.product() == Product::mysql    ? "shop"
                               : db.product() == Product::sqlite ? "main"
                                                                 : "PUBLIC";
    db.make(odd, "id int");
    check_outcome(db.load("id\n1\n", db.output(fmt::format(R"({}."Odd ""x""; one")", schema), kReplace)), 0);
    CHECK(db.sql(fmt::format("SELECT id FROM {}", odd)) == "1\n");
  }
  SECTION("many rows, and long ones, under the least cap") {
    db.make("large", db.product() == Product::mysql ? "id int, note longtext" : "id int, note text");
    db.make("large_too", "id int");
    const std::string csv = numbered_rows(1, 80'000, 1000) + "0," + std::string(200'000, 'y') + "\n";
    const std::string job = db.output("large", kAppend) + db.output("large_too", kUpsert) + "columns = ['id']";
    db.sql("CREATE INDEX large_too_id ON large_too (id)");
    check_outcome(db.load(csv, job, "run --memory 64MiB --ledger ledger.json"), 0);
    CHECK(db.sql("SELECT count(*), sum(length(note)) FROM large JOIN large_too USING (id); DROP TABLE large") ==
          "80001|80200000\n");
    if (!kSanitized) CHECK(std::stoull(json_at(db.read("ledger.json").value(), "peak_memory")) <= 64 * kMiB);
  }
}

/// A value for a column, and what comes back, or else part of the message that refuses it.
struct Trial {
  std::string declared;
  std::string cell;
  std::string result;
  bool refused = false;
  std::string type = "text";
};

void check_values(const Warehouse& db, std::vector<Trial> trials) {
  trials.insert(trials.end(), {
                                  {"int", "3.0", "3"},
                                  {"int", "1e3", "1000", false, "float"},
                                  {"int", "2.5", "round", true, "float"},
                                  {"int", "12abc", "not a number", true},
                                  {"int", R"("")", ""},
                                  {"int", "yes", "1", false, "bool"},
                                  {"bigint", "9223372036854775808", "", true},
                                  {"decimal(6,2)", "1.2500", "1.25"},
                                  {"decimal(6,2)", "1.255", "round", true},
                                  {"decimal(6,2)", "1e-3", "round", true},
                                  {"double precision", "9007199254740993", "round", true},
                                  {"date", "3/4/2027", "2027-03-04", false, "date(M/d/yyyy)"},
                                  {"date", "3/4/2027", "not a date", true},
                                  {"date", "2027-03-04 00:00:00", "2027-03-04"},
                                  {"date", "2027-03-04 00:00:01", "cut", true},
                                  {"varchar(3)", "é€é", "é€é"},
                                  {"varchar(3)", R"("")", R"("")"},
                                  {"varchar(3)", "007", "007", false, "int"},
                              });
  for (const Trial& trial : trials) {
    INFO(trial.declared << " <- " << trial.cell);
    db.make("trial", "id int, v " + trial.declared);
    const Outcome outcome = db.load(fmt::format("id,v\n1,{}\n", trial.cell),
                                    fmt::format("types = {{ v = '{}' }}{}", trial.type, db.output("trial", kAppend)));
    check_outcome(outcome, trial.refused ? 1 : 0, trial.refused ? trial.result : "");
    if (!trial.refused) CHECK(read_back(db, "SELECT id, v FROM trial") == fmt::format("id,v\n1,{}\n", trial.result));
  }
}

TEST_CASE("Outputs to PostgreSQL, through libpq and through ODBC", "[database][output]") {
  const Warehouse db(GENERATE(Route::libpq, Route::psqlodbc));
  INFO(db.database());
  SECTION("modes") { check_modes(db); }
  SECTION("several outputs") { check_several_outputs(db); }
  SECTION("tables") { check_tables(db); }
  SECTION("values") {
    db.sql("DROP DOMAIN IF EXISTS cents CASCADE; CREATE DOMAIN cents AS numeric(6,2)");
    check_values(db, {
                         {"cents", "1.255", "round", true},
                         {"numeric(3,-2)", "150", "round", true},
                         {"real[]", "{16777217}", "round", true},
                         {"numeric(6,2)[]", R"("{{1.5, NULL},{2,3}}")", R"("{{1.50,NULL},{2.00,3.00}}")"},
                         {"date[]", R"("{""2027-01-01 10:30""}")", "cut", true},
                         {"timestamp[]", "{2027-03-04T05:06:07+02:00}", R"("{""2027-03-04 03:06:07""}")"},
                         {"varchar(3)[]", R"("{""abc ""}")", "cut", true},
                         {"text[]", R"("{""a\""b"",c d,e\,f,""null""}")", R"("{""a\""b"",""c d"",""e,f"",""null""}")"},
                         {"daterange", R"("[2027-01-01 10:30,]")", "cut", true},
                         {"daterange", R"x("[2027-01-01,)")x", R"x("[2027-01-01,)")x"},
                         {"daterange", "empty", "empty"},
                         {"smallint", "40000", "out of range", true},
                         {"real", "0.1", "0.1"},
                         {"real", "16777217", "round", true},
                         {"varchar(3)", "abc ", "cut", true},
                         {"name", std::string(64, 'x'), "cut", true},
                         {"text", std::string("a\0b", 3), "NUL", true},
                         {"text", "🙂", "LATIN9", true},
                         {"timestamp(0)", "2027-03-04 05:06:07.5", "round", true},
                         {"timestamp", "2027-03-04 05:06:07.1234567", "round", true},
                         {"timestamp", "2027-03-04T05:06:07+02:00", "2027-03-04 03:06:07"},
                         {"timestamptz", "2027-03-04 05:06:07", "2027-03-04T05:06:07Z"},
                         {"time(1)", "05:06:07.25", "round", true},
                         {"time", "2027-03-04 05:06:07", "not just a time of day", true},
                         {"time", "05:06:07+02", "not just a time of day", true},
                         {"time", "05:06", "05:06:00"},
                         {"timetz", "05:06:07+02", "05:06:07+02"},
                         {"bytea", R"(\x00ff)", R"(\x00ff)"},
                         {"bytea", R"(a\\b)", "bytes", true},
                         {"jsonb", R"("{""a"": 1}")", R"("{""a"": 1}")"},
                         {"uuid", "nonsense", "uuid", true},
                     });
  }
  SECTION("a deferred constraint fails before any file is replaced") {
    db.make("late", "id int UNIQUE DEFERRABLE INITIALLY DEFERRED");
    check_outcome(db.load("id\n1\n1\n", db.output("late", kAppend) + "[[output]]\nname = 'f'\npath = 'f.csv'"), 1,
                  "duplicate key");
    CHECK(!db.read("f.csv"));
  }
  SECTION("a failed run creates no table") {
    check_outcome(db.load("id\n1\n1\n", db.output("never", "mode = 'upsert'\nkey = 'id'\ncreate = true")), 1);
    db.sql("CREATE TABLE never (); DROP TABLE never");
  }
}

TEST_CASE("Outputs to MySQL or MariaDB, through ODBC", "[database][output]") {
  const Warehouse db(Route::mysql);
  SECTION("modes") { check_modes(db); }
  SECTION("several outputs") { check_several_outputs(db); }
  SECTION("tables") { check_tables(db); }
  SECTION("values, on a server that is not strict") {
    check_values(db, {
                         {"tinyint", "300", "Out of range", true},
                         {"bigint unsigned", "18446744073709551615", "18446744073709551615"},
                         {"int NOT NULL", "", "cannot be null", true},
                         {"int AUTO_INCREMENT KEY", "0", "0"},
                         {"boolean", "true", "1"},
                         {"float", "0.123456789", "round", true},
                         {"float", "1234567", "round", true},
                         {"double(5,2)", "0.125", "round", true},
                         {"varchar(3)", "abc ", "cut", true},
                         {"tinytext", std::string(255, 'x') + " ", "cut", true},
                         {"varchar(3)", "🙂", "row 1 ", true},
                         {"varchar(3) CHARSET utf8mb4", "🙂", "🙂"},
                         {"enum('a','b')", "c", "truncated", true},
                         {"enum('a','b')", "2", "position", true},
                         {"enum('2','1')", "2", "2"},
                         {"year", "69", "four digits", true},
                         {"datetime", "2027-03-04 05:06:07.5", "round", true},
                         {"timestamp(1) NULL", "2027-03-04T05:06:07.5+02:00", "2027-03-04T03:06:07.5Z"},
                         {"timestamp NOT NULL", "", "NOT NULL", true},
                         {"time", "1030", "not just a time of day", true},
                         {"time", "10:30", "10:30:00"},
                         {"blob", R"(\x00ff)", R"(\x00ff)"},
                     });
  }
  SECTION("a refusal that has the SQLSTATE of a warning loses no batch") {
    db.make("choices", "id int, note enum('xxx')");
    check_outcome(db.load(numbered_rows(1, 10) + "11,y\n12,xxx\n", db.output("choices", kAppend)), 1, "row 11 of");
    CHECK(db.sql("SELECT * FROM choices").empty());
  }
  SECTION("a number in JSON is not rounded") {
    db.make("documents", "note json");
    const std::string job = db.output("documents", kAppend);
    check_outcome(db.load("note\n"
                          R"("[""1.12345678901234567890"", 0.1, -9007199254740993]")",
                          job),
                  0);
    const Outcome outcome = db.load("note\n[1.12345678901234567890]\n", job);
    if (outcome.status != 0) check_outcome(outcome, 1, "would round");  // MariaDB keeps JSON as text
    CHECK(db.sql("SELECT count(*) FROM documents WHERE note LIKE '[1.%' AND note NOT LIKE '%67890]'") == "0\n");
  }
  SECTION("a table with no transactions is refused") {
    db.sql("CREATE TABLE plain (id int) ENGINE=MyISAM");
    check_outcome(db.load("id\n1\n", db.output("plain", kAppend)), 2, "ENGINE=InnoDB");
  }
  SECTION("creating a table does not commit an earlier output") {
    make_sales(db);
    const std::string job =
        db.output("sales", kReplace) + db.output("second", "mode = 'upsert'\nkey = 'note'\ncreate = true");
    check_outcome(db.load("id,note\n5,same\n6,same\n", job), 1, "several rows");
    CHECK(sales(db) == kOldSales);
    CHECK(db.sql("SELECT count(*) FROM second") == "0\n");
  }
}

TEST_CASE("Outputs to SQLite, through ODBC", "[database][output]") {
  const Warehouse db(Route::sqlite);
  SECTION("modes") { check_modes(db); }
  SECTION("several outputs") { check_several_outputs(db); }
  SECTION("tables") { check_tables(db); }
  SECTION("values, whatever the column's affinity") {
    check_values(db, {
                         {"decimal(20,2)", "12345678901234567.25", "15 digits", true},
                         {"numeric", "12345678901234567.00", "12345678901234567"},
                         {"string", "007", "turn into a number", true},
                         {"uuid", "1e5", "turn into a number", true},
                         {"varchar(3)", "longer 🙂 ", "longer 🙂 "},
                         {"blob", R"(\x00ff)", R"(\x00ff)"},
                     });
  }
}

}  // namespace
}  // namespace tenon::test
