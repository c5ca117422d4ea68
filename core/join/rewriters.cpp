#include "core/join/rewriters.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/expr/function.hpp"

namespace tenon {
namespace {

using PlannedRange = ConditionPlan::Range;

// A probe whose `at` is null lies at the lowest point, so that only an interval which is open both ways contains it.
constexpr Point kAboveNull{kLowestPoint.major, 1};
constexpr Record::Interval kAboveAll{kHighestPoint, {kHighestPoint.major, 1}};

std::vector<const Node*> sides_of(const ConditionPlan* plan, const Node* ConditionPlan::Sides::*side) {
  std::vector<const Node*> nodes;
  if (plan == nullptr) return nodes;
  for (const ConditionPlan::Sides& sides : plan->equalities) nodes.push_back(sides.*side);
  return nodes;
}

Point hash_point(std::string_view key) { return {static_cast<int64_t>(Hasher{}(key) >> 2), 0}; }

}  // namespace

ConditionParts::ConditionParts(const BoundLookup& lookup, const std::vector<const Node*>& nodes)
    : nodes_(nodes), evaluators_(nodes.size()), values_(nodes.size()) {
  for (size_t part = 0; part < nodes.size(); ++part) {
    if (nodes[part] != nullptr) evaluators_[part].emplace(*nodes[part], lookup.condition->source());
  }
}

bool ConditionParts::evaluate(Batch& batch, Selection rows) {
  std::vector<Failure> failures;
  for (size_t part = 0; part < nodes_.size(); ++part) {
    if (evaluators_[part]) values_[part] = evaluators_[part]->evaluate(batch, rows, batch.arena, failures);
  }
  return failures.empty();
}

Point ConditionParts::point(size_t part, uint32_t row) const {
  return to_point(value(part, row), nodes_[part]->kind(), false);
}

// Null equals null in an expression, and text is compared exactly.
std::string_view ConditionParts::key(uint32_t row, Arena& arena) const {
  const auto is_text = [&](size_t part) { return nodes_[part]->kind() == Kind::text; };
  size_t size = 0;
  for (size_t part = 0; part < nodes_.size(); ++part) {
    size += is_text(part) ? kMaxVarintBytes + value(part, row).text().size() : 1 + kMaxPointBytes;
  }
  char* const start = arena.allocate(size);
  char* end = start;
  for (size_t part = 0; part < nodes_.size(); ++part) {
    if (value(part, row).is_null()) {
      *end++ = 0;
    } else {
      end =
          is_text(part) ? put_string(end, value(part, row).text()) : put_point(put_fixed(end, '\1'), point(part, row));
    }
  }
  return {start, end};
}

bool ConditionParts::all_true(uint32_t row) const {
  return std::ranges::all_of(values_, [&](std::span<const Value> values) { return values[row].is_true(); });
}

RecordRewriter::RecordRewriter(const Mapping& mapping, const BoundLookup& lookup, const ConditionPlan& plan,
                               const BatchLimits& limits)
    : lookup_(lookup),
      plan_(plan),
      trusted_(lookup, plan.trusted),
      filters_(lookup, plan.filters),
      equalities_(lookup, sides_of(&plan, &ConditionPlan::Sides::row)),
      bounds_(lookup, {plan.from ? plan.from->row : nullptr, plan.until ? plan.until->row : nullptr}),
      batch_(mapping, limits) {}

bool RecordRewriter::rewrite(const Block& records, Hasher hasher, Block& out) {
  records_.clear();
  bytes_.clear();
  for (uint32_t begin = 0; const Block::Item& item : records.items) {
    bytes_.push_back(records_.emplace_back(records.bytes.data() + std::exchange(begin, item.end)).payload());
  }
  size_t most_rows = SIZE_MAX;
  for (size_t first = 0; first < records_.size();) {
    bool safe = false;
    const size_t count =
        fit_rows(records_.size() - first, most_rows, [&](size_t rows) { safe = evaluate(first, rows); });
    if (!safe) return false;
    for (uint32_t row = 0; row < count; ++row) write(records_[first++], row, hasher, out);
  }
  return true;
}

bool RecordRewriter::evaluate(size_t first, size_t count) {
  batch_.reset(nullptr, {});
  batch_.states.resize(count);
  rows_.resize(count);
  std::iota(rows_.begin(), rows_.end(), 0);
  batch_.tables[lookup_.table].look_at(payloads_.set(std::span(bytes_).subspan(first, count), lookup_));
  batch_.tables[lookup_.table].indexes = rows_;
  return std::ranges::all_of(std::array{&trusted_, &filters_, &equalities_, &bounds_},
                             [&](ConditionParts* parts) { return parts->evaluate(batch_, rows_); });
}

bool RecordRewriter::find_interval(Record record, uint32_t row, Record::Interval& bounds) {
  if (!filters_.all_true(row)) return false;
  bounds = {kAboveNull, kHighestPoint};
  if (plan_.range == PlannedRange::hash) {
    bounds.from = hash_point(equalities_.key(row, keys_));
    bounds.until = bounds.from.next();
  }
  if (lookup_.range) bounds.from = std::max(record.from(), kAboveNull);

  bool open = plan_.range == PlannedRange::interval;
  const auto apply = [&](const std::optional<ConditionPlan::Bound>& bound, size_t part, Point& point) {
    if (!bound) return true;
    if (bounds_.value(part, row).is_null()) return bound->open;
    point = bounds_.point(part, row);
    if (bound->after) point = point.next();
    open = false;
    return true;
  };
  if (!apply(plan_.from, 0, bounds.from) || !apply(plan_.until, 1, bounds.until)) return false;
  if (open) bounds.from = kLowestPoint;
  return bounds.from < bounds.until;
}

void RecordRewriter::write(Record record, uint32_t row, Hasher hasher, Block& out) {
  keys_.clear();
  Record::Interval bounds;
  const bool matchable = find_interval(record, row, bounds);
  if (!matchable && plan_.own_key) return;
  if (!matchable) bounds = kAboveAll;
  const std::string_view key = plan_.own_key ? equalities_.key(row, keys_) : record.key();
  const std::string_view payload = matchable ? record.payload() : std::string_view();
  std::string_view rank = record.rank();
  if (!matchable && plan_.range == PlannedRange::as_of) {
    // The match model then prefers the stand-in that started first.
    bounds = {kLowestPoint, lookup_.range ? record.from() : kLowestPoint};
    char* const start = keys_.allocate(kOrderedPointBytes + kOrdinalBytes);
    char* const ordinal = put_ordered_point(start, bounds.until, lookup_.spec.match == Match::last);
    rank = {start, put_ordinal(ordinal, record.ordinal())};
  }

  const Record::Sizes sizes{static_cast<uint32_t>(key.size()), static_cast<uint32_t>(rank.size()),
                            static_cast<uint32_t>(payload.size())};
  char* end = out.bytes.room(Record::kMaxHeadBytes + sizes.key + sizes.rank + sizes.payload + 2 * kMaxPointBytes);
  end = Record::put_head(end, sizes);
  for (const std::string_view part : {key, rank, payload}) end = part.empty() ? end : copy_padded(end, part);
  out.add(plan_.rules.range ? put_point(put_point(end, bounds.from), bounds.until) : end, hasher(key));
}

ProbeRewriter::ProbeRewriter(const Mapping& mapping, const BoundLookup& lookup, const LookupState& state)
    : mapping_(mapping),
      rules_(state.rules(lookup)),
      plan_(state.plan ? &*state.plan : nullptr),
      equalities_(lookup, sides_of(plan_, &ConditionPlan::Sides::probe)),
      at_(lookup, {state.plan ? state.plan->at : nullptr}) {
  if (lookup.prefixed) cutter_.emplace(mapping, rules_, state.prefixes ? &*state.prefixes : nullptr);
}

const Probes& ProbeRewriter::rewrite(Batch& batch, const ProbeReader& reader, Cutting which) {
  const Probes& probes = plan_ == nullptr ? reader.probes() : follow_plan(batch, reader);
  return cutter_ ? cutter_->cut(probes, reader.rows(), batch, which) : probes;
}

void ProbeRewriter::write(Batch& batch, const ProbeReader& reader, Position first, Hasher hasher, Block& block) {
  const Probes& probes = rewrite(batch, reader, Cutting::all);
  first.row *= positions_per_row(rules_);
  write_probes(mapping_, rules_, probes, cutter_ ? cutter_->positions() : reader.rows(), first, hasher, block);
}

const Probes& ProbeRewriter::follow_plan(Batch& batch, const ProbeReader& reader) {
  const Selection rows = reader.rows();
  equalities_.evaluate(batch, rows);
  at_.evaluate(batch, rows);
  probes_.keys = reader.probes().keys;
  probes_.ats = reader.probes().ats;
  if (plan_->rules.condition) probes_.context = reader.probes().context;
  probes_.resize(plan_->rules, rows.size());
  for (size_t probe = 0; probe < rows.size(); ++probe) {
    const uint32_t row = rows[probe];
    if (plan_->own_key) probes_.keys[probe] = equalities_.key(row, batch.arena);
    if (plan_->range == PlannedRange::hash) probes_.ats[probe] = hash_point(equalities_.key(row, batch.arena));
    if (plan_->at == nullptr) continue;
    probes_.ats[probe] = kLowestPoint;
    if (!at_.value(0, row).is_null()) probes_.ats[probe] = at_.point(0, row);
  }
  return probes_;
}

}  // namespace tenon
