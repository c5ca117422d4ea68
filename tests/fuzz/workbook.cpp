// An input is two digits, a format, shared strings and the rows of a sheet, a line each, and then changes to the bytes
// of the file. The workbook must be refused, or else give canonical rows that do not depend on the chunks.

#include "tests/support/workbook.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include "storage/file/transcoder.hpp"
#include "storage/formats/xlsx/module.hpp"
#include "tests/fuzz/target.hpp"

namespace tenon::fuzz {
namespace {

/// A part that holds these bytes until the next call.
Part part_of(const std::string& bytes) {
  static const int kFile = ::memfd_create("fuzz", 0);
  HOLDS(::ftruncate(kFile, 0) == 0 && ::pwrite(kFile, bytes.data(), bytes.size(), 0) == std::ssize(bytes));
  return {.name = std::to_string(kFile), .folder = std::make_shared<std::filesystem::path>("/proc/self/fd")};
}

/// The line and the cells of each row, or nothing for a workbook that is refused.
std::optional<std::string> read_sheet(const Part& part, size_t chunk_bytes) {
  try {
    const auto reader =
        open_xlsx_reader({}, {part}, {.chunk_bytes = chunk_bytes, .row_bytes = kMiB, .memory_cap = kMiB});
    std::string text;
    uint64_t line = 0;
    for (Chunk chunk; reader->next(chunk); line += chunk.lines) {
      reader->decode(chunk);
      for (size_t row = 0; row < chunk.size(); ++row) {
        text += fmt::format("{}:{}\n", line + chunk.lines_before(row), chunk.rows.row(row));
      }
      for (size_t fault = 0; fault < chunk.malformed.size(); ++fault) HOLDS(is_valid_utf8(chunk.explain(chunk, fault)));
      const std::vector<uint32_t> starts = chunk.rows.starts;
      chunk.rows.find_cells();
      HOLDS(chunk.rows.starts == starts);
    }
    HOLDS(is_valid_utf8(text));
    return text;
  } catch (const DataError& error) {
    HOLDS(is_valid_utf8(error.what()));
    return std::nullopt;
  }
}

}  // namespace

void try_input(Input input) {
  const auto chunk_bytes = input.pick<size_t>({1, 200});
  test::Book book{.from_1904 = input.pick<bool>({false, true})};
  book.formats = {std::string(input.until('\n'))};
  book.strings = {std::string(input.until('\n'))};
  book.sheets = {{"S", {std::string(input.until('\n'))}}};
  std::string file = book.file();
  while (!input.rest().empty()) {
    const uint64_t place = input.number() % file.size();
    file[file.size() - 1 - place] = static_cast<char>(input.byte());
  }
  const Part part = part_of(file);
  HOLDS(read_sheet(part, 4 * kKiB) == read_sheet(part, chunk_bytes));
}

}  // namespace tenon::fuzz
