#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/rows/coding.hpp"
#include "tenon/arrow.hpp"

namespace tenon {

inline constexpr size_t kViewBytes = 16;
inline constexpr size_t kMostInlineBytes = 12;  ///< A longer value lies outside its view.
inline constexpr int64_t kMillisecondsPerDay = calendar::kSecondsPerDay * 1'000;

/// The type of an Arrow column, or of a part of a nested one.
struct ArrowType {
  /// How an array of the type holds its values.
  enum class Layout : uint8_t {
    unreadable,  ///< Such as a union, or anything that holds one.
    null,
    bits,
    fixed,
    offsets,
    views,
    milliseconds,  ///< A date, which the engine holds as days.
    dictionary,
    list,
    list_view,
    fixed_list,
    record,
    map,  ///< One whose keys are nested is a list of records instead, since the names in a JSON object are text.
  };

  [[nodiscard]] static ArrowType of(const ArrowSchema& schema);
  /// How an output holds a column that is not copied from a typed source.
  [[nodiscard]] static ArrowType usual(const Type& type);
  [[nodiscard]] SharedSchema to_schema() const;

  /// The type as `Type::stored` holds it.
  [[nodiscard]] std::shared_ptr<const StoredType> save() const;
  /// Whether `save` made it, and not the Parquet module.
  [[nodiscard]] static bool is_saved(const StoredType& stored);
  [[nodiscard]] static ArrowType load(const StoredType& stored);

  [[nodiscard]] bool is_nested() const { return layout >= Layout::list; }
  /// Whether an array of the other is one of this.
  [[nodiscard]] bool has_layout_of(const ArrowType& other) const;
  /// Gives a dictionary 32-bit indexes.
  void widen_indexes();
  /// How many values a dictionary's indexes can tell apart.
  [[nodiscard]] uint64_t most_categories() const;

  // These are as an ArrowSchema has them.
  std::string format;
  std::string name{};
  std::string metadata{};
  int64_t flags = ARROW_FLAG_NULLABLE;
  std::vector<ArrowType> children{};  ///< Of a dictionary, the type of its values.

  Layout layout = Layout::unreadable;
  uint32_t size = 0;  ///< The bytes of an offset or of a dictionary's index, or a fixed list's elements.
  Coding coding{Coding::Form::text};  ///< How the engine holds the values. A nested one is text: its JSON.
  /// The values that the dictionaries of an output start with, so that a copy keeps its categories and their order.
  std::vector<std::string> categories{};
};

}  // namespace tenon
