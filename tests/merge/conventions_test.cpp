#include <fmt/format.h>

#include <sstream>

#include "tests/cases/case_file.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/shell.hpp"

namespace tenon::test {
namespace {

// Each defines `merge`, which prints its status if it fails, and `show`, which prints the dimension.
constexpr std::string_view kOnFile = R"(
merge() { tenon merge d.csv "$@" -o d.csv --now "${NOW:-2027-06-01T00:00Z}" || echo "exit $?"; }
show() { cat d.csv; }
)";
constexpr std::string_view kOnStore = R"(
merge() { tenon merge s "$@" --now "${NOW:-2027-06-01T00:00Z}" || echo "exit $?"; }
show() { printf '[main]\npath = "s"\n[[output]]\nname = "all"\npath = "-"\n' > all.toml; tenon run all.toml -q; }
[ -e new ] || eval "tenon store build d.csv s $(cat store) -q"
)";

TEST_CASE("merge follows each convention, in a file and in a store", "[merge]") {
  const bool on_store = GENERATE(false, true);
  for (const Case& each : parse_cases(read_file(source_folder() / "tests/merge/conventions.cases").value())) {
    if (on_store && each.sections.contains("file only")) continue;
    const Folder folder;
    for (const auto& [name, bytes] : each.sections) folder.write(name, bytes);
    if (each.sections.contains("new")) std::filesystem::remove(folder.path() / "d.csv");
    const Outcome outcome =
        shell(folder, fmt::format("{}{}show", on_store ? kOnStore : kOnFile, each.sections.at("run")));
    INFO(each.name << (on_store ? ", in a store\n" : ", in a file\n") << outcome.err);
    CHECK(outcome.out == each.sections.at("prints"));
    std::istringstream lines(folder.read("says").value_or(""));
    for (std::string line; std::getline(lines, line);) CHECK_THAT(outcome.err, ContainsSubstring(line));
  }
}

}  // namespace
}  // namespace tenon::test
