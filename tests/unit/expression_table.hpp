#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "core/expr/evaluator.hpp"

namespace tenon::test {

/// Columns held in memory, which serve as both the names and the batch of an expression.
/// `params.day` is the text `2024-02-01`, `params.rate` the decimal 1.5, and `now()` noon UTC on 2024-06-15.
class ExpressionTable final : public Scope, public Inputs {
 public:
  /// An empty `type` leaves the column untyped.
  ExpressionTable& column(std::string name, std::string_view type, const std::vector<std::string>& cells);

  [[nodiscard]] Expression compile(std::string_view source) { return Expression::compile(source, *this, "here"); }

  /// The value on each row, joined by `|`. Null is `null`, and a failure is `!`.
  [[nodiscard]] std::string run(std::string_view source);

  /// The failures of the last `run`.
  [[nodiscard]] const std::vector<Failure>& failures() const { return failures_; }

  [[nodiscard]] Symbol resolve(std::string_view table, std::string_view name) override;
  [[nodiscard]] Value now() const override;
  [[nodiscard]] size_t size() const override { return columns_.empty() ? 1 : columns_.front().size(); }
  [[nodiscard]] std::span<const Value> read(Slot slot) override { return columns_.at(slot); }

 private:
  Arena cells_;
  std::vector<std::string> names_;
  std::vector<Type> types_;
  std::vector<std::vector<Value>> columns_;
  std::vector<Failure> failures_;
};

struct Example {
  std::string_view source;
  std::string_view expected;
};

/// Checks that each example runs to what is expected.
void check_results(ExpressionTable& table, std::initializer_list<Example> examples);
void check_results(std::initializer_list<Example> examples);

/// Checks that each example is refused, with a message that holds what is expected.
void check_refusals(ExpressionTable& table, std::initializer_list<Example> examples);

}  // namespace tenon::test
