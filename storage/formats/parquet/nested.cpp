#include "storage/formats/parquet/nested.hpp"

#include <parquet/exception.h>
#include <simdjson.h>

#include <deque>

#include "core/base/ascii.hpp"
#include "core/rows/cell.hpp"
#include "core/rows/nested.hpp"
#include "storage/formats/parquet/spark_calendar.hpp"

// NOLINTBEGIN(misc-no-recursion): the depth of a Shape is bounded

namespace tenon {
namespace {

using Is = Shape::Is;

/// The slots of one leaf, one at a time.
class SlotStream {
 public:
  SlotStream(const ParquetInput& input, const parquet::RowGroupMetaData& group, int leaf, size_t longest)
      : left_(static_cast<uint64_t>(group.ColumnChunk(leaf)->num_values())),
        cursor_(input, group, leaf, type_of(input, leaf), longest) {}

  [[nodiscard]] int definition() { return levels_.definition[slot()]; }
  [[nodiscard]] bool repeats_at(int level) {
    return (next_ < cells_.size() || left_ > 0) && levels_.repetition[slot()] == level;
  }
  /// The cell of the slot, which lasts until the next is looked at.
  Raw take() {
    const size_t taken = slot();
    ++next_;
    return cells_[taken];
  }

 private:
  static constexpr size_t kSlotsAtOnce = 512;

  static ColumnType type_of(const ParquetInput& input, int leaf) {
    const parquet::schema::NodePtr& node = input.footer->schema()->Column(leaf)->schema_node();
    const Coding coding = coding_of(dynamic_cast<const parquet::schema::PrimitiveNode&>(*node)).value();
    return {.node = node,
            .coding = coding,
            .legacy_calendar = SparkCalendar::of(*input.footer, coding, input.name),
            .as_cells = true};
  }

  size_t slot() {
    if (next_ < cells_.size()) return next_;
    if (left_ == 0) throw parquet::ParquetException("its parts differ in length");
    levels_.definition.clear();
    levels_.repetition.clear();
    block_ = cursor_.read(std::min<uint64_t>(left_, kSlotsAtOnce), 8 * kKiB, &levels_);
    left_ -= block_.size();
    cells_.resize(block_.size());
    block_.view().locate(cells_);
    return next_ = 0;
  }

  uint64_t left_;
  LeafCursor cursor_;
  ColumnBuffer block_;
  std::vector<Raw> cells_;
  Levels levels_;
  size_t next_ = 0;
};

class NestedCursor final : public ColumnCursor {
 public:
  NestedCursor(const ParquetInput& input, const parquet::RowGroupMetaData& group, size_t field, size_t longest)
      : shape_(Shape::of(*input.footer->schema()->group_node()->field(static_cast<int>(field))).value()),
        as_cells_(input.columns[field].type->as_cells),
        longest_(longest) {
    const ParquetInput::Column& column = input.columns[field];
    for (int leaf = 0; leaf < column.leaves; ++leaf) leaves_.emplace_back(input, group, column.leaf + leaf, longest);
  }

  ColumnBuffer read(size_t rows, size_t most_bytes) override {
    ColumnBuffer block;
    while (block.size() < rows && block.values.size() < most_bytes) {
      json_.clear();
      add(shape_);
      const size_t size = json_.size();
      json_.append(kPadding, ' ');
      block.add(1, max_cell_bytes(size), [&](char* out, size_t /*row*/) -> char* {
        const std::string_view text(json_.data(), size);
        if (text == "null") return nullptr;
        return as_cells_ ? write_cell(out, text) : copy_padded(out, text);
      });
    }
    return block;
  }

 private:
  void add(const Shape& shape) {
    if (json_.size() > longest_) throw TooLong();
    SlotStream& lead = leaves_[shape.first_leaf];
    const int level = lead.definition();
    const bool is_sequence = shape.is == Is::list || shape.is == Is::map;
    if (level < shape.defined || (is_sequence && level == shape.defined)) {
      for (size_t leaf = shape.first_leaf; leaf < shape.end_leaf; ++leaf) leaves_[leaf].take();
      json_ += level < shape.defined ? "null" : shape.is == Is::list ? "[]" : "{}";
      return;
    }
    if (shape.is == Is::leaf) return add_leaf(shape, false);
    json_ += shape.is == Is::list ? '[' : '{';
    for (size_t field = 0; is_sequence || field < shape.children.size(); ++field) {
      if (is_sequence && field > 0 && !lead.repeats_at(shape.repeats)) break;
      if (field > 0) json_ += ',';
      if (shape.is == Is::map) add_leaf(shape.children.front(), true);
      if (shape.is == Is::record) put_json_string(shape.children[field].name, json_);
      if (shape.is != Is::list) json_ += ':';
      add(is_sequence ? shape.children.back() : shape.children[field]);
    }
    json_ += shape.is == Is::list ? ']' : '}';
  }

  void add_leaf(const Shape& shape, bool as_name) {
    put_json_leaf(leaves_[shape.first_leaf].take(), shape.coding, as_name, arena_, json_);
  }

  Shape shape_;
  bool as_cells_;
  size_t longest_;
  std::deque<SlotStream> leaves_;
  std::string json_;
  Arena arena_;
};

/// Gathers the cells and the levels of each leaf. Throws simdjson_error for a value of another shape.
class Shredder {
 public:
  explicit Shredder(const Shape& shape) : leaves(shape.end_leaf) { note_codings(shape); }

  void add_empty(const Shape& shape, int definition, int repetition) {
    for (size_t leaf = shape.first_leaf; leaf < shape.end_leaf; ++leaf) add_slot(leaf, {}, definition, repetition);
  }

  void add(const Shape& shape, simdjson::ondemand::value value, int repetition) {
    // `is_null` must not be asked of a whole document.
    if (value.type() == simdjson::ondemand::json_type::null && value.is_null()) {
      expect(shape.nullable);
      return add_empty(shape, shape.defined - 1, repetition);
    }
    if (shape.is == Is::leaf) {
      const bool is_string = value.type() == simdjson::ondemand::json_type::string;
      const std::string_view text = is_string ? value.get_string().value() : ascii::trim(value.raw_json_token());
      expect(value.is_scalar());
      return add_slot(shape.first_leaf, text, shape.defined, repetition);
    }
    size_t count = 0;
    const auto next_repetition = [&] { return count++ == 0 ? repetition : shape.repeats; };
    if (shape.is == Is::list) {
      for (auto element : value.get_array()) add(shape.children.front(), element.value(), next_repetition());
    } else {
      for (simdjson::ondemand::field member : value.get_object()) {
        const std::string_view name = member.unescaped_key(/*allow_replacement=*/false);
        if (shape.is == Is::record) {
          expect(count < shape.children.size() && shape.children[count].name == name);
          add(shape.children[count++], member.value(), repetition);
          continue;
        }
        const int level = next_repetition();
        add_slot(shape.first_leaf, name, shape.children.front().defined, level);
        add(shape.children.back(), member.value(), level);
      }
    }
    expect(shape.is != Is::record || count == shape.children.size());
    if (count == 0) add_empty(shape, shape.defined, repetition);
  }

  std::vector<LeafSlots> leaves;

 private:
  static void expect(bool fits) {
    if (!fits) throw simdjson::simdjson_error(simdjson::INCORRECT_TYPE);
  }

  void note_codings(const Shape& shape) {
    if (shape.is == Is::leaf) leaves[shape.first_leaf].coding = shape.coding;
    for (const Shape& child : shape.children) note_codings(child);
  }

  void add_slot(size_t leaf, Raw text, int definition, int repetition) {
    LeafSlots& slots = leaves[leaf];
    slots.levels.definition.push_back(static_cast<int16_t>(definition));
    slots.levels.repetition.push_back(static_cast<int16_t>(repetition));
    add_leaf_cell(text, slots.values);
  }
};

}  // namespace

std::unique_ptr<ColumnCursor> open_nested_cursor(const ParquetInput& input, const parquet::RowGroupMetaData& group,
                                                 size_t field, size_t longest) {
  return std::make_unique<NestedCursor>(input, group, field, longest);
}

std::vector<LeafSlots> shred(const Shape& shape, std::span<const Raw> values, const std::string& place) {
  static_assert(kPadding >= simdjson::SIMDJSON_PADDING);
  Shredder shredder(shape);
  simdjson::ondemand::parser parser;
  for (const Raw json : values) {
    try {
      if (json.empty()) {
        shredder.add_empty(shape, 0, 0);
        continue;
      }
      simdjson::ondemand::document document = parser.iterate(json, json.size() + kPadding);
      shredder.add(shape, document.get_value(), 0);
      if (!document.at_end()) throw nested_misfit(place, json);
    } catch (const simdjson::simdjson_error& error) {
      if (error.error() == simdjson::MEMALLOC) throw std::bad_alloc();
      throw nested_misfit(place, json);
    }
  }

  for (LeafSlots& leaf : shredder.leaves) leaf.values = store_leaves(leaf.values, leaf.coding, place);
  return std::move(shredder.leaves);
}

}  // namespace tenon

// NOLINTEND(misc-no-recursion)
