#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "storage/formats/database/connection.hpp"

namespace tenon {

/// Removes and returns the start of `text`, up to the first of `stops`.
inline std::string_view take_until(std::string_view& text, std::string_view stops) {
  const std::string_view taken = text.substr(0, text.find_first_of(stops));
  text.remove_prefix(taken.size());
  return taken;
}

/// One statement, without the blanks, comments and semicolon around it.
struct SqlStatement {
  std::string_view text;
  std::vector<std::string> first_words;  ///< Up to four, in lower case.
};

/// Cuts SQL at the semicolons that lie outside quotes, comments, parentheses and the body of a trigger or a routine.
/// It is only a guide: each statement is still sent by itself, with its params bound.
[[nodiscard]] std::vector<SqlStatement> split_statements(std::string_view sql, Product product);

/// `name` in quotes, so that SQL takes it for a name whatever it holds.
[[nodiscard]] std::string quote_sql_name(std::string_view name, Product product);

}  // namespace tenon
