#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/rows/chunk.hpp"
#include "storage/source/reader.hpp"
#include "storage/source/replay.hpp"

namespace tenon {

/// How the rows of one part become rows of its source. Parts that differ only in their partitions' values have equal
/// ones.
///
/// The parts of a source have the same columns in any order, each from the file or else from a partition above it,
/// unless a Leeway lets them differ. A part then gives null for a column that it lacks, and drops one that the source
/// lacks. The columns that an output adds to its rejects may always differ.
class Alignment {
 public:
  /// The columns of a source whose first part is `first`: the `names` in that file, and then its other partitions.
  [[nodiscard]] static std::vector<std::string> columns_of(std::vector<std::string> names, const Part& first);

  /// Adds to `columns` those of a later part that it lacks.
  static void unite(std::vector<std::string>& columns, const std::vector<std::string>& names, const Part& part);

  /// For a part whose rows are the source's as they stand.
  Alignment() = default;
  /// `columns` are the source's, and `names` those in the file of `part`. Throws DataError if the part does not fit.
  Alignment(const std::vector<std::string>& columns, const Part& first, const std::vector<std::string>& names,
            const Part& part, const Leeway& leeway = {});

  bool operator==(const Alignment&) const = default;

  /// Throws as the constructor would have under this leeway, for a reader that aligns its parts before it knows that.
  void check(const std::vector<std::string>& columns, const Part& first, const Part& part, const Leeway& leeway) const;

  /// Where the part's file has a column of the source.
  [[nodiscard]] std::optional<uint32_t> field_of(size_t column) const;
  /// What every row of the part has in a column that its file lacks: the text of a partition, or nothing for null.
  [[nodiscard]] std::optional<std::string> constant_of(size_t column, const Part& part) const;
  /// How many columns the part's file has.
  [[nodiscard]] size_t width() const { return width_; }
  /// Whether the file's rows are the source's as they stand.
  [[nodiscard]] bool keeps_order() const { return order_.empty(); }
  /// Whether the part is a file of rejects. `apply` then needs every column of it.
  [[nodiscard]] bool holds_rejects() const { return replay_.has_value(); }

  /// Takes a chunk that was decoded with the file's own columns, and gives it the source's.
  /// A reject that could not be split, and has not been filled in since, becomes malformed again.
  void apply(Chunk& chunk, const Part& part = {}) const;

 private:
  /// Where a column of the source comes from. With neither, it is null.
  struct Origin {
    std::optional<uint32_t> field{};
    std::optional<uint32_t> partition{};  ///< Among `partitions_of` the part.

    bool operator==(const Origin&) const = default;
  };

  size_t width_ = 0;
  std::vector<Origin> order_;           ///< By column of the source; empty where the file's columns are just those.
  std::optional<std::string> dropped_;  ///< The first column of the part that the source lacks.
  std::optional<Replay> replay_;
};

}  // namespace tenon
