#include <fmt/format.h>

#include <string>
#include <string_view>

#include "tests/support/catch.hpp"
#include "tests/support/json.hpp"
#include "tests/support/shell.hpp"

// Each job here would need several times the least cap if it held its data. awk makes the tables and the right output.

namespace tenon::test {
namespace {

constexpr long kCapBytes = 64L << 20;

#ifdef __SANITIZE_ADDRESS__
constexpr bool kMeasurable = false;  // the sanitizer's own memory counts as resident
#else
constexpr bool kMeasurable = true;
#endif

/// A command that prints `header`, and then runs `body` for each `i` below `count`.
std::string table(std::string_view header, long count, std::string_view body) {
  return fmt::format(
      R"(awk 'BEGIN {{ OFS = ","; pad = sprintf("%090d", 0); print "{}"; for (i = 0; i < {}; i++) {{ {} }} }}')",
      header, count, body);
}

struct Trial {
  std::string main;
  std::string lookup;
  std::string settings;  // of the lookup, and whatever follows it
  std::string output;
  std::string expected;
  std::string flags = "--threads 4";
  std::string lookup_path = "lookup.csv";
};

void check_under_cap(const Trial& trial) {
  const Folder folder;
  folder.write("job.toml",
               fmt::format("[main]\nname = 'm'\npath = 'main.csv'\n[[lookup]]\nname = 'l'\npath = '{}'\n{}\n"
                           "[[output]]\nname = 'out'\npath = 'out.csv'\n{}\n",
                           trial.lookup_path, trial.settings, trial.output));
  REQUIRE(shell(folder, fmt::format("{} > main.csv && {} > lookup.csv", trial.main, trial.lookup)).status == 0);
  const Outcome run = shell(
      folder, fmt::format("cat lookup.csv | tenon run job.toml --memory 64MiB --ledger ledger.json {}", trial.flags));
  INFO(run.err);
  REQUIRE(run.status == 0);
  CHECK(shell(folder, fmt::format("{} | cmp - out.csv", trial.expected)).status == 0);
  const long peak = std::stol(json_at(folder.read("ledger.json").value(), "peak_memory"));
  INFO(peak);
  CHECK((peak <= kCapBytes || !kMeasurable));
}

constexpr long kRows = kMeasurable ? 1'000'000 : 100'000;

TEST_CASE("the cap holds for a piped lookup of unknown size, on many threads", "[memory]") {
  check_under_cap(
      {.main = table("k", kRows, "print i * 2"),
       .lookup = table("k,v", kRows, "print i, pad i"),
       .settings = "key = { k = 'm.k' }",
       .expected = table("k,v", kRows, fmt::format(R"(print i * 2, (i * 2 < {} ? pad (i * 2) : ""))", kRows)),
       .flags = "--threads 64",
       .lookup_path = "-"});
}

TEST_CASE("the cap holds for a piped lookup with a footer, in any grammar", "[memory]") {
  const auto [header, row, settings] = GENERATE(Catch::Generators::table<std::string, std::string, std::string>({
      {"k       v", R"(printf "%-8d%s\n", i, pad)", "widths = [8, 90]"},
      {"k::v", R"(print i "::" pad)", "delimiter = '::'"},
      {"k,v", R"(print i, "\\." substr(pad, 2))", "quote = false\nescape = '\\'"},
  }));
  check_under_cap({.main = table("k", kRows / 2, "print i * 2"),
                   .lookup = "(" + table(header, kRows, row) + "; echo the end)",
                   .settings = "key = { k = 'm.k' }\nfooter = 1\n" + settings,
                   .output = "columns = ['m.k', 'length(l.v) as size']",
                   .expected = table("k,size", kRows / 2, "print i * 2, 90"),
                   .lookup_path = "-"});
}

TEST_CASE("the cap holds when one key's rows are each taken once", "[memory]") {
  check_under_cap({.main = table("k", kRows, R"(print "hot")"),
                   .lookup = table("k,n,v", kRows, R"(print "hot", i, pad)"),
                   .settings = "key = { k = 'm.k' }\nmatch = 'once'\ntypes = { n = 'int' }\norder_by = ['n desc']",
                   .output = "columns = ['n', 'v']",
                   .expected = table("n,v", kRows, fmt::format("print {} - i, pad", kRows - 1))});
}

TEST_CASE("the cap holds for the nearest of more rows than fit, each taken once", "[memory]") {
  check_under_cap({.main = table("t", kRows, "print i * 10 - 3"),
                   .lookup = table("at,v", kRows, "print i * 10, pad i"),
                   .settings = "range = { at = 'm.t', nearest = 'at', within = 3 }\nmatch = 'once'",
                   .output = "columns = ['v']",
                   .expected = table("v", kRows, "print pad i")});
}

TEST_CASE("the cap holds for more computed prefixes than fit, and for values that have very many", "[memory]") {
  constexpr long kNested = 200;
  const std::string code = fmt::format(R"((i < {} ? sprintf("%0" (i + 1) "d", 0) : i "-"))", kNested);
  check_under_cap(
      {.main = table("n", kRows / 10, R"(print (i % 10 ? (i + 1000) "-x" : pad pad pad))"),
       .lookup = table("raw,i,v", kRows, fmt::format("print {}, i, pad", code)),
       .settings = "computed = { code = 'trim(raw)' }\nprefix = { code = 'm.n' }",
       .output = "columns = ['i', 'v']",
       .expected = table("i,v", kRows / 10, fmt::format("print (i % 10 ? i + 1000 : {}), pad", kNested - 1))});
}

TEST_CASE("the cap holds for computed columns that are far longer than their rows", "[memory]") {
  constexpr long kShortRows = 30'000;
  check_under_cap({.main = table("k", kShortRows, "print i"),
                   .lookup = table("k", kShortRows, "print i"),
                   .settings = "computed = { w = 'pad_left(k, 2000, \"0\")' }\nkey = { k = 'm.k' }",
                   .output = "columns = ['length(w) as n']",
                   .expected = table("n", kShortRows, "print 2000")});
}

TEST_CASE("the cap holds for a key with more rows than fit", "[memory]") {
  const std::string lookup = table("k,v", kRows, R"(print "hot", pad i)");
  check_under_cap({.main = table("k", 1000, R"(print "hot")"),
                   .lookup = lookup,
                   .settings = "key = { k = 'm.k' }\nmatch = 'last'\njoin = 'full'",
                   .output = "columns = ['l.v']",
                   .expected = table("v", 1000, fmt::format("print pad {}", kRows - 1))});
  check_under_cap({.main = table("k", 2, R"(print "hot")"),
                   .lookup = lookup,
                   .settings = "key = { k = 'm.k' }\nmatch = 'all'",
                   .expected = table("k,v", 2 * kRows, fmt::format(R"(print "hot", pad (i % {}))", kRows))});
}

TEST_CASE("the cap holds for huge fan-out from a small lookup", "[memory]") {
  check_under_cap({.main = table("a", kRows / 500, "print i"),
                   .lookup = table("b", 1000, "print pad i"),
                   .settings = "join = 'cross'",
                   .expected = table("a,b", 2 * kRows, "print int(i / 1000), pad (i % 1000)")});
}

TEST_CASE("the cap holds for keyless ranges under one that spans them all", "[memory]") {
  check_under_cap(
      {.main = table("t", kRows / 10, "print i * 100 + 5"),
       .lookup = table("a,b,v", kRows + 1, R"(if (i) print i * 10 - 10, i * 10, pad i; else print "", "", "all")"),
       .settings = "range = { at = 'm.t', from = 'a', until = 'b' }\nmatch = 'last'",
       .output = "columns = ['l.v']",
       .expected = table("v", kRows / 10, "print pad (i * 10 + 1)")});
}

// Each probe lies in half of the intervals, so this would not end if it met them all, or every slice.
TEST_CASE("the cap holds for nested ranges with a tail", "[memory]") {
  constexpr long kCount = kRows / 2;
  check_under_cap({.main = table("t", kCount - 1, "print i"),
                   .lookup = table("a,b,v", kCount, fmt::format("print i, {} - i, pad i", 2 * kCount)),
                   .settings = "range = { at = 'm.t', from = 'a', until = 'b' }\nmatch = 'last'\njoin = 'full'",
                   .output = "columns = ['l.v']",
                   .expected = table("v", kCount, "print pad i")});
}

TEST_CASE("the cap holds for one long history with a condition on its rows", "[memory]") {
  constexpr long kCount = kRows / 2;
  const std::string at = fmt::format("t = i * 7919 % {}; ", kCount);
  check_under_cap({.main = table("k,t", kCount, at + R"(print "hot", t)"),
                   .lookup = table("k,a,odd,v", kCount, R"(print "hot", i, i % 2, pad i)"),
                   .settings = "key = { k = 'm.k' }\nrange = { at = 'm.t', from = 'a' }\ncondition = 'l.odd == \"0\"'",
                   .output = "columns = ['l.v']",
                   .expected = table("v", kCount, at + "print pad (t - t % 2)")});
}

TEST_CASE("a cap of 1 GiB has room for 64 threads", "[memory]") {
  const Folder folder;
  folder.write("t.csv", "k\n1\n");
  REQUIRE(shell(folder, "tenon join t.csv t.csv -k k --threads 64 --memory 1GiB --ledger ledger.json").status == 0);
  CHECK(json_at(folder.read("ledger.json").value(), "threads") == "64");
}

TEST_CASE("the cap holds for long rows", "[memory]") {
  constexpr std::string_view kLong = "while (length(pad) < 700000) pad = pad pad; ";
  check_under_cap({.main = table("k", kRows / 5000, "print i"),
                   .lookup = table("k,v", kRows / 5000, fmt::format("{}print i, pad i", kLong)),
                   .settings = "key = { k = 'm.k' }",
                   .expected = "cat lookup.csv"});
}

// The pipeline starts again at the end of each file, and after each row that is too long to guess the start of.
TEST_CASE("the cap holds however often the pipeline starts again", "[memory]") {
  if (kSanitized) skip("the sanitizer's own memory counts as resident");
  const std::string one_file =
      GENERATE(table("k,v", 50'000, "print i % 10, pad"),
               table("k,v", 2000, "while (length(pad) < 8192) pad = pad pad; print i % 10, pad"));
  const Folder folder;
  const Outcome run =
      shell(folder, fmt::format("{} > one && {} > l.csv && for i in $(seq 200); do ln one m$i.csv; done && "
                                "tenon join 'm*.csv' l.csv -k k --memory 64MiB -o /dev/null --ledger ledger.json",
                                one_file, table("k,n", 10, "print i, i")));
  REQUIRE(run.status == 0);
  if (!kSanitized) CHECK(std::stol(json_at(folder.read("ledger.json").value(), "peak_memory")) <= 64L << 20);
}

TEST_CASE("a run that passes its cap says so, whatever the command", "[memory]") {
  const std::string command =
      GENERATE("run job.toml", "join t.csv t.csv -k k", "check job.toml", "explain job.toml --line 2",
               "explain job.toml --line 9", "store build t.csv s -k k",
               "merge d.csv t.csv -k k --at 2027-01-01 --create", "split job.toml --shards 2");
  const Folder folder;
  folder.write("t.csv", "k\n1\n");
  folder.write("job.toml", "[main]\npath = 't.csv'\n[[output]]\nname = 'o'\npath = 'o.csv'\n");
  const std::string ledger = command.starts_with("run") ? "--ledger ledger.json" : "";
  static_cast<void>(
      shell(folder, fmt::format("ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 TENON_FAULT_BALLAST=1 "
                                "LD_PRELOAD=$(command -v tenon)_faults.so tenon {} {} -q --memory 64MiB 2> err",
                                command, ledger)));
  CHECK_THAT(folder.read("err").value(), ContainsSubstring("tenon: warning: the run passed its memory cap"));
  if (!ledger.empty()) CHECK_THAT(folder.read("ledger.json").value(), ContainsSubstring("passed its memory cap"));
}

TEST_CASE("the cap holds for distinct and for the tail of a join", "[memory]") {
  check_under_cap({.main = table("k", 1, "print -1"),
                   .lookup = table("k,v", 2 * kRows, fmt::format("print i, pad (i % {})", kRows)),
                   .settings = "key = { k = 'm.k' }\njoin = 'right'",
                   .output = "columns = ['l.v']\ndistinct = true",
                   .expected = table("v", kRows, "print pad i")});
}

TEST_CASE("the cap holds for many lookups", "[memory]") {
  const int count = GENERATE(20, 100);
  std::string settings = "key = { k = 'm.k' }\n";
  std::string sum = "length(l.v)";
  for (int n = 1; n < count; ++n) {
    settings += fmt::format("[[lookup]]\nname = 'l{}'\npath = 'lookup.csv'\nkey = {{ k = 'm.k' }}\n", n);
    sum += fmt::format(" + length(l{}.v)", n);
  }
  check_under_cap({.main = table("k", kRows / 20, "print i % 700"),
                   .lookup = table("k,v", kRows / count, "print i, pad"),
                   .settings = settings,
                   .output = fmt::format("columns = ['{} as n']", sum),
                   .expected = table("n", kRows / 20, fmt::format("print {}", 90 * count))});
}

TEST_CASE("the cap holds where expressions make far more text than they read", "[memory]") {
  constexpr std::string_view kWide = R"(wide = "x"; while (length(wide) < 131072) wide = wide wide; )";
  check_under_cap({.main = table("k", 600, "print i % 2"),
                   .lookup = table("k,v", 600, "print i % 2, i"),
                   .settings = R"toml(key = { k = 'm.k' }
match = 'first'
condition = 'length(pad_left(l.v, l.v == "0" ? 9 : 9000, m.k)) == 9000'
[vars]
wide = 'pad_left("x", m.k == "2" ? 1 : 131072, "x")')toml",
                   .output = "columns = ['_seq', 'l.v', 'wide as a', 'wide as b']",
                   .expected = table("_seq,v,a,b", 600, fmt::format("{}print i + 1, 2 - i % 2, wide, wide", kWide))});
}

TEST_CASE("a row that would outgrow the cap by itself is refused", "[memory]") {
  const Folder folder;
  folder.write("job.toml", R"toml([main]
name = 'm'
path = '-'
[vars]
wide = 'pad_left(m.k, 1000000, "x")'
[[output]]
name = 'out'
path = 'out.csv'
columns = ['wide as a', 'wide as b', 'wide as c', 'wide as d', 'wide as e']
)toml");
  const Outcome run = shell(folder, table("k", 1000, "print i") + " | tenon run job.toml --memory 64MiB");
  CHECK(run.status == 3);
  CHECK(run.err.find("--memory") != std::string::npos);
  CHECK_FALSE(folder.read("out.csv"));
}

TEST_CASE("the cap holds for a lookup of regular expressions with very many states", "[memory]") {
  const std::string text = R"(t = ""; for (j = 0; j < 100; j++) t = t (rand() < 0.4 ? "a" : "b"); )";
  check_under_cap({.main = table("t", 200, text + "print t"),
                   .lookup = table("rule", 120, R"(print "a.{20}x" i)"),
                   .settings = "condition = 'regex_contains(m.t, l.rule)'",
                   .output = "columns = ['l._miss as miss']",
                   .expected = table("miss", 200, R"(print "condition")")});
}

}  // namespace
}  // namespace tenon::test
