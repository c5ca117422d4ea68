#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "core/join/record.hpp"

namespace tenon {

/// What probes ask of a key's rows, which decides how they are laid out.
enum class Search : uint8_t {
  rows,        ///< All of them: the lookup has no range.
  started,     ///< Those that have started by a point.
  containing,  ///< Every interval that contains a point.
  first,       ///< Only the first two of those in rank.
  last,        ///< Only the last two.
};

/// A node of a Fenwick tree over intervals in order of start: the latest end among a block of them.
struct Reach {
  int64_t major = 0;
  Record record;
};

/// The part of the line from one start or end of a group's intervals up to the next.
struct Stretch {
  uint32_t owner : 31;  ///< The interval whose bound begins it.
  uint32_t at_end : 1;  ///< Whether that is its end.
  uint32_t winner;      ///< Among the intervals that contain it; the group's size if none does.
  uint32_t runner_up;   ///< Likewise among the others.
};

/// A summary has the first of every so many starts. Searching that first keeps most of a search in cache.
inline constexpr size_t kStartsPerSummary = 16;
inline constexpr size_t kLeastSummarisedStarts = 64;

[[nodiscard]] constexpr size_t summary_size(size_t starts) {
  return starts < kLeastSummarisedStarts ? 0 : (starts + kStartsPerSummary - 1) / kStartsPerSummary;
}

/// Writes the summary of `count` starts after them.
inline void add_summary(int64_t* starts, size_t count) {
  for (size_t entry = 0; entry < summary_size(count); ++entry)
    starts[count + entry] = starts[entry * kStartsPerSummary];
}

/// The rows of one key; none for a miss. They are in rank order, or with a range by start and then rank.
///
/// Where intervals overlap, it has `reaches` under Search::containing, and `stretches` under `first` and `last`.
struct Group {
  const Record* records = nullptr;
  /// The `major` at which each stretch begins, or else each interval. Null without a range, and for a single row.
  /// Many are followed by their summary.
  const int64_t* starts = nullptr;
  const Reach* reaches = nullptr;
  const Stretch* stretches = nullptr;
  uint32_t size = 0;
  uint32_t record_bytes = 0;  ///< How much of a record to prefetch.

  [[nodiscard]] uint32_t start_count() const { return stretches != nullptr ? 2 * size : size; }
};

/// Calls a task with each index below a count, on whatever threads the caller has.
using Spread = std::function<void(size_t count, const std::function<void(size_t)>& task)>;

/// Lays out the intervals of one group after another, as Group describes them.
class IntervalLayout {
 public:
  /// Sorts `records` by start and then rank, and fills `starts`. Returns whether any overlap.
  /// A large group is divided among the threads of `spread`, if that is given.
  bool sort(std::span<Record> records, int64_t* starts, const Spread& spread);

  /// Fills in a node for each of the sorted `records`.
  static void add_reaches(std::span<const Record> records, Reach* tree);

  /// Fills in two `starts` and two `stretches` for each of `records`, which were the last to be sorted.
  void add_stretches(std::span<const Record> records, Search search, int64_t* starts, Stretch* stretches);

 private:
  /// An interval with the majors of its bounds, which settle most comparisons without a look at its record.
  struct Entry {
    int64_t from;
    int64_t until;
    const char* record;
  };

  [[nodiscard]] static Entry entry_of(Record record);
  [[nodiscard]] static bool starts_before(const Entry& a, const Entry& b);
  [[nodiscard]] static bool overlap(const Entry& earlier, const Entry& later);
  static void sort_entries(std::span<Entry> entries);
  /// Fills `entries` in order, for fewer records than are worth bins.
  static void sort_few(std::span<const Record> records, std::span<Entry> entries);
  /// Fills `entries` in order. It uses `starts` meanwhile.
  void sort_by_bins(std::span<const Record> records, std::span<Entry> entries, int64_t* starts);
  /// Copies sorted entries to `records` and `starts`, and returns whether any overlap.
  [[nodiscard]] static bool hand_over(std::span<const Entry> entries, Record* records, int64_t* starts);
  [[nodiscard]] std::span<Entry> room_for(size_t count);
  /// Fills `entries` so that each part holds starts before the next one's. Returns where each begins, and their count.
  [[nodiscard]] static std::vector<size_t> divide(std::span<const Record> records, std::span<Entry> entries,
                                                  const Spread& spread);

  Bytes entries_;
  std::vector<uint32_t> ends_;  // of bins, or the intervals in order of end
  std::vector<uint32_t> open_;
};

/// Sets `started[i]` to how many of the starts of `groups[i]` lie at or before `ats[i]`.
/// With `load_last`, it starts to load the row that each probe is then likely to want.
void count_started(std::span<const Group> groups, std::span<const Point> ats, std::vector<uint32_t>& started,
                   bool load_last = true);

/// Appends those of the group's first `started` intervals that end after `at`, but stops once `out` is over `limit`.
void collect_containing(const Group& group, uint32_t started, const Point& at, size_t limit, std::vector<Record>& out);

}  // namespace tenon
