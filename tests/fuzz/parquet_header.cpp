// The header of a Parquet page must read the same however much follows it, and as unfinished however it is cut.

#include <optional>
#include <vector>

#include "storage/formats/parquet/page_header.hpp"
#include "tests/fuzz/target.hpp"

namespace tenon::fuzz {
namespace {

/// Reads a copy with no padding, so that AddressSanitizer sees any overrun.
std::optional<PageHeader> read_copy(std::string_view bytes) {
  const std::vector<char> copy(bytes.begin(), bytes.end());
  return read_page_header({copy.data(), copy.size()});
}

}  // namespace

void try_input(Input input) {
  const std::string_view bytes = input.rest();
  std::optional<PageHeader> header;
  try {
    header = read_copy(bytes);
  } catch (const Thrift::Damaged&) {
    return;
  }
  if (!header) return;
  HOLDS(header->bytes > 0 && header->bytes <= bytes.size());
  HOLDS(header->repetition_bytes + header->definition_bytes <= std::min(header->plain_bytes, header->packed_bytes));
  HOLDS(read_copy(bytes.substr(0, header->bytes)) == header);
  for (size_t size = 0; size < header->bytes; ++size) HOLDS(!read_copy(bytes.substr(0, size)));
}

}  // namespace tenon::fuzz
