#include <algorithm>
#include <set>

#include "tests/audit/model.hpp"
#include "tests/property/model.hpp"
#include "tests/property/tuning.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/plans.hpp"
#include "tools/check/audit_text.hpp"
#include "tools/check/statistics.hpp"

namespace tenon::test {
namespace {

constexpr uint64_t kDefaultJobs = 200;  // enough to meet every finding

/// Audits the job with the engine's own sizes, and then under each plan with tiny ones, which must change nothing.
Audit audit_every_way(Job job, const Folder& folder, uint64_t seed) {
  job.folder = folder.path();
  Audit audit = check(job, {.threads = 1});
  Random random(seed);
  for (const Plan plan : kPlans) {
    for (LookupSpec& lookup : job.lookups) lookup.plan = plan;
    const RunOptions options = tiny_options(random);
    INFO(to_string(plan) << ", " << describe(options));
    REQUIRE(audit_json(check(job, options)) == audit_json(audit));
  }
  return audit;
}

std::string counts(Ledger ledger) {
  ledger.warnings.clear();
  return audit_json({.complete = true, .ledger = ledger});
}

void check_finding(const Finding& finding, std::vector<Instance> instances) {
  uint64_t count = 0;
  for (const Instance& instance : instances) count += instance.count;
  REQUIRE(finding.count == count);
  if (finding.groups != 0) REQUIRE(finding.groups == instances.size());

  std::ranges::sort(instances, [](const Instance& a, const Instance& b) {
    return std::tie(b.count, a.lines) < std::tie(a.count, b.lines);
  });
  REQUIRE(finding.examples.size() == std::min<size_t>(instances.size(), 3));
  for (size_t index = 0; index < finding.examples.size(); ++index) {
    const Example& example = finding.examples[index];
    std::vector<uint64_t> lines;
    lines.reserve(example.rows.size());
    for (const ExampleRow& row : example.rows) lines.push_back(row.line);
    lines.resize(instances[index].lines.size());
    REQUIRE(example.count == instances[index].count);
    REQUIRE(lines == instances[index].lines);
  }
}

// TENON_SEED is the first seed, and TENON_JOBS how many to try.
TEST_CASE("check finds what nested loops find", "[audit][property]") {
  const uint64_t first = from_environment("TENON_SEED", 1);
  const uint64_t count = from_environment("TENON_JOBS", kDefaultJobs);
  for (uint64_t seed = first; seed < first + count; ++seed) {
    const AuditCase random(seed);
    const Folder folder;
    folder.write("main.csv", random.file(random.main));
    folder.write("lookup.csv", random.file(random.rows));
    INFO("TENON_SEED=" << seed << " TENON_JOBS=1\n" << random.file(random.main) << random.file(random.rows));
    const Audit audit = audit_every_way(random.job(), folder, seed);
    INFO(audit_text(audit, false));

    auto expected = predict_findings(random);
    REQUIRE((audit.count(Severity::stop) > 0) == expected.contains("ambiguous_probes"));
    for (const Finding& finding : audit.findings) {
      const std::string kind(to_string(finding.kind));
      INFO(kind);
      check_finding(finding, expected[kind]);
      expected.erase(kind);
    }
    for (const auto& [kind, instances] : expected) FAIL("it did not find " << kind);
  }
}

TEST_CASE("random audits reach every finding about keys and ranges", "[audit][property]") {
  std::set<std::string> kinds;
  for (uint64_t seed = 1; seed <= kDefaultJobs; ++seed) {
    for (const auto& [kind, instances] : predict_findings(AuditCase(seed))) kinds.insert(kind);
  }
  kinds.insert(
      {"halt", "malformed_rows", "failed_rows", "too_many_misses", "nested_loop", "missed_too_far", "missed_used_up"});
  CHECK(kinds.size() == kFindingKinds);
}

TEST_CASE("check stops where the run of a random job would, and counts as it would", "[audit][property]") {
  const uint64_t first = from_environment("TENON_SEED", 1);
  const uint64_t count = from_environment("TENON_JOBS", kDefaultJobs);
  for (uint64_t seed = first; seed < first + count; ++seed) {
    const Scenario scenario = generate_scenario(seed);
    const Folder folder;
    for (const auto& [name, table] : scenario.tables) folder.write(name + ".csv", table.file);
    INFO("TENON_SEED=" << seed << " TENON_JOBS=1");
    const Audit audit = audit_every_way(scenario.job, folder, seed);
    INFO(audit_text(audit, false));

    const std::optional<Prediction> run = predict(scenario);
    REQUIRE((audit.count(Severity::stop) == 0) == run.has_value());
    REQUIRE(!std::filesystem::exists(folder.path() / "out"));
    if (run) REQUIRE(counts(audit.ledger) == counts(run->ledger));
  }
}

}  // namespace
}  // namespace tenon::test
