#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tenon::test {

/// Text that may be far too large to hold: `middle` comes `count` times.
struct LongText {
  std::string start{};
  std::string middle{};
  size_t count = 0;
  std::string end{};
};

/// A zip archive of these files, by name. Each must be under 4 GiB.
[[nodiscard]] std::string zip_of(const std::vector<std::pair<std::string, LongText>>& files);

/// The XML inside the lists of a workbook.
struct Book {
  std::vector<std::pair<std::string, LongText>> sheets{};  ///< Each one's name, and its `<row>` elements.
  LongText strings{};                                      ///< `<si>` elements.
  std::vector<std::string> formats{};  ///< Those of styles 1, 2 and so on: a code, or the number of a built-in one.
  bool from_1904 = false;
  bool asks_to_compute = false;

  /// The bytes of its file.
  [[nodiscard]] std::string file() const;
};

/// The file of a workbook with one sheet, named Sheet1.
[[nodiscard]] std::string workbook_of(std::string rows);

[[nodiscard]] std::string xml_text(std::string_view text);
/// A cell that holds its own text, or nothing.
[[nodiscard]] std::string text_cell(std::string_view text);
/// A row of such cells.
[[nodiscard]] std::string text_row(const std::vector<std::string>& texts);

}  // namespace tenon::test
