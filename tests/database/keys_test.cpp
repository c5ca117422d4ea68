#include <fmt/format.h>

#include "tests/database/warehouse.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/json.hpp"

namespace tenon::test {
namespace {

constexpr const char* kToStandardOutput = "\n[[output]]\nname = 'out'\npath = '-'\n";

std::string query_lookup(const Warehouse& db, std::string_view name, std::string_view query, std::string_view rest) {
  return fmt::format("\n[[lookup]]\nname = '{}'\ndatabase = '{}'\nquery = '''{}'''\n{}\n", name, db.database(), query,
                     rest);
}

std::string joined_rows(const Warehouse& db, std::string_view csv, const std::string& rest,
                        std::string_view flags = "") {
  const Outcome outcome = db.load(csv, rest, fmt::format("run --ledger ledger.json {}", flags));
  INFO(rest << outcome.err);
  CHECK(outcome.status == 0);
  return outcome.out;
}

void fill_parts(const Warehouse& db) {
  db.make("parts", "id int, code varchar(9), since date, weight numeric(5,2), label varchar(20)");
  db.sql(
      "INSERT INTO parts VALUES (7, 'a', '2027-01-01', 1.5, 'bolt'), (7, 'A', '2027-02-01', 2, 'nut'),"
      "(8, 'b ', '2027-01-01', 10, 'it''s'), (9, 'é', '2027-03-01', 0, 'café'), (NULL, NULL, NULL, NULL, 'none')");
}

/// The query must give the same rows with `test` as without, and fetch only `fetched` of them.
void check_narrowed(const Warehouse& db, std::string_view csv, std::string_view main, std::string_view test,
                    std::string_view settings, int fetched) {
  const auto join = [&](std::string_view where) {
    const std::string query = fmt::format("SELECT * FROM parts {} ORDER BY label", where);
    return joined_rows(db, csv, std::string(main) + query_lookup(db, "p", query, settings) + kToStandardOutput);
  };
  const std::string whole = join("");
  CHECK(join(fmt::format("WHERE {}", test)) == whole);
  CHECK(json_at(db.read("ledger.json").value(), "lookups.p.rows") == std::to_string(fetched));
}

void check_key_spellings(const Warehouse& db) {
  check_narrowed(db, "k,day\n007,2027-01-15\n7,2027-02-01\n,2027-01-01\n3000000000,2027-01-01\n", "",
                 "id IN (${keys.id})", "key = { id = 'k' }\nrange = { at = 'day', from = 'since' }", 2);
  check_narrowed(db, "k\n8.00\n7.5\n99999999999999999999\n", "types = { k = 'decimal' }", "id IN (${keys.id})",
                 "key = { id = 'k' }", 1);
  check_narrowed(db, "k\n1.500\n10\n-0.0\n2.001\n", "", "weight IN (${keys.weight})", "key = { weight = 'k' }", 3);
  check_narrowed(db, "k\n3/1/2027 00:00\n2/1/2027 10:00\n", "types = { k = 'timestamp(M/d/yyyy HH:mm)' }",
                 "since IN (${keys.since})", "key = { since = 'k' }", 1);
  // MySQL's collation also gives the row of `A`.
  check_narrowed(db, "k\n a\n\"b \"\né\n') OR ('' = '\n", "", "code IN (${keys.code})", "key = { code = 'k' }", 3);
  check_narrowed(db, "k,c\n7,A\n8,a\n", "", "id IN (${keys.id}) AND code IN (${keys.code})",
                 "key = { id = 'k', code = 'c' }", 1);
  check_narrowed(db, "k,c\n7,A\n", "", "id IN (${keys.id}) OR id IN (${keys.id})", "key = { id = 'k', code = 'c' }", 2);
  check_narrowed(db, "k\n", "", "id IN (${keys.id})", "key = { id = 'k' }", 0);
}

void check_many_keys(const Warehouse& db) {
  constexpr int kSide = 50;
  std::string values;
  std::string csv = "a,b\n";
  std::string expected = "a,b,n,half\n";
  for (int n = 0; n < kSide * kSide; ++n) {
    values += fmt::format("{}({}, {}, {})", n == 0 ? "" : ",", n / kSide, n % kSide, n);
    if (n % 7 == 0) continue;
    csv += fmt::format("{},{}\n", n / kSide, n % kSide);
    expected += fmt::format("{},{},{},{}\n", n / kSide, n % kSide, n, n / kSide);
  }
  db.make("grid", "a int, b int, n int");
  db.sql("INSERT INTO grid VALUES " + values);
  // Every batch of the second also returns row 1, which `match = "one"` would refuse if it came twice.
  const std::string lookups =
      "name = 'm'\n" +
      query_lookup(db, "g", "SELECT * FROM grid WHERE a IN (${keys.a}) AND n >= ${least} AND b IN (${keys.b})",
                   "key = { a = 'm.a', b = 'm.b' }") +
      query_lookup(db, "h", "SELECT n, a AS half FROM grid WHERE n IN (${keys.n}) OR n = 1 ORDER BY n",
                   "key = { n = 'g.n' }") +
      "[params]\nleast = 0\n" + kToStandardOutput;
  CHECK(joined_rows(db, csv, lookups) == expected);
  const std::string ledger = json_at(db.read("ledger.json").value(), "lookups");
  CHECK(joined_rows(db, csv, lookups, "--memory 64MiB --threads 1") == expected);
  CHECK(json_at(db.read("ledger.json").value(), "lookups") == ledger);
}

void check_keys_refused(const Warehouse& db) {
  const auto refused = [&](std::string_view test, std::string_view settings, const std::string& cause) {
    const std::string lookup = query_lookup(db, "p", fmt::format("SELECT * FROM parts WHERE {}", test), settings);
    check_outcome(db.load("k\n7\n", lookup + kToStandardOutput), 2, cause);
  };
  refused("id IN (${keys.id})", "key = { id = 'k' }\njoin = 'right'", "a right or full join");
  refused("id IN (${keys.id})", "key = { id = 'k' }\njoin = 'full'", "a right or full join");
  refused("id IN (${keys.id})", "key = { id = 'k' }\nstore = 'kept'", "a store");
  refused("id IN (${keys.id})", "key = { id = 'k' }\nnulls_match = true", "nulls_match");
  refused("id IN (${keys.di})", "key = { id = 'k' }", "returns no such column");
  refused("id IN (${keys.id})", "key = { code = 'k' }", "not in its `key`");
  refused("code IN (${keys.code})", "key = { code = 'k' }\ncompare = 'ignore_case'", "lower()");
  refused("code IN (${keys.code})", "key = { code = 'k' }\ntypes = { code = 'int' }", "another type");
  refused("code IN ('${keys.code}')", "key = { code = 'k' }", "outside quotes");
  check_outcome(
      db.script(fmt::format("tenon join 'SELECT ${{keys.k}}' in.csv --main-database '{}' -k k", db.database())), 2,
      "only the query of a job's lookup");
}

TEST_CASE("A lookup's query asks for the main flow's keys, through libpq and ODBC", "[database][keys]") {
  using enum Warehouse::Route;
  const Warehouse db(GENERATE(libpq, psqlodbc, mysql, sqlite));
  INFO(db.database());
  fill_parts(db);
  const std::string by_id =
      query_lookup(db, "p", "SELECT id, label FROM parts WHERE id IN (${keys.id})", "key = { id = 'k' }");

  SECTION("it finds what the whole query would") { check_key_spellings(db); }
  SECTION("in many batches, and from an earlier lookup") { check_many_keys(db); }
  SECTION("what needs the other rows is refused") { check_keys_refused(db); }
  SECTION("in check and explain") {
    check_outcome(db.load("k\n8\n7\n", by_id + kToStandardOutput, "check"), 1, "7");
    check_outcome(db.load("k\n7\n8\n", by_id + kToStandardOutput, "explain --line 3"), 0, "it's");
  }
  SECTION("in the transaction that writes an output") {
    db.make("labelled", "k int, label varchar(20)");
    check_outcome(db.load("k\n8\n9\n", by_id + db.output("labelled", "mode = 'append'")), 0);
    CHECK(db.sql("SELECT * FROM labelled ORDER BY k") == "8|it's\n9|café\n");
  }
  SECTION("from the flags of join") {
    const Outcome outcome = db.script(
        fmt::format("tenon join \"SELECT id AS k FROM parts WHERE label > 'i' AND label <> 'a://b' AND id > 7\" "
                    "'SELECT id, label FROM parts WHERE id IN (${{keys.id}})' --main-database '{0}' --lookup-database "
                    "'{0}' -k k=id",
                    db.database()));
    INFO(outcome.err);
    CHECK(outcome.out == "k,label\n8,it's\n");
  }
}

TEST_CASE("More keys than fit under the cap are asked for, through libpq", "[database][keys]") {
  const Warehouse db(Warehouse::Route::libpq);
  db.make("long_keys", "code text PRIMARY KEY, n int");
  db.sql("INSERT INTO long_keys SELECT lpad(n::text, 800, '0'), n FROM generate_series(1, 40000, 100) AS n");
  db.write("job.toml", "[main]\npath = '-'\n" +
                           query_lookup(db, "k", "SELECT * FROM long_keys WHERE code IN (${keys.code})",
                                        "key = { code = 'main.code' }\njoin = 'inner'") +
                           kToStandardOutput + "columns = ['n']");
  check_outcome(db.script("seq 1 100 40000 >expected\n"
                          "{ echo code; seq -f %0800.0f 40000; } | tenon run job.toml --memory 64MiB | tail -n +2 | "
                          "cmp - expected"),
                0);
}

}  // namespace
}  // namespace tenon::test
