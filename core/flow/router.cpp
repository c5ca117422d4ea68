#include "core/flow/router.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/base/arena.hpp"
#include "core/job/words.hpp"
#include "core/rows/cell.hpp"

namespace tenon {
namespace {

constexpr unsigned bit(Fate fate) { return 1U << static_cast<unsigned>(fate); }

/// Such a row keeps its fate and its first message, and what fails for it after that is null.
constexpr bool has_failed(Fate fate) { return fate == Fate::error || fate == Fate::malformed; }

bool reads_vars(const Mapping& mapping, const BoundOutput& output) {
  const auto reads = [&](const Expression& expression) {
    return std::ranges::any_of(expression.slots(),
                               [&](Slot slot) { return mapping.slots[slot].what == SlotInfo::What::var; });
  };
  return (output.where && reads(*output.where)) ||
         std::ranges::any_of(output.computed, reads, &ComputedColumn::expression);
}

template <typename Test>
void keep_if(std::vector<uint32_t>& rows, Test test) {
  size_t count = 0;
  for (const uint32_t row : rows) {
    rows[count] = row;
    count += static_cast<size_t>(test(row));
  }
  rows.resize(count);
}

void select_all(std::vector<uint32_t>& rows, size_t count) {
  rows.resize(count);
  std::iota(rows.begin(), rows.end(), 0);
}

/// Rewrites keys, each of which is one row of cells, with null for the empty text in each column that does not `tell`
/// it.
void drop_empty_text(Rows& keys, const std::vector<bool>& tell) {
  if (std::ranges::count(tell, false) == 0 || keys.text.view().find(kEmptyText) == std::string_view::npos) return;
  Rows cells{.width = tell.size()};
  cells.text.swap(keys.text);
  cells.find_cells();
  keys.reset(1);
  for (size_t row = 0; row < cells.size(); ++row) {
    for (size_t column = 0; column < cells.width; ++column) {
      if (column > 0) keys.text.push_back(',');
      if (tell[column] || cells.cell(row, column) != kEmptyText) keys.text.append(cells.cell(row, column));
    }
    keys.end_cell(0);
  }
}

}  // namespace

Router::Router(const Mapping& mapping, const BatchLimits& limits)
    : mapping_(mapping),
      computed_bytes_(limits.computed_bytes),
      outputs_(mapping.outputs.size()),
      arena_(computed_bytes_) {
  for (const auto& [word, fate] : words(Fate{})) {
    if (must_be_caught(fate) && !mapping.catches(fate)) stopping_fates_ |= bit(fate);
  }
  for (const BoundVar& var : mapping.vars) vars_.emplace_back(var.expression);
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const BoundOutput& bound = mapping.outputs[i];
    Output& output = outputs_[i];
    output.bound = &bound;
    for (Fate fate = Fate::delivered; fate <= Fate::error; fate = static_cast<Fate>(static_cast<int>(fate) + 1)) {
      output.fates |= bound.takes(fate) ? bit(fate) : 0;
    }
    if (bound.where) output.where.emplace(*bound.where);
    for (const ComputedColumn& column : bound.computed) output.evaluators.emplace_back(column.expression);
    output.values.resize(bound.computed.size());
    rejects_read_vars_ |= !bound.spec.catches.empty() && reads_vars(mapping, bound);
  }
}

ColumnWriter& Router::write_columns(size_t output, std::span<const Coding> codings) {
  const BoundOutput& bound = *outputs_[output].bound;
  return outputs_[output].columns.emplace(bound.spec.path.empty() ? bound.spec.name : bound.spec.path, bound.schema,
                                          codings);
}

void Router::start() {
  rows_before_ = 0;
  fates_ = {};
  main_row_ = kNoRow;
  for (Output& output : outputs_) {
    output.last_source_row = kNoRow;
    output.first.clear();
    output.route.counts = {};
  }
}

void Router::read_firsts(size_t rows) {
  size_t known = rows;  // more than none where a batch is routed again in smaller ones
  for (Output& output : outputs_) {
    if (!output.bound->spec.distinct) continue;
    known = output.first.size();
    output.first.resize(std::max(known, rows));
  }
  for (size_t row = known; row < rows; ++row) {
    for (; const AnswerEntry* const entry = firsts_.peek(rows_before_ + row); firsts_.pop()) {
      const char* in = entry->rank.data();
      outputs_[__builtin_bswap16(get_fixed<uint16_t>(in))].first[row] = 1;
    }
  }
}

void Router::drop_duplicates(Output& output) {
  if (output.bound->spec.distinct) keep_if(output.rows, [&](uint32_t row) { return output.first[row] != 0; });
}

void Router::route(Batch& batch) {
  read_firsts(batch.size());
  settle(batch, true);

  const auto stops = [&](const Batch::State& state) { return (bit(state.fate) & stopping_fates_) != 0; };
  const auto end =
      std::min(static_cast<uint32_t>(std::ranges::find_if(batch.states, stops) - batch.states.begin()), fatal_row_);
  write(batch, end);
  rows_before_ += batch.size();
  if (batch.chunk() != nullptr) count_fates(batch, std::min<uint32_t>(end + 1, batch.size()));
  for (Output& output : outputs_) count_rows(batch, output);
  if (end == batch.size()) return;

  const std::string remedy =
      end == fatal_row_
          ? "With distinct in the job, a failure that depends on _seq cannot be set aside; mend the expression."
          : fmt::format("To set such rows aside and go on, add an output with catch = \"{}\".",
                        to_string(batch.states[end].fate));
  throw DataError(fmt::format("{}: {}\n{}", batch.place(end), batch.message(end), remedy));
}

void Router::count(Batch& batch) {
  read_firsts(batch.size());
  settle(batch, false);
  rows_before_ += batch.size();
  for (Output& output : outputs_) {
    drop_duplicates(output);
    count_rows(batch, output);
  }
}

std::span<const Router::Listed> Router::list_distinct(Batch& batch) {
  settle(batch, false);
  listed_.clear();
  listed_keys_.clear();
  writer_.allow(computed_bytes_);
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const Output& output = outputs_[index];
    if (!output.bound->spec.distinct || output.rows.empty()) continue;
    keys_.reset(1);
    writer_.write(*output.bound, output.bound->distinct_key, output.values, batch, output.rows, keys_.text,
                  &keys_.starts);
    drop_empty_text(keys_, output.bound->tells_empty_text);
    const std::string_view kept = listed_keys_.copy(keys_.text.view());
    for (size_t i = 0; i < output.rows.size(); ++i) {
      listed_.push_back(
          {output.rows[i], static_cast<uint16_t>(index), kept.substr(keys_.starts[i], keys_.row(i).size())});
    }
  }
  if (!std::ranges::is_sorted(listed_, {}, &Listed::row)) std::ranges::stable_sort(listed_, {}, &Listed::row);
  return listed_;
}

// A row that fails anywhere must reach only the outputs that catch errors. Failures are rare, so after one the batch is
// simply settled again.
void Router::settle(Batch& batch, bool numbering) {
  failures_.clear();
  fatal_row_ = kNoRow;
  compute_vars(batch);
  while (!try_to_settle(batch, numbering)) {
  }
}

void Router::compute_vars(Batch& batch) {
  for (size_t i = 0; i < vars_.size(); ++i) {
    if (rejects_read_vars_) {
      select_all(rows_, batch.size());
    } else {
      batch.select_live(rows_);
    }
    const std::span<const Value> values = vars_[i].evaluate(batch, rows_, batch.arena, failures_);
    const std::span<Value> provided = batch.provide(mapping_.vars[i].slot);
    if (rows_.size() < batch.size()) std::ranges::fill(provided, Value());
    for (const uint32_t row : rows_) provided[row] = values[row];
    batch.fail(failures_, Fate::error, kMainTable);
  }
}

bool Router::try_to_settle(Batch& batch, bool numbering) {
  arena_.clear();
  failed_ = false;
  bool takes_all = false;
  for (Output& output : outputs_) {
    if (output.fates != bit(Fate::delivered)) continue;
    select(batch, output);
    takes_all |= !output.where;
  }
  if (!takes_all) {
    taken_.assign(batch.size(), false);
    for (const Output& output : outputs_) {
      if (output.fates != bit(Fate::delivered)) continue;
      for (const uint32_t row : output.rows) taken_[row] = true;
    }
    for (uint32_t row = 0; row < batch.size(); ++row) {
      if (!taken_[row] && batch.states[row].fate == Fate::delivered) batch.states[row].fate = Fate::filtered;
    }
  }
  for (Output& output : outputs_) {
    if (output.fates != bit(Fate::delivered)) select(batch, output);
  }
  for (Output& output : outputs_) compute_columns(batch, output, false);
  reject_failed(batch);
  if (failed_ || !numbering) return !failed_;

  for (Output& output : outputs_) number(batch, output);
  // A failure renumbers the rows after it, so only the first one stands.
  std::erase_if(failures_, [&](const Failure& failure) { return has_failed(batch.states[failure.row].fate); });
  if (failures_.empty()) return true;
  failures_ = {*std::ranges::min_element(failures_, {}, &Failure::row)};
  // `distinct` has already dropped the rows that would have taken this one's place.
  if (mapping_.has_distinct()) fatal_row_ = failures_.front().row;
  reject_failed(batch);
  return fatal_row_ != kNoRow;
}

void Router::select(Batch& batch, Output& output) {
  select_all(output.rows, batch.size());
  keep_if(output.rows, [&](uint32_t row) { return (bit(batch.states[row].fate) & output.fates) != 0; });
  if (!output.where || output.rows.empty()) return;
  const std::span<const Value> passes = output.where->evaluate(batch, output.rows, arena_, failures_);
  keep_if(output.rows, [&](uint32_t row) { return passes[row].is_true(); });
  reject_failed(batch);
}

void Router::compute_columns(Batch& batch, Output& output, bool numbered) {
  for (size_t i = 0; i < output.evaluators.size() && !output.rows.empty(); ++i) {
    if (output.bound->computed[i].uses_seq != numbered) continue;
    output.values[i] = output.evaluators[i].evaluate(batch, output.rows, arena_, failures_);
  }
}

void Router::number(Batch& batch, Output& output) {
  drop_duplicates(output);
  if (!output.bound->uses_seq) return;
  const std::span<Value> seq = batch.provide(output.bound->seq);
  auto next = static_cast<int64_t>(output.route.rows_before + output.route.counts.rows);
  for (const uint32_t row : output.rows) seq[row] = Value::of_int(++next);
  compute_columns(batch, output, true);
}

void Router::reject_failed(Batch& batch) {
  for (Failure& failure : failures_) {
    if (has_failed(batch.states[failure.row].fate)) continue;
    batch.reject(failure.row, Fate::error, kMainTable, std::move(failure.message));
    failed_ = true;
  }
  failures_.clear();
}

void Router::count_fates(const Batch& batch, uint32_t end) {
  uint32_t last_row = main_row_;
  Fate last_fate = main_fate_;
  uint64_t delivered = 0;
  for (const Batch::State& state : std::span(batch.states).first(end)) {
    const bool same = state.source_row == std::exchange(last_row, state.source_row);
    if (state.fate == Fate::delivered && last_fate == Fate::delivered) [[likely]] {
      delivered += static_cast<uint64_t>(!same);
    } else if (!same || state.fate == Fate::delivered) {
      fates_[last_fate] -= static_cast<uint64_t>(same);
      ++fates_[last_fate = state.fate];
    }
  }
  fates_[Fate::delivered] += delivered;
  main_row_ = last_row;
  main_fate_ = last_fate;
}

void Router::write(const Batch& batch, uint32_t end) {
  for (Output& output : outputs_) {
    output.routed = output.columns ? output.route.parcel.rows : output.route.parcel.text.size();
  }
  writer_.allow(computed_bytes_);
  try {
    for (Output& output : outputs_) {
      output.rows.erase(std::ranges::lower_bound(output.rows, end), output.rows.end());
      Parcel& parcel = output.route.parcel;
      if (output.columns) {
        writer_.write(*output.bound, output.values, batch, output.rows, *output.columns, parcel);
      } else {
        writer_.write(*output.bound, output.bound->pieces, output.values, batch, output.rows, parcel.text);
      }
    }
  } catch (...) {
    for (Output& output : outputs_) {
      Parcel& parcel = output.route.parcel;
      if (!output.columns) parcel.text.resize(output.routed);
      parcel.rows = output.columns ? output.routed : 0;
      for (ColumnBuffer& column : parcel.columns) column.keep_first(std::min(parcel.rows, column.size()));
    }
    throw;
  }
}

void Router::count_rows(const Batch& batch, Output& output) {
  if (!output.first.empty())
    output.first.erase(output.first.begin(), output.first.begin() + static_cast<ptrdiff_t>(batch.size()));
  output.route.counts.rows += output.rows.size();
  if (batch.chunk() == nullptr) return;
  uint32_t last_row = output.last_source_row;
  uint64_t main_rows = 0;
  for (const uint32_t row : output.rows) {
    const uint32_t source_row = batch.states[row].source_row;
    main_rows += static_cast<uint64_t>(source_row != std::exchange(last_row, source_row));
  }
  output.route.counts.main_rows += main_rows;
  output.last_source_row = last_row;
}

}  // namespace tenon
