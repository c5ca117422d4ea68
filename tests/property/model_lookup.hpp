#pragma once

#include <string>
#include <vector>

#include "tenon/ledger.hpp"
#include "tests/property/scenario.hpp"

namespace tenon::test {

/// Thrown where the data would stop the run.
struct Stopped : std::exception {};

/// The match rules at their plainest: every probe looks at every row.
class ModelLookup {
 public:
  struct Answer {
    std::vector<const Record*> candidates;  ///< In the order that `match` chooses from.
    Miss miss = Miss::none;
  };

  /// Throws Stopped.
  ModelLookup(const Scenario& scenario, const LookupSpec& spec);

  /// `earlier` gives the main row and the earlier lookups. Throws Failed.
  [[nodiscard]] Answer probe(const Resolve& earlier);

  /// What follows the main rows in a right or full join. Call it once, after the last probe.
  [[nodiscard]] std::vector<const Record*> take_tail();

  [[nodiscard]] const LookupLedger& ledger() const { return ledger_; }

 private:
  struct Row {
    const Record* cells = nullptr;
    bool matched = false;  // whether it has been a candidate, or under `once` has been taken
  };
  using Rows = std::vector<Row*>;

  /// Each leaves in `rows` those that pass, or says why none does.
  [[nodiscard]] Miss apply_key_and_range(Rows& rows, const std::vector<std::string>& key, const std::string& at) const;
  [[nodiscard]] Miss apply_to_longest(Rows& rows, const std::string& at, const Resolve& earlier) const;
  [[nodiscard]] Miss apply_condition(Rows& rows, const std::string& at, const Resolve& earlier) const;
  [[nodiscard]] Miss keep_closest(Rows& rows, double at) const;

  [[nodiscard]] bool has_key(const Record& row, const std::vector<std::string>& key) const;
  [[nodiscard]] bool has_prefix(const Record& row, const std::string& value) const;
  [[nodiscard]] int prefix_length(const Record& row) const;
  [[nodiscard]] bool has_started(const Record& row, double at) const;
  [[nodiscard]] bool has_ended(const Record& row, double at) const;
  [[nodiscard]] double start(const Record& row) const;
  [[nodiscard]] bool passes(const std::string& test, const Record& row, const Resolve& earlier) const;
  [[nodiscard]] bool goes_before(const Record& a, const Record& b) const;

  const Scenario& scenario_;
  const LookupSpec& spec_;
  std::vector<Row> rows_;
  LookupLedger ledger_;
};

}  // namespace tenon::test
