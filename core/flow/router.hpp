#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/flow/row_writer.hpp"
#include "core/join/answer_pages.hpp"
#include "core/join/batch.hpp"

namespace tenon {

/// Whether a reject of this kind stops the run unless an output catches it.
[[nodiscard]] constexpr bool must_be_caught(Fate fate) {
  return fate == Fate::ambiguous || fate == Fate::malformed || fate == Fate::error;
}

/// The end of a flow: computes the vars, settles each row's fate, and writes it for the outputs that take it.
///
/// Each thread needs its own.
class Router {
 public:
  /// One output's share of the chunk.
  struct Route {
    Parcel parcel;             ///< The rows, which the caller takes.
    OutputLedger counts;       ///< Of the chunk so far.
    uint64_t rows_before = 0;  ///< In earlier chunks; needed only for `_seq`.
  };

  /// A row that would reach an output but for its `distinct`. The key is padded.
  struct Listed {
    uint32_t row;
    uint16_t output;
    std::string_view key;
  };

  Router(const Mapping& mapping, const BatchLimits& limits);

  /// Makes `route` drop a reject that must be caught and is not, instead of stopping at it.
  void never_stop() { stopping_fates_ = 0; }

  /// Makes an output get typed columns, and not text. `codings` must outlast this.
  ColumnWriter& write_columns(size_t output, std::span<const Coding> codings);

  /// Starts on a chunk.
  void start();

  /// Appends the batch's rows to their routes. Throws DataError at a reject that must be caught and is not, once the
  /// rows before it are written. After TooMuchText, the same rows can be routed again in smaller batches.
  void route(Batch& batch);

  /// Instead of `route`: only counts the rows of each route, as if nothing that uses `_seq` could fail.
  void count(Batch& batch);
  /// Instead of `route`: lists the rows for every `distinct`, by row and then by output. They last until the next call.
  [[nodiscard]] std::span<const Listed> list_distinct(Batch& batch);

  /// Where the chunk's rows that are the first of their kind must be put. The rank of each is its output's number, as
  /// two bytes that sort as it does.
  [[nodiscard]] AnswerStream& firsts() { return firsts_; }

  [[nodiscard]] Route& route_of(size_t output) { return outputs_[output].route; }
  [[nodiscard]] const Route& route_of(size_t output) const { return outputs_[output].route; }
  /// The rows of the last batch that `route` wrote for `output`.
  [[nodiscard]] Selection rows_of(size_t output) const { return outputs_[output].rows; }

  /// The fates of the chunk's main rows so far.
  [[nodiscard]] const Counts<Fate::error>& fates() const { return fates_; }

 private:
  static constexpr uint32_t kNoRow = ~uint32_t{0};

  struct Output {
    const BoundOutput* bound = nullptr;
    unsigned fates = 0;  // a bit for each that it takes
    std::optional<Evaluator> where;
    std::vector<Evaluator> evaluators;
    std::vector<std::span<const Value>> values;
    std::vector<uint32_t> rows;
    std::vector<uint8_t> first;  // by row, from the batch's first on
    std::optional<ColumnWriter> columns;
    size_t routed = 0;  // the bytes of its parcel's text, or the rows of its columns, before the batch
    uint32_t last_source_row = kNoRow;
    Route route;
  };

  void settle(Batch& batch, bool numbering);
  bool try_to_settle(Batch& batch, bool numbering);
  void compute_vars(Batch& batch);
  void select(Batch& batch, Output& output);
  void compute_columns(Batch& batch, Output& output, bool numbered);
  void number(Batch& batch, Output& output);
  void reject_failed(Batch& batch);
  void count_fates(const Batch& batch, uint32_t end);
  void write(const Batch& batch, uint32_t end);
  static void count_rows(const Batch& batch, Output& output);
  void read_firsts(size_t rows);
  static void drop_duplicates(Output& output);

  const Mapping& mapping_;
  size_t computed_bytes_;
  unsigned stopping_fates_ = 0;
  bool rejects_read_vars_ = false;
  std::vector<Evaluator> vars_;
  std::vector<Output> outputs_;
  RowWriter writer_;
  AnswerStream firsts_;
  Rows keys_;
  Arena listed_keys_;
  std::vector<Listed> listed_;

  Arena arena_;
  std::vector<uint32_t> rows_;
  std::vector<bool> taken_;
  std::vector<Failure> failures_;
  bool failed_ = false;
  uint32_t fatal_row_ = kNoRow;  // one that stops the run even if errors are caught

  uint64_t rows_before_ = 0;  // in the chunk's earlier batches
  Counts<Fate::error> fates_;
  uint32_t main_row_ = kNoRow;  // the last one counted, and the fate that it was given
  Fate main_fate_ = Fate::delivered;
};

}  // namespace tenon
