#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/job/job.hpp"
#include "tests/property/files.hpp"
#include "tests/property/model.hpp"
#include "tests/property/steps.hpp"
#include "tests/property/tuning.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/in_process.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/plans.hpp"

namespace tenon::test {
namespace {

constexpr uint64_t kDefaultJobs = 300;  // enough to meet every setting

/// One way to run a job, which must not change its result.
struct Variant {
  std::vector<Plan> plans;
  RunOptions options;
  bool kept = false;  ///< Whether each lookup has a store. The first such variant builds it, and later ones reuse it.
  uint64_t parquet = 0;  ///< A bit for each output that is Parquet. With any, the engine works on typed columns.
  bool jsonl = false;    ///< Whether the other outputs are JSON Lines.
  bool steps = false;    ///< Whether the job is a step of a list.
  bool sqlite = false;   ///< Whether that list also keeps its outputs and some lookups in tables.
};

/// Each plan with the engine's own sizes and with tiny ones, a mix of plans, and then stores. Some of
/// those come again with Parquet outputs, with JSON Lines, and as steps.
std::vector<Variant> variants(Random& random, size_t lookups) {
  const auto tiny = [&](const std::vector<Plan>& plans) { return Variant{plans, tiny_options(random)}; };
  std::vector<Variant> all;
  for (const Plan plan : kPlans) {
    const std::vector<Plan> plans(lookups, plan);
    all.push_back({plans, {.threads = 1 + random.below(2)}});
    all.push_back(tiny(plans));
  }
  std::vector<Plan> mixed(lookups);
  for (Plan& plan : mixed) plan = random.chance(25) ? Plan::automatic : random.pick(kPlans);
  all.push_back(tiny(mixed));
  for (const std::vector<Plan>& plans : {std::vector(lookups, Plan::direct), mixed}) {
    all.emplace_back(tiny(plans)).kept = true;
  }
  const uint64_t some = 1 + random.below(15);
  for (size_t index = 0, count = all.size(); index < count && has_module("parquet"); ++index) {
    if (random.chance(50)) continue;
    const Variant typed = all[index];
    all.emplace_back(typed).parquet = random.chance(50) ? UINT64_MAX : some;
  }
  // One with no store, and one with a store that is reused.
  for (const Variant& plain :
       {Variant(all[random.below(std::size(kPlans) * 2)]), Variant(all[std::size(kPlans) * 2 + 2])}) {
    all.emplace_back(plain).jsonl = true;
  }
  const size_t with_store = std::size(kPlans) * 2 + 1;
  all.emplace_back(all[random.below(with_store + 2)]).steps = true;
  Variant& in_tables = all.emplace_back(all[random.below(with_store)]);
  in_tables.steps = in_tables.sqlite = true;
  return all;
}

/// The part of a ledger that depends only on the job and its data.
std::string counts(const Ledger& ledger) {
  Ledger kept{.main = ledger.main, .lookups = ledger.lookups, .outputs = ledger.outputs};
  for (LookupLedger& lookup : kept.lookups) lookup.plan = Plan::automatic;
  return ledger_json(kept);
}

void check_result(const Folder& folder, const Job& job, const Run& run, const std::optional<Prediction>& expected) {
  INFO(run.ledger.error);
  REQUIRE(run.status == (expected ? 0 : 1));
  for (size_t index = 0; index < job.outputs.size(); ++index) {
    const std::string& path = job.outputs[index].path;
    INFO(path);
    if (expected && path.ends_with(".parquet")) {
      check_parquet(folder, path, expected->files[index]);
      continue;
    }
    if (expected && path.ends_with(".jsonl")) {
      check_jsonl(folder.read(path).value(), expected->files[index]);
      continue;
    }
    REQUIRE(folder.read(path).value_or("(no file)") == (expected ? expected->files[index] : "(no file)"));
  }
  if (expected) REQUIRE(counts(run.ledger) == counts(expected->ledger));
}

/// Runs the job as a step. The result has that step's ledger, and the error as the job alone would give it.
Run run_as_step(const Folder& folder, const std::string& list, const RunOptions& options) {
  folder.write("job.toml", list);
  const Run whole = run_in_process(folder, options);
  const auto step = std::ranges::find(whole.ledger.steps, kJobStep, &Ledger::step);
  INFO(whole.ledger.error);
  REQUIRE(step != whole.ledger.steps.end());
  Run run{whole.status, *step};
  run.ledger.error = absl::StrReplaceAll(whole.ledger.error, {{fmt::format("step \"{}\": ", kJobStep), ""}});
  return run;
}

/// A lookup that is asked for keys has fewer rows in the ledger, and empty text may have become null.
void check_through_sqlite(const Folder& folder, const Job& job, const Run& run, const Prediction& expected) {
  INFO(run.ledger.error);
  REQUIRE(run.status == 0);
  const auto plain = [](const std::string& csv) { return absl::StrReplaceAll(csv, {{R"("")", ""}}); };
  for (size_t index = 0; index < job.outputs.size(); ++index) {
    REQUIRE(plain(folder.read(job.outputs[index].path).value()) == plain(expected.files[index]));
  }
  REQUIRE(counts({.main = run.ledger.main, .outputs = run.ledger.outputs}) ==
          counts({.main = expected.ledger.main, .outputs = expected.ledger.outputs}));
}

void check_scenario(uint64_t seed) {
  INFO(fmt::format("TENON_SEED={} TENON_JOBS=1", seed));
  Scenario scenario = generate_scenario(seed);
  const Folder folder;
  Random random(~seed);  // or its choices would follow those that made the scenario
  Job job = write_tables(scenario, folder, random);
  const std::optional<Prediction> expected = predict(scenario);
  std::string inputs;
  for (const auto& [name, table] : scenario.tables) inputs += fmt::format("-- {}, as text --\n{}\n", name, table.file);

  std::optional<std::string> first_error;
  std::map<std::pair<uint64_t, std::string>, std::string> first_bytes;  // by the outputs' formats, and then by path
  for (const Variant& variant : variants(random, job.lookups.size())) {
    for (size_t index = 0; index < job.lookups.size(); ++index) {
      job.lookups[index].plan = variant.plans[index];
      job.lookups[index].source.store = variant.kept ? fmt::format("store{}", index) : "";
    }
    for (size_t index = 0; index < job.outputs.size(); ++index) {
      const char* const text = variant.jsonl ? ".jsonl" : ".csv";
      const char* const extension = (variant.parquet >> index & 1) != 0 ? ".parquet" : text;
      job.outputs[index].path = std::filesystem::path(job.outputs[index].path).replace_extension(extension);
    }
    folder.write("job.toml", to_toml(job));
    std::filesystem::remove_all(folder.path() / "out");
    INFO(fmt::format("{}\n{}-- job.toml --\n{}", describe(variant.options), inputs, to_toml(job)));
    if (variant.sqlite) {
      if (!expected || !can_use_sqlite()) continue;
      const std::string list = through_sqlite(job, scenario, *expected, folder);
      check_through_sqlite(folder, job, run_as_step(folder, list, variant.options), *expected);
      continue;
    }
    const Run run = variant.steps ? run_as_step(folder, twice_as_steps(job, folder), variant.options)
                                  : run_in_process(folder, variant.options);
    check_result(folder, job, run, expected);
    for (const OutputSpec& output : job.outputs) {
      const std::string bytes = folder.read(output.path).value_or("");
      REQUIRE((first_bytes.try_emplace({variant.parquet, output.path}, bytes).first->second == bytes));
    }
    if (!first_error) first_error = run.ledger.error;
    REQUIRE(run.ledger.error == *first_error);
  }
}

// TENON_SEED is the first seed, and TENON_JOBS how many to try.
TEST_CASE("random jobs give what nested loops give", "[property]") {
  const uint64_t first = from_environment("TENON_SEED", 1);
  const uint64_t count = from_environment("TENON_JOBS", kDefaultJobs);
  for (uint64_t seed = first; seed < first + count; ++seed) check_scenario(seed);
}

TEST_CASE("random jobs reach every fate and every reason for a miss", "[property]") {
  Counts<Fate::error> fates;
  Counts<Miss::condition> misses;
  uint64_t finished = 0;
  for (uint64_t seed = 1; seed <= kDefaultJobs; ++seed) {
    const std::optional<Prediction> prediction = predict(generate_scenario(seed));
    if (!prediction) continue;
    ++finished;
    fates += prediction->ledger.main.fates;
    for (const LookupLedger& lookup : prediction->ledger.lookups) misses += lookup.missed;
  }
  CHECK(finished > kDefaultJobs * 3 / 4);
  CHECK(finished < kDefaultJobs);
  for (const uint64_t count : fates.counts) CHECK(count > 0);
  for (size_t miss = 1; miss < misses.counts.size(); ++miss) CHECK(misses.counts[miss] > 0);
}

}  // namespace
}  // namespace tenon::test
