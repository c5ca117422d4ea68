#include "storage/formats/parquet/shape.hpp"

#include <algorithm>

#include "storage/formats/parquet/column_type.hpp"

// NOLINTBEGIN(misc-no-recursion): kMostDepth bounds it

namespace tenon {
namespace {

using parquet::schema::GroupNode;
using parquet::schema::Node;

class ShapeFinder {
 public:
  /// `as_element` says that the repeating of `node` has been counted, by the list that it makes.
  Shape find(const Node& node, int defined, int repeats, bool as_element) {
    Shape shape{.name = node.name(),
                .nullable = node.is_optional(),
                .defined = static_cast<int16_t>(defined + (node.is_optional() ? 1 : 0)),
                .repeats = static_cast<int16_t>(repeats),
                .first_leaf = leaves_};
    const auto* const group = dynamic_cast<const GroupNode*>(&node);
    if (++depth_ > kMostDepth || (group != nullptr && group->field_count() == 0)) {
      readable = false;
    } else if (node.is_repeated() && !as_element) {
      add_elements(shape, node, true);
    } else if (group == nullptr) {
      const std::optional<Coding> coding = coding_of(dynamic_cast<const parquet::schema::PrimitiveNode&>(node));
      readable = readable && coding;
      shape.coding = coding.value_or(Coding());
      ++leaves_;
    } else {
      add_fields(shape, *group);
    }
    --depth_;
    shape.end_leaf = leaves_;
    return shape;
  }

  bool readable = true;

 private:
  static constexpr int kMostDepth = 64;

  /// The elements are `node` itself, or else what it wraps.
  void add_elements(Shape& shape, const Node& node, bool repeated) {
    shape.is = Shape::Is::list;
    shape.repeats = static_cast<int16_t>(shape.repeats + 1);
    shape.children.push_back(find(node, shape.defined + 1, shape.repeats, repeated));
  }

  // The rules are those of the format's LogicalTypes.md, with the older spellings of a list.
  void add_fields(Shape& shape, const GroupNode& group) {
    const parquet::LogicalType& logical = *group.logical_type();
    const Node& only = *group.field(0);
    if (group.field_count() != 1 || !only.is_repeated() || !(logical.is_list() || logical.is_map())) {
      shape.is = Shape::Is::record;
      for (int index = 0; index < group.field_count(); ++index) {
        shape.children.push_back(find(*group.field(index), shape.defined, shape.repeats, false));
      }
      return;
    }
    const auto* const inner = dynamic_cast<const GroupNode*>(&only);
    const bool wraps = inner != nullptr && inner->field_count() == 1 && !inner->field(0)->is_repeated() &&
                       only.name() != "array" && only.name() != group.name() + "_tuple";
    add_elements(shape, wraps ? *inner->field(0) : only, !wraps);
    // A map whose keys are nested stays a list of pairs, since the names in a JSON object are text.
    std::vector<Shape>& pair = shape.children.front().children;
    if (logical.is_map() && !wraps && pair.size() == 2 && pair.front().is == Shape::Is::leaf &&
        !pair.front().nullable) {
      shape.is = Shape::Is::map;
      shape.children = std::vector(std::move(pair));
    }
  }

  size_t leaves_ = 0;
  int depth_ = 0;
};

}  // namespace

std::optional<Shape> Shape::of(const Node& column) {
  ShapeFinder finder;
  Shape shape = finder.find(column, 0, 0, false);
  return finder.readable ? std::optional(std::move(shape)) : std::nullopt;
}

bool Shape::is_like(const Shape& other) const {
  const auto alike = [&](const Shape& a, const Shape& b) {
    return (is != Is::record || a.name == b.name) && a.nullable == b.nullable && a.is_like(b);
  };
  return is == other.is && coding == other.coding && std::ranges::equal(children, other.children, alike);
}

}  // namespace tenon

// NOLINTEND(misc-no-recursion)
