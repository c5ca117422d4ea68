#include "storage/formats/csv/cutter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "core/base/names.hpp"
#include "core/rows/scan.hpp"
#include "storage/formats/csv/split.hpp"
#include "storage/source/parts.hpp"

namespace tenon {
namespace {

constexpr size_t kLineEndBytes = 2;
constexpr size_t kMaxRowBytes = 1024 * kMiB;  // positions have 32 bits, and quoting can double a row

size_t most_bytes(const ReadLimits& limits) { return std::min(limits.row_bytes, kMaxRowBytes) + kLineEndBytes; }

// Holds the start of nearly any row, and reading it twice costs next to nothing.
constexpr size_t kLookBackBytes = 4 * kKiB;
// Every thread waits at the end of a stretch of guesses, so none starts with fewer chunks to go, or sooner after a
// wrong one.
constexpr size_t kLeastStretchChunks = 32;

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
    if (more && size == most_bytes(limits_)) throw EndlessRow(explain_long_row(raw.view(), layout_.syntax));
    if (more) continue;
    const bool on_last_line = raw.view().find_first_of("\r\n") > raw.view().find_last_not_of("\r\n");
    if (on_last_line || !layout_.syntax.quote) return true;  // it hides no other row, so it is merely malformed
    throw EndlessRow(
        fmt::format("a quote in the row that begins {} is never closed, so the rows after it cannot be read. Close "
                    "it, or {}.",
                    quote(raw.view()), advise_on_quotes(raw.view(), layout_.syntax)));
  }
}

// A malformed row gets a cell for every column, however short it is. So does a short line of fixed widths.
// Other rows have a byte for each, so pass whole.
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
    return read_until(text_, raw, size);
  } catch (const DataError&) {
    fault_ = std::current_exception();
    text_ = Lookahead(nullptr);
    return false;
  }
}

class FileCutter::SpanStream final : public Stream {
 public:
  explicit SpanStream(const FileCutter& owner) : owner_(owner), offset_(owner.offset_) {}

  size_t read(std::span<char> buffer) override {
    const size_t count = owner_.read_at(offset_, buffer.first(std::min(buffer.size(), owner_.end_ - offset_)));
    offset_ += count;
    return count;
  }

 private:
  const FileCutter& owner_;
  uint64_t offset_;
};

FileCutter::FileCutter(const Part& part, const FileStamp& stamp, const Layout& layout, const ReadLimits& limits,
                       Span span, bool may_guess)
    : file_(open_part(part)),
      stamp_(stamp),
      layout_(layout),
      limits_(limits),
      end_(span.end),
      may_guess_(may_guess),
      look_back_(std::min(Cutter::chunk_bytes(limits) / 2, kLookBackBytes)),
      step_(Cutter::chunk_bytes(limits) - look_back_),
      offset_(span.begin) {
  cut_in_order(0);
}

size_t FileCutter::read_at(uint64_t offset, std::span<char> buffer) const {
  const size_t count = file_.read_at(offset, buffer);
  file_.check_unchanged(stamp_);
  return count;
}

uint64_t FileCutter::bytes_left() const { return std::max(std::min(end_, stamp_.size), offset_) - offset_; }

void FileCutter::cut_in_order(size_t least_chunks) {
  cutter_.emplace(Lookahead(std::make_unique<SpanStream>(*this)), layout_, limits_);
  chunks_before_guessing_ = least_chunks;
}

bool FileCutter::next(Chunk& chunk) {
  if (cutter_ && may_guess_ && chunks_before_guessing_ == 0 && bytes_left() >= kLeastStretchChunks * step_) {
    cutter_.reset();
    stretch_begin_ = confirmed_ = offset_;
    guessed_wrong_ = false;
  }
  chunk.offset = offset_;
  if (guessing()) {
    if (guessed_wrong_ || bytes_left() <= step_) return false;
    chunk.end_offset = offset_ += step_;
    return true;
  }
  if (!cutter_->next(chunk.raw)) return false;
  offset_ += chunk.raw.size();
  chunks_before_guessing_ -= std::min<size_t>(chunks_before_guessing_, 1);
  return true;
}

void FileCutter::resume() {
  offset_ = confirmed_;
  cut_in_order(kLeastStretchChunks);
}

bool FileCutter::read(Chunk& chunk) const {
  Bytes& raw = chunk.raw;
  const auto read_whole_rows = [&](uint64_t begin, uint64_t end) {
    raw.resize(end - begin);
    raw.resize(read_at(begin, {raw.data(), raw.size()}));
    raw.resize(whole_rows_size(raw.view(), layout_.syntax));
    return begin + raw.size();
  };
  // The guess is that the text looked back on begins outside quotes. Any closing quote in it settles the matter.
  const uint64_t back = std::min<uint64_t>(look_back_, chunk.offset - stretch_begin_);
  chunk.offset = read_whole_rows(chunk.offset - back, chunk.offset);
  chunk.end_offset = read_whole_rows(chunk.offset, chunk.end_offset);
  if (!raw.empty() && Cutter::safe_size(raw.view(), layout_, limits_) == raw.size()) return true;
  chunk.offset = chunk.end_offset = UINT64_MAX;
  return false;
}

bool FileCutter::confirm(const Chunk& chunk) {
  if (guessed_wrong_ || chunk.offset != confirmed_) {
    guessed_wrong_ = true;
    return false;
  }
  confirmed_ = chunk.end_offset;
  return true;
}

}  // namespace tenon
