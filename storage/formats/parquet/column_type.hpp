#pragma once

#include <arrow/type_fwd.h>
#include <parquet/schema.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "core/rows/coding.hpp"

namespace tenon {

class SparkCalendar;

/// How a Parquet column holds its values.
struct ColumnType {
  /// Nothing for a type that tenon cannot hold, such as a decimal of more than 38 digits.
  [[nodiscard]] static std::optional<ColumnType> of(const parquet::schema::Node& node);
  /// How an output holds a column that is not copied from Parquet.
  [[nodiscard]] static ColumnType usual(const Type& type);

  /// Takes in what Arrow's metadata says of the column.
  void annotate(const arrow::Field& field);
  /// A node for an output's schema. It is optional, since a join can leave any column null.
  [[nodiscard]] parquet::schema::NodePtr make_node(const std::string& name) const;
  [[nodiscard]] bool is_nested() const { return node->is_group(); }

  parquet::schema::NodePtr node;  ///< Belongs to no schema.
  Coding coding;                  ///< A nested value is text: its JSON.
  /// What Arrow's metadata adds, such as the name of a zone. Null where the file has none.
  std::shared_ptr<arrow::DataType> arrow_type{};
  /// The name and settings of an extension of Arrow's, such as pandas' periods. Equal values mean the same only under
  /// one.
  std::string extension{};

  // These say how the values of one file are read. A copy has no need of them.
  std::shared_ptr<const SparkCalendar> legacy_calendar{};
  bool as_cells = false;  ///< Whether they are given as canonical text.
  int added_zeros = 0;    ///< What then brings a duration to the unit of its source.
};

/// The coding of a leaf, or nothing as for `ColumnType::of`.
[[nodiscard]] std::optional<Coding> coding_of(const parquet::schema::PrimitiveNode& leaf);

/// Makes `common` hold the values of `other` too, or returns false if no type of the same kind does.
[[nodiscard]] bool widen(ColumnType& common, const ColumnType& other);

}  // namespace tenon
