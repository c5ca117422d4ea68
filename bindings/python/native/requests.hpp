#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/flags/command.hpp"
#include "tenon/tenon.hpp"

// From what a Python call was given to what the library takes, by the code that reads job files and command lines.
// All of these throw Error.

namespace tenon {

/// The values of each flag, by its keyword: its name with `_` for `-`.
using Keywords = std::map<std::string, std::vector<std::string>>;
/// Frames and snapshots, by the name of a source or of a positional argument.
using Sources = std::map<std::string, SourceSpec>;

struct JobRequest {
  std::string file;                 ///< The job's, or what messages call a dict.
  std::optional<Setting> document;  ///< A dict's settings, without each source's `data`.
  std::string text;                 ///< Any spelling of those.
  Sources inline_data;              ///< What was taken out of it.
  Sources data;                     ///< What takes the place of wherever the job reads a source from.
  std::vector<Setting> params;
};

/// In a job with no steps, each output that has no path gets an ArrowTable. Appends to `warnings`.
[[nodiscard]] StepList job_of(const JobRequest& request, std::vector<std::string>& warnings);
/// The arguments of `tenon join` or `tenon merge`.
[[nodiscard]] Arguments arguments_of(const Command& command, const Keywords& keywords, const Sources& sources);
/// Each output that the command would write to standard output gets an ArrowTable.
[[nodiscard]] StepList join_of(const Arguments& arguments);
[[nodiscard]] MergeSpec merge_of(const Arguments& arguments);
/// Reads `memory`, `threads`, `temp` and `now`.
[[nodiscard]] RunOptions options_of(const Keywords& keywords);

}  // namespace tenon
