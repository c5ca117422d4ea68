#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "core/dimension/setting.hpp"

// A patch is what a merge does to one row: some columns in ascending order, each as a varint and a string with its
// cell. It applies to a row of the dimension or, for a new version, to the row of its change, so no whole row is
// spilled.

namespace tenon {

/// Works out the cells of a key's versions, and gives each version's patch. One thread's.
class PatchWriter {
 public:
  explicit PatchWriter(const MergeSetting& setting);

  /// Starts on the key that `history` has just merged. `next` must then get each of its versions in turn.
  void start(const History& history);
  /// Lasts until the next call. It is empty for an existing row that stays as it is.
  [[nodiscard]] std::string_view next(const Version& version);

 private:
  /// The cells of the last few facts that were asked for.
  class Cells {
   public:
    void clear();
    [[nodiscard]] std::string_view of(const Fact& fact, uint32_t index);

   private:
    struct Split {
      const Fact* fact = nullptr;
      std::vector<std::string_view> cells;
    };
    static constexpr size_t kSplits = 8;  // more than the facts that one version draws on
    std::array<Split, kSplits> splits_;
    size_t next_ = 0;
  };

  /// What a `--previous` column holds, for the version at hand.
  struct Prior {
    std::string_view cell;
    bool applies = false;  // whether an existing row gets it too
  };

  void find_overwritten_prior(const History& history, uint32_t column);
  void follow(const Version& version);
  [[nodiscard]] std::string_view cell_in(const Fact& fact, uint32_t column);
  [[nodiscard]] bool agree(const Fact& a, const Fact& b, uint32_t column);
  /// Nothing where the version has the cell that it would have with no patch.
  [[nodiscard]] std::optional<std::string_view> cell_of(const Version& version, uint32_t column);

  const MergeSetting& setting_;
  const MergePlan& plan_;
  std::optional<uint32_t> version_column_;
  std::vector<uint32_t> previous_columns_;
  Cells cells_;
  Arena arena_;
  Bytes patch_;

  // What the versions so far hand on.
  const Version* before_ = nullptr;
  const Fact* carried_ = nullptr;
  const Fact* kept_ = nullptr;
  std::vector<Prior> priors_;  // by column
  int64_t number_ = 0;
  bool renumbers_ = false;
  bool revises_ = false;  // whether the type 2 values of a version so far are new
};

/// Appends a row of the merged dimension, with its line end: `patch` on a row of the dimension, or of the changes if
/// it `is_new`. Only a new row takes `surrogate`.
void apply_patch(const MergeSetting& setting, const Rows& rows, size_t row, bool is_new, int64_t surrogate,
                 std::string_view patch, Rows& out);

}  // namespace tenon
