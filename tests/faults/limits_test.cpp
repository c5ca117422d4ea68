#include <fmt/format.h>

#include "tests/property/random.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/in_process.hpp"
#include "tests/support/json.hpp"
#include "tests/support/shell.hpp"

namespace tenon::test {
namespace {

constexpr size_t kMebibyte = size_t{1} << 20;

/// Runs `job.toml` under the least cap, which must hold whether or not the job is refused.
Outcome run_capped(const Folder& folder, std::string_view before = "") {
  Outcome outcome = shell(folder, fmt::format("{} tenon run job.toml --memory 64MiB -q --ledger ledger.json", before));
  if (!kSanitized) CHECK(std::stoul(json_at(folder.read("ledger.json").value(), "peak_memory")) <= 64 * kMebibyte);
  return outcome;
}

std::string job(std::string_view main, size_t lookups, size_t outputs) {
  std::string text = fmt::format("[main]\nname = 'm'\npath = '{}'\n", main);
  for (size_t n = 0; n < lookups; ++n) {
    text += fmt::format("[[lookup]]\nname = 'l{}'\npath = 'table.csv'\nkey = {{ c0 = 'm.c0' }}\n", n);
  }
  for (size_t n = 0; n < outputs; ++n) {
    text += fmt::format("[[output]]\nname = 'o{}'\npath = '/dev/null'\ncolumns = ['m.*']\n", n);
  }
  return text;
}

std::string table(size_t columns) {
  std::string header = "c0";
  std::string row = "1";
  for (size_t n = 1; n < columns; ++n) {
    header += fmt::format(",c{}", n);
    row += ",x";
  }
  return header + '\n' + row + '\n';
}

TEST_CASE("a job of any shape runs or is refused within the least cap", "[limits]") {
  struct Shape {
    size_t columns;
    size_t lookups;
    size_t outputs;
    int status;
    std::string message;
  };
  const Shape shapes[] = {{50'000, 0, 1, 0, ""},
                          {50'001, 0, 1, 1, "the most is 50000"},
                          {2, 100, 100, 0, ""},
                          {200, 50, 10, 0, ""},
                          {2, 400, 1, 3, "--memory"},
                          {2, 1001, 1, 2, "the most is 1000"},
                          {2, 0, 1000, 3, "--memory"},
                          {2, 0, 1001, 2, "the most is 1000"},
                          {50'000, 100, 1, 3, "--memory"},
                          {50'000, 0, 100, 3, "--memory"}};
  for (const Shape& shape : shapes) {
    INFO(shape.columns << " columns, " << shape.lookups << " lookups, " << shape.outputs << " outputs");
    const Folder folder;
    folder.write("table.csv", table(shape.columns));
    folder.write("job.toml", job("table.csv", shape.lookups, shape.outputs));
    const Outcome outcome = run_capped(folder);
    CHECK(outcome.status == shape.status);
    CHECK_THAT(outcome.err, ContainsSubstring(shape.message));
  }
}

TEST_CASE("a merge of any width runs or is refused within the least cap", "[limits]") {
  const auto [columns, status] = GENERATE(Catch::Generators::table<size_t, int>({{10'000, 0}, {49'990, 3}}));
  const Folder folder;
  folder.write("table.csv", table(columns));
  for (const char* target : {"store", "-o file.csv file.csv"}) {
    const Outcome outcome =
        shell(folder, fmt::format("tenon merge {} table.csv --key c0 --at 1 --create --memory 64MiB", target));
    CHECK(outcome.status == status);
    CHECK_THAT(outcome.err, ContainsSubstring(status == 0 ? "1 row added" : "this many columns; raise --memory"));
  }
}

std::string repeated(std::string_view part, size_t count) {
  std::string text;
  while (count-- > 0) text += part;
  return text;
}

std::string chain_of_vars(size_t count) {
  std::string text = "[vars]\n";
  for (size_t n = 1; n < count; ++n) text += fmt::format("v{:04} = 'trim(v{:04})'\n", n, n + 1);
  return text + fmt::format("v{:04} = 'm.c0'\n", count);
}

TEST_CASE("a job of any length or depth runs or is refused within the least cap", "[limits]") {
  constexpr size_t kLongest = kMebibyte / 4 - 200;
  const auto nested = [](size_t depth) { return repeated("trim(", depth) + "m.c0" + repeated(")", depth); };
  struct Ending {
    std::string text;
    int status;
    std::string message;
  };
  const Ending endings[] = {{"where = 'm.c0 in [" + repeated("c0,", kLongest / 3) + "c0]'", 0, ""},
                            {"where = '0 in [" + repeated("1,", kLongest / 2) + "1]'", 0, ""},
                            {"null = [" + repeated("1,", kLongest / 2) + "]", 2, "null"},
                            {"null = [" + repeated("1,", kMebibyte) + "]", 3, "--memory"},
                            {"null = [" + repeated("1,", 2 * kMebibyte) + "]", 2, "too large for a job"},
                            {"where = 'null == " + nested(250) + "'", 0, ""},
                            {"where = 'null == " + nested(257) + "'", 2, "256 levels deep"},
                            {chain_of_vars(200), 0, ""},
                            {chain_of_vars(5000), 2, "200"}};
  for (const Ending& ending : endings) {
    INFO(ending.text.substr(0, 40) << "... of " << ending.text.size() << " bytes");
    const Folder folder;
    folder.write("table.csv", table(2));
    folder.write("job.toml", job("table.csv", 0, 1) + ending.text);
    const Outcome outcome = run_capped(folder);
    CHECK(outcome.status == ending.status);
    CHECK_THAT(outcome.err, ContainsSubstring(ending.message));
  }
}

TEST_CASE("regular expressions that fill their memory run or are refused within the least cap", "[limits]") {
  const Folder folder;
  Random random(1);
  std::string rows = "c0,c1\n";
  for (size_t row = 0; row < 3000; ++row) {
    for (size_t letter = 0; letter < 100; ++letter) rows += random.pick({'a', 'b'});
    rows += fmt::format(",[ab]*a[ab]{{{}}}c|{}\n", 14 + row % 3, row / 10);
  }
  folder.write("table.csv", rows);
  // Each letter more doubles the states of these, and no row matches.
  const auto run_with = [&](std::string_view regex, size_t count) {
    const std::string test = repeated(fmt::format("regex_contains(c0, {}) || ", regex), count);
    folder.write("job.toml", job("table.csv", 0, 1) + fmt::format("where = '{}false'", test));
    return run_capped(folder);
  };
  for (const auto& [regex, fitting] : {std::pair(R"("[ab]*a[ab]{15}c")", size_t{40}), std::pair("c1", size_t{1})}) {
    CHECK(run_with(regex, fitting).status == 0);
    CHECK_THAT(run_with(regex, 10 * fitting).err, ContainsSubstring("these regular expressions; raise --memory"));
  }
}

TEST_CASE("a regular expression of any size is used or refused within the least cap", "[limits]") {
  const auto [regex, count, status] = GENERATE(Catch::Generators::table<std::string, size_t, int>(
      {{"a", 30'000, 0}, {"a", 100'000, 1}, {R"(\pL)", 30, 0}, {R"(\pL)", 5000, 1}}));
  const Folder folder;
  std::string rows = "c0,c1\n";
  for (size_t row = 0; row < 20; ++row) rows += fmt::format("x,{}{}\n", row, repeated(regex, count));
  folder.write("table.csv", rows);
  folder.write("job.toml", job("table.csv", 0, 1) + "where = 'regex_contains(c0, c1)'");
  const Outcome outcome = run_capped(folder);
  CHECK(outcome.status == status);
  CHECK_THAT(outcome.err, ContainsSubstring(status == 0 ? "" : "is too large"));
}

TEST_CASE("the least cap takes a row of 1 MiB, and refuses a longer one", "[limits]") {
  const Folder folder;
  folder.write("job.toml", job("table.csv", 1, 1));
  folder.write("table.csv", "c0,c1\n1," + std::string(kMebibyte - 2, 'x') + '\n');
  CHECK(run_capped(folder).status == 0);
  folder.write("table.csv", "c0,c1\n1," + std::string(kMebibyte, 'x') + '\n');
  const Outcome outcome = run_capped(folder);
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, ContainsSubstring("too long for the memory cap"));
}

TEST_CASE("an unclosed quote early in a file of 10 GB is refused", "[limits]") {
  const Folder folder;
  folder.write("table.csv", GENERATE("c0,c1\n1,x\n2,\"open\n", "c0,\"c1\n1,x\n"));
  std::filesystem::resize_file(folder.path() / "table.csv", 10'000'000'000);
  folder.write("job.toml", job("table.csv", GENERATE(0, 1), 1));
  const Outcome outcome = run_capped(folder);
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, ContainsSubstring("quote"));
}

TEST_CASE("a row with no end is reported with its line, and cannot be set aside", "[limits]") {
  const Folder folder;
  const size_t before = GENERATE(0, 200'000);
  folder.write("a.csv", table(2));
  folder.write("b.csv", "c0,c1\n" + repeated("1,x\n", before) + "2,\"open\n" + repeated("3,y\n", GENERATE(1, 500'000)));
  REQUIRE(shell(folder, GENERATE("true", "gzip b.csv")).status == 0);
  folder.write("table.csv", table(2));
  folder.write("job.toml",
               job("[ab].csv*", 0, 1) + GENERATE("", "catch = 'malformed'\n") +
                   "[[lookup]]\nname = 'l'\npath = 'table.csv'\nkey = { c0 = 'm.c0' }\nplan = 'partitioned'\n");
  const Outcome outcome = run_capped(folder);
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, ContainsSubstring(fmt::format(" line {}: ", before + 2)) && ContainsSubstring("b.csv") &&
                              ContainsSubstring("never closed") && !ContainsSubstring("catch"));
}

TEST_CASE("an unclosed quote stops a pipe that never ends", "[limits]") {
  const Folder folder;
  folder.write("table.csv", table(2));
  // The partitioned plan keeps a piped main flow in scratch, where the limit on file size would catch it.
  const std::string plan = GENERATE("memory", "partitioned");
  folder.write("start.csv", "c0,c1\n1,\"open\n");
  folder.write("job.toml", job("-", 0, 1) + "[[lookup]]\nname = 'l'\npath = 'table.csv'\nkey = { c0 = 'm.c0' }\n" +
                               fmt::format("plan = '{}'\n", plan));
  const Outcome outcome = run_capped(folder, "yes 2,more | cat start.csv - | prlimit --fsize=4000000");
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, ContainsSubstring("quote"));
}

}  // namespace
}  // namespace tenon::test
