#include "parallel/merge/patches.hpp"

#include "core/dimension/patch.hpp"
#include "parallel/runtime/pass.hpp"
#include "storage/store/store_reader.hpp"

namespace tenon {
namespace {

class PatchWorker final : public Worker {
 public:
  PatchWorker(const Patches& patches, bool every_row, std::unique_ptr<PatchOutput> output)
      : rows_(patches, every_row), output_(std::move(output)), piece_bytes_(patches.piece_bytes()) {}

  void start(const Chunk& chunk) override {
    rows_.start(chunk);
    output_->start(chunk);
  }

  bool work(bool /*alone*/) override {
    ready_ = false;
    out_.clear();
    bool done = false;
    while (out_.text.size() < piece_bytes_ && !done) {
      done = !rows_.next();
      if (!done) output_->add(rows_, out_.text);
    }
    if (done) output_->end_chunk(out_.text);
    if (out_.text.empty()) return done;
    output_->encode(out_);
    ready_ = true;
    return done;
  }

  void commit(bool /*last*/, Deferred& deferred) override {
    if (ready_) output_->write(out_, deferred);
  }

 private:
  PatchedRows rows_;
  std::unique_ptr<PatchOutput> output_;
  size_t piece_bytes_;
  Parcel out_;
  bool ready_ = false;
};

class SuffixedOutput final : public SinkOutput {
 public:
  SuffixedOutput(std::string_view suffix, Sink& sink) : SinkOutput(sink), suffix_(suffix) {}

  void add(const PatchedRows& row, Bytes& out) override {
    out.append(row.cells().row(0));
    out.append(suffix_);
  }

 private:
  std::string_view suffix_;
};

/// It takes the steps of a pass over the changes one after another, within the pass that reads it.
class PatchedReader final : public OrdinalReader {
 public:
  PatchedReader(const Patches& patches, uint64_t first_ordinal, uint64_t text_bytes)
      : patches_(patches),
        feed_(*patches.feed),
        rows_(patches, false),
        lease_(patches.engine.budget),
        chunk_bytes_(patches.engine.read_limits().chunk_bytes),
        ordinal_(first_ordinal),
        left_(patches.count) {
    lease_.add(patches.engine.budget.per_chunk() / 2, "the new versions");
    schema_ = patches.setting.plan.schema;
    parts_ = {{.name = "the new versions"}};
    sizes_.text_bytes = text_bytes;
  }

  void start_pass(const ReadScope& /*scope*/) override {
    patches_.start_pass();
    feed_.start(false);
  }

  bool next(Chunk& chunk) override {
    chunk.part = 0;
    chunk.raw.clear();
    while (chunk.raw.size() < chunk_bytes_ && (started_ || read_changes())) {
      started_ = rows_.next();
      if (!started_) continue;
      pack(chunk.raw, ordinal_++, rows_.cells().text.view());
      --left_;
    }
    return !chunk.raw.empty();
  }

  [[nodiscard]] std::optional<double> fraction_read() const override { return feed_.fraction_read(); }

 private:
  bool read_changes() {
    while (left_ > 0) {
      if (!feed_.next(changes_)) {
        if (!feed_.reader().resume()) break;
        continue;
      }
      feed_.decode(changes_);
      if (!feed_.reader().confirm(changes_)) continue;
      feed_.number(changes_);
      rows_.start(changes_);
      return true;
    }
    return false;
  }

  const Patches& patches_;
  Feed& feed_;
  PatchedRows rows_;
  Lease lease_;
  size_t chunk_bytes_;
  uint64_t ordinal_;
  uint64_t left_;
  Chunk changes_;
  bool started_ = false;  // whether `rows_` may have more
};

}  // namespace

void PatchedRows::start(const Chunk& chunk) {
  chunk_ = &chunk;
  unseen_ = 0;
  if (chunk.number < patches_.surrogates.size()) surrogate_ = patches_.surrogates[chunk.number];
  patches_.runs->take(static_cast<uint32_t>(chunk.number), stream_);
}

bool PatchedRows::next() {
  const AnswerEntry* const entry = stream_.front();
  origin_ = every_row_ ? unseen_ : entry != nullptr ? entry->row : chunk_->rows.size();
  if (origin_ == chunk_->rows.size()) return false;
  unseen_ = origin_ + 1;
  const bool is_patched = entry != nullptr && entry->row == origin_;
  cells_.reset(patches_.setting.plan.columns.size());
  if (!patches_.surrogates.empty()) ++surrogate_;
  apply_patch(patches_.setting, chunk_->rows, origin_, patches_.are_new, surrogate_, is_patched ? entry->value : "",
              cells_);
  if (is_patched) stream_.pop();
  return true;
}

void apply_patches(const Patches& patches, bool every_row, const std::function<std::unique_ptr<PatchOutput>()>& make) {
  if (patches.feed == nullptr) return;
  patches.start_pass();
  run_pass(patches.engine, *patches.feed, {.again = true},
           [&] { return std::make_unique<PatchWorker>(patches, every_row, make()); });
}

void write_patched(const Patches& patches, std::string_view suffix, Sink& sink) {
  if (patches.count != 0) apply_patches(patches, false, [&] { return std::make_unique<SuffixedOutput>(suffix, sink); });
}

std::unique_ptr<Reader> read_patched(const Patches& patches, uint64_t first_ordinal, uint64_t text_bytes) {
  return std::make_unique<PatchedReader>(patches, first_ordinal, text_bytes);
}

}  // namespace tenon
