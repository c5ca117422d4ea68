#include <fmt/format.h>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace tenon::test {
namespace {

/// The settings of a job that a test may replace or add to.
struct Settings {
  std::string main = "path = 'main.csv'";
  std::string lookup = "path = 'lookup.csv'\nstore = 'kept'";
  std::string output = "path = 'out.csv'";
};

struct Project : Folder {
  explicit Project(const Settings& settings = {}) {
    write("main.csv", "k\n1\n2\n3\n4\n");
    write("lookup.csv", "k,v\n1,a\n2,b\n4,d\n");
    write("job.toml",
          fmt::format("[params]\nday = 1\n[main]\nname = 'm'\n{}\n[[lookup]]\nname = 'l'\nkey = {{ k = 'm.k' }}\n{}\n"
                      "[[output]]\nname = 'o'\n{}\n",
                      settings.main, settings.lookup, settings.output));
  }

  /// In `script`, `split` makes two shards, and `shard N` runs one.
  [[nodiscard]] Outcome run(std::string_view script) const {
    return shell(
        *this,
        fmt::format("set -e\nsplit() {{ tenon split job.toml --shards 2 >split.json; }}\n"
                    "shard() {{ n=$1; shift; tenon run job.toml -q --split split.json --shard $n/2 \"$@\"; }}\n{}",
                    script));
  }

  void check_prints(std::string_view script, std::string_view expected) const {
    const Outcome outcome = run(script);
    INFO(outcome.err);
    CHECK(outcome.status == 0);
    CHECK(outcome.out == expected);
  }

  void check_refuses(std::string_view script, const std::string& words) const {
    INFO(script);
    const Outcome outcome = run(script);
    CHECK(outcome.status == 2);
    CHECK_THAT(outcome.err, ContainsSubstring(words));
    CHECK(run("ls | grep -c part-").out == "0\n");
  }
};

constexpr std::string_view kJoined = "k,v\n1,a\n2,b\n3,\n4,d\n";

TEST_CASE("more shards than rows give one header and every row", "[shard]") {
  const Project project;
  project.check_prints(
      "split; for n in 7 6 5 4 3 2 1 8 9 10 11; do tenon run job.toml -q --shard $n/11; done; cat "
      "out.part-*-of-00011.csv",
      kJoined);
}

TEST_CASE("a draft leaves the earlier part alone, and has its permissions", "[shard]") {
  Project().check_prints(
      "part=out.part-00001-of-00001.csv; echo old >$part; chmod 600 $part\n"
      "tenon split job.toml --shards 1 --drafts >split.json; tenon run job.toml -q --split split.json --shard 1/1\n"
      "stat -c %a .draft.$part; cat $part .draft.$part",
      fmt::format("600\nold\n{}", kJoined));
}

TEST_CASE("a shard does not copy one store to another", "[shard]") {
  const Project project({.lookup = "path = 'kept'\nstore = 'copy'"});
  project.check_refuses("tenon store build lookup.csv kept --key k -q; tenon run job.toml --shard 1/2", "is a store");
  CHECK_FALSE(std::filesystem::exists(project.path() / "copy"));
}

TEST_CASE("a shard may run several times at once", "[shard]") {
  Project().check_prints(
      "split; for n in 1 1 1 1 2 2 2 2; do shard $n || echo failed & done; wait; cat out.part-*; ls -A | grep -c out",
      std::string(kJoined) + "2\n");
}

TEST_CASE("a shard changes nothing in a store, and does not wait for its writer", "[shard]") {
  Project().check_prints(
      "split; state() { find kept -printf '%p %s %T@ %C@\\n'; }; before=$(state)\n"
      "flock kept tenon run job.toml -q --shard 1/2; flock kept tenon run job.toml -q --shard 2/2 --split split.json\n"
      "test \"$before\" = \"$(state)\"; cat out.part-*",
      kJoined);
}

TEST_CASE("a split holds where the same files have another path and other inodes", "[shard]") {
  const Project project;
  project.check_prints("split; mkdir far; cp -a *.* kept far; cd far; shard 1; shard 2; cat out.part-*", kJoined);
  project.check_refuses("cd far; tenon run job.toml --shard 1/2", "Run tenon split");
}

TEST_CASE("a split reads a piped lookup once, for all shards", "[shard]") {
  const Project project({.lookup = "path = '-'\nstore = 'kept'\ntypes = { k = 'int' }\nwhere = 'l.k != 2'"});
  project.check_refuses("tenon run job.toml --shard 1/2 </dev/null", "it is a pipe or a query");
  project.check_prints(
      "cat lookup.csv | split; shard 1 </dev/null; shard 2 --ledger l.json </dev/null\n"
      "cat out.part-*; grep -c '\"excluded\": 1' l.json",
      "k,v\n1,a\n2,\n3,\n4,d\n1\n");
}

TEST_CASE("every shard has the same now()", "[shard]") {
  const Project project({.output = "path = 'out.csv'\nheader = false\ncolumns = ['m.*', 'year(now()) as y']"});
  project.check_refuses("split; tenon run job.toml --shard 1/2", "`now()`");
  project.check_refuses("shard 1 --now 2001-01-01T00:00:00Z", "with --now");
  project.check_prints(
      "tenon split job.toml --shards 2 --now 2001-01-01T00:00:00Z >split.json; shard 1\n"
      "tenon run job.toml -q --shard 2/2 --now 2001-01-01T00:00:00Z; cat out.part-*",
      "1,2001\n2,2001\n3,2001\n4,2001\n");
}

TEST_CASE("a shard refuses what has changed since the split", "[shard]") {
  const auto [script, words] = GENERATE(table<std::string, std::string>({
      {"tenon run job.toml --shard 1/2", "missing or stale, and a shard builds none"},
      {"split; echo 5,e >>lookup.csv; tenon run job.toml --shard 1/2", "missing or stale"},
      {"split; echo 5,e >>lookup.csv; shard 1", "a change to the files of \"l\""},
      {"split; echo 5 >>main.csv; shard 1", "a change to the files of \"m\""},
      {"split; rm -r kept; shard 1", "the store of \"l\" was changed or deleted"},
      {"split; tenon store build -q main.csv kept --key k; shard 1", "the store of \"l\" was changed or deleted"},
      {"split; shard 1 --set day=2", "with other params"},
      {"split; tenon run job.toml --split split.json --shard 1/3", "for 2 shards"},
      {"split; sed -i 's/\"line\": /&1/' split.json; shard 1", "not as tenon split printed it"},
      {": >split.json; shard 1", "not a file that holds"},
      {"split; shard 1 --ledger split.json", "split.json"},
      {"split; shard 0", "numbered from 1"},
      {"split; shard 3", "no shard 3 of 2"},
      {"tenon run job.toml --shard 2", "expected I/N"},
      {"split; tenon run job.toml --split split.json", "with --shard"},
      {"tenon split job.toml --shards 0", "1 to 99999 shards"},
  }));
  Project().check_refuses(script, words);
}

TEST_CASE("what needs the whole flow is refused by name", "[shard]") {
  const std::string lookup = "path = 'lookup.csv'\n";
  const std::string output = "path = 'out.csv'\n";
  const std::pair<Settings, std::string> cases[] = {
      {{.main = "path = '-'"}, "it is a pipe"},
      {{.main = "path = ['main.csv', 'fifo']"}, "it is a pipe"},
      {{.main = "database = 'postgresql:///none?host=${env.PWD}'\nquery = 'select 1'"}, "it is a query"},
      {{.main = "store = 'kept'"}, "it is a store"},
      {{.main = "path = 'main.csv.gz'"}, "main.csv.gz is compressed"},
      {{.main = "path = 'main.csv'\nencoding = 'latin1'", .lookup = lookup}, "`encoding`"},
      {{.main = "path = '*o*.csv'"}, "would take its parts for input"},
      {{.lookup = lookup + "join = 'right'"}, "join = \"right\""},
      {{.lookup = lookup + "join = 'full'"}, "join = \"full\""},
      {{.lookup = lookup + "max_missed = '1%'"}, "`max_missed`"},
      {{.lookup = "path = 'fifo'"}, "it is a pipe or a query"},
      {{.output = output + "distinct = true"}, "`distinct`"},
      {{.output = output + "min_rows = 9"}, "`min_rows`"},
      {{.output = output + "max_rows = 9"}, "`max_rows`"},
      {{.output = output + "columns = ['_seq + 1 as n']"}, "`_seq`"},
      {{.output = "path = '-'"}, "standard output"},
      {{.output = "path = 'fifo'"}, "anything but a file"},
      {{.output = "path = 'out.csv.zst'"}, "a compressed file"},
  };
  for (const auto& [settings, words] : cases) {
    const Project project(settings);
    project.check_refuses("mkfifo fifo; touch main.csv.gz; split", words);
    project.check_refuses("tenon run job.toml --shard 1/2", words);
  }
}

}  // namespace
}  // namespace tenon::test
