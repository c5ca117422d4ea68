#pragma once

#include <string>
#include <string_view>

#include "tools/talend/draft.hpp"

namespace tenon::talend {

/// The database that a component uses.
struct Server {
  std::string address;         ///< With params for its parts, and an environment variable for the password.
  std::string schema;          ///< Java.
  char quote = '"';            ///< What encloses a name.
  bool writable = false;       ///< Whether tenon writes tables of its kind.
  bool whole_seconds = false;  ///< Whether its times have no fraction unless their column asks for one.
};

/// Components that log in alike get the same address, and so share a transaction. A fault is recorded.
[[nodiscard]] Server server_of(Draft& draft, const Component& component);

}  // namespace tenon::talend
