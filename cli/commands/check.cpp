#include "cli/commands/commands.hpp"
#include "cli/commands/execute.hpp"
#include "cli/flags/run_flags.hpp"
#include "cli/output/terminal.hpp"
#include "tenon/error.hpp"
#include "tools/check/audit_text.hpp"
#include "tools/text/ledger_text.hpp"

namespace tenon {
namespace {

constexpr const char* kCheckFooter = R"(Examples:
  tenon check job.toml
  tenon check job.toml --set day=2027-01-02 --json

It looks for duplicate and null keys, overlaps and gaps in histories, fan-out, and the commonest and
nearest misses. It writes no output and no store, and exits 1 where the run would stop on the data.
)";

void run_check(const Arguments& arguments) {
  const StepList job = read_job_file(arguments);
  Audit audit;
  with_progress(arguments, false, audit.ledger, [&](const RunOptions& options) { audit = check(job, options); });
  print_result(arguments.has("--json") ? audit_json(audit) : audit_text(audit, arguments.has("--quiet")));
  if (!arguments.has("--quiet")) print_message(cost_line(audit.ledger));
  if (audit.count(Severity::stop) > 0) throw DataError("the run would stop");
}

}  // namespace

Command check_command() {
  Command command{.name = "check",
                  .summary = "Audit a job and its lookups, and write nothing",
                  .footer = kCheckFooter,
                  .run = run_check};
  add_job_file_flags(command.flags);
  command.flags.push_back({"--json", "", "Print the report as JSON", Arity::toggle});
  add_shared_flags(command.flags);
  return command;
}

}  // namespace tenon
