#pragma once

#include <string>

#include "core/job/job.hpp"

namespace tenon {

/// The job as a person would write it: only the settings that differ from their defaults.
/// `parse_job` reads it back as the same job, given a file in `job.folder`.
[[nodiscard]] std::string to_toml(const Job& job);

}  // namespace tenon
