#include "storage/formats/jsonl/line_cutter.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/names.hpp"
#include "core/rows/scan.hpp"

namespace tenon {
namespace {

/// The size of the first `count` lines of `text`, or of all its whole lines if it has fewer.
size_t size_of_lines(std::string_view text, size_t count) {
  if (count >= text.size() || count_line_end_bytes(text) <= count) return text.rfind('\n') + 1;
  size_t size = 0;
  for (size_t end = 0; count > 0 && (end = text.find('\n', size)) != std::string_view::npos; --count) size = end + 1;
  return size;
}

}  // namespace

bool LineCutter::next(Bytes& lines, size_t bytes, size_t most_lines) {
  lines.clear();
  for (size_t size = bytes;; size = std::min(2 * size, line_bytes_)) {
    const bool more = fill(lines, size);
    if (!more && !fault_ && !lines.empty() && !lines.view().ends_with('\n')) lines.push_back('\n');
    if (const size_t whole = size_of_lines(lines.view(), size == bytes ? most_lines : 1)) {
      text_.put_back(lines.view().substr(whole));
      lines.resize(whole);
      return true;
    }
    if (fault_) std::rethrow_exception(fault_);
    if (!more) return false;
    if (size >= line_bytes_) {
      throw EndlessRow(
          fmt::format("the line that begins {} is too long for the memory cap. Raise --memory, or if it holds many "
                      "records, give each a line of its own.",
                      quote(lines.view())));
    }
  }
}

bool LineCutter::fill(Bytes& lines, size_t size) {
  try {
    return read_until(text_, lines, size);
  } catch (const DataError&) {
    fault_ = std::current_exception();
    text_ = Lookahead(nullptr);
    return false;
  }
}

}  // namespace tenon
