#include "parallel/join/partitioned_sink.hpp"

#include <endian.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <unordered_set>
#include <utility>

#include "core/base/codec.hpp"
#include "parallel/join/partition_grouper.hpp"
#include "parallel/spill/sorter.hpp"
#include "storage/file/format.hpp"
#include "storage/formats/csv/split.hpp"
#include "storage/open/open.hpp"
#include "storage/sink/destination.hpp"
#include "storage/sink/partition_folder.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

// A sort that merges holds a record of each of its runs, so groups are cut this small, even inside a row.
constexpr size_t kPartitionRecordBytes = 2 * kKiB;
// The text that goes to the sorter, or to a partition's sink, at once.
constexpr size_t kPartitionPieceBytes = 256 * kKiB;
// What a partition's sink is told to keep to, and what it may take for compression, which a dry one leaves out.
constexpr size_t kPartitionSinkBytes = 2 * kMiB;

/// Calls `visit(partition, rows)` for each group that `PartitionGrouper` made.
template <typename Visit>
void for_each_group(std::string_view groups, Visit visit) {
  for (const char* in = groups.data(); in != groups.data() + groups.size();) {
    const std::string_view partition = get_string(in);
    visit(partition, get_string(in));
  }
}

/// The output that writes the file of one partition, in a job whose folder is above the partitions.
OutputSpec partition_output(OutputSpec output, const std::string& partition) {
  FileFormat format = format_of(output.path, output.format);
  format.delimiter = output.dialect.delimiter.value_or(format.delimiter);
  output.path = std::filesystem::path(partition) / ("data" + extension_of(format));
  output.partition_by.clear();
  return output;
}

/// Takes canonical text that may be cut anywhere, and gives a sink its whole rows.
class RowFeeder {
 public:
  explicit RowFeeder(std::unique_ptr<Sink> sink) : sink_(std::move(sink)), encode_(sink_->make_encoder()) {}

  [[nodiscard]] const Sink& sink() const { return *sink_; }

  void add(std::string_view text) {
    waiting_.append(text);
    if (waiting_.size() < enough_) return;
    write(whole_rows_size(waiting_.view(), {}));
    enough_ = std::max(kPartitionPieceBytes, 2 * waiting_.size());
  }

  /// Leaves the file synced and in its folder.
  void finish() {
    write(waiting_.size());
    publish({&sink_, 1});
  }

 private:
  void write(size_t size) {
    if (size == 0) return;
    rows_.clear();
    rows_.text.swap(waiting_);
    waiting_.clear();
    waiting_.append(rows_.text.view().substr(size));
    rows_.text.resize(size);
    encode_(rows_);
    Deferred deferred;
    sink_->write(rows_, deferred);
    run_now(deferred);
  }

  std::unique_ptr<Sink> sink_;
  Sink::Encoder encode_;
  Bytes waiting_;
  Parcel rows_;
  size_t enough_ = kPartitionPieceBytes;
};

class PartitionedSink final : public Sink {
 public:
  PartitionedSink(Engine& engine, const OutputSpec& output, const Job& job, const Schema& schema,
                  const WriteLimits& limits, bool dry)
      : engine_(engine),
        output_(output),
        schema_(schema),
        file_schema_(PartitionGrouper(output, schema).file_schema()),
        file_limits_{.memory_bytes = kPartitionSinkBytes, .temp = limits.temp},
        root_(resolve_links(job.folder / output.path)),
        sorter_bytes_(limits.memory_bytes),
        lease_(engine.budget),
        // It refuses wrong settings before any row is joined, and shows what a partition's sink takes.
        dry_(open_dry_sink(partition_output(output, output.path), job, file_schema_,
                           {.memory_bytes = kPartitionSinkBytes, .continues = true, .temp = limits.temp})),
        writer_bytes_(dry_->sink().memory_bytes() + kPartitionSinkBytes) {
    refuse_other_format(output);
    if (dry) return;
    dry_.reset();
    const std::vector<std::filesystem::path> missing = missing_folders(root_ / "");
    const std::filesystem::path home = missing.empty() ? root_ : missing.back().parent_path();
    if (::access(home.c_str(), W_OK) != 0) throw_system_error("write", output.path);
    sorter_.emplace(engine, std::nullopt, sorter_bytes_ / 2, sorter_bytes_ / 2);
  }

  [[nodiscard]] Encoder make_encoder() const override {
    return
        [grouper = std::make_shared<PartitionGrouper>(output_, schema_)](Parcel& rows) { grouper->group(rows.text); };
  }

  void write(const Parcel& encoded, Deferred& deferred) override {
    if (dry_)
      return for_each_group(encoded.text.view(), [&](auto /*partition*/, std::string_view rows) { dry_->add(rows); });
    const auto block = std::make_shared<Block>();
    for_each_group(encoded.text.view(), [&](std::string_view partition, std::string_view rows) {
      const uint64_t hash = Hasher()(partition);
      if (seen_.insert(hash).second) lease_.add(PartitionFolder::bytes_for(root_, partition), "this many partitions");
      const uint64_t order = hash & engine_.hasher.mask;
      for (; !rows.empty(); rows.remove_prefix(std::min(rows.size(), kPartitionRecordBytes))) {
        if (block->bytes.size() >= engine_.budget.for_results() / 2) {
          Deferred now;
          sorter_->add(*block, now);
          run_now(now);
        }
        Sorter::write(*block, order, next_tie(partition), rows.substr(0, 0), rows.substr(0, kPartitionRecordBytes));
      }
    });
    sorter_->add(*block, deferred);
    deferred.emplace_back([block] {});  // keeps it for the sorter's tasks
  }

  void prepare() override {
    if (dry_) return dry_->finish();
    sorter_->finish();
    folder_ = engine_.publication.find<PartitionFolder>(root_);
    if (folder_) check_partition_folder(folder_->drafts(), output_);
    if (!folder_) folder_ = std::make_shared<PartitionFolder>(root_, engine_.report_waiting());
    check_partition_folder(root_, output_);
    engine_.begin_phase("write partitions");
    // One share is for sorting, and one for the sinks beyond the one that `memory_bytes` counts.
    const size_t share = engine_.budget.for_slices() / 3;
    const size_t threads = std::min(1 + share / writer_bytes_, engine_.budget.threads());
    Lease working(engine_.budget);
    working.add((threads - 1) * writer_bytes_, "writing partitions");
    engine_.run_tasks(sorter_->buckets(), threads,
                      [&](size_t /*thread*/, size_t bucket) { return write_bucket(bucket, share / threads); });
    sorter_.reset();
  }

  [[nodiscard]] std::shared_ptr<Pending> pending() override { return folder_; }
  [[nodiscard]] size_t memory_bytes() const override { return sorter_bytes_ + writer_bytes_; }

 private:
  static constexpr size_t kTieSuffixBytes = 1 + sizeof(uint64_t);

  /// Sorts a record by its partition, and then after every earlier one. No partition's name has a zero byte.
  std::string_view next_tie(std::string_view partition) {
    tie_.clear();
    tie_.append(partition);
    tie_.push_back('\0');
    tie_.end_at(put_fixed(tie_.room(sizeof records_), htobe64(records_++)));
    return tie_.view();
  }

  /// Returns the number of lines that it wrote, which stands for its rows in the progress report.
  uint64_t write_bucket(size_t bucket, size_t memory) {
    Sorter::Cursor cursor(*sorter_, memory);
    cursor.open(bucket);
    const auto partition_of = [](const Sorter::Item& item) {
      return item.tie.substr(0, item.tie.size() - kTieSuffixBytes);
    };
    uint64_t lines = 0;
    for (std::optional<Sorter::Item> item = cursor.next(); item;) {
      const std::string partition(partition_of(*item));
      folder_->add(partition);
      const OutputSpec output = partition_output(output_, partition);
      RowFeeder file(open_sink(output, {.folder = folder_->drafts()}, file_schema_, file_limits_));
      for (; item && partition_of(*item) == partition; item = cursor.next()) {
        if (engine_.options.stop.stop_requested()) throw Cancelled();
        file.add(item->payload);
        lines += static_cast<uint64_t>(std::ranges::count(item->payload, '\n'));
      }
      file.finish();
      copy_permissions(root_ / output.path, File::open(folder_->drafts() / output.path));
    }
    return lines;
  }

  Engine& engine_;
  const OutputSpec& output_;
  const Schema& schema_;
  Schema file_schema_;
  WriteLimits file_limits_;
  std::filesystem::path root_;
  size_t sorter_bytes_;
  Lease lease_;
  std::optional<RowFeeder> dry_;
  size_t writer_bytes_;

  std::optional<Sorter> sorter_;
  std::unordered_set<uint64_t>
      seen_;  ///< The hashes of the partitions, so that too many are refused before any is written.
  Bytes tie_;
  uint64_t records_ = 0;
  std::shared_ptr<PartitionFolder> folder_;
};

}  // namespace

std::unique_ptr<Sink> open_partitioned_sink(Engine& engine, const OutputSpec& output, const Job& job,
                                            const Schema& schema, const WriteLimits& limits, bool dry) {
  return std::make_unique<PartitionedSink>(engine, output, job, schema, limits, dry);
}

}  // namespace tenon
