#include "core/join/slice_index.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

namespace tenon {
namespace {

// A slot is 0 when empty. Otherwise it holds a tag from the hash, and either the address of a key's only record or,
// with kSeveral, the place of its group among the members.
constexpr uint64_t kTagMask = ~uint64_t{0} << 49;
constexpr uint64_t kSeveral = uint64_t{1} << 48;
constexpr uint64_t kPlaceMask = kSeveral - 1;

// At half full, a probe looks at under two slots on average.
constexpr size_t kSlotsPerRow = 2;

uint64_t tag_of(uint64_t hash) { return (hash << 16) & kTagMask; }

/// Stands before the records of a group.
struct Header {
  uint32_t size;
  uint32_t reaches;  // one more than their place in the shard; 0 where no intervals overlap
};

// A group has at least two rows for its header.
size_t max_members(size_t rows) { return rows + rows / 2; }

/// From `slot` on, the first slot that is empty or has the tag.
template <typename Slot>
Slot* seek(Slot* slot, Slot* first, size_t count, uint64_t tag) {
  for (;; ++slot) {
    if (slot == first + count) slot = first;
    if (*slot == 0 || (*slot & kTagMask) == tag) return slot;
  }
}

/// Compares short keys without a call. Both must be padded.
bool same_key(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  if (a.size() > sizeof(UInt128) || a.empty()) return a == b;
  const char* in_a = a.data();
  const char* in_b = b.data();
  return ((get_fixed<UInt128>(in_a) ^ get_fixed<UInt128>(in_b)) << (8 * (sizeof(UInt128) - a.size()))) == 0;
}

struct Started {
  int64_t major;
  Record record;
};

}  // namespace

/// Builds one shard: counts each key's rows in the slots, lays the groups out, and then orders each.
class SliceIndex::Builder {
 public:
  Builder(SliceIndex& index, Shard& shard) : index_(index), shard_(shard) {}

  void build(std::span<const std::string_view> pages) {
    std::memset(shard_.slots, 0, shard_.slot_count * sizeof(uint64_t));
    for (const std::string_view page : pages) {
      for (Record record(page.data()); record.bytes() != page.data() + page.size();) {
        pending_[pending_count_++] = {record, index_.hasher_(record.key())};
        __builtin_prefetch(home(pending_[pending_count_ - 1].hash));
        if (pending_count_ == pending_.size()) insert_pending();
        record = Record(record.end(index_.ranged_));
      }
    }
    insert_pending();
    lay_out();
    for (const Key& key : keys_) {
      const size_t place = *key.slot & kPlaceMask;
      const std::span<Record> records(index_.members_.as<Record>() + place + 1, key.count - place - 1);
      const Header header{static_cast<uint32_t>(records.size()), index_.ranged_ ? order_by_start(records, place) : 0};
      if (!index_.ranged_) order_by_rank(records);
      index_.members_.as<Header>()[place] = header;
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

  [[nodiscard]] uint64_t* home(uint64_t hash) const { return shard_.slots + slot_of(hash, shard_.slot_count); }

  void insert_pending() {
    for (size_t i = 0; i < pending_count_; ++i) insert(pending_[i].record, pending_[i].hash);
    pending_count_ = 0;
  }

  void insert(Record record, uint64_t hash) {
    const uint64_t tag = tag_of(hash);
    for (uint64_t* slot = home(hash);; ++slot) {
      slot = seek(slot, shard_.slots, shard_.slot_count, tag);
      if (*slot == 0) {
        *slot = tag | std::bit_cast<uint64_t>(record);
        return;
      }
      const bool several = (*slot & kSeveral) != 0;
      const Record first = several ? keys_[*slot & kPlaceMask].first : std::bit_cast<Record>(*slot & kPlaceMask);
      if (!same_key(first.key(), record.key())) continue;
      if (!several) {
        *slot = tag | kSeveral | keys_.size();
        keys_.push_back({slot, first, 1});
      }
      ++keys_[*slot & kPlaceMask].count;
      duplicates_.push_back({*slot & kPlaceMask, record});
      return;
    }
  }

  void lay_out() {
    auto* const members = index_.members_.as<Record>();
    size_t place = shard_.first_member;
    for (Key& key : keys_) {
      *key.slot = (*key.slot & ~kPlaceMask) | place;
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
    for (size_t i = 0; i < records.size(); ++i) started_[i] = {records[i].interval().from.major, records[i]};
    std::sort(started_.begin(), started_.end(), [](const Started& a, const Started& b) {
      if (a.major != b.major) return a.major < b.major;
      const auto order = a.record.interval().from <=> b.record.interval().from;
      return order != 0 ? order < 0 : a.record.rank() < b.record.rank();
    });
    int64_t* const starts = index_.starts_.as<int64_t>() + place + 1;
    bool overlaps = false;
    Point latest = kLowestPoint;
    for (size_t i = 0; i < records.size(); ++i) {
      starts[i] = started_[i].major;
      records[i] = started_[i].record;
      const Record::Interval interval = records[i].interval();
      overlaps |= interval.from < latest;
      latest = interval.until;
    }
    return overlaps ? add_reaches(records) : 0;
  }

  uint32_t add_reaches(std::span<const Record> records) {
    const size_t first = shard_.reaches.size();
    for (const Record record : records) shard_.reaches.push_back({record.interval().until.major, record});
    Reach* const tree = shard_.reaches.data() + first;
    for (size_t node = 1; node <= records.size(); ++node) {
      const size_t parent = node + (node & -node);
      if (parent > records.size()) continue;
      const Reach& own = tree[node - 1];
      Reach& above = tree[parent - 1];
      const bool later = own.major != above.major ? own.major > above.major
                                                  : own.record.interval().until > above.record.interval().until;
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
  return kSlotsPerRow * sizeof(uint64_t) + members + (ranged ? members + sizeof(Reach) : 0);
}

void SliceIndex::reset(std::span<const uint64_t> shard_rows) {
  shards_.assign(shard_rows.size(), {});
  size_t slot_count = 0;
  size_t member_count = 0;
  for (size_t i = 0; i < shards_.size(); ++i) {
    shards_[i].slot_count = shard_rows[i] * kSlotsPerRow + 1;
    shards_[i].first_member = member_count;
    slot_count += shards_[i].slot_count;
    member_count += max_members(shard_rows[i]);
  }
  slots_.ensure(slot_count * sizeof(uint64_t));
  members_.ensure(member_count * sizeof(Record));
  if (ranged_) starts_.ensure(member_count * sizeof(int64_t));
  auto* slots = slots_.as<uint64_t>();
  for (Shard& shard : shards_) shard.slots = std::exchange(slots, slots + shard.slot_count);
}

void SliceIndex::build(uint32_t shard, std::span<const std::string_view> pages) {
  Builder(*this, shards_[shard]).build(pages);
}

const Record* SliceIndex::members_of(uint64_t slot) const { return members_.as<Record>() + (slot & kPlaceMask) + 1; }

Record SliceIndex::first_of(uint64_t slot) const {
  return (slot & kSeveral) != 0 ? *members_of(slot) : std::bit_cast<Record>(slot & kPlaceMask);
}

// Each loop starts the loads that the next one needs, so that a batch's cache misses overlap.
void SliceIndex::find(std::span<const std::string_view> keys, Found& found) const {
  const size_t count = keys.size();
  found.groups.resize(count);
  found.singles.resize(count);
  found.hashes.resize(count);
  found.slots.resize(count);
  const auto seek_from = [&](const uint64_t* slot, uint64_t hash) {
    const Shard& shard = shard_of(hash);
    return seek<const uint64_t>(slot, shard.slots, shard.slot_count, tag_of(hash));
  };

  for (size_t i = 0; i < count; ++i) {
    const uint64_t hash = found.hashes[i] = hasher_(keys[i]);
    const Shard& shard = shard_of(hash);
    found.slots[i] = shard.slots + slot_of(hash, shard.slot_count);
    __builtin_prefetch(found.slots[i]);
  }
  uint64_t any = 0;
  for (size_t i = 0; i < count; ++i) {
    const uint64_t slot = *(found.slots[i] = seek_from(found.slots[i], found.hashes[i]));
    any |= slot;
    const auto* const members = static_cast<const void*>(members_of(slot) - 1);
    Record((slot & kSeveral) != 0 ? static_cast<const char*>(members) : std::bit_cast<const char*>(slot & kPlaceMask))
        .prefetch();
  }
  for (size_t i = 0; i < count && (any & kSeveral) != 0; ++i) first_of(*found.slots[i]).prefetch();

  for (size_t i = 0; i < count; ++i) {
    const uint64_t* slot = found.slots[i];
    while (*slot != 0 && !same_key(first_of(*slot).key(), keys[i])) slot = seek_from(slot + 1, found.hashes[i]);
    if ((*slot & kSeveral) == 0) {
      found.singles[i] = first_of(*slot);
      found.groups[i] = {.records = &found.singles[i], .size = *slot != 0 ? 1U : 0U};
      continue;
    }
    const size_t place = *slot & kPlaceMask;
    const Header header = members_.as<Header>()[place];
    found.groups[i] = {members_of(*slot), ranged_ ? starts_.as<int64_t>() + place + 1 : nullptr,
                       header.reaches != 0 ? &shard_of(found.hashes[i]).reaches[header.reaches - 1] : nullptr,
                       header.size};
  }
}

}  // namespace tenon
