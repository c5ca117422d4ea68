#include "core/dimension/setting.hpp"

#include <fmt/format.h>

#include <array>

#include "core/base/ascii.hpp"
#include "core/base/names.hpp"
#include "core/dimension/columns.hpp"
#include "core/dimension/refusal.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

constexpr auto kFlagWords = std::to_array<FlagWords>({{"true", "false"},
                                                      {"True", "False"},
                                                      {"TRUE", "FALSE"},
                                                      {"yes", "no"},
                                                      {"Yes", "No"},
                                                      {"YES", "NO"},
                                                      {"t", "f"},
                                                      {"T", "F"},
                                                      {"y", "n"},
                                                      {"Y", "N"},
                                                      {"1", "0"}});

/// The words of the flag that has `role`, given its first cell that is not null.
FlagWords find_words(const MergeSpec& spec, const MergePlan& plan, Role role, std::string_view first, Arena& arena) {
  const std::optional<uint32_t> column = plan.column_of(role);
  if (!column) return {};
  const bool numeric = is_number(plan.schema.types[*column].kind);
  const std::string_view word = !first.empty() ? ascii::trim(first) : numeric ? "1" : "true";
  for (const auto& [yes, no] : kFlagWords) {
    if (word == yes || word == no) return {arena.copy(yes), arena.copy(no)};
  }
  throw DataError(
      fmt::format("{}: the flag {} holds {}. Spell it true and false, yes and no, Y and N, T and F, or 1 and 0.",
                  spec.dimension.paths.front(), quote(plan.schema.names[*column]), quote(first)));
}

}  // namespace

MergeSetting::MergeSetting(const MergeSpec& spec, const MergePlan& merge_plan, const Timeline* merge_timeline,
                           const Survey& survey)
    : plan(merge_plan),
      timeline(merge_timeline),
      rules{.tracked = plan.types_of(Role::tracked),
            .overwritten = plan.types_of(Role::overwritten),
            .earliest = spec.late ? kLowestPoint : survey.newest.point,
            .dated = !spec.at_column.empty()},
      style(survey.style),
      dates_overwrites(plan.column_of(Role::changed_at).has_value()),
      usual(plan.columns.size()) {
  rules.may_overwrite = dates_overwrites || !wants_changed_at(spec);
  rules.open_end.cell = arena_.copy(survey.open_end.value_or(""));
  if (timeline != nullptr) {
    if (!survey.open_end && spec.open_end.empty() && timeline->is_far(survey.last().point)) {
      throw DataError(explain_far_end(spec, survey));
    }
    if (!spec.open_end.empty()) rules.open_end = timeline->open_end();
    if (spec.snapshot) rules.snapshot = timeline->at();
    rules.now = timeline->now();
    if (!spec.infer) rules.first_from = timeline->first_from();
    if (!spec.infer) at = timeline->at().value_or(Bound());
  }
  current = find_words(spec, plan, Role::current_flag, survey.first_current_flag, arena_);
  inferred = find_words(spec, plan, Role::inferred, survey.first_inferred_flag, arena_);

  const auto expect = [&](Role role, std::string_view cell) {
    if (const std::optional<uint32_t> column = plan.column_of(role)) usual[*column] = cell;
  };
  expect(Role::from, rules.first_from.value_or(at).cell);
  expect(Role::until, rules.open_end.cell);
  expect(Role::changed_at, at.cell);
  expect(Role::current_flag, current.yes);
  expect(Role::inferred, spec.infer ? inferred.yes : inferred.no);
  expect(Role::version, arena_.copy("1"));
}

}  // namespace tenon
