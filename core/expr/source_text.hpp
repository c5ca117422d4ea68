#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace tenon {

/// Bytes of an expression's source, up to but not including `end`.
struct Extent {
  size_t begin = 0;
  size_t end = 0;
};

/// An expression as the user wrote it, and where the job has it. Borrows both.
struct SourceText {
  std::string_view text;
  std::string_view place;

  /// Throws JobError with the place and `message`, then the line that holds `offset` with a caret under it.
  [[noreturn]] void refuse(size_t offset, std::string_view message) const;

  /// Part of the source for use in a sentence: on one line, and cut when long.
  [[nodiscard]] std::string excerpt(Extent extent) const;
};

}  // namespace tenon
