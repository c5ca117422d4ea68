#include <fmt/format.h>

#include <map>

#include "tests/property/tuning.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/in_process.hpp"

namespace tenon::test {
namespace {

TEST_CASE("random rows reach their partitions in order, whatever the buffers", "[property]") {
  // A cell, and the value of its folder.
  const std::vector<std::pair<std::string, std::string>> keys{
      {"a", "a"}, {"ab", "ab"}, {"\"a,\n\"", "a%2C%0A"}, {"\"\"", ""}, {"", "__HIVE_DEFAULT_PARTITION__"}};
  const uint64_t first = from_environment("TENON_SEED", 1);
  for (uint64_t seed = first; seed < first + from_environment("TENON_JOBS", 300) / 10; ++seed) {
    Random random(seed);
    std::string rows = "inner,id,outer,note\n";
    std::map<std::string, std::string> expected;
    for (uint64_t id = 0, count = random.below(300); id < count; ++id) {
      const auto& outer = keys[random.below(keys.size())];
      const auto& inner = keys[random.below(2)];
      const std::string note = random.chance(3) ? fmt::format("\"{:\n>{}}\"\"\"", "", random.below(40'000)) : "n";
      rows += fmt::format("{},{},{},{}\n", inner.first, id, outer.first, note);
      const std::string file = fmt::format("t/outer={}/inner={}/data.csv", outer.second, inner.second);
      expected.try_emplace(file, "id,note\n").first->second += fmt::format("{},{}\n", id, note);
    }
    const Folder folder;
    folder.write("in.csv", rows);
    folder.write("job.toml",
                 "[main]\npath = 'in.csv'\n[[output]]\nname = 'o'\npath = 't'\npartition_by = ['outer', 'inner']\n");
    const RunOptions options = random.chance(20) ? RunOptions() : tiny_options(random);
    const Run run = run_in_process(folder, options);
    INFO(fmt::format("TENON_SEED={}, {}: {}", seed, describe(options), run.ledger.error));
    REQUIRE(run.status == 0);
    std::map<std::string, std::string> found;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder.path() / "t")) {
      if (entry.is_regular_file()) found[entry.path().lexically_relative(folder.path())] = read_file(entry).value();
    }
    REQUIRE((found == expected));
  }
}

}  // namespace
}  // namespace tenon::test
