#include "core/dimension/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/arena.hpp"
#include "core/base/names.hpp"
#include "core/dimension/columns.hpp"
#include "core/mapping/binder.hpp"
#include "core/value/parse.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

const std::string& name_of(const SourceSpec& source) {
  return source.paths.empty() ? source.name : source.paths.front();
}

/// Gives the slots of one side.
class SideBinder {
 public:
  SideBinder(MergeSide& side, const std::string& name, const Schema& schema, Value now)
      : side_(side), binder_(job_, side.mapping, now) {
    BoundSource& source = side.mapping.main;
    const std::vector<bool> none(schema.size());
    source = {.name = name, .schema = schema, .used = none, .evaluated = none};
    for (uint32_t column = 0; column < schema.size(); ++column) {
      if (needs_checking(schema.types[column])) source.typed.push_back(slot(column));
    }
  }

  Slot slot(uint32_t column) { return binder_.column_slot({kMainTable, column}, true); }

  /// An untyped column is read as `adopted`, if that is a type.
  Operand operand(uint32_t column, const Type& adopted = {.declared = false}) {
    const Type& own = side_.schema().types[column];
    const bool adopts = !own.declared && adopted.declared;
    const Slot found = adopts ? binder_.column_slot({kMainTable, column}, true, spelt_as(adopted, own)) : slot(column);
    return {.label = side_.schema().names[column], .slot = found, .kind = adopts ? adopted.kind : own.kind};
  }

  /// Adds a column, or a gap for one that this side lacks, to one of the parts of a fact's values.
  void add_value(size_t part, std::optional<uint32_t> column) {
    std::vector<ColumnRun>& runs = side_.values.at(part);
    if (column && !runs.empty() && runs.back().last == *column && runs.back().first < *column) {
      ++runs.back().last;
    } else {
      runs.push_back(column ? ColumnRun{.first = *column, .last = *column + 1} : ColumnRun{});
    }
  }

  /// Binds `--where` and `--deleted`, and marks the columns that they read.
  void bind_tests(const MergeSpec& spec, std::vector<bool>& read) {
    job_.params = spec.params;
    side_.mapping.main.where = binder_.compile_test(spec.changes.where, {.alone = true}, "--where");
    side_.deleted = binder_.compile_test(spec.deleted, {.alone = true}, "--deleted");
    for (const std::optional<Expression>* const test : {&side_.mapping.main.where, &side_.deleted}) {
      for (const Slot slot : *test ? (*test)->slots() : std::span<const Slot>()) {
        if (side_.mapping.slots[slot].what == SlotInfo::What::column) read[side_.column(slot)] = true;
      }
    }
  }

 private:
  Job job_;
  MergeSide& side_;
  Binder binder_;
};

class MergeBinder {
 public:
  MergeBinder(const MergeSpec& spec, Schema dimension, Schema changes, Value now)
      : spec_(spec),
        now_(now),
        dimension_(std::move(dimension)),
        changes_(std::move(changes)),
        old_width_(dimension_.size()),
        has_use_(changes_.size()) {}

  MergePlan bind() && {
    find_in_changes();
    if (spec_.add_columns) widen();
    apply_types();
    assign_roles();
    pair_columns();
    assign_previous();
    type_bounds();
    bind_sides();
    refuse_unused_changes();
    plan_.schema = std::move(dimension_);
    return std::move(plan_);
  }

 private:
  static uint32_t find(std::string_view flag, std::string_view name, const Schema& schema, const SourceSpec& source) {
    if (const auto column = find_name(name, schema.names)) return static_cast<uint32_t>(*column);
    throw JobError(
        fmt::format("{}: {} has no column {}. {}", flag, name_of(source), quote(name), suggest(name, schema.names)));
  }

  void require_in_either(std::string_view flag, const std::string& name) const {
    if (find_name(name, dimension_.names) || find_name(name, changes_.names)) return;
    std::vector<std::string> names = dimension_.names;
    names.insert(names.end(), changes_.names.begin(), changes_.names.end());
    throw JobError(fmt::format("{}: no input has a column {}. {}", flag, quote(name), suggest(name, names)));
  }

  void find_in_changes() {
    const auto use = [&](std::string_view flag, const std::string& name) {
      const uint32_t column = find(flag, name, changes_, spec_.changes);
      has_use_[column] = true;
      return column;
    };
    for (const auto& [ours, theirs] : key_names(spec_, changes_)) key_.emplace_back(ours, use("--key", theirs));
    if (!spec_.at_column.empty()) at_ = use("--at-column", spec_.at_column);
    if (!spec_.sequence.empty()) sequence_ = use("--sequence", spec_.sequence);
    for (const std::string& name : spec_.ignore) {
      if (const auto column = find_name(name, changes_.names)) has_use_[*column] = true;
    }
  }

  /// A column that only a test reads is not added. The tests are bound on trial to learn which those are.
  void widen() {
    Schema typed = changes_;
    for (size_t column = 0; column < typed.size(); ++column) {
      const auto ours = find_name(typed.names[column], dimension_.names);
      if (ours && !typed.types[column].declared) typed.types[column] = dimension_.types[*ours];
    }
    apply_types(typed);
    MergeSide trial;
    SideBinder(trial, spec_.changes.name, typed, now_).bind_tests(spec_, has_use_);
    add_columns(spec_, changes_, has_use_, dimension_);
  }

  void apply_types(Schema& schema) const {
    const auto apply = [&](const std::string& name, const std::string& spelling) {
      const auto column = find_name(name, schema.names);
      if (column) schema.types[*column] = spelt_as(parse_type(spelling), schema.types[*column]);
    };
    for (const auto& [name, spelling] : spec_.types) {
      apply(name, spelling);
      for (const auto& [subject, prior] : spec_.previous) {
        if (find_name(name, {&subject, 1})) apply(prior, spelling);
      }
    }
  }

  void apply_types() {
    for (const auto& [name, spelling] : spec_.types) require_in_either("--type", name);
    apply_types(dimension_);
    apply_types(changes_);
  }

  uint32_t assign(std::string_view flag, const std::string& name, Role role) {
    const uint32_t column = find(flag, name, dimension_, spec_.dimension);
    if (!flags_[column].empty() && flags_[column] != flag) {
      throw JobError(fmt::format("{} and {} both name {}; a column has one role", flags_[column], flag, quote(name)));
    }
    flags_[column] = flag;
    plan_.columns[column].role = role;
    return column;
  }

  /// The same for a column that `--add-columns` would add.
  uint32_t assign_addable(std::string_view flag, const std::string& name, Role role) {
    if (find_name(name, dimension_.names)) return assign(flag, name, role);
    throw JobError(fmt::format("{}: {} has no column {}. To add it, pass --add-columns. {}", flag,
                               name_of(spec_.dimension), quote(name), suggest(name, dimension_.names)));
  }

  void require_int(uint32_t column) {
    Type& type = dimension_.types[column];
    if (!type.declared) type = {.kind = Kind::integer};
    if (type.kind == Kind::integer) return;
    throw JobError(
        fmt::format("{}: {} is {}, and must be int", flags_[column], quote(dimension_.names[column]), to_string(type)));
  }

  void assign_roles() {
    flags_.resize(dimension_.size());
    plan_.columns.resize(dimension_.size());
    plan_.inclusive = !spec_.through.empty();
    plan_.infers = spec_.infer;
    for (const auto& [name, theirs] : key_) plan_.columns[assign("--key", name, Role::key)].in_changes = theirs;
    from_ = assign("--from", spec_.from, Role::from);
    until_ = assign(plan_.inclusive ? "--through" : "--until", end_name(spec_), Role::until);
    if (!spec_.current_flag.empty()) assign("--current-flag", spec_.current_flag, Role::current_flag);
    if (!spec_.surrogate.empty()) require_int(assign("--surrogate", spec_.surrogate, Role::surrogate));
    if (!spec_.version_column.empty()) {
      require_int(assign_addable("--version-column", spec_.version_column, Role::version));
    }
    if (!spec_.inferred.empty()) assign_addable("--inferred", spec_.inferred, Role::inferred);
    for (const auto& [subject, prior] : spec_.previous) assign_addable("--previous", prior, Role::previous);
    for (const std::string& name : spec_.overwrite) assign("--overwrite", name, Role::overwritten);
    for (const std::string& name : spec_.keep) assign("--keep", name, Role::kept);
    assign_changed_at();

    for (const std::string& name : spec_.ignore) require_in_either("--ignore", name);
    std::vector<std::string> ignored = spec_.ignore;
    for (const std::optional<uint32_t> column : {at_, sequence_}) {
      if (column) ignored.push_back(changes_.names[*column]);
    }
    for (const std::string& name : ignored) {
      const auto column = find_name(name, dimension_.names);
      if (column && flags_[*column].empty()) plan_.columns[*column].role = Role::ignored;
    }
  }

  /// The default name is a usual one, so a column that has it may be the user's own.
  void assign_changed_at() {
    const std::string name = changed_at_name(spec_);
    if (name.empty()) return;
    const auto ours = find_name(name, dimension_.names);
    const auto theirs = find_name(name, changes_.names);
    const bool is_taken = ours && (!flags_[*ours].empty() || find_name(name, spec_.ignore));
    if (!wants_changed_at(spec_)) {
      if (ours && !is_taken && (!theirs || spec_.infer)) assign("--changed-at", name, Role::changed_at);
    } else if (is_taken || (ours && theirs && theirs != at_ && !spec_.infer)) {
      throw JobError(
          fmt::format("{} has another use here, and cannot keep the time of a key's newest overwrite. Name a column "
                      "for that with --changed-at COLUMN, or do without by --changed-at none.",
                      quote(name)));
    } else if (ours || !spec_.changed_at.empty()) {
      assign_addable("--changed-at", name, Role::changed_at);
    }
  }

  /// Finds each copied column in the changes, and gives it one type on both sides.
  void pair_columns() {
    for (uint32_t column = 0; column < dimension_.size(); ++column) {
      MergePlan::Column& info = plan_.columns[column];
      const std::string& name = dimension_.names[column];
      const bool is_copied = info.role == Role::tracked || info.role == Role::overwritten || info.role == Role::kept;
      if (is_copied || info.role == Role::ignored) {
        if (const auto found = find_name(name, changes_.names); found && !spec_.infer) {
          info.in_changes = static_cast<uint32_t>(*found);
        } else if (is_copied) {
          if (!spec_.partial && !spec_.infer) refuse_absent(name);
          info.role = Role::carried;
        }
      }
      if (!info.in_changes) continue;
      has_use_[*info.in_changes] = true;
      Type& theirs = changes_.types[*info.in_changes];
      require_same_unit(quote(name) + " of the dimension", dimension_.types[column], quote(name) + " of the changes",
                        theirs);
      share_type(name, dimension_.types[column], theirs, "the dimension and the changes");
    }
  }

  [[noreturn]] void refuse_absent(const std::string& name) const {
    throw JobError(fmt::format(
        "{} lacks the dimension's column {}. Add it there, carry it forward with --partial, or leave it empty in new "
        "versions with --ignore. If the merge is to write it, name it with --surrogate, --current-flag, "
        "--version-column, --inferred, --previous or --changed-at.",
        name_of(spec_.changes), quote(name)));
  }

  void assign_previous() {
    for (const auto& [subject_name, name] : spec_.previous) {
      const uint32_t column = find("--previous", name, dimension_, spec_.dimension);
      const uint32_t subject = find("--previous", subject_name, dimension_, spec_.dimension);
      const Role role = plan_.columns[subject].role;
      if (role != Role::tracked && role != Role::overwritten && role != Role::carried) {
        throw JobError(fmt::format("--previous: a merge follows no changes of {}. Name a type 1 or type 2 column.",
                                   quote(subject_name)));
      }
      if (role == Role::carried) plan_.columns[column].role = Role::carried;
      plan_.columns[column].subject = subject;
      Type followed = dimension_.types[subject];  // a copy, since the changes already agree with it
      share_type(name, dimension_.types[column], followed, "the two columns of --previous");
    }
  }

  static void require_same_unit(std::string_view a_name, const Type& a, std::string_view b_name, const Type& b) {
    if (units_differ(a, b)) throw JobError(explain_units(a_name, a, b_name, b, Convert::in_copy));
  }

  static void share_type(std::string_view name, Type& a, Type& b, std::string_view owners) {
    if (!a.declared && b.declared) a = spelt_as(b, a);
    if (!b.declared && a.declared) b = spelt_as(a, b);
    const std::string_view flag = spelling_difference(a, b);
    if (flag.empty()) return;
    const std::string types = flag == "--type" ? fmt::format(", as {} and as {}", to_string(a), to_string(b)) : "";
    throw JobError(
        fmt::format("{} spell {} differently{}. A merge copies values as they are written, so give both the same {}.",
                    owners, quote(name), types, flag));
  }

  void type_bounds() {
    const std::string& end = dimension_.names[until_];
    require_same_unit(quote(spec_.from), dimension_.types[from_], quote(end), dimension_.types[until_]);
    share_type(end, dimension_.types[from_], dimension_.types[until_], fmt::format("--from and {}", flags_[until_]));
    if (const std::optional<uint32_t> changed_at = plan_.column_of(Role::changed_at)) {
      for (const uint32_t bound : {from_, until_}) {
        share_type(dimension_.names[*changed_at], dimension_.types[*changed_at], dimension_.types[bound],
                   "--changed-at and the bounds");
      }
    }
    plan_.bound_type = dimension_.types[from_];
    const Type at = at_ ? changes_.types[*at_] : Type{.declared = false};
    for (const uint32_t bound : {from_, until_}) {
      if (!at_) break;
      require_same_unit(quote(dimension_.names[bound]), dimension_.types[bound], quote(changes_.names[*at_]), at);
    }
    for (const Type& type : {at, plan_.bound_type}) {
      if (!type.declared) continue;
      const bool orders = is_time(type.kind) || type.kind == Kind::integer || type.kind == Kind::decimal;
      if (!orders) {
        throw JobError(fmt::format("the bounds and --at-column cannot be {}; make them dates, times, ints or decimals",
                                   to_string(type)));
      }
      if (!comparable(plan_.bound_kind, type.kind)) {
        throw JobError(
            fmt::format("--at-column is {} and the bounds are {}, and those do not compare; make them agree "
                        "with --type",
                        to_string(at), to_string(type)));
      }
      plan_.bound_kind = type.kind;
    }
    const std::string& given = spec_.infer && spec_.at.empty() ? spec_.open_end : spec_.at;
    if (plan_.bound_kind != Kind::null || given.empty()) return;
    plan_.bound_kind = recognise(Arena().copy(given));
    if (plan_.bound_kind != Kind::text) return;
    throw JobError(fmt::format("{}: {} is not an ISO 8601 date or time, such as 2027-01-31, or a number",
                               spec_.at.empty() ? "--open-end" : "--at", quote(given)));
  }

  void bind_sides() {
    Schema old = dimension_;
    old.names.resize(old_width_);
    old.types.resize(old_width_);
    SideBinder ours(plan_.dimension, spec_.dimension.name, old, now_);
    SideBinder theirs(plan_.changes, spec_.changes.name, changes_, now_);
    for (const auto& [name, column] : key_) {
      plan_.dimension.key.push_back(ours.operand(find("--key", name, old, spec_.dimension)));
      plan_.changes.key.push_back(theirs.operand(column));
    }
    place_values(ours, theirs);

    const auto old_column = [&](Role role) {
      const std::optional<uint32_t> column = plan_.column_of(role);
      return column < old_width_ ? column : std::nullopt;
    };
    const Type at = at_ ? changes_.types[*at_] : Type{.declared = false};
    plan_.dimension.from = ours.operand(find("--from", spec_.from, old, spec_.dimension), at);
    plan_.dimension.until = ours.operand(find(flags_[until_], end_name(spec_), old, spec_.dimension), at);
    if (const auto column = old_column(Role::changed_at)) plan_.dimension.changed_at = ours.operand(*column, at);
    if (const auto column = old_column(Role::inferred)) plan_.dimension.inferred = ours.slot(*column);
    if (!spec_.surrogate.empty()) {
      plan_.dimension.surrogate = ours.slot(find("--surrogate", spec_.surrogate, old, spec_.dimension));
    }
    if (!spec_.current_flag.empty()) {
      plan_.dimension.current_flag = ours.slot(find("--current-flag", spec_.current_flag, old, spec_.dimension));
    }
    if (at_) plan_.changes.from = theirs.operand(*at_, plan_.bound_type);
    if (sequence_) plan_.changes.sequence = theirs.operand(*sequence_);
    theirs.bind_tests(spec_, has_use_);
  }

  /// Lays out a fact's values, alike for both sides. `--infer` copies none.
  void place_values(SideBinder& ours, SideBinder& theirs) {
    const auto part_of = [](Role role) -> size_t {
      return role == Role::tracked ? 0 : role == Role::overwritten ? 1 : 2;
    };
    uint32_t count = 0;
    for (size_t part = 0; part < plan_.dimension.values.size() && !spec_.infer; ++part) {
      for (uint32_t column = 0; column < dimension_.size(); ++column) {
        MergePlan::Column& info = plan_.columns[column];
        if (info.role > Role::changed_at || part_of(info.role) != part) continue;
        info.in_values = count++;
        ours.add_value(part, column < old_width_ ? std::optional(column) : std::nullopt);
        theirs.add_value(part, info.in_changes);
        plan_.needs_past = plan_.needs_past || (info.role != Role::tracked && info.role != Role::ignored);
      }
    }
  }

  /// A column that goes nowhere is most likely a new attribute, whose values would be lost.
  void refuse_unused_changes() const {
    const auto unused = std::ranges::find(has_use_, false);
    if (unused == has_use_.end() || spec_.infer) return;
    const std::string& name = changes_.names[static_cast<size_t>(unused - has_use_.begin())];
    throw JobError(fmt::format(
        "{} has a column {} that the dimension would not take. {} with --ignore to drop it.", name_of(spec_.changes),
        quote(name), find_name(name, dimension_.names) ? "Name it" : "Pass --add-columns to add it, or name it"));
  }

  const MergeSpec& spec_;
  Value now_;
  Schema dimension_;
  Schema changes_;
  size_t old_width_;                     // of the dimension, without the columns that are added
  std::vector<std::string_view> flags_;  // by column of the dimension: the flag that gave it its role
  uint32_t from_ = 0;
  uint32_t until_ = 0;
  std::vector<std::pair<std::string, uint32_t>> key_;  // a name in the dimension, and a column of the changes
  std::vector<bool> has_use_;                          // by column of the changes, as the next two are
  std::optional<uint32_t> at_;
  std::optional<uint32_t> sequence_;
  MergePlan plan_;
};

}  // namespace

std::optional<uint32_t> MergePlan::column_of(Role role) const {
  const auto found = std::ranges::find(columns, role, &Column::role);
  return found == columns.end() ? std::nullopt : std::optional(static_cast<uint32_t>(found - columns.begin()));
}

std::vector<Type> MergePlan::types_of(Role role) const {
  std::vector<Type> types;
  for (size_t column = 0; column < columns.size(); ++column) {
    if (columns[column].role == role) types.push_back(schema.types[column]);
  }
  return types;
}

MergePlan bind_merge(const MergeSpec& spec, Schema dimension, Schema changes, Value now) {
  return MergeBinder(spec, std::move(dimension), std::move(changes), now).bind();
}

}  // namespace tenon
