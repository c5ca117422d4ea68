#include "storage/formats/parquet/arrow_decoder.hpp"

#include <parquet/encoding.h>
#include <parquet/exception.h>

#include <algorithm>
#include <array>
#include <span>
#include <type_traits>
#include <utility>

#include "core/base/codec.hpp"

namespace tenon {
namespace {

constexpr size_t kArraysAtOnce = 32;  // few, since Arrow builds them all before their size is known

/// `Plain` is narrower than the values that Arrow decodes where only their low bits count.
template <typename Physical, typename Plain = typename Physical::c_type>
class Decoder {
  using T = typename Physical::c_type;
  static constexpr bool kHasLength = std::is_same_v<T, parquet::ByteArray>;

 public:
  Decoder(const parquet::ColumnDescriptor& column, const PageHeader& header, std::string_view values, PagePool& pool)
      : decoder_(parquet::MakeTypedDecoder<Physical>(for_arrow(header.encoding), &column, &pool)),
        rows_(header.values),
        values_(values),
        width_(static_cast<size_t>(column.type_length())),
        plain_(pool) {}

  std::string_view next(size_t count) {
    if constexpr (kHasLength || std::is_same_v<T, parquet::FLBA>) {
      std::array<T, kArraysAtOnce> batch;
      const std::span arrays(batch.data(), std::min(count, batch.size()));
      decode(arrays);
      size_t size = 0;
      for (const T& array : arrays) size += (kHasLength ? sizeof(uint32_t) : 0) + size_of(array);
      char* out = plain_.hold(size);
      for (const T& array : arrays) {
        if constexpr (kHasLength) out = put_fixed(out, array.len);
        out = std::copy_n(array.ptr, size_of(array), out);
      }
      return {plain_.data(), size};
    } else {
      char* out = plain_.hold(count * sizeof(T));
      const std::span values(reinterpret_cast<T*>(out), count);
      decode(values);
      if constexpr (!std::is_same_v<Plain, T>) {
        for (const T value : values) out = put_fixed(out, static_cast<Plain>(value));
      }
      return {plain_.data(), count * sizeof(Plain)};
    }
  }

 private:
  /// A page of nulls may have no bytes at all, which some of Arrow's decoders refuse. So they begin only here.
  void decode(std::span<T> out) {
    if (rows_ != 0) {
      decoder_->SetData(static_cast<int>(std::exchange(rows_, 0)), reinterpret_cast<const uint8_t*>(values_.data()),
                        static_cast<int>(values_.size()));
    }
    if (decoder_->Decode(out.data(), static_cast<int>(out.size())) != std::ssize(out)) {
      throw parquet::ParquetException("a page has fewer values than it promises");
    }
  }

  [[nodiscard]] size_t size_of(const T& array) const {
    if constexpr (kHasLength) return array.len;
    return width_;
  }

  std::unique_ptr<parquet::TypedDecoder<Physical>> decoder_;
  size_t rows_;
  std::string_view values_;
  size_t width_;
  PageBuffer plain_;
};

}  // namespace

std::function<std::string_view(size_t)> open_decoder(const parquet::ColumnDescriptor& column, const PageHeader& header,
                                                     std::string_view values, PagePool& pool) {
  const auto open = [&]<typename... Types>(Types... /*tags*/) -> std::function<std::string_view(size_t)> {
    return std::bind_front(&Decoder<Types...>::next, std::make_shared<Decoder<Types...>>(column, header, values, pool));
  };
  switch (column.physical_type()) {
    case parquet::Type::BOOLEAN:
      return open(parquet::BooleanType());
    case parquet::Type::INT32:
      // DuckDB takes differences in 64 bits, so they can need 33, which Arrow's decoder for 32 refuses.
      if (header.encoding == PageHeader::Encoding::delta) return open(parquet::Int64Type(), int32_t{});
      return open(parquet::Int32Type());
    case parquet::Type::INT64:
      return open(parquet::Int64Type());
    case parquet::Type::FLOAT:
      return open(parquet::FloatType());
    case parquet::Type::DOUBLE:
      return open(parquet::DoubleType());
    case parquet::Type::BYTE_ARRAY:
      return open(parquet::ByteArrayType());
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      return open(parquet::FLBAType());
    case parquet::Type::INT96:
    case parquet::Type::UNDEFINED:
      break;
  }
  throw parquet::ParquetException("it has an encoding that its type cannot have");
}

}  // namespace tenon
