#include <fmt/format.h>

#include <regex>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace tenon::test {
namespace {

constexpr const char* kPrices = R"(sku,from,until,amount,state
pen,1,5,10,ok
pen,9,,11,ok
pen,5,9,0,ok
pen,5,9,12,void
pen,7,7,13,ok
pen,5,9,many,ok
pen,5,9,20,ok
pen,4,9,30,ok
pen,6,9,30,ok
ink,1,,5,void
)";

constexpr const char* kPriceRules = R"(types = { amount = 'int' }
where = 'l.state != "void"'
malformed = 'skip'
range = { at = 'm.day', from = 'from', until = 'until' }
condition = 'l.amount > 0'
order_by = ['amount desc']
)";

struct Shop : Folder {
  Shop() {
    write("main.csv", "sku,day\npen,6\nink,6\n,6\ncap,6\n");
    write("lookup.csv", kPrices);
  }

  /// `lookup` is more of the lookup's settings, and whatever follows them.
  void set_job(const std::string& lookup, const std::string& output = "", const std::string& main = "path = 'main.csv'",
               const std::string& source = "path = 'lookup.csv'") const {
    write("job.toml", fmt::format("[main]\nname = 'm'\n{}\n[[lookup]]\nname = 'l'\n{}\nkey = {{ sku = 'm.sku' }}\n{}\n"
                                  "[[output]]\nname = 'out'\npath = 'out/out.csv'\n{}\n",
                                  main, source, lookup, output));
  }

  /// Checks that the explanation has each of `parts`, where a run of spaces counts as one.
  void check_says(const std::string& flags, std::initializer_list<std::string> parts,
                  const std::string& before = "") const {
    const Outcome outcome = shell(*this, before + "tenon explain job.toml " + flags);
    INFO(flags << '\n' << outcome.err);
    REQUIRE(outcome.status == 0);
    const std::string text = std::regex_replace(outcome.out, std::regex(" +"), " ");
    for (const std::string& part : parts) CHECK_THAT(text, ContainsSubstring(part));
  }

  void check_refuses(const std::string& flags, const std::string& message) const {
    const Outcome outcome = shell(*this, "tenon explain job.toml " + flags);
    CHECK(outcome.status == 2);
    CHECK_THAT(outcome.err, ContainsSubstring(message));
  }
};

TEST_CASE("explain says why each row with the key won or lost", "[explain]") {
  const Shop shop;
  shop.set_job(std::string(kPriceRules) + "match = 'first'\n[vars]\ntwice = 'l.amount * 2'", "columns = ['twice']");
  shop.check_says("--line 2", {"probed for the key \"pen\" at 6", "rows with this key: 9 of 10", "line 9 won 4 9 30",
                               "line 10 lost on match: not the first", "line 8 lost on order_by",
                               "line 4 lost on condition", "line 2 lost on range: has ended",
                               "line 3 lost on range: has not started", "line 6 left out: empty interval",
                               "line 5 left out by where", "line 7 left out: malformed", "column \"amount\"",
                               "vars\n twice 60\n output out gets\n twice 60\n", "result: delivered; 1 row to out"});
  shop.check_says("--line 3", {"missed (no_key): every row with the key is left out"});
  shop.check_says("--line 4", {"missed (null_key)"});
  shop.check_says("--line 5", {"rows with this key: 0 of 10", "the lookup has keys such as: \"pen\""});
  CHECK_FALSE(std::filesystem::exists(shop.path() / "out"));

  shop.set_job("range = { at = 'm.day', from = 'from' }");
  shop.check_says("--line 2", {"line 10 won", "line 4 lost on range: another starts later"});
}

TEST_CASE("explain shows how a condition is tested", "[explain]") {
  const Shop shop;
  shop.set_job(
      "types = { from = 'int' }\nmatch = 'first'\n"
      "condition = 'l.from != 7 && l.from == length(m.day) && l.from + int(m.day) > 0'");
  shop.check_says("--line 2",
                  {"plan: once for each row: l.from != 7", "plan: indexed as a key: l.from == length(m.day)",
                   "plan: for each row found: l.from + int(m.day) > 0"});
}

TEST_CASE("explain follows rejected, excluded and malformed rows", "[explain]") {
  const Shop shop;
  shop.set_job(kPriceRules);
  shop.check_says("--line 2", {"ambiguous: 3 candidates", "line 8 a candidate", "result: the run stops at this row"});
  shop.set_job("types = { from = 'int' }\ncondition = '1 / (l.from - 7) > 0'");
  shop.check_says("--line 2", {"line 6 the condition fails", "joined row: error at lookup l"});

  shop.write("main.csv", "sku,day\ncap,1\nink,0\nink,x\nink,1,2\nink,2\n");
  shop.set_job("join = 'inner'",
               "where = 'm.day == 1'\n[[output]]\nname = 'bad'\npath = 'bad.csv'\ncatch = 'malformed'",
               "path = 'main.csv'\ntypes = { day = 'int' }\nwhere = 'm.day > 0'");
  shop.check_says("--line 2", {"unmatched at lookup l", "it is only counted", "result: unmatched; nothing is written"});
  shop.check_says("--line 3", {"where is not true of it: m.day > 0", "result: excluded"});
  shop.check_says("--line 4", {"not probed", "column \"day\"", "result: malformed; 1 row to bad"});
  shop.check_says("--line 5", {"\n ink,1,2\n", "_raw ink,1,2", "result: malformed; 1 row to bad"});
  shop.check_says("--line 6", {"output out does not take it: its where is m.day == 1", "result: filtered"});
}

TEST_CASE("explain finds a row by any of its lines, in any of the files", "[explain]") {
  const Shop shop;
  shop.write("a.csv", "sku,note\r\nink,\"one\r\ntwo\r\nthree\"\r\n\r\ncap,x");
  shop.write("more/b.csv", "note,sku\n\x1b[2J,ink\n");
  shop.write("more/c.csv", "note,sku\n");
  shop.set_job("", "columns = ['_row', '_file']", "path = ['a.csv', 'more/*.csv']");
  for (const char* line : {"2", "3", "4"})
    shop.check_says(fmt::format("--file a.csv --line {}", line), {"a.csv line 2, row 1"});
  shop.check_says("--file a.csv --line 6", {"a.csv line 6, row 2"});
  shop.check_says("--file b.csv --line 2", {"note \"\\x1b[2J\"", "_row 3\n _file more/b.csv"});
  shop.check_refuses("--file a.csv --line 1", "the rows of a.csv start at line 2");
  shop.check_refuses("--file a.csv --line 5", "a.csv line 5 is blank");
  shop.check_refuses("--file a.csv --line 7", "a.csv ends at line 6");
  shop.check_refuses("--file c.csv --line 2", "more/c.csv has no rows");
  shop.check_refuses("--file a.cvs --line 2", "Did you mean \"a.csv\"?");
  shop.check_refuses("--line 2", "the main flow has 3 files");
  shop.check_refuses("--line 0", "expected 1 or more");
  shop.check_refuses("", "needs --line");
}

TEST_CASE("explain knows what earlier rows do to distinct and _seq, even in a pipe", "[explain]") {
  const Shop shop;
  shop.write("main.csv", "sku\ncap\npen\ncap\nink\n");
  shop.set_job("", "columns = ['m.sku', '_seq']\ndistinct = true", "path = '-'");
  shop.check_says("--line 4", {"distinct has kept an earlier row"}, "cat main.csv | ");
  shop.check_says("--line 5", {"_seq 2"}, "cat main.csv | ");  // pen is ambiguous
  shop.set_job("", "", "path = 'main.csv'", "path = '-'");
  shop.check_says("--line 5", {"line 11 won"}, "cat lookup.csv | ");
}

TEST_CASE("explain reads stores, and builds or changes none", "[explain]") {
  const Shop shop;
  shop.set_job("match = 'last'", "", "path = 'main.csv'", "path = 'lookup.csv'\nstore = 'kept'");
  shop.check_says("--line 2", {"lookup.csv line 10 won"});
  CHECK_FALSE(std::filesystem::exists(shop.path() / "kept"));

  REQUIRE(shell(shop, "tenon run job.toml && echo pen,1,2,3,ok >> lookup.csv").status == 0);
  const std::string list = "find kept -type f | sort | xargs cksum";
  const std::string before = shell(shop, list).out;
  shop.check_says("--line 2", {"lookup.csv line 12 won"});
  for (const char* where : {"", "where = 'l.state == \"ok\"'"}) {
    shop.set_job(fmt::format("match = 'last'\n{}", where), "", "path = 'main.csv'", "store = 'kept'");
    shop.check_says("--line 2", {"rows with this key: 9 of 10", "lookup.csv line 10 won", "line 9 lost on match"});
  }
  CHECK(shell(shop, list).out == before);
}

TEST_CASE("explain lists a few of more candidates than fit the cap", "[explain]") {
  const Shop shop;
  REQUIRE(
      shell(shop, R"(awk 'BEGIN { print "sku,n"; for (i = 0; i < 700000; i++) printf "pen,%090d\n", i }' > lookup.csv)")
          .status == 0);
  shop.set_job("match = 'last'");
  shop.check_says("--line 2 --memory 64MiB --limit 3",
                  {"line 700001 won", "line 699999 lost on match", "and 699,997 more"});
  shop.set_job("match = 'all'");
  shop.check_says("--line 2 --memory 64MiB --limit 3", {"matched 700,000 rows", "joined row 3 of 700,000",
                                                        "and 699,997 more joined rows", "700,000 rows to out"});
}

TEST_CASE("explain finds a row by its values", "[explain]") {
  const Shop shop;
  shop.write("more.csv", "sku,day\ncap,7\nnib,soon\n");
  shop.set_job("match = 'first'", "columns = ['_seq', 'm.sku']",
               "path = ['main.csv', 'more.csv']\ntypes = { day = 'int' }");
  shop.check_says("--where 'day > 6'", {"more.csv line 2, row 5 of the main flow", "_seq 5"});
  shop.check_says(R"(--where 'm.sku == "cap"' 2>&1)", {"main.csv line 5", "true of 2 rows"});
  shop.check_says(R"(--where 'sku == "cap"' --file more.csv)", {"more.csv line 2"});
  shop.check_says(R"(--where 'sku == "nib"')", {"more.csv line 3", "malformed"});
  shop.check_refuses("--where 'day > 7'", "is true of no row");
  shop.check_refuses("--where 'dya > 7'", "--where");
  shop.check_refuses("--where 'l.amount == null'", "there is no table");
  shop.check_refuses("--where true --line 2", "not both");

  shop.set_job("match = 'first'", "", "path = '-'");
  shop.check_says(R"(--where 'sku == "ink"')", {"line 3, row 2"}, "cat main.csv | ");
}

}  // namespace
}  // namespace tenon::test
