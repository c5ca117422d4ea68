#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/dimension/setting.hpp"
#include "parallel/runtime/feed.hpp"
#include "parallel/spill/answer_runs.hpp"

namespace tenon {

/// What a merge does to the rows of one input, in that input's order: its edits to the dimension, or the new versions
/// that the changes open. Each use reads the input again, and applies them.
struct Patches {
  Engine& engine;
  const MergeSetting& setting;
  Feed* feed;  ///< Null for a dimension that was not read.
  bool are_new;
  std::unique_ptr<AnswerRuns> runs;
  uint64_t count = 0;
  /// For new versions with a surrogate, by chunk: the greatest that was given out before it.
  std::vector<int64_t> surrogates{};

  /// How much a worker may make before it hands that on.
  [[nodiscard]] size_t piece_bytes() const { return engine.buffer_bytes(engine.budget.for_merge_results()); }
  /// Comes before each pass that applies them.
  void start_pass() const { runs->start_pass(engine.buffer_bytes(engine.budget.for_results())); }
};

/// The rows of one chunk that have patches, as the merged dimension has them.
class PatchedRows {
 public:
  /// With `every_row` it gives the other rows too, with any columns that are added.
  PatchedRows(const Patches& patches, bool every_row) : patches_(patches), every_row_(every_row) {}

  /// Called in order. `chunk` must outlast its rows.
  void start(const Chunk& chunk);
  /// Moves to the next row, or returns false.
  [[nodiscard]] bool next();

  [[nodiscard]] const Chunk& chunk() const { return *chunk_; }
  /// The row of the chunk that it comes from.
  [[nodiscard]] size_t origin() const { return origin_; }
  [[nodiscard]] const Rows& cells() const { return cells_; }

 private:
  const Patches& patches_;
  bool every_row_;
  const Chunk* chunk_ = nullptr;
  AnswerStream stream_;
  size_t origin_ = 0;
  size_t unseen_ = 0;  // the first row that has not been given
  int64_t surrogate_ = 0;
  Rows cells_;
};

/// What a pass does with patched rows. Each worker has its own.
class PatchOutput {
 public:
  virtual ~PatchOutput() = default;

  virtual void start(const Chunk& /*chunk*/) {}
  /// These three are called in parallel: for each row, after the last of a chunk, and before a piece is handed on.
  virtual void add(const PatchedRows& row, Bytes& out) = 0;
  virtual void end_chunk(Bytes& /*out*/) {}
  virtual void encode(Parcel& /*piece*/) {}
  /// Called in order.
  virtual void write(const Parcel& piece, Deferred& deferred) = 0;
};

/// One whose pieces go to a sink.
class SinkOutput : public PatchOutput {
 public:
  explicit SinkOutput(Sink& sink) : sink_(sink), encode_(sink.make_encoder()) {}

  void encode(Parcel& piece) final { encode_(piece); }
  void write(const Parcel& piece, Deferred& deferred) final { sink_.write(piece, deferred); }

 private:
  Sink& sink_;
  Sink::Encoder encode_;
};

/// A pass over the input of `patches`.
void apply_patches(const Patches& patches, bool every_row, const std::function<std::unique_ptr<PatchOutput>()>& make);

/// Appends the patched rows to `sink`, each followed by `suffix`.
void write_patched(const Patches& patches, std::string_view suffix, Sink& sink);

/// The new versions as a source of about `text_bytes` that can be read once, with ordinals from `first_ordinal` on.
[[nodiscard]] std::unique_ptr<Reader> read_patched(const Patches& patches, uint64_t first_ordinal, uint64_t text_bytes);

}  // namespace tenon
