#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <sstream>

#include "core/base/ascii.hpp"
#include "core/rows/rows.hpp"
#include "tenon/error.hpp"
#include "tenon/merge.hpp"
#include "tests/property/tuning.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/in_process.hpp"

namespace tenon::test {
namespace {

constexpr uint64_t kDefaultHistories = 15;
constexpr size_t kDays = 12;

std::string date(size_t day) { return fmt::format("2027-01-{:02}", day + 1); }

/// The type 2 columns of a key. Its city is empty while it does not exist.
struct State {
  std::string city;
  std::string tier;

  bool operator==(const State&) const = default;
};

/// What was true of one key on each day, kept with no notion of a version.
struct Truth {
  std::array<State, kDays> days;
  std::array<bool, kDays> told{};  ///< The days on which the dimension is known to have a bound.
  std::string mail;
  std::string old_mail;
  std::string born;           ///< The day of its first change to be merged; empty before that.
  bool reaches_back = false;  ///< Whether that change holds for all earlier days too,
  bool denied = false;        ///< as it does not if the same night deletes the key before.

  /// A late change holds up to the next day on which anything happened.
  void set(size_t day, const State& state) {
    if (days[day] == state) return;
    const bool is_first = born.empty();
    if (is_first) born = date(day);
    if (is_first && reaches_back && !denied) return days.fill(state);
    told[day] = true;
    do {
      days[day++] = state;
    } while (day < kDays && !told[day]);
  }

  [[nodiscard]] std::string last_tier(size_t day) const {
    while (day > 0 && days[day].city.empty()) --day;
    return days[day].tier;
  }
};

/// A file of the dimension, or its delta.
struct Sheet {
  explicit Sheet(const std::string& text) {
    if (text.empty()) return;
    rows.reset(1 + static_cast<size_t>(std::ranges::count(text.substr(0, text.find('\n')), ',')));
    rows.text.append(text);
    rows.find_cells();
  }

  [[nodiscard]] std::string at(size_t row, std::string_view name) const {
    size_t column = 0;
    while (rows.cell(0, column) != name) ++column;
    return std::string(rows.cell(row, column));
  }

  Rows rows;
};

std::multiset<std::string> lines_of(const std::string& text) {
  std::multiset<std::string> lines;
  std::istringstream in(text);
  for (std::string line; std::getline(in, line);) lines.insert(line);
  return lines;
}

std::string delta_between(const Sheet& before, const Sheet& after) {
  std::string delta = fmt::format("{},_change\n", after.rows.row(0));
  for (size_t row = 1; row < after.rows.size(); ++row) {
    const bool is_new = row >= before.rows.size();
    const std::string padding(after.rows.width - before.rows.width, ',');
    if (!is_new && std::string(before.rows.row(row)) + padding == after.rows.row(row)) continue;
    delta += fmt::format("{},{}\n", after.rows.row(row), is_new ? "added" : "edited");
  }
  return delta;
}

/// One random history, merged night by night into two files and a store.
class Story {
 public:
  explicit Story(uint64_t seed) : random_(seed), truths_(1 + random_.below(40)), has_late_(random_.chance(50)) {
    spec_ = {.key = {"id=code"},
             .version_column = "version",
             .inferred = "stub",
             .overwrite = {"mail"},
             .keep = {"born"},
             .previous = {{"city", "was"}, {"mail", "old_mail"}},
             .ignore = {"load"},
             .deleted = "city == null",
             .create = true,
             .max_closed = {100, true}};
    (random_.chance(50) ? spec_.until : spec_.through) = "valid_to";
    if (random_.chance(50)) spec_.types = {{"id", "int"}};
    if (random_.chance(50)) spec_.types.emplace_back("valid_from", "date");
    if (random_.chance(50)) spec_.open_end = random_.pick({"9999-12-31", "2999-12-31"});
    if (random_.chance(70)) spec_.surrogate = "sk";
    if (random_.chance(50)) spec_.current_flag = "now";
    if (random_.chance(50)) spec_.sequence = "lsn";
    if (random_.chance(50)) spec_.changes.where = "load != \"skip\"";
    if (random_.chance(30)) spec_.first_from = random_.pick({"open", "1900-01-01"});
    for (Truth& truth : truths_) truth.reaches_back = !spec_.first_from.empty();
    // Without these, a merge leaves out the values of the versions that have ended.
    if (random_.chance(20)) make_plain();
  }

  void tell() {
    for (size_t day = 0; day < kDays;) {
      with_tier_ = is_plain_ || random_.chance(60);
      if (random_.chance(30)) {
        snapshot(day++, random_.chance(50));
      } else {
        const size_t end = std::min(day + 1 + random_.below(3), kDays);
        log(std::exchange(day, end), end);
      }
      if (!is_plain_ && random_.chance(30)) infer();
      if (!has_late_) replay(random_.pick(nights_));
      if (has_late_ && random_.chance(70)) late_changes(day);
    }
    for (const std::string source : {"plain.csv", "store"}) check_lookups(source);
    if (!is_plain_) check_versions();
  }

 private:
  struct Night {
    MergeSpec spec;
    std::string text;
    size_t rows;
  };

  void make_plain() {
    is_plain_ = true;
    spec_.version_column = spec_.inferred = "";
    spec_.overwrite = spec_.keep = {};
    spec_.previous = {};
    spec_.ignore = {"load", "mail", "born"};
  }

  [[nodiscard]] std::string city() { return random_.pick({"Oslo", "Rome", "\"Bern, BE\"", "\"two\nlines\""}); }

  [[nodiscard]] State next_state(const Truth& truth, size_t day) {
    if (random_.chance(25)) return {};
    return {city(), with_tier_ ? random_.pick({"", "gold", "iron"}) : truth.last_tier(day)};
  }

  /// Adds a row that states what is true of a key on a day, and maybe some that must not count.
  void state(size_t key, size_t day, bool dated) {
    Truth& truth = truths_[key];
    truth.denied = truth.denied || truth.days[day].city.empty();
    const auto add = [&](const std::string& city, const std::string& load, int sequence) {
      std::string row =
          fmt::format("{}{},{},{},{},{}", random_.chance(10) ? " " : "", key, city, truth.mail, date(day), load);
      if (with_tier_) row += "," + truth.days[day].tier;
      if (dated) row += "," + date(day);
      if (!spec_.sequence.empty()) row += fmt::format(",{}", sequence);
      rows_.push_back(row + '\n');
    };
    add(truth.days[day].city, std::to_string(random_.below(100)), 10);
    if (!spec_.sequence.empty() && random_.chance(30)) add(random_.chance(30) ? "" : city(), "0", 9);
    if (!spec_.changes.where.empty() && random_.chance(30)) add(city(), "skip", 11);
  }

  /// Returns whether the key's mail has changed.
  bool live(Truth& truth, size_t day) {
    if (random_.chance(40)) truth.set(day, next_state(truth, day));
    if (truth.days[day].city.empty() || random_.chance(70)) return false;
    truth.old_mail = std::exchange(truth.mail, fmt::format("m{}", ++mails_));
    return true;
  }

  // Where rows have their own times, one may give any day on which the key was as it is now, if it is not news today.
  void snapshot(size_t day, bool dated) {
    for (size_t key = 0; key < truths_.size(); ++key) {
      Truth& truth = truths_[key];
      const Truth before = truth;
      const bool has_new_mail = live(truth, day);
      if (truth.days[day].city.empty()) continue;
      const size_t earlier = random_.below(day + 1);
      const bool is_old = dated && !has_new_mail && before.days[earlier] == truth.days[day] &&
                          (before.days[day] == truth.days[day] || before.days[day].city.empty());
      state(key, is_old ? earlier : day, dated);
    }
    MergeSpec spec = spec_;
    spec.at = date(day);
    spec.snapshot = true;
    merge_rows(spec, dated);
  }

  void log(size_t first, size_t end) {
    for (size_t day = first; day < end; ++day) {
      for (size_t key = 0; key < truths_.size(); ++key) {
        if (random_.chance(50)) continue;
        live(truths_[key], day);
        for (size_t copies = random_.chance(10) ? 2 : 1; copies > 0; --copies) state(key, day, true);
      }
    }
    merge_rows(spec_, true);
  }

  // A late change that removes a bound is left out, since a dimension then has no trace of that day. So
  // is a deletion on the first day, which can leave a version that no day shows.
  void late_changes(size_t today) {
    with_tier_ = true;
    for (size_t key = 0; key < truths_.size(); ++key) {
      Truth& truth = truths_[key];
      const size_t day = random_.below(today);
      const State value = next_state(truth, day);
      const auto* const next = std::find(truth.told.begin() + day + 1, truth.told.end(), true);
      const bool gap_follows = next != truth.told.end() && truth.days.begin()[next - truth.told.begin()].city.empty();
      if (random_.chance(70) || (value.city.empty() && (day == 0 || truth.told[day] || gap_follows))) continue;
      truth.set(day, value);
      state(key, day, true);
    }
    MergeSpec spec = spec_;
    spec.late = true;
    merge_rows(spec, true);
  }

  void infer() {
    Night night{spec_, "order,code\n", random_.below(20)};
    for (size_t order = 0; order < night.rows; ++order) {
      const size_t key = random_.below(truths_.size() + 1);
      night.text += fmt::format("{},{}\n", order, key == truths_.size() ? "" : std::to_string(key));
      if (key < truths_.size()) truths_[key].reaches_back = true;
    }
    night.spec.infer = true;
    night.spec.deleted = night.spec.sequence = night.spec.changes.where = "";
    merge_everywhere(night);
  }

  void merge_rows(MergeSpec spec, bool dated) {
    if (dated) spec.at_column = "day";
    (with_tier_ ? spec.add_columns : spec.partial) = true;
    for (Truth& truth : truths_) truth.denied = false;
    has_tier_ = has_tier_ || with_tier_;
    Night night{spec,
                fmt::format("code,city,mail,born,load{}{}{}\n", with_tier_ ? ",tier" : "", dated ? ",day" : "",
                            spec.sequence.empty() ? "" : ",lsn"),
                rows_.size()};
    random_.shuffle(rows_);
    for (const std::string& row : std::exchange(rows_, {})) night.text += row;
    merge_everywhere(night);
  }

  MergeCounts merge_into(const Night& night, const std::string& name, RunOptions options) {
    INFO(name << ": " << describe(options));
    folder_.write("changes.csv", night.text);
    MergeSpec spec = night.spec;
    spec.dimension.paths = {folder_.path() / name};
    spec.changes.paths = {folder_.path() / "changes.csv"};
    if (name != "store") spec.output = spec.dimension.paths.front();
    options.now = "2030-01-01T00:00Z";
    Ledger ledger;
    const MergeCounts counts = merge(spec, options, ledger);
    REQUIRE(counts.effects.total() == night.rows);
    return counts;
  }

  void merge_everywhere(const Night& night) {
    const std::string before = folder_.read("plain.csv").value_or("");
    INFO("-- dimension --\n" << before << "-- changes at " << night.spec.at << " --\n" << night.text);
    REQUIRE_NOTHROW(merge_into(night, "plain.csv", {}));
    const std::string expected = folder_.read("plain.csv").value();
    const std::string delta = delta_between(Sheet(before), Sheet(expected));
    for (const std::string name : {"tiny.csv", "store"}) {
      Night with_delta = night;
      with_delta.spec.delta = folder_.path() / "delta.csv";
      REQUIRE_NOTHROW(merge_into(with_delta, name, tiny_options(random_)));
      REQUIRE(lines_of(folder_.read("delta.csv").value()) == lines_of(delta));
      if (name != "store") REQUIRE(folder_.read("delta.csv").value() == delta);

      Night again = night;
      again.spec.late = false;
      MergeCounts counts;
      REQUIRE_NOTHROW(counts = merge_into(again, name, random_.chance(50) ? RunOptions() : tiny_options(random_)));
      const auto& effects = counts.effects;
      REQUIRE(effects[Effect::unchanged] + effects[Effect::superseded] + effects[Effect::excluded] == night.rows);
      REQUIRE(counts.edited_rows + counts.added_rows == 0);
    }
    check_all_hold(expected);
    nights_.push_back(night);
  }

  void replay(const Night& night) {
    const std::string before = folder_.read("plain.csv").value();
    INFO("-- dimension --\n" << before << "-- replayed at " << night.spec.at << " --\n" << night.text);
    for (const std::string name : {"tiny.csv", "store"}) {
      try {
        merge_into(night, name, {});
      } catch (const DataError& refusal) {
        REQUIRE_THAT(refusal.what(), ContainsSubstring("pass --late"));
      }
    }
    check_all_hold(before);
  }

  void check_all_hold(const std::string& expected) {
    REQUIRE(folder_.read("tiny.csv").value() == expected);
    REQUIRE(result_of("[main]\npath = 'store'\n[[output]]\n") == expected);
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
    std::string expected =
        fmt::format("key,day,city{}{}\n", has_tier_ ? ",tier" : "", is_plain_ ? "" : ",mail,old_mail,born");
    for (size_t key = 0; key < truths_.size(); ++key) {
      for (size_t day = 0; day < kDays; ++day) {
        const State& state = truths_[key].days[day];
        const Truth truth = state.city.empty() ? Truth() : truths_[key];
        probes += fmt::format("{},{}\n", key, date(day));
        expected += fmt::format("{},{},{}{}", key, date(day), state.city, has_tier_ ? "," + state.tier : "");
        expected += is_plain_ ? "\n" : fmt::format(",{},{},{}\n", truth.mail, truth.old_mail, truth.born);
      }
    }
    folder_.write("probes.csv", probes);
    INFO(source << '\n' << folder_.read("plain.csv").value());
    REQUIRE(result_of(fmt::format("[main]\nname = 'p'\npath = 'probes.csv'\n"
                                  "[[lookup]]\nname = 'd'\npath = '{}'\nkey = {{ id = 'p.key' }}\n"
                                  "range = {{ at = 'p.day', from = 'valid_from', {} = 'valid_to' }}\n"
                                  "[[output]]\ncolumns = ['p.*', 'd.city'{}{}]\n",
                                  source, spec_.through.empty() ? "until" : "through", has_tier_ ? ", 'd.tier'" : "",
                                  is_plain_ ? "" : ", 'd.mail', 'd.old_mail', 'd.born'")) == expected);
  }

  /// Holds the columns that the merge writes to what the versions of each key, in time order, imply.
  void check_versions() {
    INFO(folder_.read("plain.csv").value());
    const Sheet sheet(folder_.read("plain.csv").value());
    std::map<std::string, std::map<std::string, size_t>> keys;
    for (size_t row = 1; row < sheet.rows.size(); ++row) {
      keys[std::string(ascii::trim(sheet.at(row, "id")))][sheet.at(row, "valid_from")] = row;
      if (!spec_.surrogate.empty()) REQUIRE(sheet.at(row, "sk") == std::to_string(row));
      const bool is_open = sheet.at(row, "valid_to") == spec_.open_end;
      if (!spec_.current_flag.empty()) REQUIRE(sheet.at(row, "now") == (is_open ? "true" : "false"));
      REQUIRE(sheet.at(row, "stub") == (sheet.at(row, "city").empty() ? "true" : "false"));
    }
    for (const auto& [key, versions] : keys) {
      size_t number = 0;
      std::string city;
      std::string was;
      for (const auto& [from, row] : versions) {
        if (sheet.at(row, "city") != city) was = std::exchange(city, sheet.at(row, "city"));
        REQUIRE(sheet.at(row, "was") == was);
        REQUIRE(sheet.at(row, "version") == std::to_string(++number));
      }
    }
  }

  Random random_;
  Folder folder_;
  MergeSpec spec_;
  std::vector<Truth> truths_;
  bool has_late_;  // after a late change, merging a later night again is how its effect is ended
  bool is_plain_ = false;
  bool with_tier_ = false;  // whether the next changes have that column
  bool has_tier_ = false;   // whether the dimension has
  size_t mails_ = 0;
  std::vector<std::string> rows_;  // of the next changes
  std::vector<Night> nights_;
};

// TENON_SEED is the first seed, and TENON_HISTORIES how many to try.
TEST_CASE("after random merges and replays, a lookup at any time gives what was true then", "[merge][property]") {
  const uint64_t first = from_environment("TENON_SEED", 1);
  const uint64_t count = from_environment("TENON_HISTORIES", kDefaultHistories);
  for (uint64_t seed = first; seed < first + count; ++seed) {
    INFO("TENON_SEED=" << seed << " TENON_HISTORIES=1");
    Story(seed).tell();
  }
}

}  // namespace
}  // namespace tenon::test
