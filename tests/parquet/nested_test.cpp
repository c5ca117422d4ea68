// Lists, records and maps.

#include <arrow/type.h>
#include <fmt/format.h>

#include "tests/parquet/tables.hpp"
#include "tests/support/catch.hpp"

namespace tenon::test {
namespace {

Table nested_table() {
  using arrow::field;
  const auto point = arrow::struct_(
      {field("x", arrow::float32()), field("at", arrow::timestamp(arrow::TimeUnit::MILLI, "Asia/Tokyo"))});
  const auto list_of = [](const std::shared_ptr<arrow::DataType>& type) { return arrow::list(field("element", type)); };
  return make_table({
      {"id", arrow::int32(), "[1, 2, 3, 4]"},
      {"numbers", list_of(arrow::int8()), "[[1, null, -3], [], null, [null]]"},
      {"texts", list_of(list_of(arrow::utf8())), R"([[["a\"\n", ""], [], null], [[null]], [], null])"},
      {"point", point, R"([{"x": 1.1, "at": 5}, {"x": null, "at": null}, null, {"x": Inf, "at": -1}])"},
      {"order",
       arrow::struct_({field("lines", list_of(arrow::struct_(
                                          {field("price", arrow::decimal128(9, 2)), field("blob", arrow::binary())}))),
                       field("paid", arrow::boolean(), false)}),
       R"([{"lines": [{"price": "1.50", "blob": "\u0000"}, null], "paid": true}, {"lines": [], "paid": false}, null, {"lines": null, "paid": true}])"},
      {"tags", arrow::map(arrow::int32(), list_of(arrow::date32())), "[[[2, [0]], [1, null]], [], null, [[3, []]]]"},
  });
}

}  // namespace

TEST_CASE("nested columns keep their values and types, from either side and under every plan") {
  const Tables tables;
  Settings settings;
  if (GENERATE(false, true)) settings.data_page_version(parquet::ParquetDataPageVersion::V2)->disable_dictionary();
  tables.write_table("a.parquet", nested_table(), settings);
  const Table wanted = tables.read_table("a.parquet");
  for (const std::string lookup : {"plan = 'memory'", "plan = 'partitioned'", "plan = 'direct'", "store = 'kept'"}) {
    for (const std::string columns : {"'l.*'", "'m.*'"}) {
      tables.write("job.toml", fmt::format("[main]\nname = 'm'\npath = 'a.parquet'\n"
                                           "[[lookup]]\nname = 'l'\npath = 'a.parquet'\n{}\nkey = {{ id = 'm.id' }}\n"
                                           "[[output]]\nname = 'o'\npath = 'b.parquet'\ncolumns = [{}]\n",
                                           lookup, columns));
      const Outcome outcome = shell(tables, "tenon run job.toml");
      INFO(lookup << ", " << columns << ": " << outcome.err);
      REQUIRE(outcome.status == 0);
      tables.check_holds("b.parquet", wanted);
    }
  }
}

TEST_CASE("a nested value is JSON in a text output") {
  const Tables tables;
  tables.write_table("a.parquet", nested_table());
  tables.write("job.toml",
               "[main]\npath = 'a.parquet'\n[[output]]\nname = 'o'\npath = '-'\ndelimiter = '|'\nquote = false\n");
  CHECK(shell(tables, "tenon run job.toml").out == R"(id|numbers|texts|point|order|tags
1|[1,null,-3]|[["a\"\n",""],[],null]|{"x":1.1,"at":"1970-01-01T00:00:00.005Z"}|{"lines":[{"price":1.50,"blob":"\\x00"},null],"paid":true}|{"2":["1970-01-01"],"1":null}
2|[]|[[null]]|{"x":null,"at":null}|{"lines":[],"paid":false}|{}
3||[]|||
4|[null]||{"x":"inf","at":"1969-12-31T23:59:59.999Z"}|{"lines":null,"paid":true}|{"3":[]}
)");
}

TEST_CASE("a nested column takes merged JSON of its own shape, and refuses any other") {
  const Tables tables;
  tables.write_table("d.parquet", make_table({{"k", arrow::utf8(), R"(["a"])"},
                                              {"v", arrow::list(arrow::int8()), "[[1]]"},
                                              {"valid_from", arrow::date32(), "[0]"},
                                              {"valid_to", arrow::date32(), "[null]"}}));
  const auto merge = [&](const std::string& value) {
    tables.write("c.tsv", "k\tv\na\t" + value + "\n");
    return shell(tables, "tenon merge d.parquet c.tsv --key k --at 2027-01-01 -o e.parquet");
  };
  for (const char* misfit : {"[300]", "[[1]]", "{}", "[1", "[1] 2", "7", R"([""])"}) {
    INFO(misfit);
    CHECK_THAT(merge(misfit).err, ContainsSubstring("does not fit in the nested type"));
  }
  CHECK(!tables.read("e.parquet"));
  REQUIRE(merge("[2, null]").status == 0);
  CHECK_THAT(tables.copy("e.parquet", "-").out, ContainsSubstring("\na,\"[2,null]\",2027-01-01,"));
}

}  // namespace tenon::test
