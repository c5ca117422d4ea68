#include "storage/formats/csv/layout.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/names.hpp"

namespace tenon {
namespace {

/// The first field beyond the named ones that holds a value, or the number of fields.
size_t first_unnamed_value(const Layout& layout, const SplitRow& row) {
  const auto is_empty = [&](std::string_view text) {
    return text.find_first_not_of(' ') == std::string_view::npos || std::ranges::count(layout.nulls, text) > 0;
  };
  size_t field = layout.names.size();
  while (field < row.fields.size() && is_empty(row.fields[field].text)) ++field;
  return std::min(field, row.fields.size());
}

/// A row may leave out unnamed fields, unless its own empty last field suggests that a named one is what it lacks.
bool has_right_width(const Layout& layout, const SplitRow& row) {
  return row.width == layout.width ||
         (row.width >= layout.names.size() && row.width < layout.width && !row.fields.back().text.empty());
}

std::string describe_field(const Layout& layout, const SplitRow& row, size_t field) {
  const std::string value = quote(row.fields[field].text);
  if (field < layout.names.size()) return fmt::format("column {} holds {}", quote(layout.names[field]), value);
  return fmt::format("field {} holds {}", field + 1, value);
}

std::string explain_invalid_text(const Layout& layout, const SplitRow& row) {
  size_t field = 0;
  while (field + 1 < row.fields.size() && is_valid_utf8(row.fields[field].text)) ++field;
  return fmt::format(R"({}, which is not valid {}. Set `encoding` to what the file was saved in, such as "{}".)",
                     describe_field(layout, row, field), layout.encoding.empty() ? "UTF-8" : layout.encoding,
                     layout.encoding.empty() ? "windows-1252" : "UTF-8");
}

bool has_backslash_before_quote(std::string_view text, const Grammar& syntax) {
  return syntax.quote && !syntax.escape && text.find(std::string{'\\', *syntax.quote}) != std::string_view::npos;
}

std::string explain_quote_fault(const Layout& layout, const SplitRow& row) {
  const std::string field = describe_field(layout, row, row.faulty_field);
  if (row.fault == QuoteFault::last_line_end_escaped) {
    return fmt::format("{}, and the file ends in the middle of it. Check that the file is whole.", field);
  }
  return fmt::format("{}, where {}. Mend the value, or {}.", field,
                     row.fault == QuoteFault::unclosed ? "the quote is never closed; the file may have been cut off"
                                                       : "text follows the closing quote",
                     advise_on_quotes(row.text, layout.syntax));
}

std::string advise_on_width(const Layout& layout, const SplitRow& row) {
  const Grammar& syntax = layout.syntax;
  if (has_backslash_before_quote(row.text, syntax)) return "Mend the row, or " + advise_on_quotes(row.text, syntax);
  const bool escapes_delimiter = row.text.find(std::string{'\\', syntax.delimiter}) != std::string_view::npos;
  if (!syntax.escapes_anywhere() && (escapes_delimiter || row.text.ends_with('\\'))) {
    return R"(Mend the row, or if it is MySQL's or PostgreSQL's text, set `escape = '\'` and `quote = false`)";
  }
  return fmt::format("{}, or set `delimiter` if it is not {}{}",
                     row.width > layout.width ? "Put quotes around a value that holds the delimiter"
                                              : "Look for a missing field, or a line end outside quotes",
                     quote(syntax.whole_delimiter()),
                     row.width == 1 ? ". If such lines end the file, give their number as `footer`" : "");
}

std::string explain_misfit(const Layout& layout, const SplitRow& row) {
  if (row.fault != QuoteFault::none) return explain_quote_fault(layout, row);
  if (!layout.syntax.widths.empty() && row.width > layout.width) {
    return fmt::format("the row goes on after its last column, with {}. Check `widths`, which count characters.",
                       quote(row.fields.back().text));
  }
  for (size_t field = 0; field < row.fields.size(); ++field) {
    if (!layout.doubts_escape(row.fields[field])) continue;
    return fmt::format(
        R"({}, with an escape outside quotes. Set `quote = false` if this is PostgreSQL's or MySQL's text, or )"
        R"(`quote = '"'` if it is Spark's.)",
        describe_field(layout, row, field));
  }
  if (layout.hides_rows(row.text)) {
    return fmt::format(
        R"(quotes join {} lines that would each be a whole row: {}. Set `quote = false` if quotes are ordinary text )"
        R"(in this file, or `quote = '"'` if they enclose values.)",
        count_line_ends(row.text) + 1, quote(row.text));
  }
  if (!has_right_width(layout, row)) {
    return fmt::format("the row has {} field{}, not {}: {}. {}.", row.width, row.width == 1 ? "" : "s", layout.width,
                       quote(row.text), advise_on_width(layout, row));
  }
  return fmt::format("{}, but has no name. Name every column with `names`.",
                     describe_field(layout, row, first_unnamed_value(layout, row)));
}

}  // namespace

std::string advise_on_quotes(std::string_view text, const Grammar& syntax) {
  return has_backslash_before_quote(text, syntax)
             ? R"(set `escape = '\'` if a backslash marks the quotes inside a value, as in Spark's CSV)"
             : "set `quote = false` if quotes are ordinary text in this file";
}

std::string explain_long_row(std::string_view start, const Grammar& syntax) {
  const std::string message = fmt::format("the row that begins {} is too long for the memory cap.", quote(start));
  if (!syntax.quote) return message + " Look for missing line ends, or raise --memory.";
  return fmt::format("{} Look for a quote that is never closed, {}, or raise --memory.", message,
                     advise_on_quotes(start, syntax));
}

bool Layout::doubts_escape(const Field& field) const {
  return doubts_quotes && syntax.escape && !field.quoted && field.text.find(*syntax.escape) != std::string_view::npos &&
         std::ranges::count(nulls, field.text) == 0;
}

bool Layout::fits(const SplitRow& row) const {
  return row.fault == QuoteFault::none && has_right_width(*this, row) &&
         first_unnamed_value(*this, row) == row.fields.size() && !hides_rows(row.text) &&
         std::ranges::none_of(row.fields, [&](const Field& field) { return doubts_escape(field); });
}

std::string Layout::explain_fault(const SplitRow& row) const {
  return fits(row) ? explain_invalid_text(*this, row) : explain_misfit(*this, row);
}

}  // namespace tenon
