#include <fmt/format.h>

#include <set>
#include <sstream>

#include "tests/database/warehouse.hpp"
#include "tests/property/tuning.hpp"
#include "tests/support/catch.hpp"

namespace tenon::test {
namespace {

constexpr uint64_t kDefaultTableHistories = 4;
constexpr const char* kNowFlag = "--now 2030-01-01T00:00Z";  // only times before it can make a change late

std::multiset<std::string> sorted_lines(const std::string& text) {
  std::multiset<std::string> lines;
  std::istringstream in(text);
  for (std::string line; std::getline(in, line);) lines.insert(line);
  return lines;
}

std::string merge_command(const Warehouse& db, std::string_view changes, std::string_view flags) {
  return fmt::format("tenon merge dim {} --dimension-database '{}' {} {}", changes, db.database(), flags, kNowFlag);
}

Outcome merge_csv(const Warehouse& db, std::string_view csv, std::string_view flags) {
  db.write("changes.csv", csv);
  return db.script(merge_command(db, "changes.csv", flags));
}

/// As tenon reads them, with the header.
std::string rows_of_query(const Warehouse& db, std::string_view query) {
  db.write("dump.toml", fmt::format("[main]\ndatabase = '{}'\nquery = \"{}\"\n[[output]]\nname = 'out'\npath = '-'\n",
                                    db.database(), query));
  return db.script("tenon run dump.toml").out;
}

/// Random nights, each merged into a file and into a table, which must end alike and refuse alike.
class TwinDimensions {
 public:
  TwinDimensions(const Warehouse& db, uint64_t seed) : db_(db), random_(seed), odd_keys_(random_.chance(30)) {
    db.sql("DROP TABLE IF EXISTS dim");
    std::filesystem::remove(db.path() / "dim.csv");
    flags_ =
        "--key id=code --create --version-column version --inferred stub --overwrite mail "
        "--previous city=was";
    for (const char* flag : {"--key shop", "--type id=int", "--surrogate sk", "--current-flag is_now",
                             "--through valid_to", "--open-end 2999-12-31", "--first-from open"}) {
      if (random_.chance(40)) flags_ += fmt::format(" {}", flag);
    }
    if (flags_.find("id=int") != std::string::npos) odd_keys_ = false;  // the file would keep their spelling
  }

  void live() {
    constexpr size_t kNights = 7;
    for (size_t night = 0; night < kNights; ++night) {
      const size_t day = 2 * night + 2;
      const bool widens = night == kNights - 2;
      has_tier_ = has_tier_ || widens;
      if (widens || night == 0 || random_.chance(25)) {
        merge(rows(day, false), fmt::format("--snapshot --max-closed 100% --add-columns --at 2027-01-{:02}", day));
      } else if (random_.chance(25)) {
        merge(rows(day, false), "--infer");
      } else {
        const bool early = random_.chance(35);
        merge(rows(early ? 2 + random_.below(day) : day, true),
              fmt::format("--at-column day --deleted 'city == null' {}", early && random_.chance(70) ? "--late" : ""));
      }
    }
  }

 private:
  std::string rows(size_t day, bool dated) {
    constexpr size_t kKeys = 24;
    std::string text = fmt::format("code,shop,city,mail{}{}\n", has_tier_ ? ",tier" : "", dated ? ",day" : "");
    for (size_t key = 0; key < kKeys; ++key) {
      if (random_.chance(dated ? 70 : 30)) continue;
      const bool deleted = dated && random_.chance(20);
      text += fmt::format("{}{},s{},{},m{}", odd_keys_ && random_.chance(30) ? " " : "", key, key % 2,
                          deleted ? "" : random_.pick({"Oslo", "oslo", "\"Bern, BE\"", "it's\\"}), random_.below(3));
      if (has_tier_) text += random_.pick({",", ",gold"});
      text += dated ? fmt::format(",2027-01-{:02}\n", day - random_.below(2)) : "\n";
    }
    return text;
  }

  void merge(const std::string& csv, std::string_view more) {
    const std::string flags = fmt::format("{} {}", flags_, more);
    INFO(flags << "\n-- dimension --\n" << db_.read("dim.csv").value_or("") << "-- changes --\n" << csv);
    const Outcome table = merge_csv(db_, csv, flags + " --delta table_delta.csv --memory 64MiB");
    const Outcome file = db_.script(
        fmt::format("tenon merge dim.csv changes.csv -o dim.csv --delta file_delta.csv {} {}", flags, kNowFlag));
    INFO(table.err << file.err);
    REQUIRE(table.status == file.status);
    REQUIRE((file.status == 0 || file.err.find("--late") != std::string::npos));
    REQUIRE(sorted_lines(rows_of_query(db_, "SELECT * FROM dim")) == sorted_lines(db_.read("dim.csv").value()));
    REQUIRE(sorted_lines(db_.read("table_delta.csv").value()) == sorted_lines(db_.read("file_delta.csv").value()));
  }

  const Warehouse& db_;
  Random random_;
  bool odd_keys_;
  bool has_tier_ = false;
  std::string flags_;
};

void make_dimension(const Warehouse& db, std::string_view more = "") {
  db.make("dim", fmt::format("id varchar(9), city varchar(9), valid_from date, valid_to date{}", more));
  db.sql(
      "INSERT INTO dim (id, city, valid_from, valid_to) VALUES ('a', 'Oslo', '2027-01-01', '2027-01-05'),"
      "('a', 'Rome', '2027-01-05', '9999-12-31'), ('b', 'Graz', '2027-01-01', '9999-12-31')");
}

std::string versions_in(const Warehouse& db) {
  return db.sql("SELECT id, city, valid_from, valid_to FROM dim ORDER BY city");
}

void check_existing_table(const Warehouse& db) {
  make_dimension(db, ", origin varchar(9) DEFAULT 'feed'");
  db.sql("INSERT INTO dim VALUES ('B', 'Linz', '2027-01-01', '9999-12-31', 'hand')");
  const std::string flags = "--key id --ignore origin --at ";
  // Only a key that is not among the changes shows that this is late, and how an open end is spelt.
  check_outcome(merge_csv(db, "id,city\nc,Bern\n", flags + "2027-01-03"), 1, "--late");
  check_outcome(merge_csv(db, "id,city\nc,Bern\nb,Nice\n", flags + "2027-02-01"), 0, "2 rows added, 1 edited");
  CHECK(rows_of_query(db, "SELECT * FROM dim WHERE id <> 'a' ORDER BY city") ==
        "id,city,valid_from,valid_to,origin\nc,Bern,2027-02-01,9999-12-31,feed\nb,Graz,2027-01-01,2027-02-01,feed\n"
        "B,Linz,2027-01-01,9999-12-31,hand\nb,Nice,2027-02-01,9999-12-31,feed\n");

  db.sql("UPDATE dim SET valid_to = '2027-01-04' WHERE city = 'Oslo'; DELETE FROM dim WHERE city = 'Graz'");
  check_outcome(merge_csv(db, "id,city\nc,Pisa\n", flags + "2027-03-01"), 1, "--through");
  check_outcome(merge_csv(db, "id,city\n", flags + "2027-03-01 -o out.csv"), 2, "updated in place");
  db.sql("DROP TABLE dim");
  check_outcome(merge_csv(db, "id,city\n", flags + "2027-03-01"), 2, "--create");
}

void check_query_as_changes(const Warehouse& db) {
  db.sql("DROP TABLE IF EXISTS dim");
  db.make("feed", "id int, price numeric(6,2), day date");
  db.sql("INSERT INTO feed VALUES (1, 1.5, '2027-01-01'), (1, 2.25, '2027-02-01')");
  const std::string flags = fmt::format("--changes-database '{}' --key id --at-column day --create", db.database());
  for (const char* summary : {"2 rows added", "2 unchanged"}) {
    check_outcome(db.script(merge_command(db, "'SELECT * FROM feed'", flags)), 0, summary);
  }
  CHECK(rows_of_query(db, "SELECT valid_to FROM dim WHERE price = 1.5") == "valid_to\n2027-02-01\n");
  check_outcome(merge_csv(db, "id,price\n01,2.250\n", "--key id --at 2027-03-01"), 0, "1 unchanged");
  check_outcome(db.script("tenon merge dim.csv 'SELECT * FROM feed' -o dim.csv --dimension-database '' " + flags), 0);
  CHECK(sorted_lines(db.read("dim.csv").value()).contains("1,2.25,2027-02-01,"));
}

/// A later step sees an earlier one's rows, and its failure undoes them. Params are bound.
void check_merges_as_steps(const Warehouse& db) {
  make_dimension(db);
  const std::string before = versions_in(db);
  const auto step = [&](std::string_view name, std::string_view city, std::string_view at) {
    return fmt::format(
        "[[step]]\nname = '{}'\n[step.merge]\ndimension = 'dim'\ndimension_database = '{}'\nchanges_database = '{}'\n"
        "changes = \"SELECT id, '{}' AS city FROM dim WHERE city = ${{{}}}\"\nkey = 'id'\nat = '{}'\n",
        name, db.database(), db.database(), city, name, at);
  };
  const auto run = [&](std::string_view second_at) {
    db.write("night.toml", step("first", "Bern", "2027-02-01") + step("second", "Pisa", second_at));
    return db.script(fmt::format("tenon run night.toml --set first=Rome --set second=Bern {}", kNowFlag));
  };
  check_outcome(run("2027-01-20"), 1, "--late");
  CHECK(versions_in(db) == before);
  check_outcome(run("2027-03-01"), 0);
  CHECK(db.sql("SELECT city FROM dim WHERE id = 'a' ORDER BY valid_from") == "Oslo\nRome\nBern\nPisa\n");
}

void check_refused_row(const Warehouse& db) {
  make_dimension(db, ", CHECK (city <> 'Nowhere')");
  const std::string before = versions_in(db);
  check_outcome(merge_csv(db, "id,city\na,Bern\nb,Nowhere\n", "--key id --at 2027-02-01 --delta delta.csv"), 1);
  CHECK(versions_in(db) == before);
  CHECK(!db.read("delta.csv"));
}

/// Each merge sees the rows of those before it, even the one that made the table.
void check_merges_take_turns(const Warehouse& db) {
  db.sql("DROP TABLE IF EXISTS dim");
  const std::string merge = merge_command(db, "-", "--key id --surrogate sk --at 2027-01-01 --create --quiet");
  check_outcome(db.script(fmt::format("for n in 1 2 3 4; do {{ echo id,city; seq -f %.0f,Oslo $((n * 500)); }} | {} ||"
                                      " echo failed & done; wait",
                                      merge)),
                0);
  CHECK(db.sql("SELECT COUNT(*), COUNT(DISTINCT id), MAX(sk) FROM dim") == "2000|2000|2000\n");
}

/// Makes a merge stop for good as it adds a row. Returns a command that then prints the SQL that disconnects it.
std::string hold_at_insert(const Warehouse& db) {
  if (db.product() == Product::sqlite) {
    db.sql(
        "CREATE TRIGGER slow AFTER INSERT ON dim BEGIN SELECT COUNT(*) FROM "
        "(WITH RECURSIVE c(n) AS (VALUES (0) UNION ALL SELECT n + 1 FROM c) SELECT n FROM c); END");
    return "{ test -e shop.db-journal && echo ';'; }";
  }
  if (db.product() == Product::mysql) {
    db.sql("CREATE TRIGGER slow AFTER INSERT ON dim FOR EACH ROW SET @slept = SLEEP(600)");
    db.write("held.sql", "SELECT concat('KILL ', id) FROM information_schema.processlist WHERE state = 'User sleep'");
  } else {
    db.sql(
        "CREATE OR REPLACE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); "
        "RETURN NEW; END'; CREATE TRIGGER slow AFTER INSERT ON dim FOR EACH ROW EXECUTE FUNCTION slow()");
    db.write(
        "held.sql",
        "SELECT format('SELECT pg_terminate_backend(%s)', pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
  }
  return db.client() + " <held.sql";
}

/// `first` runs once the old version is closed and the new one is being added, and then the connection is ended.
void check_cut_off(const Warehouse& db, std::string_view first, int status) {
  make_dimension(db);
  const std::string before = versions_in(db);
  db.write("changes.csv", "id,city\na,Bern\n");
  const std::string merge = merge_command(db, "changes.csv", "--key id --at 2027-02-01");
  check_outcome(db.script(fmt::format("{0} & pid=$!\nuntil {1} | grep -q . || ! kill -0 $pid; do sleep 0.1; done\n"
                                      "{2}\n{1} | {3}\nwait $pid",
                                      merge, hold_at_insert(db), first, db.client())),
                status);
  CHECK(versions_in(db) == before);
  db.sql(db.product() == Product::postgresql ? "DROP TRIGGER slow ON dim" : "DROP TRIGGER slow");
  check_outcome(db.script(merge), 0, "1 row added, 1 edited");
}

TEST_CASE("A dimension in a table, through libpq and ODBC", "[database][table]") {
  using enum Warehouse::Route;
  const Warehouse db(GENERATE(libpq, psqlodbc, mysql, sqlite));
  INFO(db.database());

  // TENON_SEED is the first seed, and TENON_HISTORIES how many to try.
  SECTION("it ends as a file does after the same random merges") {
    const uint64_t first = from_environment("TENON_SEED", 1);
    for (uint64_t seed = first; seed < first + from_environment("TENON_HISTORIES", kDefaultTableHistories); ++seed) {
      INFO("TENON_SEED=" << seed << " TENON_HISTORIES=1");
      TwinDimensions(db, seed).live();
    }
  }
  SECTION("a table that tenon did not make") { check_existing_table(db); }
  SECTION("a query as the changes") { check_query_as_changes(db); }
  SECTION("as steps of one job") { check_merges_as_steps(db); }
  SECTION("a row that the server refuses") { check_refused_row(db); }
  SECTION("merges take turns") { check_merges_take_turns(db); }
  SECTION("a kill") { check_cut_off(db, "kill -KILL $pid", 137); }
  SECTION("a lost connection") {
    if (db.product() != Product::sqlite) check_cut_off(db, "", 3);
  }
}

TEST_CASE("A dimension in a table with PostgreSQL's own types, through libpq", "[database][table]") {
  const Warehouse db(Warehouse::Route::libpq);
  const std::string id = "0b0e5f0c-1d2a-4c3b-8f4e-5a6b7c8d9e0f";
  db.make("dim", "id uuid, code char(5), valid_from timestamptz, valid_to timestamptz");
  db.sql(
      fmt::format("CREATE UNIQUE INDEX ON dim (id) WHERE valid_to = 'infinity';"
                  "INSERT INTO dim VALUES ('{}', 'ab', '-infinity', 'infinity')",
                  id));
  const std::string flags = "--key id --at 2027-02-01T00:00Z";
  check_outcome(merge_csv(db, "id,code\n" + id + ",ab\n", flags), 0, "1 unchanged");
  check_outcome(merge_csv(db, "id,code\n" + id + ",cd\n", flags), 0, "1 row added, 1 edited");
  CHECK(db.sql("SELECT code::text, isfinite(valid_from), isfinite(valid_to) FROM dim ORDER BY 1") ==
        "ab|f|t\ncd|t|f\n");
  check_outcome(merge_csv(db, "id,code\n0B" + id.substr(2) + ",cd\n", flags), 1, "lower case");

  db.make("dim", "id int, wait interval, valid_from date, valid_to date");
  check_outcome(merge_csv(db, "id,wait\n1,1 day\n", "--key id --at 2027-02-01"), 1, "in the form P1D");
  check_outcome(merge_csv(db, "id,wait\n1,P1D\n", "--key id --at 2027-02-01"), 0, "1 new");
  check_outcome(merge_csv(db, "id,wait\n1,P1D\n", "--key id --at 2027-02-02"), 0, "1 unchanged");

  db.make("dim", "id int, opens time, valid_from date, valid_to date");
  for (const std::string clock : {"09:30", "9:30:00"}) {
    check_outcome(merge_csv(db, "id,opens\n1," + clock + "\n", "--key id --at 2027-02-01"), 1, "in the form 09:30:00");
  }
  check_outcome(merge_csv(db, "id,opens\n1,09:30:00\n", "--key id --at 2027-02-01"), 0, "1 new");
  check_outcome(merge_csv(db, "id,opens\n1,09:30:00\n", "--key id --at 2027-02-02"), 0, "1 unchanged");
}

TEST_CASE("A char column would drop the spaces that end a change, through libpq and ODBC", "[database][table]") {
  const Warehouse db(GENERATE(Warehouse::Route::libpq, Warehouse::Route::mysql));
  db.make("dim", "id char(4), code char(5), valid_from date, valid_to date");
  for (const std::string code : {"ab ", R"("a, ")"}) {
    check_outcome(merge_csv(db, "id,code\nx," + code + "\n", "--key id --at 2027-02-01"), 1, "no spaces at its end");
  }
  check_outcome(merge_csv(db, "id,code\nx ,ab\n", "--key id --at 2027-02-01"), 0, "1 new");
  check_outcome(merge_csv(db, "id,code\nx ,ab\n", "--key id --at 2027-02-02"), 0, "1 unchanged");
}

TEST_CASE("Lists that merge two tables in opposite orders take turns, through libpq and ODBC", "[database][table]") {
  const Warehouse db(GENERATE(Warehouse::Route::libpq, Warehouse::Route::mysql));
  for (const std::string table : {"dim_a", "dim_b"}) db.make(table, "id int, valid_from date, valid_to date");
  db.write("changes.csv", "id\n1\n");
  const auto merge = [&](std::string_view table) {
    return fmt::format(
        "[[step]]\nname = '{0}'\nmerge = {{ dimension = '{0}', dimension_database = '{1}', changes = 'changes.csv', "
        "key = 'id', at = 2027-01-01 }}\n",
        table, db.database());
  };
  const std::string pause = fmt::format("[[step]]\nname = 'pause'\ndatabase = '{}'\nsql = 'SELECT {}(1)'\n",
                                        db.database(), db.product() == Product::mysql ? "sleep" : "pg_sleep");
  db.write("ab.toml", merge("dim_a") + pause + merge("dim_b"));
  db.write("ba.toml", merge("dim_b") + pause + merge("dim_a"));
  check_outcome(db.script("tenon run ab.toml & tenon run ba.toml && wait $!"), 0);
  CHECK(db.sql("SELECT id FROM dim_a UNION ALL SELECT id FROM dim_b") == "1\n1\n");
}

TEST_CASE("A merge stops if MySQL or MariaDB ends its wait for a turn, through ODBC", "[database][table]") {
  const Warehouse db(Warehouse::Route::mysql);
  db.make("dim", "id int, valid_from date, valid_to date");
  db.write("changes.csv", "id\n1\n");
  db.write("kill.sql",
           "SELECT concat('KILL QUERY ', id, ';') FROM information_schema.processlist WHERE state = 'User lock'");
  // The first has its turn once it has taken more from the pipe than that holds.
  check_outcome(db.script(fmt::format(R"(
    merge() {{ tenon merge dim $1 --key id --at 2027-01-01 --dimension-database '{0}'; }}
    {{ echo id; yes 2 | head -2000000
      merge changes.csv >&2 & second=$!
      until {1} <kill.sql | grep KILL >found.sql; do sleep 0.1; done
      {1} <found.sql; wait $second; echo $? >second; }} | merge - && exit $(cat second))",
                                      db.database(), db.client())),
                3);
  CHECK(db.sql("SELECT id FROM dim") == "2\n");
}

TEST_CASE("A dimension in SQLite keeps every digit of a float", "[database][table]") {
  const Warehouse db(Warehouse::Route::sqlite);
  db.make("dim", "id int, share real, city text, valid_from date, valid_to date");
  const std::string rows = "id,share,city\n1,0.30000000000000004,a\n2,0.1,a\n3,,a\n";
  check_outcome(merge_csv(db, rows, "--key id --at 2027-02-01"), 0, "3 new");
  check_outcome(merge_csv(db, rows, "--key id --at 2027-02-02"), 0, "3 unchanged");
  check_outcome(merge_csv(db, "id,city\n1,b\n2,b\n3,b\n", "--key id --at 2027-02-03 --partial"), 0, "3 changed");
  CHECK(db.sql("SELECT share IN (0.1 + 0.2, 0.1) FROM dim WHERE city = 'b' ORDER BY id") == "1\n1\n\n");
}

}  // namespace
}  // namespace tenon::test
