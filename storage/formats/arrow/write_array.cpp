#include "storage/formats/arrow/write_array.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/base/ascii.hpp"
#include "core/base/codec.hpp"
#include "core/rows/nested.hpp"
#include "storage/formats/arrow/nodes.hpp"

// NOLINTBEGIN(misc-no-recursion): the depth of an ArrowType is bounded

namespace tenon {
namespace {

using Is = ArrowType::Layout;

/// Copies a column of words, with zero for each null.
template <typename Word>
void copy_present(const ColumnBuffer& column, char* out) {
  const char* in = column.values.data();
  for (const uint8_t present : column.present) out = put_fixed<Word>(out, get_fixed<Word>(in) & -Word{present});
}

/// The buffers of an array that is being made.
class ArrayParts {
 public:
  /// Starts with the buffer that tells which values are present.
  ArrayParts(std::span<const uint8_t> present, bool has_nulls, Slabs& slabs)
      : array_{.length = std::ssize(present), .null_count = has_nulls ? std::ranges::count(present, 0) : 0},
        slabs_(slabs) {
    if (array_.null_count > 0) {
      add_bits(present);
    } else {
      held_->buffers.push_back(nullptr);
    }
  }

  char* add(size_t bytes) {
    char* const buffer = slabs_.take(bytes, held_->owners);
    held_->buffers.push_back(buffer);
    return buffer;
  }

  void add_bits(std::span<const uint8_t> flags) {
    char* out = add((flags.size() + 7) / 8);
    for (size_t at = 0; at < flags.size(); at += sizeof(uint64_t)) {
      uint64_t eight = 0;
      if (flags.size() - at >= sizeof eight) {
        std::memcpy(&eight, &flags[at], sizeof eight);
      } else {
        std::memcpy(&eight, &flags[at], flags.size() - at);
      }
      *out++ = static_cast<char>(eight * 0x0102040810204080 >> 56);  // gathers the low bit of each byte
    }
  }

  /// Each in `width` bytes.
  void add_numbers(std::span<const uint32_t> numbers, size_t width) {
    char* const out = add(numbers.size() * width);
    if (width == sizeof(uint32_t)) {
      std::copy_n(reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes(), out);
      return;
    }
    for (size_t i = 0; i < numbers.size(); ++i) put_fixed(out + i * width, uint64_t{numbers[i]});
  }

  void add_values(const ColumnBuffer& column) {
    char* const out = add(column.values.size());
    // The room of a null holds whatever was in memory before, which no reader may be shown.
    if (array_.null_count > 0 && column.width == sizeof(uint64_t)) return copy_present<uint64_t>(column, out);
    if (array_.null_count > 0 && column.width == sizeof(uint32_t)) return copy_present<uint32_t>(column, out);
    column.values.view().copy(out, column.values.size());
    for (size_t row = 0; array_.null_count > 0 && column.width != 0 && row < column.size(); ++row) {
      if (column.present[row] == 0) std::memset(out + row * column.width, 0, column.width);
    }
  }

  /// The views, the values if any is too long for its view, and the size of those.
  void add_views(const ColumnBuffer& column) {
    char* out = add(column.size() * kViewBytes);
    const char* const values = column.values.data();
    const uint32_t* const starts = column.starts.data();
    bool all_inline = true;
    for (size_t row = 0, rows = column.size(); row < rows; ++row) {
      const uint32_t size = starts[row + 1] - starts[row];
      const bool is_inline = size <= kMostInlineBytes;
      const char* in = values + starts[row];
      const UInt128 head = get_fixed<UInt128>(in) & ((UInt128{1} << 8 * (is_inline ? size : 4)) - 1);
      out = put_fixed(out, size | head << 32 | UInt128{is_inline ? 0 : starts[row]} << 96);
      all_inline &= is_inline;
    }
    if (!all_inline) add_values(column);
    put_fixed(add(sizeof(int64_t)), static_cast<int64_t>(column.values.size()));
  }

  void add_milliseconds(const ColumnBuffer& days) {
    char* out = add(days.size() * sizeof(int64_t));
    const char* in = days.values.data();
    for (const uint8_t present : days.present) {
      out = put_fixed(out, get_fixed<int32_t>(in) * kMillisecondsPerDay * present);
    }
  }

  SharedArray finish(std::vector<SharedArray> children = {}, SharedArray dictionary = nullptr) && {
    array_.n_buffers = std::ssize(held_->buffers);
    array_.buffers = held_->buffers.data();
    return make_node<ArrowArray>(array_, std::move(children), std::move(dictionary), held_);
  }

 private:
  struct Held {
    std::vector<std::shared_ptr<const Mapped>> owners;
    std::vector<const void*> buffers;
  };

  ArrowArray array_;
  Slabs& slabs_;
  std::shared_ptr<Held> held_ = std::make_shared<Held>();
};

}  // namespace

// Slabs start small and double, so that a small output holds little.
char* Slabs::take(size_t bytes, std::vector<std::shared_ptr<const Mapped>>& owners) {
  constexpr size_t kAlignment = 64;  // what Arrow recommends
  constexpr size_t kFirstBytes = 64 * kKiB;
  bytes = (bytes + kAlignment - 1) / kAlignment * kAlignment;
  if (!slab_ || used_ + bytes > slab_->size()) {
    const size_t usual = std::min(slab_ ? 2 * slab_->size() : kFirstBytes, most_bytes_);
    slab_ = std::make_shared<const Mapped>(std::max(bytes, usual));
    used_ = 0;
  }
  if (owners.empty() || owners.back() != slab_) owners.push_back(slab_);
  return slab_->data() + std::exchange(used_, used_ + bytes);
}

/// Gathers nested values from their JSON. Throws simdjson_error for one of another shape.
class ArrayMaker::Tree {
 public:
  explicit Tree(const ArrayMaker& maker) : maker_(maker), type_(maker.type_) {
    for (size_t child = 0; type_.is_nested() && child < maker.children_.size(); ++child) {
      children_.emplace_back(maker.children_[child]);
    }
  }

  void add_null() {
    if (!type_.is_nested()) return add_leaf_cell({}, cells_);
    const size_t places = type_.layout == Is::record ? 1 : type_.layout == Is::fixed_list ? type_.size : 0;
    for (size_t place = 0; place < places; ++place) {
      for (Tree& child : children_) child.add_null();
    }
    end_value(false, 0);
  }

  void add(simdjson::ondemand::value value) {
    // `is_null` must not be asked of a whole document.
    if (value.type() == simdjson::ondemand::json_type::null && value.is_null()) return add_null();
    if (!type_.is_nested()) {
      const bool is_string = value.type() == simdjson::ondemand::json_type::string;
      const std::string_view text = is_string ? value.get_string().value() : ascii::trim(value.raw_json_token());
      expect(value.is_scalar());
      return add_leaf_cell(text, cells_);
    }
    uint32_t count = 0;
    if (type_.layout == Is::record || type_.layout == Is::map) {
      for (auto member : value.get_object()) add_member(member, count++);
    } else {
      for (auto element : value.get_array()) {
        children_.front().add(element.value());
        ++count;
      }
    }
    expect(type_.layout != Is::record || count == children_.size());
    expect(type_.layout != Is::fixed_list || count == type_.size);
    end_value(true, count);
  }

  SharedArray finish(Slabs& slabs) const {
    if (!type_.is_nested()) return maker_.make_leaf(store_leaves(cells_, type_.coding, maker_.place_), slabs);
    ArrayParts parts(present_, true, slabs);
    if (type_.layout == Is::list_view) {
      parts.add_numbers(starts_, type_.size);
      parts.add_numbers(sizes_, type_.size);
    } else if (type_.layout == Is::list || type_.layout == Is::map) {
      parts.add_numbers(starts_, type_.size);
    }
    std::vector<SharedArray> arrays;
    arrays.reserve(children_.size());
    for (const Tree& child : children_) arrays.push_back(child.finish(slabs));
    return std::move(parts).finish(std::move(arrays));
  }

 private:
  static void expect(bool fits) {
    if (!fits) throw simdjson::simdjson_error(simdjson::INCORRECT_TYPE);
  }

  void add_member(simdjson::simdjson_result<simdjson::ondemand::field>& member, size_t position) {
    const std::string_view name = member.unescaped_key();
    if (type_.layout == Is::record) {
      expect(position < children_.size() && type_.children[position].name == name);
      return children_[position].add(member.value().value());
    }
    Tree& pairs = children_.front();
    add_leaf_cell(name, pairs.children_.front().cells_);
    pairs.children_.back().add(member.value().value());
    pairs.end_value(true, 0);
  }

  void end_value(bool present, uint32_t elements) {
    present_.push_back(static_cast<uint8_t>(present));
    sizes_.push_back(elements);
    starts_.push_back(starts_.back() + elements);
  }

  const ArrayMaker& maker_;
  const ArrowType& type_;
  std::vector<Tree> children_;
  ColumnBuffer cells_;
  std::vector<uint8_t> present_;
  std::vector<uint32_t> sizes_;
  std::vector<uint32_t> starts_{0};
};

ArrayMaker::ArrayMaker(const ArrowType& type, std::string place) : type_(type), place_(std::move(place)) {
  children_.reserve(type.children.size());
  for (const ArrowType& child : type.children) children_.emplace_back(child, place_);
  if (type.layout != Is::dictionary) return;
  for (const std::string& category : type.categories) codes_.emplace(category, codes_.size());
  Slabs slabs(kMiB);
  categories_ = make_dictionary({}, slabs);
}

SharedArray ArrayMaker::make(ColumnBuffer& column, Slabs& slabs) const {
  static_assert(kPadding >= simdjson::SIMDJSON_PADDING);
  column.drop_dictionary();
  if (!type_.is_nested()) return make_leaf(column, slabs);
  std::vector<Raw> values(column.size());
  column.view().locate(values);
  Tree tree(*this);
  simdjson::ondemand::parser parser;
  for (const Raw json : values) {
    if (json.empty()) {
      tree.add_null();
      continue;
    }
    try {
      simdjson::ondemand::document document = parser.iterate(json, json.size() + kPadding);
      tree.add(document.get_value());
      // Something follows the value. Debian's simdjson has no `at_end`.
      if (document.current_location().error() != simdjson::OUT_OF_BOUNDS) throw nested_misfit(place_, json);
    } catch (const simdjson::simdjson_error& error) {
      if (error.error() == simdjson::MEMALLOC) throw std::bad_alloc();
      throw nested_misfit(place_, json);
    }
  }
  return tree.finish(slabs);
}

SharedArray ArrayMaker::make_leaf(const ColumnBuffer& column, Slabs& slabs) const {
  if (type_.layout == Is::dictionary) return make_coded(column, slabs);
  if (type_.layout == Is::null) {
    const auto rows = static_cast<int64_t>(column.size());
    if (std::ranges::count(column.present, 0) == rows) {
      return make_node<ArrowArray>({.length = rows, .null_count = rows}, {}, nullptr, nullptr);
    }
    throw DataError(fmt::format("{} has a value, but the type null in its source. Give it a type in `types`.", place_));
  }
  ArrayParts parts(column.present, column.has_nulls, slabs);
  if (type_.layout == Is::bits) {
    std::vector<uint8_t> truths(column.present);
    for (size_t row = 0; row < truths.size(); ++row) truths[row] &= static_cast<uint8_t>(column.values.data()[row]);
    parts.add_bits(truths);
  } else if (type_.layout == Is::milliseconds) {
    parts.add_milliseconds(column);
  } else if (type_.layout == Is::views) {
    parts.add_views(column);
  } else {
    if (type_.layout == Is::offsets) parts.add_numbers(column.starts, type_.size);
    parts.add_values(column);
  }
  return std::move(parts).finish();
}

SharedArray ArrayMaker::make_coded(const ColumnBuffer& column, Slabs& slabs) const {
  std::vector<Raw> values(column.size());
  column.view().locate(values);
  std::vector<uint32_t> indexes(values.size());
  std::unordered_map<Raw, uint32_t> more_codes;
  std::vector<Raw> more;
  for (size_t row = 0; row < values.size(); ++row) {
    if (is_null(values[row])) continue;
    if (const auto known = codes_.find(values[row]); known != codes_.end()) {
      indexes[row] = known->second;
      continue;
    }
    const auto [code, is_new] = more_codes.try_emplace(values[row], codes_.size() + more.size());
    if (is_new) more.push_back(values[row]);
    indexes[row] = code->second;
  }
  if (codes_.size() + more.size() > type_.most_categories()) {
    throw DataError(fmt::format(
        "{} has more categories than its type in its source can count. Give it a type in `types`.", place_));
  }
  ArrayParts parts(column.present, column.has_nulls, slabs);
  parts.add_numbers(indexes, type_.size);
  return std::move(parts).finish({}, more.empty() ? categories_ : make_dictionary(more, slabs));
}

SharedArray ArrayMaker::make_dictionary(std::span<const Raw> more, Slabs& slabs) const {
  ColumnBuffer values{.width = type_.coding.width};
  for (const std::string& category : type_.categories) {
    values.add(1, category.size(), [&](char* out, size_t /*row*/) { return std::ranges::copy(category, out).out; });
  }
  values.append(more);
  return children_.front().make_leaf(values, slabs);
}

SharedArray slice_column(const SharedArray& batch, size_t column, size_t first, size_t rows) {
  const auto slice = std::make_shared<std::pair<ArrowArray, SharedArray>>(*batch->children[column], batch);
  ArrowArray& array = slice->first;
  array.offset += batch->offset + static_cast<int64_t>(first);
  if (array.null_count != 0) array.null_count = array.null_count == array.length ? static_cast<int64_t>(rows) : -1;
  array.length = static_cast<int64_t>(rows);
  return {slice, &array};
}

SharedArray make_batch(size_t rows, std::vector<SharedArray> columns) {
  static std::array<const void*, 1> no_nulls{};
  const ArrowArray batch{.length = static_cast<int64_t>(rows), .n_buffers = 1, .buffers = no_nulls.data()};
  return make_node<ArrowArray>(batch, std::move(columns), nullptr, nullptr);
}

}  // namespace tenon

// NOLINTEND(misc-no-recursion)
