#include <future>

#include "tests/library/tables.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace tenon::test {
namespace {

/// For each probe, the last cell of each of its rows, or why it has none.
std::string outline(const Answers& answers) {
  std::string text;
  for (const Answers::Answer& answer : answers.probes) {
    text += to_string(answer.miss);
    for (size_t row = answer.first; row < answer.first + answer.count; ++row) {
      text += answers.rows.cell(row, answers.rows.columns().size() - 1);
    }
    text += ' ';
  }
  return text;
}

Snapshot build(const Folder& folder, std::string_view rows, const std::string& flags) {
  folder.write("rows.csv", rows);
  REQUIRE(shell(folder, "tenon store build rows.csv kept " + flags).status == 0);
  return Snapshot(folder.path() / "kept");
}

TEST_CASE("an address is no folder for a snapshot or for scratch, and is not shown", "[library]") {
  const std::string address = "postgresql://etl:made-up@localhost/dwh";
  CHECK_THROWS_WITH(Snapshot(address), ContainsSubstring("this is an address") && !ContainsSubstring("made-up"));
  const Job job = join_job(numbered("order", 1), numbered("name", 1), std::make_shared<Table>());
  Ledger ledger;
  CHECK_THROWS_WITH(run(job, {.temp = address}, ledger),
                    ContainsSubstring("temp: this is an address") && !ContainsSubstring("made-up"));
}

TEST_CASE("a snapshot answers probes by the rules of a lookup", "[library]") {
  const Folder folder;
  const Snapshot store =
      build(folder, "id,k,v\n1,x,a\n2,x,b\n01,X,c\n", "-k id -k k --type id=int --compare ignore_case");
  CHECK(store.size() == 3);
  CHECK(store.key_columns() == std::vector<std::string>{"id", "k"});
  CHECK_FALSE(store.has_range());

  const Table probes({"", ""}, {{"1.0", " x"}, {"3", "x"}, {"", "x"}, {"2", "X"}});
  CHECK(outline(store.probe(probes)) == "ac no_key null_key b ");
  CHECK(outline(store.probe(probes, Match::last)) == "c no_key null_key b ");
  CHECK(store.probe(probes).rows.columns() == store.columns());
  CHECK(store.probe(Table({"id", "k"})).probes.empty());
  CHECK_THROWS_AS(store.probe(probes, Match::one), DataError);
  CHECK_THROWS_AS(store.probe(Table({"id", "k"}, {{"one", "x"}})), DataError);
  CHECK_THROWS_WITH(store.probe(Table({"id"})), ContainsSubstring("needs 2"));
  CHECK_THROWS_AS(Snapshot(folder.path()), JobError);
}

TEST_CASE("a snapshot answers ranges", "[library]") {
  const Folder folder;
  const std::string types = GENERATE("", " --type from=date --type to=date");
  const Snapshot store = build(folder, "id,from,to,v\n1,2027-01-01,2027-01-31,a\n1,2027-03-01,,b\n",
                               "-k id --from from --through to" + types);
  const Table probes({"id", "at"},
                     {{"1", "2026-01-01"}, {"1", "2027-01-31 23:00:00"}, {"1", "2027-02-01"}, {"1", "2030-01-01"}});
  CHECK(outline(store.probe(probes)) == "before_first a gap b ");
}

TEST_CASE("a store's columns may have any names", "[library]") {
  const Folder folder;
  const Snapshot store = build(folder, "a key,_row,_miss\n1,2,x\n", "-k 'a key'");
  CHECK(outline(store.probe(Table({"id"}, {{"1"}, {"2"}}))) == "x no_key ");
}

TEST_CASE("a snapshot outlasts a rebuild, and serves threads and jobs", "[library]") {
  const Folder folder;
  const Snapshot old = build(folder, "id,v\n0,old\n", "-k id");
  const Snapshot fresh = build(folder, "id,v\n0,newer\n", "-k id");
  const auto ask = [](const Snapshot& store) { return outline(store.probe(Table({"id"}, {{"0"}}))); };
  auto first = std::async(std::launch::async, ask, old);
  auto second = std::async(std::launch::async, ask, old);
  CHECK(ask(fresh) == "newer ");
  CHECK(first.get() == "old ");
  CHECK(second.get() == "old ");

  const auto out = std::make_shared<Table>();
  Job job = join_job(numbered("a", 1), nullptr, out);
  job.lookups[0].source = old.source("l");
  Ledger ledger;
  run(job, {}, ledger);
  CHECK(show(*out) == "id|a|v|\n0|a0|old|");
}

}  // namespace
}  // namespace tenon::test
