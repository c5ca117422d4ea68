#include "storage/formats/csv/split.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/rows/cell.hpp"

namespace tenon {
namespace {

constexpr size_t kNone = std::string_view::npos;

size_t skip_spaces(std::string_view text, size_t at, const Syntax& syntax) {
  while (at < text.size() && text[at] == ' ' && syntax.delimiter != ' ') ++at;
  return at;
}

size_t find_field_end(std::string_view text, size_t at, char delimiter) {
  while (at < text.size() && text[at] != delimiter && !is_line_end(text[at])) ++at;
  return at;
}

size_t find_closing_quote(std::string_view text, size_t opening) {
  const char quote = text[opening];
  size_t at = text.find(quote, opening + 1);
  while (at != kNone && at + 1 < text.size() && text[at + 1] == quote) at = text.find(quote, at + 2);
  return at;
}

/// Adds the field at `begin` to `row`, and returns where it ends.
size_t split_field(std::string_view text, size_t begin, const Syntax& syntax, SplitRow& row) {
  const size_t first = syntax.spaced ? skip_spaces(text, begin, syntax) : begin;
  const bool quoted = first < text.size() && text[first] == syntax.quote;
  const size_t closing = quoted ? find_closing_quote(text, first) : kNone;
  // A quote that never closes takes in everything up to the line ends that finish the text.
  const size_t last = quoted && closing == kNone ? text.find_last_not_of("\r\n") : closing;
  const size_t rest = quoted ? skip_spaces(text, last + 1, syntax) : first;
  const size_t end = find_field_end(text, rest, syntax.delimiter);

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

/// A run of adjacent quotes. One of even length never changes whether the text is inside quotes.
struct QuoteRun {
  size_t begin = 0;
  size_t end = 0;

  [[nodiscard]] bool odd() const { return (end - begin) % 2 == 1; }
};

bool could_start_field(std::string_view text, size_t at, const Syntax& syntax) {
  while (syntax.spaced && at > 0 && text[at - 1] == ' ') --at;
  return at == 0 || text[at - 1] == syntax.delimiter || is_line_end(text[at - 1]);
}

/// The last run before `end` that is surely followed by text outside quotes, or an empty run at 0.
/// An odd run that cannot open a field either closes one or is ordinary bytes, as in `5" nail`.
QuoteRun last_sure_run(std::string_view text, size_t end, const Syntax& syntax, char quote) {
  while (const void* const found = ::memrchr(text.data(), quote, end)) {
    const auto last = static_cast<size_t>(static_cast<const char*>(found) - text.data());
    const QuoteRun run{.begin = text.find_last_not_of(quote, last) + 1, .end = last + 1};
    if (run.odd() && !could_start_field(text, run.begin, syntax)) return run;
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
size_t past_last_row_end(std::string_view text, size_t begin, char quote) {
  size_t found = 0;
  bool inside = false;
  while (begin < text.size()) {
    QuoteRun run{.begin = std::min(text.find(quote, begin), text.size())};
    run.end = std::min(text.find_first_not_of(quote, run.begin), text.size());
    if (!inside) found = std::max(found, past_last_line_end(text, begin, run.begin));
    inside = inside != run.odd();
    begin = run.end;
  }
  return found;
}

}  // namespace

void split_row(std::string_view text, const Syntax& syntax, SplitRow& row) {
  row.fields.clear();
  row.width = 0;
  row.fault = QuoteFault::none;
  size_t end = split_field(text, 0, syntax, row);
  while (end < text.size() && text[end] == syntax.delimiter) end = split_field(text, end + 1, syntax, row);
  row.text = text.substr(0, end);
  row.size = past_line_end(text, end);
}

std::string field_text(const Field& field, const Syntax& syntax) {
  std::string text(field.text);
  if (field.quoted && syntax.quote) {
    text.resize(static_cast<size_t>(halve_quotes(text.data(), field.text, *syntax.quote) - text.data()));
  }
  return text;
}

bool could_be_several_rows(std::string_view row, const Syntax& syntax, size_t least, size_t most) {
  size_t lines = 0;
  for (std::string_view rest = row; !rest.empty(); ++lines) {
    const std::string_view line(rest.begin(), std::ranges::find_if(rest, is_line_end));
    const size_t fields = static_cast<size_t>(std::ranges::count(line, syntax.delimiter)) + 1;
    if ((fields < least || fields > most) && !starts_blank(line, syntax.delimiter)) return false;
    rest.remove_prefix(past_line_end(rest, line.size()));
  }
  if (lines < 2) return false;
  SplitRow split;
  split_row(row, syntax, split);
  const auto is_bare = [](const Field& field) { return !field.quoted && !field.text.empty(); };
  return std::ranges::any_of(split.fields, is_bare) || std::ranges::count(split.fields, true, &Field::quoted) < 2;
}

void quote_throughout(Bytes& text, size_t begin, const Syntax& syntax) {
  const std::string row(text.view().substr(begin));
  SplitRow split;
  split_row(row, syntax, split);
  const auto has_value = [](const Field& field) { return field.quoted || !field.text.empty(); };
  bool lone = std::ranges::count_if(split.fields, has_value) == 1;
  text.resize(begin);
  for (const Field& field : split.fields) {
    if (has_value(field) || std::exchange(lone, false)) {
      const std::string value = field_text(field, syntax);
      text.end_at(write_quoted(text.room(max_cell_bytes(value.size())), value, syntax.quote.value_or('"')));
    }
    text.push_back(syntax.delimiter);
  }
  text.resize(text.size() - 1);
}

size_t count_line_ends(std::string_view text) {
  size_t count = 0;
  char previous = 0;
  for (const char byte : text) {
    if (byte == '\r' || (byte == '\n' && previous != '\r')) ++count;
    previous = byte;
  }
  return count;
}

size_t whole_rows_size(std::string_view text, const Syntax& syntax) {
  if (text.ends_with('\r')) text.remove_suffix(1);
  if (!syntax.quote) return past_last_line_end(text, 0, text.size());
  for (size_t end = text.size(); end > 0;) {
    const QuoteRun run = last_sure_run(text, end, syntax, *syntax.quote);
    if (const size_t size = past_last_row_end(text.substr(0, end), run.end, *syntax.quote)) return size;
    end = run.begin;
  }
  return 0;
}

}  // namespace tenon
