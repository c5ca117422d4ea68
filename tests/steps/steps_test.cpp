#include <fmt/format.h>

#include <sstream>

#include "tenon/tenon.hpp"
#include "tests/cases/case_file.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/json.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/shell.hpp"

namespace tenon::test {
namespace {

constexpr std::string_view kStepFunctions = R"(
copy() {
  printf '[main]\npath = "%s"\n[[output]]\nname = "out"\npath = "%s"\n%s\n' "$2" "$3" "$4" > "$1.toml"
  printf '[[step]]\nname = "%s"\njob = "%s.toml"\n' "$1" "$1" >> list.toml
}
merge() { printf '[[step]]\nname = "%s"\nmerge = { key = "id", %s }\n' "$1" "$2" >> list.toml; }
night() { tenon "$@" list.toml -q || echo "exit $?"; }
)";

std::vector<Case> step_cases() { return parse_cases(read_file(source_folder() / "tests/steps/steps.cases").value()); }

/// Has the files that all the cases share.
struct Night : Folder {
  Night() {
    const std::vector<Case> cases = step_cases();
    for (const auto& [name, bytes] : cases.front().sections) write(name, bytes);
  }
};

TEST_CASE("steps do as each case says", "[steps]") {
  for (const Case& each : step_cases()) {
    const Folder folder;
    for (const auto& [name, bytes] : each.sections) folder.write(name, bytes);
    const Outcome outcome = shell(folder, fmt::format("{}{}true", kStepFunctions, each.sections.at("run")));
    INFO(each.name << '\n' << outcome.err);
    CHECK(outcome.out == each.sections.at("prints"));
    std::istringstream lines(folder.read("says").value_or(""));
    for (std::string line; std::getline(lines, line);) CHECK_THAT(outcome.err, ContainsSubstring(line));
  }
}

TEST_CASE("one ledger and one report cover the steps", "[steps]") {
  const Night night;
  const std::string command = "tenon run night.toml --ledger ledger.json --report report.html";
  REQUIRE(shell(night, "echo 12,9,2027-02-01 >> orders.csv; " + command).status == 1);
  std::string ledger = night.read("ledger.json").value();
  CHECK(json_at(ledger, "status") == R"("failed")");
  CHECK(json_at(ledger, "steps.facts.status") == R"("failed")");
  CHECK_THAT(night.read("report.html").value(), ContainsSubstring("not updated") && ContainsSubstring("not written"));

  REQUIRE(shell(night, "sed -i '$d' orders.csv; " + command).status == 0);
  ledger = night.read("ledger.json").value();
  CHECK(json_at(ledger, "job") == R"("night.toml")");
  CHECK(json_at(ledger, "steps.customers.changes.changed") == "1");
  CHECK(json_at(ledger, "steps.facts.job") == R"("facts.toml")");
  CHECK(json_at(ledger, "steps.facts.main.delivered") == "2");
  CHECK_THAT(night.read("report.html").value(), ContainsSubstring("Step 1: customers") &&
                                                    ContainsSubstring("Step 2: facts") &&
                                                    !ContainsSubstring("not updated"));
  CHECK(json_at(shell(night, "tenon check night.toml --json").out, "steps.facts.outputs.facts.rows") == "2");
}

TEST_CASE("the ledger and the report give the job, its start and its params, less secrets", "[steps]") {
  const Night night;
  night.write("job.toml", R"([params]
day = 2027-02-01
api_token = "hush1"
source = "postgresql://me:hush2@127.0.0.1/shop"
word = "hush3"
[main]
database = "odbc:DRIVER=/absent;PWD=${word}"
query = "SELECT 1"
[[output]]
name = "out"
path = "-"
)");
  night.write("list.toml", "[[step]]\nname = 'only'\njob = 'job.toml'\n");
  const std::string job = GENERATE("job.toml", "list.toml");
  const Outcome outcome =
      shell(night, fmt::format("date -u +%FT%TZ; tenon run {} --ledger ledger.json --report report.html", job));
  const std::string ledger = night.read("ledger.json").value();
  const std::string report = night.read("report.html").value();
  CHECK(json_at(ledger, "job") == fmt::format(R"("{}")", job));
  CHECK(json_at(ledger, "started").substr(1) >= outcome.out);
  const std::string params = job == "job.toml" ? "params" : "steps.only.params";
  CHECK(json_at(ledger, params) == R"({"api_token":"***","day":"2027-02-01","source":"***","word":"***"})");
  CHECK_THAT(report, ContainsSubstring("2027-02-01") && ContainsSubstring("started"));
  CHECK_THAT(ledger + report, !ContainsSubstring("hush"));
}

TEST_CASE("a program loads steps, adds its own and runs them", "[steps]") {
  const Night night;
  StepList list = load_steps(night.path() / "night.toml", {{"day", "2027-01-20"}});
  const auto table = std::make_shared<Table>();
  list.steps.push_back({"keys", Job{.folder = night.path(),
                                    .main = {.name = "facts", .paths = {"facts-*.csv"}},
                                    .outputs = {{.name = "keys", .columns = {"sk"}, .sink = table}}}});
  CHECK(check(list).count(Severity::stop) == 0);
  CHECK(explain(list, {}, {.where = R"(sk == "2")", .step = "keys"}).line == 3);
  CHECK(table->size() == 0);

  Ledger ledger;
  std::stop_source stop;
  const auto stop_at_last = [&](const Progress& progress) {
    if (progress.phase == "keys: join") stop.request_stop();
  };
  CHECK_THROWS_AS(run(list, {.on_progress = stop_at_last, .stop = stop.get_token()}, ledger), Cancelled);
  CHECK_FALSE(night.read("facts-2027-01-20.csv"));

  run(list, {}, ledger);
  CHECK(table->size() == 2);
  CHECK(ledger.steps.at(0).merge.value().counts.added_rows == 1);
  CHECK(night.read("facts-2027-01-20.csv") == "order,sk\n10,1\n11,2\n");
}

TEST_CASE("a step reads the Parquet that an earlier one wrote", "[steps]") {
  if (!has_module("parquet")) skip("this build has no Parquet");
  const Night night;
  const Outcome outcome = shell(night, fmt::format("{}{}", kStepFunctions, R"(
copy a more.csv '${temp}/a.parquet'
copy b '${temp}/a.parquet' b.parquet
copy c b.parquet -
night run --memory 128MiB)"));
  INFO(outcome.err);
  CHECK(outcome.out == night.read("more.csv"));
}

TEST_CASE("the cap holds for many steps, each of which would pass it alone", "[steps][memory]") {
  const Folder folder;
  const Outcome outcome = shell(folder, fmt::format(R"({}
awk 'BEGIN {{ print "id,v"; for (i = 0; i < {}; i++) printf "%d,%0200d\n", i, i }}' > 0.csv
merge first 'dimension = "s", changes = "0.csv", at = 2027-01-01, create = true'
merge second 'dimension = "d.csv", changes = "0.csv", at = 2027-01-01, create = true'
for n in 1 2 3; do
  copy join$n $((n - 1)).csv $n.csv 'columns = ["main.id", "l.v"]
[[lookup]]
name = "l"
path = "d.csv"
key = {{ id = "main.id" }}'
done
echo id > none.csv
for n in $(seq 200); do copy small$n none.csv small/$n.csv.gz; done
night run --memory 64MiB --threads 4 --ledger ledger.json
cmp 0.csv 3.csv)",
                                                    kStepFunctions, kSanitized ? 30'000 : 350'000));
  INFO(outcome.err);
  CHECK(outcome.out.empty());
  CHECK(outcome.status == 0);
  if (!kSanitized) CHECK(std::stol(json_at(folder.read("ledger.json").value(), "peak_memory")) <= 64L << 20);
}

}  // namespace
}  // namespace tenon::test
