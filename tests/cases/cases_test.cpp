#include <fmt/format.h>

#include <functional>
#include <sstream>

#include "tests/cases/case_file.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/in_process.hpp"
#include "tests/support/json.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/plans.hpp"
#include "tests/support/shell.hpp"
#include "tools/text/ledger_text.hpp"

namespace tenon::test {
namespace {

constexpr std::string_view kExpect = "expect ";

/// Runs the folder's `job.toml`, and leaves `ledger.json` beside it.
using Runner = std::function<Outcome(const Folder& folder, size_t threads)>;

struct Way {
  Plan plan;
  size_t threads;
  bool kept = false;  ///< Whether each lookup has a store.
};

std::string in_way(std::string job, const Way& way) {
  constexpr std::string_view kLookup = "[[lookup]]\n";
  for (size_t at = 0; (at = job.find(kLookup, at)) != std::string::npos;) {
    at += kLookup.size();
    job.insert(at, fmt::format("plan = \"{}\"\n", to_string(way.plan)));
    if (way.kept) job.insert(at, fmt::format("store = \"store{}\"\n", at));
  }
  return job;
}

void check_lines(const std::string& checks, const Folder& folder, const Outcome& outcome) {
  int status = 0;
  std::istringstream lines(checks);
  for (std::string verb, rest; lines >> verb >> std::ws && std::getline(lines, rest);) {
    INFO(verb << ' ' << rest);
    if (verb == "exit") {
      status = std::stoi(rest);
    } else if (verb == "says") {
      CHECK_THAT(outcome.err, ContainsSubstring(rest));
    } else if (verb == "absent") {
      CHECK_FALSE(folder.read(rest).has_value());
    } else {
      REQUIRE(verb == "ledger");
      const size_t space = rest.find(' ');
      CHECK(json_at(folder.read("ledger.json").value(), rest.substr(0, space)) == rest.substr(space + 1));
    }
  }
  CHECK(outcome.status == status);
}

void run_case(const Case& job_case, const Way& way, const Runner& runner) {
  const Folder folder;
  for (const auto& [name, bytes] : job_case.sections) {
    if (name != "check" && !name.starts_with(kExpect)) folder.write(name, in_way(bytes, way));
  }
  const Outcome outcome = runner(folder, way.threads);
  INFO(fmt::format("{} [{} plan, {} threads{}]\n{}", job_case.name, to_string(way.plan), way.threads,
                   way.kept ? ", stores" : "", outcome.err));
  check_lines(job_case.sections.contains("check") ? job_case.sections.at("check") : "", folder, outcome);
  for (const auto& [name, bytes] : job_case.sections) {
    if (name.starts_with(kExpect)) CHECK(folder.read(name.substr(kExpect.size())).value_or("(no file)") == bytes);
  }
}

/// Runs each case in every way or, with `one_way`, in the next of them.
void run_every_case(const Runner& runner, bool one_way = false) {
  std::vector<Way> ways{{Plan::direct, 2, true}};
  for (const Plan plan : kPlans) ways.insert(ways.end(), {{plan, 1}, {plan, 4}});
  size_t count = 0;
  for (const auto& file : std::filesystem::directory_iterator(source_folder() / "tests/cases")) {
    if (file.path().extension() != ".cases") continue;
    INFO(file.path().filename().string());
    for (const Case& job_case : parse_cases(read_file(file).value())) {
      ++count;
      for (size_t way = 0; way < ways.size(); ++way) {
        if (!one_way || way == count % ways.size()) run_case(job_case, ways[way], runner);
      }
    }
  }
  CHECK(count > 0);
}

Runner in_process(const Tuning& tuning) {
  return [tuning](const Folder& folder, size_t threads) {
    const Run run = run_in_process(folder, {.threads = threads, .tuning = tuning});
    folder.write("ledger.json", ledger_json(run.ledger));
    Outcome outcome{.status = run.status, .err = ledger_text(run.ledger) + run.ledger.error};
    for (const std::string& warning : run.ledger.warnings) outcome.err += '\n' + warning;
    return outcome;
  };
}

TEST_CASE("job cases pass through the program", "[cases]") {
  const auto program = [](const Folder& folder, size_t threads) {
    return shell(folder, fmt::format("tenon run job.toml --threads {} --ledger ledger.json", threads));
  };
  // A sanitized program is slow to start, and the tests below take each case every way within this process.
  run_every_case(program, kSanitized);
}

TEST_CASE("job cases pass with tiny buffers", "[cases]") {
  run_every_case(in_process({.chunk_bytes = 16, .batch_rows = 2, .slice_bytes = 64, .buffer_bytes = 32}));
}

TEST_CASE("job cases pass with a constant hash", "[cases]") { run_every_case(in_process({.constant_hash = true})); }

}  // namespace
}  // namespace tenon::test
