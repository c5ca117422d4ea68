#include "storage/formats/parquet/group_queue.hpp"

#include <fmt/format.h>
#include <parquet/exception.h>

#include <algorithm>

#include "core/base/names.hpp"
#include "storage/formats/parquet/nested.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

// A lane is advanced when it has fewer blocks than this, and by as many: enough to cover for a lane that is
// decompressing a page, and few enough to be still in the cache when they are used.
constexpr size_t kBlocksAhead = 4;

}  // namespace

void ColumnSlices::view(size_t width, ColumnSet& out) && {
  out.rows = sieved ? 0 : rows;
  out.bytes = 0;
  out.views.assign(width, {});
  out.owners.clear();
  for (Slice& slice : slices) {
    out.views[slice.position] = slice.block->view().from(slice.first);
    out.bytes += out.views[slice.position].value_bytes(rows);
    out.owners.push_back(std::move(slice.block));
  }
}

std::string OpenGroup::place(uint32_t field) const {
  return fmt::format("{}, column {}, row group {}", input->name, quote(input->names[field]), index + 1);
}

void GroupQueue::push(OpenGroup group, const GroupPlan& plan, std::span<const UsedColumn> columns) {
  std::vector<Lane> lanes(columns.size());
  for (size_t index = 0; index < columns.size(); ++index) {
    lanes[index].column = columns[index];
    lanes[index].block_bytes = plan.column_bytes[index];
  }
  const Lock lock(mutex_);
  groups_.push_back({std::move(group), plan.size, plan.chunk_rows, 0, std::move(lanes)});
}

ColumnSlices GroupQueue::pop() {
  Lock lock(mutex_);
  Group& group = groups_.front();
  ColumnSlices chunk{
      .part = group.part,
      .rows = std::min(group.chunk_rows - group.rows_taken % group.chunk_rows, group.size.rows - group.rows_taken),
      .sieved = group.sieved};
  for (Lane& lane : group.lanes) {
    while (lane.blocks.empty()) {
      if (lane.fault) std::rethrow_exception(lane.fault);
      if (!lane.busy) {
        advance(group, lane, lock);
      } else if (!advance_any(lock)) {
        advanced_.wait(lock);
      }
    }
    chunk.rows = std::min(chunk.rows, lane.blocks.front()->size() - lane.rows_taken);
  }
  for (Lane& lane : group.lanes) {
    chunk.slices.push_back({lane.column.position, lane.blocks.front(), lane.rows_taken});
    lane.rows_taken += chunk.rows;
    if (lane.rows_taken < lane.blocks.front()->size()) continue;
    waiting_bytes_ -= lane.blocks.front()->capacity();
    lane.blocks.pop_front();
    lane.rows_taken = 0;
  }
  group.rows_taken += chunk.rows;
  if (group.rows_taken == group.size.rows) groups_.pop_front();
  return chunk;
}

void GroupQueue::clear() {
  Lock lock(mutex_);
  advanced_.wait(lock, [this] { return busy_lanes_ == 0; });
  groups_.clear();
  waiting_bytes_ = 0;
}

void GroupQueue::read_ahead() {
  Lock lock(mutex_);
  while (advance_any(lock)) {
  }
}

uint64_t GroupQueue::page_bytes() const {
  uint64_t bytes = 0;
  for (const Group& group : groups_) bytes += group.size.page_bytes;
  return bytes;
}

bool GroupQueue::advance_any(Lock& lock) {
  if (waiting_bytes_ >= limits_.ahead_bytes) return false;
  for (Group& group : groups_) {
    for (size_t left = group.lanes.size(); left > 0; --left) {
      Lane& lane = group.lanes[group.lanes_seen++ % group.lanes.size()];
      if (lane.busy || lane.fault || lane.blocks.size() >= kBlocksAhead || lane.rows_read == group.size.rows) continue;
      advance(group, lane, lock);
      return true;
    }
  }
  return false;
}

void GroupQueue::advance(Group& group, Lane& lane, Lock& lock) {
  lane.busy = true;
  ++busy_lanes_;
  const size_t room = limits_.ahead_bytes - std::min(waiting_bytes_, limits_.ahead_bytes);
  lock.unlock();
  std::vector<std::shared_ptr<const ColumnBuffer>> blocks;
  std::exception_ptr fault;
  size_t bytes = 0;
  try {
    do {
      bytes += blocks.emplace_back(read_block(group, lane))->capacity();
    } while (lane.rows_read < group.size.rows && blocks.size() < kBlocksAhead && bytes < room / kBlocksAhead);
  } catch (...) {
    fault = std::current_exception();
  }
  if (lane.rows_read == group.size.rows) lane.cursor.reset();
  lock.lock();
  lane.busy = false;
  --busy_lanes_;
  advanced_.notify_all();
  lane.fault = fault;
  lane.blocks.insert(lane.blocks.end(), blocks.begin(), blocks.end());
  waiting_bytes_ += bytes;
}

std::shared_ptr<const ColumnBuffer> GroupQueue::read_block(const Group& group, Lane& lane) const {
  const ParquetInput& input = *group.input;
  std::shared_ptr<const ColumnBuffer> block;
  try {
    const ParquetInput::Column& column = input.columns[lane.column.field];
    if (!lane.cursor && column.type->is_nested()) {
      lane.cursor = open_nested_cursor(input, *group.footer, lane.column.field, limits_.cell_bytes);
    } else if (!lane.cursor) {
      lane.cursor = std::make_unique<LeafCursor>(input, *group.footer, column.leaf, *column.type, limits_.cell_bytes);
    }
    const size_t rows =
        std::min(group.chunk_rows - lane.rows_read % group.chunk_rows, group.size.rows - lane.rows_read);
    block = std::make_shared<const ColumnBuffer>(lane.cursor->read(rows, lane.block_bytes));
  } catch (const parquet::ParquetException& error) {
    throw damaged(group.place(lane.column.field), error);
  } catch (const ColumnCursor::TooLong&) {
    throw DataError(fmt::format("{} has a value of more than {} bytes. Raise --memory to read longer ones.",
                                group.place(lane.column.field), limits_.cell_bytes));
  }
  lane.rows_read += block->size();
  return block;
}

}  // namespace tenon
