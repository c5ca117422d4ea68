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

/// The spellings of null that are hardly ever data.
bool spells_null(std::string_view text) { return text == "NULL" || text == "null" || text == R"(\N)"; }

/// Whether `values` could all be one spelling of null, such as `n/a`.
bool repeats_one_word(const std::vector<std::string_view>& values) {
  return std::ranges::count(values, values.front()) == std::ssize(values) &&
         values.front().find_first_of("0123456789") == std::string_view::npos;
}

}  // namespace

std::optional<Replay> Replay::of(const std::vector<std::string>& names) {
  Replay replay;
  for (uint32_t field = 0; field < names.size(); ++field) {
    if (names[field] == "_line") replay.line_ = field;
    if (names[field] == "_lookup") replay.lookup_ = field;
    if (names[field] == "_reason") replay.reason_ = field;
    if (names[field] == "_message") replay.message_ = field;
    if (names[field] == "_raw") replay.raw_ = field;
    if (!is_builtin_column(names[field])) replay.own_.push_back(field);
  }
  const bool has_text = replay.message_ || replay.raw_;
  replay.certain_ = replay.reason_ || (has_text && names.size() - replay.own_.size() > 1);
  return replay.reason_ || has_text || replay.line_ || replay.lookup_ ? std::optional(std::move(replay)) : std::nullopt;
}

bool Replay::is_unsplit(const Rows& rows, size_t row, Arena& arena) const {
  const auto text = [&](std::optional<uint32_t> field) {
    return field ? cell_text(rows.cell(row, *field), arena) : std::string_view();
  };
  if (own_.empty()) return false;
  if (reason_) {
    if (text(reason_) != to_string(Fate::malformed)) return false;
  } else if (message_ || raw_) {
    if (text(message_).empty() && text(raw_).empty()) return false;
  } else if (line_ && text(line_).empty()) {
    return false;
  }

  // The `_lookup` of a malformed row is null, so it shows how the file spells null, whatever the source was told.
  const std::string_view null = text(lookup_);
  const auto is_null = [&](std::string_view value) {
    return null.empty() ? value.empty() || spells_null(value) : value == null;
  };
  if (!certain_) return std::ranges::all_of(own_, [&](uint32_t field) { return is_null(text(field)); });

  std::vector<std::string_view> values;
  for (const uint32_t field : own_) {
    if (const std::string_view value = text(field); !value.empty() && !is_null(value)) values.push_back(value);
  }
  if (values.empty()) return true;
  const bool may_be_nulls = !lookup_ && (message_ || raw_) && repeats_one_word(values);
  if (values.size() == own_.size() && !may_be_nulls) return false;
  return !blames_one_value(text(message_)) && !holds_most_of(text(raw_), values);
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

std::string_view Replay::way_to_pass() const {
  if (reason_) return "empty its `_reason`";
  if (message_ && raw_) return "empty its `_message` and `_raw`";
  if (message_) return "empty its `_message`";
  if (raw_) return "empty its `_raw`";
  return line_ ? "empty its `_line`" : "rename the column `_lookup`";
}

void Replay::recall(Chunk& chunk) const {
  std::vector<uint32_t> unread = chunk.malformed;
  Arena arena;
  for (uint32_t row = 0, count = static_cast<uint32_t>(chunk.rows.size()); row < count; ++row) {
    const bool unsplit = is_unsplit(chunk.rows, row, arena) && !std::ranges::binary_search(unread, row);
    if (unsplit) chunk.malformed.push_back(row);
    if (raw_ && (certain_ || unsplit)) chunk.first_texts.text.append(cell_text(chunk.rows.cell(row, *raw_), arena));
    chunk.first_texts.end_cell(0);
    arena.clear();
  }
  if (chunk.malformed.size() == unread.size()) return;
  std::ranges::sort(chunk.malformed);
  chunk.explain = [explain = std::move(chunk.explain), unread = std::move(unread), way = way_to_pass()](
                      const Chunk& faulty, size_t fault) {
    const uint32_t row = faulty.malformed[fault];
    const auto found = std::ranges::lower_bound(unread, row);
    if (found != unread.end() && *found == row) return explain(faulty, static_cast<size_t>(found - unread.begin()));
    const std::string_view raw = faulty.first_texts.row(row);
    const std::string doubt =
        raw.empty()
            ? "this looks like a reject, and it has no `_raw` to show whether its nulls are right or its values were "
              "lost"
            : fmt::format("this looks like the reject of a row that could not be split into columns: {}", quote(raw));
    return fmt::format("{}. Fill in its columns, or remove it. If its nulls are right, {}.", doubt, way);
  };
}

}  // namespace tenon
