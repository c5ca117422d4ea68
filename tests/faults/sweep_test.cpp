#include <cstdlib>

#include "tests/faults/workload.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"

namespace tenon::test {
namespace {

void sweep_all(Fault fault) {
  fault.sampled = true;
  std::vector<std::string> names{"spill",      "cramped spill", "rebuild", "patch with delta", "file merge with delta",
                                 "partitions", "steps",         "append",  "other formats",    "once"};
  if (has_module("parquet")) names.emplace_back("parquet");
  if (std::getenv("TENON_LONG_SWEEP") != nullptr) names.insert(names.end(), {"build", "merge", "compressed", "direct"});
  const std::string name = GENERATE_COPY(from_range(names));
  INFO(name);
  constexpr size_t kStepRows = 200;  // steps read every row many times, and each read is a trial
  const Workload work = name == "steps" ? Workload(name, kStepRows) : Workload(name);
  int refusals = 0;
  work.sweep(fault, [&](const Outcome& outcome) {
    work.require_done_or_refused(outcome);
    refusals += outcome.status != 0 ? 1 : 0;
  });
  // Under a sanitizer only mappings fail, and a job may need none of those that are tried.
  if (!kSanitized || fault.kind != "allocation") CHECK(refusals > 0);
}

TEST_CASE("any read may fail", "[faults]") { sweep_all({"read"}); }

TEST_CASE("any write may fail", "[faults]") { sweep_all({"write"}); }

TEST_CASE("the disk may fill at any write", "[faults]") { sweep_all({"write", "from"}); }

TEST_CASE("any sync may fail", "[faults]") { sweep_all({"sync"}); }

TEST_CASE("any rename, link or new folder may fail", "[faults]") {
  sweep_all({.kind = "name", .lacks = GENERATE("", "unnamed exchange", "unnamed exchange links")});
}

TEST_CASE("any large allocation may fail", "[faults]") { sweep_all({"allocation"}); }

}  // namespace
}  // namespace tenon::test
