#include "core/join/batch.hpp"

#include <fmt/format.h>

#include <string>
#include <utility>

#include "core/base/ascii.hpp"
#include "core/base/unicode.hpp"
#include "core/rows/cell.hpp"
#include "core/rows/read_column.hpp"
#include "core/value/parse.hpp"

namespace tenon {
namespace {

using What = SlotInfo::What;

template <typename T>
void gather_into(std::vector<T>& to, const std::vector<T>& from, std::span<const uint32_t> rows) {
  to.resize(from.empty() ? 0 : rows.size());
  for (size_t i = 0; i < to.size(); ++i) to[i] = from[rows[i]];
}

/// Padded text with each byte that is not UTF-8 written as `\xNN`, since outputs and functions need valid text.
Value escape_invalid(std::string_view text, Arena& arena) {
  if (ascii::is_ascii(text)) return Value::of_text(text);
  std::string valid;
  for (Character next; !text.empty(); text.remove_prefix(next.bytes)) {
    next = first_character(text);
    if (next.code == kInvalidCode) {
      valid += fmt::format("\\x{:02x}", static_cast<uint8_t>(text.front()));
    } else {
      valid += text.substr(0, next.bytes);
    }
  }
  return Value::of_text(arena.copy(valid));
}

}  // namespace

Batch::Batch(const Mapping& mapping, const BatchLimits& limits)
    : tables(mapping.lookups.size() + 1),
      arena(limits.computed_bytes),
      mapping_(mapping),
      limits_(limits),
      values_(mapping.slots.size()),
      known_(values_.size()) {}

void Batch::reset(const Chunk* chunk, std::string_view file) {
  chunk_ = chunk;
  file_ = file;
  states.clear();
  messages_.clear();
  arena.clear();
  forget_values();
}

void Batch::gather(const Batch& parent, std::span<const uint32_t> rows, TableId last) {
  reset(parent.chunk_, parent.file_);
  gather_into(states, parent.states, rows);
  for (TableId id = kMainTable; id <= last; ++id) {
    tables[id].look_at(parent.tables[id]);
    gather_into(tables[id].indexes, parent.tables[id].indexes, rows);
    gather_into(tables[id].misses, parent.tables[id].misses, rows);
  }
  if (parent.messages_.empty()) return;
  for (State& state : states) {
    if (state.message == 0) continue;
    messages_.push_back(parent.messages_[state.message - 1]);
    state.message = static_cast<uint32_t>(messages_.size());
  }
}

void Batch::forget_values() { known_.assign(known_.size(), false); }

void Batch::drop_long_text() {
  constexpr size_t kShare = 16;  // of the limit; less is cheaper to keep than to read again
  if (arena.size() <= limits_.computed_bytes / kShare) return;
  arena.clear();
  forget_values();
}

std::span<Value> Batch::provide(Slot slot) {
  known_[slot] = true;
  values_[slot].resize(size());
  return values_[slot];
}

void Batch::read_texts(const Table& table, uint32_t column, std::span<Value> values) {
  if (table.rows != nullptr) {
    const char* const cells = table.rows->text.data();
    const uint32_t* const starts = table.rows->starts.data() + column;
    const uint32_t* const indexes = table.indexes.data();
    const size_t width = table.rows->width;
    for (size_t row = 0; row < values.size(); ++row) {
      const uint32_t* const start = starts + indexes[row] * width;
      values[row] = Value::of_text(cell_text({cells + start[0], start[1] - start[0] - 1}, arena));
    }
    return;
  }
  const Coding coding = table.coding(column);
  if (coding.form == Coding::Form::text) {
    for (size_t row = 0; row < values.size(); ++row) values[row] = Value::of_text(raws_[row]);
    return;
  }
  ColumnBuffer cells;
  print_cells(coding, raws_, cells);
  ColumnView kept = cells.view();
  kept.values = arena.copy(cells.values.view()).data();
  kept.locate(raws_);
  for (size_t row = 0; row < values.size(); ++row) values[row] = Value::of_text(cell_text(raws_[row], arena));
}

void Batch::check(Slot slot, std::vector<uint32_t>& invalid) {
  const SlotInfo& info = mapping_.slots[slot];
  const Table& table = tables[info.table];
  const auto text = [&](size_t row) { return table.text(info.column, table.indexes[row], arena); };
  const std::span<Value> values = provide(slot);
  invalid.clear();
  if (table.rows == nullptr) {
    table.locate(info.column, std::span(table.indexes).first(size()), raws_);
    if (!info.type.network && read_values(table.coding(info.column), info.type, raws_, values, invalid)) return;
  }
  read_texts(table, info.column, values);
  if (!needs_checking(info.type)) return;
  parse_values(values, info.type, invalid);
  if (!info.adopted) return;
  std::erase_if(invalid, [&](uint32_t row) {
    const auto value = parse_adopted_time(text(row), info.type);
    values[row] = value.value_or(Value());
    return value.has_value();
  });
}

std::span<const Value> Batch::read(Slot slot) {
  if (known_[slot]) return values_[slot];
  const SlotInfo& info = mapping_.slots[slot];
  if (info.what == What::column) {
    check(slot, invalid_);  // only a malformed row has an invalid value, which reads as null
  } else {
    const std::span<Value> values = provide(slot);
    for (uint32_t row = 0; row < values.size(); ++row) values[row] = builtin(info, row);
    known_[slot] = false;  // it may depend on a fate that is still to change
  }
  return values_[slot];
}

Value Batch::builtin(const SlotInfo& info, uint32_t row) {
  const auto text = [&](std::string_view unpadded) { return Value::of_text(arena.copy(unpadded)); };
  const auto number = [](uint64_t count) { return Value::of_int(static_cast<int64_t>(count)); };
  const State& state = states[row];
  switch (info.what) {
    case What::miss:
      return text(to_string(tables[info.table].misses[row]));
    case What::lookup:
      return state.table == kMainTable ? Value() : text(mapping_.lookups[state.table - 1].source.name);
    case What::reason:
      return text(reason(row));
    case What::message:
      return text(message(row));
    case What::row:
      return chunk_ == nullptr ? Value() : number(chunk_->first_row + state.source_row);
    case What::line:
      return chunk_ == nullptr ? Value() : number(line(row));
    case What::file:
      return chunk_ == nullptr ? Value() : escape_invalid(arena.copy(file_), arena);
    case What::raw:
      return chunk_ == nullptr ? Value() : escape_invalid(arena.copy(raw_text(row, true)), arena);
    default:
      return {};
  }
}

std::string_view Batch::reason(uint32_t row) const {
  const State& state = states[row];
  if (state.fate == Fate::delivered) return {};
  return state.fate == Fate::unmatched ? to_string(tables[state.table].misses[row]) : to_string(state.fate);
}

void Batch::select_live(std::vector<uint32_t>& rows) const {
  rows.resize(size());
  size_t count = 0;
  for (uint32_t row = 0; row < rows.size(); ++row) {
    rows[count] = row;
    count += static_cast<size_t>(states[row].fate == Fate::delivered);
  }
  rows.resize(count);
}

void Batch::reject(uint32_t row, Fate fate, TableId table, std::string message) {
  State& state = states[row];
  state.fate = fate;
  state.table = static_cast<uint16_t>(table);
  state.message = 0;
  if (message.empty()) return;
  messages_.push_back(std::move(message));
  state.message = static_cast<uint32_t>(messages_.size());
}

void Batch::reject_misses(TableId table) {
  const std::vector<Miss>& misses = tables[table].misses;
  for (size_t row = 0; row < misses.size(); ++row) {
    if (misses[row] == Miss::none) continue;
    states[row].fate = Fate::unmatched;
    states[row].table = static_cast<uint16_t>(table);
  }
}

void Batch::fail(std::vector<Failure>& failures, Fate fate, TableId table) {
  for (Failure& failure : failures) {
    if (states[failure.row].fate == Fate::delivered) reject(failure.row, fate, table, std::move(failure.message));
  }
  failures.clear();
}

std::string_view Batch::message(uint32_t row) const {
  const uint32_t message = states[row].message;
  return message == 0 ? std::string_view() : messages_[message - 1];
}

std::string Batch::raw_text(uint32_t row, bool first) const {
  const uint32_t index = states[row].source_row;
  if (chunk_->is_typed()) return print_row(chunk_->columns, index);
  return std::string(first ? chunk_->first_text(index) : chunk_->raw_row(index));
}

std::string Batch::place(uint32_t row) const {
  return chunk_ == nullptr ? fmt::format("a row of {} that no main row matched", file_)
                           : fmt::format("{} line {}", file_, line(row));
}

TableRows Payloads::set(std::span<const std::string_view> payloads, const BoundLookup& lookup) {
  if (lookup.packing) {
    packed_.assign(payloads.begin(), payloads.end());
    // Each column takes a pass over the rows, so many columns repay bringing rows together that lie far apart.
    constexpr size_t kMostColumnsInPlace = 6;
    if (lookup.packing->codings().size() > kMostColumnsInPlace) {
      text_.text.resize(total_size(payloads));
      char* end = text_.text.data();
      for (std::string_view& row : packed_) row = {std::exchange(end, copy_padded(end, row)), row.size()};
    }
    return {.packing = &*lookup.packing, .packed = packed_.data()};
  }
  Rows& rows = text_;
  size_t size = payloads.size();
  for (const std::string_view payload : payloads) size += payload.size();
  rows.width = lookup.fused ? 1 : lookup.width;
  rows.text.resize(size);
  rows.starts.resize(payloads.size() * rows.width + 1);

  char* const text = rows.text.data();
  char* end = text;
  uint32_t* start = rows.starts.data();
  for (const std::string_view payload : payloads) {
    end = copy_padded(end, payload);
    *end++ = '\n';
    *++start = static_cast<uint32_t>(end - text);
  }
  if (rows.width > 1) rows.find_cells();
  return {.rows = &rows};
}

Bytes null_payload(const BoundLookup& lookup) {
  Bytes payload;
  payload.append(lookup.packing ? std::string(lookup.packing->least_bytes(), '\0')
                                : std::string(lookup.width - 1, ','));
  return payload;
}

}  // namespace tenon
