#include "core/expr/evaluator.hpp"

#include "core/expr/machine.hpp"

namespace tenon {

Evaluator::Evaluator(Expression expression)
    : expression_(std::move(expression)),
      machine_(std::make_unique<Machine>(expression_.program_->root, expression_.source())) {}

Evaluator::Evaluator(Evaluator&& other) noexcept = default;
Evaluator& Evaluator::operator=(Evaluator&& other) noexcept = default;
Evaluator::~Evaluator() = default;

std::span<const Value> Evaluator::evaluate(Inputs& inputs, Selection rows, Arena& arena,
                                           std::vector<Failure>& failures) {
  return machine_->run(inputs, rows, arena, failures);
}

}  // namespace tenon
