#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/base/names.hpp"
#include "core/dimension/columns.hpp"
#include "core/join/key_set.hpp"
#include "core/rows/cell.hpp"
#include "core/rows/coding.hpp"
#include "core/value/format.hpp"
#include "parallel/merge/merge.hpp"
#include "parallel/merge/merger.hpp"
#include "parallel/runtime/footprint.hpp"
#include "parallel/runtime/pass.hpp"
#include "parallel/store/stores.hpp"
#include "storage/formats/database/dimension_table.hpp"
#include "storage/open/open.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

/// The kind of the first time in `--at-column`; `Kind::null` if there is none.
Kind first_time_kind(Engine& engine, const MergePlan& plan, Feed& changes) {
  const FactScan scan(plan, plan.changes, engine.batch_limits(plan.changes.mapping), engine.hasher);
  Kind kind = Kind::null;
  for_each_chunk(engine, changes, {.again = true, .until = [&] { return kind != Kind::null || !plan.changes.from; }},
                 [&](const Chunk& chunk) { kind = scan.find_kind(chunk); });
  return kind;
}

/// A file's bounds can do without a type, but a table's need one from the start.
MergePlan bind_new_table(Engine& engine, const MergeSpec& spec, Feed& changes) {
  if (!spec.create) {
    throw JobError(
        fmt::format("the database has no table {} that this user can see. Check the name, or pass --create to start "
                    "one.",
                    spec.dimension.paths.front()));
  }
  const Schema& theirs = changes.reader().schema();
  Schema ours = new_dimension(spec, theirs);
  MergePlan trial = bind_merge(spec, ours, theirs, engine.now());
  if (trial.bound_type.declared) return trial;
  const Kind kind = trial.bound_kind != Kind::null ? trial.bound_kind : first_time_kind(engine, trial, changes);
  Type& from = ours.types[trial.column_of(Role::from).value()];
  from = spelt_as({kind == Kind::null ? Kind::timestamp : kind}, from);
  return bind_merge(spec, std::move(ours), theirs, engine.now());
}

MergePlan bind_table(Engine& engine, const MergeSpec& spec, Schema ours, Schema theirs) {
  // A query's numbers seldom have just the size of the table's, and are spelt alike.
  for (size_t column = 0; column < theirs.size(); ++column) {
    const std::optional<size_t> own = find_name(theirs.names[column], ours.names);
    Type& type = theirs.types[column];
    if (own && is_number(type.kind) && is_number(ours.types[*own].kind)) type = spelt_as(ours.types[*own], type);
  }
  MergePlan plan = bind_merge(spec, std::move(ours), std::move(theirs), engine.now());
  plan.dimension.mapping.main.open_bounds = {{plan.column_of(Role::from).value(), kMinusInfinity},
                                             {plan.column_of(Role::until).value(), kInfinity}};
  return plan;
}

/// Gives a sink the keys of the changes. A bad row is passed over, since the merger has refused any that counts.
class KeyWorker final : public Worker {
 public:
  KeyWorker(Engine& engine, const MergePlan& plan, Sink& sink)
      : plan_(plan),
        sink_(sink),
        encode_(sink.make_encoder()),
        share_(engine.buffer_bytes(engine.budget.for_merge_results())),
        scan_(plan.changes.mapping, plan.changes.mapping.main, engine.batch_limits(plan.changes.mapping)) {
    seen_.reset(share_);
  }

  void start(const Chunk& chunk) override { scan_.start(chunk, {}); }

  bool work(bool alone) override {
    keys_.clear();
    for (Batch* batch = nullptr; keys_.text.size() < share_ && (batch = scan_.next(alone)) != nullptr;) {
      batch->select_live(rows_);
      for (const uint32_t row : rows_) add(*batch, row);
    }
    if (!keys_.text.empty()) encode_(keys_);
    return scan_.done();
  }

  void commit(bool /*last*/, Deferred& deferred) override {
    if (!keys_.text.empty()) sink_.write(keys_, deferred);
  }

 private:
  void add(Batch& batch, uint32_t row) {
    arena_.clear();
    key_.clear();
    for (const Operand& part : plan_.changes.key) {
      const Value& value = batch.read(part.slot)[row];
      if (value.is_null()) return;
      if (part.kind == Kind::text) {
        const std::string_view text = text_key(value.text(), plan_.compare, arena_);
        if (text.empty()) return;
        key_.end_at(write_cell(key_.room(max_cell_bytes(text.size())), text));
      } else {
        key_.end_at(format_value(key_.room(kMaxFormattedBytes), value, part.kind));
      }
      key_.push_back(&part == &plan_.changes.key.back() ? '\n' : ',');
    }
    if (seen_.insert(key_.view(), Hasher()(key_.view()))) keys_.text.append(key_.view());
  }

  const MergePlan& plan_;
  Sink& sink_;
  Sink::Encoder encode_;
  size_t share_;
  Scan scan_;
  KeySet seen_;  // a table of facts may mention one key on every row
  std::vector<uint32_t> rows_;
  Arena arena_;
  Bytes key_;
  Parcel keys_;
};

/// Has the merger survey the table, and read the versions of the changed keys. Returns their feed.
std::unique_ptr<Feed> read_changed_keys(Engine& engine, const DimensionTable& table, Merger& merger, Feed& changes,
                                        bool in_order) {
  const MergePlan& plan = merger.plan();
  Feed summary(engine, table.read_summary(plan));
  merger.read_versions(summary);

  engine.begin_phase("list the changed keys");
  std::unique_ptr<Sink> keys = table.stage_keys(plan);
  run_pass(engine, changes, {.again = true}, [&] { return std::make_unique<KeyWorker>(engine, plan, *keys); });
  std::exchange(keys, nullptr)->prepare();

  auto versions = std::make_unique<Feed>(engine, table.read_keyed(plan, in_order));
  merger.read_versions(*versions);
  table.drop_keys();
  return versions;
}

std::string_view cell_before(const PatchedRows& row, uint32_t column) {
  const Rows& rows = row.chunk().rows;
  return column < rows.width ? rows.cell(row.origin(), column) : "";
}

/// Notes the columns in which any edited row differs from what it was.
class EditedColumns final : public PatchOutput {
 public:
  explicit EditedColumns(std::vector<uint32_t>& columns) : columns_(columns) {}

  void add(const PatchedRows& row, Bytes& out) override {
    seen_.resize(row.cells().width);
    for (uint32_t column = 0; column < seen_.size(); ++column) {
      if (seen_[column] || row.cells().cell(0, column) == cell_before(row, column)) continue;
      seen_[column] = true;
      out.end_at(put_varint(out.room(kMaxVarintBytes), column));
    }
  }

  void write(const Parcel& piece, Deferred& /*deferred*/) override {
    for (const char* in = piece.text.data(); in != piece.text.data() + piece.text.size();) {
      const auto column = static_cast<uint32_t>(get_varint(in));
      const auto place = std::ranges::lower_bound(columns_, column);
      if (place == columns_.end() || *place != column) columns_.insert(place, column);
    }
  }

 private:
  std::vector<uint32_t>& columns_;
  std::vector<bool> seen_;
};

/// Writes some of each row's new cells, and then some of its old ones.
class TableRows final : public SinkOutput {
 public:
  TableRows(Sink& sink, const DimensionTable& table, const MergePlan& plan, std::span<const uint32_t> now,
            std::span<const uint32_t> before)
      : SinkOutput(sink), table_(table), plan_(plan), now_(now), before_(before) {}

  void add(const PatchedRows& row, Bytes& out) override {
    for (const uint32_t column : now_) {
      const std::string_view cell = row.cells().cell(0, column);
      table_.check_spelling(plan_, column, cell);
      out.append(cell);
      out.push_back(',');
    }
    for (const uint32_t column : before_) {
      out.append(cell_before(row, column));
      out.push_back(',');
    }
    out.data()[out.size() - 1] = '\n';
  }

 private:
  const DimensionTable& table_;
  const MergePlan& plan_;
  std::span<const uint32_t> now_;
  std::span<const uint32_t> before_;
};

void send(const Patches& patches, std::unique_ptr<Sink> sink, const DimensionTable& table, const MergePlan& plan,
          std::span<const uint32_t> now, std::span<const uint32_t> before) {
  apply_patches(patches, false, [&] { return std::make_unique<TableRows>(*sink, table, plan, now, before); });
  sink->prepare();
}

// Old versions are closed before new ones are opened, so a unique index on the open ones is never in the way.
void write_table(Engine& engine, const Merger& merger, DimensionTable& table) {
  const MergePlan& plan = merger.plan();
  engine.begin_phase("update");
  table.fit_to(plan);
  std::vector<uint32_t> columns;
  if (merger.edits().count != 0) {
    apply_patches(merger.edits(), false, [&] { return std::make_unique<EditedColumns>(columns); });
  }
  if (!columns.empty()) {
    send(merger.edits(), table.stage_edits(plan, columns), table, plan, columns, DimensionTable::identity(plan));
    table.update(plan, columns, merger.edits().count);
  }
  if (merger.additions().count == 0) return;

  engine.begin_phase("append");
  columns.clear();
  for (uint32_t column = 0; column < plan.columns.size(); ++column) {
    // An ignored column that the changes lack is left to its default.
    if (plan.columns[column].role != Role::ignored || plan.columns[column].in_changes) columns.push_back(column);
  }
  send(merger.additions(), table.append(plan, columns), table, plan, columns, {});
}

}  // namespace

void merge_table(Engine& engine, const MergeSpec& spec) {
  const Job job{.params = spec.params};
  auto changes = std::make_unique<Feed>(engine, open_reader(spec.changes, job, engine.read_limits()));
  put_in_file_order(engine, changes);
  const Schema& schema = changes->reader().schema();
  DimensionTable table(spec.dimension, job, engine.read_limits(), engine.write_limits(2));
  Lease lease(engine.budget);
  lease_formats(lease, engine.budget, {&changes->reader()}, files_of(spec).outputs);
  if (spec.changes.database.empty()) lease.add(table.memory_bytes(), "the database");
  const bool is_new = !table.exists();
  lease.add(std::max(merge_footprint(schema), is_new ? 0 : merge_footprint(table.schema())), "this many columns");
  MergePlan plan = is_new ? bind_new_table(engine, spec, *changes) : bind_table(engine, spec, table.schema(), schema);
  std::unique_ptr<Sink> delta = open_delta(engine, spec, plan.schema, {changes->reader().parts()});
  if (delta) lease.add(delta->memory_bytes(), "the delta");

  // Staged keys count as changes, after which MySQL could add no column.
  const bool seeks = !is_new && !spec.snapshot && !plan.adds_columns() && table.can_seek(plan);
  const auto whole = is_new ? nullptr : std::make_unique<Feed>(engine, table.read_all(plan, delta != nullptr));
  Merger merger(engine, spec, std::move(plan), *changes, is_new ? std::optional<uint64_t>(0) : std::nullopt);
  merger.read_changes();
  const auto versions = seeks ? read_changed_keys(engine, table, merger, *changes, delta != nullptr) : nullptr;
  if (whole && !seeks) merger.read_versions(*whole);
  merger.apply(spec.until.empty() && spec.through.empty() && !spec.infer, whole.get());
  if (delta) write_delta(engine, merger, *delta);
  write_table(engine, merger, table);
  if (delta) hand_over({&delta, 1}, engine.publication);
}

}  // namespace tenon
