#pragma once

#include <functional>
#include <string>

#include "core/steps/steps.hpp"
#include "parallel/join/execution.hpp"

namespace tenon {

/// What a step reads and writes, as a job has them.
[[nodiscard]] Job files_of(const JobStep& step);

/// Joins every row of a job, and hands its outputs to the engine's Publication.
void write_outputs(Execution& execution);

/// Takes the steps of a valid list one by one, in order. Without `publish`, all that they wrote is discarded.
///
/// Each has an engine of its own, and so the whole cap. A job or a merge that runs by itself has the run's.
class StepRunner {
 public:
  /// Gets the step with the real folder in place of `${temp}`.
  using Work = std::function<void(Engine& engine, JobStep& step)>;

  /// The arguments must outlast it. The ledger is complete once it has been destroyed.
  StepRunner(const StepList& list, const RunOptions& options, Ledger& ledger) : list_(list), whole_(options, ledger) {}

  void run(const JobStep& step);
  /// Runs a step only for the sake of later ones, so it discards what would go to a stream or to the program.
  /// It adds nothing to the ledger if the step has just been visited.
  void rehearse(const JobStep& step);
  /// Does other work in the place of a step, and enters that in the ledger.
  void visit(const JobStep& step, const Work& work);

  void publish();

 private:
  void wait_for_other_runs();
  void work_on(JobStep step, Ledger& ledger, const Work& work);
  void note_inputs(const JobStep& step);

  const StepList& list_;
  Engine whole_;
  std::string temp_;  // the real folder for `${temp}`, once there is one
  bool has_turns_ = false;
  bool has_client_ = false;  // whether a step has used a database
};

}  // namespace tenon
