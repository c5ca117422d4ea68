#include <fmt/format.h>

#include <string>
#include <string_view>

#include "tests/support/catch.hpp"
#include "tests/support/json.hpp"
#include "tests/support/shell.hpp"

namespace tenon::test {
namespace {

constexpr std::string_view kByKey = "path = 'l.csv'\nkey = { k = 'm.k' }\n";
constexpr std::string_view kHistory =
    "k,f,t,v\n"
    "a,2020-01-01,2021-01-01,1\n"
    "a,2020-06-01,9999-12-31,2\n"
    "a,2022-01-01,,3\n";

struct Case : Folder {
  Case(std::string_view main, std::string_view lookup, std::string_view settings, std::string_view output = "") {
    write("m.csv", main);
    write("l.csv", lookup);
    set(settings, output);
  }

  void set(std::string_view settings, std::string_view output = "") const {
    write("job.toml", fmt::format("[main]\nname = 'm'\npath = 'm.csv'\n[[lookup]]\nname = 'l'\n{}\n"
                                  "[[output]]\nname = 'out'\npath = 'out/out.csv'\n{}\n",
                                  settings, output));
  }
  [[nodiscard]] Outcome check(std::string_view flags = "") const {
    return shell(*this, fmt::format("tenon check job.toml {}", flags));
  }
  /// Requires that `run` then exits as `check` did.
  [[nodiscard]] Outcome check_like_run(int status) const {
    Outcome outcome = check();
    INFO(outcome.out << outcome.err);
    REQUIRE(outcome.status == status);
    REQUIRE(!std::filesystem::exists(path() / "out"));
    REQUIRE(shell(*this, "tenon run job.toml; s=$?; rm -rf out; exit $s").status == status);
    return outcome;
  }
};

std::string by_key(std::string_view more) { return fmt::format("{}{}", kByKey, more); }
std::string by_range(std::string_view end) {
  return by_key(fmt::format("range = {{ at = 'm.at', from = 'f', {} = 't' }}\n", end));
}

void has(const std::string& text, std::string_view part) {
  INFO(text << "\nshould hold: " << part);
  CHECK(text.find(part) != std::string::npos);
}

TEST_CASE("check names a condition that is left as a nested loop", "[audit]") {
  const Case job("k\nab\n", "k\na\n", "path = 'l.csv'\ncondition = 'starts_with(m.k, l.k)'");
  has(job.check_like_run(0).out, "lookup l: 1 probe testing the condition row by row, as a nested loop: starts_with(");
  job.set("path = 'l.csv'\ncondition = 'left(m.k, 1) == l.k'");
  CHECK(job.check().out.find("nested loop") == std::string::npos);
}

TEST_CASE("check gives the verdict, then the worst findings with their lines and remedies", "[audit]") {
  const Case job("k\na\nB\nb\n\nb\n", "k,v\na,1\nB,2\na,3\n,4\n", kByKey);
  CHECK(job.check_like_run(1).out == R"(The run would stop: 1 stop, 3 warnings, 1 note.

stop: lookup l: 1 probe with more than one candidate
  - m.csv line 2: the key "a"
    l.csv line 2: "a"
    l.csv line 4: "a"
  Either mend the lookup or set `match` to "first", "last" or "all", or add an output with catch = "ambiguous".

warning: lookup l: 2 probes whose key would be found ignoring case (1 key)
  - m.csv line 4: "b" (2 probes)
    l.csv line 3: "B"
  Set compare = "ignore_case".

warning: lookup l: 2 rows sharing a key (1 key)
  - l.csv line 2: "a" (2 rows)
    l.csv line 4: "a"
  A probe for one is ambiguous. Add to the key, remove the rows, or set match = "first" with an order_by that says which row wins.

warning: lookup l: 2 probes for a key that the lookup lacks (1 key)
  - m.csv line 4: "b" (2 probes)
  Check that the lookup is complete and current. To stop a run at too many misses, set max_missed.

note: lookup l: 1 row with a null key, which nothing can match
  - l.csv line 5: null
  If null should match null, set nulls_match = true.

main: 4 rows read (3 delivered, 1 ambiguous), 1 blank line
lookup l: 4 rows, 4 probes, 2 matched (1 with several candidates), 2 missed (2 no_key)
output out: 3 rows
)");
  const Outcome json = job.check("--json");
  CHECK(json.status == 1);
  CHECK(json_at(json.out, "status") == R"("would_stop")");
  CHECK(json_at(json.out, "findings.1.kind") == R"("near_case")");
  CHECK(json_at(json.out, "findings.1.examples.0.rows.1.line") == "3");
  CHECK(json_at(json.out, "lookups.l.missed.no_key") == "2");
}

TEST_CASE("the setting that check offers for a near miss mends it", "[audit]") {
  const auto [main, lookup, before, remedy, after] =
      GENERATE(table<std::string, std::string, std::string, std::string, std::string>({
          {"straße", "STRASSE", "", R"(Set compare = "ignore_case".)", R"(compare = "ignore_case")"},
          {"a ", "a", "compare = 'exact'", R"(Remove compare = "exact".)", ""},
          {"007", "7", "", R"(Set types = { "k" = "decimal" } on the lookup.)", R"(types = { "k" = "decimal" })"},
          {"12.0", "12", "", R"(Set types = { "k" = "decimal" } on the lookup.)", R"(types = { "k" = "decimal" })"},
      }));
  const Case job("k\n" + main + "\n", "k,v\n" + lookup + ",1\n", by_key(before));
  has(job.check().out, remedy);
  job.set(by_key(after));
  has(job.check().out, "The run would finish: no findings.");
}

TEST_CASE("check sees a near miss in characters that cannot be seen, and spells them out", "[audit]") {
  const Case job("k\nA\u200b1\nNew York\n7\u00ad\n", "k,v\nA1,1\nNew\u00a0York,2\n7,3\n", by_key(""));
  const std::string report = job.check().out;
  has(report, "3 probes whose key would be found but for characters that cannot be seen");
  has(report, R"("A\u200b1")");
  has(report, R"("New\u00a0York")");
}

TEST_CASE("check offers no type that would make other rows malformed", "[audit]") {
  has(Case("k\n007\nn/a\n", "k,v\n7,1\n", kByKey).check().out, "cannot take a type");
  has(Case("k\n007\n", "k,v\n7,1\nn/a,2\n", kByKey).check().out, "cannot take a type");
}

TEST_CASE("check tries a type on every row and expression that it would reach", "[audit]") {
  const auto refuses = [](const Case& job) { has(job.check_like_run(0).out, "cannot take a type"); };
  refuses(Case("k\n007\n", "k,v\n7,a\nTOTAL,x\n", by_key("where = 'v != \"x\"'")));
  refuses(Case("k\n007\n", "k,v\n7,a\n", by_key("where = 'l.k != \"TOTAL\"'")));
  refuses(Case("k,v\n007,a\nABC,\n", "k,v\n7,a\n", "path = 'l.csv'\nkey = { k = 'm.k', v = 'm.v' }"));
  refuses(Case("k,v\n007,a\nABC,\n", "k,v\n7,a\n", "path = 'l.csv'\nkey = { k = 'trim(m.k)', v = 'm.v' }"));

  const std::string second = "\n[[lookup]]\nname = 'second'\npath = 'l.csv'\n";
  const std::string first = "path = 'l.csv'\nkey = { v = 'm.v' }\njoin = 'inner'" + second;
  refuses(Case("k,v\n007,a\nABC,b\n", "k,v\n7,a\n", first + "key = { k = 'm.k' }"));
  refuses(Case("v\na\n", "k,v,w\n7,a,007\n8,b,ABC\n", first + "key = { k = 'l.w' }"));
  refuses(Case("k\n007\n", "k,v\n7,a\n", by_key(second + "key = { v = 'l.k' }")));

  has(Case("k\n007\n", "k,v\n7,a\n", "path = 'l.csv'\nkey = { k = 'trim(m.k)' }").check().out, "put decimal() around");
  has(Case("k\n007\n", "k,v\n7,a\n07,b\n", kByKey).check().out, "check again for ambiguity");
}

TEST_CASE("check knows that `through` would cover the whole day of a date", "[audit]") {
  const Case job("k,at\na,2020-01-31 10:00:00\na,2020-02-01 00:00:00\nb,2020-01-31 10:00:00\nc,2020-01-31 23:59:59\n",
                 "k,f,t\na,2020-01-01,2020-01-31\nb,2020-01-01,2020-01-31 00:00:00\nc,2020-01-31,2020-01-31\n",
                 by_range("until") + "types.f = 'timestamp'");
  has(job.check().out, "2 probes that would match if versions included their ends");
  job.set(by_range("through") + "types.f = 'timestamp'");
  has(job.check().out, "4 probes, 2 matched");
}

TEST_CASE("check offers nulls_match only to probes that have an `at`", "[audit]") {
  const auto report = [](std::string_view main) {
    return Case(main, "k,f,t\na,1,2\n,1,3\n", by_range("until")).check().out;
  };
  has(report("k,at\na,\n,\n"), "a default with coalesce().\n");
  has(report("k,at\n,1\n"), "To match them with the lookup's null keys");
  has(report("k,at\na,\n,1\n"), "coalesce(). To match those that have an `at`");
}

TEST_CASE("check refuses a place for a store that the run would", "[audit]") {
  const auto [store, status] =
      GENERATE(table<std::string, int>({{"other", 2}, {"other/file", 2}, {"other/file/s", 3}}));
  const Case job("k\na\n", "k,v\na,1\n", by_key("store = '" + store + "'"));
  job.write("other/file", "");
  has(job.check_like_run(status).err, store);
}

TEST_CASE("data cannot turn the direction of a report's text", "[audit]") {
  // NOLINTNEXTLINE(misc-misleading-bidirectional): these are the characters under test
  const Case job("k\na\xe2\x80\xaez\xe2\x81\xa6\n", "k,v\nb,1\n", kByKey);
  has(job.check().out, R"(a\u202ez\u2066)");
}

TEST_CASE("check knows an open end, and which kind of end a history has", "[audit]") {
  const std::string_view main = "k,at\na,2020-02-01\n";
  const std::string faults = Case(main, kHistory, by_range("until")).check_like_run(0).out;
  has(faults, "1 version left open beside another open one\n  - l.csv line 3");
  has(faults, "1 version starting before an earlier one has ended\n  - l.csv line 2");

  const Case inclusive(main, "k,f,t\na,2020-01-01,2020-12-31\na,2021-01-01,\n", by_range("until"));
  has(inclusive.check().out, "Use `through` instead of `until`");
  inclusive.set(by_range("through"));
  has(inclusive.check().out, "no findings");

  const Case exclusive(main, "k,f,t\na,2020-01-01,2021-01-01\na,2021-01-01,\n", by_range("through"));
  has(exclusive.check().out, "Use `until` instead of `through`");
  exclusive.set(by_range("until"));
  has(exclusive.check().out, "no findings");
}

TEST_CASE("check exits as the run would", "[audit]") {
  const std::string_view main = "k\na\nb\n";
  const std::string_view lookup = "k,v\na,1\nc,x\nd,\"é,€\"\n";
  has(Case(main, lookup, by_key("types.v = 'int'")).check_like_run(1).out,
      "stop: lookup l: 2 rows that cannot be read");
  has(Case(main, lookup, by_key("types.v = 'int'\nmalformed = 'skip'")).check_like_run(0).out,
      "warning: lookup l: 2 rows");
  has(Case(main, lookup, by_key("max_missed = 0")).check_like_run(1).out, "more than max_missed = 0");
  has(Case(main, lookup, by_key("where = 'int(l.v) > 0'")).check_like_run(1).out, "stop: l.csv line 3");
  has(Case(main, lookup, kByKey, "columns = ['int(m.k) as n']").check_like_run(1).out, "stop: main: 2 rows on which");
  has(Case("k\nd\n", lookup, kByKey, "quote = false").check_like_run(1).out, "stop: out/out.csv: column");
  has(Case("k\nd\n", lookup, kByKey, "encoding = 'latin1'").check_like_run(1).out, "stop: out/out.csv: latin1 has no");
  has(Case(main, lookup, kByKey, "columns = ['m.nothing']").check_like_run(2).err, "nothing");
  has(Case(main, lookup, kByKey, "quote = ','").check_like_run(2).err, "also its delimiter");

  const std::string halted = Case(main, "k\na\na\n", by_key("match = 'all'"), "max_rows = 2").check_like_run(1).out;
  has(halted, "more than max_rows = 2");
  has(halted, "2 rows sharing a key");
  has(halted, "could not reach the end");
}

TEST_CASE("check gives one report for a file, a pipe, parts and a store, and builds no store", "[audit]") {
  const Case job("k,at\na,2020-07-01\nA,2020-01-01\n", kHistory, by_range("until") + "match = 'last'");
  const std::string report = job.check().out;
  const std::string settings =
      "key = { k = 'm.k' }\nrange = { at = 'm.at', from = 'f', until = 't' }\nmatch = 'last'\n";

  job.set(settings + "path = '-'");
  CHECK(
      shell(
          job,
          "cat l.csv | tenon check job.toml | sed -E 's/(-|standard input) line ([0-9]+: \"a\" from)/l.csv line \\2/'")
          .out == report);

  job.set(settings + "path = 'l.csv'\nstore = 'kept'");
  CHECK(job.check().out == report);
  CHECK(!std::filesystem::exists(job.path() / "kept"));
  REQUIRE(shell(job, "tenon run job.toml").status == 0);
  const std::string list = "find kept -type f -printf '%p %s %T@\\n' | sort";
  const std::string files = shell(job, list).out;

  job.write("l.csv", "k,f,t,v\n");
  has(job.check().out, "lookup l: 0 rows");
  job.set(settings + "store = 'kept'");
  CHECK(job.check().out == report);
  CHECK(shell(job, list).out == files);

  job.write("l1.csv", "k,v\na,1\n");
  job.write("l2.csv", "v,k\n\n2,a\n");
  job.set("path = 'l?.csv'\nkey = { k = 'm.k' }\nmatch = 'first'");
  has(job.check().out, "file order picks the winner\n  - l1.csv line 2: \"a\"\n    l2.csv line 3: \"a\"\n");
}

TEST_CASE("check reads a store that has been merged into, as the run would", "[audit]") {
  const Case job("k,at\nb,2030-01-01\n", "k,f,t,v\na,2020-01-01,,1\n", by_range("until") + "store = 'kept'");
  job.write("changes.csv", "k,v\nb,2\n");
  has(job.check().out, "1 missed");
  REQUIRE(
      shell(
          job,
          "tenon run job.toml && rm -r out && tenon merge kept changes.csv --key k --from f --until t --at 2025-01-01")
          .status == 0);
  has(job.check_like_run(0).out, "no findings");
  job.write("l.csv", "k,f,t,v\n");
  has(job.check_like_run(2).err, "has been merged into");
}

TEST_CASE("data in a check's report cannot steer a terminal", "[audit]") {
  const Case job("k\n\"\x1b[2J\nstop: \xc2\x9b\"\n", "k,v\na,1\n", "path = \"l\\u001b.csv\"\nkey = { k = 'm.k' }");
  job.write("l\x1b.csv", "k,v\na,1\na,2\n");
  for (const char* const flags : {"", "--json"}) {
    const Outcome outcome = job.check(flags);
    has(outcome.out, "[2J");
    for (const char* const bytes : {"\x1b", "\xc2\x9b", "\nstop"}) CHECK(outcome.out.find(bytes) == std::string::npos);
  }
}

TEST_CASE("check keeps to the cap with a hot key, or no key, and a pipe", "[audit][memory]") {
  constexpr long kRows = kSanitized ? 100'000 : 1'500'000;
  const std::string key = GENERATE("key = { k = 'm.k' }", "");
  const Case job("k,at\nhot,15\nHOT,15\n", "", "path = '-'\nrange = { at = 'm.at', from = 'f', until = 't' }\n" + key);
  // Versions come in a scrambled order, and the one from 10000 runs into the next.
  const Outcome outcome =
      shell(job, fmt::format("awk 'BEGIN {{ print \"k,f,t\"; for (i = 0; i < {0}; i++) {{ j = i * 7919 % {0}; "
                             "print \"hot,\" j * 10 \",\" j * 10 + (j == 1000 ? 11 : 10) }} }}' | "
                             "tenon check job.toml --memory 64MiB --threads 4 --json",
                             kRows));
  INFO(outcome.out << outcome.err);
  REQUIRE(outcome.status == 0);
  const std::string overlaps = key.empty() ? "findings.0." : "findings.1.";
  CHECK(json_at(outcome.out, overlaps + "kind") == R"("overlaps")");
  CHECK(json_at(outcome.out, overlaps + "count") == "1");
  has(json_at(outcome.out, overlaps + "examples.0.rows.0.text"), "from 10000 until 10011");
  const std::string peak =
      outcome.err.substr(outcome.err.find("peak memory ") + std::string_view("peak memory ").size());
  if (!kSanitized) CHECK(std::stol(peak) <= 64);
}

}  // namespace
}  // namespace tenon::test
