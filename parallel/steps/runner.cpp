#include "parallel/steps/runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/job/placeholders.hpp"
#include "parallel/join/final_pass.hpp"
#include "parallel/join/prepare.hpp"
#include "parallel/merge/merge.hpp"
#include "parallel/steps/turns.hpp"
#include "storage/formats/database/transactions.hpp"
#include "storage/sink/destination.hpp"
#include "storage/source/parts.hpp"

namespace tenon {
namespace {

constexpr std::string_view kNowhere = "/dev/null";
// A client's libraries stay resident once they are loaded. A step that uses a database counts them itself.
constexpr size_t kIdleClientBytes = 12 * kMiB;

void execute_sql(Engine& engine, const JobStep& step) {
  const auto& spec = std::get<SqlSpec>(step.work);
  engine.begin_phase("execute");
  if (!spec.database.empty())
    engine.transactions->execute(step_title(step), spec.database, spec.sql, {.params = spec.params});
  engine.ledger.sql = spec.database.empty() ? SqlOutcome::skipped : SqlOutcome::executed;
}

void perform(Engine& engine, JobStep& step) {
  if (const auto* const job = std::get_if<Job>(&step.work)) {
    Execution execution(engine, *job, StorePolicy::build, {}, Purpose::run);
    write_outputs(execution);
  } else if (const auto* const merge = std::get_if<MergeSpec>(&step.work)) {
    merge_under(engine, *merge);
  } else {
    execute_sql(engine, step);
  }
}

void perform_unseen(Engine& engine, JobStep& step) {
  if (auto* const job = std::get_if<Job>(&step.work)) {
    for (OutputSpec& output : job->outputs) {
      if (std::exchange(output.sink, nullptr) || is_stream(output.path, job->folder)) output.path = kNowhere;
    }
  } else if (auto* const merge = std::get_if<MergeSpec>(&step.work)) {
    for (std::string* const path : {&merge->output, &merge->delta}) {
      if (is_stream(*path, {})) *path = kNowhere;
    }
  }
  perform(engine, step);
}

}  // namespace

Job files_of(const JobStep& step) {
  if (const auto* const job = std::get_if<Job>(&step.work)) return *job;
  const auto* const merge = std::get_if<MergeSpec>(&step.work);
  if (merge == nullptr) return {};
  Job files = files_of(*merge);
  if (!step.name.empty() && merge->output.empty()) {
    std::erase_if(files.outputs, [](const OutputSpec& output) { return output.name == "-o"; });  // it works in place
  }
  return files;
}

void write_outputs(Execution& execution) {
  const Sinks sinks = open_sinks(execution);
  prepare(execution);
  count_ahead(execution);
  run_final_pass(execution, sinks);
  execution.engine.begin_phase("sync");
  hand_over(sinks, execution.engine.publication);
}

void StepRunner::run(const JobStep& step) {
  wait_for_other_runs();
  visit(step, perform);
}

void StepRunner::rehearse(const JobStep& step) {
  whole_.transactions->forbid_commits();
  wait_for_other_runs();
  const std::vector<Ledger>& visited = whole_.ledger.steps;
  if (visited.empty() || visited.back().step != step.name) return visit(step, perform_unseen);
  Ledger unread;
  work_on(step, unread, perform_unseen);
}

void StepRunner::wait_for_other_runs() {
  if (std::exchange(has_turns_, true)) return;
  has_client_ |= take_turns(whole_, list_);
  whole_.begin_phase({});  // ends any wait
}

void StepRunner::visit(const JobStep& step, const Work& work) {
  if (!has_steps(list_)) {
    JobStep alone = step;
    return work(whole_, alone);
  }
  Ledger& whole = whole_.ledger;
  Ledger& ledger = whole.steps.emplace_back(start_ledger(list_, step));
  const auto add_to_whole = [&] {
    if (ledger.merge) {
      hide_temp(ledger.merge->dimension, temp_);
      hide_temp(ledger.merge->output, temp_);
    }
    for (std::string& warning : ledger.warnings) {
      hide_temp(warning, temp_);
      whole.warnings.push_back(fmt::format("{}: {}", step_title(step), warning));
    }
    for (const PhaseLedger& phase : ledger.phases) whole.phases.emplace_back(phase).name.insert(0, step.name + ": ");
  };
  try {
    work_on(step, ledger, work);
  } catch (const std::exception& fault) {
    ledger.error = fault.what();
    add_to_whole();
    throw;
  }
  add_to_whole();
}

void StepRunner::work_on(JobStep step, Ledger& ledger, const Work& work) {
  RunOptions options = whole_.options;
  if (options.on_progress) {
    options.on_progress = [&](Progress progress) {
      const std::string phase = fmt::format("{}: {}", step.name, progress.phase);
      progress.phase = phase;
      whole_.options.on_progress(progress);
    };
  }
  try {
    for_each_path(step, [&](std::string& path) {
      if (!path.starts_with(kTempFolder)) return;
      temp_ = whole_.publication.make_temp(scratch_folder(options.temp));
      path.replace(0, kTempFolder.size(), temp_);
    });
    Engine engine(options, ledger, &whole_);
    Lease earlier(engine.budget);
    earlier.add(engine.publication.memory_bytes(), "what earlier steps wrote");
    const bool uses_database = !databases_of(step).empty();
    if (has_client_ && !uses_database) earlier.add(kIdleClientBytes, "the database client of an earlier step");
    has_client_ |= uses_database;
    work(engine, step);
    note_inputs(step);
  } catch (const Error& error) {
    throw_in_step(step, error, temp_);
  }
}

void StepRunner::note_inputs(const JobStep& step) {
  const auto* const job = std::get_if<Job>(&step.work);
  const Job place{.folder = resolve_links(job != nullptr ? job->folder / "." : ".")};
  SourceSpec read;
  for (const SourceSpec* const source : sources_of(step)) {
    read.paths.insert(read.paths.end(), source->paths.begin(), source->paths.end());
  }
  whole_.publication.note_inputs([place, read](const std::filesystem::path& file) {
    const auto leads_there = [&](const std::string& path) {
      std::error_code absent;
      return std::filesystem::equivalent(place.folder / path, file, absent);
    };
    return would_name(read, place, file) || is_in_folder_of(read, place, file) ||
           std::ranges::any_of(read.paths, leads_there);
  });
}

void StepRunner::publish() {
  if (has_steps(list_)) {
    whole_.begin_phase("publish");
    whole_.report(0, std::nullopt);  // the last moment at which the run can be stopped
  }
  whole_.publish();
}

}  // namespace tenon
