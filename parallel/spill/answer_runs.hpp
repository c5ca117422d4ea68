#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include "core/join/answer_pages.hpp"
#include "parallel/runtime/engine.hpp"

namespace tenon {

/// The answers of every slice, in scratch: a run for each slice, in the order asked.
///
/// A later pass takes each chunk's answers off the front of the runs, so main order is restored without a sort. Where
/// the runs are too many for that, or a chunk's answers too large, they are first merged, and each chunk then reads its
/// own a page at a time.
class AnswerRuns {
 public:
  /// Reading holds up to three pages of each run, about `memory` in all. Pages are sized for `expected_runs`.
  AnswerRuns(Engine& engine, size_t expected_runs, uint64_t chunks, size_t memory);
  AnswerRuns(const AnswerRuns&) = delete;
  AnswerRuns& operator=(const AnswerRuns&) = delete;
  ~AnswerRuns();

  /// How many runs `memory` can read without merging them first.
  [[nodiscard]] static size_t most_runs(size_t memory);

  /// Starts a run, which one thread writes and must flush. Any thread may call it.
  [[nodiscard]] AnswerPageWriter writer();
  void seal();

  /// Comes before each pass, in which a chunk may hold `allowance` of these answers.
  void start_pass(size_t allowance);
  /// Gives `stream` the answers for a chunk, which it must read while the chunk is in flight. Chunks come in order.
  void take(uint32_t chunk, AnswerStream& stream);

 private:
  struct Page {
    PageId id;
    Position first;
    uint32_t last_chunk;
    uint32_t bytes;
  };

  class Loaded;
  struct Run;
  struct Written;
  class Head;

  /// What `take` needs of each run's next page, kept apart so that looking through them is quick.
  struct Front {
    uint32_t first_chunk;
    uint32_t last_chunk;
    Loaded* loaded;
  };

  /// A page that has given all its answers, but from which a chunk in flight may still copy.
  struct Retired {
    uint64_t take;
    std::unique_ptr<Loaded> loaded;
  };

  [[nodiscard]] size_t page_bytes_to_merge(size_t runs) const;
  /// Merges every `step`th run from `first` on, for the chunks from one up to another. Returns the count of entries.
  uint64_t merge(size_t first, size_t step, std::pair<uint32_t, uint32_t> chunks, bool page_each,
                 AnswerPageWriter out) const;
  void merge_all();
  void stream_merged(uint32_t chunk, AnswerStream& stream) const;

  [[nodiscard]] Loaded& load_front(size_t index);
  /// Moves on to the run's next page, and returns the one before.
  [[nodiscard]] std::unique_ptr<Loaded> turn_page(size_t index);
  void note_front(size_t index);
  [[nodiscard]] std::unique_ptr<Loaded> start_reading(const Page& page);
  void recycle(std::unique_ptr<Loaded> loaded);

  Engine& engine_;
  size_t memory_;
  size_t expected_runs_;
  Lease lease_;
  std::unique_ptr<Written> written_;
  std::vector<std::atomic<uint64_t>> chunk_bytes_;
  /// Once they are merged, each run holds the answers of the chunks from one of these up to the next.
  std::vector<uint32_t> merged_chunks_;

  std::vector<Front> fronts_;
  uint64_t takes_ = 0;
  std::deque<Retired> retired_;
  std::vector<Bytes> spare_buffers_;
};

}  // namespace tenon
