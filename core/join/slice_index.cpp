#include "core/join/slice_index.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "core/value/ascii.hpp"

namespace tenon {
namespace {

// A slot holds the address of a key's only record or, with kSeveral, the place of its group among the members.
constexpr uint64_t kSeveral = uint64_t{1} << 63;
constexpr uint64_t kPlaceMask = kSeveral - 1;

// With this many on average, only one key in fifty lies beyond its own bucket.
constexpr size_t kRowsPerBucket = 4;

// A payload is copied in whole vectors, which on average reads this far past it.
constexpr size_t kCopyOverrun = 20;

/// Stands before the records of a group.
struct Header {
  uint32_t size;
  uint32_t reaches;  // one more than their place in the shard; 0 where no intervals overlap
};

// A group has at least two rows for its header.
size_t max_members(size_t rows) { return rows + rows / 2; }

/// Compares short keys without a call. Both must be padded.
bool same_key(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  if (a.size() > sizeof(UInt128) || a.empty()) return a == b;
  const char* in_a = a.data();
  const char* in_b = b.data();
  return ((get_fixed<UInt128>(in_a) ^ get_fixed<UInt128>(in_b)) << (8 * (sizeof(UInt128) - a.size()))) == 0;
}

bool overlap(Record earlier, Record later) { return later.from() < earlier.until(); }

struct Started {
  int64_t major;
  Record record;
};

}  // namespace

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
  [[nodiscard]] static uint64_t* seek(const Shard& shard, uint64_t hash, Bucket*& bucket, IsKey is_key) {
    bucket = shard.buckets + slot_of(hash, shard.bucket_count);
    while (true) {
      for (uint64_t left = bucket->matches(hash); left != 0; left &= left - 1) {
        if (is_key(bucket->slots[first(left)])) return &bucket->slots[first(left)];
      }
      if (bucket->count() < kSlots) return nullptr;
      if (++bucket == shard.buckets + shard.bucket_count) bucket = shard.buckets;
    }
  }

  void add(uint64_t hash, uint64_t slot) {
    slots[count()] = slot;
    tags += uint64_t{tag_of(hash)} << (8 * count()) | uint64_t{1} << (8 * kSlots);
  }
};

/// Builds one shard: counts each key's rows in the slots, lays the groups out, and then orders each.
class SliceIndex::Builder {
 public:
  Builder(SliceIndex& index, Shard& shard) : index_(index), shard_(shard) {}

  void build(std::span<const std::string_view> pages) {
    std::fill_n(shard_.buckets, shard_.bucket_count, Bucket{});
    for (const std::string_view page : pages) {
      shard_.record_bytes += page.size();
      for (Record record(page.data()); record.bytes() != page.data() + page.size();) {
        pending_[pending_count_++] = {record, index_.hasher_(record.key())};
        __builtin_prefetch(shard_.buckets + slot_of(pending_[pending_count_ - 1].hash, shard_.bucket_count));
        if (pending_count_ == pending_.size()) insert_pending();
        record = Record(record.end(index_.ranged_));
      }
    }
    insert_pending();
    shard_.record_bytes = shard_.record_bytes / (shard_.bucket_count * kRowsPerBucket) + kCopyOverrun;
    lay_out();
    auto* const members = index_.members_.as<Record>();
    const size_t end = keys_.empty() ? 0 : keys_.back().count;
    size_t place = shard_.first_member;
    size_t prefetched = place;
    for (const Key& key : keys_) {
      for (; prefetched < std::min(end, place + kPrefetchDistance); ++prefetched) {
        members[prefetched].prefetch(index_.ranged_ ? shard_.record_bytes : 0);
      }
      const std::span<Record> records(members + place + 1, key.count - place - 1);
      const Header header{static_cast<uint32_t>(records.size()), index_.ranged_ ? order_by_start(records, place) : 0};
      if (!index_.ranged_) order_by_rank(records);
      index_.members_.as<Header>()[place] = header;
      prefetched = std::max(prefetched, place = key.count);
    }
  }

 private:
  /// A key with several rows.
  struct Key {
    uint64_t* slot;
    Record first;
    size_t count;  // of its rows; once laid out, the place for its next one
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
    for (int step = 0; step < 2 && !keys_.empty(); ++step) {
      for (size_t i = 0; i < pending_count_; ++i) {
        const uint64_t hash = pending_[i].hash;
        const uint64_t slot = shard_.buckets[slot_of(hash, shard_.bucket_count)].likeliest(hash);
        const bool several = (slot & kSeveral) != 0;
        const Key& key = keys_[several ? slot & kPlaceMask : 0];
        const Record first = several ? key.first : std::bit_cast<Record>(slot);
        __builtin_prefetch(step == 0 ? static_cast<const void*>(&key) : first.bytes());
      }
    }
    for (size_t i = 0; i < pending_count_; ++i) insert(pending_[i].record, pending_[i].hash);
    pending_count_ = 0;
  }

  void insert(Record record, uint64_t hash) {
    Bucket* bucket = nullptr;
    uint64_t* const slot = Bucket::seek(shard_, hash, bucket, [&](uint64_t other) {
      const Record first = (other & kSeveral) != 0 ? keys_[other & kPlaceMask].first : std::bit_cast<Record>(other);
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
    ++keys_[*slot & kPlaceMask].count;
    Duplicate& duplicate = duplicates_.emplace_back();
    duplicate.key = *slot & kPlaceMask;
    duplicate.record = record;
  }

  void lay_out() {
    auto* const members = index_.members_.as<Record>();
    size_t place = shard_.first_member;
    for (Key& key : keys_) {
      *key.slot = kSeveral | place;
      members[place + 1] = key.first;
      place += 1 + std::exchange(key.count, place + 2);
    }
    for (const Duplicate& duplicate : duplicates_) members[keys_[duplicate.key].count++] = duplicate.record;
    duplicates_ = std::vector<Duplicate>();
  }

  static void order_by_rank(std::span<Record> records) {
    if (!std::ranges::is_sorted(records, {}, &Record::rank)) std::ranges::sort(records, {}, &Record::rank);
  }

  /// Returns what Header::reaches holds.
  uint32_t order_by_start(std::span<Record> records, size_t place) {
    started_.resize(records.size());
    for (size_t i = 0; i < records.size(); ++i) started_[i] = {records[i].from().major, records[i]};
    std::sort(started_.begin(), started_.end(), [](const Started& a, const Started& b) {
      if (a.major != b.major) return a.major < b.major;
      const auto order = a.record.from() <=> b.record.from();
      return std::is_neq(order) ? std::is_lt(order) : a.record.rank() < b.record.rank();
    });
    int64_t* const starts = index_.starts_.as<int64_t>() + place + 1;
    bool overlaps = false;
    for (size_t i = 0; i < records.size(); ++i) {
      starts[i] = started_[i].major;
      records[i] = started_[i].record;
      overlaps = overlaps || (i > 0 && overlap(records[i - 1], records[i]));
    }
    return overlaps ? add_reaches(records) : 0;
  }

  uint32_t add_reaches(std::span<const Record> records) {
    const size_t first = shard_.reaches.size();
    for (const Record record : records) shard_.reaches.push_back({record.until().major, record});
    Reach* const tree = shard_.reaches.data() + first;
    for (size_t node = 1; node <= records.size(); ++node) {
      const size_t parent = node + (node & -node);
      if (parent > records.size()) continue;
      const Reach& own = tree[node - 1];
      Reach& above = tree[parent - 1];
      const bool later = own.major != above.major ? own.major > above.major : own.record.until() > above.record.until();
      if (later) above = own;
    }
    return static_cast<uint32_t>(first + 1);
  }

  static constexpr size_t kPrefetchDistance = 32;  // about as many loads as a core keeps in flight

  SliceIndex& index_;
  Shard& shard_;
  std::array<Pending, kPrefetchDistance> pending_{};
  size_t pending_count_ = 0;
  std::vector<Key> keys_;
  std::vector<Duplicate> duplicates_;
  std::vector<Started> started_;
};

size_t SliceIndex::bytes_per_row(bool ranged) {
  const size_t members = max_members(sizeof(Record));
  return sizeof(Bucket) / kRowsPerBucket + members + (ranged ? members + sizeof(Reach) : 0);
}

void SliceIndex::reset(std::span<const uint64_t> shard_rows) {
  shards_.assign(shard_rows.size(), {});
  size_t bucket_count = 0;
  size_t member_count = 0;
  for (size_t i = 0; i < shards_.size(); ++i) {
    shards_[i].bucket_count = shard_rows[i] / kRowsPerBucket + 1;
    shards_[i].first_member = member_count;
    bucket_count += shards_[i].bucket_count;
    member_count += max_members(shard_rows[i]);
  }
  buckets_.ensure(bucket_count * sizeof(Bucket));
  members_.ensure(member_count * sizeof(Record));
  if (ranged_) starts_.ensure(member_count * sizeof(int64_t));
  auto* buckets = buckets_.as<Bucket>();
  for (Shard& shard : shards_) shard.buckets = std::exchange(buckets, buckets + shard.bucket_count);
}

void SliceIndex::build(uint32_t shard, std::span<const std::string_view> pages) {
  Builder(*this, shards_[shard]).build(pages);
}

const Record* SliceIndex::members_of(uint64_t slot) const { return members_.as<Record>() + (slot & kPlaceMask) + 1; }

Record SliceIndex::first_of(uint64_t slot) const {
  return (slot & kSeveral) != 0 ? *members_of(slot) : std::bit_cast<Record>(slot);
}

SliceIndex::Group SliceIndex::group_of(uint64_t slot, const Shard& shard, Record& single) const {
  const auto record_bytes = static_cast<uint32_t>(shard.record_bytes);
  if ((slot & kSeveral) == 0) {
    single = std::bit_cast<Record>(slot);
    return {&single, nullptr, nullptr, slot != 0 ? 1U : 0U, record_bytes};
  }
  const size_t place = slot & kPlaceMask;
  const Header header = members_.as<Header>()[place];
  const int64_t* const starts = ranged_ ? starts_.as<int64_t>() + place + 1 : nullptr;
  __builtin_prefetch(starts);
  return {members_of(slot), starts, header.reaches != 0 ? &shard.reaches[header.reaches - 1] : nullptr, header.size,
          record_bytes};
}

// A probe takes four steps, each of which starts the load that the next one needs. A step runs kLag probes behind the
// one before it, so that cache misses overlap with each other and with the work.
void SliceIndex::find(std::span<const std::string_view> keys, Found& found) const {
  constexpr size_t kLag = 16;
  struct InFlight {
    uint64_t hash;
    const Shard* shard;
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
      probe.shard = &shard_of(probe.hash);
      probe.bucket = probe.shard->buckets + slot_of(probe.hash, probe.shard->bucket_count);
      __builtin_prefetch(probe.bucket);
    }
    if (const size_t i = lead - kLag; i < count) {
      InFlight& probe = ring[i % ring.size()];
      probe.slot = probe.bucket->likeliest(probe.hash);
      const auto members = std::bit_cast<uint64_t>(members_.data()) + (probe.slot & kPlaceMask) * sizeof(Record);
      std::bit_cast<Record>((probe.slot & kSeveral) != 0 ? members : probe.slot).prefetch(probe.shard->record_bytes);
    }
    if (const size_t i = lead - 2 * kLag; i < count) {
      const InFlight& probe = ring[i % ring.size()];
      if ((probe.slot & kSeveral) != 0) members_of(probe.slot)->prefetch(probe.shard->record_bytes);
    }
    if (const size_t i = lead - 3 * kLag; i < count) {
      const InFlight& probe = ring[i % ring.size()];
      const auto is_key = [&](uint64_t slot) { return same_key(first_of(slot).key(), keys[i]); };
      uint64_t slot = probe.slot;
      if (slot != 0 ? !is_key(slot) : probe.bucket->count() == Bucket::kSlots) [[unlikely]] {
        Bucket* last = nullptr;
        const uint64_t* const elsewhere = Bucket::seek(*probe.shard, probe.hash, last, is_key);
        slot = elsewhere != nullptr ? *elsewhere : 0;
      }
      found.groups[i] = group_of(slot, *probe.shard, found.singles[i]);
    }
  }
}

}  // namespace tenon
