#include "core/merge/notes.hpp"

#include "core/rows/cell.hpp"

namespace tenon {
namespace {

std::string surrogate_note(const MergeSpec& spec) { return "greatest " + spec.surrogate; }
std::string flag_note(const MergeSpec& spec) { return "spelling of " + spec.current_flag; }

}  // namespace

Notes write_notes(const Survey& survey, const MergeSpec& spec) {
  Notes notes{{kNewestBoundNote, survey.newest_cell}};
  if (!spec.surrogate.empty()) notes[surrogate_note(spec)] = std::to_string(survey.greatest_surrogate);
  if (!spec.current_flag.empty()) notes[flag_note(spec)] = survey.first_flag;
  return notes;
}

std::optional<Survey> read_notes(const Notes& notes, const MergeSpec& spec, const Timeline& timeline) {
  for (const auto& [needed, value] : write_notes({}, spec)) {
    if (!notes.contains(needed)) return std::nullopt;
  }
  Survey survey{.newest_cell = notes.at(kNewestBoundNote)};
  Arena arena;
  const std::optional<Value> newest = timeline.read(cell_text(arena.copy(survey.newest_cell), arena));
  if (!newest) return std::nullopt;
  survey.newest = to_point(*newest, timeline.type().kind, false);
  if (timeline.is_open(survey.newest)) return std::nullopt;
  if (!spec.surrogate.empty()) survey.greatest_surrogate = std::stoll(notes.at(surrogate_note(spec)));
  if (!spec.current_flag.empty()) survey.first_flag = notes.at(flag_note(spec));
  return survey;
}

}  // namespace tenon
