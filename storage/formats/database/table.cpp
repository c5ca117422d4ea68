#include "storage/formats/database/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/ascii.hpp"
#include "core/base/names.hpp"
#include "storage/file/transcoder.hpp"
#include "storage/formats/database/sql_text.hpp"
#include "storage/formats/database/transactions.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

constexpr size_t kMostPostgresNameBytes = 63;  // it cuts a longer one

// Each gives the members of TableColumn, and then whether the table can be rolled back. `{0}` stands for a param.
constexpr std::string_view kPostgresColumns = R"(
  WITH RECURSIVE c AS (
    SELECT attnum, attname, atttypid AS id, atttypmod AS modifier, attnotnull,
           atthasdef OR attidentity <> '' OR EXISTS (
             SELECT 1 FROM pg_catalog.pg_trigger WHERE tgrelid = attrelid AND NOT tgisinternal) AS filled,
           attgenerated = '' AND has_column_privilege(attrelid, attnum, 'INSERT') AS writable
    FROM pg_catalog.pg_attribute
    WHERE attrelid = to_regclass(concat(quote_ident(NULLIF({0}::text, '')) || '.', quote_ident({0}::text)))
      AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT attnum, attname, typbasetype, typtypmod, attnotnull, filled OR typdefault IS NOT NULL, writable
    FROM c JOIN pg_catalog.pg_type t ON t.oid = id WHERE typtype = 'd')
  SELECT attname::text, format_type(id, modifier), attnotnull::int, filled::int, writable::int, 1 AS undone
  FROM c JOIN pg_catalog.pg_type t ON t.oid = id WHERE typtype <> 'd' ORDER BY attnum)";
constexpr std::string_view kMysqlColumns = R"(
  SELECT column_name AS name, CAST(column_type AS CHAR) AS declared, is_nullable = 'NO' AS not_null,
         column_default IS NOT NULL OR extra <> '' OR data_type = 'enum' OR EXISTS (
           SELECT 1 FROM information_schema.triggers
           WHERE event_object_schema = c.table_schema AND event_object_table = c.table_name) AS filled,
         COALESCE(generation_expression, '') = '' AND privileges LIKE '%insert%' AS writable,
         NOT EXISTS (
           SELECT 1 FROM information_schema.tables t JOIN information_schema.engines e ON e.engine = t.engine
           WHERE t.table_schema = c.table_schema AND t.table_name = c.table_name AND transactions = 'NO') AS undone
  FROM information_schema.columns c
  WHERE table_schema = COALESCE(NULLIF({0}, ''), DATABASE()) AND table_name = {0} ORDER BY ordinal_position)";
constexpr std::string_view kSqliteColumns = R"(
  SELECT name, type, `notnull`, dflt_value IS NOT NULL OR (pk = 1 AND lower(type) = 'integer'), hidden = 0, 1
  FROM pragma_table_xinfo WHERE schema = COALESCE(NULLIF({0}, ''), 'main') AND arg = {0} ORDER BY cid)";

constexpr std::string_view kPostgresTurn = R"(
  SELECT pg_advisory_xact_lock('pg_class'::regclass::int,
    concat(quote_ident(NULLIF({0}::text, '')) || '.', quote_ident({0}::text))::regclass::int))";
// The lock lasts until the connection is closed, which follows its commit.
constexpr std::string_view kMysqlTurn = R"(
  SELECT GET_LOCK(CONCAT('tenon ', SHA2(CONCAT(COALESCE(NULLIF({0}, ''), DATABASE()), '.', {0}), 224)), 31536000)
  AS taken)";

std::string in_lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), ascii::to_lower);
  return text;
}

std::string declared_type(const Type& type, bool is_key, Product product) {
  const auto by_product = [&](const char* postgresql, const char* mysql, const char* sqlite) {
    return product == Product::postgresql ? postgresql : product == Product::mysql ? mysql : sqlite;
  };
  switch (type.kind) {
    case Kind::integer:
      return by_product("bigint", "bigint", "integer");
    case Kind::decimal:
      if (type.precision != 0) return fmt::format("decimal({},{})", type.precision, type.scale);
      return by_product("numeric", "decimal(65,27)", "decimal");
    case Kind::floating:
      return by_product("double precision", "double", "double");
    case Kind::boolean:
      return by_product("boolean", "bit(1)", "boolean");
    case Kind::date:
      return "date";
    case Kind::timestamp:
      return by_product("timestamp", "datetime(6)", "timestamp");
    case Kind::instant:
      return by_product("timestamp with time zone", "timestamp(6)", "text");
    case Kind::ip:
      return by_product("inet", "varchar(49)", "text");
    case Kind::null:
    case Kind::text:
      break;
  }
  return by_product("text", is_key ? "varchar(255)" : "longtext", "text");
}

}  // namespace

std::vector<std::vector<std::string>> ask(Connection& connection, const Request& request) {
  const std::unique_ptr<Cursor> cursor = connection.prepare(request);
  cursor->execute();
  std::vector<std::vector<std::string>> rows;
  for (Bytes fetched; cursor->fetch(fetched); fetched.clear()) {
    std::string_view left = fetched.view();
    std::vector<std::string>& row = rows.emplace_back();
    for (const ResultColumn& column : cursor->columns()) {
      std::string_view value = take_value(left).value_or("");
      Bytes converted;
      if (column.encoding == ValueEncoding::utf16 && Transcoder("UTF-16LE", kUtf8).convert(value, converted)) {
        value = converted.view();
      }
      row.emplace_back(value);
    }
  }
  return rows;
}

DatabaseTable::DatabaseTable(Connection& connection, Request request, std::string_view name)
    : request_(std::move(request)), product_(connection.product()), name_(parse_table_name(name)) {
  if (product_ == Product::other) {
    request_.fail(kWrongQuery,
                  "tenon writes only to PostgreSQL, MySQL, MariaDB and SQLite, since it must know what each would "
                  "round or cut. Write a file, and load that with the database's own tool.");
  }
  for (NamePart& part : name_) {
    if (product_ == Product::postgresql && !part.quoted) part.text = in_lower_case(part.text);
    sql_ += (sql_.empty() ? "" : ".") + quote_sql_name(part.text, product_);
  }
  const std::string_view query = product_ == Product::postgresql ? kPostgresColumns
                                 : product_ == Product::mysql    ? kMysqlColumns
                                                                 : kSqliteColumns;
  for (const std::vector<std::string>& row : ask(connection, about_name(query))) {
    columns_.push_back({row[0], in_lower_case(row[1]), row[2] == "1", row[3] == "1", row[4] == "1"});
    if (row.back() == "1") continue;
    request_.fail(kWrongQuery, fmt::format("table {0} has no transactions, so a failed run could not be undone. Use "
                                           "ALTER TABLE {0} ENGINE=InnoDB.",
                                           sql_));
  }
}

TableColumn DatabaseTable::column_for(const std::string& name, const Type& type, bool is_key) const {
  if (product_ == Product::postgresql && name.size() > kMostPostgresNameBytes) {
    request_.fail(kWrongQuery,
                  fmt::format("PostgreSQL would cut the name of column {} to {} bytes. Rename it with `as`.",
                              quote(name), kMostPostgresNameBytes));
  }
  return {.name = name, .declared = declared_type(type, is_key, product_), .not_null = is_key};
}

void DatabaseTable::create(Connection& connection, std::span<const TableColumn> columns,
                           std::span<const std::string> key, std::span<const std::string> indexed) const {
  std::vector<std::string> parts;
  for (const TableColumn& column : columns) {
    parts.push_back(fmt::format("{} {} {}", quote_sql_name(column.name, product_), column.declared,
                                column.not_null ? "NOT NULL" : "NULL"));
  }
  if (!key.empty()) parts.push_back(fmt::format("PRIMARY KEY ({})", list(key)));
  if (!indexed.empty() && product_ == Product::mysql) parts.push_back(fmt::format("INDEX ({})", list(indexed)));
  const std::string sql = fmt::format("CREATE TABLE IF NOT EXISTS {} ({})", sql_, fmt::join(parts, ", "));
  if (product_ == Product::mysql) {
    request_.limits.transactions->refuse_if_rehearsing(request_.name, sql);
    return module_for(request_)
        .connect(request_, Access::write)
        ->run(request_.with(sql + " ENGINE=InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"));
  }
  connection.run(request_.with(sql));
  if (indexed.empty()) return;
  // SQLite needs a name for the index, and puts the schema before that.
  const std::string own = quote_sql_name(name_.back().text, product_);
  const std::string name = sql_.substr(0, sql_.size() - 1) + "_by_key" + sql_.back();
  connection.run(request_.with(product_ == Product::sqlite
                                   ? fmt::format("CREATE INDEX {} ON {} ({})", name, own, list(indexed))
                                   : fmt::format("CREATE INDEX ON {} ({})", sql_, list(indexed))));
}

void DatabaseTable::take_turn(Connection& connection) const {
  if (product_ == Product::sqlite) return;  // it has one writer at a time
  if (product_ == Product::postgresql) return connection.run(about_name(kPostgresTurn));
  if (ask(connection, about_name(kMysqlTurn)).at(0).at(0) == "1") return;
  request_.fail(kNoConnection,
                fmt::format("the server ended the wait for another run that writes to {}. Run it again.", sql_));
}

std::string DatabaseTable::list(std::span<const std::string> names, std::string_view prefix) const {
  std::string text;
  for (const std::string& name : names) {
    text += fmt::format("{}{}{}", text.empty() ? "" : ", ", prefix, quote_sql_name(name, product_));
  }
  return text;
}

Request DatabaseTable::about_name(std::string_view sql) const {
  return request_.with(fmt::format(fmt::runtime(ascii::trim(sql)), Request::kGap),
                       {{name_.size() > 1 ? name_.front().text : ""}, {name_.back().text}});
}

}  // namespace tenon
