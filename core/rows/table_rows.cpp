#include "core/rows/table_rows.hpp"

#include <cstring>
#include <utility>

#include "core/base/codec.hpp"
#include "core/rows/cell.hpp"
#include "core/rows/read_column.hpp"

namespace tenon {
namespace {

constexpr size_t kMostShortBytes = 0xff;

bool is_long(const char* row) { return (*row & 1) != 0; }

/// Where the bit of a column is.
struct PresenceBit {
  explicit PresenceBit(size_t column) : byte((column + 1) / 8), shift((column + 1) % 8) {}

  [[nodiscard]] bool is_set(const char* row) const { return (static_cast<uint8_t>(row[byte]) >> shift & 1) != 0; }
  void set(char* row, bool present) const { row[byte] = static_cast<char>(row[byte] | (present ? 1 : 0) << shift); }

  size_t byte;
  size_t shift;
};

/// Copies the values of a column of fixed width to `place` in each packed row. That of a null means nothing.
void put_fixed_values(const ColumnView& view, std::span<const uint32_t> rows, char* const* packed, size_t place) {
  const auto each = [&, width = size_t{view.width}](const char* values, auto slot_of) {
    if (width > sizeof(uint64_t)) {
      for (size_t i = 0; i < rows.size(); ++i)
        copy_padded(packed[i] + place, {values + slot_of(rows[i]) * width, width});
      return;
    }
    for (size_t i = 0; i < rows.size(); ++i) {
      std::memcpy(packed[i] + place, values + slot_of(rows[i]) * width, sizeof(uint64_t));
    }
  };
  if (view.dictionary)
    return each(view.dictionary->values.data(), [codes = view.codes()](uint32_t row) { return codes[row]; });
  if (view.values != nullptr) each(view.values, [](uint32_t row) { return row; });
}

}  // namespace

Packing::Packing(std::vector<Coding> codings)
    : codings_(std::move(codings)), flag_bytes_(codings_.size() / 8 + 1), fixed_bytes_(flag_bytes_) {
  for (const Coding& coding : codings_) {
    places_.push_back(static_cast<uint32_t>(coding.width != 0 ? fixed_bytes_ : varying_++));
    fixed_bytes_ += coding.width;
  }
}

// It works a column at a time, and copies whole vectors. So rows are kept apart by padding, and each row is filled from
// left to right, apart from the ends, which are written exactly.
void Packing::pack(std::span<const ColumnView* const> columns, std::span<const uint32_t> rows, Bytes& bytes,
                   std::vector<std::string_view>& packed) const {
  constexpr size_t kGapBytes = 32;  // what `copy_padded` may overwrite
  const size_t count = rows.size();
  std::vector<Raw> raws(count * varying_);
  const auto raws_of = [&](size_t number) { return std::span(raws).subspan(number * count, count); };
  std::vector<uint32_t> sizes(count);
  size_t total = 0;
  for (size_t column = 0; column < codings_.size(); ++column) {
    if (codings_[column].width != 0) continue;
    const std::span<Raw> values = raws_of(places_[column]);
    columns[column]->locate(rows, values);
    for (size_t i = 0; i < count; ++i) sizes[i] += values[i].size();
    total += total_size(values);
  }

  Bytes flags;  // that every row has
  flags.append(std::string(flag_bytes_, '\0'));
  for (size_t column = 0; column < codings_.size(); ++column) {
    PresenceBit(column).set(flags.data(), columns[column]->values != nullptr && columns[column]->present == nullptr);
  }

  bytes.resize(total + count * (fixed_bytes_ + varying_ * sizeof(uint32_t) + kGapBytes));
  std::vector<char*> starts(count);
  packed.resize(count);
  char* next = bytes.data();
  for (size_t i = 0; i < count; ++i) {
    const bool long_row = sizes[i] > kMostShortBytes;
    copy_padded(next, flags.view());
    *next = static_cast<char>(*flags.data() | (long_row ? 1 : 0));
    starts[i] = next;
    packed[i] = {next, fixed_bytes_ + varying_ * (long_row ? sizeof(uint32_t) : 1) + std::exchange(sizes[i], 0)};
    next += packed[i].size() + kGapBytes;
  }

  for (size_t column = 0; column < codings_.size(); ++column) {
    const ColumnView& view = *columns[column];
    if (codings_[column].width != 0) put_fixed_values(view, rows, starts.data(), places_[column]);
    if (view.values == nullptr || view.present == nullptr) continue;
    const PresenceBit bit(column);
    for (size_t i = 0; i < count; ++i) bit.set(starts[i], view.present[rows[i]] != 0);
  }
  for (size_t column = 0; column < codings_.size(); ++column) {
    if (codings_[column].width != 0) continue;
    const size_t number = places_[column];
    const std::span<const Raw> values = raws_of(number);
    for (size_t i = 0; i < count; ++i) {
      char* const ends = starts[i] + fixed_bytes_;
      const size_t end_bytes = is_long(starts[i]) ? sizeof(uint32_t) : 1;
      if (!values[i].empty()) copy_padded(ends + varying_ * end_bytes + sizes[i], values[i]);
      sizes[i] += values[i].size();
      if (end_bytes == 1) {
        ends[number] = static_cast<char>(sizes[i]);
      } else {
        put_fixed(ends + number * end_bytes, sizes[i]);
      }
    }
  }
}

void Packing::locate(size_t column, const std::string_view* packed, std::span<const uint32_t> rows,
                     std::span<Raw> raws) const {
  const PresenceBit bit(column);
  const size_t place = places_[column];
  const auto each = [&](auto value_in) {
    for (size_t i = 0; i < rows.size(); ++i) {
      const char* const row = packed[rows[i]].data();
      const Raw value = value_in(row);
      raws[i] = bit.is_set(row) ? value : Raw();
    }
  };
  if (const size_t width = codings_[column].width; width != 0) {
    return each([=](const char* row) { return Raw(row + place, width); });
  }
  each([place, fixed_bytes = fixed_bytes_, varying = varying_](const char* row) {
    const auto between_ends = [=]<typename End>(End /*tag*/) {
      const char* in = row + fixed_bytes + place * sizeof(End) - (place == 0 ? 0 : sizeof(End));
      const size_t begin = place == 0 ? 0 : get_fixed<End>(in);
      return Raw(row + fixed_bytes + varying * sizeof(End) + begin, get_fixed<End>(in) - begin);
    };
    return is_long(row) ? between_ends(uint32_t{}) : between_ends(uint8_t{});
  });
}

void Packing::unpack_words(size_t column, const std::string_view* packed, std::span<const uint32_t> rows,
                           ColumnBuffer& out) const {
  const PresenceBit bit(column);
  const size_t place = places_[column];
  const size_t width = codings_[column].width;
  out.present.resize(out.size() + rows.size());
  uint8_t* const present = out.present.data() + out.size() - rows.size();
  char* const values = out.values.room(rows.size() * width);
  bool all_present = true;
  for (size_t i = 0; i < rows.size(); ++i) {
    const char* const row = packed[rows[i]].data();
    const bool is_present = bit.is_set(row);
    std::memcpy(values + i * width, row + place, sizeof(uint64_t));
    present[i] = static_cast<uint8_t>(is_present);
    all_present &= is_present;
  }
  out.values.end_at(values + rows.size() * width);
  out.has_nulls |= !all_present;
}

Coding TableRows::coding(size_t column) const {
  if (rows != nullptr) return {};
  return columns != nullptr ? columns->codings[column] : packing->codings()[column];
}

void TableRows::locate(size_t column, std::span<const uint32_t> indexes, std::vector<Raw>& raws) const {
  raws.resize(indexes.size());
  if (columns != nullptr) return columns->views[column].locate(indexes, raws);
  if (packing != nullptr) return packing->locate(column, packed, indexes, raws);
  const char* const text = rows->text.data();
  const uint32_t* const starts = rows->starts.data() + column;
  for (size_t i = 0, width = rows->width; i < indexes.size(); ++i) {
    const uint32_t* const start = starts + indexes[i] * width;
    const size_t size = start[1] - start[0] - 1;
    raws[i] = {size == 0 ? nullptr : text + start[0], size};
  }
}

std::string_view TableRows::text(size_t column, uint32_t index, Arena& arena) const {
  if (rows != nullptr) return cell_text(rows->cell(index, column), arena);
  std::vector<Raw> raw;
  locate(column, {&index, 1}, raw);
  ColumnBuffer cell;
  print_cells(coding(column), raw, cell);
  return cell_text(arena.copy(cell.values.view()), arena);
}

}  // namespace tenon
