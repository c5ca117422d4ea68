#include "storage/formats/parquet/stored_type.hpp"

#include <arrow/c/bridge.h>
#include <arrow/type.h>
#include <fmt/format.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>

#include <array>

#include "core/base/names.hpp"
#include "storage/formats/arrow/nodes.hpp"
#include "storage/formats/arrow/type.hpp"
#include "storage/formats/parquet/footer.hpp"
#include "storage/formats/parquet/input.hpp"
#include "storage/formats/parquet/module.hpp"

namespace tenon {
namespace {

/// As Arrow's own writer would hold the column, or nothing if it has no way to.
std::optional<ColumnType> from_arrow(const ArrowType& type) {
  ArrowSchema schema{};
  lend(type.to_schema(), &schema);
  const arrow::Result<std::shared_ptr<arrow::Field>> field = arrow::ImportField(&schema);
  const auto properties = parquet::WriterProperties::Builder().enable_store_decimal_as_integer()->build();
  parquet::schema::NodePtr node;
  if (!field.ok() ||
      !parquet::arrow::FieldToNode(*field, *properties, *parquet::default_arrow_writer_properties(), &node).ok()) {
    return std::nullopt;
  }
  std::optional<ColumnType> column = ColumnType::of(*node);
  if (column) column->annotate(**field);
  return column;
}

}  // namespace

std::shared_ptr<const StoredType> save_type(const ColumnType& type) {
  const auto stored = std::make_shared<StoredType>();
  Footer(std::array{std::string("c")}, {&type, 1}, {}, {}).write([&](std::string_view bytes) {
    stored->footer += bytes;
  });
  return stored;
}

ColumnType load_type(const StoredType& stored, std::string_view column) {
  if (!ArrowType::is_saved(stored)) return columns_of(*parse_footer(stored.footer)).front().type.value();
  if (std::optional<ColumnType> type = from_arrow(ArrowType::load(stored))) return *std::move(type);
  throw JobError(
      fmt::format("column {} has an Arrow type that Parquet lacks, such as an interval. Cast it first, or "
                  "leave it out of the output's `columns`.",
                  quote(column)));
}

std::shared_ptr<const StoredType> to_arrow_type(const StoredType& stored) {
  const auto footer = parse_footer(stored.footer);
  parquet::ArrowReaderProperties properties;
  properties.set_arrow_extensions_enabled(true);  // or a UUID would be plain bytes
  std::shared_ptr<arrow::Schema> columns;
  PARQUET_THROW_NOT_OK(
      parquet::arrow::FromParquetSchema(footer->schema(), properties, footer->key_value_metadata(), &columns));
  ArrowSchema schema{};
  PARQUET_THROW_NOT_OK(arrow::ExportField(*columns->field(0), &schema));
  return ArrowType::of(*take_over(&schema)).save();
}

}  // namespace tenon
