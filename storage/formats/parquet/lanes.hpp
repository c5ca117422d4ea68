#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "storage/formats/parquet/chunk_encoder.hpp"

namespace tenon {

/// A row group whose pages are being made.
struct GroupPages {
  PageSpool spool;
  std::vector<EncodedChunk> chunks{};  ///< By leaf.
  std::atomic<size_t> open_lanes = 0;  ///< Once it is 0, every page is there.
};

/// Makes the pages of an output's columns, on the threads that made their values.
///
/// Each column is a lane, which must see its values in order. `add` only notes some rows as the next step for all
/// lanes. Whoever made them then takes each lane through that step, so several threads encode at once, each in another
/// lane.
class Lanes {
 public:
  /// Adds a lane for a column of the schema, whose leaves may each take `leaf_bytes`. Messages call it `place`.
  void open(const parquet::SchemaDescriptor& schema, size_t column, std::string place, size_t leaf_bytes);
  /// Removes the lane of a column.
  void close(size_t column);

  [[nodiscard]] size_t size() const { return lanes_.size(); }
  [[nodiscard]] size_t memory_bytes() const;

  /// Called in order. Returns the number of the step. The parcel must last until that step has been taken.
  uint64_t add(const Parcel* parcel, size_t first, size_t rows, GroupPages& group, bool ends_group);
  /// Takes every lane through a step and those before it. Any number of threads may call it.
  void take(uint64_t step);

 private:
  struct Step {
    uint64_t number = 0;
    const Parcel* parcel = nullptr;
    size_t first = 0;
    size_t rows = 0;
    GroupPages* group = nullptr;
    bool ends_group = false;
    std::shared_ptr<Step> next{};
  };

  struct Lane {
    void take_up_to(uint64_t last);
    void take(const Step& step);
    void add_nested(const ColumnView& view, size_t rows, PageSpool& spool);

    size_t column = 0;
    std::string place;
    Shape shape;
    size_t first_leaf = 0;
    std::vector<ChunkEncoder> leaves;
    std::mutex mutex;  ///< Whoever holds it owns the encoders, and the next two.
    std::shared_ptr<const Step> taken;
    std::exception_ptr fault;
  };

  std::list<Lane> lanes_;
  size_t leaves_ = 0;
  std::shared_ptr<Step> last_ = std::make_shared<Step>();
};

}  // namespace tenon
