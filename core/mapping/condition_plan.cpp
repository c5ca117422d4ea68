#include "core/mapping/condition_plan.hpp"

#include <algorithm>
#include <array>

#include "core/expr/function.hpp"

namespace tenon {
namespace {

using namespace std::string_view_literals;

constexpr std::array kComparisons{"=="sv, "!="sv, "<"sv, "<="sv, ">"sv, ">="sv, "in"sv};

// The other functions that no argument can make fail. One that is missing here is only slower in a condition.
constexpr std::array kNeverFailing{"&&"sv,
                                   "||"sv,
                                   "!"sv,
                                   "?:"sv,
                                   "coalesce"sv,
                                   "null_if"sv,
                                   "least"sv,
                                   "greatest"sv,
                                   "upper"sv,
                                   "lower"sv,
                                   "trim"sv,
                                   "trim_left"sv,
                                   "trim_right"sv,
                                   "length"sv,
                                   "substring"sv,
                                   "left"sv,
                                   "right"sv,
                                   "contains"sv,
                                   "starts_with"sv,
                                   "ends_with"sv,
                                   "equals_ignore_case"sv,
                                   "remove_accents"sv,
                                   "md5"sv,
                                   "sha256"sv,
                                   "year"sv,
                                   "month"sv,
                                   "day"sv};

bool calls(const Node& node, std::string_view name) { return node.is_call() && node.function->name == name; }

bool is_comparison(const Node& node) {
  return node.is_call() && std::ranges::count(kComparisons, node.function->name) != 0;
}

/// Whether a call can fail on arguments that did not.
bool call_may_fail(const Node& node) {
  if (!node.is_call()) return false;
  const Node& last = node.arguments.back();
  if (calls(node, "float")) return last.kind() == Kind::text;
  if (calls(node, "date")) return !is_time(last.kind());
  if (calls(node, "%")) return node.kind() != Kind::integer || !last.is_constant() || last.value.integer() == 0;
  if (calls(node, "matches") || calls(node, "regex_contains")) return !last.is_constant();
  return !is_comparison(node) && std::ranges::count(kNeverFailing, node.function->name) == 0;
}

bool may_fail(const Node& node) { return call_may_fail(node) || std::ranges::any_of(node.arguments, may_fail); }

/// Whether two parts of one expression always have the same value.
bool alike(const Node& a, const Node& b) {
  const auto same_value = [&] {
    return a.value.is_null() == b.value.is_null() && a.value.ip() == b.value.ip() &&
           a.value.places() == b.value.places();
  };
  // An int is held as a decimal is, and a date as a timestamp is, so either may have been widened for its test.
  return a.role == b.role && a.slot == b.slot && a.function == b.function && same_value() &&
         (a.kind() == Kind::floating) == (b.kind() == Kind::floating) &&
         std::ranges::equal(a.arguments, b.arguments, alike);
}

/// Sorts the tests of a condition into kinds, and then chooses among them.
class ConditionPlanner {
 public:
  ConditionPlanner(const Mapping& mapping, const BoundLookup& lookup, Trust trust)
      : mapping_(mapping), lookup_(lookup), trust_(trust) {
    list_tests(lookup.condition->root());
    const auto failing = std::ranges::find_if_not(tests_, [&](const Node* test) { return is_safe(*test); });
    for (const Node* const test : std::span(tests_.begin(), failing)) {
      // After a test that is null, the later ones are still computed.
      const bool stops_them = is_comparison(*test) || failing == tests_.end();
      if (reads(*test) == kRow && stops_them) plan_.filters.push_back(test);
      if (const auto sides = sides_of(*test); sides && calls(*test, "==")) add_equality(*test, *sides);
      add_bound(*test);
    }
  }

  std::optional<ConditionPlan> plan() && {
    plan_.own_key = lookup_.row_key.empty() && !lookup_.range;
    choose_range();
    const bool indexes = plan_.range != ConditionPlan::Range::none || !plan_.equalities.empty();
    if (!indexes && (!plan_.own_key || plan_.filters.empty())) return std::nullopt;

    std::erase_if(plan_.trusted, [&](const Node* part) { return std::ranges::count(plan_.filters, part) != 0; });
    BoundLookup& rules = plan_.rules = lookup_;
    if (plan_.own_key) rules.row_key.resize(plan_.equalities.size());
    if (plan_.range != ConditionPlan::Range::none && !rules.range) rules.range.emplace();
    if (plan_.at != nullptr || plan_.range == ConditionPlan::Range::hash) rules.range->to.emplace();
    rules.has_stand_ins = plan_.range == ConditionPlan::Range::as_of;
    if (taken() == tests_.size() && plan_.range != ConditionPlan::Range::hash) {
      rules.condition.reset();
      rules.context.clear();
    }
    describe();
    return std::move(plan_);
  }

 private:
  static constexpr unsigned kRow = 1;
  static constexpr unsigned kProbe = 2;

  struct Limit {
    const Node* test;
    const Node* at;
    ConditionPlan::Bound bound;
  };

  [[nodiscard]] unsigned reads(const Node& node) const {
    if (node.role == Node::Role::slot) return mapping_.slots[node.slot].table == lookup_.table ? kRow : kProbe;
    unsigned sides = 0;
    for (const Node& argument : node.arguments) sides |= reads(argument);
    return sides;
  }

  // Trusted tests stay together, since one may guard the next.
  void list_tests(const Node& node) {
    if (!calls(node, "&&") || is_trusted(node)) return tests_.push_back(&node);
    for (const Node& argument : node.arguments) list_tests(argument);
  }

  [[nodiscard]] bool is_trusted(const Node& node) const {
    return trust_ == Trust::rows && reads(node) == kRow && may_fail(node);
  }

  /// Notes the parts that it is safe only by trusting.
  [[nodiscard]] bool is_safe(const Node& node) {
    if (is_trusted(node)) {
      plan_.trusted.push_back(&node);
      return true;
    }
    return !call_may_fail(node) && std::ranges::all_of(node.arguments, [&](const Node& part) { return is_safe(part); });
  }

  [[nodiscard]] std::optional<ConditionPlan::Sides> sides_of(const Node& test) const {
    if (!is_comparison(test) || test.arguments.size() != 2) return std::nullopt;
    const Node* row = &test.arguments.front();
    const Node* probe = &test.arguments.back();
    if (reads(*row) != kRow) std::swap(row, probe);
    const bool divided = reads(*row) == kRow && reads(*probe) == kProbe;
    return divided && row->kind() != Kind::boolean ? std::optional(ConditionPlan::Sides{row, probe}) : std::nullopt;
  }

  // A test that only makes the job's own key exact would narrow nothing.
  void add_equality(const Node& test, const ConditionPlan::Sides& sides) {
    const auto is_probed = [&](const Operand& part) {
      return !lookup_.prefixed && !part.expression && sides.probe->role == Node::Role::slot &&
             part.slot == sides.probe->slot;
    };
    if (std::ranges::any_of(lookup_.probe_key, is_probed)) return;
    plan_.equalities.push_back(sides);
    equality_tests_.push_back(&test);
  }

  /// Takes `ROW < PROBE` and its kin, alone or as `ROW == null || ...`.
  void add_bound(const Node& test) {
    const bool open = calls(test, "||") && test.arguments.size() == 2;
    const Node& order = open ? test.arguments[calls(test.arguments.front(), "==") ? 1 : 0] : test;
    const std::optional<ConditionPlan::Sides> sides = sides_of(order);
    if (!sides || sides->row->kind() == Kind::text) return;
    const std::string_view name = order.function->name;
    if (name.front() != '<' && name.front() != '>') return;
    const auto tests_for_null = [&](const Node& other) {
      const auto is_null = [](const Node& side) { return side.is_constant() && side.value.is_null(); };
      // Beside a float the row's side has been converted, which leaves it null or not as it was.
      const Node& row = calls(*sides->row, "float") ? sides->row->arguments.front() : *sides->row;
      const auto is_row = [&](const Node& side) { return alike(side, row) || alike(side, *sides->row); };
      return calls(other, "==") && std::ranges::any_of(other.arguments, is_null) &&
             std::ranges::any_of(other.arguments, is_row);
    };
    if (open && std::ranges::none_of(test.arguments, tests_for_null)) return;

    const bool starts = (name.front() == '<') == (sides->row == &order.arguments.front());
    (starts ? starts_ : ends_).push_back({&test, sides->probe, {sides->row, starts == (name.size() == 1), open}});
  }

  void take(const Limit& limit, std::optional<ConditionPlan::Bound>& bound) {
    bound = limit.bound;
    plan_.at = limit.at;
    plan_.range = ConditionPlan::Range::interval;
    bound_tests_.push_back(limit.test);
  }

  [[nodiscard]] size_t taken() const { return plan_.filters.size() + equality_tests_.size() + bound_tests_.size(); }

  void choose_range() {
    if (!lookup_.range) choose_interval();
    if (!plan_.own_key && (lookup_.range || plan_.at != nullptr)) {
      plan_.equalities.clear();
      equality_tests_.clear();
    }
    if (plan_.own_key || plan_.at != nullptr) return;
    if (!plan_.equalities.empty()) {
      plan_.range = ConditionPlan::Range::hash;
    } else if (plan_.filters.size() == tests_.size() && (!lookup_.range || lookup_.as_of())) {
      plan_.range = ConditionPlan::Range::as_of;
    }
  }

  void choose_interval() {
    for (const Limit& start : starts_) {
      for (const Limit& end : ends_) {
        if (!alike(*start.at, *end.at)) continue;
        take(start, plan_.from);
        take(end, plan_.until);
        return;
      }
    }
    // One bound leaves half the rows, which is worth an index only if they need no other test.
    if (taken() + 1 != tests_.size() || (!plan_.own_key && !plan_.equalities.empty())) return;
    if (!starts_.empty()) take(starts_.front(), plan_.from);
    if (!ends_.empty()) take(ends_.front(), plan_.until);
  }

  void describe() {
    const SourceText source{.text = lookup_.condition->source()};
    const auto add = [&](std::string_view kind, const std::vector<const Node*>& tests) {
      std::string text;
      for (const Node* const test : tests) text += (text.empty() ? "" : " && ") + source.excerpt(test->extent);
      if (!tests.empty()) plan_.description.emplace_back(kind, text);
      std::erase_if(tests_, [&](const Node* test) { return std::ranges::count(tests, test) != 0; });
    };
    add("once for each row", plan_.filters);
    add("indexed as a key", equality_tests_);
    add("indexed as a range", bound_tests_);
    add("for each row found", std::vector(tests_));
  }

  const Mapping& mapping_;
  const BoundLookup& lookup_;
  Trust trust_;
  std::vector<const Node*> tests_;
  std::vector<Limit> starts_;
  std::vector<Limit> ends_;
  std::vector<const Node*> equality_tests_;  // those that the plan takes over, as are the next
  std::vector<const Node*> bound_tests_;
  ConditionPlan plan_;
};

}  // namespace

std::optional<ConditionPlan> plan_condition(const Mapping& mapping, const BoundLookup& lookup, Trust trust) {
  return lookup.condition ? ConditionPlanner(mapping, lookup, trust).plan() : std::nullopt;
}

bool is_nested_loop(const Mapping& mapping, const BoundLookup& lookup) {
  const std::optional<ConditionPlan> plan = plan_condition(mapping, lookup, Trust::rows);
  const BoundLookup& rules = plan ? plan->rules : lookup;
  return rules.condition && (rules.range ? rules.as_of() : rules.row_key.empty());
}

}  // namespace tenon
