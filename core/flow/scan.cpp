#include "core/flow/scan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/names.hpp"
#include "core/rows/cell.hpp"
#include "core/value/parse.hpp"

namespace tenon {

Scan::Scan(const Mapping& mapping, const BoundSource& source, const BatchLimits& limits)
    : mapping_(mapping), source_(source), limits_(limits), batch_(mapping) {
  if (source.where) where_.emplace(*source.where);
}

void Scan::start(Chunk& chunk, std::string_view file) {
  chunk_ = &chunk;
  file_ = file;
  row_ = 0;
  end_ = static_cast<uint32_t>(chunk.rows.size());
  next_malformed_ = 0;
  excluded_ = 0;
  chunk.rows.append_null_row();
}

Batch* Scan::next(bool /*alone*/) {
  while (!done()) {
    fill();
    check(source_.typed);
    if (where_) exclude(*where_);
    check(source_.adopted);
    if (batch_.size() > 0) return &batch_;
  }
  return nullptr;
}

void Scan::fill() {
  const uint32_t first = row_;
  auto count = static_cast<uint32_t>(std::min<size_t>(limits_.rows, end_ - first));
  const auto start_of = [&](size_t row) { return chunk_->rows.starts[row * chunk_->rows.width]; };
  while (count > 1 && start_of(first + count) - start_of(first) > limits_.bytes) count /= 2;
  row_ += count;
  batch_.reset(chunk_, file_);
  batch_.states.resize(count);
  Batch::Table& table = batch_.tables[kMainTable];
  table.rows = &chunk_->rows;
  table.places.resize(count);
  for (uint32_t i = 0; i < count; ++i) {
    table.places[i] = first + i;
    batch_.states[i] = {.source_row = first + i, .bytes = static_cast<uint32_t>(table.rows->row(first + i).size())};
  }
  for (; next_malformed_ < chunk_->malformed.size(); ++next_malformed_) {
    const uint32_t row = chunk_->malformed[next_malformed_];
    if (row >= row_) break;
    batch_.reject(row - first, Fate::malformed, kMainTable, chunk_->explain(*chunk_, next_malformed_));
  }
}

void Scan::check(std::span<const Slot> slots) {
  std::vector<uint32_t>& places = batch_.tables[kMainTable].places;
  bool changed = false;
  for (const Slot slot : slots) {
    batch_.check(slot, rows_);
    const SlotInfo& info = mapping_.slots[slot];
    for (const uint32_t row : rows_) {
      if (batch_.states[row].fate != Fate::delivered) continue;
      const std::string_view text = cell_text(chunk_->rows.cell(places[row], info.column), batch_.arena);
      const std::string_view origin = info.adopted ? ", which takes the type of the key or range that it meets" : "";
      batch_.reject(row, Fate::malformed, kMainTable,
                    fmt::format("column {}{}: {}", quote(source_.schema.names[info.column]), origin,
                                explain_invalid(text, info.type)));
      places[row] = end_;
      changed = true;
    }
  }
  if (changed) batch_.forget_values();
}

void Scan::exclude(Evaluator& where) {
  batch_.select_live(rows_);
  const std::span<const Value> passes = where.evaluate(batch_, rows_, batch_.arena, failures_);
  batch_.fail(failures_, Fate::error, kMainTable);

  std::vector<uint32_t>& places = batch_.tables[kMainTable].places;
  size_t count = 0;
  for (size_t row = 0; row < places.size(); ++row) {
    const bool stays = batch_.states[row].fate != Fate::delivered || passes[row].is_true();
    places[count] = places[row];
    batch_.states[count] = batch_.states[row];
    count += static_cast<size_t>(stays);
  }
  if (count == places.size()) return;
  excluded_ += places.size() - count;
  places.resize(count);
  batch_.states.resize(count);
  batch_.forget_values();
}

}  // namespace tenon
