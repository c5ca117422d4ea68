#include <fmt/format.h>

#include "tests/support/catch.hpp"
#include "tests/support/compress.hpp"
#include "tests/support/shell.hpp"
#include "tests/unit/reading.hpp"

// What a job can show of JSON Lines is in tests/cases/jsonl.cases.

namespace tenon::test {
namespace {

/// A line whose field `late` comes after the sample that names the columns.
std::string with_late_field() {
  std::string text;
  for (int row = 0; row < 12'000; ++row) text += fmt::format(R"({{"id":{},"pad":"{:0100}"}})", row, 0) + '\n';
  return text + R"({"id":-2,"late":null})" + '\n' + R"({"id":-1,"late":{"x":1}})";
}

TEST_CASE("a field that first appears late is never dropped unseen", "[jsonl]") {
  const Folder folder;
  folder.write("m.jsonl", with_late_field());
  folder.write("l.csv", "id\n1\n");
  const std::string main = GENERATE("m.jsonl", "- --main-format jsonl");
  const std::string join = "cat m.jsonl | tenon join " + main + " l.csv -k id -q -o o.csv ";
  const Outcome refused = shell(folder, join);
  CHECK(refused.status == 1);
  CHECK_THAT(refused.err, ContainsSubstring(R"(line 12002: the field "late.x" is in none of the first lines)"));
  CHECK(shell(folder, join + "--main-names late.x && tail -1 o.csv").out == "-1,,1\n");
  CHECK(shell(folder, join + "--select main.id && tail -1 o.csv").out == "-1\n");
  CHECK_THAT(shell(folder, join + "--select main.id --rejects r.jsonl").err,
             ContainsSubstring(R"("late.x" is in none)"));
}

TEST_CASE("a job that names a late field is told how to have it", "[jsonl]") {
  const Folder folder;
  folder.write("m.jsonl", with_late_field() + '\n' + R"({"id":-3,"a":1,"b":2})");
  folder.write("l.csv", "id\n-3\n");
  const std::string join = "tenon join l.csv m.jsonl -k id -q ";
  CHECK_THAT(shell(folder, join + "--select a").err, ContainsSubstring("Add a later one to --lookup-names"));
  CHECK_THAT(shell(folder, join + "--select lookup.a").err, ContainsSubstring("Add a later one to --lookup-names"));
  CHECK(shell(folder, join + "--select a --lookup-names a").out == "a\n1\n");
  CHECK_THAT(shell(folder, join + "--lookup-names late").err, ContainsSubstring(R"(the fields "a", "b" are in none)"));
  CHECK(shell(folder, join + "--lookup-names late,a,b").out == "id,pad,late,a,b\n-3,,,1,2\n");
}

TEST_CASE("an object that comes late in a column is kept", "[jsonl]") {
  const Folder folder;
  folder.write("m.jsonl", "{\"id\":0,\"late\":null}\n" + with_late_field());
  folder.write("l.csv", "id\n-1\n");
  const std::string join = "tenon join l.csv m.jsonl -k id -q ";
  CHECK(shell(folder, join + "--select late").out == "late\n\"{\"\"x\"\":1}\"\n");
  CHECK(shell(folder, join + "--lookup-names late.x").out == "id,pad,late.x\n-1,,1\n");
}

TEST_CASE("the rows before damage in compressed JSON Lines are read", "[jsonl]") {
  const Folder folder;
  folder.write("m.ndjson.gz", gzip("{\"a\":1}\n{\"a\":\"a row that is cut") + "junk");
  const Pass pass = read_pass(*open_paths(folder, {"m.ndjson.gz"}));
  CHECK(pass.text == "a\n1\n");
  CHECK_THAT(pass.error, ContainsSubstring("cannot be decompressed"));
}

TEST_CASE("the commands read and write JSON Lines", "[jsonl]") {
  const Folder folder;
  folder.write("m.json", R"({"id":1,"tags":["a"]})");
  folder.write("parts/y=1/l.jsonl.zst", zstd(R"({"id":1,"ok":true})"));
  const std::string joined = R"({"id":1,"tags":["a"],"ok":true,"y":"1"})"
                             "\n";
  CHECK(shell(folder, "tenon join m.json parts -k id -q --output-format jsonl").out == joined);
  CHECK(shell(folder, "tenon join m.json parts -k id -q -o o.jsonl.gz && gzip -dc o.jsonl.gz").out == joined);
  CHECK(
      shell(folder, "tenon join m.json parts -k id -q -o o.jsonl.gz --output-mode append && gzip -dc o.jsonl.gz").out ==
      joined + joined);

  const std::string merge = "tenon merge d.jsonl - -o d.jsonl -k id -q --create --changes-format jsonl --at ";
  REQUIRE(shell(folder, merge + "2027-01-01 < m.json").status == 0);
  REQUIRE(shell(folder, R"(echo '{"id":1,"tags":[]}' | )" + merge + "2027-01-02").status == 0);
  CHECK(folder.read("d.jsonl") == R"({"id":1,"tags":["a"],"valid_from":"2027-01-01","valid_to":"2027-01-02"}
{"id":1,"tags":[],"valid_from":"2027-01-02","valid_to":null}
)");

  folder.write("job.toml", "[main]\npath = 'm.json'\n[[output]]\nname = 'o'\npath = 'o.jsonl'\n");
  CHECK(shell(folder, "tenon check job.toml && tenon explain job.toml --line 1").status == 0);
  CHECK_THAT(shell(folder, "tenon run job.toml --shard 1/2").err, ContainsSubstring("m.json is JSON Lines"));
}

}  // namespace
}  // namespace tenon::test
