#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/flags/flags.hpp"

namespace tenon {

struct Command {
  std::string name;  ///< One word, or two for one of a family such as `store info`.
  std::string summary;
  std::string footer;  ///< Examples and notes, for the end of its help.
  std::vector<Flag> flags;
  void (*run)(const Arguments& arguments) = nullptr;  ///< Throws Error.
};

inline constexpr const char* kProgramSummary = "Joins a main flow to lookups of any size, and accounts for every row.";

struct Invocation {
  const Command* command = nullptr;
  Arguments arguments;
};

/// Finds which of `commands` is meant, and its arguments. Returns nothing once it has printed help or the version.
/// Throws JobError.
[[nodiscard]] std::optional<Invocation> parse_command_line(std::span<const Command> commands, int argc,
                                                           const char* const* argv);

}  // namespace tenon
