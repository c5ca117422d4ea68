#include "storage/parquet/column_cursor.hpp"

#include <parquet/exception.h>
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <type_traits>

#include "core/rows/cell.hpp"
#include "core/value/format.hpp"
#include "storage/parquet/spelling.hpp"

namespace tenon {
namespace {

using Form = StoredType::Form;

constexpr size_t kBatchValues = 512;  // hides the cost of a call to Arrow, and stays in the first-level cache
constexpr char kAfterCell = ' ';

/// Whether no byte of padded text needs quotes, an escape or a check as UTF-8.
bool is_plain(std::string_view text) {
  using Vector = signed char __attribute__((vector_size(16)));
  constexpr Vector kLanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  Vector unusual{};
  for (size_t at = 0; at < text.size(); at += sizeof(Vector)) {
    Vector bytes;
    std::memcpy(&bytes, &text[at], sizeof bytes);
    const auto left = static_cast<signed char>(std::min(text.size() - at, sizeof(Vector)));
    unusual |= ((bytes < ' ') | (bytes > '~') | (bytes == ',') | (bytes == '"') | (bytes == '\\')) & (kLanes < left);
  }
  const auto halves = std::bit_cast<std::array<uint64_t, 2>>(unusual);
  return (halves[0] | halves[1]) == 0;
}

template <typename Physical>
class TypedCursor final : public ColumnCursor {
  using T = typename Physical::c_type;
  static constexpr bool kIsBytes = std::is_same_v<T, parquet::ByteArray> || std::is_same_v<T, parquet::FLBA>;

 public:
  TypedCursor(std::shared_ptr<parquet::ColumnReader> reader, const StoredType& type)
      : reader_(std::static_pointer_cast<parquet::TypedColumnReader<Physical>>(std::move(reader))), type_(type) {}

  void read(size_t rows, size_t most_bytes, Rows& cells) override {
    cells.starts.reserve(rows + 1);
    for (size_t done = 0; done < rows; done = cells.starts.size() - 1) {
      if (next_ == count_) refill();
      const size_t count = std::min(count_ - next_, rows - done);
      if constexpr (kIsBytes) {
        if (type_.form == Form::text || type_.form == Form::binary) {
          if (add_texts(count, most_bytes, rows - done, cells)) continue;
          return;
        }
      }
      add(count, count * kMaxFormattedBytes, cells,
          [this](char* out, const T& value) { return spell(out, plain(value), type_); });
      next_ += count;
    }
  }

 private:
  /// Leaves each value at the place of its row.
  void refill() {
    int64_t dense = 0;
    count_ = static_cast<size_t>(reader_->ReadBatch(kBatchValues, present_.data(), nullptr, values_.data(), &dense));
    if (count_ == 0) throw parquet::ParquetException("it has fewer values than its row group has rows");
    next_ = 0;
    auto left = static_cast<size_t>(dense);
    has_nulls_ = left < count_;
    if (!has_nulls_) return;
    if (std::count(present_.data(), present_.data() + count_, 1) != dense) {
      throw parquet::ParquetException("a page has fewer values than it promises");
    }
    for (size_t row = count_; row > left;) {
      --row;
      values_[row] = present_[row] == 1 ? values_[--left] : T();
    }
  }

  [[nodiscard]] auto plain(const T& value) const {
    if constexpr (std::is_same_v<T, parquet::ByteArray>) {
      return std::string_view(reinterpret_cast<const char*>(value.ptr), value.len);
    } else if constexpr (kIsBytes) {
      return std::string_view(reinterpret_cast<const char*>(value.ptr), value.ptr != nullptr ? type_.width : 0);
    } else {
      return value;
    }
  }

  /// Appends `count` cells from `next_` on, whose values `write` spells in at most `bytes` together.
  template <typename Write>
  void add(size_t count, size_t bytes, Rows& cells, Write write) {
    char* out = cells.text.room(bytes + count);
    const char* const text = cells.text.data();
    cells.starts.resize(cells.starts.size() + count);
    uint32_t* const ends = &cells.starts.back() + 1 - count;
    const T* const values = &values_[next_];
    const int16_t* const present = has_nulls_ ? &present_[next_] : nullptr;
    for (size_t row = 0; row < count; ++row) {
      if (present == nullptr || present[row] == 1) out = write(out, values[row]);
      *out++ = kAfterCell;
      ends[row] = static_cast<uint32_t>(out - text);
    }
    cells.text.end_at(out);
  }

  /// Returns whether all `count` fitted. `rows_to_come` includes them.
  bool add_texts(size_t count, size_t most_bytes, size_t rows_to_come, Rows& cells) {
    const size_t before = cells.text.size();
    size_t bytes = 0;
    for (size_t row = 0; row < count; ++row) bytes += plain(values_[next_ + row]).size();
    size_t taken = count;
    while (before + bytes > most_bytes && taken > (before == 0 ? 1 : 0))
      bytes -= plain(values_[next_ + --taken]).size();
    if (taken == 0) return false;
    if (before == 0) static_cast<void>(cells.text.room(likely_bytes(bytes + taken, taken, rows_to_come, most_bytes)));

    // Text is nearly always plain, so it is copied first and looked at afterwards, a vector at a time.
    bool any_empty = false;
    add(taken, bytes, cells, [&](char* out, const T& value) {
      const std::string_view text = plain(value);
      if (!text.empty()) return copy_padded(out, text);
      any_empty = true;
      return out;
    });
    if (any_empty || !is_plain(cells.text.view().substr(before))) {
      cells.text.resize(before);
      cells.starts.resize(cells.starts.size() - taken);
      add_unusual_texts(taken, bytes, cells);
    }
    next_ += taken;
    return taken == count;
  }

  [[nodiscard]] static size_t likely_bytes(size_t bytes, size_t rows, size_t all_rows, size_t most_bytes) {
    return std::min({bytes * all_rows / rows * 9 / 8, 8 * bytes, most_bytes});
  }

  void add_unusual_texts(size_t count, size_t bytes, Rows& cells) {
    const size_t before = cells.text.size();
    Bytes escaped;
    add(count, 2 * max_cell_bytes(bytes + count), cells, [&](char* out, const T& value) {
      std::string_view text = plain(value);
      if (text.empty()) return write_quoted(out, text, '"');
      if (type_.form == Form::binary) {
        escaped.clear();
        spell_binary(text, escaped);
        text = escaped.view();
      }
      return write_cell(out, text);
    });
    if (!simdjson::validate_utf8(cells.text.view().substr(before))) {
      throw parquet::ParquetException("it is marked as text but is not UTF-8");
    }
  }

  std::shared_ptr<parquet::TypedColumnReader<Physical>> reader_;
  const StoredType& type_;
  std::array<T, kBatchValues> values_{};
  std::array<int16_t, kBatchValues> present_{};  ///< Counts only if the batch `has_nulls_`.
  bool has_nulls_ = false;
  size_t count_ = 0;
  size_t next_ = 0;
};

}  // namespace

std::unique_ptr<ColumnCursor> open_cursor(std::shared_ptr<parquet::ColumnReader> reader, const StoredType& type) {
  const auto open = [&]<typename Physical>(Physical /*tag*/) -> std::unique_ptr<ColumnCursor> {
    return std::make_unique<TypedCursor<Physical>>(std::move(reader), type);
  };
  switch (type.physical) {
    case parquet::Type::BOOLEAN:
      return open(parquet::BooleanType());
    case parquet::Type::INT32:
      return open(parquet::Int32Type());
    case parquet::Type::INT64:
      return open(parquet::Int64Type());
    case parquet::Type::INT96:
      return open(parquet::Int96Type());
    case parquet::Type::FLOAT:
      return open(parquet::FloatType());
    case parquet::Type::DOUBLE:
      return open(parquet::DoubleType());
    case parquet::Type::BYTE_ARRAY:
      return open(parquet::ByteArrayType());
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      return open(parquet::FLBAType());
    case parquet::Type::UNDEFINED:
      break;
  }
  throw parquet::ParquetException("it has an unknown type");
}

}  // namespace tenon
