#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/hash.hpp"
#include "core/join/block.hpp"
#include "core/join/lookup_state.hpp"

namespace tenon {

/// Where a record or a probe lies among all keys, and on the line of its own. Both views must be padded.
struct Placement {
  std::string_view key;
  Point from = kLowestPoint;
  std::optional<Point> until{};  ///< Only for a row that probes need all the way from `from` up to here.
  std::string_view rank{};       ///< Only for a lookup's row.
};

/// Which of the rows that are all candidates for a probe can bear on its answer.
enum class Needed : uint8_t { all, first_two, last_two };

/// The two ranks that a match model needs of those that it is offered. Two tell it that there are several.
template <typename Rank>
struct BestTwo {
  std::array<Rank, 2> ranks{};  ///< The better first; empty where there is none.

  void offer(std::string_view rank, Needed needed) {
    const auto beats = [&](std::string_view held) {
      return held.empty() || (needed == Needed::first_two ? rank < held : rank > held);
    };
    if (rank.empty() || !beats(ranks[1])) return;
    ranks[1] = rank;
    if (beats(ranks[0])) std::swap(ranks[0], ranks[1]);
  }
};

/// Divides records that are too many for one slice into cells, by key and then along the key's line.
///
/// A probe goes to one cell, which has every row that bears on its answer:
///
/// - A row goes to each cell that its interval meets. Of the rows that cover the whole of a cell, only the best two
///   go there, unless all are needed.
/// - Each bound between two cells is the start or end of some row, and that row goes to both. So a cell can tell why a
///   probe missed, and an as-of lookup needs nothing from the cells before.
///
/// The rows of a cell can therefore be divided again in the same way.
class Division {
 public:
  /// A copy of a Placement, without its rank.
  struct Sample {
    uint64_t hash;
    std::string key;
    Point from;
    std::optional<Point> until;
    uint64_t ordinal;
  };

  struct Rules {
    bool ranged = false;  ///< Whether probes have points.
    Needed needed = Needed::all;
    const Marks* marks = nullptr;  ///< Gets the rows that are left out of a cell in which they are candidates.
    bool looks_ahead = false;      ///< Whether a cell needs every row that starts where it ends, as under `nearest`.
  };

  /// For each cell, the best of the rows that cover it.
  template <typename Rank>
  using Winners = std::vector<BestTwo<Rank>>;

  /// Makes about `cells` that each hold as much of `samples`, and no more than `most_cells`.
  Division(std::span<const Sample> samples, size_t cells, size_t most_cells, Hasher hasher, const Rules& rules);

  [[nodiscard]] static Sample sample_of(const Placement& row, Hasher hasher);

  [[nodiscard]] size_t size() const { return bounds_.size() + 1; }
  /// To how many cells a row of the samples goes, on average.
  [[nodiscard]] double copies() const { return copies_; }
  /// Whether every row must `compete`, and the outcome go to `add_winners`, before any is routed.
  [[nodiscard]] bool picks_winners() const { return picks_winners_; }

  /// The cell of a probe. Any number of threads may call it.
  [[nodiscard]] uint32_t add_probe(const Placement& probe);
  /// After the last probe. Cells that have none will get no rows.
  void end_probes();

  /// Notes a row in `tree`, which starts empty. Any number of threads may call it, each with its own tree.
  void compete(const Placement& row, Winners<std::string_view>& tree) const;
  /// Takes in a tree, and empties it.
  void add_winners(Winners<std::string_view>& tree);
  void end_winners();

  /// Sets `cells` to those that a row goes to. Any number of threads may call it.
  void route(const Placement& row, std::vector<uint32_t>& cells) const;

 private:
  /// Where a cell ends and the next begins, and the row that starts or ends there.
  struct Bound {
    Point at;
    uint64_t ordinal;
  };
  /// A key that has bounds: those from `begin` up to `end`.
  struct Key {
    uint64_t hash;
    std::string key;
    uint32_t begin;
    uint32_t end;
  };
  /// The cells that a row meets are `first` to `last`, and it covers those from `covered_begin` up to `covered_end`.
  struct Span {
    uint32_t first;
    uint32_t last;
    uint32_t covered_begin = 0;
    uint32_t covered_end = 0;
    const Key* key = nullptr;  // if it has bounds
  };

  void choose_bounds(std::span<const Sample> samples, size_t cells, size_t most_cells);
  void measure(std::span<const Sample> samples);
  [[nodiscard]] Span span_of(const Placement& row) const;

  Hasher hasher_;
  Rules rules_;
  std::vector<Key> keys_;
  std::vector<uint64_t> hashes_;  // of the keys, and the majors of the bounds, which settle most searches
  std::vector<Bound> bounds_;
  std::vector<int64_t> majors_;
  double copies_ = 1;
  bool picks_winners_ = false;

  std::vector<std::atomic<uint8_t>> probed_;  // by cell
  std::vector<uint32_t> covered_probes_;      // how many cells before each have a probe that covering rows would answer
  Winners<std::string> winners_;
  std::vector<std::pair<uint64_t, uint32_t>> won_;  // each winner's ordinal and cell, ascending
};

/// Removes from the records of `block`, from item `first` on, most of those that can never win because others of one
/// very common key beat them. The lookup has no range.
void drop_outranked(Block& block, size_t first, Needed needed);

}  // namespace tenon
