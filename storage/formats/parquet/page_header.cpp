#include "storage/formats/parquet/page_header.hpp"

#include <algorithm>

#include "core/base/codec.hpp"

namespace tenon {
namespace {

using PageType = PageHeader::Type;

using Wire = Thrift::Wire;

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

char* put_page_header(char* out, const PageHeader& header) {
  const auto put_head = [&](int step, Wire wire) { *out++ = static_cast<char>(step << 4 | static_cast<int>(wire)); };
  const auto put_next = [&](auto value) {
    const auto number = static_cast<uint32_t>(value);
    put_head(1, Wire::i32);
    out = put_varint(out, number << 1 ^ (0 - (number >> 31)));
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
