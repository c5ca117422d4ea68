#include "core/rows/cell.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace tenon {
namespace {

/// Cells are short, so this uses the compiler's own 16-byte vectors, which need no dispatch.
bool needs_quotes(std::string_view text) {
  using Vector = char __attribute__((vector_size(16)));
  constexpr Vector kLanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  for (size_t at = 0; at < text.size(); at += sizeof(Vector)) {
    Vector bytes;
    std::memcpy(&bytes, &text[at], sizeof bytes);
    const auto left = static_cast<char>(std::min(text.size() - at, sizeof(Vector)));
    const auto found = ((bytes == ',') | (bytes == '"') | (bytes == '\n') | (bytes == '\r')) & (kLanes < left);
    const auto halves = std::bit_cast<std::array<uint64_t, 2>>(found);
    if ((halves[0] | halves[1]) != 0) return true;
  }
  return false;
}

}  // namespace

std::string_view unquote(std::string_view cell, Arena& arena) {
  const std::string_view inner = cell.substr(1, cell.size() - 2);
  if (inner.find('"') == std::string_view::npos) return inner;
  char* const start = arena.allocate(inner.size());
  return {start, halve_quotes(start, inner, '"')};
}

char* write_cell(char* out, std::string_view text) {
  if (text.empty()) return out;
  return needs_quotes(text) ? write_quoted(out, text, '"') : copy_padded(out, text);
}

char* write_quoted(char* out, std::string_view text, char quote) {
  *out++ = quote;
  for (const char byte : text) {
    *out++ = byte;
    if (byte == quote) *out++ = quote;
  }
  *out++ = quote;
  return out;
}

char* halve_quotes(char* out, std::string_view inner, char quote) {
  for (size_t at = 0; at < inner.size(); at += inner[at] == quote ? 2U : 1U) *out++ = inner[at];
  return out;
}

}  // namespace tenon
