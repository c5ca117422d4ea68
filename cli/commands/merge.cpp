#include "cli/commands/commands.hpp"
#include "cli/commands/execute.hpp"
#include "cli/flags/source_flags.hpp"
#include "core/flags/merge_flags.hpp"

namespace tenon {
namespace {

constexpr const char* kMergeFooter = R"(A new key opens a version. A changed value closes the version in force and opens
another. An unchanged row does nothing, so merging the same changes twice is safe.

A dialect flag applies to both inputs. Put dimension- or changes- before its name
for just one. A file keeps its dialect, unless a flag such as --output-delimiter
asks for another.

Examples:
  Keep a file up to date with each night's full export:
    tenon merge customers.csv export.csv --key id --at 2027-01-02 \
      --snapshot --create -o customers.csv
  Fold a change log into a store:
    tenon merge customers.store log.csv --key id --at-column updated_at \
      --deleted 'op == "D"' --overwrite email --surrogate customer_key
  Give the customers of early orders a row to point at:
    tenon merge customers.store orders.csv --key id=customer --infer \
      --inferred is_stub --surrogate customer_key
)";

void run_merge(const Arguments& arguments) {
  const auto read = [](const Arguments& given) { return StepList{.steps = {{.name = {}, .work = read_merge(given)}}}; };
  execute(arguments, read, {.merge = MergeLedger()});
}

}  // namespace

Command merge_command() {
  Command command{.name = "merge",
                  .summary = "Fold changes into a slowly changing dimension",
                  .footer = kMergeFooter,
                  .flags = merge_flags(),
                  .run = run_merge};
  add_report_flag(command.flags);
  add_execute_flags(command.flags);
  return command;
}

}  // namespace tenon
