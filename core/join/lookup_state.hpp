#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/mapped.hpp"
#include "core/join/lookup_table.hpp"
#include "core/join/slice_index.hpp"
#include "core/mapping/condition_plan.hpp"

namespace tenon {

/// Which rows of a lookup have been a candidate, by ordinal. Any number of threads may mark at once.
class Marks {
 public:
  explicit Marks(uint64_t ordinals) : bits_(bytes_for(ordinals)) {}

  [[nodiscard]] static size_t bytes_for(uint64_t ordinals) { return (ordinals / kWordBits + 1) * sizeof(uint64_t); }

  [[nodiscard]] bool has(uint64_t ordinal) const {
    return (word(ordinal).load(std::memory_order_relaxed) & bit(ordinal)) != 0;
  }
  void mark(uint64_t ordinal) const {
    if (!has(ordinal)) word(ordinal).fetch_or(bit(ordinal), std::memory_order_relaxed);
  }

 private:
  static constexpr uint64_t kWordBits = 64;

  [[nodiscard]] std::atomic_ref<uint64_t> word(uint64_t ordinal) const {
    return std::atomic_ref(bits_.as<uint64_t>()[ordinal / kWordBits]);
  }
  [[nodiscard]] static uint64_t bit(uint64_t ordinal) { return uint64_t{1} << (ordinal % kWordBits); }

  Mapped bits_;
};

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
  std::optional<SliceIndex> index;   ///< Absent where the lookup was spilled.
  std::optional<LookupTable> table;  ///< Beside the index, for a small typed lookup.
  std::optional<Marks> marks;        ///< For a right or full join.
  Kind domain = Kind::null;          ///< What the untyped parts of its range are read as.
  LineMap lines;
  std::optional<ConditionPlan> plan;
  bool has_rows = false;  ///< With a plan, whether it had any record to rewrite.

  /// What its records and probes are indexed and matched by.
  [[nodiscard]] const BoundLookup& rules(const BoundLookup& lookup) const { return plan ? plan->rules : lookup; }
  const BoundLookup& rules(BoundLookup&& lookup) const = delete;

  [[nodiscard]] const Marks* marks_if_any() const { return marks ? &*marks : nullptr; }
};

}  // namespace tenon
