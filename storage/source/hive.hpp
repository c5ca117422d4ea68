#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/source/reader.hpp"

// Hive partitions: folders named `key=value`, which give every row below them a column.

namespace tenon {

struct Partition {
  std::string key;
  std::optional<std::string> value;  ///< Absent for null.
};

/// The partitions among the folders of a file's path, outermost first, with their escapes undone.
[[nodiscard]] std::vector<Partition> partitions_in(std::string_view file);
[[nodiscard]] std::vector<Partition> partitions_of(const Part& part);

}  // namespace tenon
