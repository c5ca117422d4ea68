#pragma once

#include <parquet/schema.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/rows/coding.hpp"

namespace tenon {

/// A column as a tree of records, lists and maps, with the levels by which its leaves describe that tree.
///
/// Parquet stores only the leaves. Each of their slots has a definition level, which says how far down from the top
/// things are present, and a repetition level, which says which list goes on with it. That is 0 where a row begins.
struct Shape {
  enum class Is : uint8_t { leaf, record, list, map };

  /// Nothing if a leaf has a type that tenon cannot hold, a record is empty, or the tree is very deep.
  [[nodiscard]] static std::optional<Shape> of(const parquet::schema::Node& column);

  /// Whether the two hold the same values.
  [[nodiscard]] bool is_like(const Shape& other) const;

  Is is = Is::leaf;
  std::string name;
  bool nullable = false;
  int16_t defined = 0;    ///< The least definition level at which it is not null. A list has elements above that.
  int16_t repeats = 0;    ///< The repetition level of every element but the first of the nearest list.
  size_t first_leaf = 0;  ///< With `end_leaf`, the leaves below it, counted from the column's first.
  size_t end_leaf = 0;
  Coding coding;                ///< Of a leaf.
  std::vector<Shape> children;  ///< A record's fields, a list's element, or a map's key and value.
};

/// The levels of some slots of one leaf.
struct Levels {
  std::vector<int16_t> definition;
  std::vector<int16_t> repetition;
};

}  // namespace tenon
