#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <set>

#include "tests/faults/workload.hpp"
#include "tests/property/tuning.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/json.hpp"

namespace tenon::test {
namespace {

constexpr int kSignalled = 128;  // what a shell adds to the number of a fatal signal
// What some file systems lack.
constexpr const char* kAsNfs = "unnamed exchange";
constexpr const char* kAsFat = "unnamed exchange links";
constexpr const char* kKill = "kill -KILL $PPID";

void require_each_old_or_new(const Workload& work, const Files& after) {
  for (const auto& [name, bytes] : after) {
    const std::string found = work.read(name).value();
    REQUIRE((found == bytes || found == work.files_before().at(name)));
  }
}

void require_next_run_tidies(const Workload& work, const Files& after) {
  REQUIRE(shell(work, work.command()).status == 0);
  REQUIRE(work.is_done());
  REQUIRE(work.files().size() == after.size());
}

// The moments are spread over the time that a whole run takes. Whichever they hit, the same must hold.
TEST_CASE("a signal at any moment leaves whole outputs and stores, and no scratch", "[faults]") {
  const std::string name = GENERATE("spill", "file merge", "build", "rebuild", "merge", "patch");
  const Workload work(name, name == "spill" ? 60'000 : 20'000);
  const Files after = work.files();
  const auto start = std::chrono::steady_clock::now();
  REQUIRE(work.attempt(work.command()).status == 0);
  const std::chrono::duration<double> whole = std::chrono::steady_clock::now() - start;

  Random random(from_environment("TENON_SEED", 1));
  for (uint64_t left = from_environment("TENON_KILLS", 10); left > 0; --left) {
    const int signal = random.pick({SIGKILL, SIGTERM, SIGINT, SIGHUP});
    const double seconds = whole.count() * static_cast<double>(1 + random.below(100)) / 100;
    const Outcome outcome = work.attempt(
        fmt::format("timeout --foreground --preserve-status -s {} {:.5f} {}", signal, seconds, work.command()));
    INFO(name << ", signal " << signal << " after " << seconds << " s: " << outcome.err);
    if (name == "spill" && signal == SIGKILL && outcome.status == kSignalled + signal) {
      require_each_old_or_new(work, after);
    } else {
      REQUIRE((work.is_done() || (outcome.status == kSignalled + signal && work.is_undone())));
    }
    REQUIRE((signal == SIGKILL || work.files() == work.files_before() || work.files().size() == after.size()));
    require_next_run_tidies(work, after);
  }
}

TEST_CASE("a signal ends a run that is waiting for a pipe", "[faults]") {
  const Workload work("spill");
  const std::string more = GENERATE("true", "kill -HUP $!");
  const Outcome outcome = work.attempt(
      fmt::format("rm main.csv && mkfifo main.csv && {{ {} & }} && exec 3> main.csv && kill -TERM $! && {} && wait $!",
                  work.command(), more));
  CHECK((outcome.status == kSignalled + SIGTERM || outcome.status == kSignalled + SIGHUP));
  CHECK((work.files() == work.files_before()));
}

TEST_CASE("a run that fails leaves the outputs that another has put in place meanwhile", "[faults]") {
  const Workload work("spill");
  const Files after = work.files();
  work.sweep({"sync", "shell-once", work.command()}, [&](const Outcome& outcome) {
    REQUIRE(outcome.status == 3);
    REQUIRE((work.files() == after));
  });
}

TEST_CASE("a generation is not deleted before the pointer that left it is synced", "[faults]") {
  const Workload work("rebuild");
  int both_left = 0;
  work.sweep({"sync", "shell", kKill}, [&](const Outcome& /*outcome*/) {
    if (!work.is_done()) return;
    ++both_left;
    REQUIRE(shell(work, work.faulty({"sync", "from"}, 1) + " && rm reached && ls out/store").out ==
            "generation-1\ngeneration-2\ntenon-store\n");
  });
  CHECK(both_left > 0);
}

TEST_CASE("what a kill leaves at any step of replacing outputs, the next run removes", "[faults]") {
  const Workload work(GENERATE("spill", "file merge"));
  const Files after = work.files();
  size_t most_files = 0;
  for (const std::string lacks : {"", kAsNfs, kAsFat}) {
    for (const char* kind : {"name", "sync"}) {
      work.sweep({kind, "shell", kKill, lacks}, [&](const Outcome& outcome) {
        REQUIRE(outcome.status != 0);
        most_files = std::max(most_files, work.files().size());
        if (lacks != kAsFat) require_each_old_or_new(work, after);
        require_next_run_tidies(work, after);
      });
    }
  }
  CHECK(most_files > after.size());
}

TEST_CASE("a kill leaves partitions all old, all new or marked, and any next run finishes them", "[faults]") {
  const Workload work("partitions");
  const std::string list = "tenon join out/t main.csv -k id --select id,a -q";
  const std::string all_new = shell(work, list).out;
  const Files after = work.files();
  const std::string all_old = work.attempt(list).out;
  work.write("none.toml",
             "[main]\npath = 'main.csv'\nwhere = 'false'\n[[output]]\nname = 'parts'\npath = 'out/t'\n"
             "partition_by = ['a', 'b']\ncolumns = ['id', 'id as a', 'id as b']\n");
  int marked = 0;
  for (const char* kind : {"name", "sync"}) {
    work.sweep({kind, "shell", kKill}, [&](const Outcome& /*outcome*/) {
      const Outcome read = shell(work, list);
      const bool refused = read.err.find("was killed") != std::string::npos;
      marked += refused ? 1 : 0;
      REQUIRE((refused || read.out == all_old || read.out == all_new));
      REQUIRE((shell(work, "tenon run none.toml && " + list).out == (refused ? all_new : read.out)));
      require_next_run_tidies(work, after);
    });
  }
  CHECK(marked > 0);
}

TEST_CASE("what a kill leaves at any step of replacing a store, the next run removes", "[faults]") {
  const Workload work(GENERATE("build", "rebuild", "patch"));
  const Files after = work.files();
  for (const char* kind : {"name", "sync"}) {
    work.sweep({.kind = kind, .action = "shell", .script = kKill, .sampled = true}, [&](const Outcome& /*outcome*/) {
      REQUIRE((work.is_undone() || work.is_done()));
      require_next_run_tidies(work, after);
    });
  }
}

TEST_CASE("a kill at any stage of publishing steps leaves a state that the same night mends", "[faults][steps]") {
  const Workload work("steps", 200);
  const Files after = work.files();
  std::set<std::string> states;
  for (const char* kind : {"name", "sync"}) {
    work.sweep({kind, "shell", kKill}, [&](const Outcome& /*outcome*/) {
      std::string state;
      for (const char* name : {"out/joined.csv", "out/store/tenon-store", "out/history.csv", "out/queue.csv"}) {
        const std::string found = work.read(name).value();
        state += found == after.at(name) ? "new " : found == work.files_before().at(name) ? "old " : "torn ";
      }
      states.insert(state);
      require_next_run_tidies(work, after);
      REQUIRE(std::filesystem::is_empty(work.path() / "scratch"));
    });
  }
  CHECK(states == std::set<std::string>{"old old old old ", "new old old old ", "new new old old ", "new new new old ",
                                        "new new new new "});
}

TEST_CASE("a second run with the same outputs, at any step of the first, touches none of its files", "[faults]") {
  const Workload work("spill");
  const Files after = work.files();
  const std::string second =
      fmt::format("ls -A out > before; {} && ls -A out | cmp before - && echo spared", work.command());
  for (const char* lacks : {"", kAsNfs}) {
    for (const char* kind : {"name", "sync"}) {
      work.sweep({kind, "shell", second, lacks}, [&](const Outcome& outcome) {
        REQUIRE(outcome.status == 0);
        REQUIRE(outcome.out == "spared\n");
        REQUIRE((work.files() == after));
      });
    }
  }
}

TEST_CASE("a store is built and merged into without hard links", "[faults]") {
  const Workload work(GENERATE("build", "rebuild", "merge", "patch"));
  const Outcome outcome = work.attempt(work.faulty({.kind = "nothing", .lacks = kAsFat}, 1));
  INFO(outcome.err);
  CHECK(outcome.status == 0);
  CHECK(work.is_done());
}

TEST_CASE("a long output is written where writes must come in order, or where locks are mandatory", "[faults]") {
  const Workload work("direct", 250'000);
  REQUIRE(work.read("out/joined.csv").value().size() > size_t{9} << 20);
  for (const char* lacks : {"unnamed exchange links rewriting", "unnamed exchange advisory"}) {
    const Outcome outcome = work.attempt(work.faulty({.kind = "nothing", .lacks = lacks}, 1));
    INFO(lacks << ": " << outcome.err);
    CHECK(outcome.status == 0);
    CHECK(work.is_done());
  }
}

TEST_CASE("scratch has no name, and only its user may read it", "[faults]") {
  const Workload work("spill");
  const std::string list = R"(find /proc/$PPID/fd -lname "*/scratch/*" -exec stat -L -c "%a %h" {} + | sort -u)";
  const std::string lacks = GENERATE("", kAsNfs);
  // The first sync is an output's, when the answers are still in scratch.
  CHECK(work.attempt("umask 0; " + work.faulty({"sync", "shell", list, lacks}, 1)).out == "600 0\n");
}

TEST_CASE("a disk that is short of room gets compressed scratch", "[faults]") {
  const auto bytes_spilled = [](const Workload& work) {
    REQUIRE(work.attempt(work.faulty({"nothing"}, 1) + " --ledger ledger.json").status == 0);
    REQUIRE(work.is_done());
    return std::stoul(json_at(work.read("ledger.json").value(), "bytes_spilled"));
  };
  CHECK(bytes_spilled(Workload("cramped spill")) < bytes_spilled(Workload("spill")) / 2);
}

TEST_CASE("so does a disk that stays slow", "[faults]") {
  constexpr size_t kLookupBytes = 300'000'000;
  const Workload work("spill");
  // The lookup gains a great many rows that match nothing.
  const std::string script = fmt::format(
      "mv lookup.csv start && ln -s /dev/stdin lookup.csv && yes none,{:0994} | head -c {} | cat start - | "
      "TENON_FAULT_SLOW=1 {} --ledger ledger.json",
      0, kLookupBytes, work.faulty({"nothing"}, 1));
  REQUIRE(work.attempt(script).status == 0);
  CHECK(work.is_done());
  CHECK(std::stoul(json_at(work.read("ledger.json").value(), "bytes_spilled")) < kLookupBytes * 2 / 3);
}

TEST_CASE("an input that is rewritten at any read gives its old result, its new one or an error", "[faults]") {
  const Workload work("spill", 2000);
  const std::string input = GENERATE("main.csv", "lookup.csv");
  REQUIRE(shell(work, fmt::format("cp {0} first && sed 's/0000/1111/' {0} > second && cp second {0} && {1}", input,
                                  work.command()))
              .status == 0);
  const Files changed = work.files();
  // With an old time, the change shows however coarse the file system's clock is.
  const std::string restore = fmt::format("cp first {0} && touch -d 2020-01-01 {0}", input);
  REQUIRE(shell(work, restore).status == 0);
  int refusals = 0;
  work.sweep({"read", "shell", "dd conv=notrunc status=none bs=1M if=second of=" + input}, [&](const Outcome& outcome) {
    if (outcome.status != 0 || work.files() != changed) work.require_done_or_refused(outcome);
    refusals += outcome.err.find(input + " changed") != std::string::npos ? 1 : 0;
    REQUIRE(shell(work, restore).status == 0);
  });
  CHECK(refusals > 0);
}

TEST_CASE("any limit on open files gives the result or a clean refusal", "[faults]") {
  if (kSanitized) skip("the sanitizers need descriptors of their own, and report false findings without them");
  const Workload work(GENERATE("spill", "rebuild", "patch"));
  // The test's own descriptors are inherited, so the least limit is the first at which the program can start.
  int refusals = 0;
  for (int limit = 4;; ++limit) {
    const std::string limited = fmt::format("prlimit --nofile={} ", limit);
    if (refusals == 0 && shell(work, limited + "tenon --version").status != 0 && limit < 64) continue;
    const Outcome outcome = work.attempt(limited + work.command());
    INFO(limit << ": " << outcome.err);
    work.require_done_or_refused(outcome);
    if (outcome.status == 0) break;
    REQUIRE(++refusals < 64);
  }
  CHECK(refusals > 0);
}

TEST_CASE("a long output may run out of room, or lose its reader, at any point", "[faults]") {
  constexpr size_t kOwnThreadBytes = size_t{8} << 20;  // from here on, another thread writes
  const Workload work("spill", 330);
  const auto write_job = [&](std::string_view path) {
    work.write("join.toml", fmt::format("[main]\npath = 'main.csv'\n[[lookup]]\nname = 'l'\npath = 'lookup.csv'\n"
                                        "join = 'cross'\n[[output]]\nname = 'all'\npath = '{}'\n[[output]]\n"
                                        "name = 'none'\npath = 'out/rejects.csv'\nwhere = 'false'\n",
                                        path));
  };
  const auto require_refusal = [&](const std::string& script, const std::string& message) {
    const Outcome outcome = work.attempt(script);
    INFO(script);
    REQUIRE(outcome.status == 3);
    REQUIRE_THAT(outcome.err, ContainsSubstring(message));
    REQUIRE((work.files() == work.files_before()));
  };
  write_job("out/joined.csv");
  REQUIRE(work.attempt(work.command()).status == 0);
  const size_t size = work.read("out/joined.csv").value().size();
  REQUIRE(size > kOwnThreadBytes + (size_t{1} << 20));

  for (const size_t room : {kOwnThreadBytes, kOwnThreadBytes + 5000, size - 5000, size - 1}) {
    require_refusal(fmt::format("prlimit --fsize={} {}", room, work.command()), "out/joined.csv: File too large");
    require_refusal(work.faulty({"byte", "from"}, room), "out/joined.csv: No space left");
  }
  write_job("-");
  require_refusal(fmt::format("({}; echo $? > status) | head -c {} > /dev/null; exit $(cat status)", work.command(),
                              kOwnThreadBytes + 5000),
                  "standard output: Broken pipe");
}

}  // namespace
}  // namespace tenon::test
