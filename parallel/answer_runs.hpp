#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "core/join/answer_pages.hpp"
#include "parallel/context.hpp"

namespace tenon {

/// The answers of every slice, in scratch: a run for each slice, in the order asked.
///
/// A later pass takes each chunk's answers off the front of the runs, so main order is restored without a sort.
class AnswerRuns {
 public:
  /// Reading holds two pages of each run, about `memory` in all.
  AnswerRuns(Context& context, size_t runs, uint64_t chunks, size_t memory);

  /// Each run is written by one thread, which must flush the writer.
  [[nodiscard]] AnswerPageWriter writer(size_t run);
  void seal();

  /// Gives `stream` the answers for a chunk. Chunks come in order, and an earlier one than the last starts a new pass.
  ///
  /// Those that fit `allowance` are copied, and taken off it. More are merged to scratch, and streamed from there.
  void take(uint32_t chunk, size_t& allowance, AnswerStream& stream);

 private:
  struct Page {
    PageId id;
    Position first;
    uint32_t bytes;
  };

  struct Run {
    std::vector<Page> pages;
    size_t next_page = 0;
    Bytes page;
    size_t offset = 0;  // of the next group in `page`
    Bytes ahead;
    Transfer reading;  // of `pages[next_page]`, into `ahead`
  };

  /// The run's next group if it is for `chunk`. It lasts until the next call.
  [[nodiscard]] std::string_view next_group(size_t index, uint32_t chunk);
  void turn_page(Run& run);
  /// Frees a page that held one very long row, once that has been taken.
  void drop_long_page(Run& run) const;
  void note_next_chunk(size_t index);
  void merge(uint32_t chunk, AnswerStream& stream);

  Context& context_;
  size_t page_bytes_;
  Lease lease_;
  Scratch scratch_;
  std::vector<Run> runs_;
  std::vector<uint32_t> next_chunks_;  // by run, apart so that looking through them is quick
  std::vector<std::atomic<uint64_t>> chunk_bytes_;
  std::optional<uint32_t> last_chunk_;
};

}  // namespace tenon
