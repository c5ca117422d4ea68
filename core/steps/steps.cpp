#include "core/steps/steps.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/base/names.hpp"
#include "core/job/placeholders.hpp"

namespace tenon {
namespace {

void check_step(const JobStep& step) {
  if (const auto* const job = std::get_if<Job>(&step.work)) validate(*job);
  if (const auto* const merge = std::get_if<MergeSpec>(&step.work)) validate(*merge);
  if (const auto* const sql = std::get_if<SqlSpec>(&step.work); sql != nullptr && sql->sql.empty()) {
    throw JobError("its `sql` is empty");
  }
  if (step.name.empty()) return;
  JobStep copy = step;
  for_each_path(copy, [](const std::string& path) {
    const size_t at = path.rfind(kTempFolder);
    if (at == std::string::npos || (at == 0 && *std::filesystem::path(path).begin() == kTempFolder)) return;
    throw JobError(fmt::format("{0} is a folder, so it must start the path, as in {0}/rows.csv, not {1}", kTempFolder,
                               quote(path)));
  });
}

}  // namespace

StepList as_steps(Job job) {
  StepList list{.steps = {}, .file = job.file, .params = job.params};
  list.steps.push_back({.name = {}, .work = std::move(job)});
  return list;
}

void validate(const StepList& list) {
  if (list.steps.empty()) throw JobError("the job has no [[step]]");
  std::set<std::string_view> names;
  ptrdiff_t readers = 0;
  for (const JobStep& step : list.steps) {
    if (step.name.empty() && has_steps(list)) throw JobError("each step needs a name");
    try {
      if (!names.insert(step.name).second) throw JobError("the name is used twice; rename one");
      check_step(step);
      for (const SourceSpec* const source : sources_of(step)) readers += std::ranges::count(source->paths, "-");
      if (readers > 1) throw JobError("standard input can be read only once. Let one step copy it to ${temp}.");
    } catch (const JobError& error) {
      throw_in_step(step, error);
    }
  }
}

const Job& job_alone(const StepList& list, std::string_view purpose) {
  if (!has_steps(list)) return std::get<Job>(list.steps.front().work);
  throw JobError(fmt::format("{} is for one job, and {} is a list of steps. Give it the job file of one of them.",
                             purpose, list.file.empty() ? "this" : list.file));
}

const JobStep& find_job_step(const StepList& list, const std::string& name) {
  std::vector<const JobStep*> jobs;
  std::vector<std::string> names;
  for (const JobStep& step : list.steps) {
    if (!std::holds_alternative<Job>(step.work)) continue;
    if (step.name == name) return step;
    jobs.push_back(&step);
    names.push_back(step.name);
  }
  if (!has_steps(list)) throw JobError("--step: the job has no steps");
  if (jobs.empty()) throw JobError("none of the steps is a job, so there is no main row to explain");
  if (name.empty() && jobs.size() == 1) return *jobs.front();
  if (name.empty()) {
    throw JobError(fmt::format("{} of the steps are jobs, so say with --step which has the row, such as {}",
                               jobs.size(), quote(names.back())));
  }
  throw JobError(fmt::format("--step: {} is not a step that runs a job. {}", quote(name), suggest(name, names)));
}

std::vector<const SourceSpec*> sources_of(const JobStep& step) {
  if (const auto* const merge = std::get_if<MergeSpec>(&step.work)) return {&merge->dimension, &merge->changes};
  const auto* const job = std::get_if<Job>(&step.work);
  if (job == nullptr) return {};
  std::vector<const SourceSpec*> sources{&job->main};
  for (const LookupSpec& lookup : job->lookups) sources.push_back(&lookup.source);
  return sources;
}

std::vector<std::string_view> databases_of(const JobStep& step) {
  std::vector<std::string_view> databases;
  for (const SourceSpec* const source : sources_of(step)) databases.emplace_back(source->database);
  if (const auto* const sql = std::get_if<SqlSpec>(&step.work)) databases.emplace_back(sql->database);
  if (const auto* const job = std::get_if<Job>(&step.work)) {
    for (const OutputSpec& output : job->outputs) databases.emplace_back(output.database);
  }
  std::erase(databases, "");
  return databases;
}

void for_each_path(JobStep& step, const std::function<void(std::string&)>& visit) {
  const auto visit_if_set = [&](std::string& path) {
    if (!path.empty()) visit(path);
  };
  const auto visit_source = [&](SourceSpec& source) {
    if (source.database.empty()) std::ranges::for_each(source.paths, visit_if_set);
    visit_if_set(source.store);
  };
  if (auto* const job = std::get_if<Job>(&step.work)) {
    visit_source(job->main);
    for (LookupSpec& lookup : job->lookups) visit_source(lookup.source);
    for (OutputSpec& output : job->outputs) visit_if_set(output.path);
  } else if (auto* const merge = std::get_if<MergeSpec>(&step.work)) {
    visit_source(merge->dimension);
    visit_source(merge->changes);
    visit_if_set(merge->output);
    visit_if_set(merge->delta);
  }
}

std::string step_title(const JobStep& step) { return "step " + quote(step.name); }

void hide_temp(std::string& text, std::string_view folder) {
  if (!folder.empty()) absl::StrReplaceAll({{std::string(folder), std::string(kTempFolder)}}, &text);
}

void throw_in_step(const JobStep& step, const Error& error, std::string_view temp_folder) {
  std::string message = error.what();
  hide_temp(message, temp_folder);
  if (!step.name.empty() && !message.starts_with(step_title(step))) message.insert(0, step_title(step) + ": ");
  if (dynamic_cast<const Cancelled*>(&error) != nullptr) throw Cancelled();
  if (dynamic_cast<const DataError*>(&error) != nullptr) throw DataError(message);
  if (dynamic_cast<const JobError*>(&error) != nullptr) throw JobError(message);
  if (dynamic_cast<const SystemError*>(&error) != nullptr) throw SystemError(message);
  throw Error(error.exit_status(), message);
}

}  // namespace tenon
