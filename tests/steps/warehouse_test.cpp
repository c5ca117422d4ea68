#include <fmt/format.h>

#include <set>

#include "tests/database/server.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/shell.hpp"

namespace tenon::test {
namespace {

constexpr std::string_view kAfterThreeNights = R"(-1,,unknown,,,,false,
1,C1,Oslo,c1@example.org,,2027-03-02,false,2027-03-03
2,C2,Rome,c2@example.com,,,false,2027-03-01
3,C3,Graz,c3@example.com,,,false,2027-03-02
4,C1,Bern,c1@example.org,2027-03-02,,false,2027-03-03
1,SAW,Saw,tools,,,2027-03-01
2,CLAMP,Clamp,fixings,,,2027-03-03
3,PLANE,Plane,tools,,,2027-03-02
4,GLUE,Glue,fixings,,,2027-03-03
1,2027-03-01,1,1,40.00
2,2027-03-01,3,2,11.50
3,2027-03-01,-1,1,40.00
4,2027-03-01,1,3,115.00
5,2027-03-02,4,2,12.00
6,2027-03-02,2,4,5.00
7,2027-03-03,3,1,42.00
4,2027-03-01,C1,PLANE,100.00,GBP,5,product,no_key
6,2027-03-02,C2,GLUE,5.00,EUR,4,product,no_key
)";

/// A copy of examples/warehouse, before its first night.
class StarSchema : public Folder {
 public:
  /// `show` is a command that prints the rows of the dimensions and the facts.
  StarSchema(std::string params, std::string show) : params_(std::move(params)), show_(std::move(show)) {
    const std::string example = source_folder() / "examples/warehouse";
    REQUIRE(shell(*this, fmt::format("cp -r '{}'/* . && rm -rf out && cp -r start out", example)).status == 0);
  }

  /// `before` goes before the command, as its environment may.
  [[nodiscard]] Outcome night(int day, std::string_view command = "run", std::string_view before = "") const {
    return shell(
        *this,
        fmt::format("{} tenon {} night.toml -q --memory 64MiB --temp . --set day=2027-03-0{} --set yesterday={} {}",
                    before, command, day, day == 1 ? "2027-02-28" : fmt::format("2027-03-0{}", day - 1), params_));
  }

  void must(int day, std::string_view command = "run") const {
    const Outcome outcome = night(day, command);
    INFO(command << ", night " << day << ": " << outcome.out << outcome.err);
    REQUIRE(outcome.status == 0);
  }

  [[nodiscard]] std::string rows() const { return shell(*this, show_ + "; tail -qn +2 out/rejects/*").out; }

  /// Each night is checked, then fails in its last job, and then is run twice.
  void check_three_nights() const {
    for (const int day : {1, 2, 3}) {
      const std::string before = rows();
      must(day, "check");
      CHECK(night(day, "run", "echo EUR,never,1 >> in/rates.csv;").status == 1);
      CHECK(rows() == before);
      REQUIRE(shell(*this, "sed -i /never/d in/rates.csv").status == 0);
      must(day);
      must(day);
    }
    CHECK(rows() == kAfterThreeNights);
  }

 private:
  std::string params_;
  std::string show_;
};

TEST_CASE("the warehouse example loads three nights into files", "[steps][examples]") {
  StarSchema("", "tail -qn +2 out/customers.csv out/products.csv out/sales/*").check_three_nights();
}

TEST_CASE("the warehouse example loads three nights into PostgreSQL", "[steps][database]") {
  if (!has_module("postgres")) skip("this build has no libpq");
  const Server server(Server::Product::postgresql);
  const auto query = [&](std::string_view sql) {
    return fmt::format(R"({} -F, -c "SET datestyle = iso" -c "{}")", server.client(), sql);
  };
  const std::string address = server.uri();
  const StarSchema star(
      fmt::format("--set warehouse=postgresql://admin{} --set customers=customers --set products=products",
                  address.substr(address.find('@'))),
      query("SELECT customer_key, customer_id, city, email, valid_from, valid_to, inferred::text, changed_at FROM "
            "customers ORDER BY 1; "
            "TABLE products ORDER BY 1; TABLE sales ORDER BY 1"));
  const auto start_over = [&] {
    server.run("DROP TABLE IF EXISTS daily_totals, sales, products, customers;" + star.read("schema.sql").value());
    REQUIRE(shell(star, "rm -r out && cp -r start out").status == 0);
  };

  start_over();
  star.check_three_nights();
  CHECK(shell(star, query("TABLE daily_totals ORDER BY 1")).out ==
        "2027-03-01,206.50,2027-03-03\n2027-03-02,17.00,2027-03-03\n2027-03-03,42.00,2027-03-03\n");

  // The first night is killed, or fails, at each of its links, renames and syncs in turn.
  start_over();
  star.must(1);
  const std::string after = star.rows();
  std::set<std::string> states;
  for (const std::string fault : {"name {} shell", "sync {} shell", "name {} once"}) {
    for (size_t nth = 1;; ++nth) {
      start_over();
      const Outcome outcome = star.night(
          1, "run",
          fmt::format("TENON_FAULT='{}' TENON_FAULT_SHELL='kill -KILL $PPID' TENON_FAULT_MARK=reached "
                      "ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 LD_PRELOAD=$(command -v tenon)_faults.so",
                      fmt::format(fmt::runtime(fault), nth)));
      if (!std::filesystem::remove(star.path() / "reached")) break;
      const std::string counts = shell(star, query("SELECT (SELECT count(*) FROM customers), count(*) FROM sales")).out;
      states.insert(counts + (star.read("out/rejects/2027-03-01.csv") ? "new file" : "no file"));
      star.must(1);
      REQUIRE(star.rows() == after);
    }
  }
  CHECK(states == std::set<std::string>{"1,0\nno file", "4,3\nno file", "4,3\nnew file"});

  start_over();
  const Outcome late =
      star.night(1, "run",
                 "TENON_FAULT='sync 3 from' "
                 "ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 LD_PRELOAD=$(command -v tenon)_faults.so");
  CHECK(late.status == 3);
  CHECK_THAT(late.err, ContainsSubstring("The databases have committed, but the files were not replaced"));
}

TEST_CASE("check runs no SQL that MySQL would commit, through ODBC", "[steps][database]") {
  if (!has_module("odbc")) skip("this build has no ODBC");
  const Server server(Server::Product::mysql);
  server.run("CREATE TABLE kept (n int); INSERT INTO kept VALUES (1); GRANT ALL ON shop.* TO reader;");
  const Folder folder;
  folder.write("password", kPassword);
  const auto rows_after = [&](std::string_view command, std::string_view sql, int status) {
    folder.write("list.toml",
                 fmt::format("[[step]]\nname = 'clear'\ndatabase = '{}'\nsql = '{}'\n", server.odbc(), sql));
    const Outcome outcome =
        shell(folder, fmt::format("PASSWORD=$(cat password) LSAN_OPTIONS=detect_leaks=0 tenon {} list.toml", command));
    INFO(outcome.err);
    CHECK(outcome.status == status);
    return shell(folder, "echo 'SELECT count(*) FROM kept' | " + server.client()).out;
  };
  CHECK(rows_after("check", "DELETE FROM kept", 0) == "1\n");
  CHECK(rows_after("check", "TRUNCATE kept", 2) == "1\n");
  CHECK(rows_after("run", "TRUNCATE kept", 0) == "0\n");
}

}  // namespace
}  // namespace tenon::test
