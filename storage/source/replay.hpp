#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/arena.hpp"
#include "core/rows/chunk.hpp"

namespace tenon {

/// Reads a file of rejects as a source, so that a row which could not be split never passes for a row of nulls.
///
/// Such a row was written with null in every main column, but a file does not say which columns those are and which the
/// output computed. So a malformed reject that has any null must show that it was split or has been mended: by a
/// `_message` about one value, or by cells that hold most of the fields of its `_raw`.
///
/// Ordinary data, such as a log, may well have one column named `_line`, `_message` or `_raw`. In a file with no more
/// to show than that, only a row with no value at all is taken for a reject.
class Replay {
 public:
  /// Nothing, unless `names` may be the columns of a file of rejects.
  [[nodiscard]] static std::optional<Replay> of(const std::vector<std::string>& names);

  bool operator==(const Replay&) const = default;

  /// Makes such rows malformed again, and keeps each row's `_raw`. The chunk has all the file's columns, in its order.
  void recall(Chunk& chunk) const;

 private:
  [[nodiscard]] bool is_unsplit(const Rows& rows, size_t row, Arena& arena) const;
  [[nodiscard]] bool holds_most_of(std::string_view raw, const std::vector<std::string_view>& values) const;
  [[nodiscard]] std::string_view way_to_pass() const;

  std::vector<uint32_t> own_;  ///< The columns that the engine did not supply.
  bool certain_ = false;       ///< Whether the names leave no doubt that the file holds rejects.
  std::optional<uint32_t> line_;
  std::optional<uint32_t> lookup_;
  std::optional<uint32_t> reason_;
  std::optional<uint32_t> message_;
  std::optional<uint32_t> raw_;
};

}  // namespace tenon
