#include "core/flow/scan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/arena.hpp"
#include "core/base/ascii.hpp"
#include "core/base/names.hpp"
#include "core/base/unicode.hpp"
#include "core/rows/cell.hpp"
#include "core/value/format.hpp"
#include "core/value/parse.hpp"
#include "core/value/time_pattern.hpp"

namespace tenon {
namespace {

/// The remedy for a row that is no data at all, if `text`, which is not of its type, suggests that it is one.
std::string advise_on_row(const Chunk& chunk, uint32_t row, std::string_view text) {
  const uint64_t line = chunk.first_line + chunk.lines_before(row);
  const bool is_under_header = !chunk.is_typed() && chunk.first_row + row == 1 && line > 1;
  if (is_under_header && std::ranges::none_of(chunk.raw_row(row), ascii::is_digit)) {
    return fmt::format(" If this line gives units, set `skip = {}`, and list the columns in `names`.", line - 1);
  }
  Arena arena;
  const bool says_total = fold_case(arena.copy(text), arena).find("total") != std::string_view::npos;
  return says_total ? " If this line gives the totals of a sheet or of delimited text, leave it out with `footer = 1`."
                    : "";
}

}  // namespace

Scan::Scan(const Mapping& mapping, const BoundSource& source, const BatchLimits& limits)
    : mapping_(mapping), source_(source), limits_(limits), batch_(mapping, limits) {
  if (source.where) where_.emplace(*source.where);
  for (const AddedColumn& column : source.computed) computed_.emplace_back(column.expression);
}

void Scan::start(const Chunk& chunk, std::string_view file) {
  chunk_ = &chunk;
  file_ = file;
  row_ = 0;
  end_ = static_cast<uint32_t>(chunk.size());
  most_rows_ = SIZE_MAX;
  excluded_ = where_ ? chunk.sieved : 0;
}

Batch* Scan::next_after(const std::function<void(Batch&)>& prepare) {
  while (!done()) {
    const size_t count = fit_rows(next_count(), most_rows_, [&](size_t rows) {
      fill(static_cast<uint32_t>(rows));
      check(source_.typed);
      for (const Slot slot : source_.possible_ends) check_centuries(slot);
      // A store that was built with the computed columns has them already.
      if (!computed_.empty() && chunk_->rows.width < source_.schema.size()) compute();
      if (where_) exclude(*where_);
      check(source_.adopted);
      if (prepare && batch_.size() > 0) prepare(batch_);
    });
    row_ += static_cast<uint32_t>(count);
    excluded_ += count - batch_.size();
    if (batch_.size() > 0) return &batch_;
  }
  return nullptr;
}

size_t Scan::next_count() const {
  size_t count = std::min<size_t>(limits_.rows, end_ - row_);
  const auto start_of = [&](size_t row) -> size_t {
    return chunk_->is_typed() ? row * chunk_->bytes() / end_ : chunk_->rows.starts[row * chunk_->rows.width];
  };
  while (count > 1 && start_of(row_ + count) - start_of(row_) > limits_.bytes) count /= 2;
  return count;
}

void Scan::fill(uint32_t count) {
  const uint32_t first = row_;
  batch_.reset(chunk_, file_);
  batch_.states.resize(count);
  Batch::Table& table = batch_.tables[kMainTable];
  const bool typed = chunk_->is_typed();
  table.look_at(typed ? TableRows{.columns = &chunk_->columns} : TableRows{.rows = &chunk_->rows});
  const size_t mean_bytes = chunk_->bytes() / end_;
  table.indexes.resize(count);
  for (uint32_t i = 0; i < count; ++i) {
    table.indexes[i] = first + i;
    const size_t bytes = typed ? mean_bytes : table.rows->row(first + i).size();
    batch_.states[i] = {.source_row = first + i, .bytes = static_cast<uint32_t>(bytes)};
  }
  const std::vector<uint32_t>& malformed = chunk_->malformed;
  for (auto row = std::ranges::lower_bound(malformed, first); row != malformed.end() && *row < first + count; ++row) {
    const auto fault = static_cast<size_t>(row - malformed.begin());
    batch_.reject(*row - first, Fate::malformed, kMainTable, chunk_->explain(*chunk_, fault));
  }
}

void Scan::check(std::span<const Slot> slots) {
  const Batch::Table& table = batch_.tables[kMainTable];
  for (const Slot slot : slots) {
    batch_.check(slot, rows_);
    const SlotInfo& info = mapping_.slots[slot];
    for (const uint32_t row : rows_) {
      if (batch_.states[row].fate != Fate::delivered) continue;
      const std::string_view text = table.text(info.column, table.indexes[row], batch_.arena);
      const auto is_open = [&](const OpenBound& bound) { return bound.column == info.column && bound.word == text; };
      if (is_time(info.type.kind) && std::ranges::any_of(source_.open_bounds, is_open)) continue;
      const std::string_view origin = info.adopted ? ", which takes the type of the key or range that it meets" : "";
      batch_.reject(
          row, Fate::malformed, kMainTable,
          fmt::format("column {}{}: {}{}", quote(source_.schema.names[info.column]), origin,
                      explain_invalid(text, info.type), advise_on_row(*chunk_, batch_.states[row].source_row, text)));
    }
  }
}

void Scan::check_centuries(Slot slot) {
  const SlotInfo& info = mapping_.slots[slot];
  const Batch::Table& table = batch_.tables[kMainTable];
  batch_.select_live(rows_);
  for (const uint32_t row : rows_) {
    const std::string_view text = table.text(info.column, table.indexes[row], batch_.arena);
    if (!may_mean_no_end(info.type, text)) continue;
    batch_.reject(row, Fate::malformed, kMainTable,
                  fmt::format("column {}: {}. If such a day stands for no bound at all, add it to the lookup's `null` "
                              "and let the test pass a null; otherwise write the years in full",
                              quote(source_.schema.names[info.column]), explain_wrong_century("", text, false)));
  }
}

// A row of a lookup on which one fails is malformed, so that the lookup can skip it.
void Scan::compute() {
  const size_t own = source_.own_columns();
  for (size_t i = 0; i < computed_.size(); ++i) {
    batch_.select_live(rows_);
    failures_.clear();
    const std::span<const Value> values = computed_[i].evaluate(batch_, rows_, batch_.arena, failures_);
    const std::span<Value> kept = batch_.provide(source_.computed[i].slot);
    std::ranges::fill(kept, Value());
    for (const uint32_t row : rows_) kept[row] = values[row];
    batch_.fail(failures_, &source_ == &mapping_.main ? Fate::error : Fate::malformed, kMainTable);
  }

  Batch::Table& table = batch_.tables[kMainTable];
  Allowance allowance(limits_.computed_bytes);
  widened_.reset(source_.schema.size());
  for (uint32_t row = 0; row < batch_.size(); ++row) {
    const uint32_t* const starts = &table.rows->starts[table.indexes[row] * own];
    const auto start = static_cast<uint32_t>(widened_.text.size());
    for (size_t column = 1; column < own; ++column) widened_.starts.push_back(start + starts[column] - starts[0]);
    widened_.text.append(table.rows->row(table.indexes[row]));
    widened_.end_cell(own - 1);
    for (size_t i = 0; i < computed_.size(); ++i) {
      const Value& value = batch_.read(source_.computed[i].slot)[row];
      const Kind kind = source_.schema.types[own + i].kind;
      if (!value.is_null()) {
        if (kind == Kind::text) allowance.spend(value.text().size());
        char* const out =
            widened_.text.room(kind == Kind::text ? max_cell_bytes(value.text().size()) : kMaxFormattedBytes);
        widened_.text.end_at(kind == Kind::text ? write_cell(out, value.text()) : format_value(out, value, kind));
      }
      widened_.end_cell(own + i);
    }
    table.indexes[row] = row;
    batch_.states[row].bytes = static_cast<uint32_t>(widened_.text.size() - start);
  }
  table.look_at({.rows = &widened_});
  batch_.drop_long_text();
}

void Scan::exclude(Evaluator& where) {
  batch_.select_live(rows_);
  failures_.clear();
  const std::span<const Value> passes = where.evaluate(batch_, rows_, batch_.arena, failures_);
  batch_.fail(failures_, Fate::error, kMainTable);

  std::vector<uint32_t>& indexes = batch_.tables[kMainTable].indexes;
  size_t count = 0;
  for (size_t row = 0; row < indexes.size(); ++row) {
    const bool stays = batch_.states[row].fate != Fate::delivered || passes[row].is_true();
    indexes[count] = indexes[row];
    batch_.states[count] = batch_.states[row];
    count += static_cast<size_t>(stays);
  }
  batch_.drop_long_text();
  if (count == indexes.size()) return;
  indexes.resize(count);
  batch_.states.resize(count);
  batch_.forget_values();
}

}  // namespace tenon
