#include "core/rows/column.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace tenon {
namespace {

template <typename RowAt>
void locate_rows(const ColumnView& view, RowAt row_at, std::span<Raw> raws) {
  const auto each = [&](const char* values, const uint32_t* starts, auto slot_at) {
    if (const size_t width = view.width; width != 0) {
      for (size_t i = 0; i < raws.size(); ++i) raws[i] = {values + slot_at(i) * width, width};
      return;
    }
    for (size_t i = 0; i < raws.size(); ++i) {
      const uint32_t* const start = starts + slot_at(i);
      raws[i] = {values + start[0], start[1] - start[0]};
    }
  };
  if (view.values == nullptr) {
    std::ranges::fill(raws, Raw());
  } else if (view.dictionary) {
    each(view.dictionary->values.data(), view.dictionary->starts.data(),
         [row_at, codes = view.codes()](size_t i) { return codes[row_at(i)]; });
  } else {
    each(view.values, view.starts, row_at);
  }
  for (size_t i = 0; view.present != nullptr && i < raws.size(); ++i) {
    raws[i] = view.present[row_at(i)] != 0 ? raws[i] : Raw();
  }
}

template <typename T>
void gather(const void* from, std::span<const uint32_t> rows, void* to) {
  for (size_t i = 0; i < rows.size(); ++i) {
    std::memcpy(static_cast<char*>(to) + i * sizeof(T), static_cast<const char*>(from) + rows[i] * sizeof(T),
                sizeof(T));
  }
}

/// Whether each row is the one after the last.
bool is_unbroken(std::span<const uint32_t> rows) {
  if (rows.back() - rows.front() + 1 != rows.size()) return false;
  uint32_t differ = 0;
  for (uint32_t i = 0; i < rows.size(); ++i) differ |= rows[i] - rows[0] - i;
  return differ == 0;
}

size_t slot_bytes(uint32_t width, bool coded) { return coded ? sizeof(uint32_t) : width; }

}  // namespace

size_t total_size(std::span<const Raw> raws) {
  size_t size = 0;
  for (const Raw raw : raws) size += raw.size();
  return size;
}

ColumnView ColumnView::from(size_t first) const {
  ColumnView rest = *this;
  if (values != nullptr) rest.values += first * slot_bytes(width, dictionary != nullptr);
  if (starts != nullptr) rest.starts += first;
  if (present != nullptr) rest.present += first;
  return rest;
}

size_t ColumnView::value_bytes(size_t count) const {
  if (width != 0 || values == nullptr) return count * width;
  if (!dictionary) return starts[count] - starts[0];
  const uint32_t* const entries = dictionary->starts.data();
  size_t bytes = 0;
  for (size_t row = 0; row < count; ++row) {
    const uint32_t size = entries[codes()[row] + 1] - entries[codes()[row]];
    bytes += present == nullptr ? size : size * present[row];
  }
  return bytes;
}

void ColumnView::locate(std::span<const uint32_t> rows, std::span<Raw> raws) const {
  locate_rows(
      *this, [at = rows.data()](size_t i) -> size_t { return at[i]; }, raws);
}

void ColumnView::locate(std::span<Raw> raws) const {
  locate_rows(
      *this, [](size_t i) { return i; }, raws);
}

ColumnView ColumnBuffer::view() const {
  return {width, values.data(), width == 0 && !dictionary ? starts.data() : nullptr,
          has_nulls ? present.data() : nullptr, dictionary};
}

void ColumnBuffer::append(std::span<const Raw> raws) {
  const auto each = [&](auto copy) {
    add(raws.size(), width == 0 ? total_size(raws) : 0, [copy, in = raws.data()](char* out, size_t index) {
      return is_null(in[index]) ? nullptr : copy(out, in[index]);
    });
  };
  if (width == 0 || width > sizeof(uint64_t)) {
    return each([](char* out, Raw raw) { return copy_padded(out, raw); });
  }
  each([step = width](char* out, Raw raw) { return static_cast<char*>(std::memcpy(out, raw.data(), 8)) + step; });
}

void ColumnBuffer::append(const ColumnView& view, std::span<const uint32_t> rows) {
  const size_t count = rows.size();
  if (view.values == nullptr) return add(count, 0, [](char* /*out*/, size_t /*index*/) -> char* { return nullptr; });
  const size_t first = size();
  if (first == 0) dictionary = view.dictionary;
  const size_t slot = slot_bytes(width, dictionary != nullptr);
  const bool unbroken = is_unbroken(rows);
  if (unbroken && slot != 0) {
    values.append({view.values + rows[0] * slot, count * slot});
  } else if (unbroken) {
    const uint32_t* const from = view.starts + rows[0];
    const uint32_t shift = starts.back() - from[0];
    starts.resize(first + count + 1);
    std::transform(from + 1, from + 1 + count, &starts[first + 1], [shift](uint32_t start) { return start + shift; });
    values.append({view.values + from[0], from[count] - from[0]});
  } else if (slot == sizeof(uint32_t) || slot == sizeof(uint64_t)) {
    char* const out = values.room(count * slot);
    (slot == sizeof(uint32_t) ? gather<uint32_t> : gather<uint64_t>)(view.values, rows, out);
    values.end_at(out + count * slot);
  } else {
    std::vector<Raw> raws(count);
    view.locate(rows, raws);
    return append(raws);
  }
  present.resize(first + count, 1);
  if (view.present == nullptr) return;
  gather<uint8_t>(view.present, rows, &present[first]);
  has_nulls = true;
}

void ColumnBuffer::drop_dictionary() {
  if (!dictionary) return;
  const ColumnBuffer coded = std::exchange(*this, {.width = width});
  std::vector<Raw> raws(coded.size());
  coded.view().locate(raws);
  append(raws);
}

void ColumnBuffer::keep_first(size_t rows) {
  const size_t slot = slot_bytes(width, dictionary != nullptr);
  present.resize(rows);
  if (slot == 0) starts.resize(rows + 1);
  values.resize(slot == 0 ? starts.back() : rows * slot);
  if (rows > 0) return;
  has_nulls = false;
  dictionary = nullptr;
}

size_t Parcel::bytes() const {
  size_t sum = text.size();
  for (const ColumnBuffer& column : columns) sum += column.bytes();
  return sum;
}

size_t Parcel::capacity() const {
  size_t sum = text.capacity();
  for (const ColumnBuffer& column : columns) sum += column.capacity();
  return sum;
}

void Parcel::clear() {
  text.clear();
  rows = 0;
  const size_t idle_bytes = std::max(bytes() / (columns.size() + 1), kKiB);
  for (ColumnBuffer& column : columns) {
    if (column.values.capacity() > 4 * (column.values.size() + idle_bytes)) column.values = Bytes();
    column.keep_first(0);
  }
}

}  // namespace tenon
