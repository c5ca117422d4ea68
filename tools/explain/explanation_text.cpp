#include "tools/explain/explanation_text.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/base/names.hpp"
#include "core/base/unicode.hpp"
#include "core/job/words.hpp"
#include "tools/text/wording.hpp"

namespace tenon {
namespace {

using Grid = std::vector<std::vector<std::string>>;

constexpr size_t kWidestAligned = 48;  // a longer cell pushes on the rest of its own line, and no other

/// A value stands bare unless that would hide something about it.
std::string show_value(const std::string& value) {
  if (value.empty()) return "null";
  const std::string quoted = quote(value);
  const bool plain = quoted == '"' + value + '"' && value != "null" && value.front() != ' ' && value.back() != ' ';
  return plain ? value : quoted;
}

std::string one_line(std::string_view text) { return absl::StrReplaceAll(printable(text), {{"\n", "\\n"}}); }

size_t width_of(std::string_view text) {
  return text.size() - static_cast<size_t>(std::ranges::count_if(text, is_continuation));
}

class TextPage {
 public:
  void line(size_t depth, std::string_view text) { text_ += std::string(2 * depth, ' ') + one_line(text) + '\n'; }

  void heading(std::string_view text) {
    if (!text_.empty()) text_ += '\n';
    line(0, text);
  }

  void table(size_t depth, Grid rows) {
    std::vector<size_t> widths;
    for (std::vector<std::string>& row : rows) {
      widths.resize(std::max(widths.size(), row.size()));
      for (size_t i = 0; i + 1 < row.size(); ++i) {
        row[i] = one_line(row[i]);
        if (width_of(row[i]) <= kWidestAligned) widths[i] = std::max(widths[i], width_of(row[i]));
      }
    }
    for (const std::vector<std::string>& row : rows) {
      std::string text;
      for (size_t i = 0; i < row.size(); ++i) {
        text += row[i];
        if (i + 1 < row.size()) text.append(2 + widths[i] - std::min(widths[i], width_of(row[i])), ' ');
      }
      line(depth, text);
    }
  }

  void values(size_t depth, const Pairs& values) {
    Grid rows;
    for (const auto& [name, value] : values) rows.push_back({name, show_value(value)});
    table(depth, std::move(rows));
  }

  [[nodiscard]] std::string text() && { return std::move(text_); }

 private:
  std::string text_;
};

// In the order of RowStatus.
constexpr std::array kStatusTexts{
    "won",
    "lost to a better candidate",
    "a candidate",
    "the condition fails",
    "taken by an earlier probe",
    "lost to a longer prefix",
    "lost on within: too far",
    "lost on range: another starts later",
    "lost on condition",
    "lost on range: has ended",
    "lost on range: has not started",
    "left out: empty interval",
    "left out by where",
    "left out: malformed",
};
static_assert(kStatusTexts.size() == static_cast<size_t>(RowStatus::malformed) + 1);

std::string show_status(RowStatus status, const LookupSpec& spec) {
  if (spec.range && spec.range->as_of != AsOf::from) {
    if (status == RowStatus::superseded) return "lost on range: another is closer";
    if (status == RowStatus::not_started) return "lost on range: is earlier";
  }
  return kStatusTexts.at(static_cast<size_t>(status));
}

std::string show_status(const LookupRow& row, const LookupSpec& spec) {
  if (row.status != RowStatus::outranked) return show_status(row.status, spec);
  if (!row.tied) return "lost on order_by";
  return spec.match == Match::once ? "lost on match: not the first that is free"
                                   : fmt::format("lost on match: not the {}", to_string(spec.match));
}

Grid lookup_rows(const LookupSpec& spec, const ExplainedLookup& explained, const ExplainedProbe& probe) {
  Grid rows{{"", ""}};
  rows[0].insert(rows[0].end(), explained.columns.begin(), explained.columns.end());
  uint64_t shown = 0;
  for (size_t i = 0; i < probe.rows.size(); ++i) {
    const LookupRow& row = probe.rows[i];
    std::vector<std::string>& cells = rows.emplace_back(std::vector{row.place, show_status(row, spec)});
    for (const std::string& cell : row.cells) cells.push_back(show_value(cell));
    if (!row.message.empty()) rows.push_back({"  " + row.message});
    ++shown;
    if (i + 1 < probe.rows.size() && probe.rows[i + 1].status == row.status) continue;
    if (const uint64_t more = probe.counts[row.status] - shown; more != 0) {
      rows.push_back({fmt::format("and {} more", show_count(more)), show_status(row.status, spec)});
    }
    shown = 0;
  }
  return rows;
}

std::string outcome(const LookupSpec& spec, const ExplainedProbe& probe) {
  if (probe.counts[RowStatus::condition_error] != 0)
    return "error: the condition cannot be computed for one of the rows";
  if (const uint64_t count = probe.counts[RowStatus::candidate]; count != 0) {
    return fmt::format("ambiguous: {} candidates, and match is one", show_count(count));
  }
  if (probe.miss == Miss::none) return "matched " + counted(probe.counts[RowStatus::matched], "row");
  const bool left_out = probe.miss == Miss::no_key && probe.counts.total() != 0;
  const bool goes_on = spec.join == Join::left || spec.join == Join::full;
  return fmt::format("missed ({}): {}{}", to_string(probe.miss),
                     left_out ? "every row with the key is left out" : meaning_of(probe.miss),
                     goes_on ? ". The row goes on, with nulls" : "");
}

void add_probe(TextPage& page, const LookupSpec& spec, const LookupLedger& counts, const ExplainedLookup& explained,
               const ExplainedProbe& probe) {
  const std::string_view word = spec.key.empty() && spec.prefix.empty() && spec.range ? "at" : "for";
  const std::string times = probe.times == 1 ? "" : fmt::format(", by {} joined rows", show_count(probe.times));
  page.line(1, fmt::format("probed {} {}{}", word, probe.key, times));
  if (probe.miss != Miss::null_key && !(spec.key.empty() && spec.prefix.empty())) {
    page.line(2, fmt::format("rows with {}: {} of {}", spec.prefix.empty() ? "this key" : "a prefix of it",
                             show_count(probe.counts.total()), show_count(counts.rows)));
    if (probe.rows.empty() && !counts.sample_keys.empty()) {
      page.line(2, fmt::format("the lookup has keys such as: {}", listed(counts.sample_keys)));
    }
  }
  if (!probe.rows.empty()) page.table(2, lookup_rows(spec, explained, probe));
  page.line(2, outcome(spec, probe));
}

void add_lookup(TextPage& page, const LookupSpec& spec, const LookupLedger& counts, const ExplainedLookup& explained) {
  page.heading(fmt::format("lookup {}: {}", spec.source.name, join_and_match(spec)));
  if (explained.probes.empty()) return page.line(1, "not probed");
  Grid rules;
  for (const auto& [setting, text] : lookup_rules(spec)) rules.push_back({setting + ':', text});
  for (const auto& [how, tests] : explained.plan) rules.push_back({"plan:", fmt::format("{}: {}", how, tests)});
  page.table(1, std::move(rules));
  for (const ExplainedProbe& probe : explained.probes) add_probe(page, spec, counts, explained, probe);
  if (explained.other_probes != 0) page.line(1, "and " + counted(explained.other_probes, "more probe"));
}

void add_output(TextPage& page, const OutputSpec& output, const OutputResult& result) {
  const std::string name = "output " + output.name;
  switch (result.status) {
    case OutputResult::Status::written:
      page.line(1, name + " gets");
      return page.values(2, result.cells);
    case OutputResult::Status::filtered:
      return page.line(1, fmt::format("{} does not take it: its where is {}", name, output.where));
    case OutputResult::Status::duplicate:
      return page.line(1, name + " drops it: distinct has kept an earlier row like it");
  }
}

void add_joined(TextPage& page, const Job& job, uint64_t count, const JoinedRow& row) {
  const std::string number = count == 1 ? "" : fmt::format(" {} of {}", show_count(row.number), show_count(count));
  page.heading(fmt::format("joined row{}: {}{}", number, to_string(row.fate),
                           row.lookup.empty() ? "" : " at lookup " + row.lookup));
  if (!row.message.empty()) page.line(1, row.message);
  if (!row.vars.empty()) page.line(1, "vars");
  page.values(2, row.vars);
  for (const OutputResult& result : row.outputs) add_output(page, job.outputs[result.output], result);
  if (row.stops_run) {
    page.line(1, fmt::format("it stops the run, since no output has catch = \"{}\"", to_string(row.fate)));
  } else if (row.fate != Fate::delivered && std::ranges::none_of(job.outputs, [&](const OutputSpec& output) {
               return std::ranges::count(output.catches, row.fate) != 0;
             })) {
    page.line(1, fmt::format("it is only counted, since no output has catch = \"{}\"", to_string(row.fate)));
  }
}

std::string summary(const Explanation& explanation) {
  const auto& fates = explanation.ledger.main.fates.counts;
  const auto fate = static_cast<Fate>(std::ranges::max_element(fates) - fates.begin());
  if (std::ranges::any_of(explanation.joined, &JoinedRow::stops_run)) return "the run stops at this row";
  std::vector<std::string> written;
  for (const OutputLedger& output : explanation.ledger.outputs) {
    if (output.rows != 0) written.push_back(fmt::format("{} to {}", counted(output.rows, "row"), output.name));
  }
  if (written.empty()) written.emplace_back("nothing is written");
  return fmt::format("{}; {}", to_string(fate), listed(written));
}

}  // namespace

std::string explanation_text(const Job& job, const Explanation& explanation) {
  TextPage page;
  page.heading(fmt::format("{} line {}, row {} of the main flow", explanation.file, explanation.line,
                           show_count(explanation.row)));
  page.values(1, explanation.cells);
  if (!explanation.raw.empty()) page.line(1, explanation.raw);

  if (explanation.joined.empty()) page.heading("the main flow's where is not true of it: " + job.main.where);
  for (size_t i = 0; i < job.lookups.size() && !explanation.joined.empty(); ++i) {
    add_lookup(page, job.lookups[i], explanation.ledger.lookups[i], explanation.lookups[i]);
  }
  for (const JoinedRow& row : explanation.joined) add_joined(page, job, explanation.joined_rows, row);
  if (const uint64_t more = explanation.joined_rows - explanation.joined.size(); more != 0) {
    page.heading("and " + counted(more, "more joined row"));
  }
  page.heading("result: " + summary(explanation));
  return std::move(page).text();
}

}  // namespace tenon
