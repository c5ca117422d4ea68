#include <fmt/format.h>
#include <unistd.h>

#include "parallel/merge/merge.hpp"
#include "parallel/merge/merger.hpp"
#include "parallel/runtime/footprint.hpp"
#include "parallel/runtime/pass.hpp"
#include "parallel/store/stores.hpp"
#include "storage/file/format.hpp"
#include "storage/formats/csv/row_editor.hpp"
#include "storage/open/open.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

/// Where the merged dimension goes.
struct Target {
  std::unique_ptr<Sink> sink;
  std::string name;
  /// Set where the sink takes the file's own text, and only converts its encoding. Otherwise it takes canonical rows.
  const Layout* layout = nullptr;
  size_t piece_bytes = 0;

  [[nodiscard]] std::optional<RowEditor> editor() const {
    return layout == nullptr ? std::nullopt : std::optional<RowEditor>(std::in_place, *layout, name);
  }

  /// Writes `text` outside a pass, and empties it.
  void write_now(Bytes& text) const {
    Deferred deferred;
    Parcel parcel{std::move(text)};
    sink->make_encoder()(parcel);
    sink->write(parcel, deferred);
    run_now(deferred);
    text = std::move(parcel.text);
    text.clear();
  }
};

/// Copies the dimension's text, and puts each edited row in its place.
class RewriteWorker final : public Worker {
 public:
  RewriteWorker(const Target& target, AnswerRuns& edits)
      : target_(target), edits_(edits), editor_(target.editor()), encode_(target.sink->make_encoder()) {}

  void start(const Chunk& chunk) override {
    chunk_ = &chunk;
    rest_ = editor_ && !chunk.raw.empty() ? chunk.raw.view() : chunk.rows.text.view();
    row_ = 0;
    size_t allowance = target_.piece_bytes;
    edits_.take(static_cast<uint32_t>(chunk.number), allowance, stream_);
  }

  bool work(bool /*alone*/) override {
    ready_ = false;
    out_.clear();
    for (; row_ < chunk_->rows.size() && out_.text.size() < target_.piece_bytes; ++row_) {
      if (const AnswerEntry* const edit = stream_.peek(row_)) replace(edit->value);
    }
    const bool done = row_ == chunk_->rows.size();
    // A piece that is cut short has just had a row replaced, and a sink takes whole rows.
    out_.text.append(done ? rest_ : rest_.substr(0, editor_ ? 0 : 1));
    if (!done && !editor_) rest_.remove_prefix(1);
    encode_(out_);
    ready_ = true;
    return done;
  }

  void commit(bool /*last*/, Deferred& deferred) override {
    if (ready_) target_.sink->write(out_, deferred);
  }

 private:
  void replace(std::string_view edited) {
    const std::string_view old = editor_ ? chunk_->raw_row(row_) : chunk_->rows.row(row_);
    const auto before = static_cast<size_t>(old.data() - rest_.data());
    out_.text.append(rest_.substr(0, before));
    rest_.remove_prefix(before + old.size());
    if (!editor_) return out_.text.append(edited);
    cells_.assign(edited, chunk_->rows.width);
    editor_->edit(old, chunk_->rows, row_, cells_, out_.text);
  }

  const Target& target_;
  AnswerRuns& edits_;
  std::optional<RowEditor> editor_;
  Sink::Encoder encode_;
  const Chunk* chunk_ = nullptr;
  AnswerStream stream_;
  std::string_view rest_;  // of the chunk's text, still to be copied
  size_t row_ = 0;
  Rows cells_;
  Parcel out_;
  bool ready_ = false;
};

/// The dimension's layout, if the output is to keep it.
const Layout* layout_to_keep(const MergeSpec& spec, const Feed* dimension) {
  const bool on_terminal = output_path(spec) == kStandardStream && ::isatty(STDOUT_FILENO) != 0;
  if (dimension == nullptr || spec.output_dialect || on_terminal || format_of(spec.output).format != Format::csv) {
    return nullptr;
  }
  const Layout* const layout = dimension->reader().layout();
  if (layout == nullptr || layout->preamble) return layout;
  throw SystemError(fmt::format("{}: the lines above its rows are too long for the memory cap; raise --memory",
                                spec.dimension.paths.front()));
}

Target open_target(Engine& engine, const MergeSpec& spec, const MergePlan& plan, const Feed* dimension,
                   const Feed& changes) {
  Target target{.sink = nullptr,
                .name = spec.dimension.paths.front(),
                .layout = layout_to_keep(spec, dimension),
                .piece_bytes = engine.buffer_bytes(engine.budget.for_merge_results())};
  // A new file is written so that the same flags read it back.
  OutputSpec output{
      .name = "-o", .path = output_path(spec), .dialect = spec.output_dialect.value_or(spec.dimension.dialect)};
  if (target.layout != nullptr)
    output.dialect = {.delimiter = ',', .header = false, .encoding = target.layout->encoding};

  const Job job{.outputs = {output}};
  check_output_paths(job, {changes.reader().parts()});
  target.sink = open_sink(output, job, plan.dimension.schema(), engine.write_limits(1));
  return target;
}

void write_dimension(Engine& engine, Merger& merger, Feed* dimension, const Target& target) {
  engine.begin_phase("rewrite");
  Bytes text;
  if (target.layout != nullptr) {
    text.append(target.layout->preamble.value());
    target.write_now(text);
  }
  if (dimension != nullptr) {
    run_pass(engine, *dimension, {}, [&] { return std::make_unique<RewriteWorker>(target, merger.edits()); });
  }

  engine.begin_phase("append");
  std::optional<RowEditor> editor = target.editor();
  merger.for_each_addition([&](const Rows& row) {
    if (editor) {
      editor->add(row, text);
    } else {
      text.append(row.text.view());
    }
    if (text.size() >= target.piece_bytes) target.write_now(text);
  });
  if (!text.empty()) target.write_now(text);
}

}  // namespace

std::string output_path(const MergeSpec& spec) {
  return spec.output.empty() ? std::string(kStandardStream) : spec.output;
}

MergeCounts merge_file(Engine& engine, const MergeSpec& spec, bool is_new) {
  Lease lease(engine.budget);
  std::vector<const Reader*> readers;
  const auto open_feed = [&](const SourceSpec& source) {
    auto feed = std::make_unique<Feed>(engine, open_reader(source, {}, engine.read_limits()));
    put_in_file_order(engine, feed);
    readers.push_back(&feed->reader());
    return feed;
  };
  const std::unique_ptr<Feed> dimension = is_new ? nullptr : open_feed(spec.dimension);
  const std::unique_ptr<Feed> changes = open_feed(spec.changes);
  lease_formats(lease, engine.budget, readers, std::vector<OutputSpec>{{.path = output_path(spec)}});

  const Schema& schema = changes->reader().schema();
  lease.add(merge_footprint(schema), "this many columns");
  MergePlan plan =
      bind_merge(spec, is_new ? new_dimension(spec, schema) : dimension->reader().schema(), schema, engine.now());
  if (is_new) check_reads_back(spec, plan.dimension.schema(), format_of(output_path(spec)).format);
  Target target = open_target(engine, spec, plan, dimension.get(), *changes);
  lease.add(target.sink->memory_bytes(), "the output");

  Merger merger(engine, spec, std::move(plan), *changes, is_new ? 0 : dimension->reader().size_hint());
  merger.read_changes(false);
  if (dimension) merger.read_versions(*dimension);
  merger.apply();
  write_dimension(engine, merger, dimension.get(), target);
  engine.begin_phase("sync");
  publish({&target.sink, 1});
  return merger.counts();
}

}  // namespace tenon
