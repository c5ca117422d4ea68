#include <fmt/format.h>

#include <string>

#include "core/base/bytes.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"
#include "tests/support/workbook.hpp"

// Small files that would need many times the least cap if they were held. `shell` fails any run that passes it.

namespace tenon::test {
namespace {

constexpr size_t kShrink = kSanitized ? 10 : 1;

std::string repeated(std::string_view text, size_t count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

/// Copies a file to standard output, in `format`, and gives that to a command.
Outcome copy_under_cap(const std::string& name, const std::string& bytes, std::string_view into = "wc -l",
                       std::string_view format = "csv") {
  const Folder folder;
  folder.write(name, bytes);
  folder.write("job.toml",
               fmt::format("[main]\npath = '{}'\n[[output]]\nname = 'o'\npath = '-'\nformat = '{}'\n", name, format));
  return shell(folder, fmt::format("tenon run job.toml -q --memory 64MiB --threads 4 | {}", into));
}

Outcome copy_sheet(LongText rows, LongText strings = {}, std::string_view into = "wc -l") {
  const Book book{.sheets = {{"S", std::move(rows)}}, .strings = std::move(strings)};
  return copy_under_cap("m.xlsx", book.file(), into);
}

constexpr std::string_view kFirstString = R"(<c t="s"><v>0</v></c>)";

TEST_CASE("the cap holds for a sheet of a million rows, each with a shared string of its own", "[memory][xlsx]") {
  constexpr size_t kCount = 1'000'000 / kShrink;
  LongText rows{text_row({"text"})};
  LongText strings;
  for (size_t row = 0; row < kCount; ++row) {
    rows.start += fmt::format(R"(<row><c t="s"><v>{}</v></c></row>)", row * 7 % kCount);
    strings.start += fmt::format("<si><t>{:090}</t></si>", row);
  }
  const std::string count_right = fmt::format("awk 'NR > 1 && $1 == (NR - 2) * 7 % {}' | wc -l", kCount);
  const Outcome outcome = copy_sheet(std::move(rows), std::move(strings), count_right);
  CHECK(outcome.out == fmt::format("{}\n", kCount));
}

TEST_CASE("the cap holds for a workbook that unpacks to gigabytes", "[memory][xlsx]") {
  const std::string head = text_row({"a"});
  constexpr size_t kCount = 2048 / kShrink;
  CHECK(copy_sheet({head, std::string(kMiB, ' ') + text_row({"1"}), kCount}).out == fmt::format("{}\n", kCount + 1));

  const std::string letters(kMiB, 'x');
  const std::string too_long = "too long for the memory cap";
  CHECK_THAT(copy_sheet({head + "<row><c><v>", letters, kCount, "</v></c></row>"}).err, ContainsSubstring(too_long));
  CHECK_THAT(copy_sheet({head}, {"<si><t>", letters, kCount, "</t></si>"}).err, ContainsSubstring(too_long));
  CHECK(copy_sheet({head, "<row><c><v>1</v>" + repeated("<a/>b", 50'000) + "</c></row>", 50}).out == "51\n");
}

TEST_CASE("the cap holds where few cells of a sheet make much text", "[memory][xlsx]") {
  const LongText long_string{"<si><t>" + std::string(32'000, 'x') + "</t></si>"};
  CHECK(copy_sheet({text_row({"a"}), fmt::format("<row>{}</row>", kFirstString), 10'000}, long_string).out ==
        "10001\n");

  std::vector<std::string> names(5000);
  for (size_t column = 0; column < names.size(); ++column) names[column] = std::to_string(column);
  CHECK(copy_sheet({text_row(names), "<row><c><v>1</v></c></row>", 5000}).out == "5001\n");
  CHECK_THAT(copy_sheet({text_row(names) + "<row>" + repeated(kFirstString, names.size()) + "</row>"}, long_string).err,
             ContainsSubstring("row 2: the row is too long"));
}

TEST_CASE("a workbook with too many files or styles is refused", "[memory][xlsx]") {
  std::vector<std::pair<std::string, LongText>> files(30'000);
  for (size_t file = 0; file < files.size(); ++file) files[file].first = std::to_string(file);
  CHECK_THAT(copy_under_cap("m.xlsx", zip_of(files)).err, ContainsSubstring("too many files"));
  const Book book{.sheets = {{"S", {}}}, .formats = std::vector<std::string>(30'000, "0.0")};
  CHECK_THAT(copy_under_cap("m.xlsx", book.file()).err, ContainsSubstring("too many sheets or styles"));
}

TEST_CASE("JSON that is too deep, long or wide is refused under the cap", "[memory][jsonl]") {
  const auto refusal = [](const std::string& line) { return copy_under_cap("m.jsonl", "{\"a\":1}\n" + line).err; };
  const std::string deep = "nested more than 100 deep";
  CHECK_THAT(refusal(R"({"a":)" + repeated("[", 250'000) + repeated("]", 250'000) + "}"), ContainsSubstring(deep));
  CHECK_THAT(refusal(repeated(R"({"a":)", 80'000) + "1" + repeated("}", 80'000)), ContainsSubstring(deep));
  CHECK_THAT(refusal(std::string(80 * kMiB, '[')), ContainsSubstring("line 2: the line that begins"));
  std::string fields;
  for (int field = 0; field < 20'000; ++field) fields += fmt::format("{{\"{}\":1}}\n", field);
  CHECK_THAT(refusal(fields), ContainsSubstring("more than 10000 fields"));
}

TEST_CASE("the cap holds for sparse JSON Lines, in and out", "[memory][jsonl]") {
  constexpr size_t kCount = 5000 / kShrink;
  std::string lines;
  for (size_t row = 0; row < kCount; ++row) lines += fmt::format("{{\"{:0100}\":1}}\n", row % 500);
  CHECK(copy_under_cap("m.jsonl", lines, R"(grep -c '^{"0.*":1[,}]')", "jsonl").out == fmt::format("{}\n", kCount));
}

}  // namespace
}  // namespace tenon::test
