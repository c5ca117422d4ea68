#include "storage/source/replay.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "core/base/names.hpp"
#include "core/mapping/mapping.hpp"
#include "core/rows/cell.hpp"

namespace tenon {
namespace {

/// Whether a `_message` is the one for a value that is not of its type, which only a row that was split can have.
bool blames_one_value(std::string_view message) {
  return message.starts_with("column ") && message.find(R"(" holds ")") == std::string_view::npos;
}

/// The stretches between the usual delimiters, quotes and spaces. The dialect that the row had is not known.
std::vector<std::string_view> words_of(std::string_view text) {
  constexpr std::string_view kBreaks = ",;|\t\r\n\"' ";
  std::vector<std::string_view> words;
  for (size_t begin = text.find_first_not_of(kBreaks); begin != std::string_view::npos;) {
    const size_t end = std::min(text.find_first_of(kBreaks, begin), text.size());
    words.push_back(text.substr(begin, end - begin));
    begin = text.find_first_not_of(kBreaks, end);
  }
  return words;
}

}  // namespace

std::optional<Replay> Replay::of(const std::vector<std::string>& names) {
  // Ordinary data, such as a log, may well have one column named `_message` or `_raw`.
  const bool several = std::ranges::count_if(names, is_builtin_column) > 1;
  Replay replay;
  for (uint32_t field = 0; field < names.size(); ++field) {
    if (names[field] == "_reason") replay.reason_ = field;
    if (names[field] == "_message" && several) replay.message_ = field;
    if (names[field] == "_raw" && several) replay.raw_ = field;
    if (!is_builtin_column(names[field])) replay.own_.push_back(field);
  }
  return replay.reason_ || replay.message_ || replay.raw_ ? std::optional(std::move(replay)) : std::nullopt;
}

bool Replay::is_unsplit(const Rows& rows, size_t row, Arena& arena) const {
  const auto text = [&](std::optional<uint32_t> field) {
    return field ? cell_text(rows.cell(row, *field), arena) : std::string_view();
  };
  if (reason_ ? text(reason_) != to_string(Fate::malformed) : text(message_).empty() && text(raw_).empty())
    return false;
  std::vector<std::string_view> values;
  for (const uint32_t field : own_) {
    if (const std::string_view value = text(field); !value.empty()) values.push_back(value);
  }
  if (values.size() == own_.size()) return false;
  return values.empty() || !(blames_one_value(text(message_)) || holds_most_of(text(raw_), values));
}

// One word in common could be chance, as between an id and `_row as n`. A copy of the raw text shows nothing either.
bool Replay::holds_most_of(std::string_view raw, const std::vector<std::string_view>& values) const {
  std::unordered_set<std::string_view> held;
  for (const std::string_view value : values) {
    if (value.size() >= raw.size()) continue;
    for (const std::string_view word : words_of(value)) held.insert(word);
  }
  const std::vector<std::string_view> words = words_of(raw);
  const auto found = static_cast<size_t>(std::ranges::count_if(words, [&](auto word) { return held.contains(word); }));
  // An output may list only some of the main columns, and its cells then hold only so much.
  return 2 * found > words.size() || (found >= values.size() && 2 * values.size() > own_.size());
}

void Replay::recall(Chunk& chunk) const {
  std::vector<uint32_t> unread = chunk.malformed;
  Arena arena;
  for (uint32_t row = 0, count = static_cast<uint32_t>(chunk.rows.size()); row < count; ++row) {
    if (is_unsplit(chunk.rows, row, arena)) chunk.malformed.push_back(row);
    if (raw_) chunk.first_texts.text.append(cell_text(chunk.rows.cell(row, *raw_), arena));
    chunk.first_texts.end_cell(0);
    arena.clear();
  }
  if (chunk.malformed.size() == unread.size()) return;
  std::ranges::sort(chunk.malformed);
  const std::string_view marks = reason_ ? "`_reason`" : "`_message` and `_raw`";
  chunk.explain = [explain = std::move(chunk.explain), unread = std::move(unread), marks](const Chunk& faulty,
                                                                                          size_t fault) {
    const uint32_t row = faulty.malformed[fault];
    const auto found = std::ranges::lower_bound(unread, row);
    if (found != unread.end() && *found == row) return explain(faulty, static_cast<size_t>(found - unread.begin()));
    return fmt::format(
        "this looks like the reject of a row that could not be split into columns: {}. Fill in its columns, or remove "
        "it. If its empty columns are right, empty its {} too.",
        quote(faulty.first_text(row)), marks);
  };
}

}  // namespace tenon
