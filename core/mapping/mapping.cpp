#include "core/mapping/mapping.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "core/base/names.hpp"
#include "core/mapping/binder.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

BoundSource unbound_source(const SourceSpec& spec, const Schema& schema) {
  return {spec.name, schema, std::vector<bool>(schema.size()), std::vector<bool>(schema.size()), {}, {}, {}};
}

void add_computed_column(Binder& binder, TableId table, const std::string& name, const std::string& text,
                         const std::string& place) {
  BoundSource& source = binder.source(table);
  if (std::ranges::count(source.schema.names, name) != 0) {
    throw JobError(fmt::format("{}: there is a column of that name already; choose another", place));
  }
  Expression expression = binder.compile(text, {.first = table, .last = table, .alone = true}, place);
  const Type& type = expression.type();
  const auto index = static_cast<uint32_t>(source.schema.size());
  source.schema.names.push_back(name);
  source.schema.types.push_back({.kind = type.kind == Kind::null ? Kind::text : type.kind,
                                 .precision = type.precision,
                                 .scale = type.scale,
                                 .units_per_second = type.units_per_second,
                                 .network = type.network});
  source.used.push_back(true);
  source.evaluated.push_back(true);
  source.computed.push_back({std::move(expression), binder.column_slot({table, index}, true)});
}

void bind_source(Binder& binder, TableId table, const SourceSpec& spec) {
  BoundSource& source = binder.source(table);
  for (uint32_t index = 0; index < source.schema.size(); ++index) {
    const Type& type = source.schema.types[index];
    if (needs_checking(type) && !type.stored) source.typed.push_back(binder.column_slot({table, index}, true));
  }
  const std::string place = fmt::format("{} {}", table == kMainTable ? "main" : "lookup", quote(spec.name));
  for (const auto& [name, text] : spec.computed) {
    add_computed_column(binder, table, name, text, fmt::format("{}, computed {}", place, quote(name)));
  }
  source.where = binder.compile_test(spec.where, {.first = table, .last = table, .alone = true}, place + ", where");
}

/// Calls `visit` with every run of copied columns in the outputs.
template <typename Visit>
void for_each_run(Mapping& mapping, Visit visit) {
  for (BoundOutput& output : mapping.outputs) {
    for (std::vector<Piece>* pieces : {&output.pieces, &output.distinct_key}) {
      for (Piece& piece : *pieces) {
        if (!piece.computed) visit(piece.run);
      }
    }
  }
}

/// Keeps only the columns that are read after a lookup's row has matched, and renumbers the references to them.
void choose_payload(Mapping& mapping, BoundLookup& lookup) {
  std::vector<uint32_t*> references;
  for (SlotInfo& slot : mapping.slots) {
    if (slot.what == SlotInfo::What::column && slot.table == lookup.table) references.push_back(&slot.column);
  }
  for_each_run(mapping, [&](ColumnRun& run) {
    if (run.table == lookup.table) references.push_back(&run.first);
  });
  std::ranges::sort(references, {}, [](const uint32_t* column) { return *column; });

  uint32_t count = 0;
  for (uint32_t* const column : references) {
    if (lookup.kept.empty() || lookup.kept.back().last < *column) lookup.kept.push_back({kMainTable, *column, *column});
    if (lookup.kept.back().last == *column) {
      ++lookup.kept.back().last;
      ++count;
    }
    *column = count - 1;
  }
  lookup.width = std::max(count, 1U);

  const std::vector<Coding>& codings = lookup.source.schema.codings;
  if (codings.empty()) return;
  std::vector<Coding> kept;
  for (const ColumnRun& run : lookup.kept)
    kept.insert(kept.end(), codings.begin() + run.first, codings.begin() + run.last);
  lookup.packing.emplace(std::move(kept));
}

void merge_runs(std::vector<Piece>& pieces) {
  std::vector<Piece> merged;
  for (Piece piece : pieces) {
    piece.run.last = piece.run.first + 1;
    const bool continues = !merged.empty() && !piece.computed && !merged.back().computed &&
                           merged.back().run.table == piece.run.table && merged.back().run.last == piece.run.first;
    if (continues) {
      ++merged.back().run.last;
    } else {
      merged.push_back(piece);
    }
  }
  pieces = std::move(merged);
}

/// A payload that is only ever copied whole counts as one cell, so that nothing has to look for its commas.
void fuse_payload(Mapping& mapping, BoundLookup& lookup) {
  bool whole = std::ranges::none_of(mapping.slots, [&](const SlotInfo& slot) {
    return slot.what == SlotInfo::What::column && slot.table == lookup.table;
  });
  for_each_run(mapping, [&](const ColumnRun& run) {
    whole = whole && (run.table != lookup.table || run.last - run.first == lookup.width);
  });
  lookup.fused = whole;
  for_each_run(mapping, [&](ColumnRun& run) {
    if (whole && run.table == lookup.table) run.last = 1;
  });
}

void warn_of_idle_catches(Mapping& mapping) {
  if (std::ranges::any_of(mapping.lookups, &BoundLookup::rejects_misses)) return;
  for (const BoundOutput& output : mapping.outputs) {
    if (!output.takes(Fate::unmatched)) continue;
    mapping.warnings.push_back(fmt::format(
        "output {} catches unmatched rows, but no lookup leaves any. Set join = \"inner\" on a lookup, or list a left "
        "join's misses with where = \"LOOKUP._miss != null\"",
        quote(output.spec.name)));
  }
}

/// Adds up `measure` over every expression.
size_t total(const Mapping& mapping, size_t (Expression::*measure)() const) {
  size_t sum = 0;
  const auto add = [&](const std::optional<Expression>& expression) {
    if (expression) sum += std::invoke(measure, *expression);
  };
  const auto add_source = [&](const BoundSource& source) {
    add(source.where);
    for (const AddedColumn& column : source.computed) add(column.expression);
  };
  add_source(mapping.main);
  for (const BoundLookup& lookup : mapping.lookups) {
    add_source(lookup.source);
    add(lookup.condition);
    if (lookup.range) add(lookup.range->at.expression);
    for (const Operand& operand : lookup.probe_key) add(operand.expression);
  }
  for (const BoundVar& var : mapping.vars) add(var.expression);
  for (const BoundOutput& output : mapping.outputs) {
    add(output.where);
    for (const ComputedColumn& column : output.computed) add(column.expression);
  }
  return sum;
}

}  // namespace

bool BoundOutput::takes(Fate fate) const {
  return spec.catches.empty() ? fate == Fate::delivered : std::ranges::find(spec.catches, fate) != spec.catches.end();
}

bool Mapping::catches(Fate fate) const {
  return std::ranges::any_of(outputs, [&](const BoundOutput& output) { return output.takes(fate); });
}

bool Mapping::has_distinct() const {
  return std::ranges::any_of(outputs, [](const BoundOutput& output) { return output.spec.distinct; });
}

bool Mapping::gives_every_row(const BoundOutput& output) const {
  const auto keeps_rows = [](const BoundLookup& lookup) {
    return lookup.spec.join == Join::left && lookup.spec.match != Match::all;
  };
  return !main.where && std::ranges::all_of(lookups, keeps_rows) && output.spec.catches.empty() && !output.where &&
         !output.spec.distinct && !catches(Fate::ambiguous) && !catches(Fate::malformed) && !catches(Fate::error);
}

bool Mapping::reads(SlotInfo::What what) const {
  return std::ranges::find(slots, what, &SlotInfo::what) != slots.end();
}

size_t Mapping::bytes_per_row() const {
  constexpr size_t kProbeBytes = 256;  // a probe, its answer and the indexes of its row
  const auto fans_out = [](const BoundLookup& lookup) { return lookup.spec.match == Match::all; };
  const size_t batches = 2 + static_cast<size_t>(std::ranges::count_if(lookups, fans_out));
  size_t bytes = batches * (slots.size() * sizeof(Value) + lookups.size() * sizeof(uint64_t));
  for (const BoundLookup& lookup : lookups) {
    bytes += kProbeBytes + lookup.width * sizeof(uint32_t) + lookup.probe_key.size() * sizeof(std::string_view);
  }
  for (const BoundOutput& output : outputs) {
    bytes += output.pieces.size() * sizeof(std::string_view) + output.computed.size() * (kProbeBytes / 4);
  }
  return bytes + total(*this, &Expression::bytes_per_row);
}

size_t Mapping::state_bytes() const { return total(*this, &Expression::state_bytes); }

Mapping bind_job(const Job& job, std::span<const Schema> schemas, Value now, bool typed) {
  Mapping mapping;
  mapping.main = unbound_source(job.main, schemas[kMainTable]);
  for (const LookupSpec& spec : job.lookups) {
    BoundLookup& lookup = mapping.lookups.emplace_back();
    lookup.spec = spec;
    lookup.table = static_cast<TableId>(mapping.lookups.size());
    lookup.source = unbound_source(spec.source, schemas[lookup.table]);
  }

  Binder binder(job, mapping, now);
  bind_source(binder, kMainTable, job.main);
  for (BoundLookup& lookup : mapping.lookups) {
    bind_source(binder, lookup.table, lookup.spec.source);
    bind_lookup(binder, lookup);
  }
  for (size_t index = 0; index < job.vars.size(); ++index) binder.bind_var(index);
  for (const OutputSpec& spec : job.outputs) mapping.outputs.push_back(bind_output(binder, spec));
  if (mapping.reads(SlotInfo::What::raw)) {
    mapping.main.used = mapping.main.evaluated = std::vector<bool>(mapping.main.used.size(), true);
  }

  for (BoundLookup& lookup : mapping.lookups) choose_payload(mapping, lookup);
  for (BoundOutput& output : mapping.outputs) {
    merge_runs(output.pieces);
    merge_runs(output.distinct_key);
  }
  for (size_t lookup = 0; lookup < mapping.lookups.size() && !typed; ++lookup)
    fuse_payload(mapping, mapping.lookups[lookup]);
  warn_of_idle_catches(mapping);
  return mapping;
}

}  // namespace tenon
