#include "storage/formats/csv/append.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/names.hpp"
#include "storage/file/format.hpp"
#include "storage/formats/csv/cutter.hpp"

namespace tenon {
namespace {

constexpr size_t kCheckedBytes = 256 * kKiB;  // at a time
constexpr size_t kOldRowShare = 8;            // of the cap. No row has been read yet, so there is room.

void check_header(const Layout& layout, const OutputSpec& output, const Schema& schema) {
  const auto [theirs, ours] = std::ranges::mismatch(layout.names, schema.names);
  if (theirs == layout.names.end() && ours == schema.names.end()) return;
  throw DataError(fmt::format(
      "output {} cannot append to {}: column {} is {} in the file, and {} in the output. Give the output the same "
      "`columns` and `delimiter`, or another `path`.",
      output.name, output.path, ours - schema.names.begin() + 1,
      theirs == layout.names.end() ? "absent" : quote(*theirs), ours == schema.names.end() ? "absent" : quote(*ours)));
}

/// An open quote would swallow the new rows. Only the first row's width is checked, as a sign of the others'.
void check_rows(Lookahead text, const Layout& layout, const OutputSpec& output, size_t row_bytes) {
  const auto refuse = [&](std::string_view cause) {
    throw DataError(fmt::format("output {} cannot append to {}: {}", output.name, output.path, cause));
  };
  Cutter cutter(std::move(text), layout, {.chunk_bytes = kCheckedBytes, .row_bytes = row_bytes});
  SplitRow row;
  bool has_row = false;
  try {
    for (Bytes raw; cutter.next(raw);) {
      const bool sound = (raw.view().ends_with('\r') || whole_rows_size(raw.view(), layout.syntax) == raw.size()) &&
                         is_valid_utf8(raw.view());
      for (std::string_view rest = raw.view(); !rest.empty() && !(sound && has_row); rest.remove_prefix(row.size)) {
        split_row(rest, layout.syntax, row);
        if (starts_blank(row.text, layout.syntax)) continue;
        if (!layout.fits(row) || !is_valid_utf8(row.text)) refuse(layout.explain_fault(row));
        has_row = true;
      }
    }
  } catch (const EndlessRow& endless) {
    refuse(endless.what());
  }
}

}  // namespace

std::optional<Dialect> dialect_to_follow(TextStream& old, const OutputSpec& output, const Schema& schema,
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
  check_rows(std::move(old.text), layout, output, row_bytes);
  dialect.line_end = layout.line_end;
  if (old.marked) dialect.encoding = old.encoding;
  return dialect;
}

}  // namespace tenon
