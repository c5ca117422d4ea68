#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include "tests/parquet/tables.hpp"
#include "tests/support/catch.hpp"

namespace tenon::test {
namespace {

Table every_type() {
  using arrow::TimeUnit;
  return make_table({
      {"id", arrow::int32(), "[1, 2, 3, 4]"},
      {"flag", arrow::boolean(), "[true, null, false, true]"},
      {"tiny", arrow::int8(), "[-128, 127, null, 0]"},
      {"word", arrow::uint32(), "[0, 4294967295, 2147483648, null]"},
      {"long", arrow::int64(), "[-9223372036854775808, 9223372036854775807, 99999999, 100000000]"},
      {"huge", arrow::uint64(), "[18446744073709551615, 9999999999999999, 10000000000000000, 0]"},
      {"half", arrow::float16(), "[1.5, -65504, null, 0.00006103515625]"},
      {"real", arrow::float32(), "[1.1, -0.0, 3e38, null]"},
      {"double", arrow::float64(), "[0.1, 1e300, null, 5e-324]"},
      {"price", arrow::decimal128(9, 2), R"(["-0.05", "9999999.99", null, "0.00"])"},
      {"wide", arrow::decimal128(38, 3), R"(["-99999999999999999999999999999999999.999", "1.000", null, "0.001"])"},
      {"day", arrow::date32(), "[-719162, 2932896, 100000000, null]"},
      {"clock", arrow::time64(TimeUnit::NANO), "[0, 86399999999999, null, 1000]"},
      {"local", arrow::timestamp(TimeUnit::NANO), "[-1, 0, 9223372036854775807, null]"},
      {"paris", arrow::timestamp(TimeUnit::MILLI, "Europe/Paris"), "[0, -1, 9000000000000000, null]"},
      {"text", arrow::utf8(), R"(["", null, "a,\"b\"\n", "é"])"},
      {"bytes", arrow::binary(), R"(["\u0000\\x41", "", null, "plain"])"},
      {"three", arrow::fixed_size_binary(3), R"(["abc", "\u0001,\"", null, "   "])"},
  });
}

}  // namespace

TEST_CASE("every Parquet type survives a copy, with its zone") {
  const Tables tables;
  Settings settings;
  if (GENERATE(false, true)) settings.disable_dictionary()->enable_store_decimal_as_integer();
  tables.write_table("a.parquet", every_type(), settings);
  REQUIRE(tables.copy("a.parquet", "b.parquet").status == 0);
  tables.check_holds("b.parquet", every_type());
}

TEST_CASE("half floats and zoned times are read by value") {
  const Tables tables;
  tables.write_table("a.parquet", every_type());
  tables.write("job.toml",
               "[main]\nname = 'm'\npath = 'a.parquet'\nwhere = 'half == 1.5 || half < -65000'\n"
               "[[output]]\nname = 'o'\npath = '-'\ncolumns = ['half', 'm.paris', 'm.long', 'm.huge']\n");
  CHECK(shell(tables, "tenon run job.toml").out ==
        "half,paris,long,huge\n1.5,1970-01-01T00:00:00Z,-9223372036854775808,18446744073709551615\n"
        "-65504,1969-12-31T23:59:59.999Z,9223372036854775807,9999999999999999\n");
}

TEST_CASE("Parquet types survive a store") {
  const Tables tables;
  tables.write_table("a.parquet", every_type());
  tables.write("keys.csv", "k\n1\n2\n3\n4\n");
  // The store is built, reused, and then read without its source.
  for (const std::string path : {"path = 'a.parquet'", "path = 'a.parquet'", ""}) {
    tables.write("job.toml",
                 "[main]\nname = 'm'\npath = 'keys.csv'\n[[lookup]]\nname = 'l'\nstore = 'kept'\n" + path +
                     "\nkey = { id = 'm.k' }\n[[output]]\nname = 'o'\npath = 'b.parquet'\ncolumns = ['l.*']");
    const Outcome outcome = shell(tables, "rm -f b.parquet; tenon run job.toml");
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
    tables.check_holds("b.parquet", every_type());
  }
}

TEST_CASE("the durations of a source are counted in the finest unit of its files") {
  using arrow::TimeUnit;
  const Tables tables;
  tables.write_table("in1.parquet", make_table({{"d", arrow::duration(TimeUnit::SECOND), "[-2, 0, null]"}}));
  tables.write_table("in2.parquet", make_table({{"d", arrow::duration(TimeUnit::MICRO), "[3]"}}));
  tables.write_table("in3.parquet", make_table({{"d", arrow::duration(TimeUnit::MILLI), "[4]"}}));
  REQUIRE(tables.copy("in*.parquet", "out.parquet").status == 0);
  tables.check_holds("out.parquet",
                     make_table({{"d", arrow::duration(TimeUnit::MICRO), "[-2000000, 0, null, 3, 4000]"}}));

  tables.write_table("in3.parquet", make_table({{"d", arrow::duration(TimeUnit::SECOND), "[9000000000000000]"}}));
  CHECK_THAT(tables.copy("in*.parquet", "-").out, ContainsSubstring("\n9000000000000000000000\n"));
  CHECK_THAT(tables.copy("in*.parquet", "out.parquet").err, ContainsSubstring("does not fit"));
}

TEST_CASE("durations of different units are not mixed, and the remedy gives the right rows") {
  const Tables tables;
  const auto write = [&](const std::string& name, arrow::TimeUnit::type unit, const std::string& counts) {
    tables.write_table(name, make_table({{"k", arrow::int64(), "[1, 2]"}, {"d", arrow::duration(unit), counts}}));
  };
  write("s.parquet", arrow::TimeUnit::SECOND, "[2, 2000]");
  write("ms.parquet", arrow::TimeUnit::MILLI, "[2000, 3000000]");
  const auto join = [&](const std::string& rule, const std::string& lookup = "path = 'ms.parquet'") {
    tables.write("job.toml", "[main]\nname = 'm'\npath = 's.parquet'\n[[lookup]]\nname = 'l'\njoin = 'inner'\n" +
                                 lookup + "\n" + rule + "\n[[output]]\nname = 'o'\npath = '-'\ncolumns = ['m.k']\n");
    return shell(tables, "tenon run job.toml");
  };
  const std::string refusal = "d counts milliseconds and m.d counts seconds. For m.d, write (m.d * 1000).";
  for (const auto& [before, after] : {std::pair("key = { d = '", "' }"), std::pair("condition = 'l.d == ", "'"),
                                      std::pair("range = { from = 'd', through = 'd', at = '", "' }")}) {
    CHECK_THAT(join(before + std::string("m.d") + after).err, ContainsSubstring(refusal));
    CHECK(join(before + std::string("(m.d * 1000)") + after).out == "k\n1\n");
  }
  CHECK_THAT(join("condition = 'coalesce(m.d, 0) + 0.5 > l.d'").err, ContainsSubstring("write (l.d / 1000)"));
  CHECK(join("condition = 'm.d == (l.d / 1000)'").out == "k\n1\n");

  REQUIRE(shell(tables, "tenon store build ms.parquet ms.store --key d").status == 0);
  CHECK_THAT(join("key = { d = 'm.d' }", "store = 'ms.store'").err, ContainsSubstring(refusal));
  CHECK(join("key = { d = 'm.d * 1000' }", "store = 'ms.store'").out == "k\n1\n");

  REQUIRE(shell(tables, "tenon merge dim.parquet ms.parquet --key k --at 2027-01-01 --create -o dim.parquet").status ==
          0);
  const std::string merge = "tenon merge dim.parquet --key k --at 2027-02-01 -o - ";
  CHECK_THAT(shell(tables, merge + "s.parquet").err,
             ContainsSubstring(R"("d" of the dimension counts milliseconds and "d" of the changes counts seconds)"));
  tables.write(
      "job.toml",
      "[main]\npath = 's.parquet'\n[[output]]\nname = 'o'\npath = 'c.parquet'\ncolumns = ['k', 'd * 1000 as d']\n");
  const std::string merged = shell(tables, "tenon run job.toml && " + merge + "c.parquet").out;
  CHECK_THAT(merged, ContainsSubstring("\n1,2000,2027-01-01,\n") && ContainsSubstring("\n2,2000000,2027-02-01,\n"));
}

TEST_CASE("the files of a source must agree on what their numbers mean") {
  const auto plain = arrow::field("v", arrow::int64());
  const auto period = [&](const std::string& unit) {
    return plain->WithMetadata(arrow::key_value_metadata({"ARROW:extension:name", "ARROW:extension:metadata"},
                                                         {"pandas.period", R"({"freq": ")" + unit + R"("})"}));
  };
  const auto span = plain->WithType(arrow::duration(arrow::TimeUnit::MILLI));
  const Tables tables;
  const auto copy = [&](const std::shared_ptr<arrow::Field>& first, const std::shared_ptr<arrow::Field>& second) {
    for (const auto& [name, field] : {std::pair("in1.parquet", first), std::pair("in2.parquet", second)}) {
      const auto columns = make_table({{"v", field->type(), "[1]"}})->columns();
      tables.write_table(name, arrow::Table::Make(arrow::schema({field}), columns));
    }
    return tables.copy("in*.parquet", "-");
  };
  CHECK(copy(period("M"), period("M")).out == "v\n1\n1\n");
  for (const Outcome& outcome : {copy(period("M"), period("D")), copy(span, plain), copy(plain, span)}) {
    CHECK_THAT(outcome.err, ContainsSubstring(R"(column "v" of in2.parquet has another type)"));
  }
}

TEST_CASE("a source has a zone only if all its files do, and a column of nulls fits any type") {
  const auto in = [](const std::string& zone) { return arrow::timestamp(arrow::TimeUnit::MILLI, zone); };
  const auto span = arrow::duration(arrow::TimeUnit::MILLI);
  const Tables tables;
  tables.write_table("in1.parquet",
                     make_table({{"at", in("Asia/Tokyo"), "[1]"}, {"d", span, "[3]"}, {"t", arrow::null(), "[null]"}}));
  tables.write_table("in2.parquet", make_table({{"at", in("Europe/Paris"), "[2]"},
                                                {"d", arrow::null(), "[null]"},
                                                {"t", arrow::utf8(), R"(["x"])"}}));
  REQUIRE(tables.copy("in*.parquet", "out.parquet").status == 0);
  tables.check_holds(
      "out.parquet",
      make_table({{"at", in("UTC"), "[1, 2]"}, {"d", span, "[3, null]"}, {"t", arrow::utf8(), R"([null, "x"])"}}));
}

TEST_CASE("a computed column does not take the Parquet type of its operand") {
  const Tables tables;
  tables.write_table("a.parquet", make_table({{"n", arrow::int8(), "[1, null]"}}));
  tables.write("job.toml",
               "[main]\nname = 'm'\npath = 'a.parquet'\n[[output]]\nname = 'o'\npath = 'b.parquet'\n"
               "columns = ['coalesce(n, 300) as a', 'n == 1 ? n : 300 as b']\n");
  REQUIRE(shell(tables, "tenon run job.toml").status == 0);
  tables.check_holds("b.parquet", make_table({{"a", arrow::int64(), "[1, 300]"}, {"b", arrow::int64(), "[1, 300]"}}));
}

TEST_CASE("a merged value that its Parquet column cannot hold is refused") {
  struct Case {
    Column column;
    std::string fits;
    std::string misfit;
  };
  const Case it = GENERATE(Case{{"v", arrow::int32(), "[1]"}, "2147483647", "2147483648"},
                           Case{{"v", arrow::uint8(), "[1]"}, "255", "-1"},
                           Case{{"v", arrow::float32(), "[1]"}, "0.1", "0.123456789012"},
                           Case{{"v", arrow::float16(), "[1]"}, "0.5", "70000"},
                           Case{{"v", arrow::time32(arrow::TimeUnit::MILLI), "[1]"}, "10:00:00.5", "noon"},
                           Case{{"v", arrow::fixed_size_binary(2), R"(["ab"])"}, "cd", "too long"});
  const Tables tables;
  tables.write_table("d.parquet", make_table({{"k", arrow::utf8(), R"(["a"])"},
                                              it.column,
                                              {"valid_from", arrow::date32(), "[0]"},
                                              {"valid_to", arrow::date32(), "[null]"}}));
  const auto merge = [&](const std::string& value) {
    tables.write("c.csv", "k,v\na," + value + "\n");
    return shell(tables, "tenon merge d.parquet c.csv --key k --at 2027-01-01 -o e.parquet");
  };
  CHECK_THAT(merge(it.misfit).err, ContainsSubstring("does not fit"));
  CHECK(!tables.read("e.parquet"));
  REQUIRE(merge(it.fits).status == 0);
  CHECK_THAT(tables.copy("e.parquet", "-").out, ContainsSubstring("\na," + it.fits + ",2027-01-01,"));
}

}  // namespace tenon::test
