#pragma once

#include <string>
#include <vector>

#include "core/value/type.hpp"

namespace tenon {

/// The columns of a source or an output.
struct Schema {
  std::vector<std::string> names;
  std::vector<Type> types;
  bool has_empty_text = false;  ///< Whether a cell may be `""`, as Parquet and databases tell that from null.

  [[nodiscard]] size_t size() const { return names.size(); }
};

}  // namespace tenon
