#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tools/talend/java.hpp"
#include "tools/talend/term.hpp"

namespace tenon::talend {

/// What a Java expression can see from its place in a job. Any of these may throw JobError.
class Surroundings {
 public:
  virtual ~Surroundings() = default;

  /// A column, a Var or a context variable; with no `owner`, a variable such as `jobName`. Nothing where `owner`
  /// is none of the job's names.
  [[nodiscard]] virtual std::optional<Term> find(std::string_view owner, std::string_view member) = 0;
  /// The code for what `globalMap` holds under `key`, as text.
  [[nodiscard]] virtual std::string global(const std::string& key) = 0;
  /// The code for the zone of Talend's clock.
  [[nodiscard]] virtual std::string zone() = 0;
  /// Whether `name` is one of the tMap's inputs.
  [[nodiscard]] virtual bool is_input(std::string_view name) const = 0;
  /// The code for the next call of `Numeric.sequence`, given the code for its start and its step.
  [[nodiscard]] virtual std::string sequence(const std::string& name, const std::string& start,
                                             const std::string& step) = 0;
  /// Records a difference from Talend that the translation cannot avoid.
  virtual void note(std::string_view difference) = 0;
};

/// Throws JobError that says which part has no translation.
[[nodiscard]] Term translate(const Java& java, Surroundings& surroundings);

}  // namespace tenon::talend
