#include "storage/formats/arrow/read_array.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <unordered_set>

#include "core/base/codec.hpp"
#include "core/rows/nested.hpp"
#include "core/rows/read_column.hpp"

// NOLINTBEGIN(misc-no-recursion): the depth of an ArrowType is bounded

namespace tenon {
namespace {

using Is = ArrowType::Layout;

// In this file a slot counts from the start of an array's buffers, and a row from its offset.

size_t slot_of(const ArrowArray& array, size_t row) { return static_cast<size_t>(array.offset) + row; }

const char* buffer_of(const ArrowArray& array, size_t index) { return static_cast<const char*>(array.buffers[index]); }

template <typename T>
T item_at(const char* items, size_t slot) {
  items += slot * sizeof(T);
  return get_fixed<T>(items);
}

bool bit_at(const char* bits, size_t slot) { return (static_cast<uint8_t>(bits[slot / 8]) >> slot % 8 & 1) != 0; }

/// An offset or an index, of `bytes` bytes.
size_t number_at(const char* numbers, size_t bytes, size_t slot) {
  if (bytes == sizeof(uint32_t)) return item_at<uint32_t>(numbers, slot);
  if (bytes == sizeof(uint64_t)) return item_at<uint64_t>(numbers, slot);
  return bytes == sizeof(uint16_t) ? item_at<uint16_t>(numbers, slot) : item_at<uint8_t>(numbers, slot);
}

bool may_have_nulls(const ArrowArray& array) { return array.null_count != 0 && array.buffers[0] != nullptr; }

bool is_present(const ArrowArray& array, size_t slot) {
  return !may_have_nulls(array) || bit_at(buffer_of(array, 0), slot);
}

/// A view is a size, and then either the value or its first four bytes, a buffer's number and an offset in that.
Raw view_at(const ArrowArray& array, size_t slot) {
  const char* const view = buffer_of(array, 1) + slot * kViewBytes;
  const auto size = item_at<uint32_t>(view, 0);
  if (size <= kMostInlineBytes) return {view + sizeof size, size};
  return {buffer_of(array, 2 + item_at<uint32_t>(view, 2)) + item_at<uint32_t>(view, 3), size};
}

/// The value of a leaf, which is not padded. A date in milliseconds has its own eight bytes.
Raw value_at(const ArrowType& type, const ArrowArray& array, size_t row) {
  const size_t slot = slot_of(array, row);
  if (type.layout == Is::null || !is_present(array, slot)) return {};
  const char* const values = buffer_of(array, 1);
  switch (type.layout) {
    case Is::bits:
      return {bit_at(values, slot) ? "\1" : "", 1};
    case Is::milliseconds:
      return {values + slot * sizeof(int64_t), sizeof(int64_t)};
    case Is::views:
      return view_at(array, slot);
    case Is::offsets: {
      const size_t begin = number_at(values, type.size, slot);
      const size_t size = number_at(values, type.size, slot + 1) - begin;
      return {size == 0 ? "" : buffer_of(array, 2) + begin, size};
    }
    case Is::dictionary: {
      const size_t index = number_at(values, type.size, slot);
      if (index >= static_cast<size_t>(array.dictionary->length)) throw DamagedArray{"an index is past its dictionary"};
      return value_at(type.children.front(), *array.dictionary, index);
    }
    default:
      return {values + slot * type.coding.width, type.coding.width};
  }
}

/// Calls `use` with a function that gives the value of each row of a leaf's slice.
template <typename Use>
auto with_values(const ArraySlice& slice, Use use) {
  if (slice.type.layout == Is::views && !may_have_nulls(slice.array)) {
    return use([array = slice.array, first = slot_of(slice.array, slice.first)](size_t i) {
      return view_at(array, first + i);
    });
  }
  return use([&slice](size_t i) { return value_at(slice.type, slice.array, slice.first + i); });
}

size_t value_bytes(const ArraySlice& slice) {
  const auto& [type, array, first, count] = slice;
  if (type.coding.width != 0 || count == 0) return count * type.coding.width;
  if (type.layout == Is::offsets) {
    return number_at(buffer_of(array, 1), type.size, slot_of(array, first + count)) -
           number_at(buffer_of(array, 1), type.size, slot_of(array, first));
  }
  return with_values(slice, [&slice](auto value) {
    size_t bytes = 0;
    for (size_t i = 0; i < slice.count; ++i) bytes += value(i).size();
    return bytes;
  });
}

/// Most values are short, and a call to copy one would cost more than the copy.
char* copy_unpadded(char* out, Raw value) {
  const auto in_two_parts = [&](auto part) {
    std::memcpy(out, value.data(), sizeof part);
    std::memcpy(out + value.size() - sizeof part, value.data() + value.size() - sizeof part, sizeof part);
  };
  if (value.size() < sizeof(uint32_t) || value.size() > 2 * sizeof(uint64_t)) {
    std::memcpy(out, value.data(), value.size());
  } else if (value.size() < sizeof(uint64_t)) {
    in_two_parts(uint32_t{});
  } else {
    in_two_parts(uint64_t{});
  }
  return out + value.size();
}

char* put_days(char* out, Raw milliseconds) {
  const int64_t days = calendar::floor_divide(item_at<int64_t>(milliseconds.data(), 0), kMillisecondsPerDay);
  if (days != static_cast<int32_t>(days)) throw DamagedArray{"a date is millions of years away"};
  return put_fixed(out, static_cast<int32_t>(days));
}

void copy_values(const ArraySlice& slice, ColumnBuffer& copy) {
  copy.width = slice.type.coding.width;
  with_values(slice, [&, in_milliseconds = slice.type.layout == Is::milliseconds](auto value) {
    copy.add(slice.count, value_bytes(slice), [value, in_milliseconds](char* out, size_t i) -> char* {
      const Raw raw = value(i);
      if (is_null(raw)) return nullptr;
      return in_milliseconds ? put_days(out, raw) : copy_unpadded(out, raw);
    });
  });
}

/// Views the values where they lie, unless they have another layout or too few bytes follow them for padding.
/// `parts` gets whatever else the view points to.
std::optional<ColumnView> view_in_place(const ArraySlice& slice, ColumnBuffer& parts) {
  const auto& [type, array, first, count] = slice;
  if (type.layout != Is::fixed && type.layout != Is::offsets) return std::nullopt;
  if (value_bytes({type, array, first + count, static_cast<size_t>(array.length) - first - count}) < kPadding) {
    return std::nullopt;
  }
  const size_t slot = slot_of(array, first);
  ColumnView view{.width = type.coding.width, .values = buffer_of(array, 1) + slot * type.coding.width};
  if (type.layout == Is::offsets && type.size == sizeof(uint32_t)) {
    view.values = buffer_of(array, 2);
    view.starts = static_cast<const uint32_t*>(array.buffers[1]) + slot;
  } else if (type.layout == Is::offsets) {
    const uint64_t* const offsets = static_cast<const uint64_t*>(array.buffers[1]) + slot;
    parts.starts.resize(count + 1);
    for (size_t i = 0; i <= slice.count; ++i) parts.starts[i] = static_cast<uint32_t>(offsets[i] - offsets[0]);
    view.values = buffer_of(array, 2) + offsets[0];
    view.starts = parts.starts.data();
  }
  if (!may_have_nulls(array)) return view;

  parts.present.resize(count);
  const char* const bits = buffer_of(array, 0);
  for (size_t i = 0; i < count; ++i) parts.present[i] = static_cast<uint8_t>(bit_at(bits, slot + i));
  view.present = parts.present.data();
  // Arrow lets a null keep the bytes of a value, and the engine does not.
  for (size_t i = 0; view.starts != nullptr && i < count; ++i) {
    if (view.present[i] == 0 && view.starts[i] != view.starts[i + 1]) return std::nullopt;
  }
  return view;
}

void check_values(const ArraySlice& slice, const ColumnView& view) {
  const std::string_view damage = find_damage(slice.type.coding, view, slice.count);
  if (!damage.empty()) throw DamagedArray{damage};
}

/// The elements of one list, or the pairs of one map.
ArraySlice elements_at(const ArrowType& type, const ArrowArray& array, size_t slot) {
  ArraySlice elements{type.children.front(), *array.children[0], slot * type.size, type.size};
  if (type.layout == Is::fixed_list) return elements;
  elements.first = number_at(buffer_of(array, 1), type.size, slot);
  elements.count = type.layout == Is::list_view ? number_at(buffer_of(array, 2), type.size, slot)
                                                : number_at(buffer_of(array, 1), type.size, slot + 1) - elements.first;
  return elements;
}

ArraySlice field_of(const ArraySlice& records, size_t field) {
  return {records.type.children[field], *records.array.children[field], slot_of(records.array, records.first),
          records.count};
}

class JsonPrinter {
 public:
  void print(const ArraySlice& slice, ColumnBuffer& column) {
    for (size_t row = slice.first; row < slice.first + slice.count; ++row) {
      json_.clear();
      if (is_present(slice.array, slot_of(slice.array, row))) put_all({slice.type, slice.array, row, 1});
      column.add(1, json_.size(), [this](char* out, size_t /*row*/) {
        return json_.empty() ? nullptr : std::ranges::copy(json_, out).out;
      });
    }
  }

 private:
  /// Appends the values, with commas between them.
  void put_all(const ArraySlice& slice) {
    if (!slice.type.is_nested()) return put_leaves(slice, false);
    for (size_t row = slice.first; row < slice.first + slice.count; ++row) {
      if (row > slice.first) json_ += ',';
      const size_t slot = slot_of(slice.array, row);
      if (!is_present(slice.array, slot)) {
        json_ += "null";
      } else if (slice.type.layout == Is::record) {
        put_record({slice.type, slice.array, row, 1});
      } else if (slice.type.layout == Is::map) {
        put_map(elements_at(slice.type, slice.array, slot));
      } else {
        json_ += '[';
        put_all(elements_at(slice.type, slice.array, slot));
        json_ += ']';
      }
    }
  }

  void put_record(const ArraySlice& record) {
    json_ += '{';
    for (size_t field = 0; field < record.type.children.size(); ++field) {
      if (field > 0) json_ += ',';
      put_json_string(record.type.children[field].name, json_);
      json_ += ':';
      put_all(field_of(record, field));
    }
    json_ += '}';
  }

  void put_map(const ArraySlice& pairs) {
    json_ += '{';
    for (size_t i = 0; i < pairs.count; ++i) {
      const ArraySlice pair{pairs.type, pairs.array, pairs.first + i, 1};
      if (i > 0) json_ += ',';
      put_leaves(field_of(pair, 0), true);
      json_ += ':';
      put_all(field_of(pair, 1));
    }
    json_ += '}';
  }

  void put_leaves(const ArraySlice& slice, bool as_name) {
    values_.keep_first(0);
    copy_values(slice, values_);
    check_values(slice, values_.view());
    raws_.resize(slice.count);
    values_.view().locate(raws_);
    cells_.keep_first(0);
    print_cells(slice.type.coding, raws_, cells_);
    cells_.view().locate(raws_);
    for (size_t i = 0; i < slice.count; ++i) {
      if (i > 0) json_ += ',';
      if (!is_null(raws_[i])) {
        put_json_leaf(raws_[i], slice.type.coding, as_name, arena_, json_);
      } else if (as_name) {
        throw DamagedArray{"the key of a map is null"};
      } else {
        json_ += "null";
      }
    }
  }

  std::string json_;
  ColumnBuffer values_;
  ColumnBuffer cells_;
  std::vector<Raw> raws_;
  Arena arena_;
};

size_t guess_json_bytes(const ArraySlice& slice) {
  constexpr size_t kPunctuation = 4;
  constexpr size_t kDigitsPerByte = 3;
  const ArrowType& type = slice.type;
  size_t bytes = slice.count * kPunctuation;
  if (!type.is_nested()) return bytes + value_bytes(slice) * (type.coding.width != 0 ? kDigitsPerByte : 1);
  if (type.layout == Is::record) {
    for (size_t field = 0; field < type.children.size(); ++field) {
      bytes += slice.count * type.children[field].name.size() + guess_json_bytes(field_of(slice, field));
    }
    return bytes;
  }
  for (size_t i = 0; i < slice.count; ++i) {
    const size_t slot = slot_of(slice.array, slice.first + i);
    if (is_present(slice.array, slot)) bytes += guess_json_bytes(elements_at(type, slice.array, slot));
  }
  return bytes;
}

}  // namespace

size_t measure(const ArraySlice& slice) {
  return slice.type.is_nested() ? guess_json_bytes(slice) : value_bytes(slice);
}

ColumnView read_array(const ArraySlice& slice, std::vector<std::shared_ptr<const void>>& owners) {
  const auto held = std::make_shared<ColumnBuffer>();
  owners.push_back(held);
  if (slice.type.is_nested()) {
    JsonPrinter().print(slice, *held);
    return held->view();
  }
  std::optional<ColumnView> view = view_in_place(slice, *held);
  if (!view) {
    *held = {};
    copy_values(slice, *held);
    view = held->view();
  }
  check_values(slice, *view);
  return *view;
}

void find_categories(ArrowType& type, const std::vector<const ArrowArray*>& arrays) {
  if (type.layout == Is::unreadable) return;
  if (type.layout != Is::dictionary) {
    for (size_t child = 0; child < type.children.size(); ++child) {
      std::vector<const ArrowArray*> parts;
      parts.reserve(arrays.size());
      for (const ArrowArray* const array : arrays) parts.push_back(array->children[child]);
      find_categories(type.children[child], parts);
    }
    return;
  }

  // A larger dictionary is a way to save room, and no list of categories, unless its order means something.
  constexpr size_t kMostCategoryBytes = 256 * kKiB;
  const bool ordered = (type.flags & ARROW_FLAG_DICTIONARY_ORDERED) != 0;
  std::unordered_set<Raw> seen;
  size_t bytes = 0;
  for (const ArrowArray* const array : arrays) {
    for (int64_t row = 0; row < array->dictionary->length; ++row) {
      const Raw value = value_at(type.children.front(), *array->dictionary, static_cast<size_t>(row));
      if (is_null(value) || !seen.insert(value).second) continue;
      type.categories.emplace_back(value);
      bytes += value.size() + 1;
      if (ordered || bytes <= kMostCategoryBytes) continue;
      type.categories.clear();
      return type.widen_indexes();
    }
  }
  if (type.categories.size() > type.most_categories()) type.widen_indexes();
}

}  // namespace tenon

// NOLINTEND(misc-no-recursion)
