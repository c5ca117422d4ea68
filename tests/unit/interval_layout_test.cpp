#include <algorithm>
#include <random>

#include "core/join/intervals.hpp"
#include "tests/support/catch.hpp"

namespace tenon {
namespace {

/// Records with no key or payload, ranked in the order given.
class Intervals {
 public:
  explicit Intervals(const std::vector<Record::Interval>& intervals) {
    for (uint64_t ordinal = 0; const Record::Interval& interval : intervals) {
      char* const start = bytes_.room(Record::kMaxHeadBytes + kOrdinalBytes + 2 * kMaxPointBytes);
      char* const bounds = put_ordinal(Record::put_head(start, {0, kOrdinalBytes, 0}), ordinal++);
      bytes_.end_at(put_point(put_point(bounds, interval.from), interval.until));
    }
    for (const char* in = bytes_.data(); records.size() < intervals.size(); in = records.back().end(true)) {
      records.emplace_back(in);
    }
  }

  std::vector<Record> records;

 private:
  Bytes bytes_;
};

void backwards(size_t count, const std::function<void(size_t)>& task) {
  while (count > 0) task(--count);
}

/// Neighbouring numbers share a major, so that their records must be consulted.
Point point_at(int64_t number) { return {number / 3, static_cast<UInt128>(number % 3)}; }

TEST_CASE("a large group is sorted in parts as it is whole") {
  constexpr int64_t kRows = 100'000;
  const int64_t rows_per_start = GENERATE(1, 7, 100'000);
  std::vector<Record::Interval> intervals;
  for (int64_t row = 0; row < kRows; ++row) {
    const int64_t start = row * 7919 % kRows / rows_per_start;
    intervals.push_back({point_at(start), point_at(start + 1)});
  }
  Intervals group(intervals);
  std::vector<Record> expected = group.records;
  std::ranges::stable_sort(expected, [](Record a, Record b) { return a.from() < b.from(); });

  std::vector<int64_t> starts(kRows);
  CHECK(IntervalLayout().sort(group.records, starts.data(), backwards) == (rows_per_start > 1));
  CHECK(std::ranges::equal(group.records, expected, {}, &Record::bytes, &Record::bytes));
  CHECK(std::ranges::equal(starts, expected, {}, {}, [](Record record) { return record.from().major; }));
}

TEST_CASE("an overlap between two parts is found") {
  constexpr int64_t kRows = 32'768;  // two parts, which meet in the middle
  std::vector<Record::Interval> intervals;
  intervals.reserve(kRows);
  for (int64_t row = 0; row < kRows; ++row) intervals.push_back({{row, 0}, {row + (row + 1 == kRows / 2 ? 2 : 1), 0}});
  Intervals group(intervals);
  std::vector<int64_t> starts(kRows);
  CHECK(IntervalLayout().sort(group.records, starts.data(), backwards));
}

TEST_CASE("each stretch has the winner that a scan finds") {
  constexpr uint32_t kRows = 200;
  constexpr int64_t kLine = 1'000;
  const Search search = GENERATE(Search::first, Search::last);
  const int64_t longest = GENERATE(5, 50, 1'000);
  std::mt19937 random(static_cast<unsigned>(longest));
  std::vector<Record::Interval> intervals;
  while (intervals.size() < kRows) {
    const int64_t start = std::uniform_int_distribution<int64_t>(1, kLine)(random);
    intervals.push_back(
        {point_at(start), point_at(start + std::uniform_int_distribution<int64_t>(1, longest)(random))});
  }
  Intervals rows(intervals);
  std::vector<Stretch> stretches(size_t{2} * kRows);
  std::vector<int64_t> starts(stretches.size() + summary_size(stretches.size()));
  IntervalLayout layout;
  REQUIRE(layout.sort(rows.records, starts.data(), nullptr));
  layout.add_stretches(rows.records, search, starts.data(), stretches.data());
  add_summary(starts.data(), stretches.size());
  const Group group{
      .records = rows.records.data(), .starts = starts.data(), .stretches = stretches.data(), .size = kRows};

  for (int64_t number = 0; number <= kLine + longest; ++number) {
    const Point at = point_at(number);
    std::vector<uint64_t> containing;
    for (uint64_t row = 0; row < kRows; ++row) {
      if (intervals[row].from <= at && at < intervals[row].until) containing.push_back(row);
    }
    std::vector<uint32_t> started;
    count_started({&group, 1}, {&at, 1}, started);
    const Stretch stretch = started[0] == 0 ? Stretch{.winner = kRows, .runner_up = kRows} : stretches[started[0] - 1];
    INFO("at " << number);
    REQUIRE((stretch.winner == kRows) == containing.empty());
    REQUIRE((stretch.runner_up != kRows) == (containing.size() > 1));
    if (containing.empty()) continue;
    if (search == Search::last) std::ranges::reverse(containing);
    REQUIRE(rows.records[stretch.winner].ordinal() == containing[0]);
    if (containing.size() > 1) REQUIRE(rows.records[stretch.runner_up].ordinal() == containing[1]);
  }
}

}  // namespace
}  // namespace tenon
