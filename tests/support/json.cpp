#include "tests/support/json.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace tenon::test {

std::string json_at(const std::string& document, std::string path) {
  std::ranges::replace(path, '.', '/');
  const nlohmann::json::json_pointer pointer("/" + path);
  const nlohmann::json json = nlohmann::json::parse(document);
  return json.contains(pointer) ? json.at(pointer).dump() : "";
}

}  // namespace tenon::test
