#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <vector>

#include "storage/formats/parquet/column_cursor.hpp"
#include "storage/formats/parquet/group_plan.hpp"

namespace tenon {

/// The rows of one chunk, still column by column.
struct ColumnSlices {
  struct Slice {
    uint32_t position = 0;  ///< Of its column in the source.
    std::shared_ptr<const ColumnBuffer> block;
    size_t first = 0;
  };

  uint32_t part = 0;
  size_t rows = 0;
  bool sieved = false;        ///< Whether the rows are only to be counted.
  std::vector<Slice> slices;  ///< Ascending by position.

  /// Makes `out` look at them, as `width` columns. One that has no slice is null.
  void view(size_t width, ColumnSet& out) &&;
};

/// A row group, and the file that has it.
struct OpenGroup {
  std::shared_ptr<const ParquetInput> input{};
  std::shared_ptr<const parquet::RowGroupMetaData> footer{};
  uint32_t part = 0;
  size_t index = 0;
  bool sieved = false;

  /// One of its columns, as a message names it.
  [[nodiscard]] std::string place(uint32_t field) const;
};

/// The row groups that are being read, oldest first.
///
/// Each column of each group is a lane, which turns pages into blocks of values. Any thread may advance any lane, so
/// columns and row groups are decompressed in parallel however large they are. Where a block ends depends on the plan
/// and the data alone, so chunks do too. `push`, `pop` and `clear` are for one thread at a time.
class GroupQueue {
 public:
  struct Limits {
    size_t ahead_bytes = 0;  ///< No block is made before it is needed once this much is waiting.
    size_t cell_bytes = 0;   ///< A longer cell is an error.
  };

  explicit GroupQueue(const Limits& limits) : limits_(limits) {}

  /// `plan.column_bytes` goes with `columns`. The group must have rows.
  void push(OpenGroup group, const GroupPlan& plan, std::span<const UsedColumn> columns);
  /// Takes the next chunk of the oldest group, and drops the group with its last. Throws what a lane met there.
  [[nodiscard]] ColumnSlices pop();
  /// Waits for lanes that are being advanced.
  void clear();

  /// Advances lanes until none needs it. Faults wait for `pop`.
  void read_ahead();

  [[nodiscard]] size_t size() const { return groups_.size(); }
  [[nodiscard]] uint64_t page_bytes() const;

 private:
  struct Lane {
    UsedColumn column;
    size_t block_bytes = 0;
    std::unique_ptr<ColumnCursor> cursor;
    uint64_t rows_read = 0;
    bool busy = false;  ///< While set, one thread owns the two members above.
    std::deque<std::shared_ptr<const ColumnBuffer>> blocks;
    size_t rows_taken = 0;     ///< From the first block.
    std::exception_ptr fault;  ///< What follows the last block.
  };

  struct Group : OpenGroup {
    GroupSize size;
    uint64_t chunk_rows = 0;
    uint64_t rows_taken = 0;
    std::vector<Lane> lanes;
    size_t lanes_seen = 0;  ///< Each search for a lane to advance goes on from the last, as there may be thousands.
  };

  using Lock = std::unique_lock<std::mutex>;

  [[nodiscard]] bool advance_any(Lock& lock);
  void advance(Group& group, Lane& lane, Lock& lock);
  [[nodiscard]] std::shared_ptr<const ColumnBuffer> read_block(const Group& group, Lane& lane) const;

  Limits limits_;
  std::mutex mutex_;
  std::condition_variable advanced_;
  std::deque<Group> groups_;
  size_t waiting_bytes_ = 0;
  size_t busy_lanes_ = 0;
};

}  // namespace tenon
