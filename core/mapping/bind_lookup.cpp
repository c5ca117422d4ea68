#include <fmt/format.h>

#include "core/base/names.hpp"
#include "core/mapping/binder.hpp"
#include "core/value/time_pattern.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

/// An operand whose type may yet come from the one that it meets.
struct Side {
  std::string label;
  Type type;
  std::optional<Column> column;  // where it is a plain column
  bool alone = false;            // whether it is read from the lookup's source
  std::optional<Expression> expression{};

  [[nodiscard]] bool untyped() const { return column && type.kind == Kind::text && !type.declared; }
  [[nodiscard]] bool typed() const { return type.kind != Kind::text && type.kind != Kind::null; }
};

class LookupBinder {
 public:
  LookupBinder(Binder& binder, BoundLookup& lookup) : binder_(binder), lookup_(lookup) {}

  void bind() {
    const LookupSpec& spec = lookup_.spec;
    for (const auto& [column, expression] : spec.key) bind_key(column, expression);
    for (const auto& [column, expression] : spec.prefix) bind_prefix(column, expression);
    if (spec.range) bind_range(*spec.range);
    for (const std::string& entry : spec.order_by) bind_order(entry);
    bind_condition();
    note_possible_ends(lookup_.source.where, kMainTable);
    note_possible_ends(lookup_.condition, lookup_.table);
  }

 private:
  [[nodiscard]] std::string place(std::string_view setting) const {
    return fmt::format("lookup {}, {}", quote(lookup_.source.name), setting);
  }

  Side row_side(std::string_view name, std::string_view setting) {
    const Column column = binder_.find_column(lookup_.table, name, place(setting));
    const Schema& schema = lookup_.source.schema;
    return {schema.names[column.index], schema.types[column.index], column, true};
  }

  Side probe_side(const std::string& text, std::string_view setting) {
    const Visibility earlier{.last = lookup_.table - 1};
    if (const auto column = binder_.plain_column(text, earlier, place(setting))) {
      return {text, binder_.source(column->table).schema.types[column->index], column};
    }
    Expression expression = binder_.compile(text, earlier, place(setting));
    return {text, expression.type(), std::nullopt, false, expression};
  }

  /// An untyped column takes the kind and pattern of `other`, and keeps its own source's way of spelling them.
  Operand operand(const Side& side, const Type& other, bool as_float) {
    std::optional<Type> adopted;
    if (side.untyped() && other.kind != Kind::text && other.kind != Kind::null) {
      adopted = spelt_like(other.kind, side.type);
      adopted->pattern = other.pattern;
    }
    Operand result = operand_as(side, adopted);
    result.as_float = as_float;
    return result;
  }

  Operand operand_as(const Side& side, const std::optional<Type>& adopted) {
    Operand result{.label = side.label, .kind = adopted.value_or(side.type).kind, .source_type = side.type};
    if (side.column) {
      result.slot = binder_.column_slot(*side.column, side.alone, adopted);
      note_reads({&result.slot, 1});
    } else if (side.expression) {
      result.expression = side.expression;
      note_reads(side.expression->slots());
    }
    return result;
  }

  void note_reads(std::span<const Slot> slots) {
    for (const Slot slot : slots) {
      const TableId table = binder_.mapping().slots[slot].table;
      if (table != kMainTable && table != lookup_.table) lookup_.needs.push_back(table);
    }
  }

  void require_comparable(const Side& a, const Side& b, std::string_view setting) const {
    if (units_differ(a.type, b.type)) {
      const Convert where = b.alone ? Convert::in_copy : Convert::in_expression;
      throw JobError(fmt::format("{}: {}", place(setting), explain_units(a.label, a.type, b.label, b.type, where)));
    }
    if (comparable(a.type.kind, b.type.kind)) return;
    const bool are_times = is_time(a.type.kind) && is_time(b.type.kind);
    throw JobError(fmt::format("{}: {} is {} and {} is {}, and those do not compare; {}", place(setting),
                               quote(a.label), to_string(a.type), quote(b.label), to_string(b.type),
                               are_times ? "make both instant in `types` and set `zone`, or convert one with to_local"
                                         : "make them agree in `types`, or convert one in the expression"));
  }

  void bind_key(const std::string& column, const std::string& expression) {
    const Side row = row_side(column, "key");
    const Side probe = probe_side(expression, "key");
    if (row.type.network || probe.type.network) return bind_networks(row, probe, {.network = true}, "key");
    if (!row.untyped() && !probe.untyped()) require_comparable(row, probe, "key");
    const bool as_float = row.type.kind == Kind::floating || probe.type.kind == Kind::floating;
    lookup_.row_key.push_back(operand(row, probe.type, as_float));
    lookup_.probe_key.push_back(operand(probe, row.type, as_float));
  }

  void bind_prefix(const std::string& column, const std::string& expression) {
    lookup_.prefixed = true;
    const Side row = row_side(column, "prefix");
    const Side probe = probe_side(expression, "prefix");
    if (row.type.network || probe.type.network || probe.type.kind == Kind::ip) {
      return bind_networks(row, probe, {.kind = Kind::ip}, "prefix");
    }
    for (const Side* const side : {&row, &probe}) {
      if (!side->typed()) continue;
      throw JobError(
          fmt::format("{}: {} is {}, and only text and networks have prefixes; make it text or cidr in `types`, or "
                      "convert it with text()",
                      place("prefix"), quote(side->label), to_string(side->type)));
    }
    lookup_.row_key.push_back(operand(row, {}, false));
    lookup_.probe_key.push_back(operand(probe, {}, false));
  }

  /// Adds a part of the key that compares networks. A probe that is a column of text is read as `probed`.
  void bind_networks(const Side& row, const Side& probe, const Type& probed, std::string_view setting) {
    if (row.typed()) {
      throw JobError(fmt::format("{}: {} is {}, and must hold networks; make it cidr in `types`", place(setting),
                                 quote(row.label), to_string(row.type)));
    }
    if (probe.type.kind != Kind::ip && (probe.typed() || !probe.column)) {
      throw JobError(fmt::format(
          "{}: {} is {}, and a cidr meets only an ip or a cidr; give it that type in `types`, or convert it with ip()",
          place(setting), quote(probe.label), to_string(probe.type)));
    }
    const auto as_network = [&](const Side& side, const Type& type) {
      Operand result = needs_checking(side.type) ? operand_as(side, std::nullopt) : operand_as(side, type);
      result.as_network = true;
      return result;
    };
    lookup_.row_key.push_back(as_network(row, {.network = true}));
    lookup_.probe_key.push_back(as_network(probe, probed));
  }

  /// The type that the untyped sides of a range take. The lookup's own columns come first: they are spelt alike.
  [[nodiscard]] Type range_type(const std::vector<Side>& sides) const {
    const Side* first = nullptr;
    Type type{.kind = Kind::null};
    for (const Side& side : sides) {
      if (side.column && side.type.kind == Kind::text && side.type.declared) {
        throw JobError(
            fmt::format("{}: {} is text, and a range never compares text; give it a number, date, time or "
                        "ip type in `types`, or convert it if it is computed",
                        place("range"), quote(side.label)));
      }
      if (!side.typed()) continue;
      if (first == nullptr) {
        first = &side;
        type = side.type;
      }
      for (const Side& earlier : std::span(first, &side)) {
        if (earlier.typed()) require_comparable(earlier, side, "range");
      }
      if (side.type.kind == Kind::floating) type = side.type;
    }
    if (type.kind == Kind::integer) type.kind = Kind::decimal;  // a bound may lie between two ints
    return type;
  }

  void bind_range(const RangeSpec& spec) {
    std::vector<Side> sides;
    if (!spec.from.empty()) sides.push_back(row_side(spec.from, "range"));
    if (!spec.to.empty()) sides.push_back(row_side(spec.to, "range"));
    sides.push_back(probe_side(spec.at, "range"));
    const Type type = range_type(sides);
    const auto bound = [&](const Side& side) { return operand(side, type, type.kind == Kind::floating); };

    BoundRange range{.at = bound(sides.back()), .from = {}, .to = {}, .domain = type.kind, .as_of = spec.as_of};
    if (!spec.within.empty()) range.within = parse_tolerance(spec.within);
    if (!spec.from.empty()) {
      range.from = bound(sides.front());
      lookup_.source.open_bounds.push_back(
          {sides.front().column->index, spec.as_of == AsOf::next ? kInfinity : kMinusInfinity});
    }
    if (!spec.to.empty()) {
      const Side& to = sides[sides.size() - 2];
      range.to = bound(to);
      lookup_.source.open_bounds.push_back({to.column->index, kInfinity});
      if (spec.inclusive && to.column) range.through_text = binder_.column_slot(*to.column, true, Type{});
    }
    lookup_.range = std::move(range);
    check_within(lookup_, type.kind);
  }

  void bind_order(std::string_view entry) {
    std::string_view name = entry;
    bool descending = false;
    if (const size_t space = entry.rfind(' '); space != std::string_view::npos) {
      static const std::vector<std::string> kDirections{"asc", "desc"};
      if (const auto direction = find_name(entry.substr(space + 1), kDirections)) {
        name = entry.substr(0, space);
        descending = *direction == 1;
      }
    }
    // A header is named as it stands, or as an expression would spell it.
    if (!find_name(name, lookup_.source.schema.names) && name.find_first_of(".`") != std::string_view::npos) {
      const Visibility own{.first = lookup_.table, .last = lookup_.table, .alone = true};
      if (const auto column = binder_.plain_column(name, own, place("order_by"))) {
        name = lookup_.source.schema.names[column->index];
      }
    }
    const Side side = row_side(name, "order_by");
    if (side.untyped()) {
      throw JobError(
          fmt::format("{}: {} has no type, and as text 9 would sort after 100; give it one in `types`, if "
                      "only \"text\"",
                      place("order_by"), quote(side.label)));
    }
    lookup_.order.push_back({operand(side, side.type, side.type.kind == Kind::floating), descending});
  }

  void bind_condition() {
    lookup_.condition =
        binder_.compile_test(lookup_.spec.condition, {.last = lookup_.table, .last_open = true}, place("condition"));
    if (!lookup_.condition) return;
    for (const Slot slot : lookup_.condition->slots()) {
      if (binder_.mapping().slots[slot].table != lookup_.table) lookup_.context.push_back(slot);
    }
    note_reads(lookup_.context);
  }

  /// `table` is what the lookup is to `test`.
  void note_possible_ends(const std::optional<Expression>& test, TableId table) {
    if (!test) return;
    const std::optional<BoundRange>& range = lookup_.range;
    for (const Slot slot : test->slots()) {
      const SlotInfo info = binder_.mapping().slots[slot];
      if (info.what != SlotInfo::What::column || info.table != table || !has_two_digit_year(info.type)) continue;
      const Slot own = binder_.column_slot({lookup_.table, info.column}, true);
      if (!range || !range->from || range->from->slot != own) lookup_.source.possible_ends.push_back(own);
    }
  }

  Binder& binder_;
  BoundLookup& lookup_;
};

}  // namespace

void check_within(const BoundLookup& lookup, Kind domain) {
  if (!lookup.range || !lookup.range->within || domain == Kind::null || lookup.range->within->suits(domain)) return;
  throw JobError(fmt::format("lookup {}, within: {} holds {}", quote(lookup.source.name),
                             quote(lookup.spec.range->from),
                             is_time(domain) ? R"(times, so within needs a unit, as in "5s" or "3 days")"
                                             : "no times, so within is a plain number, with no unit"));
}

void bind_lookup(Binder& binder, BoundLookup& lookup) { LookupBinder(binder, lookup).bind(); }

}  // namespace tenon
