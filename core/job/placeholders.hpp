#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/job_file.hpp"

namespace tenon {

/// How a path in a step starts if it is in the folder for what only later steps need. It stays so until the run.
inline constexpr std::string_view kTempFolder = "${temp}";

/// Replaces each `${name}` in `text` by `value_of(name)`, which is not searched in turn. `$${` stands for `${`.
/// Throws JobError where a brace is not closed.
[[nodiscard]] std::string fill_placeholders(std::string_view text,
                                            const std::function<std::string(const std::string& name)>& value_of);

/// The text that `fill_placeholders` turns back into `text`.
[[nodiscard]] std::string escape_placeholders(std::string_view text);

/// What `${name}` stands for: a param of `job`, or for `env.NAME` an environment variable. Throws JobError.
[[nodiscard]] std::string placeholder_value(const std::string& name, const Job& job, const Environment& environment);

/// The param whose placeholder is the whole of `text`, or else null.
[[nodiscard]] const Param* sole_param(std::string_view text, const Params& params);

/// In the query of a lookup, `${keys.COLUMN}` stands for a list of the values that the main flow asks of COLUMN.
inline constexpr std::string_view kKeysPrefix = "keys.";

/// The COLUMN of each such placeholder.
[[nodiscard]] std::vector<std::string> key_placeholders(std::string_view query);

/// Whether the text of a job has `${name}` or `params.name` anywhere.
[[nodiscard]] bool uses_param(std::string_view job_text, const std::string& name);

}  // namespace tenon
