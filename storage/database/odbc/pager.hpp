#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "storage/database/odbc/session.hpp"

namespace tenon::odbc {

/// The most of a result that a driver is given to hold.
[[nodiscard]] inline size_t page_bytes(const ReadLimits& limits) { return limits.memory_cap / 32; }

/// Divides the result of a MySQL or MariaDB query into pages, for a driver that cannot stream.
///
/// The query runs once, into a temporary table that numbers its rows, so no row is lost or repeated between pages as
/// it could be with OFFSET. Where the user may not make one, a result that fits in a page is read directly.
class Pager {
 public:
  Pager(const Session& session, std::string sql, const std::vector<ResultColumn>& columns);

  /// An executed statement with the next rows, or null after the last.
  [[nodiscard]] std::unique_ptr<Statement> next_page();

 private:
  const Session& session_;
  std::string sql_;
  std::string column_list_;
  bool direct_ = false;
  uint64_t next_row_ = 1;
  uint64_t last_row_ = 1;
  uint64_t page_rows_ = 1;
};

}  // namespace tenon::odbc
