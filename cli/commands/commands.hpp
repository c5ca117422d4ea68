#pragma once

#include "cli/command.hpp"

namespace tenon {

// Each is defined in the file of its name, and listed in cli/program.cpp.

[[nodiscard]] Command run_command();
[[nodiscard]] Command join_command();
[[nodiscard]] Command merge_command();

}  // namespace tenon
