#include "core/dimension/refusal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "core/base/ascii.hpp"
#include "core/base/names.hpp"
#include "core/dimension/columns.hpp"
#include "core/rows/cell.hpp"

namespace tenon {
namespace {

/// A cell as the value of a flag, which needs quotes in a shell unless it is plain.
std::string as_argument(std::string_view cell) {
  Arena arena;
  const std::string_view text = cell_text(arena.copy(cell), arena);
  const bool plain = std::ranges::all_of(text, [](char byte) {
    return ascii::is_digit(byte) || ascii::is_letter(byte) ||
           std::string_view("-+_:./").find(byte) != std::string::npos;
  });
  return plain ? std::string(text) : quote(text);
}

}  // namespace

Witness describe_row(const MergeSpec& spec, const MergeSide& side, const Chunk& chunk, size_t row,
                     const std::string& file) {
  Arena arena;
  const auto shown = [&](const Operand& of) {
    return quote(cell_text(chunk.rows.cell(row, side.column(of.slot)), arena));
  };
  std::vector<std::string> parts;
  parts.reserve(side.key.size());
  for (const Operand& part : side.key) parts.push_back(shown(part));
  return {
      .place = chunk.lines == 0 ? file : fmt::format("{} line {}", file, chunk.first_line + chunk.lines_before(row)),
      .key = parts.size() == 1 ? parts.front() : fmt::format("({})", fmt::join(parts, ", ")),
      .time = side.from ? shown(*side.from) : quote(spec.at)};
}

std::string explain_refusal(const MergeSpec& spec, const Survey& survey, Objection::Is is, const Witness& row,
                            const Witness& other) {
  const auto too_early = [&](const std::string& time) {
    // A number cannot be held against today's date, so it may be an open end whatever its size.
    const std::string doubt =
        survey.open_end || !spec.open_end.empty()
            ? ""
            : fmt::format(" No version is open: if that bound stands for no end, pass --open-end {} instead.",
                          as_argument(survey.newest.cell));
    return fmt::format(
        "at {}, but the dimension has been merged up to {}. If this file was merged before, nothing needs doing. "
        "If it was not and that time is right, pass --late, and then merge the later changes again, with --late.{}",
        time, quote(survey.newest.cell), doubt);
  };
  std::string cause;
  switch (is) {
    case Objection::Is::overlap:
      cause = fmt::format("the version of key {} from {} overlaps the one from {} at {}. {}", row.key, row.time,
                          other.time, other.place,
                          spec.through.empty() ? "End one before the other starts."
                                               : "End one before the other starts or, if the ends are exclusive, pass "
                                                 "--until instead of --through.");
      break;
    case Objection::Is::conflict:
      cause =
          fmt::format("key {} has a different change for {} at {}. Remove one, or {}.", row.key, row.time, other.place,
                      spec.sequence.empty() ? "name a column that orders them with --sequence"
                                            : "give them different values of --sequence");
      break;
    case Objection::Is::late:
      cause = fmt::format("key {} changes {}", row.key, too_early(row.time));
      break;
    case Objection::Is::late_end:
      cause = fmt::format("the snapshot would close key {} {}", row.key, too_early(quote(spec.at)));
      break;
    case Objection::Is::undated:
      cause = fmt::format(
          "key {} is overwritten, and {} has no column {} to record when, so an older file could undo it. Pass "
          "--add-columns to add that column, or --changed-at none to do without.",
          row.key, spec.dimension.paths.front(), quote(changed_at_name(spec)));
      break;
  }
  return fmt::format("{}: {}", row.place, cause);
}

std::string explain_far_end(const MergeSpec& spec, const Survey& survey) {
  return fmt::format(
      "{}: no version is open, and the last ends at {}. If that stands for no end, pass --open-end {}. If it is a true "
      "end, pass --open-end with the one that open versions are to get, such as 9999-12-31.",
      spec.dimension.paths.front(), quote(survey.last().cell), as_argument(survey.last().cell));
}

std::string explain_hand_overs(const MergeSpec& spec) {
  return fmt::format(
      "{0}: wherever one version follows another, it starts one step after that ends, so the ends look inclusive. If "
      "they are, pass --through {1}. If they are exclusive and those are gaps, pass --until {1}.",
      spec.dimension.paths.front(), end_name(spec));
}

}  // namespace tenon
