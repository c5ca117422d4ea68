#include "storage/formats/database/table_load.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>

#include "core/base/names.hpp"
#include "storage/formats/database/sql_text.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

std::string new_staging_name() {
  static std::atomic<uint64_t> count = 0;
  return fmt::format("tenon_upsert_{}", ++count);
}

bool is_among(const std::string& name, const std::vector<std::string>& names) {
  return std::ranges::find(names, name) != names.end();
}

}  // namespace

TableLoad::TableLoad(Connection& connection, Request request, const OutputSpec& output, const Job& job,
                     const Schema& schema)
    : request_(std::move(request)),
      table_(connection, request_, output.table),
      mode_(output.mode),
      staging_(mode_ == WriteMode::upsert ? new_staging_name() : "") {
  std::vector<size_t> key;
  for (const std::string& name : output.key) {
    const std::optional<size_t> column = find_name(name, schema.names);
    if (!column) {
      throw JobError(fmt::format("{} has no column {} for its `key`. {}", request_.name, quote(name),
                                 suggest(name, schema.names)));
    }
    key.push_back(*column);
  }
  const bool exists = !table_.columns().empty();
  if (exists) {
    match_columns(schema);
  } else if (output.create) {
    names_ = schema.names;
    for (size_t column = 0; column < schema.size(); ++column) {
      columns_.push_back(table_.column_for(names_[column], schema.types[column], std::ranges::count(key, column) != 0));
    }
  } else {
    throw JobError(
        fmt::format("{}: the database has no table {} that this user can see. Mend `table`, or set "
                    "create = true.",
                    request_.name, table_.sql()));
  }
  for (const size_t column : key) key_.push_back(names_[column]);

  if (output.replace_where.empty()) return;
  replace_where_.emplace(request_).set_sql(output.replace_where, job, "the `replace_where` of " + request_.name);
  const Request trial = narrowed("SELECT 1 FROM");
  if (split_statements(trial.sql([](size_t /*param*/) { return "?"; }), table_.product()).size() != 1) {
    throw JobError(fmt::format("the `replace_where` of {} must be one condition, with no semicolon.", request_.name));
  }
  if (exists) static_cast<void>(connection.prepare(trial));
}

TableLoad::TableLoad(Request request, DatabaseTable table, std::string temporary, std::vector<std::string> names,
                     std::vector<TableColumn> columns)
    : request_(std::move(request)),
      table_(std::move(table)),
      mode_(WriteMode::append),
      columns_(std::move(columns)),
      names_(std::move(names)),
      staging_(std::move(temporary)) {}

void TableLoad::match_columns(const Schema& schema) {
  const auto refuse = [&](const std::string& problem) {
    throw JobError(fmt::format("{}: table {} {}", request_.name, table_.sql(), problem));
  };
  std::vector<std::string> all;
  for (const TableColumn& column : table_.columns()) all.push_back(column.name);
  for (const std::string& name : schema.names) {
    const std::optional<size_t> found = find_name(name, all);
    if (!found) {
      refuse(fmt::format("has no column {}. In `columns`, leave it out or rename it with `as`. {}", quote(name),
                         suggest(name, all)));
      continue;
    }
    const TableColumn& column = table_.columns()[*found];
    if (is_among(column.name, names_)) {
      refuse(fmt::format("would get two columns as {}. Leave one out of `columns`.", quote(column.name)));
    }
    if (!column.writable) {
      refuse(
          fmt::format("generates its column {}, or this user may not insert into it. Leave it out of `columns`, or "
                      "grant INSERT.",
                      quote(column.name)));
    }
    columns_.push_back(column);
    names_.push_back(column.name);
  }
  for (const TableColumn& column : table_.columns()) {
    // An upsert may only update.
    if (mode_ == WriteMode::upsert || !column.not_null || column.has_default || is_among(column.name, names_)) continue;
    refuse(fmt::format("needs its column {}, which is NOT NULL and has no default. Add it to `columns`.",
                       quote(column.name)));
  }
}

bool TableLoad::is_key(size_t column) const { return is_among(names_[column], key_); }

void TableLoad::make_ready(Connection& connection) const {
  if (table_.columns().empty()) table_.create(connection, columns_, key_);
  if (mode_ != WriteMode::append) table_.take_turn(connection);
  if (mode_ == WriteMode::replace) connection.run(narrowed("DELETE FROM"));
}

uint64_t TableLoad::count_replaceable(Connection& connection) const {
  return replace_where_ ? std::stoull(ask(connection, narrowed("SELECT COUNT(*) AS n FROM")).front().front()) : 0;
}

std::unique_ptr<Loader> TableLoad::begin(Connection& connection, std::vector<Binding> bindings) const {
  const std::string list = table_.list(names_);
  if (mode_ == WriteMode::upsert) {
    connection.run(request_.with(fmt::format("CREATE TEMPORARY TABLE {} {} AS SELECT {} FROM {} LIMIT 0", staging_,
                                             table_.product() == Product::mysql ? "(tenon_order SERIAL)" : "", list,
                                             table_.sql())));
  }
  const std::string& target = staging_.empty() ? table_.sql() : staging_;
  return connection.load(request_, {fmt::format("{} ({})", target, list), std::move(bindings)});
}

void TableLoad::end(Connection& connection, uint64_t rows, uint64_t replaceable_before) const {
  if (mode_ == WriteMode::upsert) upsert(connection);
  if (!replace_where_) return;
  const uint64_t inside = count_replaceable(connection) - replaceable_before;
  if (inside >= rows) return;
  throw DataError(fmt::format(
      "{}: `replace_where` is not true of {} of its {} rows, so running the job again would add those twice. Leave "
      "them out with `where`, widen `replace_where`, or use mode = \"upsert\".",
      request_.name, rows - inside, rows));
}

/// `sql`, and then the rows of the table that are replaced.
Request TableLoad::narrowed(std::string_view sql) const {
  if (!replace_where_) return request_.with(fmt::format("{} {}", sql, table_.sql()));
  Request request = *replace_where_;
  request.pieces.front().insert(0, fmt::format("{} {} WHERE ", sql, table_.sql()));
  return request;
}

void TableLoad::refuse_repeated_key(Connection& connection) const {
  const auto repeated = ask(
      connection, request_.with(fmt::format("SELECT {0} FROM {1} GROUP BY {0} HAVING COUNT(*) > 1 ORDER BY {0} LIMIT 1",
                                            table_.list(key_), staging_)));
  if (repeated.empty()) return;
  std::vector<std::string> parts;
  parts.reserve(key_.size());
  for (size_t part = 0; part < key_.size(); ++part) {
    parts.push_back(fmt::format("{} = {}", key_[part], quote(repeated.front()[part])));
  }
  throw DataError(fmt::format(
      "{} has several rows with the key {}, and the table can keep only one. Add to `key`, or keep the first by giving "
      "`distinct` the same columns.",
      request_.name, fmt::join(parts, ", ")));
}

void TableLoad::upsert(Connection& connection) const {
  const bool postgresql = table_.product() == Product::postgresql;
  const bool mysql = table_.product() == Product::mysql;
  const auto run = [&](const std::string& sql) { connection.run(request_.with(sql)); };
  std::string same_key;
  std::string set;
  for (size_t column = 0; column < names_.size(); ++column) {
    const std::string equality = fmt::format("{0} = s.{0}", quote_sql_name(names_[column], table_.product()));
    if (is_key(column)) {
      same_key += fmt::format("{}t.{}", same_key.empty() ? "" : " AND ", equality);
    } else {
      set += fmt::format("{}{}{}", set.empty() ? "" : ", ", mysql ? "t." : "", equality);
    }
  }

  if (postgresql) run("ANALYZE " + staging_);
  refuse_repeated_key(connection);
  if (!set.empty()) {
    run(mysql ? fmt::format("UPDATE {} AS t JOIN {} AS s ON {} SET {}", table_.sql(), staging_, same_key, set)
              : fmt::format("UPDATE {} AS t SET {} FROM {} AS s WHERE {}", table_.sql(), set, staging_, same_key));
  }
  // In the output's order, so that a counter gives the same numbers on every run. For NOT EXISTS, SQLite would scan
  // a table with no index once for each row.
  const char* const order = postgresql ? "ctid" : mysql ? "tenon_order" : "_rowid_";
  run(fmt::format(
      "INSERT INTO {0} ({1}) {2} SELECT {3} FROM {4} AS s LEFT JOIN {0} AS t ON {5} "
      "WHERE t.{6} IS NULL ORDER BY s.{7}",
      table_.sql(), table_.list(names_), postgresql ? "OVERRIDING SYSTEM VALUE" : "", table_.list(names_, "s."),
      staging_, same_key, quote_sql_name(key_.front(), table_.product()), order));
  run(fmt::format("DROP {} TABLE {}", mysql ? "TEMPORARY" : "", staging_));
}

}  // namespace tenon
