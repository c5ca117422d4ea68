#pragma once

#include <parquet/metadata.h>

#include <cstdint>
#include <functional>
#include <string_view>

#include "storage/formats/parquet/input.hpp"
#include "storage/formats/parquet/page_header.hpp"
#include "storage/formats/parquet/page_pool.hpp"

namespace tenon {

/// The pages of one column of a row group, in order, each as a stream of plain bytes.
///
/// A page in Snappy, or with no codec, is unpacked only as far as it has been asked for, so its size does not matter.
/// Any other is held whole. Every call throws ParquetException for damage.
class PageStream {
 public:
  /// `input` must outlive it.
  PageStream(const ParquetInput& input, const parquet::ColumnChunkMetaData& chunk);

  /// Moves to the next dictionary or data page, and verifies its checksum if it has one.
  const PageHeader& next_page();

  /// Instead of reading the page: hands it to `put` as the file has it, but with a checksum. Returns its size.
  size_t copy_page(const std::function<void(std::string_view)>& put);

  /// Puts the page's repetition or definition levels in `levels`, as its version encodes them. Those that it has must
  /// be read in that order, before `peek`. `most` is the highest that they can be.
  std::string_view read_levels(bool of_repetition, int most, PageBuffer& levels);

  /// At least `least` of the bytes that are next in the page, padded. They last until the next call of this.
  [[nodiscard]] std::string_view peek(size_t least) {
    if (window_end_ - window_begin_ < least) widen(least);
    return {window_.data() + window_begin_, window_end_ - window_begin_};
  }
  void skip(size_t count) { window_begin_ += count; }
  /// The bytes of the page that have not been skipped.
  [[nodiscard]] size_t left() const { return plain_bytes_ - made_ + window_end_ - window_begin_; }

 private:
  void read_header();
  /// Calls `visit` with each piece of the page after its header, and returns their checksum.
  uint32_t read_pieces(const std::function<void(std::string_view)>& visit) const;
  void widen(size_t least);
  [[nodiscard]] bool add_block();
  [[nodiscard]] bool add_snappy_block(size_t size);
  void unpack_whole();

  const ParquetInput& input_;
  parquet::Compression::type codec_;
  bool always_packed_;  ///< Arrow before 3.0 compressed pages of the second version, and said that it had not.
  uint64_t chunk_end_;

  PageHeader header_;
  uint64_t body_ = 0;  ///< In the file, as are the next two.
  uint64_t next_ = 0;
  uint64_t page_end_;
  size_t plain_bytes_ = 0;
  size_t made_ = 0;
  size_t likely_block_bytes_ = 0;

  PageBuffer window_;
  size_t window_begin_ = 0;
  size_t window_end_ = 0;
};

}  // namespace tenon
