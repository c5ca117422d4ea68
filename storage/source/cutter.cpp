#include "storage/source/cutter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/base/names.hpp"
#include "core/rows/scan.hpp"
#include "storage/source/decode.hpp"
#include "storage/source/endless_row.hpp"
#include "storage/source/split.hpp"

namespace tenon {
namespace {

constexpr size_t kLineEndBytes = 2;
constexpr size_t kMaxRowBytes = 1024 * kMiB;  // positions have 32 bits, and quoting can double a row

size_t most_bytes(const ReadLimits& limits) { return std::min(limits.row_bytes, kMaxRowBytes) + kLineEndBytes; }

}  // namespace

Cutter::Cutter(Lookahead text, const Layout& layout, const ReadLimits& limits)
    : text_(std::move(text)), layout_(layout), limits_(limits) {}

size_t Cutter::chunk_bytes(const ReadLimits& limits) {
  return std::clamp<size_t>(limits.chunk_bytes, 1, most_bytes(limits));
}

bool Cutter::next(Bytes& raw) {
  raw.clear();
  for (size_t size = chunk_bytes(limits_);; size = std::min(2 * size, most_bytes(limits_))) {
    const bool more = fill(raw, size);
    if (!more && !fault_) {
      if (raw.empty()) return false;
      const bool crlf = layout_.line_end == "\r\n";
      if (!raw.view().ends_with('\n')) raw.append(crlf && !raw.view().ends_with('\r') ? "\r\n" : "\n");
    }
    if (const size_t whole = whole_rows_size(raw.view(), layout_.syntax)) {
      const size_t taken = safe_size(raw.view().substr(0, whole), layout_, limits_);
      text_.put_back(raw.view().substr(taken));
      raw.resize(taken);
      return true;
    }
    if (fault_) std::rethrow_exception(fault_);
    if (more && size == most_bytes(limits_)) throw EndlessRow(explain_long_row(raw.view()));
    if (more) continue;
    const bool on_last_line = raw.view().find_first_of("\r\n") > raw.view().find_last_not_of("\r\n");
    if (on_last_line) return true;  // it hides no other row, so it is merely malformed
    throw EndlessRow(
        fmt::format("a quote in the row that begins {} is never closed, so the rows after it cannot be read. Close "
                    "it, or set `quote = false` if quotes are ordinary text in this file.",
                    quote(raw.view())));
  }
}

// A malformed row gets a cell for every column, however short it is. Sound rows have a byte for each, so pass whole.
size_t Cutter::safe_size(std::string_view rows, const Layout& layout, const ReadLimits& limits) {
  const size_t most_lines = kLineEndBytes * std::max(chunk_bytes(limits), rows.size()) / layout.names.size();
  if (most_lines >= rows.size() / 2 || count_line_end_bytes(rows) <= most_lines) return rows.size();
  if (const size_t size = whole_rows_size(rows.substr(0, 2 * most_lines), layout.syntax)) return size;
  SplitRow first;
  split_row(rows, layout.syntax, first);
  return first.size;
}

bool Cutter::fill(Bytes& raw, size_t size) {
  try {
    while (raw.size() < size) {
      char* const end = raw.room(size - raw.size());
      const size_t count = text_.read({end, size - raw.size()});
      if (count == 0) return false;
      raw.end_at(end + count);
    }
    return true;
  } catch (const DataError&) {
    fault_ = std::current_exception();
    text_ = Lookahead(nullptr);
    return false;
  }
}

}  // namespace tenon
