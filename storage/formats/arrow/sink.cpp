#include <fmt/format.h>

#include <map>
#include <mutex>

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

/// Takes a column's rows, and leaves it room for about as many again, so that it need not grow by steps each time.
ColumnBuffer take_rows(ColumnBuffer& column) {
  ColumnBuffer taken = std::exchange(column, {.width = column.width});
  column.values.resize(taken.values.size() + taken.values.size() / 16);
  column.present.reserve(taken.size());
  if (column.width == 0) column.starts.reserve(taken.size() + taken.size() / 16 + 1);
  return taken;
}

/// An encoder makes a parcel into a batch, and leaves in its place a ticket for `write` to claim that with.
class BatchSink final : public Sink {
 public:
  BatchSink(ArrowSink& sink, const OutputSpec& output, Schema schema)
      : sink_(sink), name_("output " + quote(output.name)), schema_(std::move(schema)), type_(batch_type(schema_)) {
    makers_.reserve(schema_.size());
    for (const ArrowType& column : type_.children) {
      codings_.push_back(column.coding);
      makers_.emplace_back(column, fmt::format("{}, column {}", name_, quote(column.name)));
    }
    sink_.start_batches(type_.to_schema());
  }

  [[nodiscard]] std::span<const Coding> codings() const override { return codings_; }

  [[nodiscard]] Encoder make_encoder() const override {
    return [this, writer = std::make_shared<ColumnWriter>(name_, schema_, codings_)](Parcel& parcel) {
      writer->split(parcel);
      const size_t rows = parcel.rows;
      std::vector<SharedArray> arrays;
      arrays.reserve(makers_.size());
      for (size_t column = 0; column < makers_.size(); ++column) {
        arrays.push_back(makers_[column].make(take_rows(parcel.columns[column])));
      }
      SharedArray batch = make_batch(rows, std::move(arrays));
      const std::scoped_lock lock(mutex_);
      made_.emplace(++tickets_, std::move(batch));
      parcel.text.clear();
      parcel.text.end_at(put_fixed(parcel.text.room(sizeof tickets_), tickets_));
    };
  }

  void write(const Parcel& parcel, Deferred& /*deferred*/) override {
    const char* ticket = parcel.text.data();
    std::unique_lock lock(mutex_);
    SharedArray batch = std::move(made_.extract(get_fixed<uint64_t>(ticket)).mapped());
    lock.unlock();
    sink_.add_batch(std::move(batch));
  }

  [[nodiscard]] size_t memory_bytes() const override { return 0; }

 private:
  ArrowSink& sink_;
  std::string name_;
  Schema schema_;
  ArrowType type_;
  std::vector<Coding> codings_;
  std::vector<ArrayMaker> makers_;

  mutable std::mutex mutex_;  ///< Guards the next two.
  mutable uint64_t tickets_ = 0;
  mutable std::map<uint64_t, SharedArray> made_;
};

}  // namespace

std::unique_ptr<Sink> open_arrow_sink(ArrowSink& sink, const OutputSpec& output, Schema schema) {
  return std::make_unique<BatchSink>(sink, output, std::move(schema));
}

}  // namespace tenon
