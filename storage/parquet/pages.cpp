#include "storage/parquet/pages.hpp"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <parquet/column_page.h>
#include <parquet/column_writer.h>

#include <bit>
#include <optional>
#include <span>
#include <vector>

#include "core/base/hash.hpp"

// Arrow frames and compresses the pages. Their bodies are made here, since the values are in plain encoding already.

namespace tenon {
namespace {

using parquet::Encoding;
using Code = uint16_t;

constexpr size_t kPageBytes = kMiB;         // what most writers use, and so what readers expect to hold
constexpr size_t kMostEntries = 32 * kKiB;  // the table of a dictionary stays in a core's own cache
constexpr size_t kLeastUses = 3;            // of each entry on average, for a dictionary to pay
constexpr size_t kSampleValues = 1024;      // if nearly all of these differ, there will be too many entries
constexpr size_t kSampleEntries = kSampleValues - kSampleValues / 64;

class BytesStream final : public arrow::io::OutputStream {
 public:
  explicit BytesStream(Bytes& bytes) : bytes_(bytes) {}

  using OutputStream::Write;
  arrow::Status Write(const void* data, int64_t size) override {
    bytes_.append({static_cast<const char*>(data), static_cast<size_t>(size)});
    return arrow::Status::OK();
  }
  [[nodiscard]] arrow::Result<int64_t> Tell() const override { return static_cast<int64_t>(bytes_.size()); }
  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] bool closed() const override { return false; }

 private:
  Bytes& bytes_;
};

struct Dictionary {
  Bytes entries;
  size_t size = 0;
  std::vector<Code> codes;  ///< One for each value.
};

/// Returns nothing where a dictionary would not pay.
std::optional<Dictionary> make_dictionary(const PlainColumn column, size_t count) {
  const size_t most = std::min(count / kLeastUses, kMostEntries);
  if (most == 0) return std::nullopt;
  Dictionary dictionary{.codes = std::vector<Code>(count)};
  std::vector<Code> slots(std::bit_ceil(2 * most));  // the code plus one
  const size_t mask = slots.size() - 1;
  std::vector<uint32_t> starts{0};
  for (size_t index = 0, at = 0; index < count; ++index) {
    const std::string_view value = column.value_at(at);
    at += value.size();
    const auto holds_other = [&](size_t slot) {
      return slot != 0 &&
             value != std::string_view(dictionary.entries.data() + starts[slot - 1], starts[slot] - starts[slot - 1]);
    };
    size_t place = Hasher()(value) & mask;
    while (holds_other(slots[place])) place = (place + 1) & mask;
    if (slots[place] == 0) {
      const bool hopeless = dictionary.size == kSampleEntries && index < kSampleValues;
      if (hopeless || dictionary.size == most || dictionary.entries.size() > kPageBytes) return std::nullopt;
      dictionary.entries.append(value);
      starts.push_back(static_cast<uint32_t>(dictionary.entries.size()));
      slots[place] = static_cast<Code>(++dictionary.size);
    }
    dictionary.codes[index] = static_cast<Code>(slots[place] - 1);
  }
  return dictionary;
}

/// Appends the low `bits` of each number, and zeros up to a multiple of eight numbers.
template <typename Number>
void pack_bits(std::span<const Number> numbers, unsigned bits, Bytes& out) {
  const size_t size = (numbers.size() + 7) / 8 * bits;
  char* const start = out.room(size);
  char* end = start;
  uint64_t pending = 0;
  unsigned filled = 0;
  for (const Number number : numbers) {
    pending |= uint64_t{static_cast<std::make_unsigned_t<Number>>(number)} << filled;
    filled += bits;
    if (filled < 32) continue;
    end = put_fixed(end, static_cast<uint32_t>(pending));
    pending >>= 32;
    filled -= 32;
  }
  std::fill_n(put_fixed(end, pending), 8 * sizeof(Code), 0);
  out.end_at(start + size);
}

/// Appends numbers in Parquet's hybrid of runs and packed bits, as one packed run.
template <typename Number>
void put_packed_run(std::span<const Number> numbers, unsigned bits, Bytes& out) {
  if (numbers.empty()) return;
  out.end_at(put_varint(out.room(kMaxVarintBytes), (numbers.size() + 7) / 8 * 2 + 1));
  pack_bits(numbers, bits, out);
}

/// Starts the body of a page with the rows that are null.
void put_levels(const PlainColumn& page, size_t count, Bytes& body) {
  body.resize(sizeof(uint32_t));
  if (count == page.rows()) {
    body.end_at(put_varint(body.room(kMaxVarintBytes), count * 2));
    body.push_back(1);
  } else {
    put_packed_run<char>(page.present, 1, body);
  }
  put_fixed(body.data(), static_cast<uint32_t>(body.size() - sizeof(uint32_t)));
}

template <typename Physical>
parquet::EncodedStatistics bounds_of(const PlainColumn& column, const parquet::ColumnDescriptor& descriptor) {
  const auto statistics = parquet::MakeStatistics<Physical>(&descriptor, arrow::system_memory_pool());
  statistics->Update(reinterpret_cast<const typename Physical::c_type*>(column.values.data()),
                     static_cast<int64_t>(column.values.size() / column.width), 0);
  return statistics->Encode();
}

/// Floats get no bounds, since a reader that trusts them can lose NaNs; text gets none since they cost the most.
parquet::EncodedStatistics statistics_of(const PlainColumn& column, size_t count,
                                         const parquet::ColumnDescriptor& descriptor) {
  parquet::EncodedStatistics statistics;
  if (count > 0 && descriptor.physical_type() == parquet::Type::INT32) {
    statistics = bounds_of<parquet::Int32Type>(column, descriptor);
  } else if (count > 0 && descriptor.physical_type() == parquet::Type::INT64) {
    statistics = bounds_of<parquet::Int64Type>(column, descriptor);
  }
  statistics.set_null_count(static_cast<int64_t>(column.rows() - count));
  statistics.set_is_signed(descriptor.sort_order() == parquet::SortOrder::SIGNED);
  return statistics;
}

}  // namespace

void make_pages(PlainColumn column, const parquet::ColumnDescriptor& descriptor, ColumnPages& pages) {
  const size_t count = column.count_values();
  const bool is_bool = descriptor.physical_type() == parquet::Type::BOOLEAN;
  pages.bytes.clear();
  pages = {.bytes = std::move(pages.bytes), .statistics = statistics_of(column, count, descriptor)};
  // The default pool would keep memory of its own, beside malloc's.
  arrow::MemoryPool* const pool = arrow::system_memory_pool();
  const auto writer =
      parquet::PageWriter::Open(std::make_shared<BytesStream>(pages.bytes), kOutputCodec, nullptr, -1, -1, pool);

  const std::optional<Dictionary> dictionary = is_bool ? std::nullopt : make_dictionary(column, count);
  std::span<const Code> codes;
  if (dictionary) {
    codes = dictionary->codes;
    pages.uncompressed_bytes = writer->WriteDictionaryPage({std::make_shared<arrow::Buffer>(dictionary->entries.view()),
                                                            static_cast<int32_t>(dictionary->size), Encoding::PLAIN});
    pages.dictionary_bytes = pages.bytes.size();
  }

  const size_t page_rows =
      dictionary ? kPageBytes / sizeof(Code) : column.rows() / (column.bytes() / kPageBytes + 1) + 1;
  const std::shared_ptr<arrow::ResizableBuffer> compressed = parquet::AllocateBuffer(pool);
  Bytes body;
  for (; column.rows() > 0; ++pages.data_pages) {
    const PlainColumn page = column.take(page_rows);
    const size_t values = page.count_values();
    put_levels(page, values, body);
    if (dictionary) {
      const auto bits = static_cast<unsigned>(std::bit_width((dictionary->size - 1) | 1));
      body.push_back(static_cast<char>(bits));
      put_packed_run(codes.first(values), bits, body);
      codes = codes.subspan(values);
    } else if (is_bool) {
      pack_bits<char>(page.values, 1, body);
    } else {
      body.append(page.values);
    }
    writer->Compress(arrow::Buffer(body.view()), compressed.get());
    pages.uncompressed_bytes += writer->WriteDataPage(parquet::DataPageV1(
        compressed, static_cast<int32_t>(page.rows()), dictionary ? Encoding::RLE_DICTIONARY : Encoding::PLAIN,
        Encoding::RLE, Encoding::RLE, static_cast<int64_t>(body.size())));
  }
}

}  // namespace tenon
