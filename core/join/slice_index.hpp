#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/hash.hpp"
#include "core/base/mapped.hpp"
#include "core/join/record.hpp"

namespace tenon {

/// The rows of one slice of a lookup, grouped by key. A group is in rank order, or with a range by start and then rank.
///
/// It points into the records, which must outlast it. Its shards divide the hashes, and may be built at the same time.
/// Once they are, any number of threads may probe it.
class SliceIndex {
 public:
  /// The latest end among a block of a group's intervals.
  struct Reach {
    int64_t major = 0;
    Record record;
  };

  /// The rows of one key; none for a miss.
  struct Group {
    const Record* records = nullptr;
    const int64_t* starts = nullptr;  ///< The `major` of each start. Null without a range, and for a single row.
    const Reach* reaches = nullptr;   ///< A Fenwick tree over the intervals. Null unless some overlap.
    uint32_t size = 0;
    uint32_t record_bytes = 0;  ///< How much of a record to prefetch.
  };

  /// What `find` fills in. A Group lasts until the next call with the same Found.
  struct Found {
    std::vector<Group> groups;
    std::vector<Record> singles;
  };

  SliceIndex(bool ranged, Hasher hasher) : ranged_(ranged), hasher_(hasher) {}

  /// The most that an index holds for each row, and that building a shard holds for each of its rows meanwhile.
  [[nodiscard]] static size_t bytes_per_row(bool ranged);
  static constexpr size_t kBuildBytesPerRow = 32;

  /// Empties the index, and makes room for shards with these numbers of rows.
  void reset(std::span<const uint64_t> shard_rows);
  /// Indexes the records that fill `pages`: those whose hashes `partition_of` gives to this shard.
  void build(uint32_t shard, std::span<const std::string_view> pages);

  /// Sets `found.groups[i]` for `keys[i]`, which must be padded.
  void find(std::span<const std::string_view> keys, Found& found) const;

 private:
  class Builder;

  struct Bucket;

  struct Shard {
    Bucket* buckets = nullptr;
    size_t bucket_count = 0;
    size_t first_member = 0;
    size_t record_bytes = 0;  // on average
    std::vector<Reach> reaches;
  };

  [[nodiscard]] const Shard& shard_of(uint64_t hash) const {
    return shards_[partition_of(hash_top(hash), static_cast<uint32_t>(shards_.size()))];
  }
  [[nodiscard]] const Record* members_of(uint64_t slot) const;
  [[nodiscard]] Record first_of(uint64_t slot) const;
  [[nodiscard]] Group group_of(uint64_t slot, const Shard& shard, Record& single) const;

  bool ranged_;
  Hasher hasher_;
  std::vector<Shard> shards_;
  Mapped buckets_;
  Mapped members_;  // for each key with several rows, a header and then its records
  Mapped starts_;   // in step with `members_`
};

}  // namespace tenon
