#include "tenon/explain.hpp"

#include <fmt/format.h>

#include "cli/commands/commands.hpp"
#include "cli/commands/execute.hpp"
#include "cli/flags/run_flags.hpp"
#include "cli/output/terminal.hpp"
#include "tools/explain/explanation_text.hpp"

namespace tenon {
namespace {

constexpr const char* kExplainFooter = R"(Examples:
  tenon explain job.toml --line 1207
  tenon explain job.toml --file orders-02.csv --line 3 --limit 50
  tenon explain night.toml --step facts --where 'order == "1207"'

Lines are counted as in messages and in _line: from 1, with the header. No output is written and no store is changed.
)";

constexpr uint64_t kMostListed = 1000;  // every chunk of a lookup is matched once for each probe

uint64_t read_count(const Setting& setting, uint64_t most) {
  const uint64_t count = setting.as_count();
  if (count == 0) throw setting.error("expected 1 or more, not 0");
  if (count > most) throw setting.error(fmt::format("expected at most {}, not {}", most, count));
  return count;
}

void explain_row(const Arguments& arguments) {
  const Setting* const line = arguments.find("--line");
  if (line == nullptr && !arguments.has("--where")) {
    throw JobError("explain needs --line N, the line of the main file that the row is on, or --where EXPR");
  }
  ExplainSpec spec{
      .file = arguments.text("--file"), .where = arguments.text("--where"), .step = arguments.text("--step")};
  if (line != nullptr) spec.line = read_count(*line, UINT64_MAX);
  if (const Setting* limit = arguments.find("--limit")) spec.limit = read_count(*limit, kMostListed);

  const StepList list = read_job_file(arguments);
  Explanation explanation;
  with_progress(arguments, false, explanation.ledger,
                [&](const RunOptions& options) { explanation = explain(list, options, spec); });
  print_result(explanation_text(std::get<Job>(find_job_step(list, spec.step).work), explanation));
}

}  // namespace

Command explain_command() {
  Command command{.name = "explain",
                  .summary = "Show why one main row matched what it did, and where it went",
                  .footer = kExplainFooter,
                  .run = explain_row};
  add_job_file_flags(command.flags);
  command.flags.push_back({"--line", "N", "The line of the main file that the row is on"});
  command.flags.push_back({"--file", "FILE", "Which file that is, where the main flow has several"});
  command.flags.push_back({"--where", "EXPR", "Instead of --line: the first main row that passes this"});
  command.flags.push_back({"--step", "NAME", "Which step has the row, where several are jobs"});
  command.flags.push_back({"--limit", "N", "How many rows of each kind to list; by default 10"});
  add_shared_flags(command.flags);
  return command;
}

}  // namespace tenon
