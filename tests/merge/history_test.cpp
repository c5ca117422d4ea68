#include <fmt/format.h>

#include <array>
#include <set>

#include "core/dimension/history.hpp"
#include "tests/support/catch.hpp"

namespace tenon::test {
namespace {

constexpr int64_t kOpen = kHighestPoint.major;

Bound at(int64_t time) { return {{time, 0}, {}}; }

/// A fact with one type 2 column and one type 1 column, whose cells last for the whole test.
Fact with_values(Fact fact, std::string_view tracked, std::string_view overwritten) {
  static std::set<std::string> texts;
  fact.values = *texts.insert(fmt::format("{},{},", tracked, overwritten)).first;
  fact.tracked_bytes = static_cast<uint32_t>(tracked.size() + 1);
  fact.overwritten_bytes = static_cast<uint32_t>(overwritten.size() + 1);
  return fact;
}

Fact version(int64_t from, int64_t until, std::string_view tracked, std::string_view overwritten = "") {
  return with_values({.from = at(from), .until = at(until)}, tracked, overwritten);
}

Fact change(int64_t time, std::string_view tracked, std::string_view overwritten = "") {
  return with_values({.is = Fact::Is::change, .from = at(time)}, tracked, overwritten);
}

Fact deletion(int64_t time) { return {.is = Fact::Is::deletion, .from = at(time)}; }

/// Each version as `from-until:values`, after `+` if it is new and `*` if edited; or else the objection.
std::string merged(std::vector<Fact> facts, History::Rules rules = {}, MergeCounts* counts = nullptr) {
  for (size_t index = 0; index < facts.size(); ++index) facts[index].position.row = index;
  rules.tracked = rules.overwritten = {Type()};
  MergeCounts unused;
  History history(rules);
  if (const auto objection = history.merge(facts, counts == nullptr ? unused : *counts)) {
    const std::array words{"overlap", "conflict", "late", "late_end", "undated"};
    return fmt::format("{} of fact {}", words.at(static_cast<size_t>(objection->is)), objection->fact->position.row);
  }
  const auto cell = [](std::string_view cells) { return take_cell(cells); };
  std::string text;
  for (const Version& each : history.versions()) {
    text += fmt::format("{}{}{}{}-{}:{}{}", text.empty() ? "" : " ", each.is_new() ? "+" : "",
                        !each.is_new() && each.is_touched() ? "*" : "", each.from->point.major,
                        each.until->is_open_end() ? "" : std::to_string(each.until->point.major),
                        cell(each.values->tracked()), cell(each.overwritten->overwritten()));
  }
  return text;
}

TEST_CASE("a change opens, closes or corrects a version", "[merge]") {
  CHECK(merged({change(3, "A")}) == "+3-:A");
  CHECK(merged({version(1, kOpen, "A"), change(3, "A")}) == "1-:A");
  CHECK(merged({version(1, kOpen, "A"), change(3, "B")}) == "*1-3:A +3-:B");
  CHECK(merged({version(1, kOpen, "A"), change(1, "B")}) == "*1-:B");
  CHECK(merged({version(1, 3, "A"), change(3, "A")}) == "1-3:A +3-:A");
  CHECK(merged({change(7, "A"), change(5, "B"), version(1, kOpen, "A"), change(6, "B")}) == "*1-5:A +5-7:B +7-:A");
}

TEST_CASE("a deletion closes the version in force", "[merge]") {
  CHECK(merged({deletion(3)}).empty());
  CHECK(merged({version(1, 2, "A"), deletion(3)}) == "1-2:A");
  CHECK(merged({version(1, kOpen, "A"), deletion(3), change(5, "A")}) == "*1-3:A +5-:A");
  CHECK(merged({version(1, kOpen, "A"), deletion(1)}) == "*1-1:A");
}

TEST_CASE("a late change lasts until the next thing that is known", "[merge]") {
  CHECK(merged({version(1, 9, "A"), version(9, kOpen, "B"), change(4, "C")}) == "*1-4:A +4-9:C 9-:B");
  CHECK(merged({version(1, 3, "A"), version(9, kOpen, "B"), change(4, "C")}) == "1-3:A +4-9:C 9-:B");
  CHECK(merged({version(9, kOpen, "B"), change(4, "C")}) == "+4-9:C 9-:B");
  CHECK(merged({version(1, 9, "A"), deletion(3), change(5, "C")}) == "*1-3:A +5-9:C");
}

TEST_CASE("only a true change can be too late", "[merge]") {
  const History::Rules rules{.earliest = at(5).point};
  CHECK(merged({version(1, kOpen, "A"), change(4, "A")}, rules) == "1-:A");
  CHECK(merged({version(1, kOpen, "A"), change(5, "B")}, rules) == "*1-5:A +5-:B");
  CHECK(merged({version(1, kOpen, "A"), change(4, "B")}, rules) == "late of fact 1");
  CHECK(merged({version(1, kOpen, "A"), deletion(4)}, rules) == "late of fact 1");
  CHECK(merged({version(1, kOpen, "A", "x"), change(4, "A", "y")}, rules) == "late of fact 1");
}

TEST_CASE("the newest type 1 values go to every version", "[merge]") {
  CHECK(merged({version(1, 3, "A", "x"), version(3, kOpen, "B", "x"), change(5, "B", "y")}) == "*1-3:Ay *3-:By");
  CHECK(merged({version(1, kOpen, "A", "x"), change(6, "B", "z"), change(5, "B", "y")}) == "*1-5:Az +5-:Bz");
  CHECK(merged({version(1, 9, "A", "x"), version(9, kOpen, "B", "x"), change(4, "C", "y")}) == "*1-4:Ax +4-9:Cx 9-:Bx");
}

TEST_CASE("a version that is only planned does not outdate today's type 1 values", "[merge]") {
  const std::vector facts{version(1, 9, "A", "x"), version(9, kOpen, "B", "x"), change(4, "A", "y")};
  CHECK(merged(facts, {.now = at(5).point}) == "*1-9:Ay *9-:By");
  CHECK(merged(facts, {.now = at(9).point}) == "1-9:Ax 9-:Bx");
  CHECK(merged(facts, {.now = at(5).point, .may_overwrite = false}) == "undated of fact 2");
}

TEST_CASE("contradictions stop a key", "[merge]") {
  CHECK(merged({change(3, "A"), change(3, "A")}) == "+3-:A");
  CHECK(merged({change(3, "A"), change(3, "B")}) == "conflict of fact 1");
  CHECK(merged({change(3, "A", "x"), change(3, "A", "y")}) == "conflict of fact 1");
  CHECK(merged({change(3, ""), deletion(3)}) == "conflict of fact 1");
  CHECK(merged({version(1, 5, "A"), version(4, kOpen, "B"), change(7, "B")}) == "overlap of fact 1");
  CHECK(merged({version(1, 5, "A"), version(4, kOpen, "B")}).empty());
  CHECK(merged({version(1, kOpen, "A"), version(4, 2, "B"), change(7, "C")}) == "*1-7:A 4-2:B +7-:C");
}

TEST_CASE("a snapshot closes the open keys that have no change", "[merge]") {
  const History::Rules rules{.snapshot = at(5)};
  MergeCounts counts;
  CHECK(merged({version(1, kOpen, "A")}, rules, &counts) == "*1-5:A");
  CHECK(merged({version(1, 5, "A")}, rules, &counts).empty());
  CHECK(merged({version(1, kOpen, "A"), change(5, "A")}, rules, &counts) == "1-:A");
  CHECK(counts.open_keys == 2);
  CHECK(counts.closed_keys == 1);
  CHECK(merged({version(1, kOpen, "A")}, {.earliest = at(6).point, .snapshot = at(5)}) == "late_end of fact 0");
}

}  // namespace
}  // namespace tenon::test
