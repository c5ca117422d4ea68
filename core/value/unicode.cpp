#include "core/value/unicode.hpp"

#include <utf8proc.h>

#include "core/value/ascii.hpp"

namespace tenon {
namespace {

constexpr size_t kMaxCharacterBytes = 4;

/// The bytes of `word` that are 10xxxxxx. The multiplication sums them without needing a popcount instruction.
size_t count_continuations(ascii::Word word) {
  const ascii::Word marks = word & ~(word << 1) & ascii::kTopBits;
  return ((marks >> 7) * ascii::repeat(1)) >> 56;
}

void append(Bytes& out, utf8proc_int32_t code) {
  char* const start = out.room(kMaxCharacterBytes);
  out.end_at(start + utf8proc_encode_char(code, std::bit_cast<utf8proc_uint8_t*>(start)));
}

bool is_cased(char32_t code) {
  const auto point = static_cast<utf8proc_int32_t>(code);
  return code != kInvalidCode && utf8proc_tolower(point) != utf8proc_toupper(point);
}

/// Calls `map(out, previous, code, rest)` to append what becomes of each character. Invalid bytes are kept.
template <class Map>
std::string_view map_characters(std::string_view text, Arena& arena, Map map) {
  thread_local Bytes out;
  out.clear();
  char32_t previous = kInvalidCode;
  while (!text.empty()) {
    const char byte = text.front();
    const Character character = first_character(text);
    text.remove_prefix(character.bytes);
    if (character.code == kInvalidCode) {
      out.push_back(byte);
    } else {
      map(out, previous, character.code, text);
    }
    previous = character.code;
  }
  return arena.copy(out.view());
}

std::string_view flip_ascii_case(std::string_view text, uint8_t first, Arena& arena) {
  char* const out = arena.allocate(text.size());
  ascii::flip_case(out, text, first);
  return {out, text.size()};
}

}  // namespace

Character first_character(std::string_view text) {
  if (const auto byte = static_cast<unsigned char>(text.front()); byte < 0x80) return {byte, 1};
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t bytes =
      utf8proc_iterate(std::bit_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  return bytes > 0 ? Character{static_cast<char32_t>(code), static_cast<size_t>(bytes)} : Character{};
}

size_t count_characters(std::string_view text) {
  size_t count = text.size();
  for (size_t i = 0; i < text.size(); i += ascii::kWordBytes) count -= count_continuations(ascii::load_within(text, i));
  return count;
}

size_t prefix_bytes(std::string_view text, size_t count) {
  if (count >= text.size()) return text.size();
  if (ascii::is_ascii(text.substr(0, count))) return count;
  size_t bytes = 0;
  for (; bytes < text.size(); ++bytes) {
    if (!is_continuation(text[bytes]) && count-- == 0) break;
  }
  return bytes;
}

std::string_view to_upper(std::string_view text, Arena& arena) {
  if (ascii::is_ascii(text)) return flip_ascii_case(text, 'a', arena);
  return map_characters(text, arena, [](Bytes& out, char32_t /*previous*/, char32_t code, std::string_view /*rest*/) {
    if (code == U'ß') {
      out.append("SS");
    } else {
      append(out, utf8proc_toupper(static_cast<utf8proc_int32_t>(code)));
    }
  });
}

std::string_view to_lower(std::string_view text, Arena& arena) {
  if (ascii::is_ascii(text)) return flip_ascii_case(text, 'A', arena);
  return map_characters(text, arena, [](Bytes& out, char32_t previous, char32_t code, std::string_view rest) {
    if (code == U'Σ' && is_cased(previous) && (rest.empty() || !is_cased(first_character(rest).code))) {
      out.append("ς");
    } else {
      append(out, utf8proc_tolower(static_cast<utf8proc_int32_t>(code)));
    }
  });
}

}  // namespace tenon
