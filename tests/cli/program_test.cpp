#include "tenon/job.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/json.hpp"
#include "tests/support/shell.hpp"

namespace tenon::test {
namespace {

constexpr const char* kOrders = "id,item,count,day\n1,pen,2,2027-01-05\n2,ink,10,2027-02-01\n3,cap,1,2027-02-01\n";

/// A folder with orders, their items and dated prices.
struct Shop : Folder {
  Shop() {
    write("orders.csv", kOrders);
    write("items.csv", "code,colour\npen,red\nink,blue\n");
    write("prices.csv", "item,price,since,until\npen,1.50,2027-01-01,\nink,4,,2027-02-01\nink,5,2027-02-01,\n");
    write("jobs/copy.toml", "[main]\npath = '../${file}'\n[[output]]\nname = 'copy'\npath = 'out/${env.TARGET}'\n");
  }

  /// The standard output of a command that must succeed.
  [[nodiscard]] std::string output_of(const std::string& command) const {
    const Outcome outcome = shell(*this, command);
    INFO(command << '\n' << outcome.err);
    REQUIRE(outcome.status == 0);
    return outcome.out;
  }

  void check_fails(const std::string& command, int status, const std::string& message) const {
    const Outcome outcome = shell(*this, command);
    INFO(command);
    CHECK(outcome.status == status);
    CHECK_THAT(outcome.err, ContainsSubstring(message));
  }
};

std::string join_items(const std::string& flags) { return "tenon join orders.csv items.csv --key item=code " + flags; }

TEST_CASE("join writes rows to standard output and its ledger to standard error", "[cli]") {
  const Shop shop;
  const Outcome outcome = shell(shop, join_items(""));
  CHECK(outcome.out ==
        "id,item,count,day,colour\n1,pen,2,2027-01-05,red\n2,ink,10,2027-02-01,blue\n3,cap,1,2027-02-01,\n");
  CHECK_THAT(outcome.err, ContainsSubstring("main: 3 rows read (3 delivered)"));
  CHECK(shell(shop, join_items("--quiet")).err.empty());
}

TEST_CASE("store build and merge hold a dialect to the rules of a job", "[cli]") {
  const Shop shop;
  const std::string command =
      GENERATE("tenon store build items.csv s -k code", "tenon merge s items.csv -k code --at 1 --create");
  shop.check_fails(command + " --delimiter '\"'", 2, "delimiter and quote must differ");
  shop.check_fails(command + " --header false", 2, "--header false needs --names");
}

TEST_CASE("join with a rejects file is an inner join", "[cli]") {
  const Shop shop;
  CHECK(shop.output_of(join_items("--select id --select colour -o out.csv --rejects rest.csv")).empty());
  CHECK(shop.read("out.csv").value() == "id,colour\n1,red\n2,blue\n");
  CHECK(shop.read("rest.csv").value() ==
        "id,item,count,day,_line,_lookup,_reason\n3,cap,1,2027-02-01,4,lookup,no_key\n");
}

TEST_CASE("join types the columns of whichever input has them, even a pipe", "[cli]") {
  const Shop shop;
  const std::string flags =
      " prices.csv --key item --at day --from since --until until --type count=int --type price=decimal"
      " --select id --select 'count * price as total' --where 'price != null'";
  const std::string totals = "id,total\n1,3.00\n2,50\n";
  CHECK(shop.output_of("tenon join orders.csv" + flags) == totals);
  CHECK(shop.output_of("cat orders.csv | tenon join -" + flags) == totals);
  CHECK(shop.output_of("cat orders.csv | tenon join /dev/stdin" + flags) == totals);
  CHECK(shop.output_of("tenon join orders.csv" + flags + " --print-job > job.toml && tenon run job.toml") == totals);
}

TEST_CASE("a dialect flag can be for one file", "[cli]") {
  const Shop shop;
  shop.write("items.csv", "pen:red\nink:NA\n");
  CHECK(shop.output_of(join_items("--null NA --lookup-delimiter : --lookup-header false --lookup-names code,colour"
                                  " --output-delimiter tab --select id --select colour")) ==
        "id\tcolour\n1\tred\n2\t\n3\t\n");
}

TEST_CASE("run reads paths from the folder of the job, with params and the environment", "[cli]") {
  const Shop shop;
  CHECK(shop.output_of("TARGET=a.csv tenon run --set file=orders.csv jobs/copy.toml --ledger logs/l.json").empty());
  CHECK(shop.read("jobs/out/a.csv").value() == kOrders);
  const std::string ledger = shop.read("logs/l.json").value();
  CHECK(json_at(ledger, "status") == "\"ok\"");
  CHECK(json_at(ledger, "outputs.copy.rows") == "3");
}

TEST_CASE("a param that the job never uses gets a warning, which the ledger holds too", "[cli]") {
  const Shop shop;
  const Outcome outcome =
      shell(shop, join_items("--print-job > job.toml && tenon run job.toml --set pat=1 --quiet --ledger l.json"));
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.err, ContainsSubstring("\"pat\", which the job never uses"));
  CHECK_THAT(json_at(shop.read("l.json").value(), "warnings.0"), ContainsSubstring("which the job never uses"));
  CHECK_THAT(shell(shop, "tenon check job.toml --set pat=1 --json").out, ContainsSubstring("which the job never uses"));

  CHECK(shell(shop, "tenon run missing.toml --ledger l.json --report job.toml").status == 2);
  CHECK_THAT(json_at(shop.read("l.json").value(), "warnings.0"), ContainsSubstring("not an earlier report"));
}

TEST_CASE("the time of a run can be fixed", "[cli]") {
  const std::string flags = "--now 2001-02-03T04:05:06Z --where 'id == \"1\"' --select 'now() as t'";
  CHECK(Shop().output_of(join_items(flags)) == "t\n2001-02-03T04:05:06Z\n");
}

TEST_CASE("a wrong command exits with 2 and the remedy", "[cli]") {
  const Shop shop;
  const Pairs refusals = {
      {"tenon", "a command is needed"},
      {"tenon jion a b", "Did you mean \"join\"?"},
      {"tenon run", "JOB is required"},
      {"tenon run none.toml", "cannot read the job none.toml"},
      {"tenon run jobs", "cannot read the job jobs"},
      {"tenon run jobs/copy.toml --set file", "expected NAME=VALUE"},
      {"tenon run jobs/copy.toml --set postgresql://u:made-up@h/d", "NAME=VALUE, not (an address, which is not shown)"},
      {"tenon run jobs/copy.toml --set 'postgresql://u:made-up@h/d?a=b'", "expected NAME= before the address"},
      {"tenon run jobs/copy.toml --set db 'odbc:PWD=made-up'", "argument (an address, which is not shown)"},
      {"tenon join orders.csv items.csv", "--join cross"},
      {join_items("more.csv"), "unexpected argument \"more.csv\""},
      {join_items("--reject x"), "Did you mean \"--rejects\"?"},
      {join_items("--match frist"), "--match: unknown value \"frist\". Did you mean \"first\"?"},
      {join_items("--at day"), "a range needs both"},
      {join_items("--type color=text"), "Did you mean \"colour\"?"},
      {join_items("--threads 0"), "--threads: expected 1 to"},
      {join_items("--memory lots"), "--memory: expected a size"},
      {join_items("-o out.XLSX"), "which tenon cannot write"},
      {join_items("-o ''"), "--output: this is empty"},
      {join_items("--at sku --from '' --until sku"), "--from: this is empty"},
      {join_items("--ledger ./orders.csv"), "the job uses ./orders.csv already"},
      {join_items("-o new.csv --ledger new.csv"), "the job uses new.csv already"},
  };
  for (const auto& [command, message] : refusals) shop.check_fails(command, 2, message);
  CHECK(shop.read("orders.csv").value() == kOrders);
}

TEST_CASE("the ledger file is written after a failure", "[cli]") {
  const Shop shop;
  shop.check_fails("tenon join orders.csv prices.csv --key item --ledger l.json", 1, "prices.csv");
  CHECK(json_at(shop.read("l.json").value(), "status") == "\"failed\"");
  CHECK(json_at(shop.read("l.json").value(), "lookups.lookup.rows") == "3");

  shop.check_fails("tenon run none.toml --ledger l.json", 2, "none.toml");
  CHECK_THAT(json_at(shop.read("l.json").value(), "error"), ContainsSubstring("none.toml"));
}

TEST_CASE("a failed write exits with 3, not by a signal", "[cli]") {
  const Shop shop;
  std::string rows = "item,note\n";
  while (rows.size() < 2'000'000) rows += "pen,more than a pipe holds\n";
  shop.write("long.csv", rows);
  const std::string join = "tenon join long.csv items.csv --key item=code";
  shop.check_fails("ulimit -f 8; " + join + " -o out.csv", 3, "out.csv");
  CHECK_FALSE(shop.read("out.csv").has_value());
  CHECK(shop.output_of("(" + join + "; echo $? > status) | true; cat status") == "3\n");
  shop.check_fails(join + " > /dev/full", 3, "standard output");
  shop.check_fails(join + " --ledger orders.csv/l.json", 3, "cannot write the ledger");
}

TEST_CASE("a message cannot steer the terminal", "[cli]") {
  CHECK_THAT(shell(Folder(), "tenon run 'a\x1b[2J\xC2\x9B.toml'").err, ContainsSubstring("a\\x1b[2J\\u009b.toml"));
}

TEST_CASE("help shows examples as they are to be typed", "[cli]") {
  const Shop shop;
  CHECK_THAT(shop.output_of("tenon --help"), ContainsSubstring("Run a job file"));
  CHECK_THAT(shop.output_of("tenon join --help"), ContainsSubstring("\n    tenon join orders.csv customers.csv --key"));
  CHECK_THAT(shop.output_of("tenon --version"), ContainsSubstring("tenon 0."));
}

TEST_CASE("a command with no job file says which flag stands for a setting", "[cli]") {
  const Shop shop;
  shop.check_fails(join_items("--select 'count * 2 as double'"), 2, "--type COLUMN=TYPE");
  shop.check_fails(join_items("--type day=int"), 1, "--print-job");
  shop.write("items.csv", "code,colour\npen\nink,blue\n");
  shop.check_fails(join_items(""), 1, "--skip-malformed");
  shop.check_fails("tenon store build items.csv s --key code", 1, "--skip-malformed");
  CHECK(shop.output_of(join_items("--skip-malformed --join inner --select id")) == "id\n2\n");
}

}  // namespace
}  // namespace tenon::test
