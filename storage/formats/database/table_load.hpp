#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/rows/rows.hpp"
#include "storage/formats/database/table.hpp"

namespace tenon {

/// Puts an output's rows into its table, in the way that its mode says.
///
/// A replace deletes the old rows first, which others go on seeing until the commit, as they would not after TRUNCATE.
/// An upsert fills a temporary table, updates from that and inserts the rest. Unlike ON CONFLICT and ON DUPLICATE KEY,
/// that goes by `key` whatever indexes the table has, and can update some columns of a row that needs others.
class TableLoad {
 public:
  /// Checks the output against the table, and changes nothing. Throws JobError.
  TableLoad(Connection& connection, Request request, const OutputSpec& output, const Job& job, const Schema& schema);
  /// Appends to the columns `names` of a temporary table, which are like `columns` of `table`.
  TableLoad(Request request, DatabaseTable table, std::string temporary, std::vector<std::string> names,
            std::vector<TableColumn> columns);

  [[nodiscard]] const Request& request() const { return request_; }
  [[nodiscard]] const DatabaseTable& table() const { return table_; }
  /// For each column of the output, the table's.
  [[nodiscard]] const std::vector<TableColumn>& columns() const { return columns_; }
  [[nodiscard]] bool is_key(size_t column) const;

  /// Creates the table if need be, takes its turn there, and deletes the rows that are replaced.
  void make_ready(Connection& connection) const;
  /// How many of the table's rows pass `replace_where`; 0 if there is none.
  [[nodiscard]] uint64_t count_replaceable(Connection& connection) const;
  /// After `make_ready`, returns what takes the rows. This must outlive it.
  [[nodiscard]] std::unique_ptr<Loader> begin(Connection& connection, std::vector<Binding> bindings) const;
  /// To be called once the loader has finished with so many `rows`.
  void end(Connection& connection, uint64_t rows, uint64_t replaceable_before) const;

 private:
  void match_columns(const Schema& schema);
  [[nodiscard]] Request narrowed(std::string_view sql) const;
  void refuse_repeated_key(Connection& connection) const;
  void upsert(Connection& connection) const;

  Request request_;
  DatabaseTable table_;
  WriteMode mode_;
  std::optional<Request> replace_where_;
  std::vector<TableColumn> columns_;
  std::vector<std::string> names_;  ///< Of `columns_`.
  std::vector<std::string> key_;    ///< As the table spells them.
  std::string staging_;             ///< The temporary table that takes the rows, if one does.
};

}  // namespace tenon
