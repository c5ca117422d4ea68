#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tenon {

/// One of the names between the dots of `dwh."Fact Sales"`.
struct NamePart {
  std::string text;  ///< Without its quotes.
  bool quoted = false;
};

/// Reads a table's name as SQL spells it: a name, or a schema and a name, each bare or in double quotes or backticks.
/// Throws JobError for anything else, so no SQL can pass for a name.
[[nodiscard]] std::vector<NamePart> parse_table_name(std::string_view spelling);

}  // namespace tenon
