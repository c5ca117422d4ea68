#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/source/reader.hpp"

// Hive partitions: folders named `key=value`, which give every row below them a column.

namespace tenon {

/// While a folder holds an empty file of this name, some of its partitions may be new and others still old or absent.
inline constexpr std::string_view kReplacingMark = ".tenon-replacing";

/// What a folder has for a value that is null. No escape makes other programs read it as text.
inline constexpr std::string_view kNullPartition = "__HIVE_DEFAULT_PARTITION__";

struct Partition {
  std::string key;
  std::optional<std::string> value;  ///< Absent for null.
};

/// The partitions among the folders of a file's path, outermost first, with their escapes undone.
[[nodiscard]] std::vector<Partition> partitions_in(std::string_view file);
[[nodiscard]] std::vector<Partition> partitions_of(const Part& part);

/// Appends the name of a partition's folder, with no slash in its value. Different values give different names.
void append_partition(std::string& path, std::string_view key, std::optional<std::string_view> value);

}  // namespace tenon
