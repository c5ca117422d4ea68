// The bounds that outputs have, and what a run passes over by those of its sources.

#include <arrow/type.h>
#include <fmt/format.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include "tests/parquet/tables.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/json.hpp"

namespace tenon::test {
namespace {

std::unique_ptr<parquet::ParquetFileReader> open_file(const Tables& tables, const std::string& name) {
  return parquet::ParquetFileReader::OpenFile(tables.path() / name);
}

/// Writes three row groups of two rows. With `damaged`, a run that reads the second one fails.
void write_groups(const Tables& tables, const std::string& name, bool damaged, const std::string& last_day = "15") {
  tables.write_table(name,
                     make_table({{"k", arrow::int32(), "[1, 2, 3, 4, 5, null]"},
                                 {"t", arrow::utf8(), R"(["a", "b", "damage", "e", "", "g"])"},
                                 {"d", arrow::date32(), "[10, 11, null, null, 14, " + last_day + "]"}}),
                     *Settings().max_row_group_length(2)->enable_page_checksum());
  std::string bytes = tables.read(name).value();
  if (damaged) bytes.at(bytes.find("damage")) = 'D';
  tables.write(name, bytes);
}

struct Result {
  int status;
  std::string rows;
  std::string counts;

  bool operator==(const Result&) const = default;
};

Result run_job(const Tables& tables, const std::string& sources, const std::string& counts) {
  tables.write("job.toml", sources + "\n[[output]]\nname = 'o'\npath = '-'\ncolumns = ['t', '_row', '_line']\n");
  const Outcome outcome = shell(tables, "tenon run job.toml --ledger ledger.json");
  return {outcome.status, outcome.out, json_at(tables.read("ledger.json").value(), counts)};
}

}  // namespace

TEST_CASE("every type that has an order gets the bounds that Arrow gives it") {
  const Tables tables;
  tables.write_table("a.parquet", make_table({
                                      {"flag", arrow::boolean(), "[true, null, true]"},
                                      {"small", arrow::int8(), "[5, -7, null]"},
                                      {"word", arrow::uint32(), "[4294967295, 1, 2]"},
                                      {"huge", arrow::uint64(), "[3, 18446744073709551615, 2]"},
                                      {"half", arrow::float16(), "[1.5, -2, 0]"},
                                      {"real", arrow::float32(), "[0, 1, 2]"},
                                      {"double", arrow::float64(), "[-1e300, -0.0, null]"},
                                      {"price", arrow::decimal128(30, 2), R"(["-0.05", "9.99", "-700.00"])"},
                                      {"day", arrow::date32(), "[-1, 5, 3]"},
                                      {"text", arrow::utf8(), R"(["same start é", "", "same start z"])"},
                                      {"empty", arrow::utf8(), R"(["\u0001", "", "\u0000"])"},
                                      {"bytes", arrow::fixed_size_binary(2), R"(["é", "ab", null])"},
                                      {"none", arrow::utf8(), "[null, null, null]"},
                                  }));
  REQUIRE(tables.copy("a.parquet", "b.parquet").status == 0);
  const auto theirs = open_file(tables, "a.parquet")->metadata();
  const auto ours = open_file(tables, "b.parquet")->metadata();
  for (int column = 0; column < ours->num_columns(); ++column) {
    INFO(ours->schema()->Column(column)->name());
    const auto wanted = theirs->RowGroup(0)->ColumnChunk(column)->statistics();
    const auto found = ours->RowGroup(0)->ColumnChunk(column)->statistics();
    REQUIRE(found != nullptr);
    CHECK(found->null_count() == wanted->null_count());
    CHECK(found->EncodeMin() == wanted->EncodeMin());
    CHECK(found->EncodeMax() == wanted->EncodeMax());
  }
}

TEST_CASE("the bounds of long text are cut and still hold, and a column with a NaN has none") {
  const Tables tables;
  const std::string text = std::string(63, 'a') + "éé";
  tables.write_table("a.parquet",
                     make_table({{"t", arrow::utf8(), "[\"" + text + "\"]"}, {"f", arrow::float64(), "[NaN]"}}));
  REQUIRE(tables.copy("a.parquet", "b.parquet").status == 0);
  const auto footer = open_file(tables, "b.parquet")->metadata();
  const auto bounds = footer->RowGroup(0)->ColumnChunk(0)->statistics();
  CHECK(bounds->EncodeMin() == std::string(63, 'a'));
  CHECK(bounds->EncodeMax() == std::string(62, 'a') + 'b');
  CHECK(!footer->RowGroup(0)->ColumnChunk(1)->statistics()->HasMinMax());
}

TEST_CASE("a where passes over the row groups that it would wholly exclude, and counts their rows") {
  const auto [where, skips] = GENERATE(table<std::string, bool>({
      {"k == 5", true},
      {"k < 3 || 4 < k", true},
      {"k <= 3", false},
      {"k >= 4.5", true},
      {"k != 9", false},
      {"k == null", true},
      {"in(k, 1, 5)", true},
      {"in(k, 1, 4)", false},
      {R"(t > "e" || t == null)", true},
      {R"(t >= "e")", false},
      {"d != null", true},
      {R"(d < "1970-01-12 10:00:00" && length(t) > 0)", true},
      {R"(d != "1970-01-11")", false},
      {"!(k > 2)", false},
      {"6 / (k - 3) > 0 && k == 5", false},
  }));
  INFO(where);
  const Tables tables;
  const auto run = [&, test = where](bool damaged, const std::string& before = "") {
    write_groups(tables, "a.parquet", damaged);
    return run_job(tables, "[main]\npath = 'a.parquet'\nwhere = '" + before + "(" + test + ")'", "main");
  };
  const Result read_whole = run(false, "length(t) != -1 && ");
  CHECK((run(false) == read_whole));
  CHECK((skips ? run(true) == read_whole : run(true).status == 1));
}

TEST_CASE("a row group is read if a row of it could be malformed") {
  const Tables tables;
  write_groups(tables, "a.parquet", false, "100000000");
  CHECK(run_job(tables, "[main]\npath = 'a.parquet'\nwhere = 'k == 1'", "main").status == 0);
  CHECK(run_job(tables, "[main]\npath = 'a.parquet'\nwhere = 'k == 1 && d != null'", "main").status == 1);
  CHECK(run_job(tables, "[main]\npath = 'a.parquet'\nwhere = 'k == 9'\ntypes = { t = 'int' }", "main").status == 1);
}

TEST_CASE("a where passes over partitions") {
  const Tables tables;
  for (const std::string year : {"2025", "2026", "__HIVE_DEFAULT_PARTITION__"}) {
    std::filesystem::create_directories(tables.path() / "lake" / ("year=" + year));
    write_groups(tables, "lake/year=" + year + "/a.parquet", year != "2026");
  }
  for (const char* test : {R"(where = 'year == "2026"')", "where = 'year > 2025'\ntypes = { year = 'int' }"}) {
    const Result result = run_job(tables, fmt::format("[main]\npath = 'lake'\n{}", test), "main.read");
    CHECK(result.rows == "t,_row,_line\na,7,1\nb,8,2\ndamage,9,3\ne,10,4\n\"\",11,5\ng,12,6\n");
    CHECK(result.counts == "18");
  }
}

TEST_CASE("the keys of a small main flow pass over the row groups of a lookup") {
  const Tables tables;
  write_groups(tables, "a.parquet", true);
  const std::string job =
      "[main]\npath = 'm.csv'\n[[lookup]]\nname = 'l'\npath = 'a.parquet'\nkey = { k = 'main.k' }\nplan = 'direct'";
  tables.write("m.csv", "k\n5\n1\n9\n");
  const Result result = run_job(tables, job, "lookups.l.rows");
  CHECK(result.rows == "t,_row,_line\n\"\",1,2\na,2,3\n,3,4\n");
  CHECK(result.counts == "6");
  tables.write("m.csv", "k\n4\n");
  CHECK(run_job(tables, job, "main").status == 1);
}

TEST_CASE("an infinite bound is open, and is copied as it is") {
  const Tables tables;
  const Table table = make_table({{"f", arrow::date32(), "[-2147483647]"},
                                  {"u", arrow::timestamp(arrow::TimeUnit::MICRO), "[9223372036854775807]"}});
  tables.write_table("h.parquet", table);
  tables.write("m.csv", "d\n0001-01-01\n9999-12-31 23:59:59\n");
  const std::string join = "tenon join m.csv h.parquet --at d --from f --through u --select f --select u ";
  CHECK(shell(tables, join).out == "f,u\n-infinity,infinity\n-infinity,infinity\n");
  tables.write("m.csv", "d\n2024-05-01\n");
  REQUIRE(shell(tables, join + "-o b.parquet").status == 0);
  tables.check_holds("b.parquet", table);
  CHECK(shell(tables, "tenon join m.csv h.parquet --at d --from u").status == 1);
}

}  // namespace tenon::test
