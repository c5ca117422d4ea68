#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "tenon/check.hpp"

namespace tenon {

inline constexpr size_t kFindingKinds = static_cast<size_t>(FindingKind::nested_loop) + 1;

/// A row that an example shows. Until the audit ends, only its table and ordinal say where it is.
struct RowRef {
  /// The ordinal of a row in the tail of a right or full join, which has no line.
  static constexpr uint64_t kNowhere = UINT64_MAX;

  uint32_t table = 0;
  uint64_t ordinal = 0;
  std::string text{};  ///< Empty for a lookup's row that has to be read again.
  std::string file{};
  uint64_t line = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 mistakes the zero in the generated comparison for a pointer.
  friend std::strong_ordering operator<=>(const RowRef&, const RowRef&) = default;
};

/// Counts cases of one kind of finding, and keeps the largest few as examples, or among equals the earliest.
///
/// The result depends neither on the order of the cases nor on how they were shared among tallies that are then added.
class Tally {
 public:
  struct Case {
    uint64_t count;
    std::vector<RowRef> rows;
  };
  /// Enough to show a pattern, and few enough to read.
  static constexpr size_t kExamples = 3;

  /// `rows` returns the case's rows, of which the first has `ordinal`. It is called only for a likely example.
  template <typename MakeRows>
  void add(uint64_t count, uint64_t ordinal, MakeRows rows) {
    ++cases_;
    count_ += count;
    if (examples_.size() == kExamples) {
      const Case& least = examples_.back();
      if (count != least.count ? count < least.count : ordinal > least.rows.front().ordinal) return;
    }
    keep({count, rows()});
  }
  /// A case of one row, which `describe` returns the text for.
  template <typename Describe>
  void add_row(uint32_t table, uint64_t ordinal, Describe describe, uint64_t count = 1) {
    add(count, ordinal, [&] { return std::vector<RowRef>{{table, ordinal, std::string{describe()}}}; });
  }
  void operator+=(const Tally& other);

  [[nodiscard]] uint64_t cases() const { return cases_; }
  [[nodiscard]] uint64_t count() const { return count_; }
  [[nodiscard]] std::vector<Case>& examples() { return examples_; }
  [[nodiscard]] const std::vector<Case>& examples() const { return examples_; }

 private:
  void keep(Case example);

  uint64_t cases_ = 0;
  uint64_t count_ = 0;
  std::vector<Case> examples_;
};

/// What the audit has counted in one table.
struct TableStats {
  std::array<Tally, kFindingKinds> tallies;

  // These decide which remedy to offer.
  uint64_t alike_duplicates = 0;  ///< Keys whose rows agree in every column that the job uses.
  uint64_t shared_ends = 0;       ///< Overlaps in nothing but an inclusive end.
  uint64_t single_steps = 0;      ///< Gaps of one day, second or whole number.
  uint64_t numeric_parts = 0;     ///< The parts of the key, as `part_bit`s, in which a miss is equal as a number.
  uint64_t text_only_parts = 0;   ///< The parts that cannot safely be given the type decimal.
  uint64_t near_rows = 0;         ///< Keys of the lookup that are near to an earlier one of its own.
  uint64_t null_ats = 0;          ///< Probes with a null `at`, which no setting matches.

  Tally& operator[](FindingKind kind) { return tallies[static_cast<size_t>(kind)]; }
  const Tally& operator[](FindingKind kind) const { return tallies[static_cast<size_t>(kind)]; }
};

/// By table.
using Stats = std::map<uint32_t, TableStats>;
/// Each worker adds one of its own, and counts in it without a lock.
using WorkerStats = std::deque<Stats>;

[[nodiscard]] Stats sum_of(const WorkerStats& shares);

}  // namespace tenon
