#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tenon/ledger.hpp"
#include "tests/property/scenario.hpp"

namespace tenon::test {

struct Prediction {
  std::vector<std::string> files;  ///< One for each output.
  Ledger ledger;                   ///< Only its counts.
};

/// What a job should give, worked out by nested loops, one row at a time, from the rules in docs/reference/.
/// Nothing where the data should stop the run. It shares no logic with the engine.
[[nodiscard]] std::optional<Prediction> predict(const Scenario& scenario);

}  // namespace tenon::test
