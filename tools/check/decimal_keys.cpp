#include "tools/check/decimal_keys.hpp"

#include <algorithm>
#include <iterator>

#include "core/rows/cell.hpp"
#include "core/value/parse.hpp"
#include "tenon/error.hpp"
#include "tools/check/near_keys.hpp"

namespace tenon {
namespace {

const BoundSource& source_of(const Mapping& mapping, TableId table) {
  return table == kMainTable ? mapping.main : mapping.lookups[table - 1].source;
}

/// The columns that a scan of the table requires to be decimals.
std::vector<SlotInfo> decimals_of(const Mapping& mapping, TableId table) {
  const BoundSource& source = source_of(mapping, table);
  std::vector<SlotInfo> columns;
  for (const std::vector<Slot>* const slots : {&source.typed, &source.adopted}) {
    for (const Slot slot : *slots) {
      if (mapping.slots[slot].type.kind == Kind::decimal) columns.push_back(mapping.slots[slot]);
    }
  }
  return columns;
}

/// The job as the remedy for `near_number` would leave it. Throws JobError.
Mapping bind_as_number(Job job, const Mapping& mapping, const BoundLookup& lookup, size_t part) {
  std::vector<Schema> schemas;
  for (TableId table = kMainTable; table <= mapping.lookups.size(); ++table) {
    Schema& own = schemas.emplace_back(source_of(mapping, table).schema);
    own.names.resize(source_of(mapping, table).own_columns());
    own.types.resize(own.size());
  }
  Type& type = schemas[lookup.table].types[mapping.slots[lookup.row_key[part].slot].column];
  type = spelt_like(Kind::decimal, type);
  if (!adopts_type(lookup.probe_key[part])) {
    auto& key = job.lookups[lookup.table - 1].key;
    auto& [column, expression] = *std::next(key.begin(), static_cast<ptrdiff_t>(part));
    expression = "decimal(" + expression + ")";
  }
  return bind_job(job, schemas, Value::of_time(0, 0));
}

}  // namespace

DecimalKeys::DecimalKeys(const Job& job, const Mapping& mapping) : checks_(mapping.lookups.size() + 1) {
  for (const BoundLookup& lookup : mapping.lookups) {
    for (size_t index = 0; index < lookup.row_key.size(); ++index) {
      if (lookup.row_key[index].kind != Kind::text) continue;
      const Part part{lookup.table, part_bit(index)};
      const bool is_computed = mapping.slots[lookup.row_key[index].slot].column >= lookup.source.own_columns();
      if (is_computed || index >= lookup.spec.key.size()) {
        refused_.push_back(part);
        continue;
      }
      try {
        add_checks(part, mapping, bind_as_number(job, mapping, lookup, index));
      } catch (const JobError&) {
        refused_.push_back(part);
      }
    }
  }
}

void DecimalKeys::add_checks(Part part, const Mapping& before, const Mapping& after) {
  for (TableId table = kMainTable; table < checks_.size(); ++table) {
    const std::vector<SlotInfo> known = decimals_of(before, table);
    for (const SlotInfo& slot : decimals_of(after, table)) {
      if (std::ranges::count(known, slot.column, &SlotInfo::column) > 0) continue;
      if (slot.column >= source_of(before, table).own_columns()) continue;
      checks_[table].push_back({part, slot.column, slot.type});
    }
  }
}

void DecimalKeys::note_refused(Stats& stats) const {
  for (const Part& part : refused_) stats[part.lookup].text_only_parts |= part.bit;
}

void DecimalKeys::try_row(TableId table, const Rows& rows, size_t row, Arena& arena, Stats& stats) {
  std::erase_if(checks_[table], [&](const Check& check) {
    arena.clear();
    const std::string_view text = cell_text(rows.cell(row, check.column), arena);
    if (text.empty() || parse_value(text, check.type)) return false;
    stats[check.part.lookup].text_only_parts |= check.part.bit;
    return true;
  });
}

}  // namespace tenon
