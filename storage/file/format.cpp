#include "storage/file/format.hpp"

#include <strings.h>

#include "core/job/words.hpp"

namespace tenon {
namespace {

bool strip_extension(std::string_view& path, std::string_view extension) {
  if (path.size() < extension.size()) return false;
  if (::strncasecmp(&path[path.size() - extension.size()], &extension.front(), extension.size()) != 0) return false;
  path.remove_suffix(extension.size());
  return true;
}

}  // namespace

FileFormat format_of(std::string_view path, Format requested) {
  FileFormat found;
  while (path.ends_with('/')) path.remove_suffix(1);  // of a folder of partitions
  if (strip_extension(path, ".gz")) {
    found.compression = Compression::gzip;
  } else if (strip_extension(path, ".zst")) {
    found.compression = Compression::zstd;
  }
  // A format's extension is the word for it in a job.
  for (const auto& [word, format] : words(Format()).subspan(1)) {  // the first is "auto"
    if (std::string_view rest = path; strip_extension(rest, word) && rest.ends_with('.')) found.format = format;
  }
  if (strip_extension(path, ".ndjson") || strip_extension(path, ".json")) found.format = Format::jsonl;
  if (strip_extension(path, ".xlsm")) found.format = Format::xlsx;
  if (strip_extension(path, ".tsv")) found.delimiter = '\t';
  if (requested != Format::by_extension) found.format = requested;
  return found;
}

std::string extension_of(const FileFormat& format) {
  const bool tabs = format.format == Format::csv && format.delimiter == '\t';
  std::string extension = '.' + std::string(tabs ? "tsv" : to_string(format.format));
  if (format.compression != Compression::none) extension += format.compression == Compression::gzip ? ".gz" : ".zst";
  return extension;
}

}  // namespace tenon
