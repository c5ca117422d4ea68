#pragma once

#include "cli/flags/command.hpp"

namespace tenon {

[[nodiscard]] Command run_command();
[[nodiscard]] Command join_command();
[[nodiscard]] Command check_command();
[[nodiscard]] Command explain_command();
[[nodiscard]] Command store_build_command();
[[nodiscard]] Command store_info_command();
[[nodiscard]] Command store_verify_command();
[[nodiscard]] Command merge_command();
[[nodiscard]] Command split_command();
[[nodiscard]] Command sweep_command();
[[nodiscard]] Command import_command();
[[nodiscard]] Command generate_command();

/// What the flags of `join` ask for. Throws Error.
[[nodiscard]] Job read_join(const Arguments& arguments);

/// In the order of the help. The parser, the man page and the completions are all made from these.
[[nodiscard]] inline std::vector<Command> all_commands() {
  return {run_command(),         join_command(),       check_command(),        explain_command(),
          store_build_command(), store_info_command(), store_verify_command(), merge_command(),
          split_command(),       sweep_command(),      import_command(),       generate_command()};
}

}  // namespace tenon
