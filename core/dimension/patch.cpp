#include "core/dimension/patch.hpp"

#include <algorithm>
#include <limits>

#include "core/value/format.hpp"
#include "core/value/parse.hpp"

namespace tenon {

void PatchWriter::Cells::clear() {
  for (Split& split : splits_) split.fact = nullptr;
}

std::string_view PatchWriter::Cells::of(const Fact& fact, uint32_t index) {
  for (const Split& split : splits_) {
    if (split.fact == &fact) return split.cells[index];
  }
  Split& split = splits_[next_++ % kSplits];
  split.fact = &fact;
  split.cells.clear();
  for (std::string_view rest = fact.values; !rest.empty();) split.cells.push_back(take_cell(rest));
  return split.cells[index];
}

PatchWriter::PatchWriter(const MergeSetting& setting)
    : setting_(setting),
      plan_(setting.plan),
      version_column_(plan_.infers ? std::nullopt : plan_.column_of(Role::version)),
      priors_(plan_.columns.size()) {
  for (uint32_t column = 0; column < plan_.columns.size(); ++column) {
    if (plan_.columns[column].role == Role::previous) previous_columns_.push_back(column);
  }
}

std::string_view PatchWriter::cell_in(const Fact& fact, uint32_t column) {
  return cells_.of(fact, plan_.columns[column].in_values.value());
}

bool PatchWriter::agree(const Fact& a, const Fact& b, uint32_t column) {
  return same_value(cell_in(a, column), cell_in(b, column), plan_.schema.types[column]);
}

void PatchWriter::start(const History& history) {
  cells_.clear();
  before_ = nullptr;
  carried_ = nullptr;
  const auto first = std::ranges::find(history.existing(), Fact::Is::version, &Fact::is);
  kept_ = first == history.existing().end() ? nullptr : *first;
  number_ = 0;
  renumbers_ = revises_ = false;
  for (const uint32_t column : previous_columns_) {
    priors_[column] = {};
    if (plan_.columns[plan_.columns[column].subject].role == Role::overwritten) find_overwritten_prior(history, column);
  }
}

// A type 1 column has one value in all the versions of a key, and so has one previous value.
void PatchWriter::find_overwritten_prior(const History& history, uint32_t column) {
  const Fact* const newest = history.newest_values();
  if (newest == nullptr) return;
  const uint32_t subject = plan_.columns[column].subject;
  const Fact* known = nullptr;
  for (const Fact* const version : history.existing()) {
    if (version->is == Fact::Is::version) known = version;
  }
  Prior& prior = priors_[column];
  if (known != nullptr) {
    prior.applies = newest->of_changes() && !agree(*known, *newest, subject);
    prior.cell = cell_in(*known, prior.applies ? subject : column);
    if (!prior.applies) return;
  }
  prior.applies = true;
  for (const History::Change& change : history.changes()) {
    const Fact& fact = *change.fact;
    const bool is_news = known == nullptr || fact.from.point >= std::max(known->changed_at, known->from.point);
    if (change.counts && is_news && fact.is == Fact::Is::change && !agree(fact, *newest, subject)) {
      prior.cell = cell_in(fact, subject);
    }
  }
}

void PatchWriter::follow(const Version& version) {
  const Fact& origin = *version.origin;
  if (!version.is_new()) carried_ = &origin;
  if (origin.is == Fact::Is::version) kept_ = &origin;
  if (kept_ == nullptr && version.values->of_changes()) kept_ = version.values;

  // A late version goes between two others, which changes the numbers and the previous values after it.
  renumbers_ = renumbers_ || version.is_new();
  revises_ = revises_ || version.values->of_changes();
  if (version_column_) {
    const Value own = renumbers_
                          ? Value()
                          : parse_value(cell_in(origin, *version_column_), {.kind = Kind::integer}).value_or(Value());
    number_ = own.is_null() ? std::min(number_, std::numeric_limits<int64_t>::max() - 1) + 1 : own.integer();
  }
  for (const uint32_t column : previous_columns_) {
    const uint32_t subject = plan_.columns[column].subject;
    if (plan_.columns[subject].role == Role::overwritten) continue;
    Prior& prior = priors_[column];
    prior.applies = revises_ && before_ != nullptr;
    if (!prior.applies) {
      prior.cell = cell_in(origin, column);
    } else if (!agree(*before_->values, *version.values, subject)) {
      prior.cell = cell_in(*before_->values, subject);
    }
  }
  before_ = &version;
}

std::string_view PatchWriter::next(const Version& version) {
  patch_.clear();
  arena_.clear();
  follow(version);
  if (plan_.infers || (!version.is_touched() && !plan_.needs_past)) return {};
  for (uint32_t column = 0; column < plan_.columns.size(); ++column) {
    const std::optional<std::string_view> cell = cell_of(version, column);
    if (!cell) continue;
    const MergePlan::Column& info = plan_.columns[column];
    const bool is_usual = version.is_new() && !info.in_changes;
    if (is_usual ? *cell == setting_.usual[column] : info.in_values && *cell == cell_in(*version.origin, column))
      continue;
    patch_.end_at(put_string(put_varint(patch_.room(2 * kMaxVarintBytes + cell->size()), column), *cell));
  }
  return patch_.view();
}

std::optional<std::string_view> PatchWriter::cell_of(const Version& version, uint32_t column) {
  const MergePlan::Column& info = plan_.columns[column];
  const auto taken_from = [&](const Fact* fact) {
    return fact == nullptr || fact == version.origin ? std::nullopt : std::optional(cell_in(*fact, column));
  };
  const auto only_if = [](bool needed, std::string_view cell) { return needed ? std::optional(cell) : std::nullopt; };
  switch (info.role) {
    case Role::tracked:
    case Role::ignored:
      return info.in_changes ? taken_from(version.values) : std::nullopt;
    case Role::overwritten:
      return taken_from(version.overwritten);
    case Role::kept:
      return version.is_new() || version.is_filled() ? taken_from(kept_) : std::nullopt;
    case Role::carried:
      return taken_from(carried_);
    case Role::previous:
      return only_if(version.is_new() || priors_[column].applies, priors_[column].cell);
    case Role::version: {
      if (!renumbers_) return std::nullopt;
      char* const text = arena_.allocate(kMaxFormattedBytes);
      return std::string_view(text, format_value(text, Value::of_int(number_), Kind::integer));
    }
    case Role::changed_at:
      return version.changed_at->of_changes() ? version.changed_at->from.cell : taken_from(version.changed_at);
    case Role::from:
      return only_if(version.is_new() || version.from != &version.origin->from, version.from->cell);
    case Role::until:
      if (!version.is_moved()) return std::nullopt;
      if (!plan_.inclusive || version.until->is_end) return version.until->cell;
      return setting_.timeline->end_before(*version.until, setting_.style, arena_);
    case Role::current_flag:
      return only_if(version.is_moved(), version.until->is_open_end() ? setting_.current.yes : setting_.current.no);
    case Role::inferred:
      return only_if(version.is_filled(), setting_.inferred.no);
    case Role::key:
    case Role::surrogate:
      break;
  }
  return std::nullopt;
}

void apply_patch(const MergeSetting& setting, const Rows& rows, size_t row, bool is_new, int64_t surrogate,
                 std::string_view patch, Rows& out) {
  const std::vector<MergePlan::Column>& columns = setting.plan.columns;
  const char* in = patch.data();
  const auto next_patched = [&] { return in == patch.data() + patch.size() ? columns.size() : get_varint(in); };
  size_t patched = next_patched();
  for (size_t column = 0; column < columns.size(); ++column) {
    const MergePlan::Column& info = columns[column];
    std::string_view cell;
    if (column == patched) {
      cell = get_string(in);
      patched = next_patched();
    } else if (!is_new) {
      if (column < rows.width) cell = rows.cell(row, column);
    } else if (info.role == Role::surrogate) {
      out.text.end_at(format_value(out.text.room(kMaxFormattedBytes), Value::of_int(surrogate), Kind::integer));
    } else {
      cell = info.in_changes ? rows.cell(row, *info.in_changes) : setting.usual[column];
    }
    if (!cell.empty()) out.text.end_at(copy_padded(out.text.room(cell.size()), cell));
    out.end_cell(column);
  }
}

}  // namespace tenon
