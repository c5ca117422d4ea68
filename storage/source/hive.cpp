#include "storage/source/hive.hpp"

#include <strings.h>

#include <charconv>
#include <cstdint>
#include <utility>

namespace tenon {
namespace {

/// As in Hive, a `%` without two hex digits is itself, and so is `+`.
std::string unescape(std::string_view name) {
  std::string text;
  for (size_t at = 0; at < name.size(); ++at) {
    const std::string_view digits = name.substr(at + 1, 2);
    const char* const end = digits.data() + digits.size();
    uint8_t byte = 0;
    const bool escaped = name[at] == '%' && digits.size() == 2 && std::from_chars(end - 2, end, byte, 16).ptr == end;
    text += escaped ? static_cast<char>(byte) : name[at];
    at += escaped ? 2 : 0;
  }
  return text;
}

/// Bytes beyond ASCII stay as they are, as in Hive and Spark, since escapes would leave room for few of them.
bool needs_escape(char byte) {
  const bool is_letter = (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
  const bool is_digit = byte >= '0' && byte <= '9';
  return static_cast<uint8_t>(byte) < 0x80 && !is_letter && !is_digit && byte != '-' && byte != '_' && byte != '.';
}

}  // namespace

std::vector<Partition> partitions_in(std::string_view file) {
  std::vector<Partition> partitions;
  for (size_t end = file.find('/'); end != std::string_view::npos; end = file.find('/')) {
    const std::string_view folder = file.substr(0, end);
    file.remove_prefix(end + 1);
    const size_t equals = folder.find('=');
    if (equals == 0 || equals == std::string_view::npos) continue;
    Partition& partition = partitions.emplace_back(Partition{.key = unescape(folder.substr(0, equals))});
    if (const std::string_view value = folder.substr(equals + 1); value != kNullPartition) {
      partition.value = unescape(value);
    }
  }
  return partitions;
}

std::vector<Partition> partitions_of(const Part& part) {
  if (part.partitions_at == Part::kNamedInFull) return {};
  return partitions_in(std::string_view(part.name).substr(part.partitions_at));
}

void append_partition(std::string& path, std::string_view key, std::optional<std::string_view> value) {
  (path += key) += '=';
  if (!value) {
    path += kNullPartition;
    return;
  }
  // DuckDB takes the bare word for null.
  bool escapes = value->size() == 4 && ::strncasecmp(value->data(), "null", value->size()) == 0;
  for (const char byte : *value) {
    if (std::exchange(escapes, false) || needs_escape(byte)) {
      constexpr std::string_view kDigits = "0123456789ABCDEF";
      path += {'%', kDigits[byte / 16], kDigits[byte % 16]};
    } else {
      path += byte;
    }
  }
}

}  // namespace tenon
