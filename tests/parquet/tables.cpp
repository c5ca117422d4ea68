#include "tests/parquet/tables.hpp"

#include <arrow/array.h>
#include <arrow/io/file.h>
#include <arrow/json/from_string.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>

#include "tests/support/catch.hpp"

namespace tenon::test {

Table make_table(const std::vector<Column>& columns) {
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (const Column& column : columns) {
    fields.push_back(arrow::field(column.name, column.type));
    arrays.push_back(arrow::json::ArrayFromJSONString(column.type, column.json).ValueOrDie());
  }
  return arrow::Table::Make(arrow::schema(fields), arrays);
}

void Tables::write_table(const std::string& name, const Table& table, Settings settings) const {
  const auto file = arrow::io::FileOutputStream::Open(path() / name).ValueOrDie();
  const arrow::Status status =
      parquet::arrow::WriteTable(*table, arrow::default_memory_pool(), file, table->num_rows(), settings.build(),
                                 parquet::ArrowWriterProperties::Builder().store_schema()->build());
  REQUIRE(status.ToString() == "OK");
}

Table Tables::read_table(const std::string& name) const {
  const auto file = arrow::io::ReadableFile::Open(path() / name).ValueOrDie();
  return parquet::arrow::OpenFile(file, arrow::default_memory_pool()).ValueOrDie()->ReadTable().ValueOrDie();
}

void Tables::check_holds(const std::string& name, const Table& table) const {
  const Table found = read_table(name);
  REQUIRE(found->schema()->ToString() == table->schema()->ToString());
  for (int column = 0; column < table->num_columns(); ++column) {
    INFO(table->field(column)->name());
    CHECK(found->column(column)->Equals(table->column(column)));
  }
}

Outcome Tables::copy(const std::string& from, const std::string& to, const std::string& flags,
                     const std::string& before) const {
  const std::string format = from.ends_with(".csv") ? "csv" : "parquet";
  write("copy.toml", "[main]\nname = 'm'\nformat = '" + format + "'\npath = '" + from +
                         "'\n[[output]]\nname = 'o'\npath = '" + to + "'\n");
  return shell(*this, before + " tenon run copy.toml " + flags);
}

}  // namespace tenon::test
