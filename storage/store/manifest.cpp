#include "storage/store/manifest.hpp"

#include <xxhash.h>

#include <array>
#include <type_traits>

#include "core/base/ascii.hpp"
#include "core/base/codec.hpp"

namespace tenon {
namespace {

/// Visits the fields of a record in the order that the format gives them.
template <typename Visit, typename Record>
void visit_fields(Visit& visit, Record& it) {
  const auto each = [&](auto&... fields) { (visit(fields), ...); };
  using Plain = std::remove_const_t<Record>;
  if constexpr (std::is_same_v<Plain, StoreColumn>) {
    each(it.name, it.type, it.as_float);
  } else if constexpr (std::is_same_v<Plain, StoreLayout>) {
    each(it.key, it.compare, it.nulls_match, it.from, it.to, it.inclusive);
  } else if constexpr (std::is_same_v<Plain, Manifest::Origin>) {
    each(it.name, it.first_ordinal, it.first_line);
  } else if constexpr (std::is_same_v<Plain, Manifest::StoredFile>) {
    each(it.name, it.size, it.checksum);
  } else if constexpr (std::is_same_v<Plain, Manifest>) {
    each(it.columns, it.keeps_empty_text, it.decimal_mark, it.zone, it.layout, it.domain, it.checked, it.source,
         it.origins, it.merged, it.notes, it.rows, it.text_bytes, it.next_ordinal, it.empty_intervals, it.sample_keys,
         it.excluded, it.malformed, it.blank_lines, it.dictionary, it.files);
  } else {
    each(it.first, it.second);
  }
}

uint64_t checksum_of(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

struct Encoder {
  std::string bytes;

  template <typename T>
  void operator()(const T& value) {
    if constexpr (std::is_scalar_v<T>) {
      std::array<char, kMaxVarintBytes> varint{};
      bytes.append(varint.data(), put_varint(varint.data(), static_cast<uint64_t>(value)));
    } else if constexpr (std::is_same_v<T, std::string>) {
      (*this)(value.size());
      bytes += value;
    } else if constexpr (requires { value.size(); }) {
      (*this)(value.size());
      for (const auto& item : value) (*this)(item);
    } else {
      visit_fields(*this, value);
    }
  }
};

struct Decoder {
  const char* in;

  void operator()(std::string& text) { text = get_string(in); }

  void operator()(std::map<std::string, std::string>& map) {
    Pairs pairs;
    (*this)(pairs);
    map.insert(pairs.begin(), pairs.end());
  }

  template <typename T>
  void operator()(T& value) {
    if constexpr (std::is_scalar_v<T>) {
      value = static_cast<T>(get_varint(in));
    } else if constexpr (requires { value.size(); }) {
      value.resize(get_varint(in));
      for (auto& item : value) (*this)(item);
    } else {
      visit_fields(*this, value);
    }
  }
};

/// Where a stored type ends. The `units_per_second` of a duration follow as digits, but so does a Parquet footer end.
size_t end_of_type(std::string_view stored) {
  const size_t digits = stored.find_last_not_of("0123456789") + 1;
  return stored.substr(0, digits).ends_with("PAR") ? digits + 1 : digits;
}

}  // namespace

Schema Manifest::schema() const {
  Schema schema;
  const auto found_zone = zone.empty() ? nullptr : find_zone(zone);
  for (const StoreColumn& column : columns) {
    Type type = column.type.empty() ? Type{.declared = false} : parse_type(column.type);
    if (const size_t index = schema.size(); index < stored_types.size() && !stored_types[index].empty()) {
      std::string footer = stored_types[index];
      const size_t end = std::min(end_of_type(footer), footer.size());
      type.units_per_second = static_cast<uint32_t>(ascii::to_int(footer.substr(end)));
      footer.resize(end);
      type.stored = std::make_shared<const StoredType>(StoredType{footer});
    }
    if (!type.stored || type.kind == Kind::text) {
      type.decimal_mark = decimal_mark;
      type.thousands_mark = thousands_mark.value_or(0);
    }
    type.zone = found_zone;
    schema.names.push_back(column.name);
    schema.types.push_back(std::move(type));
  }
  return schema;
}

void Manifest::set_schema(const Schema& schema, const Dialect& dialect) {
  columns.clear();
  stored_types.clear();
  for (size_t column = 0; column < schema.size(); ++column) {
    const Type& type = schema.types[column];
    columns.push_back({schema.names[column], type.declared ? to_string(type) : ""});
    if (!type.stored) continue;
    stored_types.resize(schema.size());
    stored_types[column] = type.stored->footer;
    if (type.units_per_second != 0) stored_types[column] += std::to_string(type.units_per_second);
  }
  decimal_mark = dialect.decimal_mark;
  thousands_mark = dialect.thousands_mark;
  zone = dialect.zone;
}

std::string encode_manifest(const Manifest& manifest) {
  Encoder encode;
  encode(manifest);
  if (!manifest.stored_types.empty() || manifest.thousands_mark) encode(manifest.stored_types);
  if (manifest.thousands_mark) encode(*manifest.thousands_mark);
  std::string bytes(sizeof(uint64_t), '\0');
  put_fixed(bytes.data(), checksum_of(encode.bytes));
  return bytes + encode.bytes;
}

std::optional<Manifest> decode_manifest(std::string_view bytes) {
  Decoder decode{bytes.data()};
  if (bytes.size() <= sizeof(uint64_t)) return std::nullopt;
  if (get_fixed<uint64_t>(decode.in) != checksum_of(bytes.substr(sizeof(uint64_t)))) return std::nullopt;
  Manifest manifest;
  decode(manifest);
  if (decode.in != bytes.data() + bytes.size()) decode(manifest.stored_types);
  if (decode.in != bytes.data() + bytes.size()) decode(manifest.thousands_mark.emplace());
  return manifest;
}

}  // namespace tenon
