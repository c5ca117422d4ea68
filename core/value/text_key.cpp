#include "core/value/text_key.hpp"

#include <utf8proc.h>

#include <array>
#include <utility>
#include <vector>

#include "core/value/ascii.hpp"
#include "core/value/unicode.hpp"

namespace tenon {
namespace {

/// The first byte of U+0300, below which nothing combines or has another composed form.
constexpr uint8_t kFirstCombiningLead = 0xCC;

/// Common characters that composition leaves alone, so long as they have only each other for neighbours.
constexpr std::array<std::pair<char32_t, char32_t>, 8> kComposedRanges{{
    {0x0000, 0x02FF},  // Latin
    {0x0388, 0x0482},  // Greek and Cyrillic
    {0x2010, 0x2027},  // dashes and quotes
    {0x20A0, 0x20BF},  // currency signs
    {0x3041, 0x3096},  // hiragana
    {0x30A1, 0x30FF},  // katakana
    {0x4E00, 0x9FFF},  // ideographs
    {0xAC00, 0xD7A3},  // Hangul syllables
}};

bool is_below_combining_marks(std::string_view text) {
  ascii::Word marks = 0;
  for (size_t i = 0; i < text.size(); i += ascii::kWordBytes) {
    const ascii::Word word = ascii::load_within(text, i);
    marks |= word & ascii::mark_at_least(word, kFirstCombiningLead - 0x80);
  }
  return marks == 0;
}

bool is_in_composed_ranges(std::string_view text) {
  while (!text.empty()) {
    const Character character = first_character(text);
    const auto holds = [&](const auto& range) {
      return character.code >= range.first && character.code <= range.second;
    };
    if (std::ranges::none_of(kComposedRanges, holds)) return false;
    text.remove_prefix(character.bytes);
  }
  return true;
}

/// NFC, after any `extra` mapping. Text that is not UTF-8 is its own key.
std::string_view compose(std::string_view text, int extra, Arena& arena) {
  thread_local std::vector<utf8proc_int32_t> codes;
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | extra);
  const auto decompose = [&] {
    return utf8proc_decompose(std::bit_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), codes.data(),
                              std::ssize(codes), options);
  };
  utf8proc_ssize_t count = decompose();
  if (count >= std::ssize(codes)) {
    codes.resize(static_cast<size_t>(count) + 1);  // re-encoding adds a terminator
    count = decompose();
  }
  if (count >= 0) count = utf8proc_reencode(codes.data(), count, options);
  if (count < 0) return text;
  return arena.copy({std::bit_cast<const char*>(codes.data()), static_cast<size_t>(count)});
}

}  // namespace

std::string_view text_key(std::string_view text, Compare compare, Arena& arena) {
  if (compare == Compare::exact) return text;
  text = ascii::trim(text);
  if (compare == Compare::ignore_case) {
    return ascii::is_ascii(text) ? to_lower(text, arena) : compose(text, UTF8PROC_CASEFOLD, arena);
  }
  return is_below_combining_marks(text) || is_in_composed_ranges(text) ? text : compose(text, 0, arena);
}

}  // namespace tenon
