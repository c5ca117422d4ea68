#include "core/join/intervals.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <numeric>
#include <utility>

namespace tenon {
namespace {

// Fewer are sorted as quickly without bins.
constexpr size_t kLeastBinnedRows = 32;
// A part of this many is sorted within a core's own cache.
constexpr size_t kPartRows = size_t{16} * 1024;
// The number of a row's part takes one byte.
constexpr size_t kMostParts = 256;
// Enough that no part is much over twice its share.
constexpr size_t kSamplesPerPart = 8;

// Binary searches that advance together. With no branch on the data, their cache misses overlap.
constexpr size_t kLockstep = 32;

/// Some binary searches, each for the last of `sizes` entries from `bases` that is at most its major.
struct Searches {
  std::array<const int64_t*, kLockstep> bases{};
  std::array<uint32_t, kLockstep> sizes{};
  std::array<int64_t, kLockstep> majors{};

  /// Leaves each base at that entry, or at its first if there is none.
  void run(size_t count) {
    for (uint32_t longest = std::ranges::max(sizes); longest > 1; longest -= longest / 2) {
      for (size_t i = 0; i < count; ++i) {
        const uint32_t half = sizes[i] / 2;
        sizes[i] -= half;
        bases[i] += half & -static_cast<uint32_t>(bases[i][half] <= majors[i]);
        __builtin_prefetch(bases[i] + sizes[i] / 2);
      }
    }
  }
};

void search_majors(std::span<const Group> groups, std::span<const Point> ats, uint32_t* started) {
  static constexpr int64_t kAlways = kLowestPoint.major;
  Searches searches;
  auto& [bases, sizes, majors] = searches;
  bool has_summaries = false;
  for (size_t i = 0; i < groups.size(); ++i) {
    const bool searchable = groups[i].starts != nullptr;
    const uint32_t count = groups[i].start_count();
    const auto summary = static_cast<uint32_t>(searchable ? summary_size(count) : 0);
    bases[i] = searchable ? groups[i].starts + (summary != 0 ? count : 0) : &kAlways;
    sizes[i] = summary != 0 ? summary : searchable ? count : 1;
    majors[i] = ats[i].major;
    has_summaries |= summary != 0;
  }
  searches.run(groups.size());
  for (size_t i = 0; i < groups.size() && has_summaries; ++i) {
    const Group& group = groups[i];
    const uint32_t count = group.start_count();
    if (group.starts == nullptr || summary_size(count) == 0) continue;
    const size_t first = static_cast<size_t>(bases[i] - (group.starts + count)) * kStartsPerSummary;
    bases[i] = group.starts + first;
    sizes[i] = static_cast<uint32_t>(std::min(count - first, kStartsPerSummary));
    for (const uint32_t entry : {0U, sizes[i] / 2, sizes[i] - 1}) __builtin_prefetch(bases[i] + entry);
  }
  if (has_summaries) searches.run(groups.size());
  for (size_t i = 0; i < groups.size(); ++i) {
    const Group& group = groups[i];
    started[i] = group.starts == nullptr
                     ? group.size
                     : static_cast<uint32_t>(bases[i] - group.starts) + static_cast<uint32_t>(*bases[i] <= majors[i]);
    const uint32_t last = std::max(started[i], 1U) - 1;
    __builtin_prefetch(group.stretches != nullptr ? static_cast<const void*>(group.stretches + last)
                                                  : group.records + last);
  }
}

/// How many of a group's first `count` starts lie at or before `at`, where the major of the last may be that of `at`.
uint32_t count_exactly(const Group& group, uint32_t count, const Point& at) {
  const auto from_by = [&](Record record) { return record.from() <= at; };
  const auto stretch_by = [&](const Stretch& stretch) {
    const Record owner = group.records[stretch.owner];
    return (stretch.at_end != 0 ? owner.until() : owner.from()) <= at;
  };
  const auto count_of = [count](const auto* items, auto has_started) {
    if (has_started(items[count - 1])) return count;
    return static_cast<uint32_t>(std::partition_point(items, items + count, has_started) - items);
  };
  return group.stretches != nullptr ? count_of(group.stretches, stretch_by) : count_of(group.records, from_by);
}

}  // namespace

IntervalLayout::Entry IntervalLayout::entry_of(Record record) {
  return {record.from().major, record.until().major, record.bytes()};
}

inline bool IntervalLayout::starts_before(const Entry& a, const Entry& b) {
  if (a.from != b.from) return a.from < b.from;
  const auto order = Record(a.record).from() <=> Record(b.record).from();
  return std::is_neq(order) ? std::is_lt(order) : Record(a.record).rank() < Record(b.record).rank();
}

inline bool IntervalLayout::overlap(const Entry& earlier, const Entry& later) {
  if (later.from != earlier.until) return later.from < earlier.until;
  return Record(later.record).from() < Record(earlier.record).until();
}

std::span<IntervalLayout::Entry> IntervalLayout::room_for(size_t count) {
  entries_.resize(count * sizeof(Entry));
  return {static_cast<Entry*>(static_cast<void*>(entries_.data())), count};
}

void IntervalLayout::sort_entries(std::span<Entry> entries) {
  std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) { return starts_before(a, b); });
}

// An entry's place is the number that start before it. Counting those takes no branch, and sorting mispredicts many.
void IntervalLayout::sort_few(std::span<const Record> records, std::span<Entry> entries) {
  std::array<Entry, kLeastBinnedRows> room;
  const std::span unsorted = std::span(room).first(records.size());
  std::ranges::transform(records, unsorted.begin(), entry_of);
  uint64_t taken = 0;
  for (const Entry& entry : unsorted) {
    size_t place = 0;
    for (const Entry& other : unsorted) place += static_cast<size_t>(other.from < entry.from);
    entries[place] = entry;
    taken |= uint64_t{1} << place;
  }
  if (taken + 1 == uint64_t{1} << records.size()) return;
  std::ranges::copy(unsorted, entries.begin());  // some have the same major
  sort_entries(entries);
}

// Counting puts even starts into bins of one or two, which leaves little to compare. Open ones go in the outer bins.
void IntervalLayout::sort_by_bins(std::span<const Record> records, std::span<Entry> entries, int64_t* starts) {
  int64_t least = kHighestPoint.major;
  int64_t most = kLowestPoint.major;
  for (size_t i = 0; i < records.size(); ++i) {
    starts[i] = records[i].from().major;
    if (starts[i] != kLowestPoint.major) least = std::min(least, starts[i]);
    if (starts[i] != kHighestPoint.major) most = std::max(most, starts[i]);
  }
  most = std::max(most, least);
  const auto above_least = [&](int64_t start) { return static_cast<uint64_t>(start) - static_cast<uint64_t>(least); };
  const auto shift = std::bit_width(above_least(most) / records.size());
  const auto bin_of = [&](size_t i) -> uint32_t& {
    return ends_[above_least(std::clamp(starts[i], least, most)) >> shift];
  };
  ends_.assign(records.size(), 0);
  for (size_t i = 0; i < records.size(); ++i) ++bin_of(i);
  std::exclusive_scan(ends_.begin(), ends_.end(), ends_.begin(), uint32_t{0});
  for (size_t i = 0; i < records.size(); ++i) entries[bin_of(i)++] = entry_of(records[i]);
  for (uint32_t begin = 0; const uint32_t end : ends_) {
    if (end - begin > 1) sort_entries(entries.subspan(begin, end - begin));
    begin = end;
  }
}

bool IntervalLayout::hand_over(std::span<const Entry> entries, Record* records, int64_t* starts) {
  bool overlaps = false;
  for (size_t i = 0; i < entries.size(); ++i) {
    starts[i] = entries[i].from;
    records[i] = Record(entries[i].record);
    overlaps = overlaps || (i > 0 && overlap(entries[i - 1], entries[i]));
  }
  return overlaps;
}

bool IntervalLayout::sort(std::span<Record> records, int64_t* starts, const Spread& spread) {
  const std::span<Entry> entries = room_for(records.size());
  if (!spread || records.size() < 2 * kPartRows) {
    if (records.size() >= kLeastBinnedRows) {
      sort_by_bins(records, entries, starts);
    } else {
      sort_few(records, entries);
    }
    return hand_over(entries, records.data(), starts);
  }

  const std::vector<size_t> begins = divide(records, entries, spread);
  std::atomic<bool> overlaps = false;
  spread(begins.size() - 1, [&](size_t part) {
    const size_t begin = begins[part];
    const std::span<Entry> own = entries.subspan(begin, begins[part + 1] - begin);
    sort_entries(own);
    if (hand_over(own, records.data() + begin, starts + begin)) overlaps = true;
  });
  return overlaps || std::ranges::any_of(begins, [&](size_t begin) {
           return begin > 0 && begin < entries.size() && overlap(entries[begin - 1], entries[begin]);
         });
}

// A sample sort. The rows are read in as many blocks as there are parts, first to count and then to copy.
std::vector<size_t> IntervalLayout::divide(std::span<const Record> records, std::span<Entry> entries,
                                           const Spread& spread) {
  const size_t parts = std::min(records.size() / kPartRows, kMostParts);
  std::vector<Entry> samples(parts * kSamplesPerPart);
  for (size_t i = 0; i < samples.size(); ++i) samples[i] = entry_of(records[i * records.size() / samples.size()]);
  std::sort(samples.begin(), samples.end(), starts_before);
  std::vector<Entry> splitters;
  for (size_t part = 1; part < parts; ++part) splitters.push_back(samples[part * kSamplesPerPart]);

  const auto block_start = [&](size_t block) { return block * records.size() / parts; };
  Bytes part_of;
  part_of.resize(records.size());
  std::vector<size_t> offsets(parts * parts);  // by block, and then by part
  spread(parts, [&](size_t block) {
    for (size_t i = block_start(block), end = block_start(block + 1); i < end; ++i) {
      const Entry entry = entry_of(records[i]);
      size_t part = 0;
      for (size_t left = parts; left > 1; left -= left / 2) {
        part += starts_before(entry, splitters[part + left / 2 - 1]) ? 0 : left / 2;
      }
      part_of.data()[i] = static_cast<char>(part);
      ++offsets[block * parts + part];
    }
  });

  std::vector<size_t> begins{0};
  for (size_t part = 0, offset = 0; part < parts; ++part) {
    for (size_t block = 0; block < parts; ++block) offset += std::exchange(offsets[block * parts + part], offset);
    begins.push_back(offset);
  }
  spread(parts, [&](size_t block) {
    for (size_t i = block_start(block), end = block_start(block + 1); i < end; ++i) {
      entries[offsets[block * parts + static_cast<uint8_t>(part_of.data()[i])]++] = entry_of(records[i]);
    }
  });
  return begins;
}

void IntervalLayout::add_reaches(std::span<const Record> records, Reach* tree) {
  std::ranges::transform(records, tree, [](Record record) { return Reach{record.until().major, record}; });
  for (size_t node = 1; node <= records.size(); ++node) {
    const size_t parent = node + (node & -node);
    if (parent > records.size()) continue;
    const Reach& own = tree[node - 1];
    Reach& above = tree[parent - 1];
    const bool later = own.major != above.major ? own.major > above.major : own.record.until() > above.record.until();
    if (later) above = own;
  }
}

// A sweep along the line, with all the open intervals but the winner in a heap. One that has ended leaves when it
// reaches the top.
void IntervalLayout::add_stretches(std::span<const Record> records, Search search, int64_t* starts,
                                   Stretch* stretches) {
  const auto size = static_cast<uint32_t>(records.size());
  const std::span<Entry> entries = room_for(size);  // as `sort` left them
  const auto ends_before = [&](uint32_t a, uint32_t b) {
    if (entries[a].until != entries[b].until) return entries[a].until < entries[b].until;
    const auto order = records[a].until() <=> records[b].until();
    return std::is_neq(order) ? std::is_lt(order) : a < b;
  };
  const auto loses_to = [&](uint32_t a, uint32_t b) {
    return search == Search::last ? records[a].ranks_before(records[b]) : records[b].ranks_before(records[a]);
  };
  ends_.resize(size);
  std::iota(ends_.begin(), ends_.end(), 0);
  std::sort(ends_.begin(), ends_.end(), ends_before);
  open_.clear();
  open_.reserve(size);

  const auto pop = [&] {
    std::ranges::pop_heap(open_, loses_to);
    const uint32_t top = open_.back();
    open_.pop_back();
    return top;
  };
  for (uint32_t started = 0, ended = 0, winner = size; ended < size;) {
    const bool at_end = started == size || !overlap(entries[ends_[ended]], entries[started]);
    const uint32_t owner = at_end ? ends_[ended++] : started++;
    if (at_end) {
      if (owner == winner) winner = open_.empty() ? size : pop();
      while (!open_.empty() && !ends_before(owner, open_.front())) pop();
    } else if (winner == size) {
      winner = owner;
    } else {
      open_.push_back(loses_to(owner, winner) ? owner : std::exchange(winner, owner));
      std::ranges::push_heap(open_, loses_to);
    }
    *starts++ = at_end ? entries[owner].until : entries[owner].from;
    *stretches++ = {owner, at_end ? 1U : 0U, winner, open_.empty() ? size : open_.front()};
  }
}

void count_started(std::span<const Group> groups, std::span<const Point> ats, std::vector<uint32_t>& started,
                   bool load_last) {
  started.resize(groups.size());
  for (size_t first = 0; first < groups.size(); first += kLockstep) {
    search_majors(groups.subspan(first, std::min(kLockstep, groups.size() - first)), ats.subspan(first),
                  &started[first]);
  }
  for (size_t i = 0; i < groups.size() && load_last; ++i) {
    if (started[i] == 0) continue;
    const Group& group = groups[i];
    const uint32_t last = started[i] - 1;
    if (group.stretches != nullptr) {
      __builtin_prefetch(group.records + group.stretches[last].winner);
    } else {
      group.records[last].prefetch(group.record_bytes);
    }
  }
  for (size_t i = 0; i < groups.size(); ++i) {
    const Group& group = groups[i];
    if (started[i] != 0 && (group.starts == nullptr || group.starts[started[i] - 1] == ats[i].major)) {
      started[i] = count_exactly(group, started[i], ats[i]);
    }
  }
}

void collect_containing(const Group& group, uint32_t started, const Point& at, size_t limit, std::vector<Record>& out) {
  const auto take = [&](Record record) {
    if (record.until() > at) out.push_back(record);
  };
  if (group.reaches == nullptr) {
    if (started > 0) take(group.records[started - 1]);
    return;
  }
  for (uint32_t node = started; node > 0 && out.size() <= limit;) {
    const Reach& reach = group.reaches[node - 1];
    if (reach.major != at.major ? reach.major < at.major : reach.record.until() <= at) {
      node &= node - 1;  // the node's whole block has ended
    } else {
      take(group.records[--node]);
    }
  }
}

}  // namespace tenon
