#include "storage/source/hive.hpp"

#include <charconv>
#include <cstdint>

namespace tenon {
namespace {

constexpr std::string_view kNullPartition = "__HIVE_DEFAULT_PARTITION__";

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

}  // namespace tenon
