#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/value/type.hpp"
#include "core/value/value.hpp"

namespace tenon {

/// Names one input of an expression. Its meaning belongs to the Scope that gave it out.
using Slot = uint32_t;

/// What a name stands for.
struct Symbol {
  Type type;
  Slot slot = 0;
  std::optional<std::string> constant{};  ///< A param: its text, to be read as `type`. `slot` is then unused.
};

/// The names that an expression may use.
class Scope {
 public:
  virtual ~Scope() = default;

  /// Resolves `table.name`, or a bare `name` when `table` is empty. Throws JobError with the nearest right name,
  /// to which the compiler adds the spot.
  [[nodiscard]] virtual Symbol resolve(std::string_view table, std::string_view name) = 0;

  /// The instant that `now()` gives.
  [[nodiscard]] virtual Value now() const = 0;
};

struct Node;
struct Program;

/// A type-checked expression. Immutable, cheap to copy, and shared by all threads; an Evaluator runs it.
class Expression {
 public:
  /// Throws JobError that starts with `place` and points at the spot in `source`.
  [[nodiscard]] static Expression compile(std::string_view source, Scope& scope, std::string_view place);

  [[nodiscard]] const std::string& source() const;
  [[nodiscard]] const Type& type() const;
  /// Its tree, which lasts as long as any copy of it.
  [[nodiscard]] const Node& root() const;
  /// The slot, where the whole expression is one name.
  [[nodiscard]] std::optional<Slot> bare_slot() const;
  /// Every slot that it reads, once each.
  [[nodiscard]] std::span<const Slot> slots() const;
  /// The bytes that an Evaluator holds for each row of a batch, apart from text.
  [[nodiscard]] size_t bytes_per_row() const;
  /// The most that an Evaluator keeps from batch to batch for its regular expressions, at a `state_scale` of 1.
  [[nodiscard]] size_t state_bytes() const;

 private:
  friend class Evaluator;

  std::shared_ptr<const Program> program_;
};

/// One entry of an output's `columns`.
struct ColumnEntry {
  std::string star_table;  ///< The table of `table.*`; the other members are then empty.
  std::string source;      ///< The expression.
  std::string name;        ///< What follows `as`, else the last name of a plain reference, else empty.
  bool renamed = false;    ///< Whether `as` gave the name.
};

/// Splits `EXPRESSION as name`. Throws JobError that starts with `place`.
[[nodiscard]] ColumnEntry parse_column_entry(std::string_view entry, std::string_view place);

/// `name` as an expression spells it: in backquotes unless it is a plain identifier.
[[nodiscard]] std::string spell_name(std::string_view name);

}  // namespace tenon
