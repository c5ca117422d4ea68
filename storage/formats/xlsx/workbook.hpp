#pragma once

#include <memory>
#include <string>
#include <vector>

#include "storage/formats/xlsx/archive.hpp"
#include "storage/formats/xlsx/elements.hpp"
#include "storage/formats/xlsx/numbers.hpp"
#include "storage/formats/xlsx/shared_strings.hpp"

namespace tenon {

struct WorkbookLimits {
  size_t element_bytes = 0;  ///< The XML of one row or text.
  size_t row_bytes = 0;      ///< The cells of one row, with the shared strings that they refer to.
  size_t string_bytes = 0;   ///< The shared strings that stay in memory.
  std::string_view temp{};   ///< Where the others go, as `scratch_folder` takes it.
};

/// All that the cells of a workbook refer to. Once its strings are loaded, it may outlive the Workbook.
struct CellTables {
  SharedStrings strings;
  std::vector<Shown> styles{};
  DateSystem dates = DateSystem::from_1900;
  bool asks_to_compute = false;  ///< Whether its writer left the formulas to be computed when it is opened.
};

/// An open workbook. Only one thread at a time may use it.
class Workbook {
 public:
  /// Reads its list of sheets and its styles. Throws DataError, which names `name`.
  Workbook(File file, const FileStamp& stamp, std::string name, const WorkbookLimits& limits);

  [[nodiscard]] const Archive& archive() const { return archive_; }
  [[nodiscard]] const WorkbookLimits& limits() const { return limits_; }
  [[nodiscard]] const std::shared_ptr<CellTables>& tables() const { return tables_; }
  /// Those that have cells, which leaves out charts.
  [[nodiscard]] const std::vector<std::string>& sheet_names() const { return sheet_names_; }

  /// The rows of a sheet. They must not outlive this.
  [[nodiscard]] Elements rows_of(size_t sheet);

 private:
  /// How one entry of the archive refers to another.
  struct Relation {
    std::string id;
    std::string kind;
    std::string path;
  };

  [[nodiscard]] std::unique_ptr<Stream> open(const std::string& path);
  [[nodiscard]] Elements elements(const std::string& path, std::string_view parent, std::string_view child);
  [[nodiscard]] std::vector<Relation> relations_of(const std::string& path);
  void read_sheets(const std::string& path, const std::vector<Relation>& relations);
  void read_styles(const std::string& path);
  /// Counts what the lists above hold, and refuses a workbook whose lists are too long.
  void hold(size_t bytes);

  Archive archive_;
  WorkbookLimits limits_;
  std::vector<std::string> sheet_names_;
  std::vector<std::string> sheet_paths_;
  std::shared_ptr<CellTables> tables_;
  size_t held_bytes_ = 0;
};

}  // namespace tenon
