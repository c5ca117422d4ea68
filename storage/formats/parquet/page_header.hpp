#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "storage/formats/parquet/thrift.hpp"

// Arrow reads a header only together with its whole page. Nothing here needs Arrow, so it can be fuzzed anywhere.

namespace tenon {

/// What a reader needs from the header of a page. Its enums have the numbers of parquet.thrift.
struct PageHeader {
  enum class Type : uint8_t { data, index, dictionary, second_data, unknown };
  enum class Encoding : uint8_t { plain, plain_dictionary = 2, rle, delta = 5, rle_dictionary = 8, unknown = 10 };

  size_t bytes = 0;  ///< Of the header itself.
  Type type = Type::unknown;
  size_t plain_bytes = 0;
  size_t packed_bytes = 0;
  std::optional<uint32_t> checksum;
  size_t values = 0;                      ///< Nulls included.
  Encoding encoding = Encoding::unknown;  ///< Or one with no name here, which only Arrow decodes.

  // Of the definition and repetition levels in a data page of the first version.
  Encoding level_encoding = Encoding::rle;
  Encoding repetition_encoding = Encoding::rle;

  // A data page of the second version begins with these levels, which both sizes above count. They are never packed.
  size_t repetition_bytes = 0;
  size_t definition_bytes = 0;
  bool is_packed = true;

  friend bool operator==(const PageHeader&, const PageHeader&) = default;
};

/// Returns nothing if the header runs past the end of `bytes`. Throws Thrift::Damaged.
[[nodiscard]] std::optional<PageHeader> read_page_header(std::string_view bytes);

/// The bytes of a header that `read_page_header` has passed, with this checksum in place of any other.
[[nodiscard]] std::string with_checksum(std::string_view header, uint32_t checksum);

inline constexpr size_t kMostPageHeaderBytes = 64;

/// Writes the header of a dictionary, or of a data page of the first version, and returns the end. It has a checksum.
char* put_page_header(char* out, const PageHeader& header);

}  // namespace tenon
