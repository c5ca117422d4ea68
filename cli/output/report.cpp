#include "cli/output/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>
#include <tuple>
#include <vector>

#include "cli/output/report_style.hpp"
#include "core/flow/router.hpp"
#include "core/job/words.hpp"
#include "parallel/steps/runner.hpp"
#include "tools/text/wording.hpp"

namespace tenon {
namespace {

// In pixels, for no rows and for the most that pass between two steps.
constexpr double kThinnestPipe = 2;
constexpr double kWidestPipe = 56;
constexpr size_t kListedPaths = 3;  // more would make one card outweigh the diagram

/// A connection string may hold a password, so a query is never described further.
std::string origin_of(const SourceSpec& source) {
  if (!source.database.empty()) return "a database query";
  if (source.paths.empty()) return "the store " + source.store;
  const size_t shown = std::min(source.paths.size(), kListedPaths);
  const std::string more = shown == source.paths.size() ? "" : fmt::format(" and {} more", source.paths.size() - shown);
  const std::string paths = listed(std::span(source.paths).first(shown));
  return paths == "-" ? "standard input" : paths + more;
}

/// The outputs that catch a kind of reject, or what happens for want of one.
std::string destination_of(const Job& job, Fate fate) {
  std::vector<std::string_view> names;
  for (const OutputSpec& output : job.outputs) {
    if (std::ranges::count(output.catches, fate) != 0) names.emplace_back(output.name);
  }
  if (!names.empty()) return fmt::format("caught by {}", listed(names));
  if (fate == Fate::excluded) return "by where";
  return must_be_caught(fate) ? "stopped the run" : "in no output";
}

/// Part of a bar, as wide as `part` is of `whole`. It is empty for a part of zero, and otherwise never too thin to see.
Html bar_part(std::string_view style, double part, double whole) {
  if (part <= 0) return {};
  return Html::of("<i class='{}' style='width:{}%'></i>",
                  {style, fmt::format("{:.1f}", 100 * part / std::max(part, whole))});
}

Html rules(const Pairs& settings) {
  Html list;
  for (const auto& [name, text] : settings) {
    if (!text.empty()) list.add("<dt>{}</dt><dd><code>{}</code></dd>", {name, text});
  }
  return list.empty() ? list : Html::of("<dl>{}</dl>", {list});
}

Html card(std::string_view kind, const Html& name, const Html& figure, const Html& body) {
  return Html::of("<div class='card {}'><div class=top><h3><small>{}</small> {}</h3><span>{}</span></div>{}</div>",
                  {kind, kind, name, figure, body});
}

/// The flow of rows from main through the lookups to the outputs, from top to bottom, with rejects leaving to the side.
class Diagram {
 public:
  /// `ledger` must have an entry for each of the job's lookups and outputs.
  Diagram(const Job& job, const Ledger& ledger) : job_(job), ledger_(ledger) {
    for (const LookupLedger& lookup : ledger.lookups) {
      arrivals_.push_back(lookup.matched + lookup.missed.total() + rejected(lookup.name, Fate::error));
      tails_ += lookup.lookup_only;
    }
    // An error that no lookup made comes from the main flow's `where` or, after the lookups, from a var or an output.
    late_errors_ = rejected({}, Fate::error);
    const uint64_t passed =
        less(ledger.main.read, ledger.main.fates[Fate::excluded] + ledger.main.fates[Fate::malformed]);
    if (!arrivals_.empty() && ledger.error.empty()) early_errors_ = std::min(late_errors_, less(passed, arrivals_[0]));
    late_errors_ -= early_errors_;
    arrivals_.push_back(less(ledger.delivered_rows + rejected({}, Fate::filtered) + late_errors_, tails_));
    most_ = std::max({std::ranges::max(arrivals_), ledger.delivered_rows, ledger.main.read, uint64_t{1}});
  }

  Html draw() && {
    add_main();
    for (size_t lookup = 0; lookup < job_.lookups.size(); ++lookup) {
      add_pipe(arrivals_[lookup]);
      add_lookup(job_.lookups[lookup], ledger_.lookups[lookup]);
    }
    add_pipe(arrivals_.back());
    add_outputs();
    return Html::of("<div class=flow>{}</div>\n", {html_});
  }

 private:
  static uint64_t less(uint64_t count, uint64_t part) { return count - std::min(count, part); }

  [[nodiscard]] uint64_t rejected(std::string_view lookup, Fate fate) const {
    uint64_t rows = 0;
    for (const RejectLedger& kind : ledger_.rejects) rows += kind.lookup == lookup && kind.fate == fate ? kind.rows : 0;
    return rows;
  }

  [[nodiscard]] Html exit(uint64_t rows, Fate fate) const {
    if (rows == 0) return {};
    return Html::of("<li class='{}'><b>{} {}</b> <span>{}</span></li>",
                    {to_string(fate), rows, to_string(fate), destination_of(job_, fate)});
  }

  void add_step(const Html& cards, std::initializer_list<Html> exits) {
    Html list;
    for (const Html& item : exits) list += item;
    html_.add("<div class=step>{}{}</div>\n",
              {cards, list.empty() ? list : Html::of("<ul class=exits>{}</ul>", {list})});
  }

  void add_pipe(uint64_t rows) {
    const double width =
        kThinnestPipe + (kWidestPipe - kThinnestPipe) * static_cast<double>(rows) / static_cast<double>(most_);
    html_.add("<div class=pipe style='--width:{}px'><i></i>{}</div>\n",
              {fmt::format("{:.0f}", width), counted(rows, "row")});
  }

  void add_main() {
    const MainLedger& main = ledger_.main;
    const std::string blanks =
        main.blank_lines == 0 ? "" : fmt::format(", and {}", counted(main.blank_lines, "blank line"));
    const Html body = Html::of("<p>{}{}</p>{}", {origin_of(job_.main), blanks, rules({{"where", job_.main.where}})});
    add_step(card("main", job_.main.name == "main" ? "" : job_.main.name, counted(main.read, "row"), body),
             {exit(main.fates[Fate::excluded], Fate::excluded), exit(rejected({}, Fate::malformed), Fate::malformed),
              exit(early_errors_, Fate::error)});
  }

  void add_lookup(const LookupSpec& spec, const LookupLedger& counts) {
    std::vector<std::string> facts{counted(counts.rows, "row")};
    for (const auto& [count, what] : {std::pair{counts.excluded, "excluded"},
                                      {counts.malformed, "malformed"},
                                      {counts.empty_intervals, "with an empty interval"},
                                      {counts.lookup_only, "never matched and sent to the outputs"}}) {
      if (count != 0) facts.push_back(fmt::format("{} {}", show_count(count), what));
    }
    if (counts.plan != Plan::automatic) facts.push_back(fmt::format("{} plan", to_string(counts.plan)));
    Html body = Html::of("<p>{}: {}</p>{}", {origin_of(spec.source), listed(facts), rules(lookup_rules(spec))});

    const uint64_t missed = counts.missed.total();
    const auto probes = static_cast<double>(counts.probes);
    if (counts.probes != 0) {
      body.add("<div class=bar>{}{}</div><p><b class=good>{} matched</b>",
               {bar_part("good", static_cast<double>(counts.matched), probes),
                bar_part("warn", static_cast<double>(missed), probes), counts.matched});
      if (counts.several != 0) body.add(" ({} with several candidates)", {counts.several});
      if (missed != 0) body.add(", <b class=warn>{} missed</b>", {missed});
      if (missed != 0 && (spec.join == Join::left || spec.join == Join::full)) body.add(" and went on with nulls");
      body.add("</p>");
    }
    const auto leaving = [&](Fate fate) { return exit(rejected(counts.name, fate), fate); };
    add_step(card("lookup", counts.name, join_and_match(spec), body),
             {leaving(Fate::unmatched), leaving(Fate::ambiguous), leaving(Fate::error)});
  }

  [[nodiscard]] Html output_card(const OutputSpec& spec, const OutputLedger& counts) const {
    std::vector<std::string_view> catches;
    catches.reserve(spec.catches.size());
    for (const Fate fate : spec.catches) catches.push_back(to_string(fate));
    std::string facts = spec.path == "-" ? "standard output" : spec.path;
    if (!spec.database.empty()) facts = fmt::format("table {} ({})", spec.table, to_string(spec.mode));
    if (spec.distinct) facts += ", distinct";
    if (ledger_.error.empty() && counts.main_rows != counts.rows)
      facts += ", from " + counted(counts.main_rows, "main row");
    const std::string figure = ledger_.error.empty() ? counted(counts.rows, "row")
                               : spec.path == "-"    ? "incomplete"
                                                     : "not written";
    return card(catches.empty() ? "output" : "rejects", spec.name, figure,
                Html::of("<p>{}</p>{}", {facts, rules({{"catch", listed(catches)}, {"where", spec.where}})}));
  }

  void add_outputs() {
    Html normal;
    Html catching;
    for (size_t output = 0; output < job_.outputs.size(); ++output) {
      const OutputSpec& spec = job_.outputs[output];
      (spec.catches.empty() ? normal : catching) += output_card(spec, ledger_.outputs[output]);
    }
    if (normal.empty()) normal.add("<p>No output takes joined rows.</p>");
    add_step(Html::of("<div class=outputs>{}</div>", {normal}),
             {exit(rejected({}, Fate::filtered), Fate::filtered), exit(late_errors_, Fate::error)});
    if (!catching.empty()) html_.add("<div class=caught>{}</div>\n", {catching});
  }

  const Job& job_;
  const Ledger& ledger_;
  std::vector<uint64_t> arrivals_;  // at each lookup, and then at the outputs
  uint64_t tails_ = 0;
  uint64_t early_errors_ = 0;
  uint64_t late_errors_ = 0;
  uint64_t most_ = 0;
  Html html_;
};

Html section(std::string_view title, const Html& body) {
  return body.empty() ? body : Html::of("<section><h2>{}</h2>\n{}</section>\n", {title, body});
}

Html gauge(std::string_view style, double part, double whole) {
  return Html::of("<td class=gauge><div class=bar>{}</div></td>", {bar_part(style, part, whole)});
}

Html notice(std::string_view style, std::string_view title, std::string_view message) {
  return Html::of("<div class='card {}'><h3><small>{}</small></h3><code>{}</code></div>\n", {style, title, message});
}

Html tile(const Html& figure, const Html& caption) {
  return Html::of("<div class=card><b>{}</b><p>{}</p></div>", {figure, caption});
}

Html cost_tiles(const Ledger& ledger) {
  return Html::of("{}{}", {tile(show_seconds(ledger.seconds), "on " + counted(ledger.threads, "thread")),
                           tile(show_bytes(ledger.peak_memory), "peak memory")});
}

Html tiles(const Ledger& ledger) {
  const auto& fates = ledger.main.fates;
  const uint64_t rejected = fates.total() - fates[Fate::delivered] - fates[Fate::excluded];
  return Html::of("<div class=tiles>{}{}{}{}</div>",
                  {tile(ledger.main.read, "main rows read"), tile(fates[Fate::delivered], "delivered"),
                   tile(rejected, "rejected"), cost_tiles(ledger)});
}

Html miss_card(const LookupLedger& lookup) {
  if (lookup.missed.total() == 0) return {};
  Html rows;
  for (size_t i = 0; i < lookup.missed.counts.size(); ++i) {
    const uint64_t count = lookup.missed.counts[i];
    const auto miss = static_cast<Miss>(i);
    if (count == 0) continue;
    rows.add("<tr><td><code>{}</code>: {}</td><td class=number>{}</td>{}</tr>",
             {to_string(miss), meaning_of(miss), count,
              gauge("warn", static_cast<double>(count), static_cast<double>(lookup.probes))});
  }
  Html keys;
  if (!lookup.missed_keys.empty() && !lookup.sample_keys.empty()) {
    keys.add("<dl><dt>missed keys</dt><dd><code>{}</code></dd><dt>its own keys</dt><dd><code>{}</code></dd></dl>",
             {listed(lookup.missed_keys), listed(lookup.sample_keys)});
  }
  return Html::of(
      "<div class=card><div class=top><h3>{}</h3><span>{} of {} missed</span></div><table>{}</table>{}</div>\n",
      {lookup.name, lookup.missed.total(), counted(lookup.probes, "probe"), rows, keys});
}

Html sample_card(const Job& job, const RejectLedger& kind) {
  Html rows;
  for (const SampleRow& sample : kind.samples) {
    rows.add("<tr><td class=place>{}</td><td><code>{}</code>{}</td></tr>",
             {sample.place, sample.text, sample.message.empty() ? Html() : Html::of("<p>{}</p>", {sample.message})});
  }
  std::string cause = kind.lookup;
  if (kind.miss != Miss::none) cause += fmt::format(": {}", to_string(kind.miss));
  return Html::of(
      "<div class='card {}'><div class=top><h3><small>{}</small> {}</h3><span>{}, {}</span></div>"
      "<table class=samples>{}</table></div>\n",
      {to_string(kind.fate), to_string(kind.fate), cause, counted(kind.rows, "row"), destination_of(job, kind.fate),
       rows});
}

/// In the order of the diagram.
Html samples(const Job& job, const Ledger& ledger) {
  std::vector<RejectLedger> kinds = ledger.rejects;
  std::ranges::sort(kinds, {}, [&](const RejectLedger& kind) {
    const auto lookup = std::ranges::find(ledger.lookups, kind.lookup, &LookupLedger::name) - ledger.lookups.begin();
    return std::tuple(kind.fate != Fate::malformed, lookup, kind.fate, kind.miss);
  });
  Html cards;
  for (const RejectLedger& kind : kinds) cards += sample_card(job, kind);
  if (cards.empty()) return cards;
  return Html::of("<p>The first of each kind. <code>tenon explain JOB --line N</code> tells all about one.</p>{}",
                  {cards});
}

Html merge_tiles(const Ledger& ledger, const MergeCounts& counts) {
  return Html::of("<div class=tiles>{}{}{}{}</div>",
                  {tile(counts.effects.total(), "changes read"), tile(counts.added_rows, "rows added"),
                   tile(counts.edited_rows, "rows edited"), cost_tiles(ledger)});
}

Html merge_cards(const Job& job, const MergeLedger& merge, bool failed) {
  constexpr auto kMeanings = std::to_array<std::string_view>(
      {"opened a version where none was in force", "closed a version and opened the next",
       "replaced the values of a version that starts at the same time", "set type 1 columns in every version",
       "closed the version in force", "added a stub", "filled in a stub", "gave way to a newer change",
       "failed where, or had no key that a merge may change", "said what the dimension says"});
  const MergeCounts& counts = merge.counts;
  Html rows;
  for (size_t i = 0; i < kMeanings.size(); ++i) {
    const uint64_t count = counts.effects.counts.at(i);
    if (count == 0) continue;
    rows.add("<tr><td><code>{}</code>: {}</td><td class=number>{}</td>{}</tr>",
             {to_string(static_cast<Effect>(i)), kMeanings.at(i), count,
              gauge("good", static_cast<double>(count), static_cast<double>(counts.effects.total()))});
  }
  Html cards = card("changes", origin_of(job.main), counted(counts.effects.total(), "row"),
                    Html::of("{}<table>{}</table>", {rules({{"where", job.main.where}}), rows}));
  const std::string closed =
      fmt::format("{} of {}", show_count(counts.closed_keys), counted(counts.open_keys, "open key"));
  cards += card("dimension", merge.dimension, failed || !merge.output.empty() ? "not updated" : "updated",
                rules({{"written to", failed                ? ""
                                      : merge.output == "-" ? "standard output"
                                                            : merge.output},
                       {"snapshot closes", counts.open_keys == 0 ? "" : closed},
                       {"new columns", listed(merge.added_columns)}}));
  return cards;
}

std::string show_phase_time(double seconds) {
  return seconds < 1 ? fmt::format("{:.1f} ms", seconds * 1000) : show_seconds(seconds);
}

Html phases(const Ledger& ledger) {
  Html rows;
  for (const PhaseLedger& phase : ledger.phases) {
    rows.add("<tr><td>{}</td><td class=number>{}</td>{}<td class=number>{}</td>{}</tr>\n",
             {phase.name, show_phase_time(phase.seconds), gauge("time", phase.seconds, ledger.seconds),
              show_bytes(phase.peak_memory),
              gauge("memory", static_cast<double>(phase.peak_memory), static_cast<double>(ledger.memory_cap))});
  }
  if (rows.empty()) return rows;
  return Html::of(
      "<p>Memory is the process's peak so far, under a cap of {}. {} was spilled to disk.</p><div class=card><table>"
      "<tr><th>Phase</th><th class=number>Time</th><th class=gauge></th><th class=number>Memory</th><th "
      "class=gauge></th></tr>"
      "{}</table></div>",
      {show_bytes(ledger.memory_cap), ledger.bytes_spilled == 0 ? "Nothing" : show_bytes(ledger.bytes_spilled), rows});
}

Html origin(const Ledger& ledger) {
  Pairs facts{{"job", ledger.job}};
  if (ledger.step.empty()) facts.emplace_back("started", ledger.started);
  for (const auto& [name, value] : ledger.params) facts.emplace_back("params." + name, value.empty() ? "\"\"" : value);
  return rules(facts);
}

/// What a job or a merge that has started did. Its figures go to `head`.
Html account(const JobStep& step, const Ledger& ledger, Html& head) {
  const Job job = files_of(step);
  if (ledger.sql) return Html::of("<p>Its SQL: {}.</p>", {to_string(*ledger.sql)});
  if (ledger.merge) {
    head += merge_tiles(ledger, ledger.merge->counts);
    return section("What the changes did", merge_cards(job, *ledger.merge, !ledger.error.empty()));
  }
  head += tiles(ledger);
  Html body = section("Flow of rows", Diagram(job, ledger).draw());
  Html misses;
  for (const LookupLedger& lookup : ledger.lookups) misses += miss_card(lookup);
  body += section("Why probes missed", misses);
  body += section("Sample rejects", samples(job, ledger));
  return body;
}

Html steps(const StepList& list, const Ledger& whole) {
  Html html;
  for (size_t index = 0; index < list.steps.size(); ++index) {
    Ledger ledger = index < whole.steps.size() ? whole.steps[index] : Ledger();
    Html head = origin(ledger);
    if (!ledger.error.empty()) head += notice("bad", "error", ledger.error);
    ledger.error = whole.error;  // no step is published unless all are
    const Html body =
        ledger.phases.empty() ? Html::of("<p>It did not run.</p>") : account(list.steps[index], ledger, head);
    html.add("<article><h1>Step {}: {}</h1>{}{}</article>\n",
             {uint64_t{index + 1}, list.steps[index].name, head, body});
  }
  return html;
}

}  // namespace

std::string report_html(std::string_view title, const StepList& list, const Ledger& ledger) {
  const bool failed = !ledger.error.empty();
  const bool started = !ledger.phases.empty();
  Html head = Html::of("<h1>{}</h1><p>", {title});
  head.add("<b class='{}'>{}</b>", {failed ? "bad" : "good", failed ? "The run failed." : "The run succeeded."});
  head.add(" {}</p>", {!failed ? (ledger.merge ? "Every change is accounted for." : "Every main row is accounted for.")
                       : started ? "Counts are those reached by then, and need not add up."
                                 : ""});
  head += origin(ledger);
  if (failed) head += notice("bad", "error", ledger.error);
  for (const std::string& warning : ledger.warnings) head += notice("warn", "warning", warning);

  Html body;
  if (started) body = has_steps(list) ? steps(list, ledger) : account(list.steps.front(), ledger, head);
  body += section("Time and memory", phases(ledger));
  const Html page = Html::of(R"(
<html lang=en><head><meta charset=utf-8>
<meta http-equiv=Content-Security-Policy content="default-src 'none'; style-src 'unsafe-inline'">
<meta name=viewport content="width=device-width, initial-scale=1">
<title>{}: tenon report</title><style>{}</style></head>
<body><header>{}</header>
{}</body></html>
)",
                             {title, Html::of(kStyle), head, body});
  return std::string(kReportStart) + page.markup();
}

}  // namespace tenon
