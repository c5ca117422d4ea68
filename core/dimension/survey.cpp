#include "core/dimension/survey.hpp"

#include <algorithm>

#include "core/rows/cell.hpp"

namespace tenon {
namespace {

constexpr const char* kLastNote = "newest bound";
constexpr const char* kOpenEndNote = "open end";
constexpr std::string_view kNoOpenEnd = "none";
constexpr const char* kMarksNote = "bounds around now";
constexpr const char* kPrecisionNote = "precision";
constexpr const char* kSeparatorNote = "time separator";

/// The name of a note about the column that has `role`; empty if none has.
std::string note_for(const MergePlan& plan, Role role) {
  const std::optional<uint32_t> column = plan.column_of(role);
  if (!column) return {};
  const char* const what = role == Role::surrogate    ? "greatest "
                           : role == Role::changed_at ? "times of "
                                                      : "spelling of ";
  return what + plan.schema.names[*column];
}

}  // namespace

void Survey::note_later_bound(const Point& point, std::string_view cell, const Point& now) {
  const auto set = [&](Mark& mark) {
    mark.point = point;
    mark.cell = cell;
  };
  if (point <= now) return set(newest);
  if (point < soonest.point) set(soonest);
  if (point > furthest.point) set(furthest);
}

void Survey::note_open_end(std::string_view cell) {
  if (cell == kEmptyText) cell = {};
  if (!open_end || cell > *open_end) open_end = cell;
}

void Survey::add(const Survey& next) {
  if (next.newest.point > newest.point) newest = next.newest;
  if (next.soonest.point < soonest.point) soonest = next.soonest;
  if (next.furthest.point > furthest.point) furthest = next.furthest;
  if (next.open_end) note_open_end(*next.open_end);
  has_ends = has_ends || next.has_ends;
  style.add(next.style);
  greatest_surrogate = std::max(greatest_surrogate, next.greatest_surrogate);
  if (first_current_flag.empty()) first_current_flag = next.first_current_flag;
  if (first_inferred_flag.empty()) first_inferred_flag = next.first_inferred_flag;
}

Notes write_notes(const Survey& survey) {
  return {{kLastNote, survey.last().cell}, {kOpenEndNote, survey.open_end.value_or(std::string(kNoOpenEnd))}};
}

Notes write_notes(const Survey& survey, const MergePlan& plan) {
  Notes notes = write_notes(survey);
  Bytes marks;
  for (const Survey::Mark* const mark : {&survey.newest, &survey.soonest, &survey.furthest}) {
    marks.end_at(put_varint(put_point(marks.room(kMaxPointBytes + kMaxVarintBytes), mark->point), mark->cell.size()));
    marks.append(mark->cell);
  }
  notes[kMarksNote] = marks.view();
  if (plan.inclusive) {
    notes[kPrecisionNote] = std::to_string(survey.style.precision);
    notes[kSeparatorNote] = survey.style.has_t ? "T" : " ";
  }
  notes[note_for(plan, Role::surrogate)] = std::to_string(survey.greatest_surrogate);
  notes[note_for(plan, Role::current_flag)] = survey.first_current_flag;
  notes[note_for(plan, Role::inferred)] = survey.first_inferred_flag;
  notes[note_for(plan, Role::changed_at)] = "";
  notes.erase("");
  return notes;
}

std::optional<Survey> read_notes(const Notes& notes, const MergePlan& plan, const Timeline& timeline) {
  for (const auto& [needed, value] : write_notes({}, plan)) {
    if (needed != kMarksNote && !notes.contains(needed)) return std::nullopt;
  }
  Arena arena;
  const auto note = [&](const std::string& name) { return notes.contains(name) ? notes.at(name) : std::string(); };
  const auto point_of = [&](const std::string& cell) {
    const std::optional<Value> value = timeline.read(cell_text(arena.copy(cell), arena));
    return value ? to_point(*value, timeline.type().kind, false) : kHighestPoint;
  };
  Survey survey{.first_current_flag = note(note_for(plan, Role::current_flag)),
                .first_inferred_flag = note(note_for(plan, Role::inferred))};
  if (notes.contains(kMarksNote)) {
    const char* in = arena.copy(note(kMarksNote)).data();
    for (Survey::Mark* const mark : {&survey.newest, &survey.soonest, &survey.furthest}) {
      *mark = {get_point(in), std::string(get_string(in))};
    }
  } else {
    survey.newest = {point_of(note(kLastNote)), note(kLastNote)};
  }
  if (note(kOpenEndNote) != kNoOpenEnd) survey.open_end = note(kOpenEndNote);
  if (plan.inclusive) survey.style = {std::stoi(note(kPrecisionNote)), note(kSeparatorNote) == "T"};
  if (plan.column_of(Role::surrogate)) survey.greatest_surrogate = std::stoll(note(note_for(plan, Role::surrogate)));

  // Time has moved on since the notes were written, and `--open-end` may have changed.
  const bool has_come = survey.soonest.point != kHighestPoint && survey.soonest.point <= timeline.now();
  const bool is_closed = survey.open_end && !timeline.is_open(point_of(*survey.open_end));
  if (has_come || survey.newest.point > timeline.now() || is_closed || timeline.is_open(survey.last().point)) {
    return std::nullopt;
  }
  return survey;
}

}  // namespace tenon
