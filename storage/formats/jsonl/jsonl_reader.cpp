#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <utility>

#include "storage/formats/jsonl/fields.hpp"
#include "storage/formats/jsonl/jsonl.hpp"
#include "storage/formats/jsonl/line_cutter.hpp"
#include "storage/source/alignment.hpp"
#include "storage/source/parts.hpp"

namespace tenon {
namespace {

// The text whose fields are the columns. Fixed, so that they do not depend on the memory cap.
constexpr size_t kFieldSampleBytes = kMiB;
// The parser's index of a line may be four times its size, so a line gets this share of what a delimited row may take.
constexpr size_t kLineShare = 2;
constexpr size_t kMaxLineBytes = 512 * kMiB;  // positions have 32 bits, and quoting can double a line
// Every row gets every column, however short its line is. A chunk's cells may take this many times its usual text.
constexpr size_t kMostCellGrowth = 8;

class JsonlReader final : public Reader {
 public:
  JsonlReader(const SourceSpec& source, std::vector<Part> parts, const ReadLimits& limits)
      : encoding_(source.dialect.encoding),
        memory_cap_(limits.memory_cap),
        line_bytes_(std::clamp<size_t>(limits.row_bytes / kLineShare, 1, kMaxLineBytes)),
        chunk_bytes_(std::clamp<size_t>(limits.chunk_bytes, 1, line_bytes_)),
        alignments_(parts.size()) {
    format_ = Format::jsonl;
    parts_ = std::move(parts);
    size_t decompression = 0;
    stamps_.reserve(parts_.size());
    for (const Part& part : parts_) {
      const FileStamp& stamp = stamps_.emplace_back(stamp_of_part(part));
      file_bytes_ = file_bytes_ && stamp.regular ? std::optional(*file_bytes_ + stamp.size) : std::nullopt;
      decompression = std::max(decompression, decompression_bytes(format_of(part.name).compression, memory_cap_));
    }
    sizes_ = {.text_bytes = decompression == 0 ? file_bytes_ : std::nullopt,
              .memory_bytes = kFieldSampleBytes + line_bytes_ + decompression};
    can_rewind_ = sizes_.text_bytes.has_value();

    const std::vector<JsonField> fields = sample_fields(source);
    decoder_ = std::make_unique<JsonDecoder>(fields, source.dialect);
    schema_.names = Alignment::columns_of(decoder_->names(), parts_.front());
    leeway_.null_missing = source.null_missing_columns;
    for (size_t part = 1; leeway_.null_missing && part < parts_.size(); ++part) {
      Alignment::unite(schema_.names, {}, parts_[part]);
    }
    schema_.types.assign(schema_.size(), Type{.declared = false});
    for (size_t column = 0; column < fields.size(); ++column) schema_.types[column].bare_in_json = fields[column].bare;
    apply_types(source, schema_);
    part_ = 0;
    align_part();
    JsonlReader::start_pass({});
  }

  void use_columns(const std::vector<bool>& used) override {
    if (!alignments_.front()->holds_rejects()) decoder_->use_columns(used);
  }

  void start_pass(const ReadScope& /*scope*/) override {
    decoder_->ignore_unknown_fields(leeway_.named.has_value());
    part_ = 0;
    if (!stamps_.front().regular) return;  // a pipe is read once, and stays open from its sample on
    cutter_.reset();
    bytes_read_ = 0;
  }

  bool next(Chunk& chunk) override {
    for (; part_ < parts_.size(); ++part_, cutter_.reset()) {
      chunk.part = part_;
      if (!cutter_) open_part();
      if (alignments_[part_] == nullptr) align_part();
      // The values of a part's partitions are no longer than its name.
      const size_t added_bytes = alignments_[part_]->keeps_order() ? 0 : parts_[part_].name.size();
      const size_t least_row_bytes = schema_.size() * (1 + sizeof(uint32_t)) + added_bytes + sizeof(Chunk::Origin);
      const size_t most_lines = std::max<size_t>(kMostCellGrowth * chunk_bytes_ / least_row_bytes, 1);
      if (cutter_->next(chunk.raw, chunk_bytes_, most_lines)) return true;
    }
    return false;
  }

  void decode(Chunk& chunk) const override {
    decoder_->decode(chunk);
    alignments_[chunk.part]->apply(chunk, parts_[chunk.part]);
  }

  [[nodiscard]] std::optional<double> fraction_read() const override {
    if (!file_bytes_ || *file_bytes_ == 0) return std::nullopt;
    return std::min(1.0, static_cast<double>(bytes_read_) / static_cast<double>(*file_bytes_));
  }

 private:
  void open_part() {
    const Part& part = parts_[part_];
    auto bytes = open_bytes(part, stamps_[part_], bytes_read_, memory_cap_);
    cutter_.emplace(open_text(std::move(bytes), describe(part), encoding_).text, line_bytes_);
  }

  /// Reads on through small files, or with `missing_columns` the start of each, but never into a pipe or out of one.
  std::vector<JsonField> sample_fields(const SourceSpec& source) {
    FieldSampler sampler(source.dialect.names);
    Bytes lines;
    for (size_t left = kFieldSampleBytes;;) {
      open_part();
      try {
        cutter_->next(lines, left);
      } catch (const EndlessRow& row) {
        throw DataError(fmt::format("{} line 1: {}", describe(parts_[part_]), row.what()));
      }
      sampler.add(lines.view(), describe(parts_[part_]));
      if (!stamps_[part_].regular) {
        cutter_->put_back(lines.view());
        break;
      }
      if (!source.null_missing_columns) {
        if (bytes_read_ < stamps_[part_].size || lines.size() >= left) break;
        left -= lines.size();
      }
      bytes_read_ = 0;
      ++part_;
      if (part_ == parts_.size() || !stamps_[part_].regular) break;
    }
    return sampler.finish(describe(parts_.front()));
  }

  void align_part() {
    Alignment found(schema_.names, parts_.front(), decoder_->names(), parts_[part_], leeway_);
    const auto same = std::ranges::find(kept_, found);
    alignments_[part_] = same != kept_.end() ? &*same : &kept_.emplace_front(std::move(found));
  }

  std::string encoding_;
  size_t memory_cap_;
  size_t line_bytes_;
  size_t chunk_bytes_;
  std::vector<FileStamp> stamps_;
  std::optional<uint64_t> file_bytes_ = 0;  ///< Absent if any part is a pipe.
  std::unique_ptr<JsonDecoder> decoder_;
  std::vector<const Alignment*> alignments_;  ///< Each is set once, before any thread can decode its part.
  std::list<Alignment> kept_;                 ///< What they point to. They differ only in the order of partitions.

  uint32_t part_ = 0;
  uint64_t bytes_read_ = 0;
  std::optional<LineCutter> cutter_;
};

}  // namespace

std::unique_ptr<Reader> open_jsonl_reader(const SourceSpec& source, std::vector<Part> parts, const ReadLimits& limits) {
  return std::make_unique<JsonlReader>(source, std::move(parts), limits);
}

}  // namespace tenon
