#include <string>

#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/shell.hpp"

namespace tenon::test {
namespace {

/// Copies `from` to `to`. `settings` belong to the source.
Outcome copy(const Folder& folder, const std::string& from, const std::string& to, const std::string& settings = "",
             const std::string& flags = "") {
  folder.write("copy.toml", "[main]\nname = 'm'\npath = '" + from + "'\n" + settings +
                                "\n[[output]]\nname = 'o'\npath = '" + to + "'\n");
  return shell(folder, "tenon run copy.toml " + flags);
}

bool says(const Outcome& outcome, const std::string& words) { return outcome.err.find(words) != std::string::npos; }

/// Writes `a.parquet`. A build without Arrow must say so instead, and then the test is skipped.
void write_parquet(const Folder& folder, const std::string& csv, const std::string& settings = "") {
  folder.write("a.csv", csv);
  const Outcome outcome = copy(folder, "a.csv", "a.parquet", settings);
  REQUIRE(outcome.status == (has_module("parquet") ? 0 : 2));
  if (has_module("parquet")) return;
  REQUIRE(says(outcome, "needs the parquet module, which this build of tenon lacks"));
  skip("this build has no Parquet module");
}

}  // namespace

TEST_CASE("typed columns survive Parquet") {
  const Folder folder;
  const std::string csv =
      "t,i,d,w,f,b,day,at,utc\n"
      "\"a,\"\"b\"\"\nc\",-9223372036854775808,-1.50,12345678901234567890.123,0.1,true,0001-01-01,"
      "1969-12-31 23:59:59.999999,9999-12-31T23:59:59Z\n"
      "é,,,,,,,,\n";
  write_parquet(folder, csv,
                "types = { i = 'int', d = 'decimal(9,2)', w = 'decimal(30,3)', f = 'float', b = 'bool', "
                "day = 'date', at = 'timestamp', utc = 'instant' }");
  REQUIRE(copy(folder, "a.parquet", "b.parquet").status == 0);
  CHECK(folder.read("b.parquet") == folder.read("a.parquet"));
  REQUIRE(copy(folder, "b.parquet", "b.csv", "where = 'i == null || i < 0'").status == 0);
  CHECK(folder.read("b.csv") == csv);
}

TEST_CASE("Parquet files may differ in a column if it is null where it is missing") {
  const Folder folder;
  write_parquet(folder, "id,a\n1,x\n");
  folder.write("b.csv", "id,b,a\n2,\"1,234\",y\n");
  REQUIRE(copy(folder, "b.csv", "b.parquet", "types = { b = 'int' }\nthousands_mark = ','").status == 0);
  CHECK(says(copy(folder, "?.parquet", "-"), "b.parquet has a column \"b\" that a.parquet lacks"));
  CHECK(copy(folder, "?.parquet", "-", "missing_columns = 'null'").out == "id,a,b\n1,x,\n2,y,1234\n");
  CHECK(shell(folder, "tenon join '?.parquet' a.csv -k id --select main.a").out == "a\nx\ny\n");
}

TEST_CASE("a Parquet source refuses `names`") {
  const Folder folder;
  write_parquet(folder, "a\n1\n");
  const Outcome outcome = copy(folder, "a.parquet", "-", "names = ['b']");
  CHECK(outcome.status == 2);
  CHECK(says(outcome, "`names` is only for delimited text"));
}

TEST_CASE("empty text survives Parquet, and is null in a typed column") {
  const Folder folder;
  write_parquet(folder, "t,n\n\"\",1\n,2\nx,\"\"\n", "types = { n = 'int' }");
  CHECK(copy(folder, "a.parquet", "-").out == "t,n\n\"\",1\n,2\nx,\n");
}

TEST_CASE("rejects in Parquet keep a bad value, and can be replayed beside other files") {
  const Folder folder;
  write_parquet(folder, "n,id\n7,7\n");
  folder.write("day.csv", "id,n\n1,1\n2,two\n3,5,extra\n");
  const auto run = [&](const std::string& from, const std::string& bad, const std::string& columns = "") {
    folder.write("job.toml", "[main]\ntypes = { n = 'int' }\npath = " + from +
                                 "\n[[output]]\nname = 'good'\npath = '-'\ncolumns = ['main.id']\n"
                                 "[[output]]\nname = 'bad'\ncatch = 'malformed'\npath = '" +
                                 bad + "'\n" + columns);
    return shell(folder, "tenon run job.toml").out;
  };
  CHECK(run("'day.csv'", "bad.parquet") == "id\n1\n");
  for (const char* from : {"['a.parquet', 'bad.parquet']", "['bad.parquet', 'a.parquet']"}) {
    CHECK(run(from, "again.csv", "columns = ['main.id', 'main.n', '_raw']") == "id\n7\n");
    CHECK(folder.read("again.csv") == "id,n,_raw\n2,two,\"2,two\"\n,,\"3,5,extra\"\n");
  }
}

TEST_CASE("Parquet parts are aligned by name") {
  const Folder folder;
  write_parquet(folder, "x,y\n1,2\n");
  folder.write("b.csv", "y,x\n4,3\n");
  REQUIRE(copy(folder, "b.csv", "b.parquet").status == 0);
  CHECK(copy(folder, "*.parquet", "-").out == "x,y\n1,2\n3,4\n");
  REQUIRE(copy(folder, "b.csv", "b.parquet", "types = { x = 'int' }").status == 0);
  CHECK(says(copy(folder, "*.parquet", "-"), "has another type"));
}

TEST_CASE("Parquet refuses what it cannot do exactly") {
  const Folder folder;
  write_parquet(folder, "at\n2020-01-01 00:00:00.000000001\n");
  CHECK(says(copy(folder, "a.csv", "b.parquet", "types = { at = 'timestamp' }"), "whole microseconds"));
  CHECK(!folder.read("b.parquet"));
  CHECK(says(copy(folder, "a.parquet", "-", "", "--memory 64MiB"), "128MiB"));
  CHECK(says(copy(folder, "a.csv", "b.parquet", "", "--memory 64MiB"), "128MiB"));
  folder.write("cut.parquet", folder.read("a.parquet").value_or("").substr(0, 40));
  CHECK(copy(folder, "cut.parquet", "-").status == 1);
}

TEST_CASE("a Parquet join gives the same bytes under any plan, cap and thread count") {
  const Folder folder;
  std::string csv = "id,tag,note\n";
  for (int row = 0; row < 100'000; ++row) {
    const std::string note(row / 200 == 7 ? 10'000 : row % 150, 'n');  // some chunks are far above the mean
    csv += std::to_string(row) + ",t" + std::to_string(row % 7) + "," + note + std::to_string(row) + "\n";
  }
  write_parquet(folder, csv, "types = { id = 'int' }");
  const auto join = [&](const std::string& plan, const std::string& flags) {
    folder.write("job.toml",
                 "[main]\nname = 'm'\npath = 'a.parquet'\n[[lookup]]\nname = 'l'\npath = 'a.parquet'\n"
                 "key = { id = 'm.id' }\nplan = '" +
                     plan + "'\n[[output]]\nname = 'o'\npath = 'b.parquet'\ncolumns = ['l.id', 'l.tag', 'm.note']\n");
    REQUIRE(shell(folder, "tenon run job.toml " + flags).status == 0);
    return folder.read("b.parquet") == folder.read("a.parquet");
  };
  CHECK(join("memory", "--memory 1GiB --threads 4"));
  CHECK(join("partitioned", "--memory 256MiB --threads 1"));
  CHECK(join("partitioned", "--memory 512MiB --threads 3"));
  const bool reads_back = copy(folder, "b.parquet", "-").out == csv;
  CHECK(reads_back);
}

}  // namespace tenon::test
