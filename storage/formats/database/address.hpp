#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace tenon {

/// Where a database is, and how to log in.
struct Address {
  bool odbc = false;
  std::string text;                    ///< A URI for libpq, or a connection string for ODBC. Never to be shown.
  std::vector<std::string> passwords;  ///< As `text` spells them. A request adds its own secret params.

  /// A driver's message with its passwords taken out.
  [[nodiscard]] std::string redact(std::string message) const;
};

/// Reads a `database` setting. A placeholder that begins the URI or connection string is taken as it stands. Any other
/// is escaped, so it stays one value whatever it holds. Throws JobError, which never quotes the setting.
[[nodiscard]] Address read_address(std::string_view setting,
                                   const std::function<std::string(const std::string& name)>& value_of);

}  // namespace tenon
