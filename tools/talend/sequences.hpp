#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "tools/talend/draft.hpp"

namespace tenon::talend {

/// The times that Talend evaluates an expression.
struct Counter {
  std::string code;                ///< Counts them from 1. Empty where tenon cannot.
  std::optional<OutputSpec> rows;  ///< An output that would get one row for each, if there can be one.
};

/// Translates the calls of `Numeric.sequence` in one tMap.
///
/// Talend has one counter for each name in a whole run. So calls in one tMap take turns, and a step leaves its numbers
/// in a file, where a later step looks up the last.
class Sequences {
 public:
  /// The column of that file, which is an int.
  static constexpr std::string_view kNumber = "sequence_number_";

  Sequences(Draft& draft, const Component& mapper) : draft_(draft), mapper_(mapper) {}

  /// The code for one call. Calls must come in the order in which Talend makes them. Throws JobError.
  [[nodiscard]] std::string next(const std::string& name, const std::string& start, const std::string& step,
                                 const Counter& counter);
  /// Adds the lookups and outputs that carry the sequences between steps.
  void finish();

 private:
  struct Sequence {
    Counter counter;
    std::string first;  ///< The code for the first number that it gives in this step.
    std::string step;
    std::string last;  ///< The code of the latest call.
    size_t calls = 0;
    bool goes_on = false;  ///< Whether a later step may use it.
    std::optional<LookupSpec> earlier;
  };

  [[nodiscard]] Sequence open(const std::string& name, const std::string& start, const std::string& step,
                              const Counter& counter) const;

  Draft& draft_;
  const Component& mapper_;
  std::map<std::string, Sequence> sequences_;
};

}  // namespace tenon::talend
