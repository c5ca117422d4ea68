#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <unordered_set>

#include "core/base/ascii.hpp"
#include "core/base/bytes.hpp"
#include "core/base/names.hpp"
#include "storage/file/format.hpp"
#include "storage/formats/csv/footer.hpp"
#include "storage/formats/csv/layout.hpp"
#include "storage/formats/csv/title.hpp"
#include "tenon/error.hpp"

namespace tenon {
namespace {

constexpr std::string_view kUsualDelimiters = ",;\t|";
// The rows that settle a doubt about the header. Fixed, so that no decision depends on the memory cap.
constexpr size_t kSampleBytes = 32 * kKiB;
constexpr size_t kSampleRows = 32;

/// Whether every name is quoted, even one that need not be. Such a file has no other way to spell null than `""`.
bool quotes_everything(const SplitRow& header, const Grammar& syntax) {
  const auto is_bare = [](const Field& field) { return !field.quoted && !is_unnamed(field); };
  const auto is_needlessly_quoted = [&](const Field& field) {
    return field.quoted && !needs_protection(field.text, syntax);
  };
  return std::ranges::none_of(header.fields, is_bare) && std::ranges::any_of(header.fields, is_needlessly_quoted);
}

/// A space follows the delimiter if it does so every time, or if a quoted field would be misread without it.
bool is_spaced(std::string_view text, Grammar syntax) {
  if (syntax.escapes_anywhere() || !syntax.long_delimiter.empty() || !syntax.widths.empty()) return false;
  syntax.spaced = true;
  SplitRow row;
  split_row(text, syntax, row);
  bool some = false;
  bool all = true;
  for (const Field& field : std::span(row.fields).subspan(1)) {
    if (field.padded && field.quoted) return true;
    some = some || (field.padded && !field.text.empty());
    all = all && (field.padded || field.text.empty());
  }
  return some && all;
}

/// MySQL leaves a CR in a value as it is. So where escapes stand in for quotes, a file with LF has no other line end.
bool ends_rows_only_with_feeds(std::string_view text, Grammar syntax) {
  syntax.returns_are_text = true;
  SplitRow row;
  split_row(text, syntax, row);
  return row.size > row.text.size() && !row.text.ends_with('\r');
}

/// A value may hold a zero byte. UTF-16 has many, and a binary file has other bytes that no text has.
bool is_binary(std::string_view line) {
  constexpr size_t kMostBytesPerZero = 3;  // in a line of UTF-16, even one of a single letter
  const auto zeros = static_cast<size_t>(std::ranges::count(line, '\0'));
  const auto is_odd = [](char byte) { return byte > 0 && byte < ' ' && !ascii::is_space(byte); };
  return zeros > 0 &&
         (zeros * kMostBytesPerZero >= line.size() || std::ranges::any_of(line, is_odd) || !is_valid_utf8(line));
}

bool looks_like_json(std::string_view sample) {
  const std::string_view line = ascii::trim(sample.substr(0, sample.find_first_of("\r\n")));
  return line.starts_with('{') && line.ends_with('}') && line.find("\":") != std::string_view::npos;
}

class HeaderReader {
 public:
  HeaderReader(Lookahead& input, const std::string& name, const Dialect& dialect, size_t row_bytes)
      : input_(input),
        name_(name),
        dialect_(dialect),
        row_bytes_(std::max(row_bytes, kSampleBytes)),
        given_(dialect.delimiter || !dialect.long_delimiter.empty() || !dialect.widths.empty()),
        delimiters_(given_ ? std::string(1, grammar(',').delimiter) : std::string(kUsualDelimiters)) {
    if (dialect.quote) std::erase(delimiters_, *dialect.quote);
  }

  Layout read() {
    pass_preamble();
    if (input_.peek(1).empty()) return layout_of_empty_file();
    std::vector<Reading> readings = take_sample();
    const bool may_have_title = dialect_.header && dialect_.names.empty() && !dialect_.skip && dialect_.widths.empty();
    if (may_have_title && looks_like_json(sample_)) {
      refuse(R"(it is a JSON object and not a header. Set `format = "jsonl"` for JSON Lines, or `skip` for a title.)");
    }
    std::string title;
    if (const std::string_view text = may_have_title ? title_of(readings) : ""; !text.empty()) {
      title = pass_title(text);
      pass_preamble();
      if (input_.peek(1).empty()) return layout_of_empty_file();
      readings = take_sample();
    }
    const Reading& chosen = choose(readings);
    Layout layout = chosen.layout;
    if (may_have_title && title.empty() && has_names_in_second_row(chosen)) {
      title = fmt::format(
          "{}: line {} is taken for the header, though it leaves columns unnamed. If the next one is, set `skip = {}`",
          name_, line_, line_);
    }
    layout.title = std::move(title);
    const std::string_view line_end = sample_.substr(0, chosen.first().size).substr(chosen.first().text.size());
    if (!line_end.empty()) layout.line_end = line_end;
    layout.doubts_quotes = may_have_stray_quotes(layout.syntax) && !dialect_.quote_is_set;
    if (dialect_.header) {
      if (layout.hides_rows(chosen.first().text)) refuse(layout.explain_fault(chosen.first()));
      if (dialect_.names.empty()) check_names(chosen, !layout.title.empty());
      layout.keeps_empty_text = !quotes_everything(chosen.first(), layout.syntax);
      line_ += count_line_ends(sample_.substr(0, chosen.first().size), layout.syntax);
      pass_over(sample_.substr(0, chosen.first().size));
    }
    layout.first_line = line_;
    layout.rows_offset = offset_;
    if (passed_.size() == offset_) {
      layout.preamble = passed_ + (passed_.empty() || is_line_end(passed_.back()) ? "" : layout.line_end);
    }
    return layout;
  }

 private:
  [[noreturn]] void refuse(std::string_view message) const {
    throw DataError(fmt::format("{}, line {}: {}", name_, line_, message));
  }

  [[nodiscard]] Grammar grammar(char delimiter) const { return grammar_of(dialect_, delimiter); }

  void pass_over(std::string_view text) {
    if (offset_ <= row_bytes_) passed_ += text;
    input_.skip(text.size());
    offset_ += text.size();
  }

  /// The next line with its line end, or nothing at the end of the file.
  std::string_view peek_line() {
    for (size_t size = kKiB;; size *= 2) {
      const std::string_view text = input_.peek(size);
      const size_t end = std::min(text.find_first_of("\r\n"), text.size());
      if (end + 1 < size) return text.substr(0, past_line_end(text, end));
      check_text(text);
      if (size > row_bytes_) refuse(explain_long_row(text, grammar(',')));
    }
  }

  [[nodiscard]] bool could_divide(char byte) const {
    return byte != dialect_.quote && byte != dialect_.escape && is_valid_utf8({&byte, 1});
  }

  /// Passes over `skip` lines, blank lines, and the line with which Excel names a delimiter.
  void pass_preamble() {
    constexpr std::string_view kExcelHint = "sep=";
    for (std::string_view line = peek_line(); !line.empty(); line = peek_line()) {
      const bool skipped = line_ <= dialect_.skip.value_or(0);
      const bool hint = line.starts_with(kExcelHint) && line.find_first_of("\r\n") == kExcelHint.size() + 1 &&
                        could_divide(line[kExcelHint.size()]);
      const bool blank = std::ranges::any_of(delimiters_, [&](char each) { return starts_blank(line, grammar(each)); });
      if (!skipped && !hint && !blank) break;
      if (hint && !given_) delimiters_ = line.substr(kExcelHint.size(), 1);
      pass_over(line);
      ++line_;
    }
  }

  [[nodiscard]] Layout layout_of_empty_file() const {
    if (dialect_.header) {
      throw EmptyFile(line_ == 1 ? fmt::format("{} is empty: it has not even a header. Check what wrote it.", name_)
                                 : fmt::format("{} is empty apart from blank or skipped lines: it has no header. "
                                               "Check `skip`, and what wrote the file.",
                                               name_));
    }
    Layout layout;
    layout.names = dialect_.names;
    layout.width = layout.names.size();
    layout.syntax = grammar(format_of(name_).delimiter);
    layout.rows_offset = offset_;
    if (passed_.size() == offset_) layout.preamble = passed_;
    return layout;
  }

  void check_text(std::string_view line) const {
    if (!is_binary(line)) return;
    refuse(R"(it holds zero bytes, so this is a binary file and not delimited text. If it is UTF-16 with no )"
           R"(byte-order mark, set `encoding = "UTF-16LE"`.)");
  }

  /// One reading for each delimiter that is possible, of enough text to hold the first row whole.
  std::vector<Reading> take_sample() {
    check_text(peek_line());
    for (size_t size = kSampleBytes;; size *= 2) {
      sample_ = input_.peek(size);
      whole_file_ = sample_.size() < size;
      std::vector<Reading> readings = readings_of(sample_);
      if (readings.size() == delimiters_.size() || (size > row_bytes_ && !readings.empty())) return readings;
      if (size > row_bytes_) refuse(explain_long_row(sample_, grammar(',')));
    }
  }

  /// `text` is the sample, or the end of it.
  [[nodiscard]] std::vector<Reading> readings_of(std::string_view text) const {
    std::vector<Reading> readings;
    for (const char delimiter : delimiters_) {
      Reading reading = read_sample(text, delimiter);
      if (!reading.rows.empty()) readings.push_back(std::move(reading));
    }
    return readings;
  }

  [[nodiscard]] Reading read_sample(std::string_view text, char delimiter) const {
    Reading reading;
    reading.layout.nulls = nulls_of(dialect_);
    Grammar& syntax = reading.layout.syntax;
    syntax = grammar(delimiter);
    syntax.spaced = is_spaced(text, syntax);
    syntax.returns_are_text = syntax.escapes_anywhere() && ends_rows_only_with_feeds(text, syntax);
    if (!whole_file_) text = text.substr(0, whole_rows_size(text, syntax));
    while (!text.empty() && reading.rows.size() < kSampleRows) {
      SplitRow row;
      split_row(text, syntax, row);
      text.remove_prefix(row.size);
      if (!starts_blank(row.text, syntax)) reading.rows.push_back(std::move(row));
    }
    if (!reading.rows.empty()) name_columns(reading);
    return reading;
  }

  void name_columns(Reading& reading) const {
    Layout& layout = reading.layout;
    const SplitRow& first = reading.first();
    size_t named = first.fields.size();
    while (named > 1 && is_unnamed(first.fields[named - 1])) --named;
    if (dialect_.names.empty()) {
      layout.width = first.fields.size();
      for (size_t i = 0; i < named; ++i) {
        const Field& field = first.fields[i];
        layout.names.push_back(is_unnamed(field) ? fmt::format("column_{}", i + 1) : field_text(field, layout.syntax));
      }
    } else {
      layout.names = dialect_.names;
      layout.width = std::max(layout.names.size(), named <= layout.names.size() ? first.fields.size() : 0);
    }
  }

  /// The delimiter that divides the first row. Of several, the tab of a .tsv, or the only one that every row fits.
  /// More than one is left where nothing decides.
  [[nodiscard]] std::vector<const Reading*> narrow(const std::vector<Reading>& readings) const {
    std::vector<const Reading*> dividing;
    for (const Reading& reading : readings) {
      if (reading.divides_first()) dividing.push_back(&reading);
    }
    if (dividing.size() == 1) return dividing;

    const char usual = format_of(name_).delimiter;
    const auto is_usual = [&](const Reading& reading) { return reading.layout.syntax.delimiter == usual; };
    const auto by_name = std::ranges::find_if(readings, is_usual);
    // A quote that never closes may hide the usual delimiter's first row. Another's would be one column.
    const bool hidden = by_name == readings.end() && delimiters_.find(usual) != std::string::npos;
    if (dividing.empty() && hidden && sample_.size() > row_bytes_) refuse(explain_long_row(sample_, grammar(',')));
    if (dividing.empty()) return {by_name == readings.end() ? &readings.front() : &*by_name};
    if (usual != ',' && by_name != readings.end() && by_name->divides_first()) return {&*by_name};

    const auto holds = [](const Reading* reading) { return reading->all_fit(); };
    if (std::ranges::count_if(dividing, holds) == 1) return {*std::ranges::find_if(dividing, holds)};
    return dividing;
  }

  [[nodiscard]] const Reading& choose(const std::vector<Reading>& readings) const {
    const std::vector<const Reading*> dividing = narrow(readings);
    if (dividing.size() == 1) return *dividing.front();
    refuse(fmt::format("cannot tell whether {} or {} separates the columns of {}. Set `delimiter`.",
                       quote({&dividing[0]->layout.syntax.delimiter, 1}),
                       quote({&dividing[1]->layout.syntax.delimiter, 1}), quote(dividing[0]->first().text)));
  }

  /// The title or comments with which the sample begins, if any. Refuses lines that could as well be the header.
  [[nodiscard]] std::string_view title_of(const std::vector<Reading>& readings) const {
    const std::string_view comments = leading_comments(sample_);
    if (!comments.empty() && are_only_comments(comments, readings_of(sample_.substr(comments.size())))) return comments;
    const Reading& chosen = *narrow(readings).front();
    const std::optional<Title> title = find_title(sample_, chosen, readings);
    if (!title || title->certain) return title ? title->text : "";
    const uint64_t above = line_ - 1 + count_line_ends(title->text);
    refuse(fmt::format(
        "{} does not name the {} columns that begin on line {}. If it is a title, set `skip = {}`. If it is the "
        "header, name every column with `names`, or set `skip = {}` to take it as it is.",
        quote(chosen.first().text), title->columns, above + 1, above, line_ - 1));
  }

  /// Returns what the ledger says of it.
  std::string pass_title(std::string_view text) {
    const std::string first_line = quote(text.substr(0, text.find_first_of("\r\n")));
    line_ += count_line_ends(text);
    pass_over(text);
    return fmt::format(
        "{}: the header is on line {}, below a title that was passed over: {}. To say so yourself, set `skip = {}`",
        name_, line_, first_line, line_ - 1);
  }

  void check_names(const Reading& reading, bool below_title) const {
    const SplitRow& header = reading.first();
    if (header.width > kMaxColumns) {
      refuse(
          fmt::format("the header has {} columns, and the most is {}. Check `delimiter`.", header.width, kMaxColumns));
    }
    if (!dialect_.widths.empty() && header.width > dialect_.widths.size()) {
      refuse(fmt::format(
          "the header goes on after its last column, with {}. Check `widths`, and `skip` if this is a title.",
          quote(header.fields.back().text)));
    }
    if (!is_valid_utf8(header.text)) {
      refuse(fmt::format(R"(the header {} is not valid text. Unless this is a binary file, set `encoding` to what )"
                         R"(it was saved in, such as "windows-1252".)",
                         quote(header.text)));
    }
    if (header.fault != QuoteFault::none) {
      refuse(
          fmt::format("the quotes in the header {} do not enclose whole names. Set `delimiter`, set `skip` if this is "
                      "a title, or {}.",
                      quote(header.text), advise_on_quotes(header.text, reading.layout.syntax)));
    }
    std::unordered_set<std::string_view> seen;
    for (const std::string& name : reading.layout.names) {
      if (seen.insert(name).second) continue;
      if (below_title) {
        refuse(fmt::format("two columns are named {}. Name every column with `names`, and set `skip = {}`.",
                           quote(name), line_ - 1));
      }
      refuse(
          fmt::format("two columns are named {}. Name every column with `names`, and set `header = false` if "
                      "this line is a row.",
                      quote(name)));
    }
  }

  Lookahead& input_;
  const std::string& name_;
  const Dialect& dialect_;
  size_t row_bytes_;
  bool given_;              ///< Whether the dialect says how a row is divided.
  std::string delimiters_;  ///< Those that are possible.
  uint64_t line_ = 1;       ///< The line that `input_` is at.
  uint64_t offset_ = 0;
  std::string_view sample_;
  bool whole_file_ = false;  ///< Whether the sample reaches the end of the file.
  std::string passed_;       ///< The text before `offset_`, unless that is too long to hold.
};

}  // namespace

Layout read_header(TextStream& input, const std::string& name, const Dialect& dialect, size_t row_bytes) {
  if (dialect.footer != 0) input.text = without_footer(std::move(input.text), dialect.footer, name);
  Layout layout = HeaderReader(input.text, name, dialect, row_bytes).read();
  layout.has_footer = dialect.footer != 0;
  layout.nulls = nulls_of(dialect);
  if (std::erase(layout.nulls, "") > 0) layout.keeps_empty_text = false;
  layout.encoding = input.encoding;
  if (input.marked) {
    constexpr std::string_view kMark = "\ufeff";
    layout.rows_offset += kMark.size();
    if (layout.preamble) layout.preamble->insert(0, kMark);
  }
  return layout;
}

}  // namespace tenon
