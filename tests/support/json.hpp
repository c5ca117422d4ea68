#pragma once

#include <string>

namespace tenon::test {

/// The JSON text of the value at a dotted `path`, such as `main.read`; empty where there is none.
[[nodiscard]] std::string json_at(const std::string& document, std::string path);

}  // namespace tenon::test
