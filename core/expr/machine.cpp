#include "core/expr/machine.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/expr/call.hpp"
#include "core/value/format.hpp"

namespace tenon {
namespace {

constexpr size_t kMaxShownValues = 4;  // the most that a function takes, unless it takes any number

bool is_lazy(const Node& call) { return call.function->evaluation == Function::Evaluation::lazy; }

size_t count_registers(const Node& node) {
  size_t needed = 1;
  size_t held = node.is_call() && is_lazy(node) ? 1 : 0;
  for (const Node& argument : node.arguments) {
    if (!argument.is_call()) continue;
    needed = std::max(needed, held + count_registers(argument));
    if (!is_lazy(node)) ++held;
  }
  return needed;
}

}  // namespace

Machine::Machine(const Node& root, std::string_view source)
    : root_(root), source_{.text = source}, registers_(count_registers(root)) {}

size_t Machine::bytes_per_row(const Node& root) {
  if (root.role == Node::Role::slot) return 0;
  return count_registers(root) * (sizeof(Value) + 2 * sizeof(uint32_t));
}

size_t Machine::state_bytes(const Node& node) {
  if (!node.is_call()) return 0;
  size_t bytes = 0;
  for (const Parameter& parameter : node.function->parameters) {
    if (parameter.state_bytes != nullptr) bytes += parameter.state_bytes(node);
  }
  for (const Node& argument : node.arguments) bytes += state_bytes(argument);
  return bytes;
}

std::span<const Value> Machine::run(Inputs& inputs, Selection rows, Arena& arena, std::vector<Failure>& failures) {
  if (root_.role == Node::Role::slot) return inputs.read(root_.slot);
  inputs_ = &inputs;
  arena_ = &arena;
  batch_size_ = inputs.size();
  operands_.clear();
  failures_.clear();
  failed_.clear();
  const std::span<Value> result = values_at(0);
  if (root_.is_constant()) {
    for (const uint32_t row : rows) result[row] = root_.value;
  } else if (!rows.empty()) {
    static_cast<void>(evaluate(root_, rows, 0));
    report_failures(result, failures);
  }
  return result;
}

Operand Machine::evaluate(const Node& node, Selection rows, size_t level) {
  if (node.is_constant()) return Operand(node.value);
  if (!node.is_call()) return Operand(inputs_->read(node.slot));
  const size_t first = operands_.size();
  if (!is_lazy(node)) {
    size_t next_level = level;
    for (const Node& argument : node.arguments) {
      const Operand operand = evaluate(argument, rows, next_level);
      operands_.push_back(operand);
      if (argument.is_call()) ++next_level;
    }
  }
  Call call(*this, node, rows, level, std::span(operands_).subspan(first));
  node.function->kernel(call);
  operands_.erase(operands_.begin() + static_cast<ptrdiff_t>(first), operands_.end());
  return Operand(call.result());
}

std::span<Value> Machine::values_at(size_t level) {
  std::vector<Value>& values = registers_[level].values;
  if (values.size() < batch_size_) values.resize(batch_size_);
  return std::span(values).first(batch_size_);
}

void Machine::fail(uint32_t row, const Node& node, std::span<const Operand> operands, std::string_view cause) {
  failed_.resize(batch_size_);
  if (failed_[row]) return;
  failed_[row] = true;
  const std::string whole = source_.excerpt(root_.extent);
  std::string message = fmt::format("{} failed", whole);
  if (const std::string part = source_.excerpt(node.extent); part != whole) message += fmt::format(" at {}", part);
  message += fmt::format(": {}", cause);
  size_t shown = 0;
  for (size_t i = 0; i < operands.size() && shown < kMaxShownValues; ++i) {
    const Node& argument = node.arguments[i];
    if (argument.role == Node::Role::constant) continue;
    message += fmt::format("{} {} is {}", shown++ == 0 ? ", where" : " and", source_.excerpt(argument.extent),
                           show_value(operands[i][row], argument.kind()));
  }
  failures_.push_back({row, std::move(message)});
}

void Machine::report_failures(std::span<Value> result, std::vector<Failure>& failures) {
  std::ranges::sort(failures_, {}, &Failure::row);
  for (Failure& failure : failures_) {
    result[failure.row] = Value();
    failures.push_back(std::move(failure));
  }
}

}  // namespace tenon
