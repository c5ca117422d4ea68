#include "storage/formats/csv/split.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/base/unicode.hpp"
#include "core/rows/cell.hpp"

namespace tenon {
namespace {

constexpr size_t kNone = std::string_view::npos;

size_t skip_spaces(std::string_view text, size_t at, const Grammar& syntax) {
  while (at < text.size() && text[at] == ' ' && syntax.delimiter != ' ') ++at;
  return at;
}

size_t find_field_end(std::string_view text, size_t at, const Grammar& syntax) {
  const bool has_escapes = syntax.escapes_anywhere();
  while (at < text.size() && !syntax.ends_line(text[at])) {
    if (text[at] == syntax.delimiter && text.substr(at).starts_with(syntax.long_delimiter)) break;
    const bool escapes = has_escapes && text[at] == syntax.escape;
    const bool escapes_crlf = escapes && syntax.ends_line('\r') && text.substr(at + 1).starts_with("\r\n");
    at += 1 + (escapes ? 1 : 0) + (escapes_crlf ? 1 : 0);
  }
  return std::min(at, text.size());
}

/// Whether an odd number of escapes comes just before `at`.
bool follows_escape(std::string_view text, size_t at, const Grammar& syntax) {
  if (!syntax.escape) return false;
  return (at - (text.substr(0, at).find_last_not_of(*syntax.escape) + 1)) % 2 == 1;
}

size_t find_closing_quote(std::string_view text, size_t opening, const Grammar& syntax) {
  const char quote = text[opening];
  for (size_t at = text.find(quote, opening + 1); at != kNone; at = text.find(quote, at + 1)) {
    if (follows_escape(text, at, syntax)) continue;
    if (at + 1 == text.size() || text[at + 1] != quote) return at;
    ++at;
  }
  return kNone;
}

/// Adds the field at `begin` to `row`, and returns where it ends.
size_t split_field(std::string_view text, size_t begin, const Grammar& syntax, SplitRow& row) {
  const size_t first = syntax.spaced ? skip_spaces(text, begin, syntax) : begin;
  const bool quoted = first < text.size() && text[first] == syntax.quote;
  const size_t closing = quoted ? find_closing_quote(text, first, syntax) : kNone;
  // A quote that never closes takes in everything up to the line ends that finish the text.
  const size_t last = quoted && closing == kNone ? text.find_last_not_of("\r\n") : closing;
  const size_t rest = quoted ? skip_spaces(text, last + 1, syntax) : first;
  const size_t end = find_field_end(text, rest, syntax);

  Field field{.text = text.substr(first, end - first), .quoted = quoted, .padded = first != begin};
  if (quoted && closing != kNone && rest == end) {
    field.text = text.substr(first + 1, closing - first - 1);
  } else if (quoted) {
    field.quoted = false;
    if (row.fault == QuoteFault::none) {
      row.fault = closing == kNone ? QuoteFault::unclosed : QuoteFault::text_after_close;
      row.faulty_field = row.fields.size() - (row.fields.size() == kMaxColumns ? 1 : 0);
    }
  }
  if (++row.width <= kMaxColumns) row.fields.push_back(field);
  return end;
}

/// Adds the fields of a line of fixed widths to `row`, and one more for any text beyond them. Returns where it ends.
size_t split_by_widths(std::string_view text, const Grammar& syntax, SplitRow& row) {
  const size_t end = find_field_end(text, 0, syntax);
  std::string_view rest = text.substr(0, end);
  for (const size_t width : syntax.widths) {
    size_t size = 0;  // `prefix_bytes` would need padding, which a header's sample lacks
    for (size_t left = width; size < rest.size() && (is_continuation(rest[size]) || left-- > 0);) ++size;
    row.fields.push_back({without_padding(rest.substr(0, size))});
    rest.remove_prefix(size);
  }
  if (!without_padding(rest).empty()) row.fields.push_back({without_padding(rest)});
  row.width = row.fields.size();
  return end;
}

/// A run of adjacent quotes. One of even length never changes whether the text is inside quotes.
struct QuoteRun {
  size_t begin = 0;
  size_t end = 0;

  /// An escaped quote is ordinary text inside quotes. Outside them, so is the whole run.
  [[nodiscard]] bool odd(std::string_view text, const Grammar& syntax) const {
    return end != begin && ((end - begin) % 2 == 1) != follows_escape(text, begin, syntax);
  }
};

/// Whether a delimiter ends at `at`, outside quotes. One such as `::` can overlap itself, so this reads forwards.
bool follows_delimiter(std::string_view text, size_t at, std::string_view delimiter) {
  text = text.substr(0, at);
  if (delimiter.size() == 1 || !text.ends_with(delimiter)) return text.ends_with(delimiter);
  size_t end = text.find_last_not_of(delimiter) + 1;
  while (end != at && text.find(delimiter, end) != kNone) end = text.find(delimiter, end) + delimiter.size();
  return end == at;
}

bool could_start_field(std::string_view text, size_t at, const Grammar& syntax) {
  while (syntax.spaced && at > 0 && text[at - 1] == ' ') --at;
  return at == 0 || is_line_end(text[at - 1]) || follows_delimiter(text, at, syntax.whole_delimiter());
}

/// The last run before `end` that is surely followed by text outside quotes, or an empty run at 0.
/// An odd run that cannot open a field either closes one or is ordinary bytes, as in `5" nail`.
QuoteRun last_sure_run(std::string_view text, size_t end, const Grammar& syntax, char quote) {
  while (const void* const found = ::memrchr(text.data(), quote, end)) {
    const auto last = static_cast<size_t>(static_cast<const char*>(found) - text.data());
    const QuoteRun run{.begin = text.find_last_not_of(quote, last) + 1, .end = last + 1};
    if (run.odd(text, syntax) && !could_start_field(text, run.begin, syntax)) return run;
    end = run.begin;
  }
  return {};
}

/// Just past the last line end from `begin` up to `end`, or 0.
size_t past_last_line_end(std::string_view text, size_t begin, size_t end) {
  while (end > begin && !is_line_end(text[end - 1])) --end;
  return end > begin ? end : 0;
}

/// As `past_last_line_end`, but outside quotes, for a stretch that starts outside and where every odd run toggles.
size_t past_last_row_end(std::string_view text, size_t begin, const Grammar& syntax, char quote) {
  size_t found = 0;
  bool inside = false;
  while (begin < text.size()) {
    QuoteRun run{.begin = std::min(text.find(quote, begin), text.size())};
    run.end = std::min(text.find_first_not_of(quote, run.begin), text.size());
    if (!inside) found = std::max(found, past_last_line_end(text, begin, run.begin));
    inside = inside != run.odd(text, syntax);
    begin = run.end;
  }
  return found;
}

/// As `past_last_line_end`, for text that has no quotes but may have escapes.
size_t past_last_unescaped_line_end(std::string_view text, const Grammar& syntax) {
  for (size_t end = text.size(); end > 0; --end) {
    if (!syntax.ends_line(text[end - 1])) continue;
    const bool crlf = syntax.ends_line('\r') && text.substr(0, end).ends_with("\r\n");
    if (!follows_escape(text, end - (crlf ? 2 : 1), syntax)) return end;
  }
  return 0;
}

}  // namespace

void split_row(std::string_view text, const Grammar& syntax, SplitRow& row) {
  row.fields.clear();
  row.width = 0;
  row.fault = QuoteFault::none;
  size_t end = syntax.widths.empty() ? split_field(text, 0, syntax, row) : split_by_widths(text, syntax, row);
  while (end < text.size() && !syntax.ends_line(text[end])) {
    end = split_field(text, end + syntax.whole_delimiter().size(), syntax, row);
  }
  row.text = text.substr(0, end);
  row.size = past_line_end(text, end);
  if (syntax.escapes_anywhere() && end == text.size() && text.ends_with('\n')) {
    row.fault = QuoteFault::last_line_end_escaped;
    row.faulty_field = row.fields.size() - 1;
    row.text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  }
}

bool could_be_several_rows(std::string_view row, const Grammar& syntax, size_t least, size_t most) {
  size_t lines = 0;
  for (std::string_view rest = row; !rest.empty(); ++lines) {
    const std::string_view line(rest.begin(), std::ranges::find_if(rest, is_line_end));
    const size_t fields = static_cast<size_t>(std::ranges::count(line, syntax.delimiter)) + 1;
    if ((fields < least || fields > most) && !starts_blank(line, syntax)) return false;
    rest.remove_prefix(past_line_end(rest, line.size()));
  }
  if (lines < 2) return false;
  SplitRow split;
  split_row(row, syntax, split);
  const auto is_bare = [](const Field& field) { return !field.quoted && !field.text.empty(); };
  return std::ranges::any_of(split.fields, is_bare) || std::ranges::count(split.fields, true, &Field::quoted) < 2;
}

void quote_throughout(Bytes& text, size_t begin, const Grammar& syntax) {
  const std::string row(text.view().substr(begin));
  SplitRow split;
  split_row(row, syntax, split);
  const auto has_value = [](const Field& field) { return field.quoted || !field.text.empty(); };
  bool lone = std::ranges::count_if(split.fields, has_value) == 1;
  text.resize(begin);
  for (const Field& field : split.fields) {
    if (has_value(field) || std::exchange(lone, false)) {
      const std::string value = field_text(field, syntax);
      text.end_at(write_protected(text.room(max_cell_bytes(value.size())), value, syntax));
    }
    text.push_back(syntax.delimiter);
  }
  text.resize(text.size() - 1);
}

size_t count_line_ends(std::string_view text, const Grammar& syntax) {
  if (syntax.returns_are_text) return static_cast<size_t>(std::ranges::count(text, '\n'));
  size_t count = 0;
  char previous = 0;
  for (const char byte : text) {
    if (byte == '\r' || (byte == '\n' && previous != '\r')) ++count;
    previous = byte;
  }
  return count;
}

size_t whole_rows_size(std::string_view text, const Grammar& syntax) {
  if (text.ends_with('\r')) text.remove_suffix(1);
  if (!syntax.quote) return past_last_unescaped_line_end(text, syntax);
  for (size_t end = text.size(); end > 0;) {
    const QuoteRun run = last_sure_run(text, end, syntax, *syntax.quote);
    if (const size_t size = past_last_row_end(text.substr(0, end), run.end, syntax, *syntax.quote)) return size;
    end = run.begin;
  }
  return 0;
}

}  // namespace tenon
