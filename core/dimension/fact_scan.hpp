#pragma once

#include <algorithm>
#include <atomic>
#include <optional>
#include <vector>

#include "core/base/hash.hpp"
#include "core/base/mapped.hpp"
#include "core/dimension/plan.hpp"
#include "core/dimension/survey.hpp"
#include "core/dimension/timeline.hpp"
#include "core/flow/scan.hpp"
#include "core/join/block.hpp"
#include "core/join/operands.hpp"

namespace tenon {

/// The keys that have changes, and some others: a Bloom filter with all the bits of a key in one word.
/// Any number of threads may add.
class KeyFilter {
 public:
  explicit KeyFilter(size_t bytes) : count_(bytes / sizeof(uint64_t)), words_(bytes) {}

  void add(uint64_t hash) const { std::atomic_ref(word(hash)).fetch_or(bits(hash), std::memory_order_relaxed); }
  /// Only once all have been added.
  [[nodiscard]] bool may_have(uint64_t hash) const { return (~word(hash) & bits(hash)) == 0; }
  void prefetch(uint64_t hash) const { __builtin_prefetch(&word(hash)); }

 private:
  [[nodiscard]] uint64_t& word(uint64_t hash) const { return words_.as<uint64_t>()[slot_of(hash, count_)]; }
  [[nodiscard]] static uint64_t bits(uint64_t hash) {
    const auto bit = [hash](int shift) { return uint64_t{1} << (hash >> shift) % 64; };
    return bit(32) | bit(38) | bit(44);
  }

  size_t count_;
  Mapped words_;
};

/// What reading some of the changes has shown.
struct ChangeSummary {
  Point earliest = kHighestPoint;
  BoundStyle style{};                 ///< Of their times. Only under `--through`.
  Counts<Effect::unchanged> effects;  ///< Of the rows that gave no fact.

  void add(const ChangeSummary& next) {
    earliest = std::min(earliest, next.earliest);
    style.add(next.style);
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

  /// Appends the batch's changes, and adds their keys to `keys`, unless that is null.
  void write_changes(const KeyFilter* keys, Block& block, ChangeSummary& summary);
  /// Appends the batch's versions: those whose key may be among `keys`, or all of them if that is null. It leaves out
  /// the text that no change at or after `earliest` can need. It is the last call for a batch.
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
  void hash_keys(const KeyFilter* filter);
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
  std::vector<std::string_view> keys_;  // for each of `rows_`, as is the next
  std::vector<uint64_t> hashes_;
  std::vector<Failure> failures_;
  std::vector<Checked> changes_;  // by row, as the next two are
  std::vector<Record::Interval> intervals_;
  std::span<const Value> surrogates_;
  std::vector<uint32_t> mentioned_;  // a hash table of one more than where records start in the block
  Fact fact_;                        // the one being written
  Bytes values_;
};

}  // namespace tenon
