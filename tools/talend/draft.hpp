#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/job/step_outline.hpp"
#include "tenon/job.hpp"
#include "tools/talend/item.hpp"
#include "tools/talend/term.hpp"

namespace tenon::talend {

/// A list of steps sets this param to its own folder. A job has a value too, so that it can run by itself.
inline constexpr const char* kTempParam = "temp";

/// `name` with nothing that a path, a placeholder or a shell would read as more than a name.
[[nodiscard]] std::string safe_name(std::string_view name);

/// Gives out safe names, each with a number after it if it is taken.
class Names {
 public:
  /// The same name for the same `origin`, and a name of its own for each other.
  [[nodiscard]] std::string claim(const std::string& origin, std::string_view preferred);
  [[nodiscard]] std::string claim_new(std::string_view preferred);

 private:
  std::map<std::string, std::string> origins_;  // by name
};

/// A column's name, and its value in Java.
struct NamedTerm {
  std::string name;
  Term term;
  std::string read_as;  ///< What tenon calls it, for a column of a source or a var.
};

using Columns = std::vector<NamedTerm>;

/// Rows that one step leaves in a file for a later one.
struct Held {
  const Component* holder = nullptr;
  std::string link;  ///< The one by which they reached it.
  int order = 0;     ///< That link's.
  std::string path;
  Columns columns;
};

/// The numbers that earlier steps took from one `Numeric.sequence`.
struct SequenceFiles {
  std::vector<std::string> paths;  ///< In the order of writing.
  std::set<std::string> writers;   ///< The components that they come from.
  bool has_gap = false;            ///< Whether a step took numbers that it could not write.
};

/// What the steps that come from one Talend job share. The names and sequences are also shared with the jobs that it
/// calls.
struct Progress {
  const Item& item;
  std::string stem;  ///< Starts the name of each file that Talend's job does not name.
  Names& params;
  Names& temps;
  std::map<std::string, SequenceFiles>& sequences;
  bool has_company = false;                                 ///< Whether it calls a job, or is called by one.
  std::vector<Held> held;                                   ///< In the order of writing.
  std::map<const Component*, std::set<std::string>> homes;  ///< The steps that each component is the origin of.
};

/// A step on its way from Talend, and what its reader must be told. Its paths keep their placeholders.
class Draft {
 public:
  Draft(Progress& shared, std::string name) : progress(shared), item(shared.item), step(std::move(name)) {}

  /// Records that the step does what `component` did, or lists what it lacks of that.
  void use(const Component& component);
  void note(std::string_view place, std::string_view difference);
  void fail(std::string_view place, std::string_view reason);
  /// Runs `work`. A JobError from it is recorded as a failure at `place`, and gives false.
  bool attempt(std::string_view place, const std::function<void()>& work);

  /// Throws JobError where the job has no such variable.
  [[nodiscard]] const ContextValue& context_value(std::string_view variable) const;

  // Each of these gives the name of a param, which it adds on first use. The first two may throw JobError.

  [[nodiscard]] std::string context_param(std::string_view variable);
  [[nodiscard]] std::string global_param(const std::string& key);
  [[nodiscard]] std::string zone_param();
  /// For a variable that Talend gives each run, such as `pid`.
  [[nodiscard]] std::string run_param(const std::string& variable);

  // And each of these gives text with a placeholder.

  [[nodiscard]] std::string text_param(const std::string& preferred, const std::string& text);
  /// The param is named after `flow`. Without `path`, it names a file beside the job.
  [[nodiscard]] std::string path_param(const std::string& flow, const std::string& path = {});
  [[nodiscard]] std::string temp_path(const std::string& flow);

  Progress& progress;
  const Item& item;
  std::string step;
  Job job;                                    ///< Only its params count in a step that is not a job.
  std::vector<StepOutline> steps;             ///< Those that are not jobs. They follow the job, if there is one.
  std::map<std::string, std::string> wanted;  ///< The placeholders that have no value, and what each stands for.
  std::vector<std::string> notes;
  std::vector<std::string> failures;
};

}  // namespace tenon::talend
