#include "storage/formats/parquet/lanes.hpp"

#include <algorithm>
#include <utility>

#include "storage/formats/parquet/column_type.hpp"
#include "storage/formats/parquet/nested.hpp"

namespace tenon {

void Lanes::open(const parquet::SchemaDescriptor& schema, size_t column, std::string place, size_t leaf_bytes) {
  Lane& lane = lanes_.emplace_back();
  lane.column = column;
  lane.place = std::move(place);
  lane.shape = Shape::of(*schema.group_node()->field(static_cast<int>(column))).value();
  lane.taken = last_;
  for (lane.first_leaf = leaves_; lane.leaves.size() < lane.shape.end_leaf; ++leaves_) {
    const parquet::ColumnDescriptor& leaf = *schema.Column(static_cast<int>(leaves_));
    const auto& node = dynamic_cast<const parquet::schema::PrimitiveNode&>(*leaf.schema_node());
    lane.leaves.emplace_back(coding_of(node).value(), leaf, leaf_bytes);
  }
}

void Lanes::close(size_t column) { lanes_.erase(std::ranges::find(lanes_, column, &Lane::column)); }

size_t Lanes::memory_bytes() const {
  size_t bytes = 0;
  for (const Lane& lane : lanes_) {
    for (const ChunkEncoder& leaf : lane.leaves) bytes += leaf.memory_bytes();
  }
  return bytes;
}

uint64_t Lanes::add(const Parcel* parcel, size_t first, size_t rows, GroupPages& group, bool ends_group) {
  last_->next = std::make_shared<Step>(Step{last_->number + 1, parcel, first, rows, &group, ends_group});
  last_ = last_->next;
  return last_->number;
}

// A lane that another thread has is left until last.
void Lanes::take(uint64_t step) {
  std::vector<Lane*> busy;
  for (Lane& lane : lanes_) {
    if (const std::unique_lock lock(lane.mutex, std::try_to_lock); lock) {
      lane.take_up_to(step);
    } else {
      busy.push_back(&lane);
    }
  }
  for (Lane* const lane : busy) {
    const std::scoped_lock lock(lane->mutex);
    lane->take_up_to(step);
  }
}

void Lanes::Lane::take_up_to(uint64_t last) {
  while (!fault && taken->number < last) {
    taken = taken->next;
    try {
      take(*taken);
    } catch (...) {
      fault = std::current_exception();
    }
  }
  if (fault) std::rethrow_exception(fault);
}

void Lanes::Lane::take(const Step& step) {
  PageSpool& spool = step.group->spool;
  if (step.rows > 0) {
    const ColumnView view = step.parcel->columns[column].view().from(step.first);
    if (shape.is == Shape::Is::leaf) {
      leaves.front().add(view, step.rows, spool);
    } else {
      add_nested(view, step.rows, spool);
    }
  }
  if (!step.ends_group) return;
  for (size_t leaf = 0; leaf < leaves.size(); ++leaf)
    step.group->chunks[first_leaf + leaf] = leaves[leaf].end_group(spool);
  --step.group->open_lanes;
}

void Lanes::Lane::add_nested(const ColumnView& view, size_t rows, PageSpool& spool) {
  constexpr size_t kRowsAtOnce = 64;  // their slots can take several times the room of their JSON
  std::vector<Raw> values;
  for (size_t first = 0; first < rows; first += values.size()) {
    values.resize(std::min(rows - first, kRowsAtOnce));
    view.from(first).locate(values);
    const std::vector<LeafSlots> slots = shred(shape, values, place);
    for (size_t leaf = 0; leaf < leaves.size(); ++leaf)
      leaves[leaf].add(slots[leaf].values.view(), slots[leaf].levels, spool);
  }
}

}  // namespace tenon
