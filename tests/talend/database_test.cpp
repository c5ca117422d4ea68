#include <fmt/format.h>

#include "tests/database/warehouse.hpp"
#include "tests/talend/canvas.hpp"

namespace tenon::test {
namespace {

Canvas::Columns customers() { return {{"id", "Integer", "", {{"key", "true"}}}, {"city"}}; }

/// The settings of a component that uses the connection `tDBConnection_1`.
Canvas::Settings connected(Canvas::Settings more) {
  more.insert(more.end(), {{"USE_EXISTING_CONNECTION", "true"}, {"CONNECTION", "tDBConnection_1"}});
  return more;
}

/// A job with a connection to a server of the tests, whose port and driver come from params.
struct ShopJob : Warehouse, Canvas {
  explicit ShopJob(Route route) : Warehouse(route), prefix(route == Route::mysql ? "mysql" : "postgresql") {
    context = {{"host", "String", "127.0.0.1"}, {"least", "Integer", "2"}, {"not_in", "String", "x' OR '1"}};
    add("tDBConnection_1", {},
        {{"TYPE", prefix},
         {"HOST", "context.host"},
         {"PORT", R"("1")"},
         {"DBNAME", R"("shop")"},
         {"USER", R"("reader")"},
         {"PASS", R"("hunter2")"}});
  }

  /// Imports the job and runs it. Gives what it prints.
  [[nodiscard]] std::string run_on(const Canvas& job, const std::string& flags = "") const {
    const std::string& address = database();
    const auto part = [&](const std::string& before) {
      const size_t start = address.find(before) + before.size();
      return address.substr(start, address.find_first_of(before.ends_with(':') ? "/" : ";", start) - start);
    };
    const std::string params =
        prefix == "mysql" ? fmt::format("--set mysql_port={} --set mysql_driver={}", part("PORT="), part("DRIVER="))
                          : "--set postgresql_port=" + part("127.0.0.1:");
    const Outcome imported = job.import_in(*this);
    INFO(imported.err);
    REQUIRE(imported.status == 0);
    const Outcome ran =
        script(fmt::format("! grep hunter2 job*.toml && MYSQL_PASSWORD=$PASSWORD "
                           "POSTGRESQL_PASSWORD=$PASSWORD tenon run job.toml {} {}",
                           params, flags));
    INFO(ran.err);
    REQUIRE(ran.status == 0);
    return ran.out;
  }

  std::string prefix;
};

TEST_CASE("an imported query binds its variables, and its columns go by position", "[talend][database]") {
  ShopJob job(GENERATE(Warehouse::Route::libpq, Warehouse::Route::mysql));
  job.make("towns", "a int, b varchar(9)");
  job.sql("INSERT INTO towns VALUES (1, 'Oslo'), (2, 'Rome'), (3, 'Bern')");
  job.add(
      "tDBInput_1", {{"id", "Integer"}, {"city"}, {"twice", "Integer"}, {"again", "Integer"}, {"loud"}},
      connected({{"QUERY",
                  R"("SELECT towns.a, b, a + a, a, upper(b) shout -- it's all\n FROM towns WHERE a >= " + context.least
                                  + " AND b <> '" + context.not_in + "' ORDER BY shout")"}}));
  job.add("tLogRow_1").flow("tDBInput_1", "in", "tLogRow_1");
  CHECK(job.run_on(job) == "3|Bern|6|3|BERN\n2|Rome|4|2|ROME\n");
  CHECK(job.run_on(job, "--set not_in=Bern --set least=1") == "1|Oslo|2|1|OSLO\n2|Rome|4|2|ROME\n");
}

TEST_CASE("an imported query that gives one name twice says how to tell them apart", "[talend]") {
  Canvas job;
  job.add("tMysqlInput_1", {{"id"}, {"id1", "String", "", {{"originalDbColumnName", "id"}}}},
          {{"HOST", R"("db")"}, {"PORT", R"("1")"}, {"DBNAME", R"("shop")"}, {"QUERY", R"("SELECT * FROM a, b")"}});
  job.add("tLogRow_1").flow("tMysqlInput_1", "in", "tLogRow_1");
  const Outcome imported = job.import_in(Folder());
  CHECK(imported.status == 1);
  CHECK(imported.err.find(R"(two of its columns are named "id")") != std::string::npos);
  CHECK(imported.err.find("TOML") == std::string::npos);
}

TEST_CASE("imported tables are appended to, replaced or upserted, among their statements", "[talend][database]") {
  ShopJob job(GENERATE(Warehouse::Route::libpq, Warehouse::Route::mysql));
  job.file("tFileInputDelimited_1", "in.csv", customers());
  const auto after = [&](const std::string& on_table, const std::string& on_rows, const std::string& rows) {
    job.make("homes", "id int PRIMARY KEY, city varchar(9)");
    job.sql("INSERT INTO homes VALUES (1, 'Oslo'), (9, 'Graz')");
    job.write("in.csv", rows);
    Canvas load = job.variant();
    load.add("tDBOutput_1", customers(),
             connected({{"TABLE", R"("homes")"}, {"TABLE_ACTION", on_table}, {"DATA_ACTION", on_rows}}));
    load.add("tDBRow_1", {},
             connected({{"QUERY", R"("UPDATE homes SET city = upper(city) WHERE id = " + context.least)"}}));
    load.add("tDBCommit_1").flow("tFileInputDelimited_1", "in", "tDBOutput_1");
    load.trigger("tFileInputDelimited_1", "SUBJOB_OK", "tDBRow_1").trigger("tDBRow_1", "SUBJOB_OK", "tDBCommit_1");
    CHECK(job.run_on(load).empty());
    return job.sql("SELECT * FROM homes ORDER BY id");
  };
  CHECK(after("NONE", "INSERT", "2;Rome\n") == "1|Oslo\n2|ROME\n9|Graz\n");
  CHECK(after("TRUNCATE", "INSERT", "2;Rome\n") == "2|ROME\n");
  CHECK(after("CREATE_IF_NOT_EXISTS", "INSERT_OR_UPDATE", "1;Nice\n2;Rome\n1;Bern\n") == "1|Bern\n2|ROME\n9|Graz\n");
  CHECK(after("DROP_IF_EXISTS_AND_CREATE", "UPDATE_OR_INSERT", "1;Bern\n1;Nice\n") == "1|Nice\n");
}

TEST_CASE("a lookup that is reloaded at each row asks for the keys of many", "[talend][database]") {
  ShopJob job(Warehouse::Route::libpq);
  job.make("towns", "id int, city text");
  job.sql("INSERT INTO towns VALUES (1, 'Oslo'), (2, 'Rome'), (2, 'Bern'), (NULL, 'None')");
  job.write("in.csv", "2;a\n;b\n7;c\n");
  job.file("tFileInputDelimited_1", "in.csv", customers()).add("tLogRow_1");
  job.map("tMap_1",
          {{"in", customers()}, {"town", customers(), {{"lookupMode", "RELOAD"}, {"matchingMode", "ALL_ROWS"}}}},
          {"out", {{"both", "String", "in.city + town.city"}}},
          ItemBuilder::element("globalMapKeysValues", {{"name", R"("k")"}, {"expression", "in.id"}}));
  job.flow("tFileInputDelimited_1", "in", "tMap_1")
      .flow("tDBInput_1", "town", "tMap_1", {{"lineStyle", "8"}})
      .flow("tMap_1", "out", "tLogRow_1");
  const auto ending = [&](const std::string& end) {
    return job.variant().add(
        "tDBInput_1", customers(),
        connected({{"QUERY", R"("SELECT id, city FROM towns WHERE towns.id=" + globalMap.get("k") + ")" + end + '"'}}));
  };
  CHECK(job.run_on(ending(" ORDER BY city")) == "aBern\naRome\nb\nc\n");
  CHECK_THAT(job.read("job.tMap_1.toml").value(), ContainsSubstring("WHERE towns.id IN (${keys.id}) ORDER BY city"));
  for (const char* end : {" LIMIT 1", " OR id = 1", " + 1"}) {
    ending(end).check_lists(job, "tDBInput_1, QUERY: a reload is translated only");
  }
}

TEST_CASE("an SCD component becomes a merge", "[talend][database]") {
  ShopJob job(GENERATE(Warehouse::Route::libpq, Warehouse::Route::mysql));
  const std::string time = job.prefix == "mysql" ? "datetime" : "timestamp";
  job.make("people", fmt::format("sk int, id int, city varchar(9), mail varchar(9), since {0}, till {0}, n int", time));
  job.file("tFileInputDelimited_1", "in.csv", {{"id", "Integer"}, {"city"}, {"mail"}, {"unused"}});
  job.add("tDBSCD_1", {},
          connected({{"TABLE", R"("people")"},
                     {"SURROGATE_KEY", "sk"},
                     {"SK_CREATION", "TABLE_MAX"},
                     {"USE_L1", "true"},
                     {"USE_L2", "true"},
                     {"L2_STARTDATE_FIELD", "since"},
                     {"L2_ENDDATE_FIELD", "till"},
                     {"USE_L2_VERSION", "true"},
                     {"L2_VERSION_FIELD", "n"}}),
          {{"SOURCE_KEYS", {{"NAME", "id"}}}, {"L1_FIELDS", {{"NAME", "mail"}}}, {"L2_FIELDS", {{"NAME", "city"}}}});
  job.flow("tFileInputDelimited_1", "in", "tDBSCD_1");
  job.write("in.csv", "1;Oslo;a;x\n2;Rome;b;x\n");
  CHECK(job.run_on(job, "--now 2026-01-01T08:00:00.5Z").empty());
  job.write("in.csv", "1;Bern;c;x\n2;Rome;b;y\n");
  CHECK(job.run_on(job, "--now 2026-01-02T08:00:00Z").empty());
  CHECK(job.sql(
            "SELECT sk, id, city, mail, extract(day FROM since), extract(day FROM till), n FROM people ORDER BY sk") ==
        "1|1|Oslo|c|1|2|1\n2|2|Rome|b|1||1\n3|1|Bern|c|2||2\n");
}

TEST_CASE("no variable becomes SQL, and no password is written", "[talend]") {
  const Folder folder;
  Canvas job;
  job.context = {{"t", "String", "towns"}, {"mdp", "String", "hunter2"}, {"url", "String", "jdbc:x://u:hunter2@h"}};
  const auto with_sql = [&](const std::string& java) {
    return job.variant().add("tOracleRow_1", {}, {{"QUERY", java}, {"PASS", "context.mdp"}});
  };
  for (const char* java :
       {R"("DELETE FROM " + context.t)", R"("DELETE FROM \"" + context.t + "\".a")",
        R"("DELETE FROM a WHERE b = " + context.t)", R"("DELETE FROM a WHERE b LIKE '" + context.t + "%'")",
        R"("DELETE FROM a -- " + context.t)", R"("DELETE FROM a WHERE b = DATE '" + context.t + "'")"}) {
    INFO(java);
    with_sql(java).check_lists(folder, "tOracleRow_1, QUERY: context.t is joined into the SQL");
  }
  const std::pair<const char*, int> secrets[] = {
      {R"("ALTER USER a IDENTIFIED BY hunter2")", 1},
      {R"("CREATE USER a PASSWORD 'hunter2'")", 1},
      {R"("UPDATE a SET b = '" + context.mdp + "', c = '" + context.url + "'")", 0}};
  for (const auto& [java, status] : secrets) {
    const Outcome imported = with_sql(java).import_in(folder);
    CHECK(imported.status == status);
    CHECK((imported.err + folder.read("job.toml").value()).find("hunter2") == std::string::npos);
  }
}

TEST_CASE("a write to a table that tenon cannot make is listed", "[talend]") {
  const Folder folder;
  const auto loading = [](const std::string& writer, const std::string& action) {
    Canvas job;
    job.file("tFileInputDelimited_1", "in.csv", customers()).flow("tFileInputDelimited_1", "in", writer);
    return job.add(writer, customers(), {{"TABLE", R"("t")"}, {"DATA_ACTION", action}});
  };
  loading("tOracleOutput_1", "INSERT").check_lists(folder, "tOracleOutput_1: tenon writes only to");
  loading("tMysqlOutput_1", "DELETE").check_lists(folder, "tMysqlOutput_1, DATA_ACTION: tenon appends, replaces");
}

}  // namespace
}  // namespace tenon::test
