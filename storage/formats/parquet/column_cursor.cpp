#include "storage/formats/parquet/column_cursor.hpp"

#include <parquet/exception.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "core/base/codec.hpp"
#include "core/rows/read_column.hpp"
#include "storage/formats/parquet/arrow_decoder.hpp"
#include "storage/formats/parquet/spark_calendar.hpp"

namespace tenon {
namespace {

using PageEncoding = PageHeader::Encoding;
using PageType = PageHeader::Type;
using parquet::ParquetException;

constexpr size_t kLengthBytes = sizeof(uint32_t);
constexpr size_t kUsualTextBytes = 32;  // room for each text, unless the first of them suggests more
// A larger dictionary is not held a second time as cells. Its values are printed as they are read.
constexpr size_t kMostPrintedBytes = 128 * kKiB;

const uint8_t* bytes_of(std::string_view text) { return reinterpret_cast<const uint8_t*>(text.data()); }

uint32_t length_at(const char* value) { return get_fixed<uint32_t>(value); }

void expect_all(int decoded, size_t count) {
  if (static_cast<size_t>(decoded) != count) throw ParquetException("a page has fewer values than it promises");
}

/// Moves the `count` values at `slots` apart, to the rows that are present. The others become zero.
template <typename T>
void spread(char* slots, size_t count, std::span<const uint8_t> present) {
  for (size_t row = present.size(); row-- > 0;) {
    count -= present[row];
    const char* in = slots + count * sizeof(T);
    put_fixed(slots + row * sizeof(T), static_cast<T>(get_fixed<T>(in) * present[row]));
  }
}

/// Spreads the values from row `first` on over as many rows of `present` as they cover, and returns how many that is.
size_t add_nulls(ColumnBuffer& block, size_t first, std::span<const uint8_t> present, bool covers_all) {
  size_t count = block.size() - first;
  size_t rows = covers_all ? present.size() : 0;
  for (size_t seen = 0; rows < present.size() && (seen += present[rows]) <= count;) ++rows;
  present = present.first(rows);
  block.present.resize(first);
  block.present.insert(block.present.end(), present.begin(), present.end());
  block.has_nulls = true;

  const size_t width = block.dictionary ? sizeof(uint32_t) : block.width;
  if (width == 0) {
    block.starts.resize(first + rows + 1);
    uint32_t* const starts = &block.starts[first];
    for (size_t row = rows; row > 0; count -= present[--row]) starts[row] = starts[count];
    return rows;
  }
  block.values.resize((first + rows) * width);
  char* const slots = block.values.data() + first * width;
  if (width == sizeof(uint32_t) || width == sizeof(uint64_t)) {
    (width == sizeof(uint32_t) ? spread<uint32_t> : spread<uint64_t>)(slots, count, present);
    return rows;
  }
  for (size_t row = rows; row-- > 0;) {
    if (present[row] != 0) std::memmove(slots + row * width, slots + --count * width, width);
  }
  return rows;
}

ColumnBuffer to_cells(const ColumnBuffer& values, const ColumnType& type) {
  constexpr size_t kAtOnce = 1024;  // printing asks for far more room than it takes
  ColumnBuffer cells;
  std::vector<Raw> raws;
  for (size_t first = 0; first < values.size(); first += raws.size()) {
    raws.resize(std::min(kAtOnce, values.size() - first));
    values.view().from(first).locate(raws);
    print_cells(type.coding, raws, cells);
  }
  if (type.added_zeros == 0) return cells;
  raws.resize(cells.size());
  cells.view().locate(raws);
  ColumnBuffer longer;
  longer.add(raws.size(), cells.values.size() + raws.size() * type.added_zeros, [&](char* out, size_t row) -> char* {
    if (is_null(raws[row])) return nullptr;
    return std::fill_n(copy_padded(out, raws[row]), raws[row] == "0" ? 0 : type.added_zeros, '0');
  });
  return longer;
}

void check_values(const ColumnBuffer& values, const Coding& coding) {
  const std::string_view damage = find_damage(coding, values.view(), values.size());
  if (!damage.empty()) throw ParquetException(std::string(damage));
}

}  // namespace

LeafCursor::LeafCursor(const ParquetInput& input, const parquet::RowGroupMetaData& group, int leaf, ColumnType type,
                       size_t longest)
    : type_(std::move(type)),
      descriptor_(*input.footer->schema()->Column(leaf)),
      pool_(input.pool),
      longest_(longest),
      pages_(input, *group.ColumnChunk(leaf)),
      repetition_{PageBuffer(input.pool), descriptor_.max_repetition_level()},
      definition_{PageBuffer(input.pool), descriptor_.max_definition_level()},
      dictionary_claim_(input.pool) {}

ColumnBuffer LeafCursor::read(size_t rows, size_t most_bytes, Levels* levels) {
  ColumnBuffer block{.width = type_.coding.width};
  block.present.reserve(rows);
  static_cast<void>(block.values.room(last_bytes_ + last_bytes_ / 8));
  room_ = static_cast<int64_t>(most_bytes);
  while (block.size() < rows && room_ > 0) {
    if (next_row_ == batch_rows_) next_batch();
    const size_t first = block.size();
    if (add_values_ != &LeafCursor::add_coded) {
      block.drop_dictionary();
      if (block.width == 0) block.starts.reserve(rows + 1);
    } else if (first == 0) {
      block.dictionary = dictionary_;
    }
    const auto present = std::span(present_).subspan(next_row_, std::min(batch_rows_ - next_row_, rows - first));
    const size_t end = first + (has_nulls_ ? std::accumulate(present.begin(), present.end(), 0U) : present.size());
    while (block.size() < end && room_ > 0) (this->*add_values_)(end - block.size(), block);
    const size_t count = has_nulls_ ? add_nulls(block, first, present, block.size() == end) : block.size() - first;
    if (levels != nullptr) {
      std::copy_n(&definition_.batch[next_row_], count, std::back_inserter(levels->definition));
      std::copy_n(&repetition_.batch[next_row_], count, std::back_inserter(levels->repetition));
    }
    next_row_ += count;
  }
  last_bytes_ = std::min(block.values.size(), most_bytes);
  return finish(std::move(block));
}

ColumnBuffer LeafCursor::finish(ColumnBuffer block) const {
  if (!block.dictionary) check_values(block, type_.coding);
  if (!type_.as_cells) return block;
  if (!printed_) block.drop_dictionary();
  if (!block.dictionary) return to_cells(block, type_);
  block.width = 0;
  block.dictionary = printed_;
  return block;
}

void LeafCursor::next_batch() {
  while (page_rows_ == 0) next_page();
  batch_rows_ = std::min(page_rows_, kBatchRows);
  page_rows_ -= batch_rows_;
  next_row_ = next_code_ = 0;
  for (LevelReader* const levels : {&repetition_, &definition_}) {
    if (levels->most > 0)
      expect_all(levels->decoder.Decode(static_cast<int>(batch_rows_), levels->batch.data()), batch_rows_);
  }
  std::transform(definition_.batch.begin(), definition_.batch.end(), present_.begin(),
                 [most = definition_.most](int16_t level) { return static_cast<uint8_t>(level == most); });
  const size_t values = std::accumulate(present_.data(), present_.data() + batch_rows_, uint16_t{0});
  has_nulls_ = values < batch_rows_;
  if (add_values_ != &LeafCursor::add_coded || values == 0) return;
  expect_all(code_decoder_->DecodeIndices(static_cast<int>(values), reinterpret_cast<int32_t*>(codes_.data())), values);
  const auto entries = static_cast<uint32_t>(dictionary_ ? dictionary_->size() : 0);
  uint32_t beyond = 0;
  for (size_t index = 0; index < values; ++index) beyond |= static_cast<uint32_t>(codes_[index] >= entries);
  if (beyond != 0) throw ParquetException("a value is not in its dictionary");
}

void LeafCursor::start_levels(const PageHeader& header, LevelReader& levels) {
  if (levels.most == 0) return;
  const bool of_repetition = &levels == &repetition_;
  const std::string_view bytes = pages_.read_levels(of_repetition, levels.most, levels.bytes);
  const auto size = static_cast<int32_t>(bytes.size());
  const auto rows = static_cast<int>(header.values);
  if (header.type == PageType::second_data) return levels.decoder.SetDataV2(size, levels.most, rows, bytes_of(bytes));
  const PageEncoding encoding = of_repetition ? header.repetition_encoding : header.level_encoding;
  levels.decoder.SetData(for_arrow(encoding), levels.most, rows, bytes_of(bytes), size);
}

void LeafCursor::next_page() {
  const PageHeader& header = pages_.next_page();
  if (header.type == PageType::dictionary) return read_dictionary(header);
  page_rows_ = header.values;
  if (page_rows_ == 0) return;
  start_levels(header, repetition_);
  start_levels(header, definition_);

  decode_ = nullptr;
  if (header.encoding == PageEncoding::plain && type_.coding.form != Coding::Form::boolean) {
    add_values_ = &LeafCursor::add_plain;
  } else if (header.encoding == PageEncoding::plain_dictionary || header.encoding == PageEncoding::rle_dictionary) {
    if (!code_decoder_) throw ParquetException("its dictionary is missing");
    const std::string_view codes = pages_.peek(pages_.left());
    code_decoder_->SetData(static_cast<int>(page_rows_), bytes_of(codes), static_cast<int>(codes.size()));
    add_values_ = &LeafCursor::add_coded;
  } else {
    decode_ = open_decoder(descriptor_, header, pages_.peek(pages_.left()), pool_);
    add_values_ = &LeafCursor::add_decoded;
  }
}

void LeafCursor::read_dictionary(const PageHeader& header) {
  if (code_decoder_ || type_.coding.form == Coding::Form::boolean ||
      (header.encoding != PageEncoding::plain && header.encoding != PageEncoding::plain_dictionary)) {
    throw ParquetException("it has a dictionary that it cannot have");
  }
  code_decoder_ = parquet::MakeDictDecoder<parquet::Int32Type>(nullptr, &pool_);
  if (header.values == 0) return;
  const int64_t room = std::exchange(room_, std::numeric_limits<int32_t>::max() / kEscapedBytes);
  ColumnBuffer entries{.width = type_.coding.width};
  while (entries.size() < header.values) {
    add_plain(std::min(header.values - entries.size(), 8 * kBatchRows), entries);
    if (room_ <= 0) throw TooLong();
    dictionary_claim_.raise_to(entries.bytes());
  }
  room_ = room;
  check_values(entries, type_.coding);
  if (type_.as_cells && entries.bytes() <= kMostPrintedBytes) {
    printed_ = std::make_shared<const ColumnBuffer>(to_cells(entries, type_));
    dictionary_claim_.raise_to(entries.bytes() + printed_->bytes());
  }
  dictionary_ = std::make_shared<const ColumnBuffer>(std::move(entries));
}

/// Returns how much of `plain` it took. That is padded, and its first value is whole.
size_t LeafCursor::copy_plain(std::string_view plain, size_t count, ColumnBuffer& block) {
  const size_t first = block.size();
  if (block.width != 0) {
    const size_t bytes = std::min(count, plain.size() / block.width) * block.width;
    block.values.append(plain.substr(0, bytes));
    block.present.resize(first + bytes / block.width, 1);
    if (type_.legacy_calendar)
      type_.legacy_calendar->convert(type_.coding, {block.values.data() + first * block.width, bytes});
    return bytes;
  }

  const size_t first_bytes = kLengthBytes + length_at(plain.data());
  const size_t most = std::min({plain.size(), count * std::max(first_bytes, kUsualTextBytes),
                                std::max(first_bytes, static_cast<size_t>(room_))});
  block.starts.resize(first + count + 1);
  uint32_t* const ends = &block.starts[first + 1];
  char* out = block.values.room(most);
  const char* const origin = block.values.data();
  size_t used = 0;
  size_t done = 0;
  for (; done < count; ++done) {
    const size_t size = length_at(plain.data() + used);
    if (used + kLengthBytes + size > most) break;
    out = copy_padded(out, {plain.data() + used + kLengthBytes, size});
    used += kLengthBytes + size;
    ends[done] = static_cast<uint32_t>(out - origin);
  }
  block.values.end_at(out);
  block.starts.resize(first + done + 1);
  block.present.resize(first + done, 1);
  room_ -= static_cast<int64_t>(used - done * kLengthBytes);
  return used;
}

void LeafCursor::add_plain(size_t count, ColumnBuffer& block) {
  const size_t first_bytes =
      block.width != 0 ? block.width : kLengthBytes + length_at(pages_.peek(kLengthBytes).data());
  if (first_bytes > longest_ && first_bytes <= pages_.left()) throw TooLong();
  pages_.skip(copy_plain(pages_.peek(first_bytes), count, block));
}

void LeafCursor::add_decoded(size_t count, ColumnBuffer& block) {
  if (decoded_.empty()) decoded_ = decode_(count);
  if (block.width == 0 && length_at(decoded_.data()) > longest_) throw TooLong();
  decoded_.remove_prefix(copy_plain(decoded_, count, block));
}

void LeafCursor::add_coded(size_t count, ColumnBuffer& block) {
  const uint32_t* const codes = &codes_[next_code_];
  if (block.width == 0) {
    const uint32_t* const starts = dictionary_->starts.data();
    int64_t room = room_;
    size_t taken = 0;
    for (; taken < count && room > 0; ++taken) room -= starts[codes[taken] + 1] - starts[codes[taken]];
    count = taken;
    room_ = room;
  }
  next_code_ += count;
  if (block.dictionary) {
    block.values.append({reinterpret_cast<const char*>(codes), count * sizeof(uint32_t)});
    block.present.resize(block.size() + count, 1);
    return;
  }
  std::vector<Raw> raws(count);
  dictionary_->view().locate({codes, count}, raws);
  block.append(raws);
}

}  // namespace tenon
