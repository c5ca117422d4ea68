#include "storage/formats/database/dimension_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/base/names.hpp"
#include "core/job/placeholders.hpp"
#include "storage/formats/database/column_rule.hpp"
#include "storage/formats/database/database_reader.hpp"
#include "storage/formats/database/database_sink.hpp"
#include "storage/formats/database/sql_text.hpp"
#include "storage/formats/database/table_load.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

constexpr std::string_view kStagedKeys = "tenon_keys";
constexpr std::string_view kStagedEdits = "tenon_edits";
// MySQL's index has room for no more columns of text.
constexpr size_t kMostIndexedColumns = 3;

std::string staged_name(size_t place) { return fmt::format("tenon_{}", place); }

std::vector<uint32_t> key_of(const MergePlan& plan) {
  std::vector<uint32_t> columns;
  columns.reserve(plan.dimension.key.size());
  for (const Operand& part : plan.dimension.key) columns.push_back(plan.dimension.column(part.slot));
  return columns;
}

/// SQL that is true of all text that `text_key` might change: with a space at an end, or anything but printable ASCII.
std::string_view odd_text_test(Product product) {
  if (product == Product::postgresql) return "{0}::text ~ '^ | $|[^ -~]'";
  if (product == Product::mysql) return "{0} REGEXP '^ | $|[^ -~]'";
  return "typeof({0}) NOT IN ('text', 'null') OR {0} GLOB ' *' OR {0} GLOB '* ' OR {0} GLOB '*[^ -~]*'";
}

/// A merge copies values as they are written, so those that the server would respell are kept as text.
Type type_to_hold(const Type& type, Role role) {
  if (!type.declared && (role == Role::current_flag || role == Role::inferred)) return {Kind::boolean};
  return type.pattern || (is_number(type.kind) && type.decimal_mark != '.') ? Type{} : type;
}

}  // namespace

DimensionTable::DimensionTable(const SourceSpec& dimension, const Job& job, const ReadLimits& read_limits,
                               const WriteLimits& write_limits)
    : source_(dimension),
      job_(job),
      read_limits_(read_limits),
      write_limits_(write_limits),
      request_(write_limits.transactions->request("dimension " + dimension.paths.front(), dimension.database, job)),
      transaction_(write_limits.transactions->of(request_)) {
  transaction_.use([&](Connection& connection) { take_turn(connection); });
  if (!exists()) return;
  held_ = read(select_all())->schema();
  for (size_t column = 0; column < held_.size(); ++column) {
    const TableColumn& own = table_->columns()[column];
    held_.names[column] = own.name;
    // SQLite's driver calls this text, but 1.50 comes back from it as 1.5.
    if (held_.types[column].kind == Kind::text && own.declared.starts_with("decimal")) {
      held_.types[column] = {Kind::decimal};
    }
    if (holds_sqlite_floats(static_cast<uint32_t>(column))) held_.types[column] = {Kind::floating};
  }
}

// The merge before this one may have made the table or added to it, so the catalog is read again after each wait.
void DimensionTable::take_turn(Connection& connection) {
  const auto look = [&] { table_.emplace(connection, request_, source_.paths.front()); };
  look();
  const bool postgresql = product() == Product::postgresql;
  if (postgresql && !exists()) {  // where a table's own lock needs the table
    connection.run(request_.with("SELECT pg_advisory_xact_lock('pg_type'::regclass::int, 0)"));
    look();
    if (!exists()) return;
  }
  table_->take_turn(connection);
  look();
}

Schema DimensionTable::schema() const {
  Schema schema = held_;
  for (Type& type : schema.types) type.declared = type.kind != Kind::text;
  apply_types(source_, schema);
  for (size_t column = 0; column < schema.size(); ++column) {
    if (is_number(held_.types[column].kind)) schema.types[column].decimal_mark = '.';
  }
  return schema;
}

std::string DimensionTable::name_of(uint32_t column) const {
  return quote_sql_name(table_->columns()[column].name, product());
}

bool DimensionTable::holds_sqlite_floats(uint32_t column) const {
  return ColumnRule({}, table_->columns()[column], product()).binding() == Binding::floating;
}

bool DimensionTable::is_padded(uint32_t column) const {
  const std::string& declared = table_->columns()[column].declared;
  return product() != Product::sqlite && (declared.starts_with("character(") || declared.starts_with("char("));
}

void DimensionTable::check_spelling(const MergePlan& plan, uint32_t column, std::string_view cell) const {
  constexpr size_t kUuidBytes = 36;
  if (cell.empty() || cell == R"("")") return;
  const auto refuse = [&](std::string_view form) {
    throw DataError(fmt::format("the table would respell {} in column {}. In CHANGES, write it {}.", quote(cell),
                                quote(table_->columns()[column].name), form));
  };
  if (holds_uuids(column) && (cell.size() != kUuidBytes || cell.find_first_of("ABCDEF") != std::string_view::npos)) {
    refuse("in lower case, with hyphens");
  }
  const std::string& declared = table_->columns()[column].declared;
  const bool holds_clock =
      product() != Product::sqlite && declared.starts_with("time") && !declared.starts_with("timestamp");
  if (holds_clock && (std::ranges::count(cell, ':') < 2 || cell.find(':') < 2)) refuse("in the form 09:30:00");
  if (!request_.address.odbc && declared.starts_with("interval") && !cell.starts_with('P')) {
    refuse("in the form P1DT2H30M");
  }
  const bool is_trimmed = plan.columns[column].role == Role::key && plan.compare != Compare::exact;
  if ((cell.ends_with(' ') || cell.ends_with(" \"")) && is_padded(column) && !is_trimmed) {
    refuse("with no spaces at its end, as rtrim gives it");
  }
}

// PostgreSQL pads a char(n), and SQLite's driver rounds a float to 15 digits. Either would differ from every change.
std::string DimensionTable::selected(uint32_t column) const {
  if (holds_sqlite_floats(column)) {
    return fmt::format(
        "CASE WHEN typeof({0}) = 'real' AND CAST(CAST({0} AS TEXT) AS REAL) <> {0} THEN printf('%!.17g', {0}) "
        "ELSE CAST({0} AS TEXT) END AS {0}",
        name_of(column));
  }
  const bool padded = product() == Product::postgresql && is_padded(column);
  return padded ? fmt::format("{0}::text AS {0}", name_of(column)) : name_of(column);
}

std::string DimensionTable::select_all() const {
  std::vector<std::string> columns;
  columns.reserve(table_->columns().size());
  for (uint32_t column = 0; column < table_->columns().size(); ++column) columns.push_back(selected(column));
  return fmt::format("SELECT {} FROM {}", fmt::join(columns, ", "), table_->sql());
}

std::string DimensionTable::order_by(const MergePlan& plan) const {
  std::vector<uint32_t> columns = key_of(plan);
  for (const Role role : {Role::from, Role::until, Role::surrogate}) {
    if (const std::optional<uint32_t> column = plan.column_of(role)) columns.push_back(*column);
  }
  for (uint32_t& column : columns) ++column;
  return fmt::format(" ORDER BY {}", fmt::join(columns, ", "));
}

std::unique_ptr<Reader> DimensionTable::read(const std::string& sql) const {
  return open_database_reader({.name = request_.name,
                               .database = source_.database,
                               .query = escape_placeholders(sql),
                               .dialect = source_.dialect},
                              job_, read_limits_);
}

std::unique_ptr<Reader> DimensionTable::read_all(const MergePlan& plan, bool in_order) const {
  return read(select_all() + (in_order ? order_by(plan) : ""));
}

std::unique_ptr<Reader> DimensionTable::read_summary(const MergePlan& plan) const {
  constexpr std::array kSurveyed{Role::from, Role::until, Role::changed_at, Role::current_flag, Role::inferred};
  std::vector<std::string> values;
  std::vector<std::string> groups;
  std::string unreserved;
  for (uint32_t column = 0; column < held_.size(); ++column) {
    const Role role = plan.columns[column].role;
    if (std::ranges::count(kSurveyed, role) != 0) {
      values.push_back(selected(column));
      groups.push_back(name_of(column));
    } else if (role == Role::surrogate) {
      values.push_back(fmt::format("MAX({}) AS {}", name_of(column), staged_name(column)));
      unreserved = fmt::format("WHERE {0} > 0 OR {0} IS NULL", name_of(column));
    } else {
      values.push_back(fmt::format("CAST(NULL AS CHAR) AS {}", staged_name(column)));
    }
  }
  return read(fmt::format("SELECT {0} FROM {1} {2} GROUP BY {3} ORDER BY {3}", fmt::join(values, ", "), table_->sql(),
                          unreserved, fmt::join(groups, ", ")));
}

bool DimensionTable::can_seek(const MergePlan& plan) const {
  const auto is_held_as_read = [&](uint32_t column) {
    const Kind kind = held_.types[column].kind;
    const Type& read = plan.schema.types[column];
    return comparable(kind, read.kind) && !read.pattern && kind != Kind::floating && kind != Kind::ip;
  };
  const std::optional<uint32_t> surrogate = plan.column_of(Role::surrogate);
  if (!std::ranges::all_of(key_of(plan), is_held_as_read) || (surrogate && !is_held_as_read(*surrogate))) return false;
  std::vector<std::string> tests;
  for (const uint32_t column : key_of(plan)) {
    if (held_.types[column].kind != Kind::text || holds_uuids(column)) continue;
    if (table_->columns()[column].declared.find("binary") != std::string::npos) continue;
    tests.push_back(fmt::format(fmt::runtime(odd_text_test(product())), name_of(column)));
  }
  return tests.empty() ||
         rows_of(fmt::format("SELECT 1 AS odd FROM {} WHERE {} LIMIT 1", table_->sql(), fmt::join(tests, " OR ")))
             .empty();
}

std::unique_ptr<Sink> DimensionTable::stage_keys(const MergePlan& plan) const {
  const std::vector<uint32_t> key = key_of(plan);
  return stage(kStagedKeys, plan, key, key.size());
}

std::unique_ptr<Reader> DimensionTable::read_keyed(const MergePlan& plan, bool in_order) const {
  if (product() == Product::postgresql) run(fmt::format("ANALYZE {}", kStagedKeys));
  std::vector<std::string> names;
  for (const uint32_t column : key_of(plan)) names.push_back(name_of(column));
  return read(fmt::format("{0} WHERE ({1}) IN (SELECT {1} FROM {2}){3}", select_all(), fmt::join(names, ", "),
                          kStagedKeys, in_order ? order_by(plan) : ""));
}

void DimensionTable::drop_keys() const { drop(kStagedKeys); }

void DimensionTable::fit_to(const MergePlan& plan) {
  std::vector<TableColumn> added;
  for (size_t column = table_->columns().size(); column < plan.schema.size(); ++column) {
    const Role role = plan.columns[column].role;
    added.push_back(table_->column_for(plan.schema.names[column], type_to_hold(plan.schema.types[column], role),
                                       role == Role::key || role == Role::surrogate));
  }
  if (added.empty()) return;
  if (exists()) {
    for (const TableColumn& column : added) {
      const std::string sql = fmt::format("ALTER TABLE {} ADD COLUMN {} {} NULL", table_->sql(),
                                          quote_sql_name(column.name, product()), column.declared);
      write_limits_.transactions->execute(request_.name, source_.database, escape_placeholders(sql), job_);
    }
  } else {
    std::vector<std::string> primary;
    if (const auto surrogate = plan.column_of(Role::surrogate)) primary.push_back(added[*surrogate].name);
    std::vector<std::string> indexed;
    for (const uint32_t column : key_of(plan)) indexed.push_back(added[column].name);
    indexed.resize(std::min(indexed.size(), kMostIndexedColumns));
    transaction_.change([&](Connection& connection) { table_->create(connection, added, primary, indexed); });
  }
  transaction_.use([&](Connection& connection) { table_.emplace(connection, request_, source_.paths.front()); });
}

std::vector<uint32_t> DimensionTable::identity(const MergePlan& plan) {
  std::vector<uint32_t> columns = key_of(plan);
  if (const std::optional<uint32_t> surrogate = plan.column_of(Role::surrogate)) {
    columns.push_back(*surrogate);
  } else {
    columns.insert(columns.end(), {plan.column_of(Role::from).value(), plan.column_of(Role::until).value()});
  }
  return columns;
}

std::unique_ptr<Sink> DimensionTable::stage_edits(const MergePlan& plan, std::span<const uint32_t> columns) const {
  std::vector<uint32_t> all = identity(plan);
  all.insert(all.begin(), columns.begin(), columns.end());
  return stage(kStagedEdits, plan, all, columns.size());
}

void DimensionTable::update(const MergePlan& plan, std::span<const uint32_t> columns, uint64_t count) const {
  const bool mysql = product() == Product::mysql;
  std::vector<std::string> tests;
  size_t place = columns.size();
  for (const uint32_t column : identity(plan)) {
    std::string_view test = "(t.{0} = s.{1} OR (t.{0} IS NULL AND s.{1} IS NULL))";
    if (plan.columns[column].role == Role::key) {
      // A collation may take other keys for this one.
      const bool is_text = held_.types[column].kind == Kind::text;
      test = !is_text                       ? "t.{0} = s.{1}"
             : mysql                        ? "t.{0} = s.{1} AND CAST(t.{0} AS BINARY) = CAST(s.{1} AS BINARY)"
             : product() == Product::sqlite ? "t.{0} = s.{1} AND t.{0} = s.{1} COLLATE BINARY"
                                            : "t.{0} = s.{1} AND t.{0}::text = s.{1}::text COLLATE \"C\"";
    }
    tests.push_back(fmt::format(fmt::runtime(test), name_of(column), staged_name(place++)));
  }
  std::vector<std::string> assignments;
  for (const uint32_t column : columns) {
    assignments.push_back(fmt::format("{0}{1} = s.{1}", mysql ? "t." : "", name_of(column)));
  }
  const std::string same_row = fmt::to_string(fmt::join(tests, " AND "));
  const std::string set = fmt::to_string(fmt::join(assignments, ", "));
  const std::string joined = fmt::format("{} AS t JOIN {} AS s ON {}", table_->sql(), kStagedEdits, same_row);

  if (product() == Product::postgresql) run(fmt::format("ANALYZE {}", kStagedEdits));
  if (const std::string found = rows_of("SELECT COUNT(*) AS n FROM " + joined)[0][0]; std::stoull(found) != count) {
    throw DataError(fmt::format(
        "{}: {} versions are to be edited, and {} rows have their keys and {}. Give each row its own number in a "
        "--surrogate column, and let nothing else write to the table during a merge.",
        request_.name, count, found, plan.column_of(Role::surrogate) ? "surrogates" : "bounds"));
  }
  run(mysql ? fmt::format("UPDATE {} SET {}", joined, set)
            : fmt::format("UPDATE {} AS t SET {} FROM {} AS s WHERE {}", table_->sql(), set, kStagedEdits, same_row));
  drop(kStagedEdits);
}

std::unique_ptr<Sink> DimensionTable::append(const MergePlan& plan, std::span<const uint32_t> columns) const {
  Schema schema;
  for (const uint32_t column : columns) {
    schema.names.push_back(table_->columns()[column].name);
    schema.types.push_back(plan.schema.types[column]);
  }
  std::optional<TableLoad> load;
  OutputSpec output;
  output.table = source_.paths.front();
  output.mode = WriteMode::append;
  transaction_.use([&](Connection& connection) { load.emplace(connection, request_, output, Job(), schema); });
  return open_database_sink(std::move(load).value(), schema, write_limits_);
}

std::unique_ptr<Sink> DimensionTable::stage(std::string_view name, const MergePlan& plan,
                                            std::span<const uint32_t> columns, size_t named) const {
  Schema schema;
  std::vector<TableColumn> models;
  std::vector<std::string> values;
  for (const uint32_t column : columns) {
    models.push_back(table_->columns()[column]);
    schema.names.push_back(values.size() < named ? models.back().name : staged_name(values.size()));
    schema.types.push_back(plan.schema.types[column]);
    values.push_back(fmt::format("{} AS {}", name_of(column), quote_sql_name(schema.names.back(), product())));
  }
  run(fmt::format("CREATE TEMPORARY TABLE {} AS SELECT {} FROM {} LIMIT 0", name, fmt::join(values, ", "),
                  table_->sql()));
  return open_database_sink(TableLoad(request_, *table_, std::string(name), schema.names, std::move(models)), schema,
                            write_limits_);
}

void DimensionTable::drop(std::string_view staged) const {
  run(fmt::format("DROP {} TABLE {}", product() == Product::mysql ? "TEMPORARY" : "", staged));
}

void DimensionTable::run(const std::string& sql) const {
  transaction_.use([&](Connection& connection) { connection.run(request_.with(sql)); });
}

std::vector<std::vector<std::string>> DimensionTable::rows_of(const std::string& sql) const {
  std::vector<std::vector<std::string>> rows;
  transaction_.use([&](Connection& connection) { rows = ask(connection, request_.with(sql)); });
  return rows;
}

}  // namespace tenon
