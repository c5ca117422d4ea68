#pragma once

namespace tenon {

/// Runs the command that `argv` names, reports any error on standard error, and returns the exit status.
[[nodiscard]] int run_program(int argc, const char* const* argv);

}  // namespace tenon
