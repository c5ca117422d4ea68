#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/join/lookup_table.hpp"
#include "core/join/marks.hpp"
#include "core/join/prefixes.hpp"
#include "core/join/slice_index.hpp"
#include "core/mapping/condition_plan.hpp"

namespace tenon {

/// Turns an ordinal back into a file and a line.
class LineMap {
 public:
  /// Notes that the rows from `ordinal` on are those of `file` from `line` on.
  void add(uint64_t ordinal, const std::string& file, uint64_t line) { parts_.push_back({ordinal, file, line}); }

  [[nodiscard]] std::string place(uint64_t ordinal) const {
    auto part = parts_.rbegin();
    while (part->ordinal > ordinal) ++part;
    return part->file + " line " + std::to_string(part->line + ordinal - part->ordinal);
  }

 private:
  struct Part {
    uint64_t ordinal;
    std::string file;
    uint64_t line;
  };
  std::vector<Part> parts_;
};

/// What reading a lookup has left for those who probe it.
struct LookupState {
  std::optional<SliceIndex> index;       ///< Absent where the lookup was spilled.
  std::optional<LookupTable> table;      ///< Beside the index, for a small typed lookup.
  std::optional<Marks> marks;            ///< For a right or full join. Under `once`, the rows that were taken.
  Kind domain = Kind::null;              ///< What the untyped parts of its range are read as.
  std::optional<PrefixFilter> prefixes;  ///< For a lookup with a `prefix`.
  LineMap lines;
  std::optional<ConditionPlan> plan;
  bool has_rows = false;  ///< With a plan, whether it had any record to rewrite.

  /// What its records and probes are indexed and matched by.
  [[nodiscard]] const BoundLookup& rules(const BoundLookup& lookup) const { return plan ? plan->rules : lookup; }
  const BoundLookup& rules(BoundLookup&& lookup) const = delete;

  [[nodiscard]] const Marks* marks_if_any() const { return marks ? &*marks : nullptr; }
};

}  // namespace tenon
