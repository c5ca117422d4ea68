#include <fmt/format.h>

#include <chrono>

#include "tests/property/random.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace tenon::test {
namespace {

constexpr int kKeys = 20'000;
constexpr int kKills = 12;

std::string changes(int step, std::string_view value) {
  std::string text = "id,value\n";
  for (int key = 0; key < kKeys; key += step) text += fmt::format("{},{}{}\n", key, value, key);
  return text;
}

// The moments are spread over the time that a whole merge takes. Whichever they hit, the same must hold.
TEST_CASE("a merge that is killed leaves the old store or the new one", "[merge]") {
  const int step = GENERATE(1, 500);  // a store that is written anew, and one that is patched
  const Folder folder;
  const auto output_of = [&](const std::string& command) {
    const Outcome outcome = shell(folder, command);
    INFO(command << '\n' << outcome.err);
    REQUIRE(outcome.status == 0);
    return outcome.out;
  };
  folder.write("first.csv", changes(1, "old"));
  folder.write("next.csv", changes(step, "new"));
  folder.write("export.toml", "[main]\npath = 's'\n[[output]]\nname = 'all'\npath = '-'\n");
  const std::string merge = "tenon merge s next.csv --key id --at 2027-01-02";
  const std::string check = "tenon store verify s && tenon run export.toml";
  const std::string before =
      output_of("tenon merge s first.csv --key id --at 2027-01-01 --create && cp -r s old && " + check);
  const auto start = std::chrono::steady_clock::now();
  output_of(merge);
  const std::chrono::duration<double> whole = std::chrono::steady_clock::now() - start;
  const std::string after = output_of(check);
  REQUIRE((after != before));

  Random random(static_cast<uint64_t>(step));
  for (int kill = 0; kill < kKills; ++kill) {
    const double seconds = whole.count() * static_cast<double>(1 + random.below(100)) / 100;
    const std::string found =
        output_of(fmt::format("rm -r s && cp -r old s; timeout -s KILL {:.5f} {}; {}", seconds, merge, check));
    REQUIRE((found == before || found == after));
    REQUIRE((output_of(fmt::format("{} && {}", merge, check)) == after));
  }
}

TEST_CASE("merges into one store at one time all take effect", "[merge]") {
  const Folder folder;
  folder.write("export.toml", "[main]\npath = 's'\n[[output]]\nname = 'all'\npath = '-'\n");
  const Outcome outcome = shell(folder,
                                "for id in a b c d; do printf 'id\\n%s\\n' $id |"
                                " tenon merge s - --key id --at 1 --surrogate sk --create -q & done; wait;"
                                " tenon run export.toml -q > all.csv; cut -d, -f1 all.csv; cut -d, -f2 all.csv | sort");
  CHECK(outcome.err.empty());
  CHECK(outcome.out == "sk\n1\n2\n3\n4\na\nb\nc\nd\nid\n");
}

}  // namespace
}  // namespace tenon::test
