#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tenon/job.hpp"

namespace tenon {

/// The path that stands for standard input or output.
inline constexpr std::string_view kStandardStream = "-";

enum class Compression : uint8_t { none, gzip, zstd };

/// What the extensions of a file say about it, in any letter case.
struct FileFormat {
  Format format = Format::csv;
  Compression compression = Compression::none;
  char delimiter = ',';
};

/// `requested` overrides the format that the extension gives.
[[nodiscard]] FileFormat format_of(std::string_view path, Format requested = Format::by_extension);

/// The extensions of a file in this format, such as `.tsv.gz`.
[[nodiscard]] std::string extension_of(const FileFormat& format);

}  // namespace tenon
