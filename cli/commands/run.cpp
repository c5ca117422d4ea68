#include "cli/commands/commands.hpp"
#include "cli/commands/execute.hpp"
#include "cli/flags/run_flags.hpp"
#include "cli/output/terminal.hpp"
#include "parallel/shard/shard.hpp"

namespace tenon {
namespace {

constexpr const char* kRunFooter = R"(Examples:
  tenon run job.toml
  tenon run job.toml --set day=2027-01-02 --memory 512MiB --ledger ledger.json

For a job to start from, add --print-job to any tenon join command.
)";

constexpr const char* kSplitFooter =
    R"(It builds the job's stores, reads the main flow once, and prints what each shard needs.

Example:
  tenon split job.toml --shards 2 > split.json
  tenon run job.toml --shard 1/2 --split split.json
  tenon run job.toml --shard 2/2 --split split.json
)";

void split(const Arguments& arguments) {
  const Setting* const count = arguments.find("--shards");
  if (count == nullptr) throw JobError("say how many shards there are to be, with --shards");
  const Job job = job_alone(read_job_file(arguments), "split");
  Ledger ledger;
  std::string text;
  with_progress(arguments, false, ledger, [&](const RunOptions& options) {
    text = split_job(job, options, count->as_count(), arguments.has("--drafts"), ledger);
  });
  print_result(text);
}

}  // namespace

Command run_command() {
  Command command{.name = "run",
                  .summary = "Run a job file, or a list of steps",
                  .footer = kRunFooter,
                  .run = [](const Arguments& arguments) { execute(arguments, read_job_file); }};
  add_job_file_flags(command.flags);
  add_report_flag(command.flags);
  add_shard_flags(command.flags);
  add_execute_flags(command.flags);
  return command;
}

Command split_command() {
  Command command{.name = "split", .summary = "Prepare a job to run in shards", .footer = kSplitFooter, .run = split};
  add_job_file_flags(command.flags);
  command.flags.push_back({"--shards", "N", "How many"});
  command.flags.push_back({"--drafts", "",
                           "Have shards write each part as .draft.NAME, to be renamed once all have succeeded",
                           Arity::toggle});
  add_shared_flags(command.flags);
  return command;
}

}  // namespace tenon
