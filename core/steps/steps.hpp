#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/job/setting.hpp"
#include "tenon/steps.hpp"

// What the other layers need of a list of steps, beyond what the public header gives.

namespace tenon {

/// Gives the text of a job file, or throws Error.
using ReadText = std::function<std::string(const std::string& path)>;

/// As `read_job`, for a job of either kind. The text of each job file that a step names is appended to `text`.
[[nodiscard]] StepList read_steps(const Setting& document, std::string& text, const JobContext& context,
                                  const ReadText& read_text, const Params& shared = {});

/// The same for the context's file, which it then validates. It warns of each of the context's params that has no use.
[[nodiscard]] StepList parse_steps(const JobContext& context, const ReadText& read_text,
                                   std::vector<std::string>& warnings);

/// Whether the list is more than a job or a merge that runs by itself.
[[nodiscard]] inline bool has_steps(const StepList& list) {
  return list.steps.size() != 1 || !list.steps.front().name.empty();
}

/// The job of a list that is no more than that. Otherwise it throws JobError, which says that `purpose` needs one.
[[nodiscard]] const Job& job_alone(const StepList& list, std::string_view purpose);

/// The step of this name, which may be empty where only one is a job. Throws JobError unless it is a job.
[[nodiscard]] const JobStep& find_job_step(const StepList& list, const std::string& name);

/// The sources of a job, or the dimension and the changes of a merge.
[[nodiscard]] std::vector<const SourceSpec*> sources_of(const JobStep& step);

/// Each `database` setting of a step, with `${...}` still in place.
[[nodiscard]] std::vector<std::string_view> databases_of(const JobStep& step);

/// Gives `visit` the path of each file, folder or store that a step reads or writes.
void for_each_path(JobStep& step, const std::function<void(std::string& path)>& visit);

/// A ledger that has only the job's file and its params.
[[nodiscard]] Ledger start_ledger(const StepList& list);
/// The same for one of its steps, with the params that are that step's own.
[[nodiscard]] Ledger start_ledger(const StepList& list, const JobStep& step);

/// What messages call a step.
[[nodiscard]] std::string step_title(const JobStep& step);

/// Puts `${temp}` in place of `folder`, the real one, which has another name on each run. That may be empty.
void hide_temp(std::string& text, std::string_view folder);

/// Throws the same kind of Error, with a message that starts with the step's title and does not name `temp_folder`.
[[noreturn]] void throw_in_step(const JobStep& step, const Error& error, std::string_view temp_folder = {});

}  // namespace tenon
