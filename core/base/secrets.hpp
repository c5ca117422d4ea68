#pragma once

#include <string>
#include <string_view>

// What is kept out of messages, ledgers and reports. To hide something harmless costs little, so each test errs that
// way.

namespace tenon {

/// Whether a param or a variable of the environment may hold a password, a key or a database's address.
[[nodiscard]] bool looks_secret(std::string_view name, std::string_view value);

/// As `quote`, for text that was given in the wrong place. What looks like an address is described, and not shown.
[[nodiscard]] std::string quote_unless_secret(std::string_view text);

}  // namespace tenon
