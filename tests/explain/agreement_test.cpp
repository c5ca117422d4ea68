#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <regex>

#include "core/job/job.hpp"
#include "tenon/explain.hpp"
#include "tests/property/tables.hpp"
#include "tests/property/tuning.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/in_process.hpp"

namespace tenon::test {
namespace {

constexpr uint64_t kDefaultJobs = 50;  // each row of each is explained twice
constexpr size_t kEverything = 100'000;

/// A random job in a folder. A var for each lookup gives the id of the row that the engine joined.
struct RandomJob : Folder {
  explicit RandomJob(uint64_t seed) : scenario(generate_scenario(seed)) {
    for (const LookupSpec& lookup : scenario.job.lookups) {
      scenario.job.vars.emplace_back("id_" + lookup.source.name, fmt::format("{0}.{0}id", lookup.source.name));
    }
    write("job.toml", to_toml(scenario.job));
    description = fmt::format("TENON_SEED={} TENON_JOBS=1\n{}", seed, to_toml(scenario.job));
    for (const auto& [name, table] : scenario.tables) {
      write(name + ".csv", table.file);
      description += fmt::format("-- {}.csv --\n{}\n", name, table.file);
    }
    job = parse_job(to_toml(scenario.job), {.file = path() / "job.toml"});
  }

  [[nodiscard]] std::string place_of(const std::string& table, const std::string& id) const {
    const std::vector<TableRow>& rows = scenario.tables.at(table).rows;
    const auto row = std::ranges::find_if(
        rows, [&](const TableRow& other) { return !other.malformed && other.cells.at(table + "id") == id; });
    return fmt::format("{}.csv line {}", table, row->line);
  }

  Scenario scenario;
  Job job;
  std::string description;
};

/// What the explanations of all main rows add up to.
struct Totals {
  Counts<Fate::error> fates;
  std::vector<LookupLedger> lookups;
  std::vector<std::string> outputs;

  void add(const Explanation& explanation) {
    fates += explanation.ledger.main.fates;
    for (size_t lookup = 0; lookup < lookups.size(); ++lookup) {
      for (const ExplainedProbe& probe : explanation.lookups[lookup].probes) add(lookups[lookup], probe);
    }
    for (const JoinedRow& row : explanation.joined) {
      for (const OutputResult& result : row.outputs) {
        if (result.status == OutputResult::Status::written) outputs[result.output] += line_of(result.cells);
      }
    }
  }

  static void add(LookupLedger& counts, const ExplainedProbe& probe) {
    const uint64_t candidates =
        probe.counts[RowStatus::matched] + probe.counts[RowStatus::outranked] + probe.counts[RowStatus::candidate];
    counts.probes += probe.times;
    if (probe.miss != Miss::none) counts.missed[probe.miss] += probe.times;
    if (probe.counts[RowStatus::condition_error] != 0) return;
    if (probe.miss != Miss::none) return;
    counts.matched += candidates > 0 ? probe.times : 0;
    counts.several += candidates + probe.counts[RowStatus::taken] > 1 ? probe.times : 0;
  }

  static std::string line_of(const Pairs& cells) {
    std::vector<std::string> fields;
    for (const auto& [name, value] : cells) fields.push_back(csv_field(value));
    return fmt::format("{}\n", fmt::join(fields, ","));
  }
};

std::vector<std::string> winners(const ExplainedLookup& explained) {
  std::vector<std::string> places;
  for (const ExplainedProbe& probe : explained.probes) {
    for (const LookupRow& row : probe.rows) {
      if (row.status == RowStatus::matched) places.push_back(row.place);
    }
  }
  return places;
}

void check_winners(const RandomJob& random, const Explanation& explanation) {
  for (size_t lookup = 0; lookup < random.job.lookups.size(); ++lookup) {
    const std::string& name = random.job.lookups[lookup].source.name;
    const std::vector<std::string> places = winners(explanation.lookups[lookup]);
    for (const JoinedRow& row : explanation.joined) {
      const auto id = std::ranges::find(row.vars, "id_" + name, &Pairs::value_type::first);
      if (id == row.vars.end() || id->second.empty()) continue;
      REQUIRE(std::ranges::count(places, random.place_of(name, id->second)) != 0);
    }
  }
}

/// Keeping one row of each kind, from tiny chunks, must change no count and no winner.
void check_brief(const Explanation& whole, const Explanation& brief) {
  REQUIRE(brief.joined_rows == whole.joined_rows);
  for (size_t lookup = 0; lookup < whole.lookups.size(); ++lookup) {
    if (whole.lookups[lookup].probes.empty()) continue;
    const ExplainedProbe& expected = whole.lookups[lookup].probes.front();
    const ExplainedProbe& probe = brief.lookups[lookup].probes.at(0);
    REQUIRE(probe.counts.counts == expected.counts.counts);
    REQUIRE(probe.miss == expected.miss);
    if (!expected.rows.empty()) REQUIRE(probe.rows.at(0).status == expected.rows.front().status);
    if (probe.counts[RowStatus::matched] != 0) REQUIRE(probe.rows.at(0).place == expected.rows.front().place);
  }
}

void check_totals(const RandomJob& random, const Totals& totals, const Ledger& ledger) {
  REQUIRE(totals.fates.counts == ledger.main.fates.counts);
  uint64_t tail_rows = 0;
  for (size_t lookup = 0; lookup < ledger.lookups.size(); ++lookup) {
    const auto counts = [](const LookupLedger& of) {
      return fmt::format("{} {} {} {}", of.probes, of.matched, of.several, of.missed.counts);
    };
    REQUIRE(counts(totals.lookups[lookup]) == counts(ledger.lookups[lookup]));
    tail_rows += ledger.lookups[lookup].lookup_only;
  }
  for (size_t output = 0; output < ledger.outputs.size(); ++output) {
    // An explanation shows empty text as it does null.
    static const std::regex kEmptyText("(^|[,\n])\"\"(?=[,\n])");
    const std::string file = std::regex_replace(random.read(random.job.outputs[output].path).value(), kEmptyText, "$1");
    const std::string& explained = totals.outputs[output];
    REQUIRE(file.substr(file.find('\n') + 1, tail_rows == 0 ? file.size() : explained.size()) == explained);
  }
}

/// Returns whether the run succeeded.
bool check_job(uint64_t seed) {
  const RandomJob random(seed);
  INFO(random.description);
  const Run run = run_in_process(random, {.threads = 1});
  const Job& job = random.job;
  if (run.status != 0 && run.ledger.main.read == 0) return false;

  Random sizes(seed);
  Totals totals{{}, std::vector<LookupLedger>(job.lookups.size()), std::vector<std::string>(job.outputs.size())};
  for (const TableRow& row : random.scenario.tables.at(job.main.name).rows) {
    INFO("line " << row.line);
    const Explanation whole = explain(job, {.threads = 1}, {.line = row.line, .limit = kEverything});
    check_winners(random, whole);
    check_brief(whole, explain(job, tiny_options(sizes), {.line = row.line, .limit = 1}));
    totals.add(whole);
    if (std::ranges::none_of(whole.joined, &JoinedRow::stops_run)) continue;
    // A limit on an output's rows may stop the run sooner.
    if (run.ledger.error.find("max_rows") != std::string::npos) return false;
    REQUIRE_THAT(run.ledger.error, ContainsSubstring(fmt::format("{} line {}: ", whole.file, whole.line)));
    return false;
  }
  if (run.status == 0) check_totals(random, totals, run.ledger);
  return run.status == 0;
}

// TENON_SEED is the first seed, and TENON_JOBS how many to try.
TEST_CASE("explain agrees with run on every row of random jobs", "[explain]") {
  const uint64_t first = from_environment("TENON_SEED", 1);
  const uint64_t count = from_environment("TENON_JOBS", kDefaultJobs);
  uint64_t succeeded = 0;
  for (uint64_t seed = first; seed < first + count; ++seed) succeeded += check_job(seed) ? 1 : 0;
  CHECK(succeeded >= count / 2);
}

std::string samples_of(const Folder& folder, RunOptions options) {
  options.sample_rejects = true;
  const Ledger ledger = run_in_process(folder, options).ledger;
  if (ledger.error.find("max_rows") != std::string::npos) return {};  // which is checked only between chunks
  std::string text = fmt::format("{} delivered\n", ledger.delivered_rows);
  for (const RejectLedger& kind : ledger.rejects) {
    text += fmt::format("{} {} {} {}\n", kind.rows, to_string(kind.fate), kind.lookup, to_string(kind.miss));
    for (const auto& [place, message, row] : kind.samples) text += fmt::format("{}: {}: {}\n", place, message, row);
  }
  return text;
}

TEST_CASE("sample rejects do not depend on threads or sizes", "[report]") {
  for (uint64_t seed = 1; seed <= kDefaultJobs; ++seed) {
    const RandomJob random(seed);
    INFO(random.description);
    Random sizes(seed);
    REQUIRE(samples_of(random, tiny_options(sizes)) == samples_of(random, {.threads = 1}));
  }
}

}  // namespace
}  // namespace tenon::test
