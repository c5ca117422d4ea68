#include <arrow/array.h>
#include <arrow/type.h>
#include <fmt/format.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <random>

#include "core/base/bytes.hpp"
#include "tests/parquet/tables.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/json.hpp"

namespace tenon::test {
namespace {

using parquet::Compression;
using parquet::Encoding;

constexpr const char* kLeastCap = "--memory 128MiB";

template <typename Value>
Column make_column(std::string name, std::shared_ptr<arrow::DataType> type, size_t rows, Value value) {
  std::string json;
  for (size_t row = 0; row < rows; ++row) json += (row == 0 ? "[" : ",") + value(row);
  return {std::move(name), std::move(type), json + "]"};
}

Table repeated(const Column& column, size_t count) {
  std::vector<Column> columns(count, column);
  for (size_t index = 0; index < count; ++index) columns[index].name += std::to_string(index);
  return make_table(columns);
}

std::string quoted(const std::string& text) { return '"' + text + '"'; }

/// Columns that call for each of the writer's encodings, with whole pages of nulls and values longer than a block.
Table varied(size_t rows) {
  std::mt19937_64 random(rows);
  const auto numbers = [&](const std::string& name, const std::shared_ptr<arrow::DataType>& type, int bits) {
    return make_column(name, type, rows, [&](size_t row) {
      return row % 97 == 5 ? "null" : std::to_string(static_cast<int64_t>(random()) >> (64 - bits));
    });
  };
  return make_table({
      make_column("serial", arrow::int64(), rows, [](size_t row) { return std::to_string(row); }),
      numbers("few", arrow::int64(), 3),
      numbers("i30", arrow::int32(), 30),
      numbers("i32", arrow::int32(), 32),
      numbers("i55", arrow::int64(), 55),
      numbers("i64", arrow::int64(), 64),
      numbers("real", arrow::float64(), 40),
      make_column("flag", arrow::boolean(), rows,
                  [&](size_t row) {
                    return std::string(row % 5 == 1 ? "null" : random() % 2 == 0 ? "true" : "false");
                  }),
      make_column("none", arrow::utf8(), rows, [](size_t /*row*/) { return std::string("null"); }),
      make_column("key", arrow::utf8(), rows,
                  [&](size_t /*row*/) { return fmt::format(R"("Ké{:09}")", random() % 9999999); }),
      make_column("tag", arrow::utf8(), rows,
                  [&](size_t row) { return quoted(std::string(random() % 40, 't') + (row % 3 == 0 ? "," : "")); }),
      make_column("note", arrow::utf8(), rows,
                  [&](size_t row) {
                    if (row > rows / 2) return std::string("null");
                    return quoted(std::string(row % 5000 == 9 ? 150'000 : random() % 90, 'n') +
                                  std::to_string(random()));
                  }),
  });
}

}  // namespace

TEST_CASE("Parquet is read in every codec, page version and encoding, and Arrow reads what is written") {
  const Tables tables;
  const Table table = varied(GENERATE(1U, 129U, 30'000U));
  std::vector<Settings> ways(6);
  ways[1].compression(Compression::SNAPPY)->enable_page_checksum();
  ways[2]
      .compression(Compression::SNAPPY)
      ->disable_dictionary()
      ->data_page_version(parquet::ParquetDataPageVersion::V2);
  ways[3].compression(Compression::ZSTD)->dictionary_pagesize_limit(kKiB)->data_pagesize(kKiB);
  ways[4].compression(Compression::GZIP)->disable_dictionary()->encoding("flag", Encoding::RLE);
  ways[4].encoding("real", Encoding::BYTE_STREAM_SPLIT)->encoding("i64", Encoding::DELTA_BINARY_PACKED);
  ways[5].disable_dictionary()->data_pagesize(kKiB)->encoding("note", Encoding::DELTA_BYTE_ARRAY);
  ways[5].encoding("tag", Encoding::DELTA_LENGTH_BYTE_ARRAY)->encoding("none", Encoding::DELTA_BYTE_ARRAY);
  for (const Settings& way : ways) {
    INFO("way " << &way - ways.data());
    tables.write_table("a.parquet", table, way);
    const Outcome outcome = tables.copy("a.parquet", "b.parquet");
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
    tables.check_holds("b.parquet", table);
  }
  REQUIRE(tables.copy("b.parquet", "c.parquet", kLeastCap).status == 0);
  CHECK((tables.read("c.parquet") == tables.read("b.parquet")));
}

TEST_CASE("a Parquet page may be larger than the memory for pages, unless its codec needs it whole") {
  const Tables tables;
  const Table table = make_table({make_column(
      "text", arrow::utf8(), 800, [](size_t row) { return quoted(std::to_string(row) + std::string(100'000, 'x')); })});
  const auto copy = [&](Compression::type codec) {
    tables.write_table("a.parquet", table,
                       *Settings().compression(codec)->disable_dictionary()->data_pagesize(kMiB << 8));
    return tables.copy("a.parquet", "b.parquet", kLeastCap);
  };
  for (const auto codec : {Compression::SNAPPY, Compression::UNCOMPRESSED}) {
    REQUIRE(copy(codec).status == 0);
    tables.check_holds("b.parquet", table);
  }
  const Outcome refusal = copy(Compression::ZSTD);
  CHECK(refusal.status == 3);
  CHECK_THAT(refusal.err, ContainsSubstring("raise --memory") && ContainsSubstring("smaller row groups"));
}

TEST_CASE("a Snappy page need not be in blocks") {
  const Tables tables;
  std::mt19937_64 random(1);
  const Table table =
      make_table({make_column("n", arrow::uint64(), 19'000, [&](size_t /*row*/) { return std::to_string(random()); })});
  tables.write_table("a.parquet", table, *Settings().compression(Compression::SNAPPY)->disable_dictionary());

  // Noise is three literals. The last takes over a byte from the second, and so begins inside its block.
  std::string file = tables.read("a.parquet").value();
  const std::string whole_block = "\xf4\xff\xff";
  const size_t second = file.rfind(whole_block);
  const size_t third = second + whole_block.size() + 64 * kKiB;
  REQUIRE(file.at(third) == whole_block[0]);
  --file[second + 1];
  ++file[third + 1];
  std::rotate(&file[third - 1], &file[third], &file[third + whole_block.size()]);
  tables.write("a.parquet", file);
  tables.check_holds("a.parquet", table);

  REQUIRE(tables.copy("a.parquet", "b.parquet").status == 0);
  tables.check_holds("b.parquet", table);
}

TEST_CASE("damage to Parquet pages is reported or harmless, and a checksum always notices it") {
  const Tables tables;
  const bool checked = GENERATE(false, true);
  Settings settings;
  settings.compression(Compression::SNAPPY)->disable_statistics()->disable_dictionary("plain");
  if (checked) settings.enable_page_checksum();
  const std::string texts = R"(["aaaaaaaaaaaaaaaaaaaaaaaaa", null, "bcdbcdbcdbcd", "aaaaaaaaaaaaaaaaaaaaaaaaa"])";
  tables.write_table("a.parquet", make_table({{"coded", arrow::utf8(), texts}, {"plain", arrow::utf8(), texts}}),
                     settings);
  const std::string file = tables.read("a.parquet").value();
  const std::string whole = tables.copy("a.parquet", "-").out;
  size_t refused = 0;
  for (size_t at = 4; at < file.find("schema"); ++at) {
    std::string damaged = file;
    damaged[at] = static_cast<char>(damaged[at] ^ (1 << at % 8));
    tables.write("b.parquet", damaged);
    const Outcome outcome = tables.copy("b.parquet", "-");
    INFO("byte " << at << ": " << outcome.err);
    CHECK((outcome.status == 0 || outcome.status == 1));
    if (checked && outcome.status == 0) CHECK(outcome.out == whole);
    refused += outcome.status == 1 ? 1 : 0;
  }
  CHECK(refused > 0);
}

TEST_CASE("damage to the values of a Parquet output is noticed") {
  const Tables tables;
  tables.write("a.csv", "text\nunlike any other\n");
  REQUIRE(tables.copy("a.csv", "a.parquet").status == 0);
  std::string file = tables.read("a.parquet").value();
  file.at(file.find("unlike")) = 'U';
  tables.write("a.parquet", file);
  CHECK_THAT(tables.copy("a.parquet", "-").err, ContainsSubstring("fails its checksum"));
}

TEST_CASE("Parquet of any width is read and written, or refused, within its cap") {
  const Tables tables;
  const auto [columns, status] = GENERATE(table<size_t, int>({{3000, 0}, {25'000, 3}}));
  std::string header = "c";
  std::string row = "abc";
  for (size_t column = 1; column < columns; ++column) {
    header += fmt::format(",c{}", column);
    row += ",abc";
  }
  for (size_t left = 200; left > 0; --left) header += '\n' + row;
  tables.write("a.csv", header + '\n');
  REQUIRE(tables.copy("a.csv", "a.parquet", "--memory 1GiB").status == 0);
  for (const auto& [from, to] : {std::pair("a.csv", "b.parquet"), std::pair("a.parquet", "b.csv")}) {
    const Outcome outcome = tables.copy(from, to, "--memory 256MiB --ledger ledger.json");
    INFO(columns << " columns from " << from << ": " << outcome.err);
    CHECK(outcome.status == status);
    if (!kSanitized) CHECK(std::stoul(json_at(tables.read("ledger.json").value(), "peak_memory")) <= 256 * kMiB);
  }
}

TEST_CASE("Parquet text must be UTF-8 value by value") {
  const Tables tables;
  tables.write_table("a.parquet", make_table({{"t", arrow::utf8(), R"(["aX", "Yb"])"}}),
                     *Settings().disable_statistics());
  std::string file = tables.read("a.parquet").value();
  file.replace(file.find("aX"), 2, "a\xc3").replace(file.find("Yb"), 1, "\xa9");
  tables.write("a.parquet", file);
  CHECK_THAT(tables.copy("a.parquet", "-").err, ContainsSubstring("not UTF-8"));
}

TEST_CASE("piped Parquet is kept in the folder for scratch") {
  const Tables tables;
  const Table table = varied(5000);
  tables.write_table("a.parquet", table);
  REQUIRE(tables.copy("-", "b.parquet", "", "cat a.parquet |").status == 0);
  tables.check_holds("b.parquet", table);
  REQUIRE(tables.copy("pipe", "c.parquet", "", "mkfifo pipe; cat a.parquet >pipe &").status == 0);
  tables.check_holds("c.parquet", table);
  CHECK_THAT(tables.copy("-", "-", "--temp a.parquet/x", "cat a.parquet |").err, ContainsSubstring("a.parquet/x"));
  CHECK_THAT(tables.copy("-", "-", "", "head -c 999 a.parquet |").err,
             ContainsSubstring("standard input cannot be read"));
}

TEST_CASE("the pages of a row group that outgrow their memory wait in the folder for scratch") {
  const Tables tables;
  std::mt19937_64 random(1);
  const Table table = make_table({make_column("t", arrow::utf8(), 140'000, [&](size_t /*row*/) {
    return quoted(fmt::format("{:x}{:x}{:x}{:x}", random(), random(), random(), random()));
  })});
  tables.write_table("a.parquet", table, *Settings().disable_dictionary());
  REQUIRE(tables.copy("a.parquet", "b.parquet", "--memory 1GiB --temp a.parquet/x").status == 0);
  CHECK_THAT(tables.copy("a.parquet", "c.parquet", std::string(kLeastCap) + " --temp a.parquet/x").err,
             ContainsSubstring("a.parquet/x"));
  REQUIRE(tables.copy("a.parquet", "c.parquet", kLeastCap).status == 0);
  CHECK((tables.read("c.parquet") == tables.read("b.parquet")));
  tables.check_holds("c.parquet", table);
}

TEST_CASE("a footer of any number of row groups is read under the least cap") {
  const Tables tables;
  std::vector<Column> columns;
  columns.reserve(20);
  for (int column = 0; column < 20; ++column) {
    columns.push_back(make_column(std::string(200, 'c') + std::to_string(column), arrow::int32(), 1500,
                                  [](size_t row) { return std::to_string(row); }));
  }
  const Table table = make_table(columns);
  tables.write_table("a.parquet", table, *Settings().max_row_group_length(1));
  REQUIRE(tables.copy("a.parquet", "b.parquet", kLeastCap).status == 0);
  tables.check_holds("b.parquet", table);
}

TEST_CASE("large dictionaries are held once when they are read as text") {
  const Tables tables;
  const Column distinct =
      make_column("c", arrow::int64(), 131'072, [](size_t row) { return std::to_string((row + 1) * 1'000'000'007); });
  tables.write_table("a.parquet", repeated(distinct, 20), Settings());
  REQUIRE(tables.copy("a.parquet", "small.csv", "--memory 256MiB").status == 0);
  CHECK(shell(tables, "tail -n 1 small.csv | cut -d , -f 1,20").out == "131072000917504,131072000917504\n");
}

TEST_CASE("many columns of repeated text are written and read back under the least cap, with any threads") {
  const Tables tables;
  const Column words = make_column("c", arrow::utf8(), 60'000, [](size_t row) {
    return quoted("a word of some length " + std::to_string(row % 8000));
  });
  tables.write_table("a.parquet", repeated(words, GENERATE(16U, 40U)), Settings());
  REQUIRE(tables.copy("a.parquet", "a.csv", "--memory 1GiB").status == 0);
  const std::string flags = std::string(kLeastCap) + " --threads 32";
  REQUIRE(tables.copy("a.csv", "b.parquet", flags).status == 0);
  REQUIRE(tables.copy("b.parquet", "b.csv", flags).status == 0);
  CHECK(shell(tables, "cmp a.csv b.csv").status == 0);
}

TEST_CASE("an output that gets every row takes the pages of its copied columns as they are") {
  const Tables tables;
  const Table table = varied(70'000);
  Settings settings;
  settings.compression(Compression::SNAPPY)->max_row_group_length(40'000);
  const bool checked = GENERATE(false, true);
  if (checked) settings.enable_page_checksum();
  tables.write_table("a.parquet", table, settings);
  tables.write("l.csv", "few,label\n1,one\n");
  const auto join = [&](const std::string& flags) {
    return shell(tables, "tenon join a.parquet l.csv --key few -o b.parquet " + flags);
  };
  const auto first_group_rows = [&] {
    return parquet::ParquetFileReader::OpenFile(tables.path() / "b.parquet")->metadata()->RowGroup(0)->num_rows();
  };
  REQUIRE(join("--where true").status == 0);
  CHECK(first_group_rows() == 70'000);
  const Table wanted = tables.read_table("b.parquet");
  REQUIRE(join("").status == 0);
  CHECK(first_group_rows() == 40'000);
  tables.check_holds("b.parquet", wanted);
  const std::string bytes = tables.read("b.parquet").value();
  REQUIRE(join(std::string(kLeastCap) + " --plan partitioned --threads 1").status == 0);
  CHECK((tables.read("b.parquet") == bytes));

  // A copied page gets a checksum, and one that it came with is verified.
  const auto damage = [&](const std::string& name) {
    std::string file = tables.read(name).value();
    file[2000] = static_cast<char>(~file[2000]);
    tables.write(name, file);
  };
  damage("b.parquet");
  CHECK_THAT(tables.copy("b.parquet", "-").err, ContainsSubstring("fails its checksum"));
  damage("a.parquet");
  if (checked) CHECK_THAT(join("").err, ContainsSubstring(R"(column "serial", row group 1 is damaged)"));
}

TEST_CASE("ten small Parquet outputs fit in 256 MiB") {
  const Tables tables;
  const Table table = varied(100);
  tables.write_table("a.parquet", table);
  std::string job = "[main]\npath = 'a.parquet'\n";
  for (int output = 0; output < 10; ++output)
    job += fmt::format("[[output]]\nname = 'o{0}'\npath = 'o{0}.parquet'\n", output);
  tables.write("job.toml", job);
  REQUIRE(shell(tables, "tenon run job.toml --memory 256MiB").status == 0);
  tables.check_holds("o9.parquet", table);
}

}  // namespace tenon::test
