#include <fmt/format.h>

#include <algorithm>

#include "core/job/job.hpp"
#include "parallel/shard/shard.hpp"
#include "tenon/error.hpp"
#include "tests/property/scenario.hpp"
#include "tests/property/tuning.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/in_process.hpp"
#include "tests/support/plans.hpp"

namespace tenon::test {
namespace {

constexpr uint64_t kDefaultJobs = 150;

/// What runs leave that must not depend on how the flow was cut.
struct Result {
  std::string error;
  std::vector<std::string> files;
  Ledger ledger;

  void add(const Ledger& next) {
    ledger.lookups.resize(next.lookups.size());
    ledger.outputs.resize(next.outputs.size());
    ledger.main.read += next.main.read;
    ledger.main.blank_lines += next.main.blank_lines;
    ledger.main.fates += next.main.fates;
    for (size_t index = 0; index < next.lookups.size(); ++index) {
      LookupLedger& sum = ledger.lookups[index];
      const LookupLedger before = std::exchange(sum, next.lookups[index]);
      sum.add({.probes = before.probes, .matched = before.matched, .several = before.several, .missed = before.missed});
      sum.plan = Plan::automatic;
    }
    for (size_t index = 0; index < next.outputs.size(); ++index) {
      ledger.outputs[index].name = next.outputs[index].name;
      ledger.outputs[index].rows += next.outputs[index].rows;
      ledger.outputs[index].main_rows += next.outputs[index].main_rows;
    }
  }
};

/// Runs the job whole where `count` is 0, and otherwise each shard with limits of its own, up to the first that fails.
Result run_all(const Folder& folder, const Job& job, size_t count, const std::string& split, Random& random) {
  Result result{.files = std::vector<std::string>(job.outputs.size())};
  for (size_t number = 1; number <= std::max<size_t>(count, 1) && result.error.empty(); ++number) {
    RunOptions options = random.chance(70) ? tiny_options(random) : RunOptions{.threads = 1};
    if (count != 0) options.shard = {.number = number, .count = count, .split = split};
    const Run run = run_in_process(folder, options);
    result.error = run.ledger.error;
    result.add(run.ledger);
    for (size_t index = 0; index < job.outputs.size(); ++index) {
      const std::string& path = job.outputs[index].path;
      result.files[index] += folder.read(count == 0 ? path : part_path(path, number, count)).value_or("(no file)");
    }
  }
  return result;
}

void require_same_in_shards(const Folder& folder, const Job& job, Random& random) {
  folder.write("job.toml", to_toml(job));
  const size_t count = random.pick({1, 2, 2, 3, 3, 5, 9});
  INFO(fmt::format("{} shards of\n{}", count, to_toml(job)));
  const Result whole = run_all(folder, job, 0, "", random);
  std::string split;
  if (whole.error.empty() ? random.chance(60) : std::ranges::any_of(job.lookups, [](const LookupSpec& lookup) {
        return !lookup.source.store.empty();
      })) {
    try {
      Ledger ledger;
      split = split_job(parse_job(to_toml(job), {.file = folder.path() / "job.toml"}), tiny_options(random), count,
                        false, ledger);
    } catch (const DataError& error) {
      REQUIRE(error.what() == whole.error);
      return;
    }
  }
  INFO(split);
  const Result shards = run_all(folder, job, count, split, random);
  REQUIRE(shards.error == whole.error);
  if (!whole.error.empty()) return;
  REQUIRE(shards.files == whole.files);
  REQUIRE(ledger_json(shards.ledger) == ledger_json(whole.ledger));
}

void drop_what_needs_the_whole_flow(Job& job) {
  for (LookupSpec& lookup : job.lookups) {
    if (lookup.join == Join::right) lookup.join = Join::inner;
    if (lookup.join == Join::full) lookup.join = Join::left;
    if (lookup.match == Match::once) lookup.match = Match::first;
    lookup.max_missed.reset();
  }
  for (OutputSpec& output : job.outputs) {
    output.distinct = false;
    output.distinct_columns.clear();
    output.max_rows.reset();
    output.min_rows = 0;
    std::erase(output.columns, "_seq");
  }
}

TEST_CASE("random jobs give the same in shards as whole", "[shard]") {
  const uint64_t first = from_environment("TENON_SEED", 1);
  for (uint64_t seed = first; seed < first + from_environment("TENON_JOBS", kDefaultJobs); ++seed) {
    INFO(fmt::format("TENON_SEED={} TENON_JOBS=1", seed));
    Scenario scenario = generate_scenario(seed);
    Random random(seed);
    const Folder folder;
    for (const auto& [name, table] : scenario.tables) folder.write(name + ".csv", table.file);
    Job& job = scenario.job;
    drop_what_needs_the_whole_flow(job);
    const bool kept = random.chance(50);
    for (LookupSpec& lookup : job.lookups) {
      lookup.plan = random.chance(25) ? Plan::automatic : random.pick(kPlans);
      if (kept) lookup.source.store = lookup.source.name + ".store";
    }
    require_same_in_shards(folder, job, random);
  }
}

std::string random_file(Random& random) {
  const std::vector<std::string> pieces{
      "1,a\n", "2,b\r\n", "3,\"c\r\nd\"\n", "4,5\" nail\r", "\n", "\r\n", " ,\n", "\r", ",", "\"", "\"\"", "\xff", "x"};
  std::string file = random.pick({"k,v\n", "v,k\r\n", "\ufeffk,v\r", "\n\nk, v\n", "\"k\",\"v\"\n"});
  const size_t kinds = random.pick<size_t>({1, 8, pieces.size(), pieces.size()});
  for (size_t count = random.below(random.pick({1, 4, 40, 1500})); count > 0; --count) {
    file += pieces[random.below(random.chance(80) ? std::min<size_t>(kinds, 4) : kinds)];
  }
  return file;
}

TEST_CASE("random bytes in several files give the same in shards as whole", "[shard]") {
  const uint64_t first = from_environment("TENON_SEED", 1);
  for (uint64_t seed = first; seed < first + from_environment("TENON_JOBS", kDefaultJobs); ++seed) {
    INFO(fmt::format("TENON_SEED={} TENON_JOBS=1", seed));
    Random random(seed);
    const Folder folder;
    for (size_t file = random.below(3) + 1; file > 0; --file) {
      folder.write(fmt::format("in{}.csv", file), random_file(random));
    }
    Job job{.main = {.name = "m", .paths = {"in*.csv"}, .dialect = {.delimiter = ',', .skip = 0}}};
    job.outputs.push_back({.name = "rows", .path = "rows.csv", .columns = {"_file", "_line", "_row", "m.*"}});
    job.outputs.back().dialect.encoding = random.pick({"", "", "UTF-16"});
    if (random.chance(80)) job.outputs.push_back({.name = "bad", .path = "bad.tsv", .catches = {Fate::malformed}});
    require_same_in_shards(folder, job, random);
  }
}

}  // namespace
}  // namespace tenon::test
