#include "storage/formats/parquet/page_spool.hpp"

#include <arrow/util/compression.h>
#include <isa-l/crc.h>
#include <parquet/exception.h>

#include <algorithm>
#include <array>

#include "storage/formats/parquet/snappy.hpp"

namespace tenon {
namespace {

// Compressing costs more than all the rest of writing, and saves little of codes or of random values. So Snappy is used
// on a large page only if a sample of it shrinks by a fifth.
constexpr size_t kSampleBytes = kKiB;
constexpr size_t kSampledPageBytes = 8 * kSampleBytes;
constexpr size_t kMostPackedSampleBytes = kSampleBytes * 4 / 5;

}  // namespace

std::string_view PageSpool::compress(std::string_view body, Bytes& packed) const {
  if (codec_ == parquet::Compression::UNCOMPRESSED) return body;
  const auto codec = parquet::GetCodec(codec_);
  const auto pack = [&](std::string_view bytes) {
    const auto* const in = reinterpret_cast<const uint8_t*>(bytes.data());
    const int64_t most = codec->MaxCompressedLen(std::ssize(bytes), in);
    packed.resize(static_cast<size_t>(most));
    const auto size = codec->Compress(std::ssize(bytes), in, most, reinterpret_cast<uint8_t*>(packed.data()));
    if (!size.ok()) throw std::bad_alloc();  // there is room for the worst case, so nothing else can go wrong
    return packed.view().substr(0, static_cast<size_t>(*size));
  };
  const auto shrinks = [&](size_t at) { return pack(body.substr(at, kSampleBytes)).size() <= kMostPackedSampleBytes; };
  if (codec_ != parquet::Compression::SNAPPY || body.size() < kSampledPageBytes || shrinks(0) ||
      shrinks(body.size() * 2 / 3)) {
    return pack(body);
  }
  packed.clear();
  put_snappy_literals(body, packed);
  return packed.view();
}

PageSpool::Page PageSpool::add(PageHeader header, std::string_view body) {
  Bytes buffer;
  const std::string_view packed = compress(body, buffer);
  header.plain_bytes = body.size();
  header.packed_bytes = packed.size();
  header.checksum = crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(packed.data()), packed.size());
  std::array<char, kMostPageHeaderBytes> room{};
  const std::string_view head(room.data(), put_page_header(room.data(), header));

  Page page{.bytes = static_cast<uint32_t>(head.size() + packed.size()),
            .plain_bytes = static_cast<uint32_t>(head.size() + body.size())};
  {
    const std::scoped_lock lock(mutex_);
    page.offset = size_;
    size_ += page.bytes;
    memory_.ensure(memory_bytes_);
    if (size_ > memory_bytes_ && !file_) file_ = File::temporary(scratch_folder(temp_));
  }
  if (page.offset + page.bytes <= memory_bytes_) {
    std::ranges::copy(packed, std::ranges::copy(head, memory_.data() + page.offset).out);
  } else {
    file_->write_at(page.offset, head);
    file_->write_at(page.offset + head.size(), packed);
  }
  return page;
}

std::string_view PageSpool::read(const Page& page) {
  if (page.offset + page.bytes <= memory_bytes_) return {memory_.data() + page.offset, page.bytes};
  read_.resize(page.bytes);
  if (file_->read_at(page.offset, {read_.data(), read_.size()}) < page.bytes) throw_system_error("read", file_->name());
  return read_.view();
}

void PageSpool::clear() { size_ = 0; }

}  // namespace tenon
