#include "tests/audit/model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <tuple>

#include "tests/property/random.hpp"

namespace tenon::test {
namespace {

using Range = AuditCase::Range;
using Key = std::vector<std::string>;

constexpr double kOpen = 1e9;

std::string spell(std::string text, Compare compare) {
  if (compare != Compare::exact) std::erase(text, ' ');
  if (compare == Compare::ignore_case) std::ranges::transform(text, text.begin(), ::tolower);
  return text;
}

/// A row that can match.
struct Version {
  uint64_t line;
  double from;
  double until;  // half a step past an inclusive end
  int rank;
  std::string value;
};

class Model {
 public:
  explicit Model(const AuditCase& audit) : audit_(audit) {}

  std::map<std::string, std::vector<Instance>> predict() && {
    for (size_t index = 0; index < audit_.rows.size(); ++index) read(audit_.rows[index], index + 2);
    for (auto& [key, versions] : versions_) {
      std::ranges::sort(versions, {}, [](const Version& v) { return std::tuple(v.from, v.rank, v.line); });
      if (has_ends()) {
        check_history(versions);
      } else {
        std::map<double, std::vector<Version>> by_start;
        for (const Version& version : versions) by_start[version.from].push_back(version);
        for (const auto& [start, rivals] : by_start) check_rivals(rivals);
      }
    }
    for (size_t index = 0; index < audit_.main.size(); ++index) probe(audit_.main[index], index + 2);
    for (const auto& [key, lines] : missing_) check_missing(key, lines);
    return found_;
  }

 private:
  [[nodiscard]] bool has_ends() const { return audit_.range == Range::until || audit_.range == Range::through; }
  [[nodiscard]] bool picks() const { return audit_.match == Match::first || audit_.match == Match::last; }
  void add(const std::string& kind, std::vector<uint64_t> lines, uint64_t count = 1) {
    found_[kind].push_back({count, std::move(lines)});
  }

  [[nodiscard]] std::optional<Key> key_of(const AuditCase::Row& row) const {
    Key key;
    for (const std::string& part : row.key) key.push_back(spell(part, audit_.compare));
    if (!audit_.nulls_match && std::ranges::count(key, "") > 0) return std::nullopt;
    return key;
  }

  void read(const AuditCase::Row& row, uint64_t line) {
    const double from = audit_.range == Range::none ? -kOpen : row.from.value_or(-kOpen);
    const double until = !has_ends() || !row.to ? kOpen : *row.to + (audit_.range == Range::through ? 0.5 : 0);
    const std::optional<Key> key = key_of(row);
    if (key) spelt_.insert(*key);
    if (from > until) return add("inverted_intervals", {line});
    if (from == until && key) empty_.emplace(*key, from);
    if (from == until) return add("empty_intervals", {line});
    if (!key) return add("null_keys", {line});
    if (audit_.range == Range::as_of && !row.from) add("timeless_rows", {line});
    versions_[*key].push_back({line, from, until, audit_.ordered ? row.rank : 0, row.value});
  }

  void check_rivals(const std::vector<Version>& rivals) {
    if (rivals.size() > 1 && (audit_.parts > 0 || audit_.range == Range::as_of)) {
      add("duplicate_keys", {rivals[0].line, rivals[1].line}, rivals.size());
    }
    const int winning = (audit_.match == Match::first ? rivals.front() : rivals.back()).rank;
    for (const Version& a : rivals) {
      for (const Version& b : rivals) {
        if (picks() && a.rank == b.rank && a.value != b.value && (audit_.conditional || a.rank == winning)) {
          return add("order_dependent", {a.line, b.line});
        }
      }
    }
  }

  void check_history(const std::vector<Version>& versions) {
    std::set<int> tied_ranks;
    for (auto later = versions.begin() + 1; later < versions.end(); ++later) {
      const Version& longest = *std::ranges::max_element(versions.begin(), later, {}, &Version::until);
      if (later->from < longest.until) {
        add(longest.until == kOpen && later->until == kOpen ? "open_versions" : "overlaps",
            {longest.line, later->line});
      } else if (later->from >= longest.until + 1) {
        add("gaps", {longest.line, later->line});
      }
      for (auto earlier = versions.begin(); earlier != later && picks(); ++earlier) {
        const bool tie = earlier->rank == later->rank && earlier->value != later->value && later->from < earlier->until;
        if (tie && tied_ranks.insert(later->rank).second) add("order_dependent", {});
      }
    }
  }

  void probe(const AuditCase::Row& row, uint64_t line) {
    const std::optional<Key> key = key_of(row);
    if (!key || (audit_.range != Range::none && !row.from)) return add("null_probes", {line});
    const double at = row.from.value_or(0);
    if (!versions_.contains(*key)) {
      if (empty_.contains({*key, at})) add("near_end", {line});
      return missing_[*key].push_back(line);
    }
    const std::vector<Version>& versions = versions_[*key];

    std::vector<Version> candidates = versions;
    std::erase_if(candidates, [&](const Version& v) { return at < v.from || at >= v.until; });
    if (candidates.empty()) {
      add(at < versions.front().from  ? "missed_before_first"
          : at < versions.back().from ? "missed_gap"
                                      : "missed_after_last",
          {line});
      const bool on_end = empty_.contains({*key, at}) || std::ranges::count(versions, at, &Version::until) > 0;
      if (on_end) add("near_end", {line});
      return;
    }
    std::erase_if(candidates, [&](const Version& v) { return audit_.conditional && v.value == "z"; });
    if (candidates.empty()) return add("missed_condition", {line});
    const double latest = candidates.back().from;
    std::erase_if(candidates, [&](const Version& v) { return audit_.range == Range::as_of && v.from < latest; });
    if (candidates.size() == 1) return;
    std::ranges::sort(candidates, {}, [](const Version& v) { return std::pair(v.rank, v.line); });
    if (audit_.match == Match::one) add("ambiguous_probes", {line, candidates[0].line, candidates[1].line});
    if (audit_.match == Match::all) add("fan_out", {line}, candidates.size());
  }

  void check_missing(const Key& key, const std::vector<uint64_t>& lines) {
    if (spelt_.contains(key)) return add("hollow_keys", {lines.front()}, lines.size());
    add("missing_keys", {lines.front()}, lines.size());
    using Remedy = std::tuple<const char*, Compare, bool>;
    for (const auto& [kind, compare, numbers] :
         {Remedy{"near_spacing", Compare::standard, false}, Remedy{"near_case", Compare::ignore_case, false},
          Remedy{"near_number", Compare::exact, true}, Remedy{"near_case_and_number", Compare::ignore_case, true}}) {
      if (!has_near(key, compare, numbers)) continue;
      return add(kind, {lines.front()}, lines.size());
    }
    if (has_near(key, Compare::ignore_case, true, true)) add("near_invisible", {lines.front()}, lines.size());
  }

  [[nodiscard]] bool has_near(const Key& key, Compare compare, bool numbers, bool by_eye = false) const {
    const auto is_number = [](const std::string& text) { return text.find_first_of("78") != std::string::npos; };
    const auto near = [&](const std::string& a, const std::string& b) {
      if (spell(a, compare) == spell(b, compare)) return true;
      const auto seen = [&](const std::string& text) { return spell(text.substr(0, text.find("\u00ad")), compare); };
      if (by_eye && seen(a) == seen(b)) return true;
      // What spacing alone explains is not put down to numbers.
      const bool spaced = spell(a, Compare::standard) == spell(b, Compare::standard);
      return numbers && !spaced && is_number(a) && is_number(b) && std::stod(a) == std::stod(b);
    };
    return std::ranges::any_of(versions_,
                               [&](const auto& other) { return std::ranges::equal(key, other.first, near); });
  }

  const AuditCase& audit_;
  std::map<Key, std::vector<Version>> versions_;
  std::set<Key> spelt_;
  std::set<std::pair<Key, double>> empty_;
  std::map<Key, std::vector<uint64_t>> missing_;
  std::map<std::string, std::vector<Instance>> found_;
};

}  // namespace

AuditCase::AuditCase(uint64_t seed) {
  Random random(seed);
  parts = random.pick({0, 1, 1, 1, 2, 2});
  range = random.pick({Range::none, Range::none, Range::until, Range::until, Range::through, Range::as_of});
  match = random.pick({Match::one, Match::first, Match::last, Match::all});
  compare = parts == 0 ? Compare::standard : random.pick({Compare::standard, Compare::exact, Compare::ignore_case});
  nulls_match = parts > 0 && random.chance(20);
  ordered = match != Match::one && random.chance(50);
  conditional = (parts == 0 && range == Range::none) || random.chance(20);

  const std::vector<std::string> spellings{"a", "A", " a", "a\u00ad", "b", "7", "007", "7.0", " 7", "8", ""};
  const auto fill = [&](std::vector<Row>& table, size_t count) {
    std::vector<std::string> own = spellings;
    random.shuffle(own);
    own.resize(2 + random.below(5));
    const auto bound = [&](size_t low) {
      return random.chance(10) ? std::nullopt : std::optional(static_cast<int>(low) - 3);
    };
    for (size_t index = 0; index < count; ++index) {
      Row& row = table.emplace_back();
      for (size_t part = 0; part < parts; ++part) row.key.push_back(random.pick(own));
      const size_t start = 1 + random.below(20);
      row.from = bound(start);
      row.to = bound(start - 1 + random.below(6));
      row.rank = static_cast<int>(random.below(3));
      row.value = random.pick({"x", "x", "y", "z"});
    }
  };
  fill(main, random.below(60));
  fill(rows, random.below(random.pick({6, 20, 80})));
}

std::string AuditCase::file(const std::vector<Row>& table) const {
  const auto cell = [](std::optional<int> bound) { return bound ? std::to_string(*bound) : ""; };
  std::string text = "v,f,t,r";
  for (size_t part = 0; part < parts; ++part) text += fmt::format(",k{}", part);
  for (const Row& row : table) {
    text += fmt::format("\n{},{},{},{}", row.value, cell(row.from), cell(row.to), row.rank);
    for (const std::string& part : row.key) text += "," + part;
  }
  return text + '\n';
}

Job AuditCase::job() const {
  LookupSpec lookup{
      .source = {.name = "l", .paths = {"lookup.csv"}, .types = {{"f", "int"}, {"t", "int"}, {"r", "int"}}},
      .condition = conditional ? R"(l.v != "z")" : "",
      .match = match,
      .compare = compare,
      .nulls_match = nulls_match};
  for (size_t part = 0; part < parts; ++part)
    lookup.key.emplace_back(fmt::format("k{}", part), fmt::format("m.k{}", part));
  if (range != Range::none) lookup.range = {"m.f", "f", range == Range::as_of ? "" : "t", range == Range::through};
  if (ordered) lookup.order_by = {"r"};
  return {.main = {.name = "m", .paths = {"main.csv"}},
          .lookups = {lookup},
          .outputs = {{.name = "out", .path = "out.csv", .columns = {"l.v"}}}};
}

std::map<std::string, std::vector<Instance>> predict_findings(const AuditCase& audit) { return Model(audit).predict(); }

}  // namespace tenon::test
