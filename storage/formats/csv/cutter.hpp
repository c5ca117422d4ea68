#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>

#include "core/base/bytes.hpp"
#include "storage/file/file.hpp"
#include "storage/formats/csv/layout.hpp"
#include "storage/source/reader.hpp"
#include "storage/source/stream.hpp"

namespace tenon {

/// Cuts the text of one file into runs of whole rows. Where it cuts depends only on the text and the limits.
class Cutter {
 public:
  /// `layout` must outlive this.
  Cutter(Lookahead text, const Layout& layout, const ReadLimits& limits);

  /// Sets `raw` to what `decode_delimited` takes, or returns false at the end. Throws EndlessRow.
  bool next(Bytes& raw);

  /// The most text in a chunk whose rows are all shorter than that.
  [[nodiscard]] static size_t chunk_bytes(const ReadLimits& limits);
  /// The size of as many of these whole rows as are safe to decode together, and at least one.
  [[nodiscard]] static size_t safe_size(std::string_view rows, const Layout& layout, const ReadLimits& limits);

 private:
  /// Reads until `raw` holds `size` bytes. Returns false if the text ended first, or a fault ended it.
  bool fill(Bytes& raw, size_t size);

  Lookahead text_;
  const Layout& layout_;
  ReadLimits limits_;
  std::exception_ptr fault_;  ///< Thrown once the rows before it have been returned.
};

/// Cuts a span of a plain file into runs of whole rows, and where it may, leaves the reading to other threads.
///
/// 1. `next` only marks out equal steps of the file. A chunk is the rows that end within its step.
/// 2. `read` guesses where the first of them begins, from the bytes before the step, and finds the last from there.
/// 3. `confirm` takes a chunk if it begins where the one before it ended.
///
/// After a wrong guess, and for the end of the span, a Cutter reads in order. Only it deals with long rows and faults.
/// Which chunks are taken depends only on the text and the limits.
class FileCutter {
 public:
  /// Both offsets are at the start of a row, or `end` is beyond the file.
  struct Span {
    uint64_t begin = 0;
    uint64_t end = 0;
  };

  /// The file must still be as `stamp` after every read. `layout` must outlive this.
  FileCutter(const Part& part, const FileStamp& stamp, const Layout& layout, const ReadLimits& limits, Span span,
             bool may_guess);

  /// As `Reader::next`. While it is `guessing`, false only ends a stretch: `resume` once its chunks are confirmed.
  bool next(Chunk& chunk);
  [[nodiscard]] bool guessing() const { return !cutter_; }
  void resume();

  /// Whether `next` left this chunk to `read` and `confirm`.
  [[nodiscard]] static bool is_guess(const Chunk& chunk) { return chunk.end_offset != 0; }
  /// Fills in `chunk.raw`, or returns false where the chunk is sure to be dropped. Any thread may call it.
  [[nodiscard]] bool read(Chunk& chunk) const;
  [[nodiscard]] bool confirm(const Chunk& chunk);

  /// How far into the file `next` has come.
  [[nodiscard]] uint64_t offset() const { return offset_; }

 private:
  class SpanStream;

  size_t read_at(uint64_t offset, std::span<char> buffer) const;
  [[nodiscard]] uint64_t bytes_left() const;
  void cut_in_order(size_t least_chunks);

  File file_;
  FileStamp stamp_;
  const Layout& layout_;
  ReadLimits limits_;
  uint64_t end_;
  bool may_guess_;
  size_t look_back_;
  size_t step_;

  uint64_t offset_;  ///< Of the next chunk or step.
  std::optional<Cutter> cutter_;
  size_t chunks_before_guessing_ = 0;

  uint64_t stretch_begin_ = 0;
  uint64_t confirmed_ = 0;
  std::atomic<bool> guessed_wrong_ = false;
};

}  // namespace tenon
