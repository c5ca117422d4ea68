#pragma once

#include <algorithm>
#include <bit>
#include <optional>
#include <vector>

#include "core/dimension/plan.hpp"
#include "core/dimension/survey.hpp"
#include "core/dimension/timeline.hpp"
#include "core/flow/scan.hpp"
#include "core/join/block.hpp"
#include "core/join/lookup_state.hpp"
#include "core/join/operands.hpp"

namespace tenon {

/// The keys that have changes, and some others: a bit for each range of hashes. Any number of threads may add.
class KeyFilter {
 public:
  explicit KeyFilter(size_t bytes) : bits_(std::bit_floor(bytes * 8)), marks_(bits_) {}

  void add(uint64_t hash) const { marks_.mark(hash & (bits_ - 1)); }
  [[nodiscard]] bool may_have(uint64_t hash) const { return marks_.has(hash & (bits_ - 1)); }

 private:
  uint64_t bits_;
  Marks marks_;
};

/// What reading some of the changes has shown.
struct ChangeSummary {
  Point earliest = kHighestPoint;
  int precision = kWholeDays;         ///< The finest of their times. Only under `--through`.
  Counts<Effect::unchanged> effects;  ///< Of the rows that gave no fact.

  void add(const ChangeSummary& next) {
    earliest = std::min(earliest, next.earliest);
    precision = std::max(precision, next.precision);
    effects += next.effects;
  }
};

/// Reads the rows of the dimension, or of the changes: checks them, and turns them into facts.
class FactScan {
 public:
  FactScan(const MergePlan& plan, const MergeSide& side, const BatchLimits& limits, Hasher hasher);

  /// What the chunk's first time or bound looks like; `Kind::null` if none looks like a time or a number.
  [[nodiscard]] Kind find_kind(const Chunk& chunk) const;

  /// `timeline` is null only while no row has had a time.
  void start(const Chunk& chunk, std::string_view file, const Timeline* timeline);
  /// Moves to the next batch, or returns false. Throws DataError at a bad row.
  [[nodiscard]] bool next();
  [[nodiscard]] bool done() const { return scan_.done(); }
  /// The rows of this chunk so far that failed `--where`.
  [[nodiscard]] uint64_t excluded() const { return scan_.excluded(); }

  /// Appends the batch's changes, and adds their keys to `keys`.
  void write_changes(const KeyFilter& keys, Block& block, ChangeSummary& summary);
  /// Appends the batch's versions: those whose key may be among `keys`, or all of them if that is null. It leaves out
  /// the text that no change at or after `earliest` can need.
  void write_versions(const KeyFilter* keys, const Point& earliest, Block& block);
  /// Adds the batch's versions to `survey`.
  void survey(Survey& survey);

 private:
  /// A row of the changes that has been checked.
  struct Checked {
    std::string_view key;  // empty for a null one, which only `--infer` lets pass
    Fact::Is is = Fact::Is::change;
    Bound time;
    std::string_view sequence;
  };

  void read(Batch& batch);
  void read_versions(Kind kind);
  void check_centuries();
  void check_changes();
  [[nodiscard]] std::optional<Bound> time_of(uint32_t row);
  [[nodiscard]] std::string_view sequence_of(uint32_t row);
  [[nodiscard]] std::string_view cell(uint32_t row, Slot slot) const {
    return chunk_->rows.cell(batch_->states[row].source_row, side_.column(slot));
  }
  [[nodiscard]] bool is_reserved(uint32_t row) const {
    return !surrogates_.empty() && !surrogates_[row].is_null() && surrogates_[row].integer() <= 0;
  }
  [[nodiscard]] bool is_stub(uint32_t row) const;
  [[nodiscard]] bool repeats(std::string_view key, uint64_t hash, const Block& block);
  void write(uint32_t row, std::string_view key, uint64_t hash, bool with_values, Block& block);

  const MergePlan& plan_;
  const MergeSide& side_;
  Hasher hasher_;
  Scan scan_;
  KeyReader key_;
  std::optional<OperandReader> from_;
  std::optional<OperandReader> until_;
  std::optional<OperandReader> changed_at_;
  std::optional<OperandReader> sequence_;
  std::optional<Evaluator> deleted_;

  const Chunk* chunk_ = nullptr;
  const Timeline* timeline_ = nullptr;
  Batch* batch_ = nullptr;
  std::vector<uint32_t> rows_;
  std::vector<Failure> failures_;
  std::vector<Checked> changes_;  // by row, as the next two are
  std::vector<Record::Interval> intervals_;
  std::span<const Value> surrogates_;
  std::vector<uint32_t> mentioned_;  // a hash table of one more than where records start in the block
  Fact fact_;                        // the one being written
  Bytes values_;
};

}  // namespace tenon
