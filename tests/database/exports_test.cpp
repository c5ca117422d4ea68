#include <fmt/format.h>

#include "tests/database/server.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

// The text that each server exports is read right, and the server reads what tenon writes in the same dialect.

namespace tenon::test {
namespace {

/// Each value in hexadecimal, so that no quoting stands between the test and the table.
constexpr const char* kValues[] = {"434f52505c616e6e", "610962", "6f6e650d0a74776f", "3522206e61696c2c", "5c4e",
                                   "656e645c",         "080c0b", "2271220a",         "656e640d"};
constexpr std::string_view kAsCsv =
    "id,v\n0,\n1,CORP\\ann\n2,a\tb\n3,\"one\r\ntwo\"\n4,\"5\"\" "
    "nail,\"\n5,\\N\n6,end\\\n7,\b\f\v\n8,\"\"\"q\"\"\n\"\n9,\"end\r\"\n";

void fill(const Server& server, std::string_view from_hex) {
  std::string sql =
      "CREATE TABLE t (id int, v text); CREATE TABLE back (id int, v text); INSERT INTO t VALUES (0, NULL)";
  int id = 0;
  for (const char* const value : kValues)
    sql += fmt::format(", ({}, {})", ++id, fmt::format(fmt::runtime(from_hex), value));
  server.run(sql + ";");
}

/// Reads `file`, and writes it again as `again.txt`.
void check_read(const Folder& folder, std::string_view file, std::string_view dialect) {
  folder.write("job.toml",
               fmt::format("[main]\npath = '{0}'\nheader = false\nnames = ['id', 'v']\nescape = '\\'\n{1}\n"
                           "[[output]]\nname = 'csv'\npath = '-'\n"
                           "[[output]]\nname = 'again'\npath = 'again.txt'\nheader = false\nescape = '\\'\n{1}\n",
                           file, dialect));
  const Outcome outcome = shell(folder, "tenon run job.toml -q");
  INFO(outcome.err);
  CHECK(outcome.out == kAsCsv);
}

std::string query(const Server& server, std::string_view sql) {
  server.folder().write("query.sql", sql);
  return shell(server.folder(), server.client() + " < query.sql").out;
}

constexpr std::string_view kText = "delimiter = 'tab'\nquote = false";

TEST_CASE("PostgreSQL's exports", "[database]") {
  const Server server(Server::Product::postgresql);
  fill(server, "convert_from(decode('{}', 'hex'), 'UTF8')");
  for (const auto& [options, dialect] :
       {std::pair<std::string_view, std::string_view>{"FORMAT text", kText}, {R"(FORMAT csv, ESCAPE '\')", ""}}) {
    server.folder().write("dump.txt",
                          query(server, fmt::format("COPY (SELECT * FROM t ORDER BY id) TO STDOUT ({});", options)));
    check_read(server.folder(), "dump.txt", dialect);
    server.run(fmt::format("TRUNCATE back;\n\\copy back FROM 'again.txt' ({})\n", options));
    CHECK(query(server, "SELECT count(*) FROM (TABLE t INTERSECT TABLE back) same;") == "10\n");
  }
}

TEST_CASE("MySQL's exports", "[database]") {
  const Server server(Server::Product::mysql);
  fill(server, "unhex('{}')");
  int number = 0;
  for (const auto& [options, dialect] :
       {std::pair<std::string_view, std::string_view>{"", kText},
        {"FIELDS TERMINATED BY ','", "quote = false"},
        {R"(FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"')", R"(null = '\N')"},
        {R"(FIELDS ENCLOSED BY '"' LINES TERMINATED BY '\r\n')", "delimiter = 'tab'\nquote = '\"'\nnull = '\\N'"}}) {
    const std::string file = fmt::format("dump{}.txt", ++number);
    const std::string folder = server.folder().path();
    server.run(fmt::format("SELECT * FROM t ORDER BY id INTO OUTFILE '{}/{}' {};", folder, file, options));
    check_read(server.folder(), file, dialect);
    server.run(fmt::format("TRUNCATE back; LOAD DATA INFILE '{}/again.txt' INTO TABLE back {};", folder,
                           options.substr(0, options.find("LINES"))));
    CHECK(query(server, "SELECT count(*) FROM t JOIN back ON t.id = back.id AND hex(t.v) <=> hex(back.v);") == "10\n");
  }
}

}  // namespace
}  // namespace tenon::test
