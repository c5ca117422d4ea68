#pragma once

#include <string_view>

#include "core/job/setting.hpp"

namespace tenon {

/// Reads a TOML document as a table of settings. `file` is what messages call it. Throws JobError.
[[nodiscard]] Setting parse_toml(std::string_view text, std::string_view file);

}  // namespace tenon
