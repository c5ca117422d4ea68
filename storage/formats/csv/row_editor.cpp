#include "storage/formats/csv/row_editor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/base/names.hpp"
#include "core/rows/cell.hpp"
#include "storage/sink/sink.hpp"
#include "tenon/error.hpp"

namespace tenon {

Layout RowEditor::widened(std::span<const std::string> names, bool has_header) {
  Layout wider = layout_;
  wider.names.insert(wider.names.end(), names.begin(), names.end());
  wider.width += names.size();
  if (!has_header || names.empty()) return wider;

  RowEditor editor(wider, name_);
  const Rows header = header_row({names.begin(), names.end()});
  Bytes text;
  for (size_t index = 0; index < names.size(); ++index) {
    start_field(text);
    // A header that quotes every name must go on doing so, since that decides what `""` means.
    editor.write_field(header.cell(0, index), layout_.names.size() + index, !layout_.keeps_empty_text, text);
  }
  std::string& preamble = wider.preamble.value();
  size_t end = preamble.find_last_not_of("\r\n") + 1;
  for (size_t field = layout_.names.size(); field < layout_.width; ++field) {
    end = preamble.rfind(layout_.syntax.whole_delimiter(), end - layout_.syntax.whole_delimiter().size());
  }
  preamble.insert(end, text.view());
  return wider;
}

void RowEditor::edit(std::string_view raw, const Rows& before, size_t row, const Rows& after, Bytes& out) {
  split_row(raw, layout_.syntax, split_);
  const size_t begin = out.size();
  const char* copied = raw.data();
  for (size_t column = 0; column < before.width; ++column) {
    if (after.cell(0, column) == before.cell(row, column)) continue;
    const Field& field = split_.fields[column];
    const size_t quotes = field.quoted ? 1 : 0;
    out.append({copied, field.text.data() - quotes});
    write_field(after.cell(0, column), column, field.quoted && !needs_protection(field.text, layout_.syntax), out);
    copied = field.text.data() + field.text.size() + quotes;
  }
  if (after.width > before.width) {
    const Field& last = split_.fields[before.width - 1];
    const char* const end = last.text.data() + last.text.size() + (last.quoted ? 1 : 0);
    out.append({std::exchange(copied, end), end});
  }
  for (size_t column = before.width; column < after.width; ++column) {
    start_field(out);
    write_field(after.cell(0, column), column, false, out);
  }
  out.append({copied, raw.data() + raw.size()});
  if (layout_.hides_rows(out.view().substr(begin))) quote_throughout(out, begin, layout_.syntax);
}

void RowEditor::add(const Rows& cells, Bytes& out) {
  const size_t begin = out.size();
  for (size_t column = 0; column < layout_.width; ++column) {
    if (column > 0) out.append(layout_.syntax.whole_delimiter());
    if (column >= cells.width) continue;
    if (column > 0 && layout_.syntax.spaced) out.push_back(' ');
    write_field(cells.cell(0, column), column, false, out);
  }
  if (layout_.hides_rows(out.view().substr(begin))) quote_throughout(out, begin, layout_.syntax);
  out.append(layout_.line_end);
}

void RowEditor::start_field(Bytes& out) const {
  out.append(layout_.syntax.whole_delimiter());
  if (layout_.syntax.spaced) out.push_back(' ');
}

void RowEditor::write_field(std::string_view cell, size_t column, bool always_quoted, Bytes& out) {
  const Grammar& syntax = layout_.syntax;
  arena_.clear();
  const std::string_view text = cell_text(cell, arena_);
  if (text.empty()) {
    if (cell.empty() || !syntax.quote) return out.append(layout_.nulls.empty() ? "" : layout_.nulls.front());
    return out.append(std::string(2, *syntax.quote));
  }

  const bool needs_quotes = needs_protection(text, syntax);
  const bool has_escape = syntax.escape && text.find(*syntax.escape) != std::string_view::npos;
  const bool reads_as_null = !has_escape && std::ranges::count(layout_.nulls, text) != 0;
  if (reads_as_null || (needs_quotes && !syntax.quote && !syntax.escape)) {
    throw DataError(fmt::format("{}: column {} cannot hold {}, which {}. Change the value, or the file's dialect.",
                                name_, quote(layout_.names[column]), quote(text),
                                reads_as_null ? "would read as null" : "needs quotes"));
  }
  if (!needs_quotes && !(always_quoted && syntax.quote)) return out.append(text);
  out.end_at(write_protected(out.room(max_cell_bytes(text.size())), text, syntax));
}

}  // namespace tenon
