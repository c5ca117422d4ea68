#pragma once

#include <functional>
#include <string>
#include <string_view>

// Values that hold other values. Text that is not well formed is passed on, for the server to refuse.

namespace tenon {

/// Copies one of PostgreSQL's arrays or ranges, and replaces each member that is not null by what `spell` gives for it.
[[nodiscard]] std::string respell_members(std::string_view text, bool is_array,
                                          const std::function<std::string_view(std::string_view)>& spell);

/// Calls `visit` with each number in `json`.
void for_each_json_number(std::string_view json, const std::function<void(std::string_view)>& visit);

}  // namespace tenon
