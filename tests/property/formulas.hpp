#pragma once

#include <string>
#include <vector>

#include "tests/property/random.hpp"
#include "tests/property/scenario.hpp"

namespace tenon::test {

/// An expression as a job spells it, and what it means.
struct Formula {
  std::string text;
  Meaning meaning;
};

/// `table.name`, or with no table a bare name.
[[nodiscard]] Formula reference(const std::string& table, const std::string& name);

/// Makes random expressions over the names that it is given.
struct Formulas {
  Random& random;
  std::vector<std::string> tables;
  std::vector<std::string> probed;  ///< The lookups whose `_miss` may be read.
  std::vector<std::string> vars;    ///< All are ints.
  bool may_fail = false;

  [[nodiscard]] Formula column(const std::string& name);
  [[nodiscard]] Formula integer(size_t depth = 2);
  [[nodiscard]] Formula text(const std::string& name);
  [[nodiscard]] Formula test(size_t depth = 2);
};

/// Tests joined by `&&`, of the kinds that can be indexed and of others, between a lookup's row and its probe.
[[nodiscard]] Formula conjunction(Formulas row, Formulas probe);

/// Compares two ints with a random operator.
[[nodiscard]] Formula comparison(Random& random, const Formula& left, const Formula& right);

}  // namespace tenon::test
