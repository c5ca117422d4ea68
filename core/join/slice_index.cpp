#include "core/join/slice_index.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <iterator>
#include <numeric>
#include <utility>

#include "core/base/ascii.hpp"
#include "core/join/lookup_state.hpp"
#include "core/mapping/mapping.hpp"

namespace tenon {
namespace {

// A slot holds the address of a key's only record or, with kSeveral, the offset of its group among the members.
constexpr uint64_t kSeveral = uint64_t{1} << 63;
// With kLabelled too, a label stands before the group.
constexpr uint64_t kLabelled = kSeveral >> 1;
constexpr uint64_t kOffsetMask = kLabelled - 1;

// With this many on average, only one key in fifty lies beyond its own bucket.
constexpr size_t kRowsPerBucket = 4;

// A payload is copied in whole vectors, which may read this far past it.
constexpr size_t kCopyOverrun = 31;

// A probe of a history seldom wants its first row, and would load that only to see the key. So a history with a short
// key gets a label: a record with nothing but that key.
constexpr size_t kLabelMembers = 2;
constexpr size_t kLabelBytes = kLabelMembers * sizeof(Record);
constexpr size_t kLeastLabelledRows = 5;

/// Stands before the records of a group. With a range, their starts follow them.
struct Header {
  uint32_t size : 31;
  uint32_t overlaps : 1;
  uint32_t first_row;  // among those of its partition's groups; with no range, the first that was not taken
};
static_assert(sizeof(Header) == sizeof(Record));

/// How many members each row of a group takes: its record, and its starts.
size_t members_per_row(Search search) {
  if (search == Search::rows) return 1;
  return search == Search::first || search == Search::last ? 3 : 2;
}

// A group has at least two rows for its header, more if it has a label too, and plenty if it has a summary.
size_t max_members(size_t rows, Search search) {
  return rows * members_per_row(search) +
         (search == Search::rows ? rows / 2 : rows * (1 + kLabelMembers) / kLeastLabelledRows);
}

/// Compares short keys without a call. Both must be padded.
[[gnu::always_inline]] inline bool same_key(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  if (a.size() > sizeof(UInt128) || a.empty()) return a == b;
  const char* in_a = a.data();
  const char* in_b = b.data();
  return ((get_fixed<UInt128>(in_a) ^ get_fixed<UInt128>(in_b)) << (8 * (sizeof(UInt128) - a.size()))) == 0;
}

/// What an index holds for each row of a group beyond its members.
size_t overlap_bytes(Search search) {
  if (search == Search::first || search == Search::last) return 2 * (sizeof(Stretch) + sizeof(uint8_t));
  return search == Search::containing ? sizeof(Reach) : 0;
}

}  // namespace

Search search_of(const BoundLookup& lookup) {
  if (!lookup.range) return Search::rows;
  if (lookup.as_of()) return Search::started;
  if (lookup.condition || lookup.needs_all()) return Search::containing;
  return lookup.spec.match == Match::last ? Search::last : Search::first;
}

/// One cache line of the table. A byte of each key's hash tells, without a branch, which slots are worth a look.
struct SliceIndex::Bucket {
  static constexpr size_t kSlots = 7;

  uint64_t tags;  // a byte for each slot, 0 where it is empty, and then the count
  std::array<uint64_t, kSlots> slots;

  [[nodiscard]] static uint8_t tag_of(uint64_t hash) { return std::max<uint8_t>(static_cast<uint8_t>(hash >> 32), 1); }
  [[nodiscard]] size_t count() const { return tags >> (8 * kSlots); }
  /// The top bit of each byte whose slot has the hash's tag.
  [[nodiscard]] uint64_t matches(uint64_t hash) const {
    return ascii::mark_zero(tags ^ ascii::repeat(tag_of(hash))) & (ascii::kTopBits >> 8);
  }
  [[nodiscard]] static size_t first(uint64_t matches) { return static_cast<size_t>(__builtin_ctzll(matches)) / 8; }

  /// The first slot with the hash's tag, or 0.
  [[nodiscard]] uint64_t likeliest(uint64_t hash) const {
    const uint64_t found = matches(hash);
    return slots[first(found | uint64_t{0x80} << (8 * (kSlots - 1)))] & -static_cast<uint64_t>(found != 0);
  }

  /// The slot of a key, which `is_key` recognises, or null. Leaves `bucket` at the last one that it looked in.
  template <typename IsKey>
  [[nodiscard]] static uint64_t* seek(const Partition& partition, uint64_t hash, Bucket*& bucket, IsKey is_key) {
    bucket = partition.buckets + slot_of(hash, partition.bucket_count);
    while (true) {
      for (uint64_t left = bucket->matches(hash); left != 0; left &= left - 1) {
        if (is_key(bucket->slots[first(left)])) return &bucket->slots[first(left)];
      }
      if (bucket->count() < kSlots) return nullptr;
      if (++bucket == partition.buckets + partition.bucket_count) bucket = partition.buckets;
    }
  }

  void add(uint64_t hash, uint64_t slot) {
    slots[count()] = slot;
    tags += uint64_t{tag_of(hash)} << (8 * count()) | uint64_t{1} << (8 * kSlots);
  }
};

/// Builds one partition: counts each key's rows in the slots, lays the groups out, and then orders each.
class SliceIndex::Builder {
 public:
  Builder(SliceIndex& index, Partition& partition) : index_(index), partition_(partition) {}

  void build(std::span<const std::string_view> pages) {
    std::fill_n(partition_.buckets, partition_.bucket_count, Bucket{});
    in_rank_order_ = !index_.ranged();
    for (Record previous; const std::string_view& page : pages) {
      // The pages of a lookup in memory are short and far apart, which the processor cannot foresee.
      if (const auto ahead = static_cast<size_t>(&page - pages.data()) + kPagesAhead; ahead < pages.size()) {
        const std::string_view start = pages[ahead].substr(0, 4 * kKiB);
        for (size_t at = 0; at < start.size() + 63; at += 64) __builtin_prefetch(start.data() + at);
      }
      partition_.record_bytes += page.size();
      for (Record record(page.data()); record.bytes() != page.data() + page.size();) {
        in_rank_order_ = in_rank_order_ && (previous.bytes() == nullptr || previous.ranks_before(record));
        previous = record;
        pending_[pending_count_++] = {record, index_.hasher_(record.key())};
        __builtin_prefetch(partition_.buckets + slot_of(pending_[pending_count_ - 1].hash, partition_.bucket_count));
        if (pending_count_ == pending_.size()) insert_pending();
        record = Record(record.end(index_.ranged()));
      }
    }
    insert_pending();
    partition_.record_bytes = partition_.record_bytes / (partition_.bucket_count * kRowsPerBucket) + kCopyOverrun;
    lay_out();
    auto ahead = keys_.begin();
    size_t loading = 0;  // the rows of the keys up to there
    for (size_t i = 0; i < keys_.size(); ++i) {
      const Key& key = keys_[i];
      if (i + kPrefetchDistance < keys_.size()) __builtin_prefetch(keys_[i + kPrefetchDistance].slot);
      for (; !in_rank_order_ && ahead != keys_.end() && loading < kPrefetchDistance;
           loading += records_of(*ahead++).size()) {
        const std::span<Record> records = records_of(*ahead);
        for (const Record record : records.first(std::min(records.size(), kPrefetchDistance))) {
          record.prefetch(index_.ranged() ? partition_.record_bytes : 0);
        }
      }
      order(records_of(key), nullptr);
      loading -= records_of(key).size();
    }
    if (const size_t rows = partition_.bucket_count * kRowsPerBucket; rows_ - keys_.size() > rows / 2) shrink_table();
  }

  /// Every row has the same key, so they are only listed. There are at least two.
  void build_keyless(std::span<const std::string_view> pages, const Spread& spread) {
    const auto for_each_record = [&](size_t page, auto visit) {
      const char* const end = pages[page].data() + pages[page].size();
      for (Record record(pages[page].data()); record.bytes() != end; record = Record(record.end(index_.ranged()))) {
        visit(record);
      }
    };
    std::vector<size_t> offsets(pages.size() + 1);
    spread(pages.size(), [&](size_t page) {
      size_t rows = 0;
      for_each_record(page, [&](Record /*record*/) { ++rows; });
      offsets[page + 1] = rows;
    });
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    spread(pages.size(), [&](size_t page) {
      Record* member = index_.members_ + 1 + offsets[page];
      for_each_record(page, [&](Record record) { *member++ = record; });
    });

    for (const std::string_view page : pages) partition_.record_bytes += page.size();
    partition_.record_bytes = partition_.record_bytes / offsets.back() + kCopyOverrun;
    partition_.bucket_count = 1;
    *partition_.buckets = {};
    partition_.buckets->add(index_.hasher_({}), kSeveral);
    order({index_.members_ + 1, offsets.back()}, spread);
  }

 private:
  /// A key with several rows.
  struct Key {
    uint64_t* slot;
    Record first;
    size_t count;  // of its rows; once laid out, the offset for its next one
  };
  struct Duplicate {
    size_t key;
    Record record;
  };
  struct Pending {
    Record record;
    uint64_t hash = 0;
  };

  // Where a key may be there already, what `insert` will compare it with is loaded first.
  void insert_pending() {
    for (int step = 0; step < 2 && !keys_.empty() && partition_.record_bytes > kCachedBytes; ++step) {
      for (size_t i = 0; i < pending_count_; ++i) {
        const uint64_t hash = pending_[i].hash;
        const uint64_t slot = partition_.buckets[slot_of(hash, partition_.bucket_count)].likeliest(hash);
        const bool several = (slot & kSeveral) != 0;
        const Key& key = keys_[several ? slot & kOffsetMask : 0];
        const Record first = several ? key.first : std::bit_cast<Record>(slot);
        __builtin_prefetch(step == 0 ? static_cast<const void*>(&key) : first.bytes());
      }
    }
    for (size_t i = 0; i < pending_count_; ++i) insert(pending_[i].record, pending_[i].hash);
    pending_count_ = 0;
  }

  void insert(Record record, uint64_t hash) {
    Bucket* bucket = nullptr;
    uint64_t* const slot = Bucket::seek(partition_, hash, bucket, [&](uint64_t other) {
      const Record first = (other & kSeveral) != 0 ? keys_[other & kOffsetMask].first : std::bit_cast<Record>(other);
      return same_key(first.key(), record.key());
    });
    if (slot == nullptr) {
      bucket->add(hash, std::bit_cast<uint64_t>(record));
      return;
    }
    if ((*slot & kSeveral) == 0) {
      keys_.push_back({slot, std::bit_cast<Record>(*slot), 1});
      *slot = kSeveral | (keys_.size() - 1);
    }
    ++keys_[*slot & kOffsetMask].count;
    Duplicate& duplicate = duplicates_.emplace_back();
    duplicate.key = *slot & kOffsetMask;
    duplicate.record = record;
  }

  void lay_out() {
    Record* const members = index_.members_;
    size_t offset = partition_.first_member;
    for (Key& key : keys_) {
      const std::string_view bytes = key.first.key();
      const bool labelled =
          index_.ranged() && key.count >= kLeastLabelledRows && Record::kUsualHeadBytes + bytes.size() <= kLabelBytes;
      if (labelled) {
        char* const label = reinterpret_cast<char*>(members + offset);
        std::ranges::copy(bytes, Record::put_head(label, {static_cast<uint32_t>(bytes.size()), 0, 0}));
        offset += kLabelMembers;
      }
      *key.slot = kSeveral | (labelled ? kLabelled : 0) | offset;
      members[offset + 1] = key.first;
      const size_t rows = std::exchange(key.count, offset + 2);
      offset += 1 + rows * members_per_row(index_.search_) + summary_size(rows * (members_per_row(index_.search_) - 1));
    }
    partition_.group_bytes = (offset - partition_.first_member) * sizeof(Record) / std::max<size_t>(keys_.size(), 1);
    // A search of a long history starts in the middle of its starts, far from its first records.
    if (index_.ranged() && partition_.group_bytes > Record::kMostPrefetchedBytes) partition_.group_bytes = kLabelBytes;
    for (const Duplicate& duplicate : duplicates_) members[keys_[duplicate.key].count++] = duplicate.record;
    duplicates_ = std::vector<Duplicate>();
  }

  [[nodiscard]] std::span<Record> records_of(const Key& laid_out) const {
    return {index_.members_ + (*laid_out.slot & kOffsetMask) + 1, index_.members_ + laid_out.count};
  }

  /// The table had room for a key for each row. Where there are far fewer, a smaller one stays in cache.
  void shrink_table() {
    const std::vector<uint64_t> slots = slots_of(partition_);
    partition_.bucket_count = slots.size() / kRowsPerBucket + 1;
    std::fill_n(partition_.buckets, partition_.bucket_count, Bucket{});
    for (size_t i = 0; i < slots.size(); ++i) {
      if (const size_t ahead = i + 2 * kPrefetchDistance; ahead < slots.size() && (slots[ahead] & kSeveral) != 0) {
        __builtin_prefetch(index_.members_of(slots[ahead]));
      }
      if (i + kPrefetchDistance < slots.size()) index_.key_record(slots[i + kPrefetchDistance]).prefetch(kLabelBytes);
      const uint64_t slot = slots[i];
      const uint64_t hash = index_.hasher_(index_.key_record(slot).key());
      Bucket* bucket = nullptr;
      static_cast<void>(Bucket::seek(partition_, hash, bucket, [](uint64_t /*other*/) { return false; }));
      bucket->add(hash, slot);
    }
  }

  /// Orders the records of a group, and writes its header and its starts.
  void order(std::span<Record> records, const Spread& spread) {
    const size_t size = records.size();
    auto* const starts = reinterpret_cast<int64_t*>(records.data() + size);
    const Search search = index_.search_;
    const size_t row = partition_.first_row + rows_;
    bool overlaps = false;
    if (search == Search::rows) {
      const auto by_rank = [](Record a, Record b) { return a.ranks_before(b); };
      if (!in_rank_order_ && !std::ranges::is_sorted(records, by_rank)) std::ranges::sort(records, by_rank);
    } else {
      overlaps = intervals_.sort(records, starts, spread) && search != Search::started;
    }
    if (overlaps && index_.has_winners()) {
      intervals_.add_stretches(records, search, starts, index_.stretches_ + 2 * row);
      std::fill_n(index_.probed_ + 2 * row, 2 * size, 0);
    } else if (overlaps) {
      IntervalLayout::add_reaches(records, index_.reaches_ + row);
    }
    if (search != Search::rows) add_summary(starts, overlaps && index_.has_winners() ? 2 * size : size);
    partition_.overlaps |= overlaps;
    const Header header{static_cast<uint32_t>(size), overlaps ? 1U : 0U, index_.ranged() ? rows_ : 0};
    *std::prev(records.data()) = std::bit_cast<Record>(header);
    rows_ += static_cast<uint32_t>(size);
  }

  static constexpr size_t kCachedBytes = 512 * kKiB;  // so many bytes of records are still near the core that read them
  static constexpr size_t kPagesAhead = 8;
  static constexpr size_t kPrefetchDistance = 32;  // about as many loads as a core keeps in flight

  SliceIndex& index_;
  Partition& partition_;
  std::array<Pending, kPrefetchDistance> pending_{};
  size_t pending_count_ = 0;
  bool in_rank_order_ = false;  // whether the records came that way, and no range gives them another
  uint32_t rows_ = 0;           // of the groups that have been ordered
  std::vector<Key> keys_;
  std::vector<Duplicate> duplicates_;
  IntervalLayout intervals_;
};

size_t SliceIndex::bytes_per_row(Search search) {
  return sizeof(Bucket) / kRowsPerBucket + max_members(sizeof(Record), search) + 1 + overlap_bytes(search);
}

void SliceIndex::reset(std::span<const uint64_t> partition_rows) {
  partitions_.assign(partition_rows.size(), {});
  size_t bucket_count = 0;
  size_t member_count = 0;
  size_t rows = 0;
  for (size_t i = 0; i < partitions_.size(); ++i) {
    partitions_[i].bucket_count = partition_rows[i] / kRowsPerBucket + 1;
    partitions_[i].first_member = member_count;
    partitions_[i].first_row = std::exchange(rows, rows + partition_rows[i]);
    bucket_count += partitions_[i].bucket_count;
    member_count += max_members(partition_rows[i], search_);
  }
  const size_t members = bucket_count * sizeof(Bucket);
  const size_t reaches = members + member_count * sizeof(Record);
  memory_.ensure(reaches + rows * overlap_bytes(search_));
  members_ = memory_.as<Record>() + members / sizeof(Record);
  reaches_ = static_cast<Reach*>(static_cast<void*>(memory_.data() + reaches));
  stretches_ = static_cast<Stretch*>(static_cast<void*>(reaches_));
  probed_ = has_winners() ? memory_.as<uint8_t>() + reaches + 2 * rows * sizeof(Stretch) : nullptr;
  auto* buckets = memory_.as<Bucket>();
  for (Partition& partition : partitions_) partition.buckets = std::exchange(buckets, buckets + partition.bucket_count);
}

void SliceIndex::build(uint32_t partition, std::span<const std::string_view> pages) {
  Builder(*this, partitions_[partition]).build(pages);
}

void SliceIndex::build_keyless(std::span<const std::string_view> pages, const Spread& spread) {
  Builder builder(*this, partitions_.front());
  if (pages.size() < 2) {
    builder.build(pages);
  } else {
    builder.build_keyless(pages, spread);
  }
}

bool SliceIndex::has_reaches() const {
  return search_ == Search::containing && std::ranges::any_of(partitions_, &Partition::overlaps);
}

// Intervals start in the order of the group, so those that had started by a stretch are its first few.
void SliceIndex::mark_probed(const Marks& marks) const {
  for (const Partition& partition : partitions_) {
    if (!has_winners() || !partition.overlaps) continue;
    for (const uint64_t slot : slots_of(partition)) {
      Record single;
      const Group group = group_of(slot, partition, single);
      uint32_t started = 0;
      uint32_t started_by_probe = 0;
      for (const Stretch& stretch : std::span(group.stretches, group.stretches != nullptr ? group.start_count() : 0)) {
        if (stretch.at_end == 0) {
          ++started;
        } else if (stretch.owner < started_by_probe) {
          marks.mark(group.records[stretch.owner].ordinal());
        }
        if (probed_[&stretch - stretches_] != 0) started_by_probe = started;
      }
    }
  }
}

const Record* SliceIndex::members_of(uint64_t slot) const { return members_ + (slot & kOffsetMask) + 1; }

std::vector<uint64_t> SliceIndex::slots_of(const Partition& partition) {
  std::vector<uint64_t> slots;
  for (const Bucket& bucket : std::span(partition.buckets, partition.bucket_count)) {
    std::ranges::copy(std::span(bucket.slots).first(bucket.count()), std::back_inserter(slots));
  }
  return slots;
}

Record SliceIndex::key_record(uint64_t slot) const {
  if ((slot & kLabelled) != 0) return Record(reinterpret_cast<const char*>(members_of(slot) - 1 - kLabelMembers));
  return (slot & kSeveral) != 0 ? *members_of(slot) : std::bit_cast<Record>(slot);
}

inline Group SliceIndex::group_of(uint64_t slot, const Partition& partition, Record& single) const {
  const auto record_bytes = static_cast<uint32_t>(partition.record_bytes);
  if ((slot & kSeveral) == 0) {
    single = std::bit_cast<Record>(slot);
    return {.records = &single, .size = slot != 0 ? 1U : 0U, .record_bytes = record_bytes};
  }
  const size_t first = (slot & kOffsetMask) + 1;
  const auto header = std::bit_cast<Header>(members_[first - 1]);
  const size_t row = partition.first_row + header.first_row;
  const int64_t* const starts = ranged() ? reinterpret_cast<const int64_t*>(members_ + first + header.size) : nullptr;
  if (ranged() && header.size < kLeastSummarisedStarts) __builtin_prefetch(starts + header.size / 2);
  return {.records = members_ + first,
          .starts = starts,
          .reaches = header.overlaps != 0 && !has_winners() ? reaches_ + row : nullptr,
          .stretches = header.overlaps != 0 && has_winners() ? stretches_ + 2 * row : nullptr,
          .size = header.size,
          .record_bytes = record_bytes};
}

void SliceIndex::find_one(std::string_view key, size_t probe, Found& found) const {
  const uint64_t hash = hasher_(key);
  const Partition& partition = partition_with(hash);
  Bucket* last = nullptr;
  const uint64_t* const slot =
      Bucket::seek(partition, hash, last, [&](uint64_t other) { return same_key(key_record(other).key(), key); });
  found.groups[probe] = group_of(slot != nullptr ? *slot : 0, partition, found.singles[probe]);
}

size_t SliceIndex::take_from(std::span<const Record> rows) const {
  Record& member = members_[rows.data() - members_ - 1];
  auto header = std::bit_cast<Header>(member);
  const size_t first = header.first_row;
  header.first_row += static_cast<uint32_t>(first < rows.size());
  member = std::bit_cast<Record>(header);
  return first;
}

// A probe takes four steps, each of which starts the load that the next one needs. A step runs kLag probes behind the
// one before it, so that cache misses overlap with each other and with the work.
void SliceIndex::find(std::span<const std::string_view> keys, Found& found) const {
  constexpr size_t kLag = 16;
  struct InFlight {
    uint64_t hash;
    const Partition* partition;
    const Bucket* bucket;
    uint64_t slot;
  };
  std::array<InFlight, 4 * kLag> ring;
  const size_t count = keys.size();
  found.groups.resize(count);
  found.singles.resize(count);

  for (size_t lead = 0; lead < count + 3 * kLag; ++lead) {
    if (lead < count) {
      InFlight& probe = ring[lead % ring.size()];
      probe.hash = hasher_(keys[lead]);
      probe.partition = &partition_with(probe.hash);
      probe.bucket = probe.partition->buckets + slot_of(probe.hash, probe.partition->bucket_count);
      __builtin_prefetch(probe.bucket);
    }
    if (const size_t i = lead - kLag; i < count) {
      InFlight& probe = ring[i % ring.size()];
      probe.slot = probe.bucket->likeliest(probe.hash);
      const auto members = std::bit_cast<uint64_t>(members_) + (probe.slot & kOffsetMask) * sizeof(Record) -
                           (ranged() ? kLabelBytes : 0);
      const uint64_t address = (probe.slot & kSeveral) != 0 ? members : probe.slot;
      // A miss may go on into the next bucket. Prefetching null instead would walk the page tables.
      const Bucket* const onward = probe.bucket + probe.bucket->count() / Bucket::kSlots;
      std::bit_cast<Record>(address != 0 ? address : std::bit_cast<uint64_t>(onward))
          .prefetch(address == 0                   ? 0
                    : (probe.slot & kSeveral) != 0 ? probe.partition->group_bytes
                                                   : probe.partition->record_bytes);
    }
    if (const size_t i = lead - 2 * kLag; i < count) {
      const InFlight& probe = ring[i % ring.size()];
      if ((probe.slot & (kSeveral | kLabelled)) == kSeveral) {
        members_of(probe.slot)->prefetch(ranged() ? kLabelBytes : probe.partition->record_bytes);
      }
    }
    if (const size_t i = lead - 3 * kLag; i < count) {
      const InFlight& probe = ring[i % ring.size()];
      const auto is_key = [&](uint64_t slot) { return same_key(key_record(slot).key(), keys[i]); };
      uint64_t slot = probe.slot;
      if (slot != 0 ? !is_key(slot) : probe.bucket->count() == Bucket::kSlots) [[unlikely]] {
        Bucket* last = nullptr;
        const uint64_t* const elsewhere = Bucket::seek(*probe.partition, probe.hash, last, is_key);
        slot = elsewhere != nullptr ? *elsewhere : 0;
      }
      found.groups[i] = group_of(slot, *probe.partition, found.singles[i]);
    }
  }
}

}  // namespace tenon
