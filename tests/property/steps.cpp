#include "tests/property/steps.hpp"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <utility>
#include <vector>

#include "core/job/job.hpp"
#include "tests/property/tables.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"

namespace tenon::test {
namespace {

std::string job_step(const std::string& name, const Job& job, const Folder& folder) {
  folder.write("step-" + name + ".toml", to_toml(job));
  return fmt::format("[[step]]\nname = '{0}'\njob = 'step-{0}.toml'\n", name);
}

/// Empty if there is none.
std::filesystem::path sqlite_driver() {
  for (const auto& entry : std::filesystem::directory_iterator("/usr/lib")) {
    std::error_code absent;
    if (auto driver = entry.path() / "odbc/libsqlite3odbc.so"; std::filesystem::exists(driver, absent)) return driver;
  }
  return {};
}

/// Whether a key or a range takes a column of `own` that has no type. A file's is read as what it is compared with, but
/// a table's stays text.
bool compares_untyped(const Job& job, const LookupSpec& own) {
  const auto lacks_type = [&](const char* column) { return type_of(own.source, column).empty(); };
  if (own.range && (lacks_type("lo") || lacks_type("hi"))) return true;
  return std::ranges::any_of(job.lookups, [&](const LookupSpec& lookup) {
    const bool takes_n = std::ranges::count(lookup.key, "n", &Pairs::value_type::first) != 0;
    const bool takes_t = &lookup != &own && (lookup.range || !lookup.prefix.empty());
    return (takes_n && lacks_type("n")) || (takes_t && lacks_type("t"));
  });
}

/// The tests of `${keys...}` that leave a lookup's result as it is. Of its columns, only `j` and `v` have one spelling
/// for each value.
std::vector<std::string> key_tests(const LookupSpec& lookup, const Table& table) {
  std::vector<std::string> tests;
  if (lookup.join == Join::right || lookup.join == Join::full || lookup.nulls_match ||
      lookup.compare == Compare::ignore_case || std::ranges::any_of(table.rows, &TableRow::malformed)) {
    return tests;
  }
  for (const auto& [column, probe] : lookup.key) {
    if (column == "j" || column == "v") tests.push_back(fmt::format("{0} IN (${{keys.{0}}})", column));
  }
  return tests;
}

std::string plain_csv(const Table& table) {
  std::string text = fmt::format("{}\n", fmt::join(table.columns, ","));
  for (const TableRow& row : table.rows) {
    for (const std::string& column : table.columns) text += row.cells.at(copy_of(column)) + ',';
    text.back() = '\n';
  }
  return text;
}

}  // namespace

std::string twice_as_steps(const Job& job, const Folder& folder) {
  return job_step(kJobStep, job, folder) + job_step("again", job, folder);
}

bool can_use_sqlite() {
  // The driver keeps allocations on any thread, which LeakSanitizer would report.
  static const bool kCan = !kSanitized && has_module("odbc") && !sqlite_driver().empty();
  return kCan;
}

std::string through_sqlite(Job job, const Scenario& scenario, const Prediction& expected, const Folder& folder) {
  const std::string database =
      fmt::format("odbc:DRIVER={};Database={}/tables.db", sqlite_driver().string(), folder.path().string());
  std::string tables;
  std::string loads;
  for (size_t index = 0; index < job.lookups.size(); ++index) {
    const SourceSpec& declared = scenario.job.lookups[index].source;
    const std::string& name = declared.name;
    const Table& table = scenario.tables.at(name);
    const std::vector<std::string> tests = key_tests(scenario.job.lookups[index], table);
    if (tests.empty() || compares_untyped(scenario.job, scenario.job.lookups[index])) continue;
    std::vector<std::string> columns = table.columns;
    for (std::string& column : columns) column += column == "v" ? " integer" : " text";
    tables += fmt::format("CREATE TABLE {} ({});", name, fmt::join(columns, ", "));
    folder.write(name + "-rows.csv", plain_csv(table));
    loads += job_step(name,
                      {.main = {.name = "m", .paths = {name + "-rows.csv"}},
                       .outputs = {{.name = "o", .database = database, .table = name, .mode = WriteMode::append}}},
                      folder);
    job.lookups[index].plan = Plan::automatic;
    job.lookups[index].source = {
        .name = name,
        .database = database,
        .query = fmt::format("SELECT * FROM {} WHERE {} ORDER BY rowid", name, fmt::join(tests, " AND ")),
        .types = declared.types,
        .where = declared.where,
        .computed = declared.computed};
  }

  std::string copies;
  for (size_t index = 0; index < job.outputs.size(); ++index) {
    OutputSpec& output = job.outputs[index];
    const std::string& file = expected.files[index];
    const std::vector<std::string> columns = absl::StrSplit(file.substr(0, file.find('\n')), ',');
    tables += fmt::format(R"(CREATE TABLE {} ("{}" text);)", output.name, fmt::join(columns, R"(" text, ")"));
    const std::string query = fmt::format("SELECT * FROM {} ORDER BY rowid", output.name);
    copies += job_step(output.name,
                       {.main = {.name = "m", .database = database, .query = query},
                        .outputs = {{.name = "o", .path = std::exchange(output.path, "")}}},
                       folder);
    output.database = database;
    output.table = output.name;
    output.mode = index % 2 == 0 ? WriteMode::append : WriteMode::replace;
  }
  return fmt::format("[[step]]\nname = 'tables'\ndatabase = '{}'\nsql = '{}'\n{}{}{}", database, tables, loads,
                     job_step(kJobStep, job, folder), copies);
}

}  // namespace tenon::test
