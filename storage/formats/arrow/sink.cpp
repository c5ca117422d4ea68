#include <fmt/format.h>

#include <map>
#include <mutex>
#include <stdexcept>

#include "core/base/codec.hpp"
#include "core/base/names.hpp"
#include "core/rows/column_writer.hpp"
#include "storage/formats/arrow/arrow.hpp"
#include "storage/formats/arrow/write_array.hpp"

namespace tenon {
namespace {

/// The type of a record batch with these columns. Each may hold nulls, since a join can leave any column null.
ArrowType batch_type(const Schema& schema) {
  ArrowType batch{.format = "+s", .flags = 0};
  for (size_t column = 0; column < schema.size(); ++column) {
    const Type& type = schema.types[column];
    ArrowType& own = batch.children.emplace_back(type.stored ? ArrowType::load(*type.stored) : ArrowType::usual(type));
    own.name = schema.names[column];
    own.flags |= ARROW_FLAG_NULLABLE;
  }
  return batch;
}

/// An encoder makes a parcel's arrays, and leaves in it a ticket for `write` to claim them with.
///
/// Where the output has every row of an Arrow table, the columns that it copies from that are slices of the table's.
class BatchSink final : public Sink {
 public:
  BatchSink(ArrowSink& sink, const OutputSpec& output, Schema schema, const WriteLimits& limits)
      : sink_(sink),
        name_("output " + quote(output.name)),
        schema_(std::move(schema)),
        type_(batch_type(schema_)),
        slab_bytes_(std::min(limits.memory_bytes / limits.in_flight, kMostSlabBytes)),
        memory_bytes_(slab_bytes_ * limits.in_flight),
        fetched_(schema_.size()) {
    makers_.reserve(schema_.size());
    for (const ArrowType& column : type_.children) {
      codings_.push_back(column.coding);
      makers_.emplace_back(column, fmt::format("{}, column {}", name_, quote(column.name)));
    }
    sink_.start_batches(type_.to_schema());
  }

  [[nodiscard]] std::span<const Coding> codings() const override { return codings_; }

  void fetch_from(const Reader& source, std::vector<std::optional<uint32_t>>& columns) override {
    source_ = table_behind(source);
    for (size_t column = 0; column < columns.size(); ++column) {
      std::optional<uint32_t>& from = columns[column];
      const bool same = from && source_ != nullptr && schema_.types[column].stored &&
                        type_.children[column].has_layout_of(ArrowType::of(*source_->schema()->children[*from]));
      if (!same) from.reset();
      fetched_[column] = from;
    }
  }

  [[nodiscard]] Encoder make_encoder() const override {
    return [this, writer = std::make_shared<ColumnWriter>(name_, schema_, codings_)](Parcel& parcel) {
      writer->split(parcel);
      Slabs slabs = borrow_slabs();
      std::vector<SharedArray> arrays(makers_.size());
      for (size_t column = 0; column < makers_.size(); ++column) {
        if (!fetched_[column]) arrays[column] = makers_[column].make(parcel.columns[column], slabs);
      }
      const std::scoped_lock lock(mutex_);
      idle_slabs_.push_back(std::move(slabs));
      made_.emplace(++tickets_, std::move(arrays));
      parcel.text.clear();
      parcel.text.end_at(put_fixed(parcel.text.room(sizeof tickets_), tickets_));
    };
  }

  void write(const Parcel& parcel, Deferred& /*deferred*/) override {
    const char* ticket = parcel.text.data();
    std::unique_lock lock(mutex_);
    std::vector<SharedArray> arrays = std::move(made_.extract(get_fixed<uint64_t>(ticket)).mapped());
    lock.unlock();
    if (source_ != nullptr) add_slices(parcel.rows, arrays);
    sink_.add_batch(make_batch(parcel.rows, std::move(arrays)));
  }

  void prepare() override { sink_.end_batches(); }

  [[nodiscard]] size_t memory_bytes() const override { return memory_bytes_; }

 private:
  static constexpr size_t kMostSlabBytes = 16 * kMiB;  // little is then left over at its end

  [[nodiscard]] Slabs borrow_slabs() const {
    const std::scoped_lock lock(mutex_);
    if (idle_slabs_.empty()) return Slabs(slab_bytes_);
    Slabs slabs = std::move(idle_slabs_.back());
    idle_slabs_.pop_back();
    return slabs;
  }

  /// A parcel comes from one chunk, and so from one of the source's batches.
  void add_slices(size_t rows, std::vector<SharedArray>& arrays) {
    const SharedArray& batch = source_->batches().at(next_batch_);
    for (size_t column = 0; column < arrays.size(); ++column) {
      if (const auto from = fetched_[column]) arrays[column] = slice_column(batch, *from, next_row_, rows);
    }
    next_row_ += rows;
    if (next_row_ > static_cast<size_t>(batch->length)) throw std::logic_error("a parcel spans two Arrow batches");
    if (next_row_ < static_cast<size_t>(batch->length)) return;
    ++next_batch_;
    next_row_ = 0;
  }

  ArrowSink& sink_;
  std::string name_;
  Schema schema_;
  ArrowType type_;
  std::vector<Coding> codings_;
  std::vector<ArrayMaker> makers_;
  size_t slab_bytes_;
  size_t memory_bytes_;

  const ArrowTable* source_ = nullptr;
  std::vector<std::optional<uint32_t>> fetched_;  ///< By column, the source's that it is sliced from.
  size_t next_batch_ = 0;
  size_t next_row_ = 0;

  mutable std::mutex mutex_;  ///< Guards the rest.
  mutable std::vector<Slabs> idle_slabs_;
  mutable uint64_t tickets_ = 0;
  mutable std::map<uint64_t, std::vector<SharedArray>> made_;
};

}  // namespace

std::unique_ptr<Sink> open_arrow_sink(ArrowSink& sink, const OutputSpec& output, Schema schema,
                                      const WriteLimits& limits) {
  return std::make_unique<BatchSink>(sink, output, std::move(schema), limits);
}

}  // namespace tenon
