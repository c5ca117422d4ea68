#include <fmt/format.h>

#include <map>

#include "parallel/runtime/engine.hpp"
#include "parallel/store/stores.hpp"
#include "parallel/store/update.hpp"
#include "tests/property/random.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace tenon::test {
namespace {

struct Row {
  size_t key;
  std::string text;
};

constexpr size_t kKeys = 400;

/// Puts rows that replace some of `rows` and rows that follow them. A few keys get most, so that they grow long.
void change(Random& random, size_t count, std::vector<Row>& rows, StoreUpdate& update) {
  std::map<size_t, Row> changed;
  for (size_t end = rows.size(); count > 0; --count) {
    const bool replaces = !rows.empty() && random.chance(40);
    const size_t ordinal = replaces ? random.below(rows.size()) : end++;
    const size_t key = replaces ? rows[ordinal].key : random.below(random.chance(30) ? 4 : kKeys);
    const size_t from = random.below(1000);
    changed[ordinal] = {key, fmt::format("k{},{},{},{}", key, from, from + random.below(20),
                                         std::string(random.below(random.chance(5) ? 400 : 10), 'x'))};
  }
  for (const auto& [ordinal, row] : changed) {
    update.put(ordinal, row.text);
    rows.resize(std::max(rows.size(), ordinal + 1));
    rows[ordinal] = row;
  }
}

TEST_CASE("after any series of updates a store is the file that they describe", "[store]") {
  const uint64_t seed = GENERATE(1, 2, 3);
  Random random(seed);
  const Folder folder;
  const RunOptions options{.threads = 2,
                           .tuning = {.chunk_bytes = 500, .slice_bytes = 2000, .buffer_bytes = 32 * seed}};
  const Schema schema{.names = {"id", "from", "until", "pad"}, .types = std::vector(4, Type{.declared = false})};
  folder.write("job.toml", "[main]\nname = 'm'\nstore = 's'\n[[output]]\nname = 'o'\npath = '-'\n");
  std::vector<Row> rows;

  for (size_t round = 0; round < 16; ++round) {
    INFO("seed " << seed << ", round " << round);
    Ledger ledger;
    {
      Engine engine(options, ledger);
      StoreUpdate update(engine, folder.path() / "s");
      if (!update.exists()) {
        update.create(schema,
                      {.source = {.name = "d"}, .key = {{"id", ""}}, .range = {{.from = "from", .to = "until"}}});
      }
      change(random, round == 1 || round == 13 ? 1500 : random.below(60), rows, update);
      update.finish({{"round", std::to_string(round)}});
      engine.publish();
    }
    CHECK(verify_store(folder.path() / "s", options, ledger)->manifest().notes.at("round") == std::to_string(round));

    std::string file = "id,from,until,pad\n";
    for (const Row& row : rows) file += row.text + '\n';
    std::string probes = "id,at\n";
    for (size_t key = 0; key < kKeys; ++key) probes += fmt::format("k{},{}\n", key, random.below(1000));
    folder.write("d.csv", file);
    folder.write("m.csv", probes);
    CHECK((shell(folder, "tenon run job.toml").out == file));
    const auto join = [&](std::string_view lookup) {
      const Outcome outcome =
          shell(folder, fmt::format("tenon join m.csv {} --key id --at at --from from --until until --match all "
                                    "--plan direct",
                                    lookup));
      return outcome.out + outcome.err.substr(0, outcome.err.find(" plan"));
    };
    CHECK((join("s") == join("d.csv")));
  }

  const Outcome rebuild = shell(folder, "tenon store build d.csv s --key id");
  CHECK(rebuild.status == 2);
  CHECK_THAT(rebuild.err, ContainsSubstring("has been merged into"));
}

}  // namespace
}  // namespace tenon::test
