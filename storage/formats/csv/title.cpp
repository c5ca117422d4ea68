#include "storage/formats/csv/title.hpp"

#include "core/base/ascii.hpp"

namespace tenon {
namespace {

using Table = std::span<const SplitRow>;

constexpr size_t kMaxTitleRows = 16;         // below this many, odd rows are faults and not a table under a title
constexpr size_t kLeastRowsAboveFooter = 3;  // fewer may be chance, in a file of one column

size_t count_values(const SplitRow& row) {
  return row.fields.size() - static_cast<size_t>(std::ranges::count_if(row.fields, is_unnamed));
}

/// The first of `rows`, which are equally wide, with the most values. A note beside the table does not count.
Table::iterator header_among(Table rows) {
  std::vector<size_t> filled(rows.front().fields.size());
  const auto for_each_value = [&](const SplitRow& row, auto visit) {
    for (size_t column = 0; column < std::min(row.fields.size(), filled.size()); ++column) {
      if (!is_unnamed(row.fields[column])) visit(filled[column]);
    }
  };
  for (const SplitRow& row : rows) for_each_value(row, [](size_t& count) { ++count; });
  const auto count_shared = [&](const SplitRow& row) {
    size_t shared = 0;
    for_each_value(row, [&](size_t count) { shared += static_cast<size_t>(count > 1); });
    return shared;
  };
  const auto header = std::ranges::max_element(rows, {}, count_shared);
  return count_shared(*header) > 1 ? header : std::ranges::max_element(rows, {}, count_values);
}

/// The table with which the sample ends, if there is one, from its header.
/// One undivided line may follow the table, such as a count of its rows.
Table table_of(const Reading& reading) {
  const std::vector<SplitRow>& rows = reading.rows;
  const bool footer = rows.size() > 1 && rows.back().width == 1;
  const Table above = std::span(rows).first(rows.size() - (footer ? 1 : 0));
  size_t begin = above.size() - 1;
  while (begin > 0 && above[begin - 1].width == above.back().width) --begin;
  const auto header = header_among(above.subspan(begin));
  const size_t least_rows = footer ? kLeastRowsAboveFooter : 2;
  const Table table(header, above.end());
  const bool found = above.back().width > 1 && table.size() >= least_rows && begin <= kMaxTitleRows;
  return found ? table : Table();
}

bool has_digit(const Field& field) { return std::ranges::any_of(field.text, ascii::is_digit); }

/// Whether no field starts as a number or a date does.
bool could_be_names(const SplitRow& row) {
  return row.fault == QuoteFault::none && std::ranges::none_of(row.fields, [](const Field& field) {
           const std::string_view text =
               field.text.substr(std::min(field.text.find_first_not_of(" +-."), field.text.size()));
           return !text.empty() && ascii::is_digit(text.front());
         });
}

/// Whether it could be one value that has commas in it, such as `Smith, John`.
bool reads_as_prose(const SplitRow& row) {
  return std::ranges::any_of(row.fields, [](const Field& field) { return field.text.starts_with(' '); });
}

/// Whether some column has no digit in the first row, and has one in every value below it.
bool has_name_above_numbers(Table table) {
  for (size_t column = 0; column < table.front().fields.size(); ++column) {
    const auto numeric = [&](const SplitRow& row) { return has_digit(row.fields[column]); };
    const auto wordy = [&](const SplitRow& row) { return !numeric(row) && !is_unnamed(row.fields[column]); };
    const Table rows = table.subspan(1);
    if (wordy(table.front()) && std::ranges::any_of(rows, numeric) && std::ranges::none_of(rows, wordy)) return true;
  }
  return false;
}

/// Whether the rows of `reading` above `table` cannot be a header and its first rows.
bool is_surely_title(const Reading& reading, Table table) {
  constexpr size_t kColumnsBeyondChance = 3;  // a single column seldom has two commas in every value
  const SplitRow& header = table.front();
  const Table title(reading.rows.data(), &header);
  if (title.empty() || !could_be_names(header)) return false;
  const bool set_apart = title.back().text.data() + title.back().size != header.text.data();
  const auto is_heading = [](const SplitRow& row) { return count_values(row) == 1 || row.text.starts_with('#'); };
  if (!set_apart && !std::ranges::all_of(title, is_heading)) return false;
  if (has_name_above_numbers(table)) return true;
  const bool is_phrase = title.front().text.find(' ') != std::string_view::npos;
  const bool is_padded = title.front().width == header.width;
  return !reads_as_prose(header) && (set_apart || is_padded || (is_phrase && header.width >= kColumnsBeyondChance));
}

}  // namespace

std::optional<Title> find_title(std::string_view sample, const Reading& chosen, std::span<const Reading> readings) {
  const Reading* widest = nullptr;
  Table table;
  for (const Reading& reading : readings) {
    const Table found = table_of(reading);
    if (found.empty() || (widest != nullptr && found.front().width <= table.front().width)) continue;
    widest = &reading;
    table = found;
  }
  if (widest == nullptr || table.front().text.data() == sample.data()) return std::nullopt;
  const char* const header = table.front().text.data();
  // The lines of a title resemble each other, so those above the table bear out only a header of several names.
  const auto bears_out_first_line = [&](const SplitRow& row) {
    const bool counts =
        chosen.layout.names.size() > 1 ? row.text.data() <= header : row.text.data() == header && widest == &chosen;
    return counts && chosen.layout.fits(row);
  };
  if (std::any_of(chosen.rows.begin() + 1, chosen.rows.end(), bears_out_first_line)) return std::nullopt;
  return Title{{sample.data(), header}, table.front().width, is_surely_title(*widest, table)};
}

bool has_names_in_second_row(const Reading& reading) {
  const Table below = std::span(reading.rows).subspan(1);
  const auto is_as_wide = [&](const SplitRow& row) { return row.width == reading.first().width; };
  return !below.empty() && std::ranges::all_of(below, is_as_wide) &&
         count_values(reading.first()) + 1 < below.front().width &&
         count_values(below.front()) == below.front().width && could_be_names(below.front()) &&
         has_name_above_numbers(below);
}

std::string_view leading_comments(std::string_view sample) {
  size_t size = 0;
  while (sample.starts_with('#') && size < sample.size() && (sample[size] == '#' || is_line_end(sample[size]))) {
    size = past_line_end(sample, std::min(sample.find_first_of("\r\n", size), sample.size()));
  }
  return sample.substr(0, size);
}

bool are_only_comments(std::string_view comments, std::span<const Reading> below) {
  comments = ascii::trim_end(comments);
  if (comments.find_first_of(" \r\n") == std::string_view::npos) return false;  // one word may name a single column
  const std::string_view first_line = comments.substr(0, comments.find_first_of("\r\n"));
  const std::string_view last_line = comments.substr(comments.find_last_of("\r\n") + 1);
  bool has_header = false;
  for (const Reading& reading : below) {
    if (!reading.divides_first()) continue;
    for (const std::string_view line : {first_line, last_line}) {
      SplitRow row;
      split_row(line, reading.layout.syntax, row);
      if (row.width == reading.first().width && count_values(row) > 1 &&
          reads_as_prose(row) == reads_as_prose(reading.first()))
        return false;
    }
    has_header = has_header || could_be_names(reading.first());
  }
  return has_header;
}

}  // namespace tenon
