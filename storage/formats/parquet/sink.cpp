#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <exception>
#include <mutex>
#include <ranges>
#include <vector>

#include "core/base/names.hpp"
#include "core/rows/column_writer.hpp"
#include "storage/file/format.hpp"
#include "storage/formats/parquet/footer.hpp"
#include "storage/formats/parquet/module.hpp"
#include "storage/formats/parquet/nested.hpp"
#include "storage/formats/parquet/stored_type.hpp"
#include "storage/sink/file_sink.hpp"
#include "tenon/error.hpp"

// Each column has a lane, which makes its pages. `write` only notes a parcel as the next step for all lanes. Its
// deferred task then takes each lane through that step, on the thread that made the parcel. So several threads encode
// at once, each in another lane, while every lane sees its values in order.

namespace tenon {
namespace {

// A row group ends with the row that brings it to either size. It has about as many rows as DuckDB's own.
constexpr size_t kGroupRows = 128 * kKiB;
constexpr size_t kGroupBytes = 512 * kMiB;

// The encoders of all of a job's outputs share this much, whatever the cap, since it decides the bytes that they write.
constexpr size_t kEncoderBytes = 48 * kMiB;
constexpr size_t kLeastLeafBytes = 4 * kKiB;
constexpr size_t kMostLeafBytes = kMiB;
constexpr size_t kLeafFooterBytes = 8 * kKiB;  // what Arrow takes to describe a leaf, in the schema and in a footer

/// The memory for the pages of one row group. `WriteLimits` are sized for frames of delimited text, so this is more
/// wherever the cap leaves room for it.
size_t spool_bytes(const WriteLimits& limits) {
  constexpr size_t kLeastShare = 7 * kMiB;
  const size_t ample = std::max(32 * kMiB, limits.memory_bytes);
  return std::min(kMiB + 3 * (limits.memory_bytes - std::min(limits.memory_bytes, kLeastShare)), ample);
}

parquet::Compression::type codec_of(Codec codec) {
  using parquet::Compression;
  constexpr std::array kCodecs{Compression::SNAPPY, Compression::ZSTD, Compression::GZIP, Compression::UNCOMPRESSED};
  return kCodecs.at(static_cast<size_t>(codec));
}

/// How an output holds each column: as its source did, or else in the usual way for its kind.
std::vector<ColumnType> output_types(const Schema& schema) {
  std::vector<ColumnType> types;
  for (size_t column = 0; column < schema.size(); ++column) {
    const Type& type = schema.types[column];
    types.push_back(type.stored ? load_type(*type.stored, schema.names[column]) : ColumnType::usual(type));
  }
  return types;
}

struct RowGroup {
  PageSpool spool;
  std::vector<EncodedChunk> chunks{};  ///< By leaf.
  size_t rows = 0;
  size_t bytes = 0;
  uint64_t last_step = 0;
  std::atomic<size_t> open_lanes = 0;
};

/// Some rows of a parcel, all for one row group.
struct Step {
  uint64_t number = 0;
  const Parcel* parcel = nullptr;
  size_t first = 0;
  size_t rows = 0;
  RowGroup* group = nullptr;
  bool ends_group = false;
  std::shared_ptr<Step> next{};
};

struct ColumnLane {
  void take(const Step& step) {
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

  void add_nested(const ColumnView& view, size_t rows, PageSpool& spool) {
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

  size_t column = 0;
  std::string place;
  Shape shape;
  size_t first_leaf = 0;
  std::vector<ChunkEncoder> leaves;
  std::mutex mutex;  ///< Whoever holds it owns the encoders, and the next two.
  std::shared_ptr<const Step> taken;
  std::exception_ptr fault;
};

class ParquetSink final : public FileSink {
 public:
  ParquetSink(const OutputSpec& output, const Job& job, Schema schema, const WriteLimits& limits)
      : FileSink(output, job, limits),
        path_(output.path),
        schema_(std::move(schema)),
        types_(output_types(schema_)),
        footer_(schema_.names, types_, codec_of(output.compression), limits.temp),
        groups_{{{{codec_of(output.compression), spool_bytes(limits), limits.temp}},
                 {{codec_of(output.compression), spool_bytes(limits), limits.temp}}}},
        memory_bytes_(groups_.size() * spool_bytes(limits) + Footer::kHeldBytes) {
    const auto leaves = static_cast<size_t>(footer_.schema().num_columns());
    const size_t share = kEncoderBytes / std::max<size_t>(limits.typed_outputs, 1) / leaves;
    for (size_t column = 0, leaf = 0; column < types_.size(); ++column) {
      codings_.push_back(types_[column].coding);
      ColumnLane& lane = lanes_.emplace_back();
      lane.column = column;
      lane.place = fmt::format("{}, column {}", path_, quote(schema_.names[column]));
      lane.shape = Shape::of(*types_[column].node).value();
      lane.taken = last_step_;
      for (lane.first_leaf = leaf; lane.leaves.size() < lane.shape.end_leaf; ++leaf) {
        const parquet::ColumnDescriptor& descriptor = *footer_.schema().Column(static_cast<int>(leaf));
        const auto& node = dynamic_cast<const parquet::schema::PrimitiveNode&>(*descriptor.schema_node());
        lane.leaves.emplace_back(coding_of(node).value(), descriptor,
                                 std::clamp(share, kLeastLeafBytes, kMostLeafBytes));
        memory_bytes_ += lane.leaves.back().memory_bytes() + kLeafFooterBytes;
      }
    }
    start_group();
  }

  [[nodiscard]] std::span<const Coding> codings() const override { return codings_; }

  [[nodiscard]] Encoder make_encoder() const override {
    return [writer = std::make_shared<ColumnWriter>(path_, schema_, codings_)](Parcel& rows) { writer->split(rows); };
  }

  void write(const Parcel& parcel, Deferred& deferred) override {
    for (size_t first = 0; first < parcel.column_rows();) {
      const size_t rows = take_rows(parcel, first);
      add_step(&parcel, first, rows, filling_->rows == kGroupRows || filling_->bytes >= kGroupBytes);
      first += rows;
    }
    deferred.emplace_back([this, step = last_step_->number] { take_steps(step); });
    // The group before is written as fast as this one fills, so that the disk is never left idle and then waited for.
    write_ended(parcel.bytes());
  }

  void prepare() override {
    if (filling_->rows > 0) add_step(nullptr, 0, 0, true);
    finish_ended();
    footer_.write([&](std::string_view bytes) { put(bytes); });
    FileSink::prepare();
  }

  [[nodiscard]] size_t memory_bytes() const override { return memory_bytes_ + FileSink::memory_bytes(); }

 private:
  /// Counts as many rows from `first` on as the group has room for, and returns how many.
  size_t take_rows(const Parcel& parcel, size_t first) {
    const auto bytes_with = [&](size_t rows) {
      size_t bytes = filling_->bytes;
      for (const ColumnBuffer& column : parcel.columns) bytes += column.view().from(first).value_bytes(rows);
      return bytes;
    };
    size_t rows = std::min(parcel.column_rows() - first, kGroupRows - filling_->rows);
    size_t bytes = bytes_with(rows);
    if (bytes >= kGroupBytes) {
      rows = *std::ranges::partition_point(std::views::iota(size_t{1}, rows + 1),
                                           [&](size_t count) { return bytes_with(count) < kGroupBytes; });
      bytes = bytes_with(rows);
    }
    filling_->rows += rows;
    filling_->bytes = bytes;
    return rows;
  }

  void add_step(const Parcel* parcel, size_t first, size_t rows, bool ends_group) {
    last_step_->next = std::make_shared<Step>(Step{last_step_->number + 1, parcel, first, rows, filling_, ends_group});
    last_step_ = last_step_->next;
    if (!ends_group) return;
    filling_->last_step = last_step_->number;
    finish_ended();
    ended_ = filling_;
    start_group();
  }

  void start_group() {
    filling_ = &groups_[filling_ == groups_.data() ? 1 : 0];
    filling_->spool.clear();
    filling_->chunks.assign(static_cast<size_t>(footer_.schema().num_columns()), {});
    filling_->rows = filling_->bytes = 0;
    filling_->open_lanes = lanes_.size();
  }

  /// Takes every lane up to a step. A lane that another thread has is left until last.
  void take_steps(uint64_t last) {
    const auto take = [last](ColumnLane& lane) {
      while (!lane.fault && lane.taken->number < last) {
        lane.taken = lane.taken->next;
        try {
          lane.take(*lane.taken);
        } catch (...) {
          lane.fault = std::current_exception();
        }
      }
      if (lane.fault) std::rethrow_exception(lane.fault);
    };
    std::vector<ColumnLane*> busy;
    for (ColumnLane& lane : lanes_) {
      if (const std::unique_lock lock(lane.mutex, std::try_to_lock); lock) {
        take(lane);
      } else {
        busy.push_back(&lane);
      }
    }
    for (ColumnLane* const lane : busy) {
      const std::scoped_lock lock(lane->mutex);
      take(*lane);
    }
  }

  /// Writes about `bytes` more of the group that has ended, if all its pages are made.
  void write_ended(size_t bytes) {
    if (ended_ == nullptr || ended_->open_lanes > 0) return;
    for (size_t written = 0; next_chunk_ < ended_->chunks.size(); ++next_chunk_, next_page_ = 0) {
      for (const auto& pages = ended_->chunks[next_chunk_].pages; next_page_ < pages.size(); ++next_page_) {
        if (written >= bytes) return;
        put(ended_->spool.read(pages[next_page_]));
        written += pages[next_page_].bytes;
      }
    }
    footer_.add_group(ended_->rows, ended_->chunks);
    ended_ = nullptr;
    next_chunk_ = 0;
  }

  void put(std::string_view bytes) {
    if (!std::exchange(begun_, true)) append(kParquetMagic);
    append(bytes);
  }

  void finish_ended() {
    if (ended_ != nullptr && ended_->open_lanes > 0) take_steps(ended_->last_step);
    write_ended(SIZE_MAX);
  }

  std::string path_;
  Schema schema_;
  std::vector<ColumnType> types_;
  std::vector<Coding> codings_;
  Footer footer_;
  std::array<RowGroup, 2> groups_;
  size_t memory_bytes_;
  std::deque<ColumnLane> lanes_;
  std::shared_ptr<Step> last_step_ = std::make_shared<Step>();
  RowGroup* filling_ = nullptr;
  RowGroup* ended_ = nullptr;  ///< The group before, until all of it is written.
  size_t next_chunk_ = 0;      ///< With the next, how far that has got.
  size_t next_page_ = 0;
  bool begun_ = false;
};

}  // namespace

std::unique_ptr<Sink> open_parquet_sink(const OutputSpec& output, const Job& job, const Schema& schema,
                                        const WriteLimits& limits) {
  if (format_of(output.path).compression != Compression::none) {
    throw JobError(fmt::format("{} is Parquet, which is compressed already. Drop its last extension.", output.path));
  }
  return std::make_unique<ParquetSink>(output, job, schema, limits);
}

// NOLINTNEXTLINE(readability-identifier-naming): the loader looks for this name.
extern "C" const ParquetModule tenon_module{open_parquet_reader, open_parquet_sink, to_arrow_type};

}  // namespace tenon
