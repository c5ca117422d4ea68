#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "parallel/merge/merge.hpp"
#include "tests/property/tuning.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/in_process.hpp"

namespace tenon::test {
namespace {

constexpr uint64_t kDefaultHistories = 25;
constexpr size_t kDays = 12;

std::string date(size_t day) { return fmt::format("2027-01-{:02}", day + 1); }

/// What was true of one key on each day, kept with no notion of a version.
struct Truth {
  std::array<std::string, kDays> cities;  ///< Empty while the key does not exist.
  std::array<bool, kDays> told{};         ///< The days on which the dimension is known to have a bound.
  std::string mail;

  /// A late change holds up to the next day on which anything happened.
  void set(size_t day, const std::string& city) {
    if (cities[day] == city) return;
    told[day] = true;
    do {
      cities[day++] = city;
    } while (day < kDays && !told[day]);
  }
};

/// One random history, merged day by day into two files and a store.
class Story {
 public:
  explicit Story(uint64_t seed) : random_(seed), truths_(1 + random_.below(40)) {
    spec_ = {.key = {"id"}, .overwrite = {"mail"}, .ignore = {"load"}, .create = true, .max_closed = {100, true}};
    spec_.deleted = "city == null";
    if (random_.chance(50)) spec_.types = {{"id", "int"}};
    if (random_.chance(50)) spec_.types.emplace_back("valid_from", "date");
    if (random_.chance(50)) spec_.open_end = "9999-12-31";
    if (random_.chance(70)) spec_.surrogate = "sk";
    if (random_.chance(50)) spec_.current_flag = "now";
  }

  void tell() {
    for (size_t day = 0; day < kDays;) {
      if (random_.chance(30)) {
        snapshot(day++);
      } else {
        const size_t end = std::min(day + 1 + random_.below(3), kDays);
        log(std::exchange(day, end), end);
      }
      if (random_.chance(50)) late_changes(day);
    }
    for (const std::string source : {"plain.csv", "store"}) check_lookups(source);
  }

 private:
  [[nodiscard]] std::string city() { return random_.pick({"Oslo", "Rome", "\"Bern, BE\"", "\"two\nlines\""}); }

  /// Adds a row that states what is true of a key on a day.
  void state(size_t key, size_t day, bool dated) {
    const Truth& truth = truths_[key];
    rows_.push_back(fmt::format("{}{},{},{},{}{}\n", random_.chance(10) ? " " : "", key, truth.cities[day], truth.mail,
                                random_.below(100), dated ? "," + date(day) : ""));
  }

  void live(Truth& truth, size_t day) {
    if (random_.chance(40)) truth.set(day, random_.chance(25) ? "" : city());
    if (!truth.cities[day].empty() && random_.chance(30)) truth.mail = fmt::format("m{}", random_.below(100));
  }

  void snapshot(size_t day) {
    for (size_t key = 0; key < truths_.size(); ++key) {
      live(truths_[key], day);
      if (!truths_[key].cities[day].empty()) state(key, day, false);
    }
    MergeSpec spec = spec_;
    spec.at = date(day);
    spec.snapshot = true;
    merge_everywhere(spec);
  }

  void log(size_t first, size_t end) {
    for (size_t day = first; day < end; ++day) {
      for (size_t key = 0; key < truths_.size(); ++key) {
        if (random_.chance(50)) continue;
        live(truths_[key], day);
        for (size_t copies = random_.chance(10) ? 2 : 1; copies > 0; --copies) state(key, day, true);
      }
    }
    merge_dated(false);
  }

  // A late change that removes a bound is left out, since a dimension then has no trace of that day.
  void late_changes(size_t today) {
    for (size_t key = 0; key < truths_.size(); ++key) {
      Truth& truth = truths_[key];
      const size_t day = random_.below(today);
      const std::string value = random_.chance(25) ? "" : city();
      const auto* const next = std::find(truth.told.begin() + day + 1, truth.told.end(), true);
      const bool gap_follows = next != truth.told.end() && truth.cities.begin()[next - truth.told.begin()].empty();
      if (random_.chance(70) || (value.empty() && (truth.told[day] || gap_follows))) continue;
      truth.set(day, value);
      state(key, day, true);
    }
    merge_dated(true);
  }

  void merge_dated(bool late) {
    MergeSpec spec = spec_;
    spec.at_column = "day";
    spec.late = late;
    merge_everywhere(spec);
  }

  MergeCounts merge_into(MergeSpec spec, const std::string& name, const RunOptions& options) {
    INFO(name << ": " << describe(options));
    spec.dimension = {.name = "dimension", .paths = {folder_.path() / name}};
    spec.changes = {.name = "changes", .paths = {folder_.path() / "changes.csv"}};
    if (name != "store") spec.output = spec.dimension.paths.front();
    Ledger ledger;
    MergeCounts counts;
    REQUIRE_NOTHROW(counts = merge(spec, options, ledger));
    REQUIRE(counts.effects.total() == rows_.size());
    return counts;
  }

  void merge_everywhere(const MergeSpec& spec) {
    random_.shuffle(rows_);
    std::string text = spec.at.empty() ? "id,city,mail,load,day\n" : "id,city,mail,load\n";
    for (const std::string& row : rows_) text += row;
    folder_.write("changes.csv", text);
    INFO("-- dimension --\n" << folder_.read("plain.csv").value_or("") << "-- changes --\n" << text);

    merge_into(spec, "plain.csv", {});
    const std::string expected = folder_.read("plain.csv").value();
    for (const std::string name : {"tiny.csv", "store"}) {
      merge_into(spec, name, tiny_options(random_));
      MergeSpec again = spec;
      again.late = false;
      const MergeCounts counts = merge_into(again, name, random_.chance(50) ? RunOptions() : tiny_options(random_));
      REQUIRE(counts.effects[Effect::unchanged] == rows_.size());
      REQUIRE(counts.edited_rows + counts.added_rows == 0);
    }
    REQUIRE(folder_.read("tiny.csv").value() == expected);
    REQUIRE(result_of("[main]\npath = 'store'\n[[output]]\n") == expected);
    rows_.clear();
  }

  /// Runs a job that ends in the middle of its output.
  std::string result_of(const std::string& job) {
    folder_.write("job.toml", job + "name = 'out'\npath = 'out.csv'\n");
    const Run run = run_in_process(folder_, {});
    REQUIRE(run.ledger.error.empty());
    return folder_.read("out.csv").value();
  }

  void check_lookups(const std::string& source) {
    std::string probes = "key,day\n";
    std::string expected = "key,day,city,mail\n";
    for (size_t key = 0; key < truths_.size(); ++key) {
      for (size_t day = 0; day < kDays; ++day) {
        const std::string& city = truths_[key].cities[day];
        probes += fmt::format("{},{}\n", key, date(day));
        expected += fmt::format("{},{},{},{}\n", key, date(day), city, city.empty() ? "" : truths_[key].mail);
      }
    }
    folder_.write("probes.csv", probes);
    INFO(source << '\n' << folder_.read("plain.csv").value());
    REQUIRE(result_of(fmt::format("[main]\nname = 'p'\npath = 'probes.csv'\n"
                                  "[[lookup]]\nname = 'd'\npath = '{}'\nkey = {{ id = 'p.key' }}\n"
                                  "range = {{ at = 'p.day', from = 'valid_from', until = 'valid_to' }}\n"
                                  "[[output]]\ncolumns = ['p.*', 'd.city', 'd.mail']\n",
                                  source)) == expected);
  }

  Random random_;
  Folder folder_;
  MergeSpec spec_;
  std::vector<Truth> truths_;
  std::vector<std::string> rows_;  // of the next changes
};

// TENON_SEED is the first seed, and TENON_HISTORIES how many to try.
TEST_CASE("after random merges, a lookup at any time gives what was true then", "[merge][property]") {
  const uint64_t first = from_environment("TENON_SEED", 1);
  const uint64_t count = from_environment("TENON_HISTORIES", kDefaultHistories);
  for (uint64_t seed = first; seed < first + count; ++seed) {
    INFO("TENON_SEED=" << seed << " TENON_HISTORIES=1");
    Story(seed).tell();
  }
}

}  // namespace
}  // namespace tenon::test
