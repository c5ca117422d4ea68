#include "storage/formats/arrow/type.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "core/base/codec.hpp"
#include "core/value/decimal.hpp"
#include "storage/formats/arrow/nodes.hpp"

// NOLINTBEGIN(misc-no-recursion): kMostTypeDepth bounds it

namespace tenon {
namespace {

using Form = Coding::Form;
using Is = ArrowType::Layout;

constexpr int kMostTypeDepth = 64;
constexpr std::string_view kSavedStart = "ARROW";  // no Parquet footer starts so

/// A format string that has no parameters.
struct PlainFormat {
  std::string_view format;
  Is layout;
  Form form = Form::text;
  uint32_t bytes = 0;  ///< Of a value or, where those vary, of an offset.
};

constexpr auto kPlainFormats = std::to_array<PlainFormat>({
    {"n", Is::null},
    {"b", Is::bits, Form::boolean, 1},
    {"c", Is::fixed, Form::integer, 1},
    {"s", Is::fixed, Form::integer, 2},
    {"i", Is::fixed, Form::integer, 4},
    {"l", Is::fixed, Form::integer, 8},
    {"C", Is::fixed, Form::unsigned_integer, 1},
    {"S", Is::fixed, Form::unsigned_integer, 2},
    {"I", Is::fixed, Form::unsigned_integer, 4},
    {"L", Is::fixed, Form::unsigned_integer, 8},
    {"e", Is::fixed, Form::floating, 2},
    {"f", Is::fixed, Form::floating, 4},
    {"g", Is::fixed, Form::floating, 8},
    {"u", Is::offsets, Form::text, 4},
    {"U", Is::offsets, Form::text, 8},
    {"vu", Is::views, Form::text},
    {"z", Is::offsets, Form::binary, 4},
    {"Z", Is::offsets, Form::binary, 8},
    {"vz", Is::views, Form::binary},
    {"tdD", Is::fixed, Form::date, 4},
    {"tdm", Is::milliseconds, Form::date, 4},
    // An interval of the calendar is only its bytes, as it is in Parquet.
    {"tiM", Is::fixed, Form::binary, 4},
    {"tiD", Is::fixed, Form::binary, 8},
    {"tin", Is::fixed, Form::binary, 16},
    {"+l", Is::list, Form::text, 4},
    {"+L", Is::list, Form::text, 8},
    {"+vl", Is::list_view, Form::text, 4},
    {"+vL", Is::list_view, Form::text, 8},
    {"+s", Is::record},
    {"+m", Is::map, Form::text, 4},
});

/// Metadata is a count of pairs, and then the size and the bytes of each key and each value.
std::string_view metadata_at(const char* metadata, std::string_view& extension) {
  if (metadata == nullptr) return {};
  const char* in = metadata;
  const auto next_text = [&in] {
    const auto size = get_fixed<uint32_t>(in);
    return std::string_view(std::exchange(in, in + size), size);
  };
  for (auto pairs = get_fixed<int32_t>(in); pairs > 0; --pairs) {
    const std::string_view key = next_text();
    if (const std::string_view value = next_text(); key == "ARROW:extension:name") extension = value;
  }
  return {metadata, in};
}

/// The numbers after the colon of a format such as `d:9,2`.
std::array<int, 3> parameters_of(std::string_view format, std::array<int, 3> numbers = {}) {
  const char* const end = format.data() + format.size();
  const char* in = &format[format.find(':')];
  for (int& number : numbers) in = in == end ? end : std::from_chars(in + 1, end, number).ptr;
  return numbers;
}

/// For `ts`, `tt` or `tD`, a letter for the unit, and for `ts` a colon and any zone.
void read_time_format(std::string_view format, ArrowType& type) {
  const size_t unit = std::string_view("smun").find(format[2]);
  if (unit == std::string_view::npos) return;
  const Form stamp = format.ends_with(':') ? Form::timestamp : Form::instant;
  const Form form = format[1] == 's' ? stamp : format[1] == 't' ? Form::time : Form::integer;
  type.layout = Is::fixed;
  type.coding = {.form = form,
                 .width = form == Form::time && unit < 2 ? 4U : 8U,
                 .units_per_second = static_cast<uint32_t>(decimal::power_of_ten(3 * static_cast<int>(unit)))};
}

void read_format(std::string_view format, ArrowType& type) {
  if (const auto* const plain = std::ranges::find(kPlainFormats, format, &PlainFormat::format);
      plain != kPlainFormats.end()) {
    const bool varies = plain->layout == Is::offsets || plain->layout >= Is::list;
    type.layout = plain->layout;
    type.size = plain->bytes;
    type.coding = {.form = plain->form, .width = varies ? 0 : plain->bytes};
  } else if (format.starts_with("d:")) {
    const auto [precision, scale, bits] = parameters_of(format, {0, 0, 128});
    if (precision > decimal::kMaxDigits || scale < 0 || scale > precision || bits > 128) return;
    type.layout = Is::fixed;
    type.coding = {.form = Form::decimal,
                   .width = static_cast<uint32_t>(bits / 8),
                   .precision = static_cast<uint8_t>(precision),
                   .scale = static_cast<uint8_t>(scale)};
  } else if (format.starts_with("w:") && parameters_of(format)[0] > 0) {
    type.layout = Is::fixed;
    type.coding = {.form = Form::binary, .width = static_cast<uint32_t>(parameters_of(format)[0])};
  } else if (format.starts_with("+w:")) {
    type.layout = Is::fixed_list;
    type.size = static_cast<uint32_t>(parameters_of(format)[0]);
  } else if (format.size() > 2 && (format.starts_with("ts") || format.starts_with("tt") || format.starts_with("tD"))) {
    read_time_format(format, type);
  }
}

/// Sets all that follows from the fields of an ArrowSchema.
void classify(ArrowType& type, bool is_dictionary) {
  read_format(type.format, type);
  std::string_view extension;
  metadata_at(type.metadata.empty() ? nullptr : type.metadata.data(), extension);
  if (extension == "arrow.uuid" && type.format == "w:16") type.coding.form = Form::uuid;
  if (std::ranges::count(type.children, Is::unreadable, &ArrowType::layout) != 0) {
    type.layout = Is::unreadable;
  } else if (is_dictionary) {
    type.layout = type.children.front().layout <= Is::views ? Is::dictionary : Is::unreadable;
    type.coding = type.children.front().coding;
  } else if (type.layout == Is::map) {
    std::vector<ArrowType>& pair = type.children.at(0).children;
    if (!pair.at(0).is_nested()) return;
    type.layout = Is::list;
    pair.at(0).name = "key";
    pair.at(1).name = "value";
  }
}

ArrowType type_at_depth(const ArrowSchema& schema, int depth) {
  std::string_view extension;
  ArrowType type{.format = schema.format,
                 .name = schema.name != nullptr ? schema.name : "",
                 .metadata = std::string(metadata_at(schema.metadata, extension)),
                 .flags = schema.flags};
  if (depth > kMostTypeDepth) return type;
  for (int64_t child = 0; child < schema.n_children; ++child) {
    type.children.push_back(type_at_depth(*schema.children[child], depth + 1));
  }
  if (schema.dictionary != nullptr) type.children = {type_at_depth(*schema.dictionary, depth + 1)};
  classify(type, schema.dictionary != nullptr);
  return type;
}

void save_type(const ArrowType& type, Bytes& out) {
  const auto put_number = [&](uint64_t number) { out.end_at(put_varint(out.room(kMaxVarintBytes), number)); };
  const auto put_text = [&](std::string_view text) {
    put_number(text.size());
    out.append(text);
  };
  for (const std::string_view text : {type.format, type.name, type.metadata}) put_text(text);
  put_number(static_cast<uint64_t>(type.flags));
  put_number(type.categories.size());
  for (const std::string& category : type.categories) put_text(category);
  put_number(type.children.size());
  for (const ArrowType& child : type.children) save_type(child, out);
  put_number(type.layout == Is::dictionary ? 1 : 0);
}

ArrowType load_type(const char*& in) {
  ArrowType type;
  for (std::string* const text : {&type.format, &type.name, &type.metadata}) *text = get_string(in);
  type.flags = static_cast<int64_t>(get_varint(in));
  type.categories.resize(get_varint(in));
  for (std::string& category : type.categories) category = get_string(in);
  type.children.resize(get_varint(in));
  for (ArrowType& child : type.children) child = load_type(in);
  classify(type, get_varint(in) != 0);
  return type;
}

}  // namespace

ArrowType ArrowType::of(const ArrowSchema& schema) { return type_at_depth(schema, 0); }

ArrowType ArrowType::usual(const Type& type) {
  const Coding coding = usual_coding(type);
  ArrowType usual;
  if (coding.is_decimal()) {
    usual.format = fmt::format("d:{},{}", coding.precision, coding.scale);
  } else if (coding.units_per_second != 0) {
    usual.format = coding.form == Form::instant ? "tsu:UTC" : "tsu:";
  } else {
    usual.format = std::ranges::find_if(kPlainFormats, [&](const PlainFormat& plain) {
                     return plain.form == coding.form && plain.bytes == (coding.width != 0 ? coding.width : 4);
                   })->format;
  }
  classify(usual, false);
  return usual;
}

SharedSchema ArrowType::to_schema() const {
  const auto texts = std::make_shared<const std::vector<std::string>>(std::vector{format, name, metadata});
  std::vector<SharedSchema> parts;
  parts.reserve(children.size());
  for (const ArrowType& child : children) parts.push_back(child.to_schema());
  const ArrowSchema schema{.format = (*texts)[0].c_str(),
                           .name = (*texts)[1].c_str(),
                           .metadata = metadata.empty() ? nullptr : (*texts)[2].data(),
                           .flags = flags};
  if (layout == Is::dictionary) return make_node<ArrowSchema>(schema, {}, parts.front(), texts);
  return make_node<ArrowSchema>(schema, std::move(parts), nullptr, texts);
}

std::shared_ptr<const StoredType> ArrowType::save() const {
  Bytes saved;
  saved.append(kSavedStart);
  save_type(*this, saved);
  return std::make_shared<const StoredType>(StoredType{std::string(saved.view())});
}

bool ArrowType::is_saved(const StoredType& stored) { return stored.footer.starts_with(kSavedStart); }

ArrowType ArrowType::load(const StoredType& stored) {
  const char* in = &stored.footer[kSavedStart.size()];
  return load_type(in);
}

bool ArrowType::has_layout_of(const ArrowType& other) const {
  return format == other.format && std::ranges::equal(children, other.children, &ArrowType::has_layout_of);
}

void ArrowType::widen_indexes() {
  if (size >= sizeof(int32_t)) return;
  format = "i";
  size = sizeof(int32_t);
}

uint64_t ArrowType::most_categories() const {
  const bool is_signed = format.front() >= 'a';
  return uint64_t{1} << std::min(8 * size - (is_signed ? 1 : 0), 31U);
}

}  // namespace tenon

// NOLINTEND(misc-no-recursion)
