#include "storage/formats/parquet/footer.hpp"

#include <arrow/buffer.h>
#include <arrow/ipc/writer.h>
#include <arrow/type.h>
#include <arrow/util/base64.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <limits>

#include "tenon/error.hpp"

namespace tenon {
namespace {

using parquet::Encoding;

// In Thrift's compact protocol, the count of rows is a zigzag varint, and these follow it.
constexpr char kNextFieldIsList = 0x19;
constexpr uint8_t kListOfStructs = 0x0c;
constexpr size_t kLongList = Thrift::kLongList;
constexpr size_t kShortListBytes = 2;  // the head of the field, and that of a short list
constexpr size_t kNoGroupsBytes = 1 + kShortListBytes;

/// Arrow's own schema, if a source's said something that Parquet's cannot.
std::shared_ptr<const arrow::KeyValueMetadata> arrow_metadata(const parquet::SchemaDescriptor& schema,
                                                              std::span<const ColumnType> types) {
  if (std::ranges::none_of(types, [](const ColumnType& type) { return type.arrow_type != nullptr; })) return nullptr;
  std::shared_ptr<arrow::Schema> plain;
  PARQUET_THROW_NOT_OK(parquet::arrow::FromParquetSchema(&schema, &plain));
  arrow::FieldVector fields = plain->fields();
  for (size_t index = 0; index < types.size(); ++index) {
    if (types[index].arrow_type) fields[index] = fields[index]->WithType(types[index].arrow_type);
  }
  auto serialized = arrow::ipc::SerializeSchema(arrow::Schema(fields), arrow::system_memory_pool());
  if (serialized.status().IsOutOfMemory()) throw std::bad_alloc();
  PARQUET_ASSIGN_OR_THROW(const auto bytes, std::move(serialized));
  return arrow::key_value_metadata({"ARROW:schema"}, {arrow::util::base64_encode(std::string_view{*bytes})});
}

}  // namespace

Footer::Footer(std::span<const std::string> names, std::span<const ColumnType> types, parquet::Compression::type codec,
               std::string_view temp)
    : temp_(temp), properties_(parquet::WriterProperties::Builder().compression(codec)->build()) {
  parquet::schema::NodeVector columns;
  for (size_t index = 0; index < names.size(); ++index) columns.push_back(types[index].make_node(names[index]));
  schema_.Init(parquet::schema::GroupNode::Make("schema", parquet::Repetition::REQUIRED, columns));
  metadata_ = arrow_metadata(schema_, types);
  empty_ = parquet::FileMetaDataBuilder::Make(&schema_, properties_)->Finish()->SerializeToString();
}

void Footer::add_group(size_t rows, std::span<const EncodedChunk> chunks) {
  const auto file = parquet::FileMetaDataBuilder::Make(&schema_, properties_);
  parquet::RowGroupMetaDataBuilder& group = *file->AppendRowGroup();
  group.set_num_rows(static_cast<int64_t>(rows));
  int64_t uncompressed = 0;
  for (const EncodedChunk& chunk : chunks) {
    int64_t bytes = 0;
    int64_t plain_bytes = 0;
    for (const PageSpool::Page& page : chunk.pages) {
      bytes += page.bytes;
      plain_bytes += page.plain_bytes;
    }
    const bool coded = chunk.has_dictionary;
    std::map<Encoding::type, int32_t> dictionary_pages;
    const bool old_names = chunk.data_pages.contains(Encoding::PLAIN_DICTIONARY);
    if (coded) dictionary_pages[old_names ? Encoding::PLAIN_DICTIONARY : Encoding::PLAIN] = 1;
    parquet::ColumnChunkMetaDataBuilder& column = *group.NextColumnChunk();
    column.SetStatistics(chunk.statistics);
    column.Finish(chunk.slots, coded ? offset_ : 0, -1, offset_ + (coded ? chunk.pages.front().bytes : 0), bytes,
                  plain_bytes, coded, coded && chunk.data_pages.contains(Encoding::PLAIN), dictionary_pages,
                  chunk.data_pages);
    offset_ += bytes;
    uncompressed += plain_bytes;
  }
  group.Finish(uncompressed);

  const std::string alone = file->Finish()->SerializeToString();
  rows_offset_ = static_cast<size_t>(std::ranges::mismatch(alone, empty_).in1 - alone.begin());
  const char* begin = &alone[rows_offset_];
  if (get_varint(begin) != 2 * rows || *begin != kNextFieldIsList) {
    throw std::logic_error("Arrow lays out a Parquet footer in an unknown way");
  }
  held_.append(begin + kShortListBytes, alone.data() + alone.size() - (empty_.size() - rows_offset_ - kNoGroupsBytes));
  rows_ += rows;
  ++groups_;
  if (held_.size() < kHeldBytes) return;
  if (!spilled_) spilled_ = File::temporary(scratch_folder(temp_));
  spilled_->write(held_);
  held_.clear();
}

void Footer::write(const std::function<void(std::string_view)>& append) const {
  uint64_t size = 0;
  const auto put = [&](std::string_view bytes) {
    append(bytes);
    size += bytes.size();
  };
  const std::string frame =
      parquet::FileMetaDataBuilder::Make(&schema_, properties_)->Finish(metadata_)->SerializeToString();
  Bytes bytes;
  if (groups_ == 0) {
    put(frame);
  } else {
    bytes.append(std::string_view{frame}.substr(0, rows_offset_));
    bytes.end_at(put_varint(bytes.room(kMaxVarintBytes), 2 * rows_));
    bytes.push_back(kNextFieldIsList);
    bytes.push_back(static_cast<char>(std::min(groups_, kLongList) << 4 | kListOfStructs));
    if (groups_ >= kLongList) bytes.end_at(put_varint(bytes.room(kMaxVarintBytes), groups_));
    put(bytes.view());
    for (uint64_t at = 0; spilled_ && at < spilled_->size(); at += bytes.size()) {
      bytes.resize(kHeldBytes);
      bytes.resize(spilled_->read_at(at, {bytes.data(), bytes.size()}));
      put(bytes.view());
    }
    put(held_);
    put(std::string_view{frame}.substr(rows_offset_ + kNoGroupsBytes));
  }
  if (size > std::numeric_limits<int32_t>::max()) {
    throw DataError("an output is too large for the footer of one Parquet file. Divide it among outputs with `where`.");
  }
  bytes.clear();
  bytes.end_at(put_fixed(bytes.room(sizeof(uint32_t)), static_cast<uint32_t>(size)));
  bytes.append(kParquetMagic);
  append(bytes.view());
}

}  // namespace tenon
