#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/join/marks.hpp"
#include "core/join/slice_index.hpp"

namespace tenon {

/// Turns an ordinal back into a file and a line.
class LineMap {
 public:
  /// Notes that the rows from `ordinal` on are those of `file` from `line` on.
  void add(uint64_t ordinal, const std::string& file, uint64_t line) { parts_.push_back({ordinal, file, line}); }

  [[nodiscard]] std::string place(uint64_t ordinal) const {
    auto part = parts_.rbegin();
    while (part->ordinal > ordinal) ++part;
    return part->file + " line " + std::to_string(part->line + ordinal - part->ordinal);
  }

 private:
  struct Part {
    uint64_t ordinal;
    std::string file;
    uint64_t line;
  };
  std::vector<Part> parts_;
};

/// What reading a lookup has left for those who probe it.
struct LookupState {
  std::optional<SliceIndex> index;  ///< Absent where the lookup was spilled.
  std::optional<Marks> marks;       ///< For a right or full join.
  Kind domain = Kind::null;         ///< What the untyped parts of its range are read as.
  LineMap lines;
};

}  // namespace tenon
