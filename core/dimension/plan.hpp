#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/mapping/mapping.hpp"
#include "tenon/merge.hpp"

namespace tenon {

/// What a merge does with a column of the dimension.
enum class Role : uint8_t {
  tracked,      ///< Type 2.
  overwritten,  ///< Type 1.
  kept,         ///< Type 0.
  previous,     ///< Type 3.
  carried,      ///< The changes lack it, and a new version takes it from the one before.
  ignored,
  version,
  changed_at,  ///< This role and those above it have their cells in a fact's values.
  key,
  from,
  until,
  surrogate,
  current_flag,
  inferred,
};

/// How the rows of the dimension, or those of the changes, are read as facts.
struct MergeSide {
  Mapping mapping;
  std::vector<Operand> key;
  /// The cells of the three parts of a fact's values. An empty run stands for one column that this side lacks.
  std::array<std::vector<ColumnRun>, 3> values;
  std::optional<Operand> from;  ///< For the changes, `--at-column`.

  // The dimension only.
  std::optional<Operand> until;
  std::optional<Operand> changed_at;
  std::optional<Slot> surrogate;
  std::optional<Slot> current_flag;
  std::optional<Slot> inferred;

  // The changes only.
  std::optional<Operand> sequence;
  std::optional<Expression> deleted;

  [[nodiscard]] const Schema& schema() const { return mapping.main.schema; }
  [[nodiscard]] uint32_t column(Slot slot) const { return mapping.slots[slot].column; }
};

/// A merge bound to the columns of its two sources. Immutable.
struct MergePlan {
  struct Column {
    Role role = Role::tracked;
    std::optional<uint32_t> in_changes;
    std::optional<uint32_t> in_values;  ///< Its place among a fact's values.
    uint32_t subject = 0;               ///< For `Role::previous`, the column whose previous value it holds.
  };

  Schema schema;                ///< Of the result: the dimension's columns, and then any that are added.
  std::vector<Column> columns;  ///< Likewise.
  MergeSide dimension;
  MergeSide changes;
  Compare compare = Compare::standard;
  Type bound_type;               ///< Undeclared where neither bound has a type.
  Kind bound_kind = Kind::null;  ///< `Kind::null` where the first time that is read decides.
  bool inclusive = false;        ///< Whether the dimension's ends are.
  bool infers = false;
  bool needs_past = false;  ///< Whether the values of a version that has ended can matter.

  /// The first column that has `role`.
  [[nodiscard]] std::optional<uint32_t> column_of(Role role) const;
  [[nodiscard]] std::vector<Type> types_of(Role role) const;
  [[nodiscard]] bool adds_columns() const { return schema.size() > dimension.schema().size(); }
};

/// Throws JobError.
[[nodiscard]] MergePlan bind_merge(const MergeSpec& spec, Schema dimension, Schema changes, Value now);

}  // namespace tenon
