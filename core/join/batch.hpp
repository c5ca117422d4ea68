#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/expr/evaluator.hpp"
#include "core/mapping/mapping.hpp"
#include "core/rows/chunk.hpp"
#include "core/rows/table_rows.hpp"
#include "tenon/ledger.hpp"

namespace tenon {

/// Bounds on what one thread holds while it works on a chunk.
struct BatchLimits {
  size_t rows = 0;
  size_t bytes = 0;                  ///< A batch ends with the row that takes its text past this.
  size_t candidates = 0;             ///< A probe with more waits until its chunk is worked on alone.
  size_t computed_bytes = SIZE_MAX;  ///< The most text that expressions may make for one batch.
  size_t state_scale = 1;            ///< How many times their `state_bytes` expressions may keep from batch to batch.
};

/// The next few joined rows of one chunk, in order, as indexes in each table's rows.
///
/// A reject stays in the batch, with null in the later tables, so that every output sees its rows in main order.
class Batch final : public Inputs {
 public:
  struct Table : TableRows {
    void look_at(const TableRows& others) { TableRows::operator=(others); }

    std::vector<uint32_t> indexes;
    std::vector<Miss> misses;  ///< Lookups only.
  };

  /// What has become of a row so far. One that is still being joined is `delivered`.
  struct State {
    Fate fate = Fate::delivered;
    uint16_t table = kMainTable;  ///< The lookup that rejected it, if one did.
    uint32_t source_row = 0;      ///< In the chunk.
    uint32_t bytes = 0;           ///< Of its text in all tables.
    uint32_t message = 0;         ///< One more than its index among the batch's messages; 0 for none.
  };

  Batch(const Mapping& mapping, const BatchLimits& limits);

  /// Empties the batch. `chunk` is null for rows with no main row, and `file` is its part's name.
  void reset(const Chunk* chunk, std::string_view file);
  /// Becomes the given rows of `parent`, which may repeat, in its tables up to `last`.
  void gather(const Batch& parent, std::span<const uint32_t> rows, TableId last);
  /// Drops the values that `read` has kept, after rows or their indexes have changed.
  void forget_values();
  /// Empties `arena`, and so drops those values, if it holds enough to crowd out what the next step computes.
  void drop_long_text();

  [[nodiscard]] size_t size() const override { return states.size(); }
  [[nodiscard]] std::span<const Value> read(Slot slot) override;
  [[nodiscard]] size_t state_scale() const override { return limits_.state_scale; }
  /// Reads a column, and lists the rows where it is not of its type.
  void check(Slot slot, std::vector<uint32_t>& invalid);
  /// Where the caller puts the values of a slot that the batch cannot read for itself, such as a var.
  [[nodiscard]] std::span<Value> provide(Slot slot);

  /// Sets `rows` to those whose fate is `delivered`.
  void select_live(std::vector<uint32_t>& rows) const;
  void reject(uint32_t row, Fate fate, TableId table, std::string message);
  /// Rejects the rows that missed a lookup.
  void reject_misses(TableId table);
  /// Rejects the rows that failed and are still live, each with the first of its messages.
  void fail(std::vector<Failure>& failures, Fate fate, TableId table);

  /// An empty batch for the same job.
  [[nodiscard]] Batch empty_like() const { return {mapping_, limits_}; }

  [[nodiscard]] const BatchLimits& limits() const { return limits_; }
  [[nodiscard]] const Chunk* chunk() const { return chunk_; }
  [[nodiscard]] std::string_view message(uint32_t row) const;
  /// A row's source row as it was read, or with `first` as it was first read, if it is a replayed reject.
  [[nodiscard]] std::string raw_text(uint32_t row, bool first) const;
  /// The file and line of a row's source row, as messages give them.
  [[nodiscard]] std::string place(uint32_t row) const;
  [[nodiscard]] uint64_t ordinal(uint32_t row) const {
    return chunk_->first_ordinal + chunk_->lines_before(states[row].source_row);
  }

  std::vector<Table> tables;
  std::vector<State> states;
  Arena arena;  ///< For text that lasts as long as the batch.

 private:
  [[nodiscard]] uint64_t line(uint32_t row) const {
    return chunk_->first_line + chunk_->lines_before(states[row].source_row);
  }
  void read_texts(const Table& table, uint32_t column, std::span<Value> values);
  [[nodiscard]] Value builtin(const SlotInfo& info, uint32_t row);
  [[nodiscard]] std::string_view reason(uint32_t row) const;

  const Mapping& mapping_;
  BatchLimits limits_;
  const Chunk* chunk_ = nullptr;
  std::string_view file_;
  std::vector<std::string> messages_;
  std::vector<std::vector<Value>> values_;  // by slot
  std::vector<bool> known_;                 // by slot
  std::vector<uint32_t> invalid_;
  std::vector<Raw> raws_;
};

/// Some of a lookup's payloads, as the rows of a table.
class Payloads {
 public:
  /// The result lasts until the next call. `payloads` must be padded, and their bytes must last as long.
  [[nodiscard]] TableRows set(std::span<const std::string_view> payloads, const BoundLookup& lookup);

 private:
  Rows text_;
  std::vector<std::string_view> packed_;
};

/// The payload of a row that is null in every column.
[[nodiscard]] Bytes null_payload(const BoundLookup& lookup);

}  // namespace tenon
