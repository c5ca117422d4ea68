#include "storage/formats/csv/grammar.hpp"

#include <algorithm>
#include <optional>

#include "core/base/ascii.hpp"
#include "core/rows/cell.hpp"

namespace tenon {
namespace {

// What PostgreSQL and MySQL mean by each of these after an escape. Only the first four are written.
constexpr std::string_view kControlLetters = "0nrtbfvZ";
constexpr std::string_view kControlBytes{"\0\n\r\t\b\f\v\x1a", kControlLetters.size()};
constexpr size_t kWrittenControls = 4;

/// What an escape and `byte` stand for together, or nothing where they stand for themselves, as in `C:\data`.
/// Between quotes, no program spells a control character with a letter.
std::optional<char> escaped_byte(char byte, const Grammar& grammar) {
  const size_t control = kControlLetters.find(byte);
  if (control == 0 || (control != std::string_view::npos && !grammar.quote)) return kControlBytes[control];
  const bool is_word = ascii::is_letter(byte) || ascii::is_digit(byte) || static_cast<uint8_t>(byte) >= 0x80;
  return !is_word || byte == grammar.delimiter ? std::optional(byte) : std::nullopt;
}

/// Whether a reader would find a delimiter at the start of `rest`, the end of a value. The next delimiter may complete
/// it.
bool starts_delimiter(std::string_view rest, const Grammar& grammar) {
  if (rest.front() != grammar.delimiter) return false;
  const std::string_view whole = grammar.whole_delimiter();
  return rest.starts_with(whole) || (whole.starts_with(rest) && whole.starts_with(whole.substr(rest.size())));
}

}  // namespace

Grammar grammar_of(const Dialect& dialect, char delimiter) {
  if (!dialect.widths.empty()) return {{.delimiter = '\r', .quote = std::nullopt}, {}, dialect.widths};
  delimiter = dialect.long_delimiter.empty() ? dialect.delimiter.value_or(delimiter) : dialect.long_delimiter.front();
  return {{.delimiter = delimiter, .quote = dialect.quote, .escape = dialect.escape}, dialect.long_delimiter};
}

std::vector<std::string> nulls_of(const Dialect& dialect) {
  std::vector<std::string> nulls = dialect.nulls;
  const std::string token{dialect.escape.value_or(0), 'N'};
  if (dialect.escape && !dialect.quote && std::ranges::count(nulls, token) == 0) nulls.push_back(token);
  return nulls;
}

char* write_field_text(char* out, const Field& field, const Grammar& grammar) {
  const std::string_view text = field.text;
  const bool has_escapes = grammar.escape && (field.quoted || !grammar.quote);
  for (size_t at = 0; at < text.size(); ++at) {
    if (has_escapes && text[at] == grammar.escape && at + 1 < text.size()) {
      const std::optional<char> meant = escaped_byte(text[at + 1], grammar);
      *out++ = meant.value_or(text[at]);
      at += meant ? 1 : 0;
    } else {
      *out++ = text[at];
      at += field.quoted && text[at] == grammar.quote ? 1 : 0;
    }
  }
  return out;
}

std::string field_text(const Field& field, const Grammar& grammar) {
  std::string text(field.text.size(), '\0');
  text.resize(static_cast<size_t>(write_field_text(text.data(), field, grammar) - text.data()));
  return text;
}

bool needs_protection(std::string_view text, const Grammar& grammar) {
  for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(1)) {
    const char byte = rest.front();
    if (byte == grammar.quote || byte == grammar.escape || is_line_end(byte) || starts_delimiter(rest, grammar))
      return true;
  }
  return grammar.spaced && text.starts_with(' ');
}

char* write_protected(char* out, std::string_view text, const Grammar& grammar) {
  if (!grammar.escape) return write_quoted(out, text, grammar.quote.value_or('"'));
  if (grammar.quote) *out++ = *grammar.quote;
  for (; !text.empty(); text.remove_prefix(1)) {
    const char byte = text.front();
    const size_t control = grammar.quote ? kWrittenControls : kControlBytes.find(byte);
    const bool divides = grammar.quote ? byte == grammar.quote : starts_delimiter(text, grammar);
    if (control < kWrittenControls || divides || byte == grammar.escape) *out++ = *grammar.escape;
    *out++ = control < kWrittenControls ? kControlLetters[control] : byte;
  }
  if (grammar.quote) *out++ = *grammar.quote;
  return out;
}

}  // namespace tenon
