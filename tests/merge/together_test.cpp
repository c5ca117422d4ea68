#include <fmt/format.h>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace tenon::test {
namespace {

TEST_CASE("merges into one store or file at one time all take effect", "[merge]") {
  const std::string path = GENERATE("new/s", "new/s.csv");
  const Folder folder;
  folder.write("export.toml", fmt::format("[main]\npath = '{}'\n[[output]]\nname = 'all'\npath = '-'\n", path));
  // Each waits for its changes, so that all have started before any ends.
  const Outcome outcome =
      shell(folder, fmt::format("for id in a b c d; do (sleep 0.2; printf 'id\\n%s\\n' $id) |"
                                " tenon merge {} - {} --key id --at 1 --surrogate sk --create -q & done; wait;"
                                " tenon run export.toml -q > all.csv; cut -d, -f1 all.csv; cut -d, -f2 all.csv | sort;"
                                " ls -A new | wc -l",
                                path, path.ends_with(".csv") ? "-o " + path : ""));
  CHECK(outcome.err.empty());
  CHECK(outcome.out == "sk\n1\n2\n3\n4\na\nb\nc\nd\nid\n1\n");
}

TEST_CASE("a merge in place that fails leaves no folder", "[merge]") {
  const Folder folder;
  folder.write("changes.csv", "id\n1\n");
  CHECK(shell(folder, "tenon merge a/b/d.csv changes.csv -o a/b/d.csv --key none --at 1 --create").status == 2);
  CHECK_FALSE(std::filesystem::exists(folder.path() / "a"));
}

}  // namespace
}  // namespace tenon::test
