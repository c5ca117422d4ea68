#include "core/dimension/fact_scan.hpp"

#include <fmt/format.h>

#include "core/base/names.hpp"
#include "core/flow/lookup_scan.hpp"
#include "core/rows/cell.hpp"
#include "core/value/parse.hpp"
#include "core/value/time_pattern.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

// A block's keys are remembered this many at a time, in a table that stays in cache.
constexpr size_t kRememberedKeys = 8192;
constexpr size_t kMentionSlots = 2 * kRememberedKeys;

}  // namespace

FactScan::FactScan(const MergePlan& plan, const MergeSide& side, const BatchLimits& limits, Hasher hasher)
    : plan_(plan),
      side_(side),
      hasher_(hasher),
      scan_(side.mapping, side.mapping.main, limits),
      key_({.compare = plan.compare}, side.key) {
  if (side.from) from_.emplace(*side.from);
  if (side.until) until_.emplace(*side.until);
  if (side.changed_at) changed_at_.emplace(*side.changed_at);
  if (side.sequence) sequence_.emplace(*side.sequence);
  if (side.deleted) deleted_.emplace(*side.deleted);
}

Kind FactScan::find_kind(const Chunk& chunk) const {
  Arena arena;
  for (size_t row = 0; side_.from && row < chunk.rows.size(); ++row) {
    for (const std::optional<Operand>* const time : {&side_.from, &side_.until, &side_.changed_at}) {
      if (!*time) continue;
      const Kind kind = recognise(cell_text(chunk.rows.cell(row, side_.column((*time)->slot)), arena));
      if (kind != Kind::text) return kind;
    }
  }
  return Kind::null;
}

void FactScan::start(const Chunk& chunk, std::string_view file, const Timeline* timeline) {
  chunk_ = &chunk;
  timeline_ = timeline;
  scan_.start(chunk, file);
}

bool FactScan::next() {
  if (scan_.next_after([this](Batch& batch) { read(batch); }) == nullptr) return false;
  if (failures_.empty() && rows_.size() == batch_->size()) return true;
  batch_->fail(failures_, Fate::malformed, kMainTable);
  uint32_t row = 0;
  while (batch_->states[row].fate == Fate::delivered) ++row;
  throw DataError(fmt::format("{}: {}", batch_->place(row), batch_->message(row)));
}

void FactScan::read(Batch& batch) {
  batch_ = &batch;
  failures_.clear();
  const Kind kind = timeline_ == nullptr ? Kind::null : timeline_->type().kind;
  batch.select_live(rows_);
  key_.read(batch, rows_, failures_);
  if (from_) from_->read_bound(batch, rows_, kind, failures_);
  if (until_) return read_versions(kind);
  check_changes();
}

void FactScan::read_versions(Kind kind) {
  until_->read_bound(*batch_, rows_, kind, failures_);
  if (changed_at_) changed_at_->read_bound(*batch_, rows_, kind, failures_);
  if (side_.surrogate) surrogates_ = batch_->read(*side_.surrogate);
  intervals_.resize(batch_->size());
  for (const uint32_t row : rows_) {
    const Point from = from_->value(row).is_null() ? kLowestPoint : from_->point(row);
    const Point until = until_->value(row).is_null() ? kHighestPoint : until_->point(row);
    const bool is_open = timeline_ != nullptr && timeline_->is_open(until);
    intervals_[row].from = from;
    intervals_[row].until = until;
    if (is_open) intervals_[row].until = kHighestPoint;
  }
  if (timeline_ == nullptr) return;
  for (const uint32_t row : plan_.inclusive ? Selection(rows_) : Selection()) {
    Point& until = intervals_[row].until;
    if (until == kHighestPoint) continue;
    const std::string_view written = cell_text(cell(row, until_->operand().slot), batch_->arena);
    until = inclusive_end(until, until_->kind(), timeline_->type(), written);
    // A version that was deleted as it began ends a step before it starts.
    if (timeline_->is_one_step(until, intervals_[row].from)) until = intervals_[row].from;
  }
  if (has_two_digit_year(timeline_->type())) check_centuries();
}

void FactScan::check_centuries() {
  for (const uint32_t row : rows_) {
    const auto& [from, until] = intervals_[row];
    const std::string_view written = cell_text(cell(row, until_->operand().slot), batch_->arena);
    const bool inverted = from > until;
    const bool doubtful =
        until != kHighestPoint && timeline_->open_end().cell.empty() && may_mean_no_end(timeline_->type(), written);
    if (!inverted && !doubtful) continue;
    const std::string cause =
        explain_wrong_century(cell_text(cell(row, from_->operand().slot), batch_->arena), written, inverted);
    failures_.push_back(
        {row, cause + ". If that end stands for none, pass it as --open-end; otherwise write the years in full."});
  }
}

void FactScan::check_changes() {
  const std::span<const Value> deleted =
      deleted_ ? deleted_->evaluate(*batch_, rows_, batch_->arena, failures_) : std::span<const Value>();
  if (sequence_) sequence_->read(*batch_, rows_, failures_);
  changes_.resize(batch_->size());
  for (const uint32_t row : rows_) {
    Checked& change = changes_[row];
    change.key = key_.key(row, batch_->arena).value_or("");
    if (plan_.infers) {
      change.is = Fact::Is::mention;
    } else if (change.key.empty()) {
      failures_.push_back({row, fmt::format("the key is {}, and a change needs all of its key. Mend or remove the row.",
                                            key_.describe(row))});
    } else {
      change.is = deleted_ && deleted[row].is_true() ? Fact::Is::deletion : Fact::Is::change;
      if (from_) change.time = time_of(row).value_or(Bound());
      if (sequence_) change.sequence = sequence_of(row);
    }
  }
}

std::optional<Bound> FactScan::time_of(uint32_t row) {
  const auto fail = [&](std::string message) {
    failures_.push_back({row, std::move(message)});
    return std::nullopt;
  };
  if (timeline_ == nullptr || from_->value(row).is_null()) {
    return fail("--at-column is empty, and a change needs a time. Mend or remove the row.");
  }
  const std::string_view written = cell_text(cell(row, from_->operand().slot), batch_->arena);
  const std::optional<Bound> time = timeline_->spell(from_->value(row), from_->kind(), written, batch_->arena);
  if (!time) {
    return fail(fmt::format("the dimension's bounds are {}, which cannot hold {}. Give them a finer --type.",
                            to_string(timeline_->type()), quote(written)));
  }
  if (!timeline_->is_open(time->point)) return time;
  return fail(fmt::format("its time, {}, is not before the open end. Mend or remove the row.", quote(written)));
}

// Untyped, it must be a number: compared as text, 9 would come after 10.
std::string_view FactScan::sequence_of(uint32_t row) {
  std::optional<Value> value = sequence_->value(row);
  Kind kind = sequence_->kind();
  if (!side_.mapping.slots[sequence_->operand().slot].type.declared && !value->is_null()) {
    kind = Kind::decimal;
    value = parse_value(value->text(), {.kind = kind});
  }
  if (!value) {
    failures_.push_back({row, fmt::format("--sequence holds {}, which is not a number. Say how it orders with --type: "
                                          "as a timestamp, for example, or as text if it has a fixed width.",
                                          sequence_->describe(row))});
  } else if (value->is_null()) {
    failures_.push_back({row, "--sequence is empty, and every change needs one. Mend or remove the row."});
  } else if (kind == Kind::text) {
    return value->text();
  } else {
    char* const bytes = batch_->arena.allocate(kOrderedPointBytes);
    const std::string_view ordered(bytes, put_ordered_point(bytes, to_point(*value, kind, false), false));
    return ordered.substr(0, ordered.find_last_not_of('\0') + 1);
  }
  return {};
}

bool FactScan::is_stub(uint32_t row) const {
  if (!side_.inferred) return false;
  return parse_value(cell(row, *side_.inferred), {.kind = Kind::boolean}).value_or(Value()).is_true();
}

void FactScan::write(uint32_t row, std::string_view key, uint64_t hash, bool with_values, Block& block) {
  const uint32_t source_row = batch_->states[row].source_row;
  values_.clear();
  const auto add_part = [&](const std::vector<ColumnRun>& runs) {
    const size_t before = values_.size();
    for (const ColumnRun& run : runs) {
      if (run.first != run.last) {
        const std::string_view cells = chunk_->rows.cells(source_row, run.first, run.last);
        values_.end_at(copy_padded(values_.room(cells.size()), cells));
      }
      values_.push_back(',');
    }
    return static_cast<uint32_t>(values_.size() - before);
  };
  if (with_values) {
    fact_.tracked_bytes = add_part(side_.values[0]);
    fact_.overwritten_bytes = add_part(side_.values[1]);
    add_part(side_.values[2]);
  }
  fact_.values = values_.view();
  fact_.position = {static_cast<uint32_t>(chunk_->number), source_row};
  block.add(fact_.put(block.bytes.room(fact_.max_bytes(key)), key), hash);
}

// All the facts of a key must fit in memory, and a table of facts may mention one key on every row.
bool FactScan::repeats(std::string_view key, uint64_t hash, const Block& block) {
  if (block.items.size() % kRememberedKeys == 0) mentioned_.assign(kMentionSlots, 0);
  size_t slot = hash % kMentionSlots;
  for (; mentioned_[slot] != 0; slot = (slot + 1) % kMentionSlots) {
    const char* in = block.bytes.data() + mentioned_[slot] - 1;
    if (get_string(in) == key) return true;
  }
  mentioned_[slot] = static_cast<uint32_t>(block.bytes.size() + 1);
  return false;
}

// The filter is seldom in cache, so all its words for a batch are asked for before any is needed.
void FactScan::hash_keys(const KeyFilter* filter) {
  hashes_.resize(keys_.size());
  for (size_t i = 0; i < keys_.size(); ++i) {
    hashes_[i] = hasher_(keys_[i]);
    if (filter != nullptr) filter->prefetch(hashes_[i]);
  }
}

void FactScan::write_changes(const KeyFilter* keys, Block& block, ChangeSummary& summary) {
  keys_.clear();
  for (const uint32_t row : rows_) keys_.push_back(changes_[row].key);
  hash_keys(keys);
  for (size_t i = 0; i < rows_.size(); ++i) {
    const uint32_t row = rows_[i];
    const Checked& change = changes_[row];
    const uint64_t hash = hashes_[i];
    if (plan_.infers && (change.key.empty() || repeats(change.key, hash, block))) {
      ++summary.effects[change.key.empty() ? Effect::excluded : Effect::unchanged];
      continue;
    }
    if (keys != nullptr) keys->add(hash);
    fact_.is = change.is;
    fact_.sequence = change.sequence;
    if (from_) {
      fact_.from = change.time;
      summary.earliest = std::min(summary.earliest, change.time.point);
      if (plan_.inclusive) summary.style.add(timeline_->style_of(change.time.cell));
    }
    write(row, change.key, hash, change.is == Fact::Is::change, block);
  }
}

void FactScan::write_versions(const KeyFilter* keys, const Point& earliest, Block& block) {
  key_.keys(rows_, batch_->arena, keys_);
  hash_keys(keys);
  for (size_t i = 0; i < rows_.size(); ++i) {
    if (keys != nullptr && !keys->may_have(hashes_[i])) continue;
    const uint32_t row = rows_[i];
    const auto& [from, until] = intervals_[row];
    const bool has_ended = until <= earliest;
    fact_.is = is_reserved(row) ? Fact::Is::reserved : is_stub(row) ? Fact::Is::stub : Fact::Is::version;
    fact_.from.point = from;
    fact_.from.cell = from <= earliest ? "" : cell(row, from_->operand().slot);
    fact_.until.point = until;
    fact_.until.cell = has_ended ? "" : cell(row, until_->operand().slot);
    if (changed_at_) fact_.changed_at = changed_at_->value(row).is_null() ? kLowestPoint : changed_at_->point(row);
    write(row, keys_[i], hashes_[i], !has_ended || plan_.needs_past, block);
  }
}

void FactScan::survey(Survey& survey) {
  const Point now = timeline_ == nullptr ? kHighestPoint : timeline_->now();
  const Slot from_slot = from_->operand().slot;
  const Slot until_slot = until_->operand().slot;
  const auto note_flag = [&](uint32_t row, const std::optional<Slot>& flag, std::string& first) {
    if (flag && first.empty()) first = cell_text(cell(row, *flag), batch_->arena);
  };
  for (const uint32_t row : rows_) {
    if (is_reserved(row)) continue;
    const auto& [from, until] = intervals_[row];
    if (from > survey.newest.point) survey.note_bound(from, cell(row, from_slot), now);
    if (until == kHighestPoint) {
      survey.note_open_end(cell(row, until_slot));
    } else {
      survey.has_ends = true;
      if (until > survey.newest.point) survey.note_bound(until, cell(row, until_slot), now);
    }
    if (changed_at_ && !changed_at_->value(row).is_null()) {
      survey.note_bound(changed_at_->point(row), cell(row, changed_at_->operand().slot), now);
    }
    if (plan_.inclusive && timeline_ != nullptr) {
      for (const Slot slot : {from_slot, until_slot}) survey.style.add(timeline_->style_of(cell(row, slot)));
    }
    if (!surrogates_.empty())
      survey.greatest_surrogate = std::max(survey.greatest_surrogate, surrogates_[row].integer());
    note_flag(row, side_.current_flag, survey.first_current_flag);
    note_flag(row, side_.inferred, survey.first_inferred_flag);
  }
}

}  // namespace tenon
