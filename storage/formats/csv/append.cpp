#include "storage/formats/csv/append.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/names.hpp"
#include "core/value/parse.hpp"
#include "storage/file/format.hpp"
#include "storage/formats/csv/cutter.hpp"
#include "storage/formats/csv/number_marks.hpp"

namespace tenon {
namespace {

constexpr size_t kCheckedBytes = 256 * kKiB;  // at a time
constexpr size_t kCheckedRows = 1000;
constexpr size_t kOldRowShare = 8;  // of the cap. No row has been read yet, so there is room.

void check_header(const Layout& layout, const OutputSpec& output, const Schema& schema) {
  const auto [theirs, ours] = std::ranges::mismatch(layout.names, schema.names);
  if (theirs == layout.names.end() && ours == schema.names.end()) return;
  throw DataError(fmt::format(
      "output {} cannot append to {}: column {} is {} in the file, and {} in the output. Give the output the same "
      "`columns` and `delimiter`, or another `path`.",
      output.name, output.path, ours - schema.names.begin() + 1,
      theirs == layout.names.end() ? "absent" : quote(*theirs), ours == schema.names.end() ? "absent" : quote(*ours)));
}

void check_marks(const SplitRow& row, const NumberMarks& marks, const OutputSpec& output, const Schema& schema) {
  for (size_t column = 0; column < std::min(schema.size(), row.fields.size()) && output.catches.empty(); ++column) {
    Type ours = schema.types[column];
    if (ours.kind != Kind::decimal && ours.kind != Kind::floating) continue;
    ours.decimal_mark = marks.mark_of(column, ours);
    const Type theirs{.kind = ours.kind, .decimal_mark = ours.decimal_mark == '.' ? ',' : '.'};
    const std::string_view text = row.fields[column].text;
    if (text.find(theirs.decimal_mark) == std::string_view::npos || parse_value(text, ours) ||
        !parse_value(text, theirs))
      continue;
    throw DataError(fmt::format(
        R"(output {} cannot append to {}: column {} holds {}, and new rows would have another decimal mark. )"
        R"(Give the output `decimal_mark = "{}"`.)",
        output.name, output.path, quote(schema.names[column]), quote(text), theirs.decimal_mark));
  }
}

/// An open quote would swallow the new rows. The first row's width and the first few's numbers stand for the rest.
void check_rows(Lookahead text, const Layout& layout, const OutputSpec& output, const Schema& schema,
                size_t row_bytes) {
  const auto refuse = [&](std::string_view cause) {
    throw DataError(fmt::format("output {} cannot append to {}: {}", output.name, output.path, cause));
  };
  Cutter cutter(std::move(text), layout, {.chunk_bytes = kCheckedBytes, .row_bytes = row_bytes});
  SplitRow row;
  const NumberMarks marks(output, schema);
  size_t rows = 0;
  try {
    for (Bytes raw; cutter.next(raw);) {
      const bool sound = (raw.view().ends_with('\r') || whole_rows_size(raw.view(), layout.syntax) == raw.size()) &&
                         is_valid_utf8(raw.view());
      for (std::string_view rest = raw.view(); !rest.empty() && !(sound && rows >= kCheckedRows);
           rest.remove_prefix(row.size)) {
        split_row(rest, layout.syntax, row);
        if (starts_blank(row.text, layout.syntax)) continue;
        if (((rows == 0 || !sound) && !layout.fits(row)) || !is_valid_utf8(row.text)) refuse(layout.explain_fault(row));
        if (++rows <= kCheckedRows) check_marks(row, marks, output, schema);
      }
    }
  } catch (const EndlessRow& endless) {
    refuse(endless.what());
  }
}

}  // namespace

std::optional<Following> follow(TextStream& old, const OutputSpec& output, const Schema& schema,
                                const WriteLimits& limits) {
  Dialect dialect = output.dialect;
  if (dialect.long_delimiter.empty()) dialect.delimiter = dialect.delimiter.value_or(format_of(output.path).delimiter);
  Dialect reading = dialect;
  reading.skip = 0;
  reading.quote_is_set = true;
  if (!dialect.header) reading.names = schema.names;
  const size_t row_bytes = limits.memory_cap / kOldRowShare;
  Layout layout;
  try {
    layout = read_header(old, output.path, reading, row_bytes);
  } catch (const EmptyFile&) {
    return std::nullopt;
  }
  check_header(layout, output, schema);
  check_rows(std::move(old.text), layout, output, schema, row_bytes);
  dialect.line_end = layout.line_end;
  if (old.marked) dialect.encoding = old.encoding;
  return Following{dialect, layout.syntax.spaced};
}

}  // namespace tenon
