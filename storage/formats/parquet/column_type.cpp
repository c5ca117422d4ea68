#include "storage/formats/parquet/column_type.hpp"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>

#include "core/value/decimal.hpp"
#include "storage/formats/parquet/shape.hpp"

namespace tenon {
namespace {

using Form = Coding::Form;
using parquet::LogicalType;
using parquet::Repetition;
using parquet::schema::GroupNode;
using parquet::schema::NodePtr;
using parquet::schema::PrimitiveNode;
using Physical = parquet::Type;

uint32_t units_in_second(LogicalType::TimeUnit::unit unit) {
  if (unit == LogicalType::TimeUnit::MILLIS) return 1'000;
  return unit == LogicalType::TimeUnit::MICROS ? 1'000'000 : calendar::kNanosPerSecond;
}

Form form_of(Physical::type physical, const LogicalType& logical) {
  const bool is_word = physical == Physical::INT32 || physical == Physical::INT64;
  if (logical.is_string() || logical.is_enum() || logical.is_JSON()) return Form::text;
  if (logical.is_decimal()) return is_word ? Form::decimal : Form::big_endian_decimal;
  if (logical.is_date()) return Form::date;
  if (logical.is_time()) return Form::time;
  if (logical.is_UUID()) return Form::uuid;
  if (const auto* const time = dynamic_cast<const parquet::TimestampLogicalType*>(&logical)) {
    return time->is_adjusted_to_utc() ? Form::instant : Form::timestamp;
  }
  if (const auto* const integer = dynamic_cast<const parquet::IntLogicalType*>(&logical)) {
    return integer->is_signed() ? Form::integer : Form::unsigned_integer;
  }
  if (physical == Physical::BOOLEAN) return Form::boolean;
  if (is_word) return Form::integer;
  if (physical == Physical::FLOAT || physical == Physical::DOUBLE || logical.is_float16()) return Form::floating;
  return physical == Physical::INT96 ? Form::julian_timestamp : Form::binary;
}

/// The format requires the legacy annotation on local times and timestamps too, for readers that know no other.
/// Arrow has no call that puts it on a time, so this sets the protected member.
void annotate_for_old_readers(parquet::schema::Node& node, const Coding& coding) {
  using Legacy = parquet::ConvertedType;
  struct Access : parquet::schema::Node {
    static auto annotation() { return &Access::converted_type_; }
  };
  const bool is_clock = coding.form == Form::time;
  if (!is_clock && coding.form != Form::timestamp) return;
  Legacy::type& annotation = node.*Access::annotation();
  if (coding.units_per_second == 1'000) annotation = is_clock ? Legacy::TIME_MILLIS : Legacy::TIMESTAMP_MILLIS;
  if (coding.units_per_second == 1'000'000) annotation = is_clock ? Legacy::TIME_MICROS : Legacy::TIMESTAMP_MICROS;
}

// NOLINTNEXTLINE(misc-no-recursion): `Shape::of` has bounded the depth
NodePtr copy_node(const parquet::schema::Node& node, const std::string& name, Repetition::type repetition) {
  if (const auto* const leaf = dynamic_cast<const PrimitiveNode*>(&node)) {
    const int length = leaf->physical_type() == Physical::FIXED_LEN_BYTE_ARRAY ? leaf->type_length() : -1;
    NodePtr copy = PrimitiveNode::Make(name, repetition, leaf->logical_type(), leaf->physical_type(), length);
    annotate_for_old_readers(*copy, coding_of(*leaf).value());
    return copy;
  }
  const auto& group = dynamic_cast<const GroupNode&>(node);
  parquet::schema::NodeVector fields;
  for (int index = 0; index < group.field_count(); ++index) {
    const parquet::schema::Node& field = *group.field(index);
    // This name marks an old kind of list only while it repeats the list's own.
    const bool is_tuple = field.is_repeated() && field.name() == node.name() + "_tuple";
    fields.push_back(copy_node(field, is_tuple ? name + "_tuple" : field.name(), field.repetition()));
  }
  const bool annotated = !group.logical_type()->is_none() && !node.is_repeated();
  return GroupNode::Make(name, repetition, fields, annotated ? group.logical_type() : nullptr);
}

}  // namespace

std::optional<Coding> coding_of(const PrimitiveNode& leaf) {
  const Physical::type physical = leaf.physical_type();
  const LogicalType* const logical = leaf.logical_type().get();
  Coding coding{.form = form_of(physical, *logical)};
  if (physical == Physical::FIXED_LEN_BYTE_ARRAY) {
    coding.width = static_cast<uint32_t>(leaf.type_length());
  } else if (physical != Physical::BYTE_ARRAY) {
    coding.width = static_cast<uint32_t>(parquet::GetTypeByteSize(physical));
  }
  if (const auto* const decimal = dynamic_cast<const parquet::DecimalLogicalType*>(logical)) {
    if (decimal->precision() > decimal::kMaxDigits) return std::nullopt;
    coding.precision = static_cast<uint8_t>(decimal->precision());
    coding.scale = static_cast<uint8_t>(decimal->scale());
  } else if (const auto* const time = dynamic_cast<const parquet::TimeLogicalType*>(logical)) {
    coding.units_per_second = units_in_second(time->time_unit());
  } else if (const auto* const timestamp = dynamic_cast<const parquet::TimestampLogicalType*>(logical)) {
    coding.units_per_second = units_in_second(timestamp->time_unit());
  } else if (const auto* const integer = dynamic_cast<const parquet::IntLogicalType*>(logical)) {
    if (integer->bit_width() < std::numeric_limits<int32_t>::digits)
      coding.bits = static_cast<uint8_t>(integer->bit_width());
  }
  return coding;
}

std::optional<ColumnType> ColumnType::of(const parquet::schema::Node& node) {
  const std::optional<Shape> shape = Shape::of(node);
  if (!shape) return std::nullopt;
  const Coding coding = shape->is == Shape::Is::leaf ? shape->coding : Coding{.form = Form::text};
  if (!node.is_repeated()) return ColumnType{copy_node(node, "c", Repetition::OPTIONAL), coding};
  // A bare repeated field cannot be null, so it becomes a list of the usual kind.
  const NodePtr list =
      GroupNode::Make("list", Repetition::REPEATED, {copy_node(node, "element", Repetition::REQUIRED)});
  return ColumnType{GroupNode::Make("c", Repetition::OPTIONAL, {list}, LogicalType::List()), coding};
}

ColumnType ColumnType::usual(const Type& type) {
  const Coding coding = usual_coding(type);
  const auto as = [&](Physical::type physical, const std::shared_ptr<const LogicalType>& logical, int length = -1) {
    return ColumnType{PrimitiveNode::Make("c", Repetition::OPTIONAL, logical, physical, length), coding};
  };
  const Physical::type word = coding.width == sizeof(int32_t) ? Physical::INT32 : Physical::INT64;
  switch (coding.form) {
    case Form::integer:
      return as(word, LogicalType::None());
    case Form::decimal:
      return as(word, LogicalType::Decimal(coding.precision, coding.scale));
    case Form::big_endian_decimal:
      return as(Physical::FIXED_LEN_BYTE_ARRAY, LogicalType::Decimal(coding.precision, coding.scale),
                static_cast<int>(coding.width));
    case Form::floating:
      return as(Physical::DOUBLE, LogicalType::None());
    case Form::boolean:
      return as(Physical::BOOLEAN, LogicalType::None());
    case Form::date:
      return as(word, LogicalType::Date());
    case Form::timestamp:
    case Form::instant:
      return as(word, LogicalType::Timestamp(coding.form == Form::instant, LogicalType::TimeUnit::MICROS));
    default:
      return as(Physical::BYTE_ARRAY, LogicalType::String());
  }
}

NodePtr ColumnType::make_node(const std::string& name) const { return copy_node(*node, name, Repetition::OPTIONAL); }

void ColumnType::annotate(const arrow::Field& field) {
  arrow_type = field.type();
  // A copy may gather more categories than narrow codes can count, and it lists them in the order of their first use.
  if (const auto* const categories = dynamic_cast<const arrow::DictionaryType*>(arrow_type.get())) {
    arrow_type = arrow::dictionary(arrow::int32(), categories->value_type(), /*ordered=*/false);
  }
  const auto* const duration = dynamic_cast<const arrow::DurationType*>(arrow_type.get());
  if (duration != nullptr && coding.form == Form::integer) {
    coding.units_per_second = static_cast<uint32_t>(decimal::power_of_ten(3 * duration->unit()));  // SECOND is 0
  }
  if (!field.metadata()) return;
  for (const char* const key : {"ARROW:extension:name", "ARROW:extension:metadata"}) {
    extension += field.metadata()->Get(key).ValueOr("");
  }
}

bool widen(ColumnType& common, const ColumnType& other) {
  if (other.node->logical_type()->is_null()) return true;  // the type of a column that holds only nulls
  if (common.node->logical_type()->is_null()) common = other;
  const Type ours = common.coding.type();
  const Type theirs = other.coding.type();
  const bool nested = common.is_nested() || other.is_nested();
  const bool both_text = common.coding.form == Form::text && other.coding.form == Form::text && !nested;
  if (common.extension != other.extension && !both_text) return false;
  if (ours.units_per_second != 0 || theirs.units_per_second != 0) {
    if (ours.units_per_second == 0 || theirs.units_per_second == 0) return false;
    if (theirs.units_per_second > ours.units_per_second) common = other;
    return true;
  }
  if (nested ? Shape::of(*common.node)->is_like(*Shape::of(*other.node)) : common.node->Equals(other.node.get())) {
    // A zone, for one, describes the source only if every file names it.
    if (common.arrow_type && !common.arrow_type->Equals(other.arrow_type)) common.arrow_type = nullptr;
    return true;
  }
  if (!both_text && (ours.kind != Kind::integer || theirs.kind != Kind::integer)) return false;
  common = ColumnType::usual(theirs);
  return true;
}

}  // namespace tenon
