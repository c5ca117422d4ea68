#include <fmt/format.h>
#include <unistd.h>

#include "core/dimension/columns.hpp"
#include "parallel/merge/merge.hpp"
#include "parallel/merge/merger.hpp"
#include "parallel/runtime/footprint.hpp"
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
  std::optional<Layout> layout;
};

/// Copies the dimension's text, and puts each edited row in its place.
class Rewriter final : public SinkOutput {
 public:
  explicit Rewriter(const Target& target) : SinkOutput(*target.sink) {
    if (target.layout) editor_.emplace(*target.layout, target.name);
  }

  void start(const Chunk& chunk) override {
    rest_ = editor_ && !chunk.raw.empty() ? chunk.raw.view() : chunk.rows.text.view();
  }

  void add(const PatchedRows& row, Bytes& out) override {
    const Chunk& chunk = row.chunk();
    const std::string_view old = editor_ ? chunk.raw_row(row.origin()) : chunk.rows.row(row.origin());
    const auto before = static_cast<size_t>(old.data() - rest_.data());
    out.append(rest_.substr(0, before));
    rest_.remove_prefix(before + old.size());
    if (editor_) return editor_->edit(old, chunk.rows, row.origin(), row.cells(), out);
    out.append(row.cells().text.view());
    rest_.remove_prefix(1);
  }

  void end_chunk(Bytes& out) override { out.append(rest_); }

 private:
  std::optional<RowEditor> editor_;
  std::string_view rest_;  // of the chunk's text, still to be copied
};

/// Writes new rows in the dimension's layout.
class Appender final : public SinkOutput {
 public:
  explicit Appender(const Target& target) : SinkOutput(*target.sink), editor_(target.layout.value(), target.name) {}

  void add(const PatchedRows& row, Bytes& out) override { editor_.add(row.cells(), out); }

 private:
  RowEditor editor_;
};

/// A dimension that is rewritten in place keeps the format that its flag gives, whatever its name.
Format output_format(const MergeSpec& spec) {
  return spec.output == spec.dimension.paths.front() ? spec.dimension.format : Format::by_extension;
}

/// The dimension's layout, with any new columns, if the output is to keep it.
std::optional<Layout> layout_to_keep(const MergeSpec& spec, const MergePlan& plan, const Feed* dimension) {
  const bool on_terminal = output_path(spec) == kStandardStream && ::isatty(STDOUT_FILENO) != 0;
  if (dimension == nullptr || spec.output_dialect || on_terminal ||
      format_of(spec.output, output_format(spec)).format != Format::csv) {
    return std::nullopt;
  }
  const Layout* const layout = dimension->reader().layout();
  if (layout == nullptr) return std::nullopt;
  if (layout->has_footer || !layout->syntax.widths.empty()) {
    throw JobError(fmt::format(
        "a merge keeps the layout of {0}, and cannot write {1}. To write plain CSV instead, pass -o FILE and "
        "--output-delimiter ','. If only CHANGES has {1}, pass --changes-{2} in place of --{2}.",
        spec.dimension.paths.front(), layout->has_footer ? "a footer" : "fixed widths",
        layout->has_footer ? "footer" : "widths"));
  }
  if (!layout->preamble) {
    throw SystemError(fmt::format("{}: the lines above its rows are too long for the memory cap; raise --memory",
                                  spec.dimension.paths.front()));
  }
  return RowEditor(*layout, spec.dimension.paths.front())
      .widened(std::span(plan.schema.names).subspan(plan.dimension.schema().size()), spec.dimension.dialect.header);
}

Target open_target(Engine& engine, const MergeSpec& spec, const MergePlan& plan, const Feed* dimension) {
  Target target{.sink = nullptr, .name = spec.dimension.paths.front(), .layout = layout_to_keep(spec, plan, dimension)};
  // A new file is written so that the same flags read it back.
  OutputSpec output{.name = "-o",
                    .path = output_path(spec),
                    .format = output_format(spec),
                    .dialect = spec.output_dialect.value_or(spec.dimension.dialect)};
  if (target.layout) output.dialect = {.delimiter = ',', .header = false, .encoding = target.layout->encoding};
  output.dialect.widths.clear();
  // Numbers keep the spelling that those flags read, unless the output has a decimal mark of its own.
  if (!spec.output_dialect || !spec.output_dialect->decimal_mark_is_set) {
    output.dialect.decimal_mark = '.';
    output.dialect.decimal_mark_is_set = false;
  }
  Schema schema = plan.schema;
  if (target.layout) schema.types.assign(schema.size(), Type());  // the sink must not look into the file's own text
  target.sink = open_sink(output, {.outputs = {output}}, schema, engine.write_limits(spec.delta.empty() ? 1 : 2));
  return target;
}

void write_dimension(Engine& engine, const Merger& merger, const Target& target) {
  engine.begin_phase("rewrite");
  if (target.layout) {
    Parcel preamble;
    preamble.text.append(target.layout->preamble.value());
    target.sink->make_encoder()(preamble);
    Deferred deferred;
    target.sink->write(preamble, deferred);
    run_now(deferred);
  }
  apply_patches(merger.edits(), merger.plan().adds_columns(), [&] { return std::make_unique<Rewriter>(target); });

  engine.begin_phase("append");
  if (!target.layout || merger.additions().count == 0) return write_patched(merger.additions(), "\n", *target.sink);
  apply_patches(merger.additions(), false, [&] { return std::make_unique<Appender>(target); });
}

}  // namespace

void merge_file(Engine& engine, const MergeSpec& spec, bool is_new) {
  Lease lease(engine.budget);
  std::vector<const Reader*> readers;
  std::vector<std::span<const Part>> inputs;
  const auto open_feed = [&](const SourceSpec& source) {
    auto feed = std::make_unique<Feed>(engine, open_reader(source, {.params = spec.params}, engine.read_limits()));
    put_in_file_order(engine, feed);
    readers.push_back(&feed->reader());
    inputs.emplace_back(feed->reader().parts());
    return feed;
  };
  const std::unique_ptr<Feed> dimension = is_new ? nullptr : open_feed(spec.dimension);
  const std::unique_ptr<Feed> changes = open_feed(spec.changes);
  const Job files = files_of(spec);
  lease_formats(lease, engine.budget, readers, files.outputs);

  const Schema& schema = changes->reader().schema();
  lease.add(std::max(merge_footprint(schema), merge_footprint(readers.front()->schema())), "this many columns");
  MergePlan plan =
      bind_merge(spec, is_new ? new_dimension(spec, schema) : dimension->reader().schema(), schema, engine.now());
  if (is_new) check_reads_back(spec, plan.schema, format_of(output_path(spec), output_format(spec)).format);
  check_output_paths(files, {changes->reader().parts()});
  std::unique_ptr<Sink> delta = open_delta(engine, spec, plan.schema, inputs);
  Target target = open_target(engine, spec, plan, dimension.get());
  lease.add(target.sink->memory_bytes() + (delta ? delta->memory_bytes() : 0), "the output");

  Merger merger(engine, spec, std::move(plan), *changes, is_new ? 0 : dimension->reader().size_hint());
  merger.read_changes();
  if (dimension) merger.read_versions(*dimension);
  merger.apply(spec.until.empty() && spec.through.empty() && !spec.infer);
  write_dimension(engine, merger, target);

  if (delta) write_delta(engine, merger, *delta);
  engine.begin_phase("sync");
  if (delta) hand_over({&delta, 1}, engine.publication);
  target.sink->prepare();
  engine.publication.add(target.sink->pending(), Publication::Turn::dimension);
}

}  // namespace tenon
