#pragma once

#include <map>
#include <string>
#include <vector>

namespace tenon::test {

/// One job with its exact results. README.md in this folder gives the format.
struct Case {
  std::string name;
  std::map<std::string, std::string> sections;
};

[[nodiscard]] std::vector<Case> parse_cases(const std::string& text);

}  // namespace tenon::test
