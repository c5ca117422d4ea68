#pragma once

#include <cstdint>
#include <string_view>

#include "core/base/arena.hpp"

namespace tenon {

/// How text keys compare. `standard` ignores surrounding spaces and Unicode composition; `ignore_case` adds case.
enum class Compare : uint8_t { standard, exact, ignore_case };

/// Bytes that are equal exactly where the keys are: part of `text` where that will do, else new text in `arena`.
/// `text` must be padded.
[[nodiscard]] std::string_view text_key(std::string_view text, Compare compare, Arena& arena);

}  // namespace tenon
