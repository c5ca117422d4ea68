#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

namespace tenon {

/// What is known of one column in some rows.
struct ColumnRange {
  /// No value lies outside these two. They are text, or else spelt as cells are. Both are absent if every row is null.
  std::optional<std::string> least;
  std::optional<std::string> most;
  bool may_be_null = true;
};

/// By column of the source. Nothing where nothing is known.
using Statistics = std::function<std::optional<ColumnRange>(size_t column)>;

/// Says whether the rows need not be read. It is asked in order, and each pass must ask its own copy.
/// core/flow/sieve.hpp makes them.
using Sieve = std::function<bool(const Statistics&)>;

}  // namespace tenon
