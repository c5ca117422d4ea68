#include "storage/formats/database/odbc/pager.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/ascii.hpp"
#include "storage/formats/database/sql_text.hpp"
#include "tenon/error.hpp"

namespace tenon::odbc {
namespace {

// What the client library adds to each row and value that it holds, which also covers a number or a time.
constexpr size_t kRowOverhead = 48;
constexpr size_t kValueOverhead = 24;

/// SQL for the bytes that a row takes in the client.
std::string row_bytes_sql(const std::vector<ResultColumn>& columns) {
  std::string sum = std::to_string(kRowOverhead + kValueOverhead * columns.size());
  for (const ResultColumn& column : columns) {
    if (column.type.kind != Kind::text) continue;
    std::string value = quote_sql_name(column.name, Product::mysql);
    if (column.encoding != ValueEncoding::binary) value = fmt::format("CONVERT({} USING utf8mb4)", value);
    sum += fmt::format(" + COALESCE(OCTET_LENGTH({}), 0)", value);
  }
  return sum;
}

/// The numbers in the one row of an executed statement, with 0 for null.
template <SQLUSMALLINT kCount>
std::array<uint64_t, kCount> read_numbers(Statement& statement) {
  std::array<uint64_t, kCount> numbers{};
  if (!statement.next_row()) return numbers;
  for (SQLUSMALLINT column = 0; column < kCount; ++column) {
    SQLLEN size = 0;
    statement.check(SQLGetData(statement.get(), column + 1, SQL_C_UBIGINT, &numbers[column], 0, &size));
  }
  return numbers;
}

class TablePager final : public Pager {
 public:
  TablePager(const Session& session, const Request& request, std::string sql, const std::vector<ResultColumn>& columns);
  [[nodiscard]] std::unique_ptr<Statement> next_page() override;

 private:
  const Session& session_;
  const Request& request_;
  std::string sql_;
  std::string column_list_;
  bool direct_ = false;
  uint64_t next_row_ = 1;
  uint64_t last_row_ = 1;
  uint64_t page_rows_ = 1;
};

TablePager::TablePager(const Session& session, const Request& request, std::string sql,
                       const std::vector<ResultColumn>& columns)
    : session_(session), request_(request), sql_(std::move(sql)) {
  sql_.erase(sql_.find_last_not_of("; \t\r\n") + 1);
  const size_t most_bytes = page_bytes(request.limits);
  try {
    Statement(session, request, "CREATE TEMPORARY TABLE tenon_rows (tenon_row SERIAL PRIMARY KEY) AS " + sql_)
        .execute_with_params();
  } catch (const JobError& error) {
    Statement measure(session, request, fmt::format("SELECT SUM({}) FROM ({}\n) AS q", row_bytes_sql(columns), sql_));
    measure.execute_with_params();
    direct_ = read_numbers<1>(measure).front() <= most_bytes;
    if (direct_) return;
    throw JobError(fmt::format(
        "{}\nBefore 3.2.7, MariaDB's ODBC driver holds a whole result in memory, so a large one goes through a "
        "temporary "
        "table. Set DATABASE and grant CREATE TEMPORARY TABLES on it, use a newer driver, or raise --memory.",
        error.what()));
  }
  Statement measure(session, request,
                    fmt::format("SELECT MAX(tenon_row), MAX({}) FROM tenon_rows", row_bytes_sql(columns)));
  measure.execute();
  const auto [last_row, longest] = read_numbers<2>(measure);
  if (longest > most_bytes) request.check_row_bytes(longest);
  last_row_ = last_row;
  page_rows_ = std::max<uint64_t>(most_bytes / std::max<uint64_t>(longest, 1), 1);
  for (const ResultColumn& column : columns)
    column_list_ += (column_list_.empty() ? "" : ", ") + quote_sql_name(column.name, Product::mysql);
}

std::unique_ptr<Statement> TablePager::next_page() {
  if (next_row_ > last_row_) {
    if (!direct_) Statement(session_, request_).run("DROP TEMPORARY TABLE tenon_rows");
    return nullptr;
  }
  const uint64_t first = std::exchange(next_row_, next_row_ + page_rows_);
  if (direct_) {
    auto whole = std::make_unique<Statement>(session_, request_, sql_);
    whole->execute_with_params();
    return whole;
  }
  auto page = std::make_unique<Statement>(
      session_, request_,
      fmt::format("SELECT {} FROM tenon_rows WHERE tenon_row >= {} AND tenon_row < {} ORDER BY tenon_row", column_list_,
                  first, next_row_));
  page->execute();
  return page;
}

class CursorPager final : public Pager {
 public:
  CursorPager(const Session& session, const Request& request, std::string_view sql,
              const std::vector<ResultColumn>& columns)
      : session_(session), request_(request) {
    std::vector<std::string> names;
    std::vector<std::string> values;
    for (const ResultColumn& column : columns) {
      const Kind kind = column.type.kind;
      names.push_back(fmt::format("c{}", names.size()));
      // The driver passes text on as it is. A decimal may be money, which has the server's locale.
      values.push_back(names.back() + (is_time(kind) ? "::text" : kind == Kind::decimal ? "::numeric" : ""));
    }
    Statement(session, request,
              fmt::format("DECLARE tenon_rows NO SCROLL CURSOR FOR SELECT {} FROM ({}\n) AS q({})",
                          fmt::join(values, ", "), sql, fmt::join(names, ", ")))
        .execute_with_params();
  }

  [[nodiscard]] std::unique_ptr<Statement> next_page() override {
    auto page = std::make_unique<Statement>(session_, request_);
    page->run("FETCH 256 FROM tenon_rows");
    SQLLEN rows = 0;
    page->check(SQLRowCount(page->get(), &rows));
    if (rows != 0) return page;
    Statement(session_, request_).run("CLOSE tenon_rows");
    return nullptr;
  }

 private:
  const Session& session_;
  const Request& request_;
};

}  // namespace

std::unique_ptr<Pager> page_by_table(const Session& session, const Request& request, std::string sql,
                                     const std::vector<ResultColumn>& columns) {
  return std::make_unique<TablePager>(session, request, std::move(sql), columns);
}

std::unique_ptr<Pager> page_by_cursor(const Session& session, const Request& request, std::string_view sql,
                                      const std::vector<ResultColumn>& columns) {
  constexpr std::array<std::string_view, 4> kOthers{"show", "explain", "call", "{"};
  const std::vector<SqlStatement> statements = split_statements(sql, Product::postgresql);
  if (statements.size() == 1) sql = statements.front().text;
  const auto begins = [&](std::string_view word) {
    return ascii::equal_ignoring_case(sql.substr(0, word.size()), word);
  };
  if (std::ranges::any_of(kOthers, begins)) return nullptr;
  return std::make_unique<CursorPager>(session, request, sql, columns);
}

}  // namespace tenon::odbc
