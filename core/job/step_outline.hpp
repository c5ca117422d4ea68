#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "tenon/job.hpp"

namespace tenon {

/// A `[[step]]` as its file spells it: with the path of a job, and with every placeholder in place.
struct StepOutline {
  std::string name;
  std::string job{};
  std::string database{};
  std::string sql{};
  std::map<std::string, std::vector<std::string>> merge{};  ///< The values of each flag.
};

[[nodiscard]] std::string to_toml(const Params& params, std::span<const StepOutline> steps);

}  // namespace tenon
