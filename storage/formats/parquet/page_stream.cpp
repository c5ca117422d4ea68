#include "storage/formats/parquet/page_stream.hpp"

#include <arrow/util/compression.h>
#include <isa-l/crc.h>
#include <parquet/exception.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "core/base/codec.hpp"
#include "storage/formats/parquet/snappy.hpp"

namespace tenon {
namespace {

using PageType = PageHeader::Type;
using parquet::ParquetException;

constexpr size_t kUsualHeaderBytes = 256;  // more only where statistics hold long values
constexpr size_t kWindowSlack = 4 * kKiB;  // spares a window from growing for each value that lies across two blocks
constexpr uint64_t kOldWriterSlack = 100;  // parquet-mr before 1.2.9 left the dictionary's header out of a chunk's size
constexpr size_t kMostCopiedBytes = kMiB;  // a page that is copied is held whole up to this size

using Piece = std::array<char, kMostPackedBlockBytes + kPadding>;

uint32_t checksum_of(std::string_view bytes, uint32_t so_far) {
  return crc32_gzip_refl(so_far, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

uint64_t start_of(const parquet::ColumnChunkMetaData& chunk) {
  const int64_t dictionary = chunk.has_dictionary_page() ? chunk.dictionary_page_offset() : 0;
  const int64_t start = dictionary > 0 ? std::min(dictionary, chunk.data_page_offset()) : chunk.data_page_offset();
  if (start < 0 || chunk.total_compressed_size() < 0) throw ParquetException("a column has a negative place or size");
  return static_cast<uint64_t>(start);
}

}  // namespace

PageStream::PageStream(const ParquetInput& input, const parquet::ColumnChunkMetaData& chunk)
    : input_(input),
      codec_(chunk.compression()),
      always_packed_(
          input.footer->writer_version().VersionLt(parquet::ApplicationVersion::PARQUET_CPP_10353_FIXED_VERSION())),
      chunk_end_(start_of(chunk) + static_cast<uint64_t>(chunk.total_compressed_size())),
      page_end_(start_of(chunk)),
      window_(input.pool) {
  if (chunk.crypto_metadata()) throw ParquetException("it is encrypted");
  if (input.footer->writer_version().VersionLt(parquet::ApplicationVersion::PARQUET_816_FIXED_VERSION())) {
    chunk_end_ += kOldWriterSlack;
  }
  chunk_end_ = std::min(chunk_end_, input.size());
}

const PageHeader& PageStream::next_page() {
  do {
    read_header();
  } while (header_.type == PageType::index || header_.type == PageType::unknown);
  if (header_.checksum && read_pieces({}) != header_.checksum) throw ParquetException("a page fails its checksum");
  const size_t levels = header_.repetition_bytes + header_.definition_bytes;
  next_ = body_ += levels;
  plain_bytes_ = header_.plain_bytes - levels;
  made_ = window_begin_ = window_end_ = 0;
  return header_;
}

void PageStream::read_header() {
  if (page_end_ >= chunk_end_) throw ParquetException("it has fewer values than its row group has rows");
  const uint64_t room = chunk_end_ - page_end_;
  std::optional<PageHeader> header;
  for (uint64_t size = kUsualHeaderBytes; !header; size *= 4) {
    const size_t count = std::min(size, room);
    input_.read(page_end_, {window_.hold(count), count});
    try {
      header = read_page_header({window_.data(), count});
    } catch (const Thrift::Damaged& error) {
      throw ParquetException(error.what());
    }
    if (header ? header->bytes + header->packed_bytes > room : count == room) {
      throw ParquetException("a page runs past the end of its column");
    }
  }
  header_ = *header;
  body_ = page_end_ + header_.bytes;
  page_end_ = body_ + header_.packed_bytes;
}

uint32_t PageStream::read_pieces(const std::function<void(std::string_view)>& visit) const {
  Piece piece;
  uint32_t checksum = 0;
  for (uint64_t at = page_end_ - header_.packed_bytes; at < page_end_; at += piece.size()) {
    const size_t count = std::min<uint64_t>(piece.size(), page_end_ - at);
    input_.read(at, {piece.data(), count});
    checksum = checksum_of({piece.data(), count}, checksum);
    if (visit) visit({piece.data(), count});
  }
  return checksum;
}

// The checksum comes before what it covers, so only a page that is held whole need not be read twice.
size_t PageStream::copy_page(const std::function<void(std::string_view)>& put) {
  const size_t size = header_.packed_bytes;
  const std::string header(window_.data(), header_.bytes);
  const bool whole = size <= kMostCopiedBytes && !header_.checksum;
  if (whole) input_.read(page_end_ - size, {window_.hold(size), size});
  const uint32_t checksum = whole              ? checksum_of({window_.data(), size}, 0)
                            : header_.checksum ? *header_.checksum
                                               : read_pieces({});
  const std::string head = with_checksum(header, checksum);
  put(head);
  if (whole) {
    put({window_.data(), size});
  } else if (read_pieces(put) != checksum) {
    throw ParquetException("a page fails its checksum");
  }
  return head.size() + size;
}

std::string_view PageStream::read_levels(bool of_repetition, int most, PageBuffer& levels) {
  size_t size = of_repetition ? header_.repetition_bytes : header_.definition_bytes;
  if (header_.type == PageType::second_data) {
    input_.read(body_ - size - (of_repetition ? header_.definition_bytes : 0), {levels.hold(size), size});
    return {levels.data(), size};
  }
  if ((of_repetition ? header_.repetition_encoding : header_.level_encoding) == PageHeader::Encoding::rle) {
    const char* length = peek(sizeof(uint32_t)).data();
    size = sizeof(uint32_t) + get_fixed<uint32_t>(length);
  } else {
    size = (header_.values * std::bit_width(static_cast<unsigned>(most)) + 7) / 8;
  }
  const std::string_view bytes = peek(size);
  bytes.copy(levels.hold(size), size);
  skip(size);
  return {levels.data(), size};
}

void PageStream::widen(size_t least) {
  if (least > left()) throw ParquetException("a page has fewer values than it promises");
  const size_t unread = window_end_ - window_begin_;
  std::memmove(window_.data(), window_.data() + window_begin_, unread);
  window_begin_ = 0;
  window_end_ = unread;
  window_.hold(std::min(std::max(least, kWindowSlack) + kSnappyBlockBytes, left()), unread);
  while (window_end_ - window_begin_ < least) {
    if (!add_block()) unpack_whole();
  }
}

/// Returns false for a page that cannot be read a block at a time.
bool PageStream::add_block() {
  const size_t size = std::min(kSnappyBlockBytes, plain_bytes_ - made_);
  if (codec_ == parquet::Compression::UNCOMPRESSED || !(header_.is_packed || always_packed_)) {
    if (page_end_ - body_ < plain_bytes_) throw ParquetException("a page is shorter than its header says");
    input_.read(body_ + made_, {window_.data() + window_end_, size});
  } else if (codec_ != parquet::Compression::SNAPPY || !add_snappy_block(size)) {
    return false;
  }
  window_end_ += size;
  made_ += size;
  return true;
}

/// Nothing says where a block ends, so it first reads a little more than the last one took.
bool PageStream::add_snappy_block(size_t size) {
  std::array<char, kMaxVarintBytes> varint{};
  const std::string_view preamble(varint.data(), made_ == 0 ? put_varint(varint.data(), plain_bytes_) : varint.data());
  Piece piece;
  for (const size_t most : {likely_block_bytes_, kMostPackedBlockBytes}) {
    const std::string_view packed(piece.data(), std::min<uint64_t>(most, page_end_ - next_));
    if (packed.empty()) continue;
    input_.read(next_, {piece.data(), packed.size()});
    if (!packed.starts_with(preamble)) return false;
    const size_t used = unpack_snappy_block(packed.substr(preamble.size()), window_.data() + window_end_, size);
    if (used == 0) continue;
    next_ += preamble.size() + used;
    if (size == kSnappyBlockBytes) likely_block_bytes_ = std::min(used + used / 16 + kKiB, kMostPackedBlockBytes);
    return made_ + size < plain_bytes_ || next_ == page_end_;
  }
  return false;
}

void PageStream::unpack_whole() {
  window_begin_ = plain_bytes_ - left();
  made_ = window_end_ = plain_bytes_;
  const size_t size = page_end_ - body_;
  PageBuffer packed(input_.pool);
  input_.read(body_, {packed.hold(size), size});
  PARQUET_ASSIGN_OR_THROW(
      const int64_t made,
      parquet::GetCodec(codec_)->Decompress(static_cast<int64_t>(size), reinterpret_cast<const uint8_t*>(packed.data()),
                                            static_cast<int64_t>(plain_bytes_),
                                            reinterpret_cast<uint8_t*>(window_.hold(plain_bytes_))));
  if (static_cast<size_t>(made) != plain_bytes_) throw ParquetException("a page is shorter than its header says");
}

}  // namespace tenon
