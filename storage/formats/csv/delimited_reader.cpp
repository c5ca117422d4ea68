#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <utility>

#include "storage/file/file.hpp"
#include "storage/formats/csv/csv.hpp"
#include "storage/formats/csv/cutter.hpp"
#include "storage/formats/csv/footer.hpp"
#include "storage/formats/csv/layout.hpp"
#include "storage/source/hive.hpp"
#include "storage/source/parts.hpp"
#include "storage/source/reader.hpp"
#include "storage/source/stream.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

constexpr size_t kLookaheadBytes = 192 * kKiB;  // the header's sample, and the blocks of a change of encoding
constexpr size_t kLayoutShare = 64;  // of the cap, for the headers of later parts that are unlike any before them

size_t bytes_of(const Layout& layout) {
  size_t bytes = sizeof layout + layout.names.size() * 5 * sizeof(uint32_t);  // with its alignment
  for (const std::string& name : layout.names) bytes += 2 * sizeof(std::string) + name.size();
  return bytes;
}

class DelimitedReader final : public Reader {
 public:
  DelimitedReader(const SourceSpec& source, std::vector<Part> parts, const ReadLimits& limits)
      : dialect_(source.dialect), limits_(limits), layouts_(parts.size()) {
    parts_ = std::move(parts);
    stamps_.reserve(parts_.size());
    for (const Part& part : parts_) examine(part);
    leeway_.null_missing = source.null_missing_columns;
    open_first_part();
    schema_.types.assign(schema_.size(), Type{.declared = false});
    apply_types(source, schema_);
    if (parts_.size() == 1 && layouts_.front()->alignment.keeps_order()) layout_ = layouts_.front();
    if (decompression_bytes_ == 0) sizes_.text_bytes = file_bytes_;
    sizes_.memory_bytes = kLookaheadBytes + (dialect_.footer != 0 ? 2 * kMostFooterBytes : 0) + decompression_bytes_ +
                          most_layout_bytes();
    can_rewind_ = sizes_.text_bytes && layouts_[first_]->encoding.empty();
    DelimitedReader::start_pass({});
  }

  void start_pass(const ReadScope& scope) override {
    may_guess_ = scope.may_guess;
    if (scope.share) take_share(*scope.share);
    if (!stamps_[first_].regular) return;  // a pipe is read once, and stays open from its header on
    close_part();
    part_ = std::max(share_.begin.part, first_);
    bytes_read_ = 0;
  }

  bool next(Chunk& chunk) override {
    chunk.end_offset = 0;
    for (; part_ < parts_.size() && part_ <= share_.end.part; ++part_) {
      if (!cutter_ && !file_cutter_) {
        std::optional<Opened> opened = read_start(part_);
        if (!opened) continue;
        begin_rows(std::move(*opened));
      }
      chunk.part = part_;
      if (cutter_ ? cutter_->next(chunk.raw) : next_of_plain_file(chunk)) return true;
      if (file_cutter_ && file_cutter_->guessing()) break;
      close_part();
    }
    return false;
  }

  void decode(Chunk& chunk) const override {
    if (FileCutter::is_guess(chunk) && !file_cutter_->read(chunk)) return;
    const Layout& layout = *layouts_[chunk.part];
    decode_delimited(layout, chunk);
    layout.alignment.apply(chunk, parts_[chunk.part]);
  }

  [[nodiscard]] bool confirm(const Chunk& chunk) override {
    return !FileCutter::is_guess(chunk) || file_cutter_->confirm(chunk);
  }
  [[nodiscard]] bool resume() override {
    if (!file_cutter_ || !file_cutter_->guessing()) return false;
    file_cutter_->resume();
    return true;
  }

  [[nodiscard]] std::optional<double> fraction_read() const override {
    if (!file_bytes_ || *file_bytes_ == 0) return std::nullopt;
    return std::min(1.0, static_cast<double>(bytes_read_) / static_cast<double>(*file_bytes_));
  }

 private:
  /// A part whose header has been read.
  struct Opened {
    TextStream input;
    Layout layout;
  };

  void take_share(const Share& share) {
    share_ = share;
    shared_ = true;
    file_bytes_ = 0;
    for (uint32_t part = share.begin.part; part < parts_.size() && part <= share.end.part; ++part) {
      const uint64_t end = part == share.end.part ? share.end.offset : stamps_[part].size;
      *file_bytes_ += end - std::min(end, bytes_skipped(part));
    }
    sizes_.text_bytes = file_bytes_;
    rows_before_ = share.begin.rows_before;
  }

  void examine(const Part& part) {
    const FileStamp& stamp = stamps_.emplace_back(stamp_of_part(part));
    file_bytes_ = file_bytes_ && stamp.regular ? std::optional(*file_bytes_ + stamp.size) : std::nullopt;
    decompression_bytes_ =
        std::max(decompression_bytes_, decompression_bytes(format_of(part.name).compression, limits_.memory_cap));
  }

  [[nodiscard]] uint64_t bytes_skipped(uint32_t part) const {
    return part == share_.begin.part ? share_.begin.offset : 0;
  }

  [[nodiscard]] FileCutter::Span span_of(uint32_t part) const {
    const uint64_t begin = std::max(bytes_skipped(part), layouts_[part]->rows_offset);
    uint64_t end = part == share_.end.part ? share_.end.offset : UINT64_MAX;
    if (dialect_.footer != 0) {
      const File file = File::open(parts_[part].path());
      end = std::min(end, footer_offset(file, stamps_[part].size, dialect_.footer, describe(parts_[part])));
    }
    return {begin, std::max(begin, end)};
  }

  /// Gives nothing for an empty part, unless it is the last and all before it were empty too.
  [[nodiscard]] std::optional<Opened> read_start(uint32_t index) {
    const Part& part = parts_[index];
    const std::string name = describe(part);
    bytes_before_part_ = bytes_read_;
    TextStream input =
        open_text(open_bytes(part, stamps_[index], bytes_read_, limits_.memory_cap), name, dialect_.encoding);
    try {
      Layout layout = read_header(input, name, dialect_, limits_.row_bytes);
      return Opened{std::move(input), std::move(layout)};
    } catch (const EmptyFile&) {
      if (index == first_ && index + 1 == parts_.size()) throw;
      return std::nullopt;
    }
  }

  /// Finds the source's columns.
  void open_first_part() {
    std::optional<Opened> first = read_start(first_);
    while (!first) first = read_start(++first_);
    schema_.names = Alignment::columns_of(first->layout.names, parts_[first_]);
    if (stamps_[first_].regular) first->input.text = Lookahead(nullptr);  // each pass opens it again
    for (uint32_t index = first_ + 1; leeway_.null_missing && index < parts_.size(); ++index) {
      const std::optional<Opened> later = stamps_[index].regular ? read_start(index) : std::nullopt;
      if (later) Alignment::unite(schema_.names, later->layout.names, parts_[index]);
      if (schema_.size() <= kMaxColumns) continue;
      throw DataError(
          fmt::format("with {}, the files have more than {} different columns. Check that each has a header.",
                      describe(parts_[index]), kMaxColumns));
    }
    part_ = first_;
    begin_rows(std::move(*first));
  }

  /// A glob may have a great many files with a title, and a few make the point.
  void note_title(std::string title) {
    constexpr size_t kMostTitles = 3;
    if (title.empty() || ++titles_ > kMostTitles) return;
    warnings_.push_back(titles_ < kMostTitles ? std::move(title) : title + ". Titles in later files go unmentioned");
  }

  void begin_rows(Opened opened) {
    const Part& part = parts_[part_];
    const Compression compression = format_of(part.name).compression;
    if (layouts_[part_] == nullptr) {
      Layout& found = opened.layout;
      found.alignment = Alignment(schema_.names, parts_[first_], found.names, part, leeway_);
      note_title(std::exchange(found.title, {}));
      if (parts_.size() > 1) found.preamble.reset();
      layouts_[part_] = &keep(std::move(found));
    }
    const Layout& layout = *layouts_[part_];
    parts_[part_].first_line = bytes_skipped(part_) != 0 ? share_.begin.line : layout.first_line;
    const ReadLimits limits = limits_for(part, layout);
    if (stamps_[part_].regular && compression == Compression::none && layout.encoding.empty()) {
      file_cutter_.emplace(part, stamps_[part_], layout, limits, span_of(part_), may_guess_);
    } else if (shared_) {
      throw JobError(fmt::format("{} cannot be cut into shards, because its `encoding` is {}. Convert it to UTF-8.",
                                 describe(part), layout.encoding));
    } else {
      cutter_.emplace(std::move(opened.input.text), layout, limits);
    }
  }

  /// Every row gets its partitions and the columns that its file lacks, so rows that may be far shorter than those come
  /// in smaller chunks.
  [[nodiscard]] ReadLimits limits_for(const Part& part, const Layout& layout) const {
    constexpr size_t kMostGrowth = 4;
    const size_t least_row_bytes = layout.width + 1;
    size_t added_bytes = (std::max(schema_.size(), layout.width) - layout.width) * (1 + sizeof(uint32_t));
    for (const Partition& partition : partitions_of(part)) {
      added_bytes += partition.value.value_or("").size() + 1 + sizeof(uint32_t);
    }
    ReadLimits limits = limits_;
    limits.chunk_bytes /= 1 + added_bytes / (kMostGrowth * least_row_bytes);
    return limits;
  }

  [[nodiscard]] size_t most_layout_bytes() const { return parts_.size() == 1 ? 0 : limits_.memory_cap / kLayoutShare; }

  const Layout& keep(Layout layout) {
    if (const auto same = std::ranges::find(kept_, layout); same != kept_.end()) return *same;
    layout_bytes_ += kept_.empty() ? 0 : bytes_of(layout);
    if (layout_bytes_ > most_layout_bytes()) {
      throw SystemError(
          fmt::format("the memory cap of {}MiB is too small for {} different headers, as at {}; "
                      "raise --memory",
                      limits_.memory_cap / kMiB, kept_.size() + 1, describe(parts_[part_])));
    }
    return kept_.emplace_front(std::move(layout));
  }

  bool next_of_plain_file(Chunk& chunk) {
    const bool more = file_cutter_->next(chunk);
    bytes_read_ = bytes_before_part_ + file_cutter_->offset() - bytes_skipped(part_);
    return more;
  }

  void close_part() {
    cutter_.reset();
    file_cutter_.reset();
  }

  Dialect dialect_;
  ReadLimits limits_;
  std::vector<FileStamp> stamps_;
  std::vector<const Layout*> layouts_;  ///< Each is set once, before any thread can decode its part.
  std::list<Layout> kept_;              ///< What they point to. Parts that are alike share one.
  size_t layout_bytes_ = 0;
  std::optional<uint64_t> file_bytes_ = 0;  ///< Absent if any part is a pipe.
  size_t decompression_bytes_ = 0;
  Share share_;
  bool shared_ = false;
  bool may_guess_ = false;

  uint32_t first_ = 0;  ///< The first part that is not empty.
  size_t titles_ = 0;
  uint32_t part_ = 0;
  uint64_t bytes_read_ = 0;
  uint64_t bytes_before_part_ = 0;
  // One of these reads `part_`, once it is open. While any guess is in flight, that part stays open.
  std::optional<Cutter> cutter_;
  std::optional<FileCutter> file_cutter_;
};

}  // namespace

std::unique_ptr<Reader> open_delimited_reader(const SourceSpec& source, std::vector<Part> parts,
                                              const ReadLimits& limits) {
  return std::make_unique<DelimitedReader>(source, std::move(parts), limits);
}

}  // namespace tenon
