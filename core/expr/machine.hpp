#pragma once

#include <any>
#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/expr/evaluator.hpp"
#include "core/expr/node.hpp"

namespace tenon {

/// The values of a node, by row. A constant has one value for all rows, which masking the row selects without a branch.
class Operand {
 public:
  explicit Operand(const Value& constant) : values_(&constant), row_mask_(0) {}
  explicit Operand(std::span<const Value> column) : values_(column.data()), row_mask_(UINT32_MAX) {}

  [[nodiscard]] const Value& operator[](uint32_t row) const { return values_[row & row_mask_]; }

 private:
  const Value* values_;
  uint32_t row_mask_;
};

/// Walks a tree of nodes once a batch, and has each call's kernel loop over the rows.
///
/// Results live in a stack of registers. A call at level N writes register N, over its first computed argument, so a
/// long sum needs only one or two. A row that fails goes on as null: only its first failure is kept.
class Machine {
 public:
  /// `root` and `source` must outlive it.
  Machine(const Node& root, std::string_view source);

  /// As Evaluator::evaluate.
  [[nodiscard]] std::span<const Value> run(Inputs& inputs, Selection rows, Arena& arena,
                                           std::vector<Failure>& failures);

  [[nodiscard]] static size_t bytes_per_row(const Node& root);
  [[nodiscard]] static size_t state_bytes(const Node& node);

 private:
  friend class Call;

  struct Register {
    std::vector<Value> values;
    std::vector<uint32_t> rows;  ///< Two selections, for a lazy kernel.
  };

  [[nodiscard]] Operand evaluate(const Node& node, Selection rows, size_t level);
  [[nodiscard]] std::span<Value> values_at(size_t level);
  void fail(uint32_t row, const Node& node, std::span<const Operand> operands, std::string_view cause);
  void report_failures(std::span<Value> result, std::vector<Failure>& failures);

  const Node& root_;
  SourceText source_;
  std::vector<Register> registers_;
  std::vector<Operand> operands_;  ///< A stack of the arguments of the calls under way.
  std::unordered_map<const Node*, std::any> states_;

  // For the batch in hand.
  Inputs* inputs_ = nullptr;
  Arena* arena_ = nullptr;
  size_t batch_size_ = 0;
  std::vector<Failure> failures_;
  std::vector<bool> failed_;
};

}  // namespace tenon
