#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/dimension/plan.hpp"
#include "storage/formats/database/table.hpp"
#include "storage/formats/database/transactions.hpp"
#include "storage/sink/sink.hpp"

namespace tenon {

/// A dimension that is kept in a table: all the SQL of a merge. It works in the run's transaction, and commits nothing.
///
/// Keys and edits reach the server through temporary tables. It then joins them as it sees fit, so it scans a table
/// with no index once, and not once for each batch. Each sink must be prepared and destroyed before the next call.
class DimensionTable {
 public:
  /// Waits for any other merge into the table, and makes later ones wait until the transaction ends.
  /// `job` has the params of the address. It and `dimension` must outlast this.
  DimensionTable(const SourceSpec& dimension, const Job& job, const ReadLimits& read_limits,
                 const WriteLimits& write_limits);

  [[nodiscard]] bool exists() const { return !table_->columns().empty(); }
  /// Text has no type, as in a file.
  [[nodiscard]] Schema schema() const;
  /// What the client library keeps resident.
  [[nodiscard]] size_t memory_bytes() const { return module_for(request_).memory_bytes(read_limits_); }

  // Each reader runs its query when it is first read. `in_order` sorts the rows by key and start.

  [[nodiscard]] std::unique_ptr<Reader> read_all(const MergePlan& plan, bool in_order) const;
  /// Rows with null keys that make the same Survey as all the rows would: one for each mix of bounds and flags.
  [[nodiscard]] std::unique_ptr<Reader> read_summary(const MergePlan& plan) const;
  /// Whether the server would find every row of a key as tenon compares keys, and can make the summary.
  [[nodiscard]] bool can_seek(const MergePlan& plan) const;
  /// Takes keys, with text as `text_key` gives it, for `read_keyed`.
  [[nodiscard]] std::unique_ptr<Sink> stage_keys(const MergePlan& plan) const;
  [[nodiscard]] std::unique_ptr<Reader> read_keyed(const MergePlan& plan, bool in_order) const;
  /// To be called once that has been read.
  void drop_keys() const;

  /// Creates the table, with an index on its key, or adds the columns of the plan that it lacks.
  void fit_to(const MergePlan& plan);

  /// The columns whose old values tell an edited row from all others.
  [[nodiscard]] static std::vector<uint32_t> identity(const MergePlan& plan);
  /// Takes rows that have the new values of `columns`, and then the old ones of the `identity`.
  [[nodiscard]] std::unique_ptr<Sink> stage_edits(const MergePlan& plan, std::span<const uint32_t> columns) const;
  /// Applies so many staged edits. Throws DataError unless each finds just one row.
  void update(const MergePlan& plan, std::span<const uint32_t> columns, uint64_t count) const;

  /// Takes new rows that have only `columns`.
  [[nodiscard]] std::unique_ptr<Sink> append(const MergePlan& plan, std::span<const uint32_t> columns) const;
  /// Throws DataError for a cell that the server would give back in another spelling, which no later change would
  /// equal. It knows of UUIDs and times of day.
  void check_spelling(const MergePlan& plan, uint32_t column, std::string_view cell) const;

 private:
  void take_turn(Connection& connection);
  [[nodiscard]] Product product() const { return table_->product(); }
  [[nodiscard]] bool holds_uuids(uint32_t column) const { return table_->columns()[column].declared == "uuid"; }
  [[nodiscard]] bool is_padded(uint32_t column) const;
  [[nodiscard]] bool holds_sqlite_floats(uint32_t column) const;
  [[nodiscard]] std::string name_of(uint32_t column) const;
  [[nodiscard]] std::string selected(uint32_t column) const;
  [[nodiscard]] std::unique_ptr<Reader> read(const std::string& sql) const;
  [[nodiscard]] std::string select_all() const;
  [[nodiscard]] std::string order_by(const MergePlan& plan) const;
  /// The first `named` columns keep their names.
  [[nodiscard]] std::unique_ptr<Sink> stage(std::string_view name, const MergePlan& plan,
                                            std::span<const uint32_t> columns, size_t named) const;
  void drop(std::string_view staged) const;
  void run(const std::string& sql) const;
  [[nodiscard]] std::vector<std::vector<std::string>> rows_of(const std::string& sql) const;

  const SourceSpec& source_;
  const Job& job_;
  ReadLimits read_limits_;
  WriteLimits write_limits_;
  Request request_;
  Transaction& transaction_;
  std::optional<DatabaseTable> table_;
  Schema held_;  ///< With the server's own types.
};

}  // namespace tenon
