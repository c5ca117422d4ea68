#pragma once

#include <string>
#include <string_view>

#include "core/flags/flags.hpp"

namespace tenon {

/// A message as a command with no job file should give it: where it names a job's setting, it names the flag instead,
/// in the form for the file that it is about. Quoted values are left alone, and so is the message of any other command.
[[nodiscard]] std::string in_flag_terms(std::string_view message, const Arguments& arguments);

}  // namespace tenon
