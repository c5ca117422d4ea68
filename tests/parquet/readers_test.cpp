// What other readers need of tenon's outputs.

#include <arrow/array.h>
#include <arrow/type.h>
#include <fmt/format.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <cstdlib>
#include <random>

#include "tests/parquet/tables.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"

namespace tenon::test {

TEST_CASE("fastparquet, pyarrow, Polars and DuckDB read what is written") {
  if (std::getenv("TENON_TEST_READERS") == nullptr) skip("scripts/test installs these readers on the conda route");
  const std::string reader = GENERATE("fastparquet", "pyarrow", "Polars", "DuckDB");
  const std::string codecs = GENERATE("zstd snappy", "snappy zstd", "snappy snappy");  // read, and written
  const Folder folder;
  std::filesystem::copy(source_folder() / "tests/parquet/readers.py", folder.path());
  const Outcome outcome = shell(folder, R"("$TENON_TEST_READERS/bin/python" readers.py )" + reader + " " + codecs);
  INFO(reader << ": " << outcome.err);
  CHECK(outcome.status == 0);
}

TEST_CASE("Parquet pages are plain, or have a dictionary where values repeat") {
  using parquet::Encoding;
  const Tables tables;
  std::mt19937_64 random(1);
  std::string csv = "serial,key,number,tag,cycle\n";
  for (int row = 0; row < 50'000; ++row) {
    csv += fmt::format("{},k{},{},t{},c{}\n", row, random(), random() % 500, random() % 9000, row % 5000);
  }
  tables.write("a.csv", csv);
  tables.write("job.toml",
               "[main]\nname = 'm'\npath = 'a.csv'\ntypes = { serial = 'int', number = 'int' }\n"
               "[[output]]\nname = 'o'\npath = 'a.parquet'\n");
  REQUIRE(shell(tables, "tenon run job.toml").status == 0);
  const auto footer = parquet::ParquetFileReader::OpenFile(tables.path() / "a.parquet")->metadata();
  const auto group = footer->RowGroup(0);
  for (int column = 0; column < group->num_columns(); ++column) {
    INFO(footer->schema()->Column(column)->name());
    const auto chunk = group->ColumnChunk(column);
    CHECK(chunk->encoding_stats().back().encoding == (column < 2 ? Encoding::PLAIN : Encoding::RLE_DICTIONARY));
  }
}

TEST_CASE("local times and timestamps have the legacy annotation too") {
  using arrow::TimeUnit;
  using Legacy = parquet::ConvertedType;
  const auto [type, legacy] = GENERATE(table<std::shared_ptr<arrow::DataType>, Legacy::type>({
      {arrow::timestamp(TimeUnit::MILLI), Legacy::TIMESTAMP_MILLIS},
      {arrow::timestamp(TimeUnit::MICRO), Legacy::TIMESTAMP_MICROS},
      {arrow::time32(TimeUnit::MILLI), Legacy::TIME_MILLIS},
      {arrow::time64(TimeUnit::MICRO), Legacy::TIME_MICROS},
  }));
  const Tables tables;
  const Table table = make_table({{"when", type, "[1]"}});
  tables.write_table("a.parquet", table);
  REQUIRE(tables.copy("a.parquet", "b.parquet").status == 0);
  tables.check_holds("b.parquet", table);
  // Arrow shows only what the logical type implies. In the file, the annotation follows the name, as a zigzag varint.
  CHECK_THAT(tables.read("b.parquet").value(),
             ContainsSubstring(std::string("when\x25") + static_cast<char>(2 * (legacy - Legacy::UTF8))));
}

TEST_CASE("copied categories may outgrow their codes, and claim no order") {
  const Tables tables;
  for (const char file : {'a', 'b'}) {
    std::string names;
    std::string codes;
    for (int code = 0; code < 100; ++code) {
      names += fmt::format(R"({}"{}{}")", code == 0 ? '[' : ',', file, code);
      codes += fmt::format("{}{}", code == 0 ? '[' : ',', 99 - code);
    }
    const auto array = [](const Column& column) { return make_table({column})->column(0)->chunk(0); };
    const auto type = arrow::dictionary(arrow::int8(), arrow::utf8(), /*ordered=*/true);
    const arrow::ArrayVector columns{std::make_shared<arrow::DictionaryArray>(
        type, array({"", arrow::int8(), codes + "]"}), array({"", arrow::utf8(), names + "]"}))};
    tables.write_table(fmt::format("in_{}.parquet", file),
                       arrow::Table::Make(arrow::schema({arrow::field("c", type)}), columns));
  }
  REQUIRE(tables.copy("in_*.parquet", "out.parquet").status == 0);
  const auto column = tables.read_table("out.parquet")->column(0);
  CHECK(column->type()->ToString() == arrow::dictionary(arrow::int32(), arrow::utf8())->ToString());
  CHECK(dynamic_cast<const arrow::DictionaryArray&>(*column->chunk(0)).dictionary()->length() == 200);
}

}  // namespace tenon::test
