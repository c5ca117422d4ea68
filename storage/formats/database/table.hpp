#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/job/table_name.hpp"
#include "storage/formats/database/connection.hpp"

namespace tenon {

struct TableColumn {
  std::string name;
  std::string declared;  ///< Its type as the database spells it, in lower case. A domain has that of its base.
  bool not_null = false;
  bool has_default = false;  ///< Whether a default, a counter or perhaps a trigger fills it.
  bool writable = true;      ///< False if it is generated, or the user may not insert into it.
};

/// A table that is written to, and the SQL that each product needs for that. It need not exist.
class DatabaseTable {
 public:
  /// Reads its columns from the catalog. `request` says whom to ask, and `name` is as SQL spells it.
  /// Throws JobError for a product that tenon cannot write to, or a table that cannot be rolled back.
  DatabaseTable(Connection& connection, Request request, std::string_view name);

  [[nodiscard]] Product product() const { return product_; }
  /// Its name, quoted for SQL.
  [[nodiscard]] const std::string& sql() const { return sql_; }
  /// None if it does not exist.
  [[nodiscard]] const std::vector<TableColumn>& columns() const { return columns_; }

  /// The column that a new table gets for values of `type`.
  [[nodiscard]] TableColumn column_for(const std::string& name, const Type& type, bool is_key) const;
  /// Creates it, with any `key` as its primary key, and an index on any `indexed`. MySQL does that on another
  /// connection, since it would commit this one.
  void create(Connection& connection, std::span<const TableColumn> columns, std::span<const std::string> key,
              std::span<const std::string> indexed = {}) const;

  /// Waits for any other transaction that has called this for the table, and makes later ones wait for this one.
  void take_turn(Connection& connection) const;

  /// `names` in quotes and with commas between, each after `prefix`.
  [[nodiscard]] std::string list(std::span<const std::string> names, std::string_view prefix = {}) const;

 private:
  /// For a statement that takes the schema, which may be empty, and then the name.
  [[nodiscard]] Request about_name(std::string_view sql) const;

  Request request_;
  Product product_;
  std::vector<NamePart> name_;
  std::string sql_;
  std::vector<TableColumn> columns_;
};

/// All the rows of a short result, with empty text for null.
[[nodiscard]] std::vector<std::vector<std::string>> ask(Connection& connection, const Request& request);

}  // namespace tenon
