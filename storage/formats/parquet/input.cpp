#include "storage/formats/parquet/input.hpp"

#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/type.h>
#include <arrow/type_fwd.h>
#include <arrow/util/base64.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>
#include <simdjson.h>

#include <array>
#include <limits>
#include <set>
#include <utility>

#include "core/base/codec.hpp"
#include "core/base/names.hpp"
#include "storage/formats/parquet/footer.hpp"
#include "storage/formats/parquet/spark_calendar.hpp"
#include "storage/source/parts.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

constexpr const char* kSchemaKey = "ARROW:schema";

// The indexes of members in the tables of Arrow's Message.fbs and Schema.fbs.
constexpr size_t kHeaderOfMessage = 2;
constexpr size_t kFieldsOfSchema = 1;

[[noreturn]] void throw_damaged() { throw parquet::ParquetException("its Arrow metadata is damaged"); }

/// A serialised schema, which is a FlatBuffer. Arrow refuses all of one for the sake of a single field, so this shows
/// it one field at a time, by rewriting the head of the list of fields.
class SchemaMessage {
 public:
  explicit SchemaMessage(std::string bytes) : bytes_(std::move(bytes)) {
    const bool marked = number<uint32_t>(0) == std::numeric_limits<uint32_t>::max();  // older writers put no marker
    const size_t message = follow((marked ? 2 : 1) * kWord);
    list_ = member(member(message, kHeaderOfMessage), kFieldsOfSchema);
  }

  [[nodiscard]] arrow::FieldVector fields(size_t count) && {
    if (number<uint32_t>(list_) != count) throw_damaged();
    arrow::FieldVector fields;
    const size_t first = list_ + kWord;
    for (size_t field = 0; field < count; ++field) {
      const auto offset = static_cast<uint32_t>(follow(first + field * kWord) - first);
      put_fixed(put_fixed(&bytes_[list_], uint32_t{1}), offset);
      arrow::io::BufferReader reader(std::make_shared<arrow::Buffer>(std::string_view{bytes_}));
      arrow::ipc::DictionaryMemo dictionaries;
      const auto schema = arrow::ipc::ReadSchema(&reader, &dictionaries);
      fields.push_back(schema.ok() && (*schema)->num_fields() == 1 ? (*schema)->field(0) : nullptr);
    }
    return fields;
  }

 private:
  static constexpr size_t kWord = sizeof(uint32_t);

  template <typename T>
  [[nodiscard]] T number(size_t at) const {
    if (at > bytes_.size() || bytes_.size() - at < sizeof(T)) throw_damaged();
    const char* in = &bytes_[at];
    return get_fixed<T>(in);
  }

  [[nodiscard]] size_t follow(size_t at) const { return at + number<uint32_t>(at); }

  /// Where a member of a table points. A table starts with the way back to its layout: two sizes, then the members.
  [[nodiscard]] size_t member(size_t table, size_t index) const {
    const size_t layout = table - static_cast<size_t>(number<int32_t>(table));
    const size_t entry = (2 + index) * sizeof(uint16_t);
    const size_t offset = entry < number<uint16_t>(layout) ? number<uint16_t>(layout + entry) : 0;
    if (offset == 0) throw_damaged();
    return follow(table + offset);
  }

  std::string bytes_;
  size_t list_ = 0;
};

/// The field that Arrow's metadata gives each column at the top of the schema, or nothing for a file that has none.
/// It is null for a type that Arrow does not know, such as Polars' Int128. Throws ParquetException for damage.
std::optional<arrow::FieldVector> arrow_fields(const parquet::FileMetaData& footer) {
  const auto& metadata = footer.key_value_metadata();
  if (!metadata || !metadata->Contains(kSchemaKey)) return std::nullopt;
  std::shared_ptr<arrow::Schema> schema;
  if (parquet::arrow::FromParquetSchema(footer.schema(), parquet::ArrowReaderProperties(), metadata, &schema).ok()) {
    return schema->fields();
  }
  const auto count = static_cast<size_t>(footer.schema()->group_node()->field_count());
  return SchemaMessage(arrow::util::base64_decode(*metadata->Get(kSchemaKey)).ValueOr("")).fields(count);
}

constexpr size_t kCopyBytes = 256 * kKiB;  // hides the cost of a system call
constexpr std::string_view kEncryptedMagic = "PARE";

}  // namespace

SeekablePart::SeekablePart(Part part, std::string_view temp) : part_(std::move(part)) {
  File file = open_part(part_);
  stamp_ = file.stamp();
  if (stamp_.regular && !part_.path().empty()) return;
  copy_ = std::make_shared<File>(File::temporary(scratch_folder(temp)));
  std::vector<char> buffer(kCopyBytes);
  while (const size_t count = file.read(buffer)) copy_->write({buffer.data(), count});
  stamp_ = copy_->stamp();
}

std::shared_ptr<const File> SeekablePart::open() const {
  return copy_ ? copy_ : std::make_shared<File>(open_part(part_));
}

ParquetInput::ParquetInput(const SeekablePart& part, PagePool& page_pool, size_t memory_cap)
    : name(describe(part.part())), pool(page_pool), file_(part.open()), stamp_(part.stamp()) {
  try {
    read_footer(memory_cap);
    columns = columns_of(*footer);
  } catch (const parquet::ParquetException& error) {
    throw DataError(fmt::format("{} cannot be read as Parquet: {}. Check that it is whole, or set `format`.", name,
                                quote(error.what())));
  }
  for (Column& column : columns) {
    if (column.type) column.type->legacy_calendar = SparkCalendar::of(*footer, column.type->coding, name);
  }
  std::set<std::string_view> seen;
  for (int field = 0; field < std::ssize(columns); ++field) {
    const std::string& column = footer->schema()->group_node()->field(field)->name();
    if (!simdjson::validate_utf8(column) || !seen.insert(column).second) {
      throw DataError(fmt::format("{} has a column name, {}, that is repeated or is not UTF-8. Rename that column.",
                                  name, quote(column)));
    }
    names.push_back(column);
  }
  if (names.empty()) throw DataError(fmt::format("{} has no columns.", name));
}

void ParquetInput::read(uint64_t offset, std::span<char> buffer) const {
  const size_t count = file_->read_at(offset, buffer);
  file_->check_unchanged(stamp_);
  if (count < buffer.size()) throw parquet::ParquetException("the file ends too soon");
}

void ParquetInput::read_footer(size_t memory_cap) {
  std::array<char, sizeof(uint32_t) + kParquetMagic.size()> ending{};
  if (size() >= ending.size()) read(size() - ending.size(), ending);
  const char* in = ending.data();
  const size_t length = get_fixed<uint32_t>(in);
  const std::string_view magic(in, kParquetMagic.size());
  if (magic == kEncryptedMagic) throw DataError(fmt::format("{} is encrypted. Write it again without that.", name));
  if (magic != kParquetMagic || length > size() - ending.size()) throw parquet::ParquetException("it has no footer");
  const uint64_t end = size() - ending.size();
  try {
    index.emplace(std::bind_front(&ParquetInput::read, this), end - length, end, memory_cap / 2 / kFooterGrowth);
  } catch (const FooterIndex::TooLarge&) {
    throw SystemError(fmt::format(
        "the memory cap of {}MiB is too small for the footer of {}; raise --memory, or write it with fewer columns",
        memory_cap / kMiB, name));
  }
  footer = index->without_groups();
}

DataError damaged(std::string_view place, const std::exception& error) {
  return DataError(fmt::format("{} is damaged: {}. Write the file again.", place, quote(error.what())));
}

std::vector<ParquetInput::Column> columns_of(const parquet::FileMetaData& footer) {
  const parquet::SchemaDescriptor& schema = *footer.schema();
  const std::optional<arrow::FieldVector> annotated = arrow_fields(footer);
  std::vector<ParquetInput::Column> columns;
  for (int field = 0, leaf = 0; field < schema.group_node()->field_count(); ++field) {
    const parquet::schema::Node& node = *schema.group_node()->field(field);
    ParquetInput::Column& column = columns.emplace_back();
    for (column.leaf = leaf; leaf < schema.num_columns() && schema.GetColumnRoot(leaf) == &node;) ++leaf;
    column.leaves = leaf - column.leaf;
    const arrow::Field* const annotation = annotated ? (*annotated)[static_cast<size_t>(field)].get() : nullptr;
    if (annotated && annotation == nullptr) continue;
    column.type = ColumnType::of(node);
    if (column.type && annotation != nullptr) column.type->annotate(*annotation);
  }
  return columns;
}

}  // namespace tenon
