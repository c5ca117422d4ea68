#include "core/join/matcher.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/base/arena.hpp"
#include "core/join/intervals.hpp"

namespace tenon {
namespace {

// How far ahead in a list of candidates their rows are loaded: about a cache miss's worth of work.
constexpr size_t kPrefetchedCandidates = 48;

/// The rows at the end of `started`, which is in order of start, that started last.
template <typename Span>
Span started_last(Span started) {
  if (started.size() < 2) return started;
  const Point last = started.back().from();
  const auto earlier = [&](Record record) { return record.from() < last; };
  if (earlier(started[started.size() - 2])) return started.last(1);
  return {std::partition_point(started.begin(), started.end(), earlier), started.end()};
}

/// The rows at the front of `later`, which is in order of start and not empty, that start first.
template <typename Span>
Span starting_first(Span later) {
  const Point first = later.front().from();
  const auto with_first = [&](Record record) { return record.from() == first; };
  if (later.size() == 1 || !with_first(later[1])) return later.first(1);
  return {later.begin(), std::partition_point(later.begin(), later.end(), with_first)};
}

/// The rows that `nearest` takes of those that are in order of start, of which the first few have `started` by `at`.
template <typename Span>
Span nearest_of(const Ruler& ruler, Span rows, size_t started, const Point& at) {
  const bool later =
      started < rows.size() && (started == 0 || ruler.prefers(rows[started].from(), rows[started - 1].from(), at));
  return later ? starting_first(rows.subspan(started)) : started_last(rows.first(started));
}

}  // namespace

Miss miss_of(uint8_t reached, const BoundLookup& lookup) {
  if ((reached & Reached::kKey) == 0) return Miss::no_key;
  if ((reached & Reached::kUsedUp) != 0) return Miss::used_up;
  if ((reached & Reached::kTooFar) != 0) return Miss::too_far;
  if ((reached & Reached::kInRange) != 0 || lookup.looks(AsOf::nearest)) return Miss::condition;
  if ((reached & Reached::kStarted) == 0) return lookup.looks(AsOf::next) ? Miss::after_last : Miss::before_first;
  return (reached & Reached::kLater) != 0 ? Miss::gap : Miss::after_last;
}

Matcher::Matcher(const Mapping& mapping, const BoundLookup& lookup, Kind domain, const BatchLimits& limits,
                 const Marks* marks)
    : lookup_(lookup), ruler_(lookup, domain), limits_(limits), marks_(marks), pairs_(mapping, limits) {
  if (lookup.condition) condition_.emplace(*lookup.condition);
}

void Matcher::start(const SliceIndex& index, const Probes& probes) {
  index_ = &index;
  probes_ = &probes;
  lists_ = condition_ || index.has_reaches();
  index.find(probes.keys, found_);
  if (lookup_.range) count_started(found_.groups, probes.ats, started_, !lookup_.looks(AsOf::nearest));
  answers_.resize(probes.size());
  list_ends_.resize(probes.size());
  if (condition_) probe_failures_.resize(probes.size());
  answered_ = 0;
}

void Matcher::retry_misses(const std::function<bool(size_t)>& change_key) {
  for (size_t probe = 0; probe < found_.groups.size(); ++probe) {
    while (found_.groups[probe].size == 0 && change_key(probe)) index_->find_one(probes_->keys[probe], probe, found_);
  }
}

inline uint8_t Matcher::reached(size_t probe) const {
  const uint32_t size = found_.groups[probe].start_count();
  if (size == 0) return 0;
  if (!lookup_.range) return Reached::kKey;
  return Reached::kKey | (started_[probe] > 0 ? Reached::kStarted : 0) | (started_[probe] < size ? Reached::kLater : 0);
}

bool Matcher::answer_more(bool alone) {
  const size_t first = answered_;
  if (!lists_) {
    answer_from_index();
    return true;
  }

  if (listed_.capacity() > 2 * limits_.candidates) listed_ = std::vector<Record>();
  listed_.clear();
  for (; answered_ < answers_.size() && listed_.size() <= limits_.candidates; ++answered_) {
    const size_t limit = alone && answered_ == first ? std::numeric_limits<size_t>::max() : limits_.candidates;
    list_rows(answered_, limit);
    if (listed_.size() > limit) break;
    list_ends_[answered_] = listed_.size();
  }
  if (answered_ == first) return false;

  for (size_t probe = first, begin = 0; probe < answered_; begin = list_ends_[probe++]) {
    const uint8_t in_range = list_ends_[probe] > begin ? Reached::kInRange : 0;
    answers_[probe] = {.reached = static_cast<uint8_t>(reached(probe) | in_range)};
  }
  if (condition_) test_condition(first);
  for (size_t probe = first, begin = 0; probe < answered_; begin = list_ends_[probe++]) {
    choose(probe, std::span(listed_).subspan(begin, list_ends_[probe] - begin));
  }
  return true;
}

void Matcher::answer_from_index() {
  const std::span<const Group> groups = found_.groups;
  if (!lookup_.range) {
    for (size_t probe = 0; probe < groups.size(); ++probe) {
      answer_run(probe, {groups[probe].records, groups[probe].size}, groups[probe].size != 0 ? Reached::kKey : 0);
    }
  } else if (lookup_.as_of()) {
    const bool nearest = lookup_.looks(AsOf::nearest);
    if (nearest) answer_nearest();
    for (size_t probe = 0; probe < groups.size() && !nearest; ++probe) {
      const std::span started(groups[probe].records, started_[probe]);
      // The majors of the starts nearly always rule out a tie, and unlike the records they are in cache.
      const int64_t* const starts = groups[probe].starts;
      const bool alone = started.size() > 1 && starts[started.size() - 2] != starts[started.size() - 1];
      answer_run(probe, alone ? started.last(1) : started_last(started), reached(probe));
    }
    if (lookup_.has_stand_ins) pass_over_stand_ins();
    for (size_t probe = 0; probe < groups.size() && ruler_.has_limit(); ++probe) drop_if_too_far(probe);
  } else {
    rivals_.resize(groups.size());
    for (size_t probe = 0; probe < groups.size(); ++probe) answer_winner(probe);
  }
  answered_ = groups.size();
  if (marks_ == nullptr) return;
  for (const Answer& answer : answers_) {
    if (answer.candidates.empty() || marks_->has(answer.candidates.back().ordinal())) continue;
    for (const Record record : answer.candidates) marks_->mark(record.ordinal());
  }
}

// The majors nearly always decide. The other probes wait until their records have been loaded.
void Matcher::answer_nearest() {
  const auto rows_of = [&](size_t probe) { return std::span(found_.groups[probe].records, found_.groups[probe].size); };
  undecided_.clear();
  for (size_t probe = 0; probe < answers_.size(); ++probe) {
    const Group& group = found_.groups[probe];
    const size_t started = started_[probe];
    const int64_t lead =
        started > 0 && started < group.size
            ? ruler_.sure_lead(group.starts[started], group.starts[started - 1], probes_->ats[probe].major)
            : 0;
    const size_t chosen = started - static_cast<size_t>(lead <= 0);
    const size_t beyond = chosen - 1 + 2 * static_cast<size_t>(lead > 0);  // its neighbour on the far side
    if (lead != 0 && (beyond >= group.size || group.starts[beyond] != group.starts[chosen])) {
      __builtin_prefetch(group.records + chosen);
      answer_run(probe, rows_of(probe).subspan(chosen, 1), reached(probe));
    } else {
      answers_[probe] = {};
      for (size_t row = std::max<size_t>(started, 1) - 1; row < std::min<size_t>(started + 1, group.size); ++row) {
        group.records[row].prefetch(group.record_bytes);
      }
      undecided_.push_back(probe);
    }
  }
  for (size_t probe = 0; probe < answers_.size(); ++probe) {
    for (const Record record : answers_[probe].candidates) record.prefetch(found_.groups[probe].record_bytes);
  }
  for (const size_t probe : undecided_) {
    answer_run(probe, nearest_of(ruler_, rows_of(probe), started_[probe], probes_->ats[probe]), reached(probe));
  }
}

inline void Matcher::drop_if_too_far(size_t probe) {
  Answer& answer = answers_[probe];
  if (answer.candidates.empty() || !ruler_.is_too_far(answer.candidates.front().from(), probes_->ats[probe])) return;
  answer = {.failure = answer.failure, .reached = Reached::kKey | Reached::kTooFar};
}

// They are found only where no other row has started, and the one that would win holds the earliest start as its end.
void Matcher::pass_over_stand_ins() {
  for (size_t probe = 0; probe < answers_.size(); ++probe) {
    const std::span<const Record> found = answers_[probe].candidates;
    if (found.empty() || found.front().from() != kLowestPoint) continue;
    const Point start = (lookup_.spec.match == Match::last ? found.back() : found.front()).until();
    answers_[probe] = {.reached =
                           start <= probes_->ats[probe] ? uint8_t{Reached::kKey | Reached::kInRange} : Reached::kKey};
  }
}

inline void Matcher::answer_winner(size_t probe) {
  const Group& group = found_.groups[probe];
  Answer& answer = answers_[probe];
  answer = {.reached = reached(probe)};
  if (started_[probe] == 0) return;
  if (group.stretches == nullptr) {
    const Record* const last = group.records + started_[probe] - 1;
    answer.candidates = {last, last->until() > probes_->ats[probe] ? size_t{1} : 0};
    return;
  }
  const Stretch& stretch = group.stretches[started_[probe] - 1];
  if (stretch.winner == group.size) return;
  answer.candidates = {group.records + stretch.winner, 1};
  answer.several = stretch.runner_up != group.size;
  answer.candidates.front().prefetch(group.record_bytes);
  if (marks_ != nullptr) index_->note_probed(stretch);
  if (!answer.several || lookup_.spec.match != Match::one) return;
  rivals_[probe] = {group.records[stretch.winner], group.records[stretch.runner_up]};
  answer.candidates = rivals_[probe];
}

// The candidates lie together and in order in the index, so this takes no longer for having many.
[[gnu::always_inline]] inline void Matcher::answer_run(size_t probe, std::span<const Record> candidates,
                                                       uint8_t reached) {
  answers_[probe] = {candidates, nullptr, reached, candidates.size() > 1};
  const Group& group = found_.groups[probe];
  if (candidates.size() > 1 && lookup_.needs_all() && lookup_.spec.match != Match::once) {
    for (const Record record : candidates.first(std::min(candidates.size(), kPrefetchedCandidates)))
      record.prefetch(group.record_bytes);
  } else if (candidates.size() > 1 && lookup_.spec.match == Match::last) {
    candidates.back().prefetch(group.record_bytes);
  }
}

inline void Matcher::list_rows(size_t probe, size_t limit) {
  const Group& group = found_.groups[probe];
  if (lookup_.range && !lookup_.as_of()) {
    collect_containing(group, started_[probe], probes_->ats[probe], limit, listed_);
    return;
  }
  const size_t count = lookup_.range && !lookup_.looks(AsOf::nearest) ? started_[probe] : group.size;
  const size_t room = limit - listed_.size();
  listed_.insert(listed_.end(), group.records, group.records + (count > room ? room + 1 : count));
}

void Matcher::test_condition(size_t first) {
  const size_t count = list_ends_[answered_ - 1];
  size_t most_pairs = limits_.rows;
  for (size_t begin = 0, probe = first; begin < count;) {
    pair_payloads_.clear();
    pair_probes_.clear();
    size_t end = begin;
    for (size_t bytes = 0; end < count && end - begin < most_pairs && bytes < limits_.bytes; ++end) {
      while (end >= list_ends_[probe]) ++probe;
      if (end + kPrefetchedCandidates < count) {
        listed_[end + kPrefetchedCandidates].prefetch(found_.groups[probe].record_bytes);
      }
      pair_probes_.push_back(static_cast<uint32_t>(probe));
      const std::string_view payload = listed_[end].payload();
      pair_payloads_.emplace_back(payload.data(), payload.size());
      bytes += payload.size();
    }
    const size_t tested = fit_rows(end - begin, most_pairs, [&](size_t pairs) {
      pairs_.tables[lookup_.table].look_at(payloads_.set(std::span(pair_payloads_).first(pairs), lookup_));
      test_block(begin, begin + pairs);
    });
    probe = pair_probes_[tested - 1];
    begin += tested;
  }
}

void Matcher::test_block(size_t begin, size_t end) {
  pairs_.reset(nullptr, {});
  pairs_.states.resize(end - begin);
  pair_rows_.resize(end - begin);
  std::iota(pair_rows_.begin(), pair_rows_.end(), 0);
  pairs_.tables[lookup_.table].indexes = pair_rows_;
  for (size_t i = 0; i < lookup_.context.size(); ++i) {
    const std::span<Value> values = pairs_.provide(lookup_.context[i]);
    for (size_t pair = 0; pair < values.size(); ++pair) values[pair] = probes_->context[i][pair_probes_[pair]];
  }

  failures_.clear();
  const std::span<const Value> passes = condition_->evaluate(pairs_, pair_rows_, pairs_.arena, failures_);
  for (Failure& failure : failures_) {
    const uint32_t probe = pair_probes_[failure.row];
    const uint64_t ordinal = listed_[begin + failure.row].ordinal();
    if (answers_[probe].failure != nullptr && answers_[probe].failure->ordinal < ordinal) continue;
    probe_failures_[probe] = {ordinal, std::move(failure.message)};
    answers_[probe].failure = &probe_failures_[probe];
  }
  for (size_t pair = 0; pair < end - begin; ++pair) {
    listed_[begin + pair] = passes[pair].is_true() ? listed_[begin + pair] : Record();
  }
}

inline void Matcher::choose(size_t probe, std::span<Record> passed) {
  if (condition_) {
    const auto failed = [](Record record) { return record.bytes() == nullptr; };
    passed = {passed.begin(), std::remove_if(passed.begin(), passed.end(), failed)};
  }
  if (lookup_.looks(AsOf::nearest)) {
    const Point& at = probes_->ats[probe];
    const auto split = std::ranges::partition_point(passed, [&](Record record) { return record.from() <= at; });
    passed = nearest_of(ruler_, passed, static_cast<size_t>(split - passed.begin()), at);
  } else if (lookup_.as_of()) {
    passed = started_last(passed);
  } else if (lookup_.range && passed.size() > 1) {  // only overlapping intervals come out of order
    const auto by_rank = [](Record a, Record b) { return a.ranks_before(b); };
    if (lookup_.needs_all()) {
      std::sort(passed.begin(), passed.end(), by_rank);
    } else if (lookup_.spec.match == Match::last) {
      std::iter_swap(std::max_element(passed.begin(), passed.end(), by_rank), passed.end() - 1);
    } else {
      std::partial_sort(passed.begin(), passed.begin() + 2, passed.end(), by_rank);
    }
  }
  Answer& answer = answers_[probe];
  answer.candidates = passed;
  answer.several = passed.size() > 1;
  if (ruler_.has_limit()) drop_if_too_far(probe);
  if (marks_ == nullptr) return;
  for (const Record record : answer.candidates) marks_->mark(record.ordinal());
}

}  // namespace tenon
