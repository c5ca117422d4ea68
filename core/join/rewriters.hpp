#pragma once

#include <optional>
#include <vector>

#include "core/join/block.hpp"
#include "core/join/lookup_state.hpp"
#include "core/join/probes.hpp"
#include "core/join/record.hpp"
#include "core/mapping/condition_plan.hpp"

// A lookup's records and probes are made as the job describes them. Where its condition has a plan, they are then
// rewritten for the plan's rules. Each thread needs its own rewriters.

namespace tenon {

/// Some parts of a condition, and their values for one batch.
class ConditionParts {
 public:
  /// Any of `nodes` may be null.
  ConditionParts(const BoundLookup& lookup, const std::vector<const Node*>& nodes);

  /// Returns false if one fails on some row.
  bool evaluate(Batch& batch, Selection rows);

  [[nodiscard]] const Value& value(size_t part, uint32_t row) const { return values_[part][row]; }
  [[nodiscard]] Point point(size_t part, uint32_t row) const;
  /// Padded bytes that are equal exactly where the values of every part are.
  [[nodiscard]] std::string_view key(uint32_t row, Arena& arena) const;
  [[nodiscard]] bool all_true(uint32_t row) const;

 private:
  std::vector<const Node*> nodes_;
  std::vector<std::optional<Evaluator>> evaluators_;
  std::vector<std::span<const Value>> values_;
};

class RecordRewriter {
 public:
  RecordRewriter(const Mapping& mapping, const BoundLookup& lookup, const ConditionPlan& plan,
                 const BatchLimits& limits);

  /// Appends to `out` what becomes of the records of one batch. Returns false if the plan's trust was misplaced.
  [[nodiscard]] bool rewrite(const Block& records, Hasher hasher, Block& out);

 private:
  [[nodiscard]] bool evaluate(size_t first, size_t count);
  /// Returns false for a row that no probe can match.
  [[nodiscard]] bool find_interval(Record record, uint32_t row, Record::Interval& bounds);
  void write(Record record, uint32_t row, Hasher hasher, Block& out);

  const BoundLookup& lookup_;
  const ConditionPlan& plan_;
  ConditionParts trusted_;
  ConditionParts filters_;
  ConditionParts equalities_;
  ConditionParts bounds_;
  std::vector<Record> records_;
  std::vector<std::string_view> bytes_;  // their payloads
  Payloads payloads_;
  Batch batch_;
  std::vector<uint32_t> rows_;
  Arena keys_;
};

class ProbeRewriter {
 public:
  /// With neither a plan nor a prefix, probes stay as they are.
  ProbeRewriter(const Mapping& mapping, const BoundLookup& lookup, const LookupState& state);

  /// Gives one probe, or with a prefix its cuts, for each that `reader` has just read from `batch`. They last as long
  /// as those do.
  [[nodiscard]] const Probes& rewrite(Batch& batch, const ProbeReader& reader, Cutting which);
  /// Appends them to `block` instead, to be spilled. `first` is the position of the batch's first row.
  void write(Batch& batch, const ProbeReader& reader, Position first, Hasher hasher, Block& block);

  /// Null without a prefix.
  [[nodiscard]] PrefixCutter* cutter() { return cutter_ ? &*cutter_ : nullptr; }

 private:
  [[nodiscard]] const Probes& follow_plan(Batch& batch, const ProbeReader& reader);

  const Mapping& mapping_;
  const BoundLookup& rules_;
  std::optional<PrefixCutter> cutter_;
  const ConditionPlan* plan_;
  ConditionParts equalities_;
  ConditionParts at_;
  Probes probes_;
};

}  // namespace tenon
