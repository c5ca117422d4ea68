#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace tenon::test {
namespace {

constexpr const char* kJob = R"toml(
[main]
path = "${rows}"
[[lookup]]
name = "item"
path = "items.csv"
key = { code = "main.code" }
plan = "partitioned"
[[output]]
name = "kept"
path = "kept.csv"
columns = ["main.*", "item.colour", "now() as at"]
[[output]]
name = "shown"
path = "-"
)toml";

struct Sweep : Folder {
  Sweep() {
    write("job.toml", kJob);
    write("orders.csv", "id,code\n1,pen\n2,ink\n");
    write("items.csv", "code,colour\npen,red\n");
    write("kept.csv", "yesterday\n");
    std::filesystem::create_directory(path() / "temp");
  }

  [[nodiscard]] Outcome run(const std::string& flags, const std::string& before = "") const {
    Outcome outcome = shell(*this, before + "tenon sweep job.toml --temp temp " + flags);
    CHECK(read("kept.csv").value() == "yesterday\n");
    CHECK(std::filesystem::is_empty(path() / "temp"));
    return outcome;
  }

  void check_refused(const Outcome& outcome, int status, const std::string& message) const {
    CHECK(outcome.status == status);
    CHECK_THAT(outcome.err, ContainsSubstring(message));
    CHECK_FALSE(read("job.sweep.svg"));
  }
};

size_t count_of(const std::string& text, const std::string& part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

TEST_CASE("sweep gives a row and a point for each setting, and leaves the outputs alone", "[cli][sweep]") {
  const Sweep sweep;
  const Outcome outcome = sweep.run("--set rows=orders.csv --memory 1GiB,64MiB --threads 1,2");
  REQUIRE(outcome.status == 0);
  CHECK(count_of(outcome.out, "\n") == 5);
  CHECK(count_of(outcome.out, "partitioned\n") == 4);
  CHECK(outcome.out.rfind("64 MiB") < outcome.out.find("1.0 GiB"));
  CHECK_THAT(outcome.err, ContainsSubstring("same bytes"));
  const std::string plot = sweep.read("job.sweep.svg").value();
  CHECK(count_of(plot, "<polyline") == 2);
  CHECK(count_of(plot, ", peak ") == 4);
}

TEST_CASE("sweep shows a setting that fails, and goes on", "[cli][sweep]") {
  const Sweep sweep;
  const Outcome outcome = sweep.run("--set rows=orders.csv --memory 1MiB,64MiB --plot plots/a.svg");
  CHECK(outcome.status == 0);
  CHECK(count_of(outcome.out, "failed") == 1);
  CHECK(count_of(outcome.out, "partitioned") == 1);
  CHECK_THAT(outcome.err, ContainsSubstring("at 1 MiB: --memory must be at least"));
  CHECK(count_of(sweep.read("plots/a.svg").value(), "failed") == 1);
}

TEST_CASE("sweep stops when a run writes other bytes", "[cli][sweep]") {
  const Sweep sweep;
  sweep.write("job.toml",
              "[main]\npath = '/proc/sys/kernel/random/uuid'\n[[output]]\nname = 'id'\npath = 'kept.csv'\n");
  sweep.check_refused(sweep.run("--memory 64MiB"), 1, "output id has other bytes at 64 MiB");
}

TEST_CASE("sweep refuses what can be read only once", "[cli][sweep]") {
  const Sweep sweep;
  sweep.check_refused(sweep.run("--set rows=-", "cat orders.csv | "), 2, "standard input can be read only once");
  sweep.check_refused(sweep.run("--set rows=fifo", "mkfifo fifo && "), 2, "fifo can be read only once");
  sweep.check_refused(shell(sweep, "cat job.toml | tenon sweep /dev/stdin"), 2, "/dev/stdin can be read only once");
}

TEST_CASE("sweep reports a wrong flag or job as run does", "[cli][sweep]") {
  const Sweep sweep;
  sweep.check_refused(sweep.run("--set rows=orders.csv --memory 64MiB,lots"), 2, "--memory: expected a size");
  sweep.check_refused(sweep.run("--set rows=orders.csv --threads 0,1"), 2, "--threads: expected 1 to");
  sweep.check_refused(sweep.run("--set rows=orders.csv --plot kept.csv"), 2, "must end in .svg");
  sweep.write("items.csv", "code,colour\npen,red\npen,blue\n");
  sweep.check_refused(sweep.run("--set rows=orders.csv"), 1, "pen");
}

}  // namespace
}  // namespace tenon::test
