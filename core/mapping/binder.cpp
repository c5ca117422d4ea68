#include "core/mapping/binder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/names.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

using What = SlotInfo::What;

// Each var in a chain costs a few stack frames while it is compiled.
constexpr size_t kMaxVarDepth = 200;

/// A column that the engine supplies.
struct Builtin {
  std::string_view name;
  What what;
  Kind kind;
  bool Visibility::*needs;
};

constexpr std::array kBuiltins{
    Builtin{"_row", What::row, Kind::integer, nullptr},
    Builtin{"_line", What::line, Kind::integer, nullptr},
    Builtin{"_file", What::file, Kind::text, nullptr},
    Builtin{"_seq", What::seq, Kind::integer, &Visibility::seq},
    Builtin{"_lookup", What::lookup, Kind::text, &Visibility::reject},
    Builtin{"_reason", What::reason, Kind::text, &Visibility::reject},
    Builtin{"_message", What::message, Kind::text, &Visibility::reject},
    Builtin{"_raw", What::raw, Kind::text, &Visibility::reject},
};

std::string at_place(std::string_view place, std::string_view message) {
  return place.empty() ? std::string(message) : fmt::format("{}: {}", place, message);
}

}  // namespace

bool is_builtin_column(std::string_view name) { return std::ranges::count(kBuiltins, name, &Builtin::name) != 0; }

/// The Scope of one expression.
class Binder::Names final : public Scope {
 public:
  /// With `dry`, a column is only noted in `last_column`, and gets no slot.
  Names(Binder& binder, const Visibility& visible, bool dry) : binder_(binder), visible_(visible), dry_(dry) {}

  Symbol resolve(std::string_view table, std::string_view name) override {
    last_column_.reset();
    if (table.empty()) return bare(name);
    if (table == "params") return param(name);
    const TableId id = binder_.find_table(table, visible_, "");
    if (name == "_miss" && has_miss(id)) return of(binder_.slot({.what = What::miss, .table = id, .type = {}}));
    return column(binder_.find_column(id, name, ""));
  }

  [[nodiscard]] Value now() const override {
    binder_.mapping_.uses_now = true;
    return binder_.now_;
  }
  [[nodiscard]] std::optional<Column> last_column() const { return last_column_; }

 private:
  [[nodiscard]] bool has_miss(TableId table) const {
    return table != kMainTable && !visible_.alone && !(visible_.last_open && table == visible_.last);
  }

  Symbol of(Slot slot) { return {binder_.mapping_.slots[slot].type, slot}; }

  Symbol column(Column found) {
    last_column_ = found;
    if (dry_) return {binder_.source(found.table).schema.types[found.index]};
    return of(binder_.column_slot(found, visible_.alone));
  }

  [[nodiscard]] Symbol param(std::string_view name) const {
    const auto& params = binder_.job_.params;
    if (const auto found = params.find(name); found != params.end()) {
      return {parse_type(found->second.type), 0, found->second.text};
    }
    std::vector<std::string> names;
    names.reserve(params.size());
    for (const auto& [known, value] : params) names.push_back(known);
    throw JobError(
        fmt::format("there is no param {}; add it to [params] or pass --set. {}", quote(name), suggest(name, names)));
  }

  std::optional<Symbol> builtin(std::string_view name) {
    const auto* const found = std::ranges::find(kBuiltins, name, &Builtin::name);
    if (found == kBuiltins.end()) return std::nullopt;
    if (found->needs != nullptr && !(visible_.*found->needs)) {
      throw JobError(fmt::format("{} is only known in an output's columns{}", name,
                                 found->what == What::seq ? "" : " and its where"));
    }
    const uint32_t owner = found->what == What::seq ? visible_.output : 0;
    return of(binder_.slot({.what = found->what, .column = owner, .type = {.kind = found->kind}}));
  }

  // A var hides a column of its name, except from its own definition.
  std::optional<Symbol> var(std::string_view name, bool column_exists) {
    const Pairs& vars = binder_.job_.vars;
    const auto found = std::ranges::find(vars, name, &Pairs::value_type::first);
    if (found == vars.end() || (column_exists && !visible_.vars)) return std::nullopt;
    if (!visible_.vars) throw JobError(fmt::format("the var {} is computed only after the lookups", quote(name)));
    const auto index = static_cast<size_t>(found - vars.begin());
    if (column_exists && !binder_.open_vars_.empty() && binder_.open_vars_.back() == index) return std::nullopt;
    return of(binder_.bind_var(index));
  }

  Symbol bare(std::string_view name) {
    if (auto symbol = builtin(name)) return *symbol;
    std::vector<Column> found;
    std::vector<std::string> known;
    for (TableId table = visible_.first; table <= visible_.last; ++table) {
      const std::vector<std::string>& names = binder_.source(table).schema.names;
      if (const auto index = find_name(name, names)) found.push_back({table, static_cast<uint32_t>(*index)});
      known.insert(known.end(), names.begin(), names.end());
    }
    const auto inexact = [&](Column column) { return binder_.source(column.table).schema.names[column.index] != name; };
    if (!std::ranges::all_of(found, inexact)) std::erase_if(found, inexact);
    if (auto symbol = var(name, !found.empty())) return *symbol;
    if (found.size() == 1) return column(found.front());
    if (found.size() > 1) {
      const std::string spelt = spell_name(name);
      throw JobError(fmt::format("more than one table has a column {}; write {}.{} or {}.{}", quote(name),
                                 spell_name(binder_.source(found[0].table).name), spelt,
                                 spell_name(binder_.source(found[1].table).name), spelt));
    }
    for (const auto& [var_name, text] : binder_.job_.vars) known.push_back(var_name);
    throw JobError(fmt::format("there is no column or var {}. {}", quote(name), suggest(name, known)));
  }

  Binder& binder_;
  Visibility visible_;
  bool dry_;
  std::optional<Column> last_column_;
};

BoundSource& Binder::source(TableId table) {
  return table == kMainTable ? mapping_.main : mapping_.lookups[table - 1].source;
}

Expression Binder::compile(std::string_view text, const Visibility& visible, std::string_view place) {
  Names names(*this, visible, false);
  return Expression::compile(text, names, place);
}

std::optional<Expression> Binder::compile_test(std::string_view text, const Visibility& visible,
                                               std::string_view place) {
  if (text.empty()) return std::nullopt;
  Expression test = compile(text, visible, place);
  if (!comparable(test.type().kind, Kind::boolean)) {
    throw JobError(fmt::format("{}: {} gives {}, not true or false; compare it with something", place, quote(text),
                               to_string(test.type())));
  }
  return test;
}

std::optional<Column> Binder::plain_column(std::string_view text, const Visibility& visible, std::string_view place) {
  Names names(*this, visible, true);
  return Expression::compile(text, names, place).bare_slot() ? names.last_column() : std::nullopt;
}

TableId Binder::find_table(std::string_view name, const Visibility& visible, std::string_view place) {
  std::vector<std::string> names;
  for (TableId table = kMainTable; table <= last_table(); ++table) names.push_back(source(table).name);
  const auto found = find_name(name, names);
  if (!found)
    throw JobError(at_place(place, fmt::format("there is no table {}. {}", quote(name), suggest(name, names))));
  if (*found < visible.first || *found > visible.last) {
    const std::string_view remedy = visible.alone
                                        ? "a source's where and computed see only its own columns, but a lookup's "
                                          "condition and an output's where see more"
                                        : "a lookup is probed with the main row and the lookups above it";
    throw JobError(at_place(place, fmt::format("the table {} is not known here: {}", quote(name), remedy)));
  }
  return static_cast<TableId>(*found);
}

Column Binder::find_column(TableId table, std::string_view name, std::string_view place) {
  const BoundSource& found_in = source(table);
  if (const auto index = find_name(name, found_in.schema.names)) return {table, static_cast<uint32_t>(*index)};
  throw JobError(at_place(place, fmt::format("{} has no column {}. {}", quote(found_in.name), quote(name),
                                             suggest(name, found_in.schema.names))));
}

Slot Binder::column_slot(Column column, bool alone, const std::optional<Type>& adopted) {
  BoundSource& owner = source(column.table);
  owner.used[column.index] = true;
  const auto reading = [&](TableId table) {
    return slot(
        {What::column, table, column.index, adopted.value_or(owner.schema.types[column.index]), adopted.has_value()});
  };
  if (adopted && needs_checking(*adopted)) {
    const Slot check = reading(kMainTable);
    if (std::ranges::find(owner.adopted, check) == owner.adopted.end()) owner.adopted.push_back(check);
  }
  const Type& own = owner.schema.types[column.index];
  if (own.stored && own.kind != Kind::text && !owner.evaluated[column.index])
    owner.typed.push_back(reading(kMainTable));
  owner.evaluated[column.index] = true;
  return reading(alone ? kMainTable : column.table);
}

Slot Binder::slot(const SlotInfo& info) {
  const Type& type = info.type;
  const SlotKey key{info.what,     info.table,        info.column,         info.adopted,    to_string(type),
                    type.declared, type.decimal_mark, type.thousands_mark, type.zone.get(), type.units_per_second};
  const auto [entry, added] = slots_.try_emplace(key, static_cast<Slot>(mapping_.slots.size()));
  if (added) mapping_.slots.push_back(info);
  return entry->second;
}

Slot Binder::bind_var(size_t index) {
  const auto& [name, text] = job_.vars[index];
  const auto done = std::ranges::find(mapping_.vars, name, &BoundVar::name);
  if (done != mapping_.vars.end()) return done->slot;
  if (std::ranges::find(open_vars_, index) != open_vars_.end()) {
    throw JobError(fmt::format("the var {} depends on itself; vars may not form a cycle", quote(name)));
  }
  if (open_vars_.size() == kMaxVarDepth) {
    throw JobError(fmt::format("more than {} vars wait on a later one; put each below those it reads", kMaxVarDepth));
  }
  open_vars_.push_back(index);
  Expression expression = compile(text, {.last = last_table(), .vars = true}, fmt::format("var {}", quote(name)));
  open_vars_.pop_back();
  const Slot found = slot({.what = What::var, .column = static_cast<uint32_t>(index), .type = expression.type()});
  mapping_.vars.push_back({name, found, std::move(expression)});
  return found;
}

}  // namespace tenon
