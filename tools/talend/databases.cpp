#include "tools/talend/databases.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/base/names.hpp"
#include "core/expr/expression.hpp"
#include "tenon/error.hpp"
#include "tools/talend/address.hpp"
#include "tools/talend/settings.hpp"
#include "tools/talend/sql.hpp"

namespace tenon::talend {
namespace {

constexpr const char* kNoQuery = "untranslated";  // no server takes it for SQL

/// Turns the tests by which a lookup is reloaded for each row into one query for many rows. Throws JobError.
void ask_for_keys(Settings& settings, const Table& table, Sql& sql, Input& input) {
  std::vector<std::string> names;
  for (const NamedTerm& column : input.columns) names.push_back(column.read_as);
  for (const auto& global : table.globals) {
    sql.ask_for_keys(settings.constant(global.first, "QUERY"), [&](const std::string& column) {
      const std::optional<size_t> found = find_name(column, names);
      if (!found) throw JobError(fmt::format("it is reloaded by {}, so it must also select that", quote(column)));
      const std::string& name = input.columns[*found].name;
      const auto field = std::ranges::find(table.fields, name, &Field::name);
      if (field == table.fields.end() || (!field->expression.empty() && field->expression != global.second)) {
        throw JobError(fmt::format("it is reloaded by one value of {}, and joined by another", quote(column)));
      }
      input.asked[name] = global.second;
      return names[*found];
    });
  }
}

/// In quotes, as Talend's own SQL has it. Throws JobError.
std::string table_name(Draft& draft, const Component& writer, const Server& server) {
  Settings settings(draft, writer);
  const auto in_quotes = [&](const std::vector<Piece>& pieces) {
    const std::string mark{server.quote};
    return mark + absl::StrReplaceAll(settings.with_placeholders(pieces), {{mark, mark + mark}}) + mark;
  };
  const std::vector<Piece> table = settings.pieces(writer.setting("TABLE"));
  if (table.empty()) throw JobError("it names no table");
  std::vector<Piece> schema =
      settings.pieces(writer.is_on("USE_ALTERNATE_SCHEMA") ? writer.setting("ALTERNATE_SCHEMA") : server.schema);
  std::erase_if(schema, [&](const Piece& piece) {
    return piece.sort == Piece::Sort::context && draft.context_value(piece.text).text == "";
  });
  return (schema.empty() ? "" : in_quotes(schema) + ".") + in_quotes(table);
}

/// A failure, and a CSV file for the rows, where tenon cannot write to the server.
bool falls_back(Draft& draft, const Component& writer, const Server& server, Delivery& rows) {
  if (server.writable) return false;
  rows.output.path = draft.path_param(rows.link.name);
  for (const NamedTerm& column : rows.columns) rows.output.columns.push_back(plain_entry(column));
  draft.fail(writer.name,
             fmt::format("tenon writes only to PostgreSQL, MySQL, MariaDB and SQLite; load the CSV file {} "
                         "with the database's own tool",
                         rows.output.path));
  draft.job.outputs.push_back(std::move(rows.output));
  return true;
}

std::string to_the_second(const std::string& time) {
  return fill(R"(timestamp(format({0}, "yyyy-MM-dd HH:mm:ss")))", {time});
}

/// Tenon refuses a time that its column would cut, so the job cuts it as the server did for Talend. Throws JobError.
std::string table_entry(const Delivery& rows, const Field& field, const Server& server) {
  NamedTerm column = rows.column(field.name);
  column.name = field.db_name;
  const Term& term = column.term;
  if (term.code != "null" && term.type == JavaType::date) {
    if (field.db_type == "DATE") return column_entry(fill("date({0})", {term.code}), column.name);
    if (server.whole_seconds && field.precision <= 0) return column_entry(to_the_second(term.code), column.name);
  }
  if (term.code != "null" && term.type == JavaType::decimal && field.precision > 0) {
    return column_entry(fill("round({0}, {1})", {term.code, std::to_string(*field.precision)}), column.name);
  }
  // A null has no type of its own, and a new table needs one.
  if (term.code == "null") return column_entry(tenon_type(term.type) + R"((""))", column.name);
  return plain_entry(column);
}

/// Whether the field options, where they are in use, give `option` to a column. Otherwise it is `usual`.
bool has_option(const Component& writer, const Field& field, const std::string& option, bool usual) {
  if (!writer.is_on("USE_FIELD_OPTIONS")) return usual;
  const Pairs options = writer.rows("FIELD_OPTIONS", "SCHEMA_COLUMN", option);
  return std::ranges::count(options, Pairs::value_type(field.name, "true")) != 0;
}

bool upserts(const Component& writer) {
  const std::string action = writer.setting("DATA_ACTION");
  return action == "INSERT_OR_UPDATE" || action == "UPDATE_OR_INSERT" || action == "REPLACE";
}

/// Throws JobError.
void choose_mode(Draft& draft, const Component& writer, const Link& link, OutputSpec& output) {
  const std::string on_table = writer.setting("TABLE_ACTION");
  const bool drops = on_table.starts_with("DROP");
  output.mode = drops || on_table == "CLEAR" || on_table == "TRUNCATE" ? WriteMode::replace : WriteMode::append;
  output.create = on_table.find("CREATE") != std::string::npos;
  if (output.create) draft.note(writer.name, "a missing table is made with tenon's types, and no key but an upsert's");
  if (drops) draft.note(writer.name, "a table that exists is emptied, and not dropped");
  if (writer.setting("DATA_ACTION") == "INSERT") return;
  if (!upserts(writer)) {
    throw JobError(fmt::format("tenon appends, replaces and upserts. For {}, load another table and add an sql step",
                               quote(writer.setting("DATA_ACTION"))));
  }
  const Fields key = upsert_key(draft.item, link);
  if (key.empty()) throw JobError("it updates rows, and no column is a key");
  for (const Field& field : written_schema(draft.item, link)) {
    const bool updates =
        std::ranges::count(key, field.name, &Field::name) != 0 || has_option(writer, field, "UPDATABLE", true);
    if (updates != has_option(writer, field, "INSERTABLE", true))
      throw JobError("an upsert updates just the columns that it inserts");
  }
  if (output.mode == WriteMode::replace) return;  // no row is there to update
  output.mode = WriteMode::upsert;
  for (const Field& field : key) output.key.push_back(field.db_name);
}

/// The flags of a merge that say when a version starts and ends. Gives the code for the time of a change. Throws
/// JobError.
std::string describe_versions(Draft& draft, const Component& writer, const Delivery& rows, StepOutline& step) {
  if (!writer.is_on("USE_L2")) throw JobError("a merge needs the columns of type 2; without them, use an upsert");
  step.merge["from"] = {writer.setting("L2_STARTDATE_FIELD")};
  step.merge["until"] = {writer.setting("L2_ENDDATE_FIELD")};
  if (writer.is_on("USE_L2_ACTIVE")) step.merge["current_flag"] = {writer.setting("L2_ACTIVE_FIELD")};
  if (writer.is_on("USE_L2_VERSION")) step.merge["version_column"] = {writer.setting("L2_VERSION_FIELD")};
  if (writer.setting("L2_ENDDATE_VALUE") == "FIXED_YEAR") {
    Settings settings(draft, writer);
    const std::string time = settings.constant(writer.setting("L2_ENDDATE_TIME_DETAILS"), "L2_ENDDATE_TIME_DETAILS");
    step.merge["open_end"] = {fmt::format(
        "{}-01-01 {}", settings.constant(writer.setting("L2_ENDDATE_FIXED_VALUE"), "L2_ENDDATE_FIXED_VALUE"),
        time.empty() ? "12:00:00" : time)};
  }
  if (writer.setting("L2_STARTDATE_VALUE") == "INPUT_FIELD") {
    return fill("timestamp({0})", {rows.column(writer.setting("L2_STARTDATE_INPUT_FIELD")).term.code});
  }
  return to_the_second(fill("to_local(now(), {0})", {"params." + draft.zone_param()}));
}

/// The flags of a merge that give each column its role. Gives the columns of the changes. Throws JobError.
std::vector<std::string> describe_columns(const Component& writer, StepOutline& step) {
  std::vector<std::string> columns;
  const auto add = [&](const std::string& flag, const std::vector<std::string>& names) {
    columns.insert(columns.end(), names.begin(), names.end());
    if (!flag.empty()) step.merge[flag].insert(step.merge[flag].end(), names.begin(), names.end());
  };
  add("key", writer.column("SOURCE_KEYS", "NAME"));
  if (writer.is_on("USE_L0")) add("keep", writer.column("L0_FIELDS", "NAME"));
  if (writer.is_on("USE_L1")) add("overwrite", writer.column("L1_FIELDS", "NAME"));
  add("", writer.column("L2_FIELDS", "NAME"));
  if (writer.is_on("USE_L3")) {
    for (const auto& [current, prior] : writer.rows("L3_FIELDS", "CURRENT_VALUE", "PREV_VALUE")) {
      add("overwrite", {current});
      step.merge["previous"].push_back(fmt::format("{}={}", current, prior));
    }
  }
  if (writer.is_on("ONLY_UPDATE_ACTIVE")) throw JobError("a merge overwrites type 1 columns in every version");
  if (const std::string creation = writer.setting("SK_CREATION");
      creation != "TABLE_MAX" && creation != "AUTO_INCREMENT") {
    throw JobError("a merge numbers new versions on from the table's greatest, and not by " + quote(creation));
  }
  step.merge["surrogate"] = {writer.setting("SURROGATE_KEY")};
  return columns;
}

}  // namespace

Input read_query(Draft& draft, const Component& reader, const Link& link) {
  Settings settings(draft, reader);
  std::vector<std::string> names;
  std::string repeated;
  for (const Field& field : link.fields) {
    const bool repeats = std::ranges::find(names, field.db_name) != names.end();
    if (repeats) repeated = field.db_name;
    names.push_back(repeats ? field.name : field.db_name);
  }
  Input input = plain_input(link.name, link.fields, names);
  input.source.query = kNoQuery;
  draft.attempt(settings.place("QUERY"), [&] {
    Sql sql(settings.pieces(reader.setting("QUERY")));
    if (names = sql.name_columns(link.fields); names.empty()) {
      draft.note(reader.name, "the query's columns are found by the schema's names; Talend took them by position");
    } else {
      input = plain_input(link.name, link.fields, names);
      input.source.query = kNoQuery;
    }
    for (const Table& table : draft.item.components[link.target].inputs) {
      if (table.name == link.name && table.reloads) ask_for_keys(settings, table, sql, input);
    }
    input.source.query = sql.bind(draft);
    if (names.empty() && !repeated.empty()) {
      throw JobError(fmt::format(
          "two of its columns are named {}; list them, and use AS to give each its name in `types`", quote(repeated)));
    }
  });
  input.source.database = server_of(draft, reader).address;
  trim_columns(reader, "TRIM_ALL_COLUMN", "TRIM_COLUMN", input);
  return input;
}

Fields upsert_key(const Item& item, const Link& link) {
  const Component& writer = item.components[link.target];
  Fields key = written_schema(item, link);
  std::erase_if(key, [&](const Field& field) {
    return !upserts(writer) || !has_option(writer, field, "UPDATE_KEY", field.is_key);
  });
  return key;
}

void write_table(Draft& draft, const Component& writer, Delivery rows) {
  const Server server = server_of(draft, writer);
  if (falls_back(draft, writer, server, rows)) return;
  Settings settings(draft, writer);
  settings.refuse("ON_DUPLICATE_KEY_UPDATE", "an upsert sets every column to the row's value");
  if (!writer.column("ADD_COLS", "NAME").empty()) draft.fail(settings.place("ADD_COLS"), "a value is never SQL");
  if (!writer.is_on("DIE_ON_ERROR"))
    draft.note(writer.name, "a row that the server refuses stops the run; Talend went on");
  OutputSpec& output = rows.output;
  output.database = server.address;
  for (const Field& field : written_schema(draft.item, rows.link)) {
    if (!has_option(writer, field, "INSERTABLE", true)) continue;
    draft.attempt(settings.place("column " + field.name),
                  [&] { output.columns.push_back(table_entry(rows, field, server)); });
  }
  draft.attempt(settings.place("TABLE"), [&] { output.table = table_name(draft, writer, server); });
  draft.attempt(settings.place("DATA_ACTION"), [&] { choose_mode(draft, writer, rows.link, output); });
  draft.job.outputs.push_back(std::move(output));
}

void write_dimension(Draft& draft, const Component& writer, Delivery rows) {
  constexpr const char* kTime = "time_of_change";
  constexpr const char* kOrder = "order_of_change";
  const Server server = server_of(draft, writer);
  if (falls_back(draft, writer, server, rows)) return;
  OutputSpec& output = rows.output;
  output.path = draft.temp_path(rows.link.name);
  StepOutline step{.name = writer.name,
                   .merge = {{"dimension_database", {server.address}},
                             {"changes", {output.path}},
                             {"at_column", {kTime}},
                             {"sequence", {kOrder}},
                             {"changed_at", {"none"}}}};
  if (writer.setting("TABLE_ACTION").starts_with("CREATE")) step.merge["create"] = {"true"};
  draft.attempt(writer.name, [&] {
    step.merge["dimension"] = {table_name(draft, writer, server)};
    output.columns = {column_entry(describe_versions(draft, writer, rows, step), kTime), column_entry("_seq", kOrder)};
    for (const std::string& name : describe_columns(writer, step)) {
      const NamedTerm& column = rows.column(name);
      output.columns.push_back(plain_entry(column));
      const std::string type = tenon_type(column.term.type);
      if (type != "text") step.merge["type"].push_back(fmt::format("{}={}", name, type));
    }
    draft.note(writer.name, "of several changes to a key at one time, only the last makes a version");
    draft.steps.push_back(step);
  });
  draft.job.outputs.push_back(std::move(output));
}

void run_statement(Draft& draft, const Component& statement) {
  Settings settings(draft, statement);
  settings.refuse("USE_PREPAREDSTATEMENT", "write a param in place of each ?");
  if (!statement.is_on("DIE_ON_ERROR"))
    draft.note(statement.name, "a statement that fails stops the run; Talend went on");
  StepOutline step{.name = draft.step, .database = server_of(draft, statement).address, .sql = kNoQuery};
  draft.attempt(settings.place("QUERY"),
                [&] { step.sql = Sql(settings.pieces(statement.setting("QUERY"))).bind(draft); });
  draft.steps.push_back(std::move(step));
}

}  // namespace tenon::talend
