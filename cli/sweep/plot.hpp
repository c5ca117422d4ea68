#pragma once

#include <span>
#include <string>

#include "cli/sweep/trial.hpp"

namespace tenon {

/// An SVG document of time against the memory cap, with a line for each number of threads.
/// `trials` is not empty, and ascends by cap. The document holds no text from the job.
[[nodiscard]] std::string plot_trials(std::span<const Trial> trials);

}  // namespace tenon
