#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/base/arena.hpp"
#include "core/expr/expression.hpp"

namespace tenon {

/// Rows of a batch, ascending.
using Selection = std::span<const uint32_t>;

/// Supplies the slots of one batch.
class Inputs {
 public:
  virtual ~Inputs() = default;

  /// The number of rows in the batch.
  [[nodiscard]] virtual size_t size() const = 0;

  /// The slot's value for every row. The span and its text, which is padded, last as long as the batch.
  [[nodiscard]] virtual std::span<const Value> read(Slot slot) = 0;

  /// How many times its `state_bytes` an expression may keep. It is the same for every batch.
  [[nodiscard]] virtual size_t state_scale() const { return 1; }
};

/// A row on which an expression failed. The message gives the expression, the cause and the values.
struct Failure {
  uint32_t row = 0;
  std::string message;
};

class Machine;

/// Runs one expression, a batch at a time. Holds the working vectors, so each thread needs its own.
class Evaluator {
 public:
  explicit Evaluator(Expression expression);
  Evaluator(Evaluator&& other) noexcept;
  Evaluator& operator=(Evaluator&& other) noexcept;
  ~Evaluator();

  /// Returns a value for each row of the batch, of which only those in `rows` are meaningful. They last until the next
  /// call, and computed text goes to `arena`. All text is padded.
  ///
  /// A row that fails is null, and gets one entry in `failures`: for the first failure in the order of evaluation.
  /// The entries that one call appends ascend by row.
  [[nodiscard]] std::span<const Value> evaluate(Inputs& inputs, Selection rows, Arena& arena,
                                                std::vector<Failure>& failures);

 private:
  Expression expression_;
  std::unique_ptr<Machine> machine_;
};

}  // namespace tenon
