#include "tests/property/formulas.hpp"

#include <fmt/format.h>

#include <functional>
#include <span>

namespace tenon::test {
namespace {

using Binary = std::function<std::string(const std::string&, const std::string&)>;

std::string truth(bool value) { return value ? "true" : "false"; }

Formula literal(const std::string& text, const std::string& value) {
  return {text, [value](const Resolve&) { return value; }};
}

Formula number(size_t value) { return literal(std::to_string(value), std::to_string(value)); }

/// Evaluates both sides, whatever their values.
Formula strict(std::string_view form, const Formula& left, const Formula& right, const Binary& apply) {
  return {fmt::format(fmt::runtime(form), left.text, right.text),
          [=](const Resolve& resolve) { return apply(left.meaning(resolve), right.meaning(resolve)); }};
}

/// Evaluates the right side only where `needs_right` says so of the left.
Formula lazy(std::string_view form, const Formula& left, const Formula& right,
             bool (*needs_right)(const std::string&)) {
  return {fmt::format(fmt::runtime(form), left.text, right.text), [=](const Resolve& resolve) {
            const std::string value = left.meaning(resolve);
            return needs_right(value) ? right.meaning(resolve) : value;
          }};
}

Formula coalesce(const Formula& left, const Formula& right) {
  return lazy("coalesce({}, {})", left, right, [](const std::string& value) { return value.empty(); });
}

Binary arithmetic(const std::function<int64_t(int64_t, int64_t)>& apply) {
  return [apply](const std::string& a, const std::string& b) {
    return a.empty() || b.empty() ? "" : std::to_string(apply(std::stoll(a), std::stoll(b)));
  };
}

Binary ordering(const std::function<bool(int64_t, int64_t)>& holds) {
  return [holds](const std::string& a, const std::string& b) {
    return truth(!a.empty() && !b.empty() && holds(std::stoll(a), std::stoll(b)));
  };
}

int64_t divide(int64_t dividend, int64_t divisor) {
  if (divisor == 0) throw Failed();
  return dividend / divisor;
}

Formula equality(Random& random, const Formula& left, const Formula& right) {
  const bool equal = random.chance(40);
  return strict(equal ? "({} == {})" : "({} != {})", left, right,
                [equal](const std::string& a, const std::string& b) { return truth((a == b) == equal); });
}

Formula order(Random& random, const Formula& left, const Formula& right) {
  switch (random.below(4)) {
    case 0:
      return strict("({} < {})", left, right, ordering(std::less<>()));
    case 1:
      return strict("({} <= {})", left, right, ordering(std::less_equal<>()));
    case 2:
      return strict("({} > {})", left, right, ordering(std::greater<>()));
    default:
      return strict("({} >= {})", left, right, ordering(std::greater_equal<>()));
  }
}

}  // namespace

Formula reference(const std::string& table, const std::string& name) {
  return {table.empty() ? name : table + "." + name, [=](const Resolve& resolve) { return resolve(table, name); }};
}

Formula comparison(Random& random, const Formula& left, const Formula& right) {
  if (random.chance(30)) return equality(random, left, right);
  return order(random, left, right);
}

Formula conjunction(Formulas row, Formulas probe) {
  Random& random = row.random;
  const auto side = [&](Formulas& of) { return of.integer(random.pick({0, 0, 1})); };
  const auto same = [](const std::string& a, const std::string& b) { return truth(a == b); };
  const auto is_true = [](const std::string& value) { return value == "true"; };
  const auto is_false = [](const std::string& value) { return value != "true"; };
  const Formula at = side(probe);
  const auto bound = [&] {
    const Formula own = random.chance(50) ? side(row) : coalesce(row.column("v"), number(random.below(5)));
    Formula test = random.chance(50) ? order(random, own, at) : order(random, at, own);
    if (random.chance(70)) return test;
    return lazy("({} || {})", strict("{} == {}", own, literal("null", ""), same), test, is_false);
  };

  std::vector<Formula> tests;
  for (size_t count = random.pick({0, 0, 1, 2, 2, 3}); count > 0; --count) tests.push_back(bound());
  if (random.chance(30)) tests.push_back(strict("{} == {}", side(row), side(probe), same));
  if (random.chance(25)) tests.push_back(strict("{} == {}", probe.text("k"), row.text("k"), same));
  if (random.chance(15)) tests.push_back(probe.test(1));
  while (tests.empty() || random.chance(30)) tests.push_back(row.test(1));
  random.shuffle(tests);
  Formula all = tests.front();
  for (const Formula& test : std::span(tests).subspan(1)) all = lazy("{} && {}", all, test, is_true);
  return all;
}

Formula Formulas::column(const std::string& name) { return reference(random.pick(tables), name); }

Formula Formulas::integer(size_t depth) {
  if (depth == 0 || random.chance(40))
    return !vars.empty() && random.chance(30) ? reference("", random.pick(vars)) : column("v");
  const Formula left = integer(depth - 1);
  if (may_fail && random.chance(40)) return strict("div({}, {})", number(6), left, arithmetic(divide));
  const Formula right = random.chance(50) ? integer(depth - 1) : number(random.below(3));
  switch (random.below(4)) {
    case 0:
      return strict("({} + {})", left, right, arithmetic(std::plus<>()));
    case 1:
      return strict("({} - {})", left, right, arithmetic(std::minus<>()));
    case 2:
      return coalesce(left, right);
    default:
      const Formula choice = test(depth - 1);
      return {fmt::format("({} ? {} : {})", choice.text, left.text, right.text), [=](const Resolve& resolve) {
                return (choice.meaning(resolve) == "true" ? left : right).meaning(resolve);
              }};
  }
}

Formula Formulas::text(const std::string& name) {
  Formula plain = column(name);
  if (random.chance(70)) return plain;
  if (random.chance(70)) return coalesce(plain, literal("\"a\"", "a"));
  return strict("({} + {})", plain, literal("\" \"", " "), std::plus<>());
}

Formula Formulas::test(size_t depth) {
  if (!probed.empty() && random.chance(15)) {
    const Formula miss = reference(random.pick(probed), "_miss");
    return equality(random, miss, random.chance(70) ? literal("null", "") : literal("\"no_key\"", "no_key"));
  }
  if (random.chance(15)) {
    const Formula left = column("j");
    return equality(random, left, random.chance(50) ? column("j") : literal("\"p\"", "p"));
  }
  if (depth == 0 || random.chance(70)) {
    const Formula left = integer(depth);
    return comparison(random, left, number(random.below(4)));
  }
  const Formula left = test(depth - 1);
  const Formula right = test(depth - 1);
  if (random.chance(40))
    return lazy("({} && {})", left, right, [](const std::string& value) { return value == "true"; });
  return lazy("({} || {})", left, right, [](const std::string& value) { return value != "true"; });
}

}  // namespace tenon::test
