#pragma once

#include <string_view>

#include "core/job/setting.hpp"
#include "tenon/job_file.hpp"

// The steps of `parse_job`, for a caller whose settings need not come from TOML.

namespace tenon {

/// Reads a job's settings, and leaves `validate` to the caller, who may first add rows in memory. `text` is any
/// spelling of the document, in which to look for the uses of a param. Throws JobError.
[[nodiscard]] Job read_job(const Setting& document, std::string_view text, const JobContext& context);

/// A param that has the type of its setting.
[[nodiscard]] Param read_param(const Setting& setting);

}  // namespace tenon
