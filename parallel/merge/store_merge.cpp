#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/names.hpp"
#include "core/dimension/columns.hpp"
#include "core/dimension/survey.hpp"
#include "parallel/merge/merge.hpp"
#include "parallel/merge/merger.hpp"
#include "parallel/runtime/footprint.hpp"
#include "parallel/store/stores.hpp"
#include "parallel/store/update.hpp"
#include "storage/open/open.hpp"
#include "storage/sink/destination.hpp"
#include "storage/store/store_reader.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

/// The store's columns, with the types that its key and range have given to untyped ones.
Schema schema_of(const Manifest& manifest) {
  Manifest typed{.columns = manifest.columns,
                 .decimal_mark = manifest.decimal_mark,
                 .zone = manifest.zone,
                 .thousands_mark = manifest.thousands_mark};
  std::vector<StoreColumn> readings = manifest.layout.key;
  for (const StoreColumn& bound : {manifest.layout.from, manifest.layout.to}) {
    if (bound.type != kind_name(Kind::date)) readings.push_back(bound);  // an untyped one may hold timestamps too
  }
  for (const StoreColumn& reading : readings) {
    const auto column = std::ranges::find(typed.columns, reading.name, &StoreColumn::name);
    if (column != typed.columns.end() && column->type.empty()) column->type = reading.type;
  }
  Schema schema = typed.schema();
  const Schema exact = manifest.schema();
  for (size_t column = 0; column < schema.size(); ++column) {
    schema.types[column].units_per_second = exact.types[column].units_per_second;
  }
  return schema;
}

/// Rows are found by the store's key and placed by its range, so a merge must mean the same by them.
void check_layout(const MergeSpec& spec, const MergePlan& plan, const StoreLayout& layout, const Schema& stored) {
  const auto describe = [](const Schema& schema, const std::string& name) {
    return fmt::format("{} ({})", quote(name), to_string(schema.types[find_name(name, schema.names).value()]));
  };
  std::vector<std::string> ours;
  std::vector<std::string> theirs;
  ours.reserve(plan.dimension.key.size());
  for (const Operand& part : plan.dimension.key) ours.push_back(describe(plan.dimension.schema(), part.label));
  theirs.reserve(layout.key.size());
  for (const StoreColumn& part : layout.key) theirs.push_back(describe(stored, part.name));
  const std::string& name = spec.dimension.paths.front();
  if (!std::ranges::is_permutation(ours, theirs)) {
    throw JobError(
        fmt::format("the key of the store {} is {}, not {}. Give that key, or build the store with this one.", name,
                    theirs.empty() ? "empty" : fmt::to_string(fmt::join(theirs, ", ")), fmt::join(ours, ", ")));
  }
  const std::string& from = plan.dimension.from.value().label;
  const std::string& until = plan.dimension.until.value().label;
  if (layout.from.name != from || layout.to.name != until || layout.inclusive != plan.inclusive) {
    const auto word = [](bool inclusive) { return inclusive ? "through" : "until"; };
    throw JobError(
        fmt::format("the range of the store {} is not from {} {} {}. Give its --from and --{}, or build it with these.",
                    name, quote(from), word(plan.inclusive), quote(until), word(layout.inclusive)));
  }
}

MergePlan bind_stored(const MergeSpec& spec, const Manifest& manifest, Schema changes, Value now) {
  const Schema stored = schema_of(manifest);
  for (const auto& [name, spelling] : spec.types) {
    const auto column = find_name(name, stored.names);
    if (!column || !stored.types[*column].declared) continue;
    const std::string kept = to_string(stored.types[*column]);
    if (kept == to_string(parse_type(spelling))) continue;
    throw JobError(fmt::format("the store {} holds {} as {}, not {}. Give --type as the store has it.",
                               spec.dimension.paths.front(), quote(name), kept, spelling));
  }
  for (const auto& [ours, theirs] : key_names(spec, changes)) {
    const auto column = find_name(theirs, changes.names);
    const auto is_untyped = [name = ours](const StoreColumn& part) {
      return part.type.empty() && find_name(name, {&part.name, 1});
    };
    // As the store reads it.
    if (column && std::ranges::any_of(manifest.layout.key, is_untyped)) changes.types[*column] = {.declared = false};
  }
  MergePlan plan = bind_merge(spec, stored, std::move(changes), now);
  check_layout(spec, plan, manifest.layout, stored);
  plan.compare = manifest.layout.compare;
  if (plan.bound_kind == Kind::null) plan.bound_kind = manifest.domain;
  return plan;
}

MergePlan bind_new(const MergeSpec& spec, StoreUpdate& store, const Schema& changes, Value now) {
  if (!spec.create) {
    throw JobError(
        fmt::format("{} holds no store. Check the path, or pass --create to start one.", spec.dimension.paths.front()));
  }
  MergePlan plan = bind_merge(spec, new_dimension(spec, changes), changes, now);
  LookupSpec lookup{.source = spec.changes,
                    .range = RangeSpec{.from = spec.from, .to = end_name(spec), .inclusive = plan.inclusive}};
  lookup.source.where.clear();
  for (const Operand& part : plan.dimension.key) lookup.key.emplace_back(part.label, "");
  store.create(plan.schema, lookup);
  return plan;
}

/// The rows that the merge must read. Where the store's notes spare it the others, they become its survey.
std::unique_ptr<Feed> find_versions(Engine& engine, const MergeSpec& spec, StoreUpdate& store, Merger& merger,
                                    Feed& changes) {
  const MergePlan& plan = merger.plan();
  if (spec.snapshot || plan.adds_columns() || merger.timeline() == nullptr) return store.all_rows();
  const std::optional<Survey> noted = read_notes(store.manifest().notes, plan, *merger.timeline());
  if (!noted) return store.all_rows();
  merger.survey() = *noted;
  engine.begin_phase("list the changed keys");
  std::vector<std::string> names(plan.changes.schema().size());
  for (size_t part = 0; part < plan.changes.key.size(); ++part) {
    names[plan.changes.column(plan.changes.key[part].slot)] = plan.dimension.key[part].label;
  }
  return store.rows_for(changes, std::move(names));
}

/// Puts each edited row in place of the one that it was.
class Replacer final : public PatchOutput {
 public:
  explicit Replacer(StoreUpdate& store) : store_(store) {}

  void add(const PatchedRows& row, Bytes& out) override {
    OrdinalReader::pack(out, row.chunk().first_ordinal + row.chunk().lines_before(row.origin()), row.cells().row(0));
  }

  void write(const Parcel& piece, Deferred& /*deferred*/) override {
    for (const char* in = piece.text.data(); in != piece.text.data() + piece.text.size();) {
      const uint64_t ordinal = get_varint(in);
      store_.put(ordinal, get_string(in));
    }
  }

 private:
  StoreUpdate& store_;
};

/// A column keeps its exact type while all its values come from columns of that type. Any count fits a duration.
void forget_unfit_types(const MergePlan& plan, StoreUpdate& store) {
  const Schema held = store.manifest().schema();
  for (size_t column = 0; column < held.size(); ++column) {
    const Type& type = held.types[column];
    const auto& [role, in_changes, in_values, subject] = plan.columns[column];
    const bool is_copied = role == Role::tracked || role == Role::overwritten || role == Role::kept ||
                           role == Role::carried || role == Role::ignored || role == Role::key;
    const auto given = in_changes ? plan.changes.schema().types[*in_changes].stored : type.stored;
    const bool fits = is_copied && type.stored && given && given->footer == type.stored->footer;
    if (!fits && type.units_per_second == 0) store.forget_exact_type(column);
  }
}

void put_rows(Engine& engine, const Merger& merger, StoreUpdate& store) {
  forget_unfit_types(merger.plan(), store);
  engine.begin_phase("list the changed rows");
  const bool widens = merger.plan().adds_columns();
  if (widens) store.widen(merger.plan().schema);
  if (widens || merger.edits().count != 0) {
    apply_patches(merger.edits(), widens, [&] { return std::make_unique<Replacer>(store); });
  }
  const Patches& additions = merger.additions();
  store.add(read_patched(additions, store.manifest().next_ordinal, merger.added_bytes()), additions.count);
}

}  // namespace

void merge_store(Engine& engine, const MergeSpec& spec) {
  if (!spec.output.empty() || spec.output_dialect) {
    throw JobError(fmt::format("{} is a store, which is updated in place; leave out -o and its dialect",
                               spec.dimension.paths.front()));
  }
  if (!spec.delta.empty() && resolve_links(spec.delta).parent_path() == resolve_links(spec.dimension.paths.front())) {
    throw JobError(fmt::format("--delta is inside the store {}. Give it another path.", spec.dimension.paths.front()));
  }
  auto feed = std::make_unique<Feed>(engine, open_reader(spec.changes, {.params = spec.params}, engine.read_limits()));
  put_in_file_order(engine, feed);
  Feed& changes = *feed;
  Lease lease(engine.budget);
  lease_formats(lease, engine.budget, {&changes.reader()}, files_of(spec).outputs);
  StoreUpdate store(engine, spec.dimension.paths.front());
  const bool is_new = !store.exists();
  const Schema& schema = changes.reader().schema();
  lease.add(std::max(merge_footprint(schema), merge_footprint(store.manifest().schema())), "this many columns");
  MergePlan plan =
      is_new ? bind_new(spec, store, schema, engine.now()) : bind_stored(spec, store.manifest(), schema, engine.now());
  const std::unique_ptr<Sink> delta = open_delta(engine, spec, plan.schema, {changes.reader().parts()});
  if (delta) lease.add(delta->memory_bytes(), "the delta");

  Merger merger(engine, spec, std::move(plan), changes, store.manifest().text_bytes);
  merger.read_changes();
  const std::unique_ptr<Feed> versions = is_new ? nullptr : find_versions(engine, spec, store, merger, changes);
  if (versions) merger.read_versions(*versions);
  merger.apply(false);  // a store's range says which its ends are
  if (delta) write_delta(engine, merger, *delta);

  if (is_new || merger.plan().adds_columns() || merger.edits().count + merger.additions().count != 0) {
    put_rows(engine, merger, store);
    store.finish(write_notes(merger.survey(), merger.plan()));
  }
  if (delta) hand_over({&delta, 1}, engine.publication);
}

}  // namespace tenon
