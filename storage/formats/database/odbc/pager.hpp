#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "storage/formats/database/odbc/session.hpp"

namespace tenon::odbc {

/// The most of a result that a driver is given to hold.
[[nodiscard]] inline size_t page_bytes(const ReadLimits& limits) { return limits.memory_cap / 32; }

/// Runs a query, and divides its result into pages, for a driver that cannot stream.
class Pager {
 public:
  virtual ~Pager() = default;

  /// An executed statement with the next rows, or null after the last.
  [[nodiscard]] virtual std::unique_ptr<Statement> next_page() = 0;
};

/// For MySQL and MariaDB. The query runs once, into a temporary table that numbers its rows, so no row is lost or
/// repeated between pages as it could be with OFFSET. Where the user may not make one, a result that fits in a page is
/// read directly.
[[nodiscard]] std::unique_ptr<Pager> page_by_table(const Session& session, const Request& request, std::string sql,
                                                   const std::vector<ResultColumn>& columns);

/// For PostgreSQL. Returns null, having run nothing, for a statement that can have no cursor, such as SHOW.
///
/// psqlODBC's own cursor would not do: it is used only where the very first word is SELECT or WITH, its fetches cannot
/// be cancelled, and the driver puts a real day in place of one such as `infinity`.
[[nodiscard]] std::unique_ptr<Pager> page_by_cursor(const Session& session, const Request& request,
                                                    std::string_view sql, const std::vector<ResultColumn>& columns);

}  // namespace tenon::odbc
