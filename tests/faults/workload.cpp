#include "tests/faults/workload.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tests/property/random.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/workbook.hpp"

namespace tenon::test {
namespace {

namespace fs = std::filesystem;

/// Its blanks are the main flow's path, the lookup's settings, and the paths of the two outputs.
constexpr std::string_view kJoin = R"([main]
name = 'm'
path = '{}'
[[lookup]]
name = 'l'
{}
key = {{ id = 'm.id' }}
join = 'inner'
[[output]]
name = 'joined'
path = 'out/{}'
[[output]]
name = 'rejects'
path = 'out/{}'
catch = ['unmatched']
)";

/// It merges a queue into a file and a store, empties the queue, and joins to both.
constexpr std::string_view kNight = R"([[step]]
name = 'file'
merge = { dimension = 'out/history.csv', changes = 'out/queue.csv', key = 'id', at = 2027-01-02 }
[[step]]
name = 'store'
merge = { dimension = 'out/store', changes = 'out/queue.csv', key = 'id', at = 2027-01-02 }
[[step]]
name = 'empty'
job = 'empty.toml'
[[step]]
name = 'join'
job = 'join.toml'
)";
constexpr std::string_view kEmptyQueue = R"([main]
path = 'changes.csv'
[[output]]
name = 'queue'
path = 'out/queue.csv'
where = 'false'
[[output]]
name = 'keys'
path = '${temp}/keys.csv'
columns = ['id']
)";
constexpr std::string_view kJoinBoth = R"([main]
path = '${temp}/keys.csv'
[[lookup]]
name = 'file'
path = 'out/history.csv'
key = { id = 'main.id' }
match = 'last'
[[lookup]]
name = 'store'
store = 'out/store'
key = { id = 'main.id' }
match = 'last'
[[output]]
name = 'joined'
path = 'out/joined.csv'
)";

struct Recipe {
  std::string setup;
  std::string command;
  std::string job{};
  int mebibytes = 64;
};

Recipe join_recipe(std::string_view main, std::string_view lookup, std::string_view joined, std::string_view rejects,
                   std::string_view setup = "true") {
  return {fmt::format("echo old | tee out/{} > out/{} && {}", joined, rejects, setup), "run join.toml",
          fmt::format(kJoin, main, lookup, joined, rejects)};
}

Recipe recipe_of(std::string_view name) {
  constexpr std::string_view kSpilled = "path = 'lookup.csv'\nplan = 'partitioned'";
  const auto copy_main = [](std::string_view path) {
    return fmt::format("tenon join main.csv main.csv --key id -o {}", path);
  };
  if (name.ends_with("spill")) return join_recipe("main.csv", kSpilled, "joined.csv", "rejects.csv");
  if (name == "once")
    return join_recipe("main.csv", "path = 'lookup.csv'\nmatch = 'once'", "joined.csv", "rejects.csv");
  if (name == "compressed") {
    return join_recipe("main.csv.gz", kSpilled, "joined.csv.zst", "rejects.csv.gz", copy_main("main.csv.gz"));
  }
  if (name == "parquet") {
    Recipe recipe = join_recipe("main.parquet", kSpilled, "joined.parquet", "rejects.csv", copy_main("main.parquet"));
    recipe.mebibytes = 256;
    return recipe;
  }
  if (name == "other formats") {
    return join_recipe("main.jsonl", "path = 'lookup.xlsx'\nplan = 'partitioned'", "joined.jsonl", "rejects.jsonl.gz",
                       copy_main("main.jsonl"));
  }
  if (name == "partitions") {
    // The run replaces one partition, adds two, and leaves one alone.
    return {
        "for p in a=0/b=x a=9/b=x; do mkdir -p out/t/$p && printf 'id\\n0\\n' > out/t/$p/old.csv; done && "
        "echo old > out/all.csv",
        "run join.toml",
        "[main]\npath = 'main.csv'\n[[output]]\nname = 'parts'\npath = 'out/t'\npartition_by = ['a', 'b']\n"
        "columns = ['id', 'int(id) % 3 as a', '\"x\" as b']\n[[output]]\nname = 'all'\npath = 'out/all.csv'\n"};
  }
  if (name == "steps") {
    return {
        "for to in out/store 'out/history.csv -o out/history.csv'; do "
        "tenon merge $to lookup.csv --key id --at 2027-01-01 --create || exit; done && "
        "cp changes.csv out/queue.csv && echo old > out/joined.csv",
        "run night.toml", std::string(kJoinBoth)};
  }
  if (name == "append") {
    return {"printf 'id,note\\n0,old' > out/log.csv && gzip -k out/log.csv && echo {} > out/log.jsonl", "run join.toml",
            "[main]\npath = 'main.csv'\n[[output]]\nname = 'plain'\npath = 'out/log.csv'\nmode = 'append'\n"
            "[[output]]\nname = 'packed'\npath = 'out/log.csv.gz'\nmode = 'append'\n"
            "[[output]]\nname = 'lines'\npath = 'out/log.jsonl'\nmode = 'append'\n"};
  }
  if (name == "direct") {
    return join_recipe("main.csv", "store = 'kept'\nplan = 'direct'", "joined.csv", "rejects.csv",
                       "tenon store build lookup.csv kept --key id");
  }
  if (name.ends_with("build")) {
    return {name == "rebuild" ? "tenon store build lookup.csv out/store --key id" : "true",
            "store build changes.csv out/store --key id"};
  }
  std::string target = name.starts_with("file merge") ? "-o out/history.csv out/history.csv" : "out/store";
  if (name.ends_with("delta")) target += " --delta out/delta.csv";
  return {fmt::format("tenon merge {} lookup.csv --key id --at 2027-01-01 --create", target),
          fmt::format("merge {} changes.csv --key id --at 2027-01-02 --create", target)};
}

std::string table(std::string_view column, size_t rows, size_t step, std::string_view value) {
  std::string text = fmt::format("id,{}\n", column);
  for (size_t row = 0; row < rows; ++row) text += fmt::format("{},{}{:040}\n", row * step, value, row);
  return text;
}

/// Its strings are too large to stay in memory.
std::string lookup_workbook(size_t rows) {
  Book book{.sheets = {{"S", {text_row({"id", "value"})}}}};
  for (size_t row = 0; row < rows; ++row) {
    book.sheets[0].second.start += fmt::format(R"(<row><c><v>{0}</v></c><c t="s"><v>{0}</v></c></row>)", row);
    book.strings.start += fmt::format("<si><t>{:0155}</t></si>", row);
  }
  return book.file();
}

}  // namespace

Workload::Workload(std::string_view name, size_t rows) : name_(name) {
  write("main.csv", table("note", rows, 2, "main"));
  write("lookup.csv", table("value", rows, 1, "old"));
  if (name == "other formats") write("lookup.xlsx", lookup_workbook(rows));
  write("changes.csv", table("value", name.starts_with("patch") ? 5 : rows, 2, "new"));
  write("export.toml", "[main]\npath = 'out/store'\n[[output]]\nname = 'all'\npath = '-'\n");
  write("night.toml", kNight);
  write("empty.toml", kEmptyQueue);
  const Recipe recipe = recipe_of(name);
  write("join.toml", recipe.job);
  command_ = fmt::format("tenon {} --memory {}MiB --temp scratch --quiet", recipe.command, recipe.mebibytes);

  REQUIRE(shell(*this, "mkdir out scratch && " + recipe.setup).status == 0);
  before_ = files();
  result_before_ = result();
  const Outcome unharmed = shell(*this, command_);
  INFO(unharmed.err);
  REQUIRE(unharmed.status == 0);
  after_ = result();
  REQUIRE((after_ != result_before_));
}

std::string Workload::faulty(const Fault& fault, size_t nth) const {
  return fmt::format(
      "TENON_FAULT='{} {} {}' TENON_FAULT_SHELL='{}' TENON_FAULT_MARK=reached TENON_FAULT_LACKS='{}' {}"
      "ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 LD_PRELOAD=$(command -v tenon)_faults.so {}",
      fault.kind, nth, fault.action, fault.script, fault.lacks,
      name_ == "cramped spill" ? "TENON_FAULT_CRAMPED=1 " : "", command_);
}

Outcome Workload::attempt(std::string_view script) const {
  if (files() != before_ || before_.empty()) {
    fs::remove_all(path() / "out");
    fs::create_directory(path() / "out");
    for (const auto& [name, bytes] : before_) write(name, bytes);
  }
  Outcome outcome = shell(*this, script);
  // A run that cannot list the folder of its steps leaves that to the next run. A killed one leaves it empty.
  if (name_ == "steps" && script.starts_with("TENON_FAULT='read") && fs::exists(path() / "reached")) return outcome;
  for (const fs::directory_entry& entry : fs::directory_iterator(path() / "scratch")) {
    REQUIRE((name_ == "steps" && outcome.status != 0 && entry.is_directory() && fs::is_empty(entry)));
  }
  return outcome;
}

void Workload::sweep(const Fault& fault, const std::function<void(const Outcome&)>& check) const {
  constexpr size_t kAlwaysTried = 8;
  const size_t step = fault.sampled ? from_environment("TENON_SWEEP_STEP", 1) : 1;
  for (size_t nth = 1;; nth += nth < kAlwaysTried ? 1 : step) {
    const std::string script = faulty(fault, nth);
    const Outcome outcome = attempt(script);
    INFO(script << "\nstatus " << outcome.status << ": " << outcome.err);
    if (!fs::remove(path() / "reached")) {
      REQUIRE(nth > 1);
      REQUIRE(outcome.status == 0);
      return;
    }
    check(outcome);
  }
}

Files Workload::files() const {
  Files found;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path() / "out")) {
    if (entry.is_regular_file()) found[entry.path().lexically_relative(path())] = read_file(entry.path()).value();
  }
  return found;
}

std::string Workload::result() const {
  if (name_ == "steps")
    return shell(*this, "tenon store verify out/store >&2 && tenon run export.toml; tail out/*.csv").out;
  if (command_.find("out/store") == std::string::npos) {
    return shell(*this, "find out/* -type f ! -name '.*' | sort | xargs tail -n +1").out;
  }
  const Outcome rows = shell(
      *this, "tenon store verify out/store >&2 && tenon run export.toml && find out -name delta.csv -exec cat {} +");
  return fmt::format("{}\n{}", rows.status, rows.out);
}

void Workload::require_done_or_refused(const Outcome& outcome) const {
  if (outcome.status == 0) {
    REQUIRE(is_done());
    return;
  }
  REQUIRE(outcome.status == 3);
  const auto is_named = [&](const char* place) { return outcome.err.find(place) != std::string::npos; };
  const auto places = {".csv", ".jsonl", ".xlsx", ".parquet", ".toml", "kept", "out/", "/out:", "scratch", "--memory"};
  REQUIRE(std::ranges::any_of(places, is_named));
  // When RocksDB ends the process for want of memory, the next writer is left to tidy up, as after SIGKILL.
  const bool cut_short = outcome.err.find("HyperClockCache failed") != std::string::npos;
  REQUIRE((files() == before_ || (cut_short && (is_undone() || is_done()))));
}

}  // namespace tenon::test
