#include "core/flow/sieve.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/expr/function.hpp"
#include "core/value/parse.hpp"
#include "core/value/point.hpp"

namespace tenon {
namespace {

/// The statistics of some rows, as the values that a job would see.
class Evidence {
 public:
  /// The bounds are null if every row is.
  struct Range {
    Value least;
    Value most;
    bool may_be_null = true;
  };

  Evidence(const Mapping& mapping, const BoundSource& source, const Statistics& statistics)
      : mapping_(mapping), source_(source), statistics_(statistics) {}

  /// Nothing unless every value is sure to be of the slot's type.
  [[nodiscard]] std::optional<Range> range_of(Slot slot) {
    const SlotInfo& info = mapping_.slots[slot];
    if (info.what != SlotInfo::What::column || info.type.kind == Kind::floating) return std::nullopt;
    const std::optional<ColumnRange> known = statistics_(info.column);
    if (!known || !known->least) return known ? std::optional(Range()) : std::nullopt;
    // The bounds are in the order of the column's own type, which says nothing of any other.
    if (!has_own_type(info) && known->least != known->most) return std::nullopt;
    const std::optional<Value> least = parse_value(arena_.copy(*known->least), info.type);
    const std::optional<Value> most = parse_value(arena_.copy(*known->most), info.type);
    if (!least || !most) return std::nullopt;
    return Range{*least, *most, known->may_be_null || least->is_null()};
  }

  [[nodiscard]] bool are_valid(std::span<const Slot> slots) {
    return std::ranges::all_of(slots, [&](Slot slot) {
      return (has_own_type(mapping_.slots[slot]) && !is_time(mapping_.slots[slot].type.kind)) || range_of(slot);
    });
  }

 private:
  [[nodiscard]] bool has_own_type(const SlotInfo& info) const {
    return source_.schema.types[info.column].stored && !info.adopted;
  }

  const Mapping& mapping_;
  const BoundSource& source_;
  const Statistics& statistics_;
  Arena arena_;
};

/// What a test gives for the rows.
enum class Outcome : uint8_t { always_false, never_fails, unknown };

/// Whether `COLUMN name constant` is false for every value in a range.
bool rules_out(std::string_view name, const Evidence::Range& range, const Value& constant, Kind kind) {
  const bool all_null = range.most.is_null();
  if (constant.is_null()) return name == "==" ? !range.may_be_null : name != "!=" || all_null;
  if (all_null) return name != "!=";
  const auto against = [&](const Value& bound) {
    if (kind == Kind::text) return (bound.is_null() ? "" : bound.text()) <=> constant.text();
    return to_point(bound, kind, false) <=> to_point(constant, kind, false);
  };
  const std::strong_ordering least = against(range.least);
  const std::strong_ordering most = against(range.most);
  if (name == "==") return std::is_gt(least) || std::is_lt(most);
  if (name == "!=") return std::is_eq(least) && std::is_eq(most) && !range.may_be_null;
  if (name.front() == '<') return name == "<" ? std::is_gteq(least) : std::is_gt(least);
  return name == ">" ? std::is_lteq(most) : std::is_lt(most);
}

/// For a comparison whose arguments are all columns or constants.
bool is_always_false(const Node& test, Evidence& evidence) {
  std::string name(test.function->name);
  std::span<const Node> others = std::span(test.arguments).subspan(1);
  const Node* column = &test.arguments.front();
  if (name == "in") {
    name = "==";
  } else if (column->is_constant()) {
    column = &std::exchange(others, std::span(test.arguments).first(1)).front();
    if (name.front() == '<' || name.front() == '>') name.front() = name.front() == '<' ? '>' : '<';
  }
  const auto range = column->role == Node::Role::slot ? evidence.range_of(column->slot) : std::nullopt;
  return range && std::ranges::all_of(others, [&](const Node& other) {
           return other.is_constant() && rules_out(name, *range, other.value, column->kind());
         });
}

Outcome outcome_of(const Node& test, Evidence& evidence) {  // NOLINT(misc-no-recursion): a tree's depth is bounded
  if (!test.is_call()) return Outcome::never_fails;
  const std::string_view name = test.function->name;
  if (name == "&&" || name == "||" || name == "!") {
    bool all_false = true;
    for (const Node& argument : test.arguments) {
      const Outcome outcome = outcome_of(argument, evidence);
      // What follows a false test in `&&` is never computed.
      if (outcome == Outcome::unknown || (name == "&&" && outcome == Outcome::always_false)) return outcome;
      all_false = all_false && outcome == Outcome::always_false;
    }
    return name == "||" && all_false ? Outcome::always_false : Outcome::never_fails;
  }
  constexpr auto kTests = std::to_array<std::string_view>({"==", "!=", "<", "<=", ">", ">=", "in"});
  if (std::ranges::count(kTests, name) == 0 || std::ranges::any_of(test.arguments, &Node::is_call)) {
    return Outcome::unknown;
  }
  return is_always_false(test, evidence) ? Outcome::always_false : Outcome::never_fails;
}

}  // namespace

Sieve where_sieve(const Mapping& mapping, const BoundSource& source) {
  if (!source.where || !source.possible_ends.empty() || !source.computed.empty()) return {};
  return [&mapping, &source](const Statistics& statistics) {
    Evidence evidence(mapping, source, statistics);
    return outcome_of(source.where->root(), evidence) == Outcome::always_false && evidence.are_valid(source.typed);
  };
}

// The ledger also counts a lookup's excluded rows and its empty intervals, which no statistics tell.
bool can_sieve_keys(const BoundLookup& lookup) {
  const bool plain_range = !lookup.range || (lookup.as_of() && lookup.range->from->kind != Kind::text);
  if (lookup.row_key.empty() || lookup.source.where || !plain_range || lookup.has_tail()) return false;
  if (lookup.prefixed || !lookup.source.computed.empty()) return false;
  const Operand& first = lookup.row_key.front();
  return first.kind != Kind::text && !first.as_float && !lookup.spec.nulls_match && lookup.source.possible_ends.empty();
}

Sieve key_sieve(const Mapping& mapping, const BoundLookup& lookup, const WantedKeys& wanted) {
  const auto majors = std::make_shared<std::vector<int64_t>>();
  for (const WantedKeys::Entry& entry : wanted.entries()) majors->push_back(entry.at);
  std::ranges::sort(*majors);
  return [&mapping, &lookup, majors, sampled = false](const Statistics& statistics) mutable {
    Evidence evidence(mapping, lookup.source, statistics);
    const Operand& key = lookup.row_key.front();
    const std::optional<Evidence::Range> range = evidence.range_of(key.slot);
    if (!range || !evidence.are_valid(lookup.source.typed) || !evidence.are_valid(lookup.source.adopted)) return false;
    if (range->most.is_null()) return true;
    if (!std::exchange(sampled, true)) return false;  // the ledger shows the first few keys
    const auto next = std::ranges::lower_bound(*majors, to_point(range->least, key.kind, false).major);
    return next == majors->end() || *next > to_point(range->most, key.kind, false).major;
  };
}

}  // namespace tenon
