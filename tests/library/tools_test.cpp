#include "tests/library/tables.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace tenon::test {
namespace {

TEST_CASE("check and explain work on rows in memory, and give a sink nothing", "[library]") {
  const auto lookup = numbered("name", 3);
  lookup->add({"1", "again"});
  const auto out = std::make_shared<Table>();
  Job job = join_job(numbered("order", 5), lookup, out);

  const Audit audit = check(job);
  REQUIRE(audit.count(Severity::stop) == 1);
  CHECK(audit.findings.front().kind == FindingKind::ambiguous_probes);
  CHECK(audit.ledger.main.read == 5);
  CHECK(audit.ledger.peak_memory > 0);

  job.lookups.front().match = Match::last;
  const Explanation explanation = explain(job, {}, {.line = 2});
  CHECK(explanation.lookups.at(0).probes.at(0).rows.size() == 2);
  CHECK(explanation.joined.at(0).outputs.at(0).cells.back().second == "again");
  CHECK(explanation.ledger.peak_memory > 0);
  CHECK(out->columns().empty());

  job.lookups.front().source.name = "m";
  CHECK_THROWS_AS(check(job), JobError);
  CHECK_THROWS_AS(explain(job, {}, {.line = 2}), JobError);
}

TEST_CASE("merge takes its changes from memory", "[library]") {
  const Folder folder;
  const std::string file = folder.path() / "d.csv";
  MergeSpec spec{.output = file, .key = {"id"}, .at = "2027-01-01", .create = true};
  Ledger ledger;
  CHECK_THROWS_AS(merge(spec, {}, ledger), JobError);
  spec.dimension.paths = {file};
  spec.changes.rows = std::make_shared<Table>(Table({"id", "tier"}, {{"1", "gold"}}));
  CHECK(merge(spec, {}, ledger).effects[Effect::opened] == 1);

  spec.at = "2027-02-01";
  spec.changes.rows = std::make_shared<Table>(Table({"id", "tier"}, {{"1", "silver"}}));
  CHECK(merge(spec, {}, ledger).effects[Effect::changed] == 1);
  CHECK(folder.read("d.csv") == "id,tier,valid_from,valid_to\n1,gold,2027-01-01,2027-02-01\n1,silver,2027-02-01,\n");

  spec.changes.rows = std::make_shared<Table>(Table({"id", "tire"}));
  CHECK_THROWS_WITH(merge(spec, {}, ledger), ContainsSubstring("changes lacks the dimension's column"));
  spec.max_closed.amount = 101;
  CHECK_THROWS_WITH(merge(spec, {}, ledger), ContainsSubstring("from 0% to 100%"));
  spec.dimension.where = "id != null";
  CHECK_THROWS_WITH(merge(spec, {}, ledger), ContainsSubstring("leave out its `where`"));
}

TEST_CASE("explain applies `where` to a source that is itself a store", "[library]") {
  const Folder folder;
  folder.write("rows.csv", "id,name\n0,a\n3,b\n");
  REQUIRE(shell(folder, "tenon store build rows.csv source -k id").status == 0);
  Job job = join_job(numbered("order", 1), nullptr, std::make_shared<Table>());
  job.folder = folder.path();
  job.lookups.front().source = {.name = "l", .paths = {"source"}, .store = "copy", .where = "1 / (int(l.id) - 3) < 9"};
  CHECK_THROWS_AS(explain(job, {}, {.line = 1}), DataError);
}

TEST_CASE("explain reads one generation of a store, though another is built meanwhile", "[library]") {
  const Folder folder;
  const auto build = [&](std::string_view rows) {
    folder.write("rows.csv", rows);
    REQUIRE(shell(folder, "tenon store build rows.csv kept -k id").status == 0);
  };
  build("id,name\n0,old\n");
  Job job = join_job(numbered("order", 1), nullptr, std::make_shared<Table>());
  job.lookups.front().source.store = folder.path() / "kept";
  bool rebuilt = false;
  const auto rebuild = [&](const Progress& progress) {
    if (progress.phase == "join" && !std::exchange(rebuilt, true)) build("id,name\n0,new\n");
  };

  const Explanation explanation = explain(job, {.threads = 1, .on_progress = rebuild}, {.line = 1});
  REQUIRE(rebuilt);
  CHECK(explanation.joined.at(0).outputs.at(0).cells.back().second == "old");
  CHECK(explanation.lookups.at(0).probes.at(0).rows.at(0).cells.front() == "old");
}

}  // namespace
}  // namespace tenon::test
