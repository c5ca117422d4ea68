#include "storage/formats/parquet/page_header.hpp"

#include <algorithm>
#include <utility>

#include "core/base/codec.hpp"

namespace tenon {
namespace {

using PageType = PageHeader::Type;

using Wire = Thrift::Wire;

/// `step` is how far the field's number is past that of the one before.
char* put_field_head(char* out, int step, Wire wire) {
  return put_fixed(out, static_cast<uint8_t>(step << 4 | static_cast<int>(wire)));
}

char* put_number(char* out, uint32_t number) { return put_varint(out, number << 1 ^ (0 - (number >> 31))); }

// The numbers of fields below are those of parquet.thrift.

/// Reads DataPageHeader, DictionaryPageHeader or DataPageHeaderV2.
void read_details(Thrift& in, PageHeader& header, PageType type) {
  const bool second = type == PageType::second_data;
  in.fields([&](int64_t id, Wire wire) {
    if (second && id == 7) header.is_packed = wire != Wire::no;
    if (wire != Wire::i32) return false;
    if (id == 1) {
      header.values = in.size();
    } else if (id == (second ? 4 : 2)) {
      header.encoding = in.choice<PageHeader::Encoding>();
    } else if ((id == 3 || id == 4) && type == PageType::data) {
      (id == 3 ? header.level_encoding : header.repetition_encoding) = in.choice<PageHeader::Encoding>();
    } else if (second && (id == 5 || id == 6)) {
      (id == 5 ? header.definition_bytes : header.repetition_bytes) = in.size();
    } else {
      return false;
    }
    return true;
  });
}

}  // namespace

std::optional<PageHeader> read_page_header(std::string_view bytes) {
  Thrift in(bytes);
  PageHeader header;
  in.fields([&](int64_t id, Wire wire) {
    if (wire == Wire::i32 && id == 1) {
      header.type = in.choice<PageType>();
    } else if (wire == Wire::i32 && (id == 2 || id == 3)) {
      (id == 2 ? header.plain_bytes : header.packed_bytes) = in.size();
    } else if (wire == Wire::i32 && id == 4) {
      header.checksum = static_cast<uint32_t>(in.number());
    } else if (wire == Wire::record && id == 5) {
      read_details(in, header, PageType::data);
    } else if (wire == Wire::record && (id == 7 || id == 8)) {
      read_details(in, header, id == 7 ? PageType::dictionary : PageType::second_data);
    } else {
      return false;
    }
    return true;
  });
  if (in.cut_short()) return std::nullopt;
  if (header.repetition_bytes + header.definition_bytes > std::min(header.plain_bytes, header.packed_bytes))
    throw Thrift::Damaged();
  header.bytes = in.used();
  return header;
}

std::string with_checksum(std::string_view header, uint32_t checksum) {
  constexpr int64_t kChecksumField = 4;
  std::string bytes((1 + kMaxVarintBytes) * header.size() + kMostPageHeaderBytes, '\0');
  char* out = bytes.data();
  int64_t last = 0;
  const auto put_field = [&](int64_t id, Wire wire) {
    const bool near = id > last && id - last < static_cast<int64_t>(Thrift::kLongList);
    out = put_field_head(out, near ? static_cast<int>(id - last) : 0, wire);
    if (!near) out = put_number(out, static_cast<uint32_t>(id));
    last = id;
  };
  Thrift in(header);
  bool placed = false;
  for (int64_t id = 0;;) {
    const Wire wire = in.field(id);
    if ((wire == Wire::stop || id >= kChecksumField) && !std::exchange(placed, true)) {
      put_field(kChecksumField, Wire::i32);
      out = put_number(out, checksum);
    }
    if (wire == Wire::stop) break;
    const size_t start = in.used();
    in.skip(wire);
    if (id == kChecksumField) continue;
    put_field(id, wire);
    out += header.copy(out, in.used() - start, start);
  }
  bytes.resize(static_cast<size_t>(put_field_head(out, 0, Wire::stop) - bytes.data()));
  return bytes;
}

char* put_page_header(char* out, const PageHeader& header) {
  const auto put_head = [&](int step, Wire wire) { out = put_field_head(out, step, wire); };
  const auto put_next = [&](auto value) {
    out = put_number(put_field_head(out, 1, Wire::i32), static_cast<uint32_t>(value));
  };
  const bool is_data = header.type == PageType::data;
  put_next(header.type);
  put_next(header.plain_bytes);
  put_next(header.packed_bytes);
  put_next(header.checksum.value());
  put_head(is_data ? 1 : 3, Wire::record);
  put_next(header.values);
  put_next(header.encoding);
  for (int levels = 0; is_data && levels < 2; ++levels) put_next(header.level_encoding);
  put_head(0, Wire::stop);
  put_head(0, Wire::stop);
  return out;
}

}  // namespace tenon
