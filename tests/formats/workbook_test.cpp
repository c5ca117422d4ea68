#include <fmt/format.h>

#include <cstdlib>

#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/shell.hpp"
#include "tests/support/workbook.hpp"
#include "tests/unit/reading.hpp"

namespace tenon::test {
namespace {

/// What a workbook holds, which must not depend on the size of its chunks.
Pass read_workbook(const std::string& file, const Dialect& dialect = {}) {
  const Folder folder;
  folder.write("b.xlsx", file);
  ReadLimits tiny = kReadLimits;
  tiny.chunk_bytes = 1;
  tiny.memory_cap = kKiB;  // the shared strings go to disk
  try {
    Pass pass = read_pass(*open_paths(folder, {"b.xlsx"}, dialect));
    if (pass.error.empty()) CHECK((pass == read_pass(*open_paths(folder, {"b.xlsx"}, dialect, tiny))));
    return pass;
  } catch (const DataError& error) {
    return {.error = error.what()};
  }
}

/// The cell that is read for this one, in a workbook that is otherwise as `book`.
std::string read_cell(const std::string& cell, Book book = {}, const Dialect& dialect = {}) {
  book.sheets = {{"S", {text_row({"id", "v"}) + "<row>" + text_cell("1") + cell + "</row>"}}};
  const Pass pass = read_workbook(book.file(), dialect);
  if (!pass.error.empty()) return pass.error;
  if (!pass.faults.empty()) return pass.faults.front();
  const size_t begin = std::string_view("id,v\n1,").size();
  return pass.text.substr(begin, pass.text.size() - begin - 1);
}

TEST_CASE("a number in a workbook has its shortest spelling, and text stays as it is", "[xlsx]") {
  for (const auto& [stored, read] : Pairs{{"1.1000000000000001", "1.1"},
                                          {"0.30000000000000004", "0.30000000000000004"},
                                          {"42.0", "42"},
                                          {"-7", "-7"},
                                          {"0", "0"},
                                          {"1E-3", "0.001"},
                                          {"1.23456789012345E+14", "123456789012345"},
                                          {"1.2345678901234501E+18", "1.23456789012345e+18"},
                                          {"9007199254740993", "9007199254740993"}}) {
    CHECK(read_cell("<c><v>" + stored + "</v></c>") == read);
  }
  CHECK(read_cell(text_cell("007.50")) == "007.50");
  CHECK(read_cell(R"(<c t="b"><v>1</v></c>)") == "true");
  CHECK(read_cell(R"(<c t="b"><v>0</v></c>)") == "false");
  CHECK(read_cell("<c><v>1.234</v></c>", {}, {.decimal_mark = ','}) == R"("1,234")");
}

TEST_CASE("a cell's format tells a date from a number", "[xlsx]") {
  const auto read = [](const std::string& format, const std::string& days, bool from_1904 = false) {
    return read_cell(R"(<c s="1"><v>)" + days + "</v></c>", {.formats = {format}, .from_1904 = from_1904});
  };
  CHECK(read("14", "46037") == "2026-01-15");
  CHECK(read("14", "44575", true) == "2026-01-15");
  CHECK(read("14", "0", true) == "1904-01-01");
  CHECK(read("14", "46037.5") == "2026-01-15 12:00:00");
  CHECK(read("22", "46037") == "2026-01-15 00:00:00");
  CHECK(read("22", "46037.999999999993") == "2026-01-16 00:00:00");
  CHECK(read("yyyy\\-mm\\-dd hh:mm:ss.000", "46037.354168090278") == "2026-01-15 08:30:00.123");
  CHECK(read("[$-409]mmmm;@", "46037") == "2026-01-15");
  CHECK(read("14", "1") == "1900-01-01");
  CHECK(read("14", "59") == "1900-02-28");
  CHECK(read("14", "60") == "1900-02-29");
  CHECK(read("14", "61") == "1900-03-01");
  CHECK(read("14", "2958465") == "9999-12-31");
  CHECK(read("14", "2958466") == "2958466");
  CHECK(read("h:mm AM/PM", "0.5625") == "13:30:00");
  CHECK(read("[h]:mm", "1.5625") == "37:30:00");
  for (const char* const format : {"General", R"(0.0 "days")", "[Red]0.00", "0\\ \\m", "0.00E+00", "[>100]0", "10"}) {
    CHECK(read(format, "12.5") == "12.5");
  }
  CHECK(read_cell(R"(<c t="d" s="1"><v>2026-01-15T00:00:00</v></c>)", {.formats = {"14"}}) == "2026-01-15");
}

TEST_CASE("text in a workbook is read however it is stored", "[xlsx]") {
  const auto read = [](const std::string& item) {
    return read_cell(R"(<c t="s"><v>1</v></c>)", {.strings = {"<si><t/></si><si>" + item + "</si>"}});
  };
  CHECK(read("<t>a &amp; b, &#233;</t>") == R"("a & b, é")");
  CHECK(read("<r><rPr><b/></rPr><t>one</t></r><r><t> </t></r><r><t>two</t></r><rPh><t>guide</t></rPh>") == "one two");
  CHECK(read("<t>a_x000D_\r\nb _x005F_x000D_ _xD83D__xDE00_ _xD83D_</t>") == "\"a\r\nb _x000D_ 😀 _xD83D_\"");
  CHECK(read("<t><![CDATA[</si>]]><!-- </si> -->!</t>") == "</si>!");
  CHECK(read("<t></t>").empty());
  const std::string prefixed = R"(<x:row r='2'><x:c r='B2' t='str'><x:v>b</x:v></x:c></x:row >)";
  CHECK(read_workbook(workbook_of(text_row({"a", "b"}) + "\n<!-- <row> -->" + prefixed)).text == "a,b\n,b\n");
}

TEST_CASE("a formula gives its stored result, and an error makes its row malformed", "[xlsx]") {
  CHECK(read_cell("<c><f>1+1</f><v>2</v></c>") == "2");
  CHECK(read_cell(R"(<c t="str"><f>"a"</f><v>a</v></c>)") == "a");
  CHECK(read_cell(R"(<c t="str"><f>""</f><v/></c>)").empty());
  CHECK_THAT(read_cell("<c><f>1+1</f><v/></c>"), ContainsSubstring("the formula in cell B2 has no stored result"));
  const std::string error = R"(<c t="e"><f>NA()</f><v>#N/A</v></c>)";
  CHECK_THAT(read_cell(error), ContainsSubstring(R"(2: column "v": cell B2 holds the error "#N/A")"));
  CHECK(read_cell(error, {}, {.nulls = {"#N/A"}}).empty());
  CHECK(read_cell(text_cell("#N/A")) == "#N/A");
}

TEST_CASE("the 0 that a library stores for every formula is no result", "[xlsx]") {
  const std::string zero = "<c><f>A2-1</f><v>0</v></c>";
  CHECK(read_cell(zero) == "0");
  CHECK_THAT(read_cell(zero, {.asks_to_compute = true}), ContainsSubstring("cell B2 has no stored result"));
  CHECK(read_cell("<c><v>0</v></c>", {.asks_to_compute = true}) == "0");
  const std::string rows = text_row({"v"}) + "<row>" + zero + "</row><row><c><f>1+1</f><v>2</v></c></row>";
  CHECK(read_workbook(Book{.sheets = {{"S", {rows}}}, .asks_to_compute = true}.file()).text == "v\n0\n2\n");
  const std::string beside = text_row({"v", "w"}) + "<row>" + zero + "<c><f>1+1</f><v>2</v></c></row>";
  CHECK_THAT(read_workbook(Book{.sheets = {{"S", {beside}}}, .asks_to_compute = true}.file()).faults.at(0),
             ContainsSubstring("cell A2 has no stored result"));
}

TEST_CASE("titles, empty rows and footers of a sheet are as in delimited text", "[xlsx]") {
  const std::string file =
      workbook_of(text_row({"Stock"}) + R"(<row r="3"/>)" + text_row({"id", "on\nshelf"}) + text_row({"1", "a"}) +
                  text_row({"", " "}) + R"(<row r="9">)" + text_cell("2") + "</row>" + text_row({"Total", "2"}));
  const Pass pass = read_workbook(file, {.footer = 1});
  CHECK(pass.text == "id,on\nshelf\n1,a\n2,\n");
  CHECK(pass.lines == std::vector<uint64_t>{5, 9});
  CHECK(pass.blank_lines == 3);
  CHECK(read_workbook(file, {.skip = 8, .header = false, .names = {"a", "b"}}).text == "a,b\n2,\nTotal,2\n");

  const Pass offset = read_workbook(workbook_of(text_row({"", "a", "", "c"}) + text_row({"", "1", "2", "3"})));
  CHECK(offset.text == "a,column_3,c\n1,2,3\n");

  const std::string noted = text_row({"a", "b"}) + text_row({"1", "2"}) + text_row({"3", "4", "", "note"});
  CHECK_THAT(read_workbook(workbook_of(noted)).faults.at(0), ContainsSubstring(R"(3: cell D3 holds "note")"));
  CHECK_THAT(read_workbook(workbook_of(text_row({"Stock"}) + noted)).faults.at(0),
             ContainsSubstring("with `names`, and set `skip = 1`"));
  CHECK_THAT(read_workbook(workbook_of(text_row({"a", "a"}))).error, ContainsSubstring("two columns are named"));
  CHECK_THAT(read_workbook(workbook_of("")).error, ContainsSubstring("is empty"));
}

TEST_CASE("several sheets with data are a question", "[xlsx]") {
  Book book{.sheets = {{"Empty", {"<row><c/></row>"}}, {"May", {text_row({"may"})}}}};
  CHECK(read_workbook(book.file()).text == "may\n");
  book.sheets.push_back({"June", {text_row({"june"})}});
  CHECK_THAT(read_workbook(book.file()).error, ContainsSubstring(R"(several sheets with data: "May", "June")"));
  CHECK(read_workbook(book.file(), {.sheet = "june"}).text == "june\n");
  CHECK_THAT(read_workbook(book.file(), {.sheet = "Juno"}).error, ContainsSubstring("June"));
}

TEST_CASE("a file that is no sound workbook is refused as what it is", "[xlsx]") {
  const std::string head = text_row({"a"});
  const std::string sound = workbook_of(head + text_row({"1"}));
  std::string wrong_checksum = sound;
  wrong_checksum.at(wrong_checksum.find("PK\1\2") + 16) ^= 1;
  for (const auto& [file, cause] : Pairs{{"a,b\n", R"(`format = "csv"`)"},
                                         {"", "is empty"},
                                         {"\xd0\xcf\x11\xe0", "password"},
                                         {sound.substr(0, sound.size() / 2), "is cut off"},
                                         {wrong_checksum, "fails its checksum"},
                                         {zip_of({{"content.xml", {}}}), ".ods"},
                                         {workbook_of(head + "<row><c></row>"), "row 2: the workbook is damaged"},
                                         {workbook_of(head + "<row><c>"), "ends early"},
                                         {workbook_of(head + R"(<row r="1"/>)"), "out of order"},
                                         {workbook_of(head + R"(<row><c r="ZZZZ2"/></row>)"), "past the last column"},
                                         {workbook_of(head + R"(<row><c t="s"><v>0</v></c></row>)"), "lacks"},
                                         {workbook_of(head + text_row({"\xff"})), "not valid UTF-8"},
                                         {workbook_of("<!DOCTYPE a []>"), "DOCTYPE"}}) {
    CHECK_THAT(read_workbook(file).error, ContainsSubstring(cause));
  }
}

TEST_CASE("the commands read workbooks", "[xlsx]") {
  const Folder folder;
  const std::string faulty = "<row>" + text_cell("2") + text_cell("Bo") + R"(<c t="e"><v>#REF!</v></c></row>)";
  const Book book{.sheets = {{"Orders", {text_row({"id"}) + text_row({"2"})}},
                             {"People", {text_row({"id", "name", "n"}) + text_row({"1", "Ann", "5"}) + faulty}}}};
  folder.write("b.xlsx", book.file());
  folder.write("parts/y=1/a.xlsx", workbook_of(text_row({"id", "v"}) + text_row({"2", "a"})));
  folder.write("parts/y=2/b.xlsx", workbook_of(text_row({"v", "id"}) + text_row({"b", "3"})));
  const std::string join = "tenon join b.xlsx b.xlsx -k id -q --main-sheet Orders --lookup-sheet People ";
  CHECK(shell(folder, join + "--select name").out == "name\nBo\n");
  CHECK_THAT(shell(folder, join).err, ContainsSubstring("line 3"));
  CHECK_THAT(shell(folder, join + "--print-job").out, ContainsSubstring(R"(sheet = "People")"));
  CHECK_THAT(shell(folder, join + "-o o.xlsx").err, ContainsSubstring("cannot write"));
  CHECK(shell(folder, "tenon join parts b.xlsx -k id -q --sheet Sheet1 --lookup-sheet Orders").out ==
        "id,v,y\n2,a,1\n3,b,2\n");
  folder.write("more/0.xlsx", workbook_of(""));
  folder.write("more/~$1.xlsx", "Excel's lock");
  folder.write("more/1.xlsx", workbook_of(text_row({"May sales"}) + text_row({"id", "a"}) + text_row({"2", "x"})));
  folder.write("more/2.xlsx", workbook_of(text_row({"id", "b"}) + text_row({"3", "y"})));
  const Outcome united = shell(folder, "tenon join more b.xlsx -k id --lookup-sheet Orders --missing-columns null");
  CHECK(united.out == "id,a,b\n2,x,\n3,,y\n");
  CHECK(shell(folder, "tenon join 'more/*.xlsx' b.xlsx -k id --lookup-sheet Orders --missing-columns null").out ==
        united.out);
  CHECK_THAT(united.err, ContainsSubstring("below a title that was passed over"));
  CHECK_THAT(shell(folder, "tenon join - b.xlsx -k id --sheet Orders --format xlsx < b.xlsx").err,
             ContainsSubstring("plain file"));
  CHECK(shell(folder,
              "tenon merge d.csv b.xlsx -k id --at 2027-01-01 --create -q --sheet People --null '#REF!' "
              "--output-header false | cut -d, -f1-3")
            .out == "1,Ann,5\n2,Bo,\n");

  const auto through_store = [&](const char* sheet) {
    folder.write("job.toml", fmt::format("[main]\nname = 'm'\npath = 'parts/y=1'\n[[lookup]]\nname = 'l'\n"
                                         "path = 'b.xlsx'\nsheet = '{}'\nnull = '#REF!'\nstore = 's'\n"
                                         "key = {{ id = 'm.id' }}\n[[output]]\nname = 'o'\npath = '-'\n",
                                         sheet));
    return shell(folder, "tenon run job.toml -q").out;
  };
  CHECK(through_store("People") == "id,v,name,n\n2,a,Bo,\n");
  CHECK(through_store("Orders") == "id,v\n2,a\n");
  CHECK(shell(folder, "tenon check job.toml && tenon explain job.toml --line 2").status == 0);
}

TEST_CASE("workbooks from openpyxl and XlsxWriter read as they were written", "[xlsx]") {
  if (std::getenv("TENON_TEST_READERS") == nullptr) skip("scripts/test installs these writers on the conda route");
  const Folder folder;
  std::filesystem::copy(source_folder() / "tests/formats/writers.py", folder.path());
  const Outcome outcome = shell(folder, R"("$TENON_TEST_READERS/bin/python" writers.py)");
  INFO(outcome.err);
  CHECK(outcome.status == 0);
}

}  // namespace
}  // namespace tenon::test
