#include <fmt/format.h>
#include <parquet/exception.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <any>
#include <array>
#include <map>
#include <set>

#include "core/base/arena.hpp"
#include "core/base/names.hpp"
#include "core/rows/read_column.hpp"
#include "core/value/decimal.hpp"
#include "storage/formats/parquet/group_queue.hpp"
#include "storage/formats/parquet/module.hpp"
#include "storage/formats/parquet/page_copier.hpp"
#include "storage/formats/parquet/page_pool.hpp"
#include "storage/formats/parquet/stored_type.hpp"
#include "storage/source/alignment.hpp"
#include "storage/source/parts.hpp"
#include "storage/source/reader.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

/// What the pages of all open row groups may take. Under a small cap, most is gone before a page is read.
size_t page_limit(size_t cap) { return std::min(cap / 4, (cap - 104 * kMiB) / 2); }

// Shares of that, as divisors.
constexpr size_t kAheadShare = 16;  // values that wait for their chunk
constexpr size_t kFixedShare = 8;   // the most byte arrays in a row group that is cut without a look at it

// Each column of a chunk costs a little, however few its rows. So the chunks of a wide table are larger.
constexpr size_t kColumnsPerChunk = 16;
constexpr size_t kMostChunkGrowth = 8;

constexpr size_t kCursorBytes = 12 * kKiB;  // what a column takes outside the pool: its cursor, its lane and its type

/// Every pass must cut the same chunks, even one that reads fewer columns than the job uses. A chunk usually ends early
/// where a column has much text, and that takes a look at the column. So if the first pass reads fewer columns, a row
/// group whose text is small enough to be held whole is cut after fixed numbers of rows, and only the pass's columns of
/// it are read. Of any other row group, every pass reads all the used columns.
class ParquetReader final : public Reader {
 public:
  ParquetReader(const SourceSpec& source, std::vector<Part> parts, const ReadLimits& limits)
      : limits_(limits),
        pool_(
            page_limit(limits.memory_cap),
            fmt::format(
                "the memory cap of {}MiB is too small for the Parquet pages of {}; raise --memory, use fewer of "
                "its columns, or write it with smaller row groups (ROW_GROUP_SIZE in DuckDB, row_group_size in Polars)",
                limits.memory_cap / kMiB, quote(source.name))),
        queue_({.ahead_bytes = page_limit(limits.memory_cap) / kAheadShare, .cell_bytes = limits.row_bytes}) {
    parts_ = std::move(parts);
    format_ = Format::parquet;
    std::vector<std::optional<ColumnType>> common;
    leeway_.null_missing = source.null_missing_columns;
    for (const Part& part : parts_) files_.emplace_back(part, limits_.temp);
    for (const SeekablePart& file : std::span(files_).first(leeway_.null_missing ? files_.size() : 0)) {
      Alignment::unite(schema_.names, ParquetInput(file, pool_, limits_.memory_cap).names, file.part());
    }
    for (const SeekablePart& file : files_) examine(file, common);
    for (const auto& type : common) {
      schema_.types.push_back(type ? type->coding.type() : Type());
      if (type) schema_.types.back().stored = save_type(*type);
    }
    const std::vector<Type> own = schema_.types;
    apply_types(source, schema_);
    for (size_t position = 0; position < own.size(); ++position) {
      if (own[position].kind != Kind::text) schema_.types[position].decimal_mark = '.';
    }
    for (const auto& entry : source.types) {
      if (const auto position = find_name(entry.first, schema_.names)) disagreements_.erase(*position);
    }
    for (size_t position = 0; position < schema_.size(); ++position) used_.push_back(!refusals_.contains(position));
    needed_ = used_;
    // Replaying rejects works on their text.
    if (!limits.typed || std::ranges::any_of(alignments_, &Alignment::holds_rejects)) return;
    for (size_t position = 0; position < common.size(); ++position) {
      const bool alike = common[position] && !mixed_.contains(position);
      schema_.codings.push_back(alike ? common[position]->coding : Coding());
    }
    parquet_files_ = &shown_.emplace(ParquetFiles{files_, alignments_, schema_.codings, pool_, limits_.memory_cap});
  }

  void use_columns(const std::vector<bool>& used) override {
    check_readable(used, "List the columns to write, without it");
    chosen_ = true;
    needed_ = used_ = used;
    totals_.reset();
  }

  void start_pass(const ReadScope& scope) override {
    needed_ = scope.columns.empty() ? used_ : scope.columns;
    if (!begun_) fixed_cuts_ = needed_ != used_;
    sieve_ = scope.sieve;
    queue_.clear();
    input_.reset();
    fault_ = nullptr;
    if (scope.share) take_share(*scope.share);
    part_ = share_.begin.part;
    group_ = share_.begin.offset;
    rows_read_ = 0;
  }

  [[nodiscard]] std::vector<Cut> group_starts() const override {
    std::vector<Cut> starts;
    uint64_t rows = 0;
    for (uint32_t part = 0; part < parts_.size(); ++part) {
      const ParquetInput input(files_[part], pool_, limits_.memory_cap);
      const uint64_t rows_above = rows;
      try {
        for (size_t group = 0; group < input.index->groups(); ++group) {
          starts.push_back({.part = part, .offset = group, .line = rows - rows_above + 1, .rows_before = rows});
          rows += static_cast<uint64_t>(input.index->group(group)->num_rows());
        }
      } catch (const parquet::ParquetException& error) {
        throw damaged(input.name, error);
      }
    }
    starts.push_back({.part = kEndOfSource.part, .rows_before = rows});
    return starts;
  }

  bool next(Chunk& chunk) override {
    if (!std::exchange(chosen_, true)) {
      check_readable(std::vector<bool>(schema_.size(), true),
                     "A store or a merge keeps every column, so write the file without it");
    }
    for (size_t part = 0; !begun_ && part < parts_.size(); ++part) {
      alignments_[part].check(schema_.names, parts_.front(), parts_[part], leeway_);
    }
    if (!begun_) pool_.keep_to(totals().page_bytes);
    begun_ = true;
    open_groups();
    if (queue_.size() == 0) {
      if (fault_) std::rethrow_exception(fault_);
      pool_.ReleaseUnused();
      sieve_ = nullptr;
      return false;
    }
    ColumnSlices slices = queue_.pop();
    rows_read_ += slices.rows;
    chunk.part = slices.part;
    chunk.raw.clear();
    chunk.work = std::move(slices);
    return true;
  }

  void decode(Chunk& chunk) const override {
    const Alignment& alignment = alignments_[chunk.part];
    ColumnSet& columns = chunk.columns;
    auto slices = std::any_cast<ColumnSlices>(std::exchange(chunk.work, {}));
    chunk.start_decoding();
    chunk.lines = slices.rows;
    chunk.sieved = slices.sieved ? slices.rows : 0;
    std::move(slices).view(alignment.holds_rejects() ? alignment.width() : schema_.size(), columns);
    if (!alignment.holds_rejects() && !alignment.keeps_order()) add_partitions(chunk);
    columns.codings = schema_.codings;
    if (columns.bytes > limits_.row_bytes) refuse_long_rows(chunk);
    if (chunk.is_typed()) return;
    if (chunk.rows.text.capacity() > limits_.row_bytes) chunk.rows.text = Bytes();
    transpose_cells(columns, chunk.rows);
    columns = {};
    if (alignment.holds_rejects()) alignment.apply(chunk, parts_[chunk.part]);
  }

  void read_ahead() override { queue_.read_ahead(); }

  [[nodiscard]] std::optional<double> fraction_read() const override {
    return rows_ == 0 ? std::nullopt : std::optional(static_cast<double>(rows_read_) / static_cast<double>(rows_));
  }

 private:
  [[nodiscard]] Sizes sizes() const override {
    const Totals& all = totals();
    const size_t ahead = std::min<size_t>(page_limit(limits_.memory_cap) / kAheadShare, 2 * all.text_bytes);
    return {.text_bytes = all.text_bytes,
            .memory_bytes = all.page_bytes + ahead + all.fixed_bytes + list_bytes(parts_) +
                            static_cast<size_t>(std::ranges::count(used_, true)) * kCursorBytes +
                            footer_bytes_ * kFooterGrowth * std::min(parts_.size(), groups_open())};
  }

  /// What the used columns of all the parts take.
  struct Totals {
    uint64_t text_bytes = 0;
    size_t page_bytes = 0;
    size_t fixed_bytes = 0;  ///< What chunks that are cut at fixed rows may hold at worst.
  };

  void take_share(const Share& share) {
    if (begun_) return;
    share_ = share;
    rows_before_ = share.begin.rows_before;
    if (share.begin.offset != 0) parts_.at(share.begin.part).first_line = share.begin.line;
    totals_.reset();
  }

  [[nodiscard]] bool in_share(size_t part, size_t group) const {
    const auto place_of = [](const Cut& cut) { return std::pair<size_t, size_t>(cut.part, cut.offset); };
    return place_of(share_.begin) <= std::pair(part, group) && std::pair(part, group) < place_of(share_.end);
  }

  /// Each is a column whose dictionary has one cell.
  void add_partitions(Chunk& chunk) const {
    ColumnSet& columns = chunk.columns;
    for (size_t position = 0; position < schema_.size(); ++position) {
      const std::optional<std::string> text = alignments_[chunk.part].constant_of(position, parts_[chunk.part]);
      if (!text) continue;
      Arena padded;
      const auto cell = std::make_shared<ColumnBuffer>();
      print_cells({.form = Coding::Form::text}, std::array{padded.copy(*text)}, *cell);
      const auto codes = std::make_shared<std::vector<uint32_t>>(columns.rows);
      columns.views[position] = {.values = reinterpret_cast<const char*>(codes->data()), .dictionary = cell};
      columns.owners.push_back(codes);
      columns.bytes += columns.rows * cell->values.size();
    }
  }

  void refuse_long_rows(const Chunk& chunk) const {
    for (size_t row = 0; row < chunk.columns.rows; ++row) {
      size_t bytes = 0;
      for (const ColumnView& view : chunk.columns.views) bytes += view.from(row).value_bytes(1);
      if (bytes <= limits_.row_bytes) continue;
      throw DataError(fmt::format("{} has a row of more than {} bytes. Raise --memory to read longer ones.",
                                  describe(parts_[chunk.part]), limits_.row_bytes));
    }
  }

  [[nodiscard]] size_t groups_open() const { return 1 + (limits_.threads + 2) / 4; }

  /// `common` has the types that hold the values of every part so far.
  void examine(const SeekablePart& file, std::vector<std::optional<ColumnType>>& common) {
    const Part& part = file.part();
    const ParquetInput input(file, pool_, limits_.memory_cap);
    rows_ += static_cast<uint64_t>(input.footer->num_rows());
    footer_bytes_ = std::max<size_t>(footer_bytes_, input.index->largest_bytes());
    if (schema_.names.empty()) schema_.names = Alignment::columns_of(input.names, part);
    common.resize(schema_.size());
    const Leeway until_known{.null_missing = true, .named = std::vector<bool>()};
    const Alignment& alignment =
        alignments_.emplace_back(schema_.names, parts_.front(), input.names, part, until_known);
    for (size_t position = 0; position < schema_.size(); ++position) {
      const std::optional<uint32_t> found = alignment.field_of(position);
      if (!found) {
        mixed_.insert(position);
        continue;
      }
      const size_t field = *found;
      const std::optional<ColumnType>& stored = input.columns[field].type;
      const std::string column = fmt::format("column {} of {}", quote(schema_.names[position]), input.name);
      if (!stored) {
        refusals_.try_emplace(position, fmt::format("{} has a type that tenon cannot read, such as a decimal of more "
                                                    "than 38 digits or Polars' Int128",
                                                    column));
      } else if (const uint32_t units = stored->coding.type().units_per_second; units != 0) {
        duration_units_[position] = std::max(duration_units_[position], units);
      }
      if (alignments_.size() == 1 || (leeway_.null_missing && !common[position])) {
        common[position] = stored;
        continue;
      }
      if (!stored || !common[position]) continue;
      if (stored->coding != common[position]->coding) mixed_.insert(position);
      if (!widen(*common[position], *stored)) {
        disagreements_.try_emplace(position, fmt::format("{} has another type than in {}. Give it one in `types`.",
                                                         column, describe(parts_.front())));
      }
    }
  }

  void check_readable(const std::vector<bool>& used, std::string_view remedy) const {
    for (const auto& [position, reason] : refusals_) {
      if (used[position]) throw JobError(fmt::format("{}. {}.", reason, remedy));
    }
    for (const auto& [position, reason] : disagreements_) {
      if (used[position]) throw JobError(reason);
    }
  }

  [[nodiscard]] std::vector<UsedColumn> used_columns(size_t part, const std::vector<bool>& chosen) const {
    std::vector<UsedColumn> columns;
    for (uint32_t position = 0; position < chosen.size(); ++position) {
      const std::optional<uint32_t> field = alignments_[part].field_of(position);
      if (chosen[position] && field) columns.push_back({position, *field});
    }
    return columns;
  }

  /// A file of rejects is read whole and in its own order, as its alignment needs.
  [[nodiscard]] std::vector<UsedColumn> columns_to_read(const ParquetInput& input, size_t part,
                                                        const std::vector<bool>& chosen) const {
    if (!alignments_[part].holds_rejects()) return used_columns(part, chosen);
    std::vector<UsedColumn> columns;
    for (uint32_t field = 0; field < input.columns.size(); ++field) {
      if (input.columns[field].type) columns.push_back({field, field});
    }
    return columns;
  }

  [[nodiscard]] bool may_fix_cuts(const GroupSize& size) const {
    return size.bounded && size.array_bytes <= page_limit(limits_.memory_cap) / kFixedShare;
  }

  /// Reads the footers again, since only the used columns count, and keeping them all would take too much.
  [[nodiscard]] const Totals& totals() const {
    if (totals_) return *totals_;
    Totals all;
    uint64_t largest = footer_bytes_;
    for (size_t part = 0; part < parts_.size(); ++part) {
      const ParquetInput input(files_[part], pool_, limits_.memory_cap);
      const std::vector<UsedColumn> columns = columns_to_read(input, part, used_);
      try {
        for (size_t group = 0; group < input.index->groups(); ++group) {
          if (!in_share(part, group)) continue;
          const GroupSize size = measure_group(input, *input.index->group(group), columns);
          all.text_bytes += size.text_bytes;
          if (may_fix_cuts(size)) all.fixed_bytes = std::max<size_t>(all.fixed_bytes, 2 * size.array_bytes);
          largest = std::max(largest, size.bounded ? size.page_bytes : limits_.memory_cap);
        }
      } catch (const parquet::ParquetException& error) {
        throw damaged(input.name, error);
      }
    }
    all.page_bytes = std::min<uint64_t>(largest * groups_open() + kMiB, page_limit(limits_.memory_cap));
    pool_.ReleaseUnused();
    return totals_.emplace(all);
  }

  [[nodiscard]] std::shared_ptr<const ParquetInput> open_part() const {
    auto input = std::make_shared<ParquetInput>(files_[part_], pool_, limits_.memory_cap);
    for (ParquetInput::Column& column : input->columns) {
      if (column.type) column.type->as_cells = true;
    }
    for (const UsedColumn& used : used_columns(part_, used_)) {
      ColumnType& type = *input->columns[used.field].type;
      type.as_cells = schema_.codings.empty() || schema_.codings[used.position].form == Coding::Form::cell;
      if (const uint32_t units = type.coding.type().units_per_second; units != 0) {
        type.added_zeros = decimal::count_digits(duration_units_.at(used.position) / units) - 1;
      }
    }
    return input;
  }

  /// Fills the queue as far as memory allows. A fault waits until the groups before it have been read.
  void open_groups() {
    try {
      while (!fault_ && part_ < parts_.size() && in_share(part_, group_) && queue_.size() < groups_open()) {
        if (!input_) input_ = open_part();
        if (group_ == input_->index->groups()) {
          input_.reset();
          ++part_;
          group_ = 0;
        } else if (!open_group()) {
          return;
        }
      }
    } catch (const parquet::ParquetException& error) {
      fault_ = std::make_exception_ptr(damaged(describe(parts_[part_]), error));
    }
  }

  [[nodiscard]] bool is_sieved(const parquet::RowGroupMetaData& group) const {
    const Alignment& alignment = alignments_[part_];
    return sieve_ && !alignment.holds_rejects() && sieve_([&](size_t position) -> std::optional<ColumnRange> {
             if (const auto field = alignment.field_of(position)) return find_range(input_->columns[*field], group);
             const std::optional<std::string> partition = alignment.constant_of(position, parts_[part_]);
             return ColumnRange{partition, partition, !partition};
           });
  }

  bool open_group() {
    std::vector<UsedColumn> columns = columns_to_read(*input_, part_, used_);
    OpenGroup group{input_, input_->index->group(group_), part_, group_};
    if (const int64_t rows = group.footer->num_rows(); rows > 0 && is_sieved(*group.footer)) {
      group.sieved = true;
      queue_.push(std::move(group),
                  {.size = {.rows = static_cast<uint64_t>(rows)}, .chunk_rows = static_cast<uint64_t>(rows)}, {});
      ++group_;
      return true;
    }
    if (queue_.size() > 0) {
      const uint64_t bytes = queue_.page_bytes() + measure_group(*input_, *group.footer, columns).page_bytes;
      if (bytes > totals().page_bytes) return false;
    }
    const size_t grown = limits_.chunk_bytes * std::min(schema_.size() / kColumnsPerChunk, kMostChunkGrowth);
    const size_t chunk_bytes = std::max(limits_.chunk_bytes, std::min(grown, limits_.row_bytes / 4));
    GroupPlan plan = plan_group(*input_, *group.footer, columns, std::max(schema_.size(), columns.size()), chunk_bytes);
    if (fixed_cuts_ && may_fix_cuts(plan.size)) {
      columns = columns_to_read(*input_, part_, needed_);
      plan.column_bytes.assign(columns.size(), limits_.memory_cap);
    }
    if (plan.size.rows > 0) queue_.push(std::move(group), plan, columns);
    ++group_;
    return true;
  }

  ReadLimits limits_;
  std::vector<SeekablePart> files_;
  std::vector<Alignment> alignments_;
  std::optional<ParquetFiles> shown_;
  std::map<size_t, std::string> refusals_;       ///< Why a column cannot be used, by its position.
  std::map<size_t, std::string> disagreements_;  ///< The same, where `types` would mend it.
  std::map<size_t, uint32_t> duration_units_;    ///< By position, the most units to a second that any part counts in.
  std::set<size_t> mixed_;  ///< The columns whose codings differ between parts, or that some file lacks.
  uint64_t rows_ = 0;
  size_t footer_bytes_ = 0;

  Share share_;
  std::vector<bool> used_;
  std::vector<bool> needed_;
  Sieve sieve_;
  mutable std::optional<Totals> totals_;
  bool chosen_ = false;  ///< Until `use_columns`, every column counts as used.
  bool begun_ = false;
  bool fixed_cuts_ = false;

  mutable PagePool pool_;
  GroupQueue queue_;
  std::shared_ptr<const ParquetInput> input_;  ///< With the next two, the next group to open.
  uint32_t part_ = 0;
  size_t group_ = 0;
  std::exception_ptr fault_;  ///< What follows the last open group.
  uint64_t rows_read_ = 0;
};

}  // namespace

std::unique_ptr<Reader> open_parquet_reader(const SourceSpec& source, std::vector<Part> parts,
                                            const ReadLimits& limits) {
  return std::make_unique<ParquetReader>(source, std::move(parts), limits);
}

}  // namespace tenon
