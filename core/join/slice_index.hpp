#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/hash.hpp"
#include "core/base/mapped.hpp"
#include "core/join/intervals.hpp"

namespace tenon {

struct BoundLookup;
class Marks;

[[nodiscard]] Search search_of(const BoundLookup& lookup);

/// The rows of one slice of a lookup, grouped by key.
///
/// It points into the records, which must outlast it. Its partitions divide the hashes, and may be built at the same
/// time. Once they are, any number of threads may probe it.
class SliceIndex {
 public:
  /// What `find` fills in. A Group lasts until the next call with the same Found.
  struct Found {
    std::vector<Group> groups;
    std::vector<Record> singles;
  };

  SliceIndex(Search search, Hasher hasher) : search_(search), hasher_(hasher) {}

  /// The most that an index holds for each row, and that building a partition holds for each of its rows meanwhile.
  [[nodiscard]] static size_t bytes_per_row(Search search);
  static constexpr size_t kBuildBytesPerRow = 32;

  /// Empties the index, and makes room for partitions with these numbers of rows.
  void reset(std::span<const uint64_t> partition_rows);
  /// Indexes the records that fill `pages`: those whose hashes `partition_of` gives to this partition.
  void build(uint32_t partition, std::span<const std::string_view> pages);
  /// Instead of `build`, where there is one partition and no key: divides the work among the threads of `spread`.
  void build_keyless(std::span<const std::string_view> pages, const Spread& spread);

  /// Whether some group has `reaches`.
  [[nodiscard]] bool has_reaches() const;

  /// Sets `found.groups[i]` for `keys[i]`, which must be padded.
  void find(std::span<const std::string_view> keys, Found& found) const;
  /// Sets `found.groups[probe]` anew, for another key.
  void find_one(std::string_view key, size_t probe, Found& found) const;

  /// Takes the first of a group's rows that no earlier call took, and returns its place; their count if none is left.
  /// There are several, and no range. Only one thread may probe their key.
  [[nodiscard]] size_t take_from(std::span<const Record> rows) const;

  /// Notes that a probe fell in one of a group's stretches. Any number of threads may call it.
  void note_probed(const Stretch& stretch) const {
    const std::atomic_ref probed(probed_[&stretch - stretches_]);
    if (probed.load(std::memory_order_relaxed) == 0) probed.store(1, std::memory_order_relaxed);
  }
  /// Once no thread is probing, marks every interval that contains such a stretch.
  void mark_probed(const Marks& marks) const;

 private:
  class Builder;

  struct Bucket;

  struct Partition {
    Bucket* buckets = nullptr;
    size_t bucket_count = 0;
    size_t first_member = 0;
    size_t first_row = 0;
    size_t record_bytes = 0;  // on average
    size_t group_bytes = 0;   // likewise
    bool overlaps = false;
  };

  [[nodiscard]] const Partition& partition_with(uint64_t hash) const {
    return partitions_[partition_of(hash_top(hash), static_cast<uint32_t>(partitions_.size()))];
  }
  [[nodiscard]] const Record* members_of(uint64_t slot) const;
  [[nodiscard]] static std::vector<uint64_t> slots_of(const Partition& partition);
  /// The nearest record that has the slot's key.
  [[nodiscard]] Record key_record(uint64_t slot) const;
  [[nodiscard]] Group group_of(uint64_t slot, const Partition& partition, Record& single) const;

  [[nodiscard]] bool ranged() const { return search_ != Search::rows; }
  [[nodiscard]] bool has_winners() const { return search_ == Search::first || search_ == Search::last; }

  Search search_;
  Hasher hasher_;
  std::vector<Partition> partitions_;
  Mapped memory_;              // one block for all that follows, so that a small index too reaches a huge page
  Record* members_ = nullptr;  // for each key with several rows, a header, its records and their starts
  // The rest have room for each row of those keys.
  Reach* reaches_ = nullptr;      // under Search::containing
  Stretch* stretches_ = nullptr;  // two for each, under `first` and `last`
  uint8_t* probed_ = nullptr;     // in step with the stretches
};

}  // namespace tenon
