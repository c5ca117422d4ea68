#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/flow/scan.hpp"
#include "core/join/block.hpp"
#include "core/join/lookup_state.hpp"
#include "core/join/operands.hpp"
#include "core/join/wanted_keys.hpp"
#include "core/value/point.hpp"

namespace tenon {

/// The first point past a `through` bound, which is at `point` and was written as `text`. A date covers its whole day.
[[nodiscard]] Point inclusive_end(const Point& point, Kind kind, const Type& type, std::string_view text);

/// Reads the rows of a lookup's source: checks them, and turns them into records or payloads.
class LookupScan {
 public:
  LookupScan(const Mapping& mapping, const BoundLookup& lookup, const BatchLimits& limits);

  /// For a range with no types: the kind of the bounds in the chunk's first good row that has any; else `Kind::null`.
  [[nodiscard]] Kind find_domain(const Chunk& chunk);

  void start(const Chunk& chunk, std::string_view file, Kind domain);
  /// Moves to the next batch, or returns false. Throws DataError at a bad row, unless those are skipped.
  [[nodiscard]] bool next();
  [[nodiscard]] bool done() const { return scan_.done(); }
  [[nodiscard]] Kind domain() const { return domain_; }

  /// The batch's good rows.
  [[nodiscard]] Selection rows() const { return rows_; }
  [[nodiscard]] uint64_t ordinal(uint32_t row) const { return batch_->ordinal(row); }
  /// Writes the row's payload and returns the end. `out` must be padded.
  char* put_payload(char* out, uint32_t row) const;
  [[nodiscard]] size_t payload_bytes(uint32_t row) const;

  /// Appends a record for each of the batch's rows that some probe could match, as far as `wanted` tells if not null.
  void write_records(Hasher hasher, const WantedKeys* wanted, Block& block);

  /// What a store needs of a row: its index in the chunk, its key, and its interval if the lookup has a range.
  [[nodiscard]] uint32_t index(uint32_t row) const { return batch_->states[row].source_row; }
  [[nodiscard]] std::optional<std::string_view> key(uint32_t row) { return key_.key(row, batch_->arena); }
  [[nodiscard]] std::string describe_key(uint32_t row) const { return key_.describe(row); }
  [[nodiscard]] Record::Interval interval(uint32_t row) const;

  /// What an audit needs besides: the batch with its bad rows, and the `order_by` values as bytes that sort, which
  /// last until the next call.
  [[nodiscard]] const Batch& batch() const { return *batch_; }
  [[nodiscard]] std::string_view rank(uint32_t row);

  /// The rows of this chunk so far.
  [[nodiscard]] const LookupLedger& counts() const { return counts_; }

 private:
  [[nodiscard]] Kind domain_of(Batch& batch, uint32_t row) const;
  void check_centuries();
  void check_prefixes();
  void stop_at_bad_row();
  void pack();
  [[nodiscard]] Point end_of(uint32_t row) const;

  const BoundLookup& lookup_;
  Scan scan_;
  KeyReader key_;
  std::optional<OperandReader> from_;
  std::optional<OperandReader> to_;
  std::vector<OperandReader> order_;
  Type to_type_;
  bool two_digit_years_ = false;  // in either of two bounds
  const Mapping& mapping_;

  Kind domain_ = Kind::null;
  Batch* batch_ = nullptr;
  std::span<const Value> through_texts_;
  std::vector<uint32_t> rows_;
  std::vector<Failure> failures_;
  Bytes rank_;
  std::vector<const ColumnView*> kept_views_;
  Bytes packed_bytes_;
  std::vector<std::string_view> packed_;  // by row of the batch
  LookupLedger counts_;
};

}  // namespace tenon
