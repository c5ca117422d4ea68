#include <absl/strings/str_split.h>
#include <absl/time/clock.h>
#include <absl/time/time.h>
#include <fmt/format.h>

#include <array>
#include <set>

#include "cli/commands/commands.hpp"
#include "cli/commands/execute.hpp"
#include "cli/commands/sweep.hpp"
#include "cli/flags/run_flags.hpp"
#include "cli/output/exit.hpp"
#include "cli/output/terminal.hpp"
#include "storage/open/open.hpp"
#include "storage/sink/destination.hpp"
#include "storage/source/parts.hpp"
#include "storage/store/store_reader.hpp"
#include "tools/text/wording.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSweepFooter = R"(Example:
  tenon sweep job.toml --memory 64MiB,256MiB,1GiB --threads 1,2

The job runs once to warm up, and then once at each setting. Its own outputs are left as they are.
)";

constexpr const char* kRow = "{:>8}  {:>8}  {:>11}  {:>8}  {:>8}  {}\n";

/// The values of a flag such as `--threads 1,2`, each read as `tenon run` would read it.
std::set<size_t> read_list(const Arguments& arguments, const std::string& flag, size_t RunOptions::*option,
                           std::set<size_t> values) {
  if (!arguments.has(flag)) return values;
  values.clear();
  const std::vector<std::string> items = absl::StrSplit(arguments.text(flag), ',');
  for (const std::string& item : items) {
    Arguments one;
    one.add(Flag{.name = flag}, {item});
    values.insert(read_run_options(one).*option);
  }
  return values;
}

bool can_read_again(const fs::path& path) {
  const std::optional<FileStamp> stamp = stamp_of(path);
  return stamp && stamp->regular;
}

JobError read_once(std::string_view name) {
  return JobError(
      fmt::format("{} can be read only once, and a sweep reads it for each setting. Save it to a file first.", name));
}

/// Opens none of them, since opening a pipe may wait or take its data.
std::vector<Part> find_inputs(const Job& job) {
  std::vector<const SourceSpec*> sources{&job.main};
  for (const LookupSpec& lookup : job.lookups) sources.push_back(&lookup.source);
  std::vector<Part> inputs;
  for (const SourceSpec* const source : sources) {
    if (!source->database.empty() || store_as_source(*source, job)) continue;
    for (Part& part : find_parts(*source, job)) {
      if (!can_read_again(part.path())) throw read_once(describe(part));
      inputs.push_back(std::move(part));
    }
  }
  return inputs;
}

std::string plot_path(const Arguments& arguments, Job job, std::span<const Part> inputs) {
  std::string path = arguments.text("--plot");
  if (path.empty()) path = fs::path(arguments.text("JOB")).filename().replace_extension(".sweep.svg");
  if (!path.ends_with(".svg")) throw JobError(fmt::format("--plot: the plot is SVG, so {} must end in .svg", path));
  job.outputs.push_back({.name = "--plot", .path = fs::absolute(path)});
  check_output_paths(job, {inputs});
  return path;
}

/// What every run is told. They share one `now()`, or their bytes could differ.
std::vector<std::string> common_arguments(const Arguments& arguments) {
  std::string now = arguments.text("--now");
  if (now.empty()) now = absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::Now(), absl::UTCTimeZone());
  std::vector<std::string> common{"--now=" + now};
  if (arguments.has("--temp")) common.push_back("--temp=" + arguments.text("--temp"));
  for (const Setting& param : arguments.list("--set")) common.push_back("--set=" + param.text);
  const std::string job = arguments.text("JOB");
  common.push_back(job.starts_with('-') ? "./" + job : job);
  return common;
}

void print_row(const Trial& trial) {
  std::string threads = trial.threads == 0 ? "all" : std::to_string(trial.threads);
  if (trial.failure) {
    print_result(fmt::format(kRow, show_bytes(trial.memory), threads, "failed", "-", "-", "-"));
    print_message(fmt::format("tenon: at {}: {}\n", show_bytes(trial.memory), trial.failure->what()));
    return;
  }
  threads = trial.threads_used < trial.threads ? fmt::format("{} of {}", trial.threads_used, trial.threads)
                                               : std::to_string(trial.threads_used);
  print_result(fmt::format(kRow, show_bytes(trial.memory), threads, fmt::format("{:.2f} s", trial.seconds),
                           show_bytes(trial.peak_memory),
                           trial.bytes_spilled == 0 ? "0" : show_bytes(trial.bytes_spilled), listed(trial.plans)));
}

void check_same_bytes(const Job& job, const Trial& first, const Trial& trial) {
  for (size_t output = 0; output < trial.digests.size(); ++output) {
    if (trial.digests[output] == first.digests[output]) continue;
    throw DataError(fmt::format(
        "output {} has other bytes at {} than in the first run. Sweep inputs that do not change, and give a query an "
        "ORDER BY. If that is so already, this is a bug in tenon.",
        job.outputs[output].name, show_bytes(trial.memory)));
  }
}

void sweep(const Arguments& arguments) {
  if (arguments.has("--ledger")) throw JobError("--ledger: a sweep has no one ledger. Use tenon run for that.");
  const auto caps = read_list(arguments, "--memory", &RunOptions::memory, {64 * kMiB, 256 * kMiB, 1024 * kMiB});
  const auto thread_counts = read_list(arguments, "--threads", &RunOptions::threads, {0});
  const std::string job_path = arguments.text("JOB");
  if (fs::is_other(job_path)) throw read_once(job_path);
  const Job job = job_alone(read_job_file_under({}, arguments), "sweep");  // each trial checks its own cap
  const std::string plot_name = plot_path(arguments, job, find_inputs(job));
  const std::vector<std::string> common = common_arguments(arguments);
  const fs::path temp = scratch_folder(arguments.text("--temp"));
  const auto say = [&](const std::string& message) {
    if (!arguments.has("--quiet")) print_message(message);
  };

  defer_interrupts();
  Destination plot(plot_name, {});
  // Otherwise the first setting would pay for filling the page cache and building stores.
  say("Warming up\n");
  const Trial first = run_trial(job, common, temp, *caps.rbegin(), *thread_counts.rbegin());
  if (first.failure) throw Error(*first.failure);

  print_result(fmt::format(kRow, "memory", "threads", "time", "peak", "spilled", "plans"));
  std::vector<Trial> trials;
  for (const size_t cap : caps) {
    for (const size_t threads : thread_counts) {
      print_row(trials.emplace_back(run_trial(job, common, temp, cap, threads)));
      check_same_bytes(job, first, trials.back());
    }
  }
  plot.file().write(plot_trials(trials));
  plot.file().sync();
  commit_together(std::array{&plot});
  say(fmt::format("Every run that finished wrote the same bytes. The plot is in {}\n", plot_name));
}

void sweep_or_trial(const Arguments& arguments) {
  if (!arguments.has(kTrialFlag)) return sweep(arguments);
  execute(arguments, [](const Arguments& given) {
    return as_steps(with_outputs_in(given.text(kTrialFlag), job_alone(read_job_file(given), "sweep")));
  });
}

}  // namespace

Command sweep_command() {
  Command command{.name = "sweep",
                  .summary = "Time a job at several memory caps and thread counts",
                  .footer = kSweepFooter,
                  .run = sweep_or_trial};
  add_job_file_flags(command.flags);
  command.flags.push_back({"--plot", "FILE.svg", "Where the plot goes; by default JOB.sweep.svg in this folder"});
  command.flags.push_back({kTrialFlag, "DIR", ""});
  add_execute_flags(command.flags);
  for (Flag& flag : command.flags) {
    if (flag.name == "--memory") flag = {flag.name, "SIZE,...", "The caps to try; by default 64MiB,256MiB,1GiB"};
    if (flag.name == "--threads") flag = {flag.name, "N,...", "The thread counts to try; by default one for each core"};
    if (flag.name == "--ledger") flag.help.clear();
  }
  return command;
}

}  // namespace tenon
