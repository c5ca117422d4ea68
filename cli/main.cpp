#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "cli/commands/commands.hpp"
#include "cli/flags/command.hpp"
#include "cli/flags/flag_terms.hpp"
#include "cli/output/exit.hpp"
#include "cli/output/terminal.hpp"
#include "parallel/runtime/process.hpp"
#include "storage/file/module.hpp"

namespace tenon {
namespace {

/// An installed tenon carries the time zones, for a machine that has none.
void find_zones() {
  std::error_code absent;
  if (std::filesystem::exists("/usr/share/zoneinfo", absent)) return;
  const std::filesystem::path carried = program_folder() / "../share/tenon/zoneinfo";
  if (carried.is_absolute() && std::filesystem::exists(carried, absent)) ::setenv("TZDIR", carried.c_str(), 0);
}

/// Runs the command that `argv` names, reports any error on standard error, and returns the exit status.
int run_program(int argc, const char* const* argv) {
  ignore_write_signals();
  exit_when_terminated_for_memory();
  prepare_process();
  Arguments arguments;
  try {
    find_zones();
    const std::vector<Command> commands = all_commands();
    if (const auto invocation = parse_command_line(commands, argc, argv)) {
      arguments = invocation->arguments;
      invocation->command->run(arguments);
    }
    return 0;
  } catch (const std::exception&) {
    const Error failure = current_failure();
    print_message(fmt::format("tenon: {}\n", in_flag_terms(failure.what(), arguments)));
    die_if_interrupted();
    return failure.exit_status();
  }
}

}  // namespace
}  // namespace tenon

int main(int argc, char** argv) { return tenon::run_program(argc, argv); }
