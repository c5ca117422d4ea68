#pragma once

#include <cstdint>
#include <string_view>

#include "core/base/arena.hpp"
#include "core/value/ascii.hpp"

namespace tenon {

/// How text keys compare. `standard` ignores surrounding spaces and Unicode composition; `ignore_case` adds case.
enum class Compare : uint8_t { standard, exact, ignore_case };

/// What `text_key` does for text that may have to change.
[[nodiscard]] std::string_view normalise_key(std::string_view text, Compare compare, Arena& arena);

/// Bytes that are equal exactly where the keys are: part of `text` where that will do, else new text in `arena`.
/// `text` must be padded.
[[nodiscard]] inline std::string_view text_key(std::string_view text, Compare compare, Arena& arena) {
  if (compare == Compare::exact || text.empty()) return text;
  const bool plain = compare == Compare::standard && text.front() > ' ' && text.back() > ' ' && ascii::is_ascii(text);
  return plain ? text : normalise_key(text, compare, arena);
}

}  // namespace tenon
