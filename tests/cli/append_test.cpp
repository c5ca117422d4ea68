#include <fmt/format.h>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace tenon::test {
namespace {

struct Log : Folder {
  Log() { write("m.csv", "id,v\n1,é\n"); }

  Outcome append(std::string_view path, std::string_view settings = "",
                 std::string_view command = "tenon run job.toml -q") const {
    write("job.toml", fmt::format("[main]\npath = 'm.csv'\n[[output]]\nname = 'o'\npath = '{}'\nmode = 'append'\n{}\n",
                                  path, settings));
    return shell(*this, command);
  }
};

TEST_CASE("an output appends below the old rows, in their line ends", "[append]") {
  const auto [before, after] = GENERATE(table<std::string, std::string>({
      {"", "id,v\n1,é\n"},
      {"\n\n", "id,v\n1,é\n"},
      {"id,v", "id,v\n1,é\n"},
      {"id,v\n0,a\n", "id,v\n0,a\n1,é\n"},
      {"\ufeffid,v\r\n0,\"a\nb\"", "\ufeffid,v\r\n0,\"a\nb\"\r\n1,é\r\n"},
      {std::string("\xfe\xff\0i\0d\0,\0v", 10), std::string("\xfe\xff\0i\0d\0,\0v\0\n\0001\0,\0\xe9\0\n", 20)},
  }));
  const Log log;
  log.write("out.csv", before);
  CHECK(log.append("out.csv").err.empty());
  CHECK(log.read("out.csv").value() == after);
}

TEST_CASE("appended rows read back among the old ones", "[append]") {
  const Log log;
  log.write("out.csv", "id, v\n0, a\n");
  CHECK(log.append("out.csv", R"(columns = ['id', '" b" as v'])").err.empty());
  CHECK(log.read("out.csv").value() == "id, v\n0, a\n1,\" b\"\n");

  log.write("out.csv", "id,v\n0,\n0,\"2,50\"\n");
  const std::string price = "columns = ['id', '5.25 as v']\n";
  CHECK_THAT(log.append("out.csv", price).err, ContainsSubstring(R"(`decimal_mark = ","`)"));
  CHECK(log.append("out.csv", price + "decimal_mark = ','").err.empty());
  CHECK(log.read("out.csv").value().ends_with("1,\"5,25\"\n"));
}

TEST_CASE("JSON Lines is appended in the file's line ends too", "[append][jsonl]") {
  const auto [before, between, end] = GENERATE(table<std::string, std::string, std::string>({
      {"", "", "\n"},
      {"\n", "", "\n"},
      {R"({"id":0})", "\n", "\n"},
      {"\ufeff{\"other\":0}\r\n{}", "\r\n", "\r\n"},
  }));
  const Log log;
  log.write("out.jsonl", before);
  CHECK(log.append("out.jsonl").err.empty());
  CHECK(log.read("out.jsonl").value() == before + between + R"({"id":"1","v":"é"})" + end);
}

TEST_CASE("an output appends to a compressed file, and starts one that is missing", "[append]") {
  const Log log;
  const std::string path = GENERATE("new/out.csv", "out.csv.gz", "out.csv.zst", "new/out.jsonl", "out.jsonl.zst");
  for (int run = 0; run < 2; ++run) REQUIRE(log.append(path).status == 0);
  CHECK(shell(log, "tenon join " + path + " m.csv -k id --select 'main.*'").out == "id,v\n1,é\n1,é\n");
}

TEST_CASE("a file that new rows would not fit is left as it is", "[append]") {
  const auto [path, make, settings, message] = GENERATE(table<std::string, std::string, std::string, std::string>({
      {"out.csv", "echo id,w", "", R"(column 2 is "w" in the file, and "v" in the output)"},
      {"out.csv", "echo 'id;v'", "", "`delimiter`"},
      {"out.csv", "echo 1,2,3", "header = false", "3 fields, not 2"},
      {"out.csv", R"(printf 'id,v\n1,a\n2,"cut')", "", "never closed"},
      {"out.csv", R"(printf 'id,v\n1,a\n2,"cut\n3,b\n')", "", "never closed"},
      {"out.csv", R"(printf 'id,v\n1,a\n2,\351\n')", "", "`encoding`"},
      {"out.csv.gz", "gzip < m.csv | head -c 20", "", "out.csv.gz"},
      {"out.csv.gz", "(gzip < m.csv; head -c 99 /dev/zero)", "", "zero bytes"},
      {"out.jsonl", "cat m.csv", "", "it is not JSON Lines"},
      {"out.jsonl", R"(printf '[{"id":0}]')", "", "it is not JSON Lines"},
      {"out.jsonl", R"(printf '{\n"id":0\n}\n')", "", "it is not JSON Lines"},
      {"out.jsonl", R"(printf '\377\376{\0}\0')", "", "it is in UTF-16"},
      {"out.parquet", "echo old", "", "only text"},
  }));
  const Log log;
  INFO(make);
  REQUIRE(shell(log, make + " > " + path).status == 0);
  const std::string before = log.read(path).value();
  CHECK_THAT(log.append(path, settings).err, ContainsSubstring(message));
  CHECK(log.read(path).value() == before);
}

TEST_CASE("runs that append at once lose no row", "[append]") {
  const Log log;
  const Outcome outcome =
      log.append("a.csv", "[[output]]\nname = 'p'\npath = 'b.csv'\nmode = 'append'",
                 "sed 's/a.csv/x/; s/b.csv/a.csv/; s/\\bx\\b/b.csv/' job.toml > turned.toml; "
                 "for n in 1 2 3 4; do tenon run job.toml -q & tenon run turned.toml -q & done; wait; "
                 "cat a.csv b.csv | sort | uniq -c | tr -s ' '; ls -A | wc -l");
  CHECK(outcome.out == " 16 1,é\n 2 id,v\n5\n");
}

TEST_CASE("the cap holds for an append to a file that is larger", "[append][memory]") {
  const Log log;
  const Outcome outcome =
      log.append("out.csv", "",
                 "(echo id,v; yes 0,0123456789012345678901234567890123456789012345678 | head -n 2000000) > out.csv; "
                 "cat out.csv > want.csv; tail -n 1 m.csv >> want.csv; "
                 "tenon run job.toml --memory 64MiB && cmp out.csv want.csv");
  INFO(outcome.err);
  CHECK(outcome.status == 0);
}

}  // namespace
}  // namespace tenon::test
