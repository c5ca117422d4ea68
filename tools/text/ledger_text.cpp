#include "tools/text/ledger_text.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <vector>

#include "tools/text/wording.hpp"

namespace tenon {
namespace {

/// A list such as `3 delivered, 1 unmatched`.
class CountList {
 public:
  void add(uint64_t count, std::string_view what) {
    if (count != 0) parts_.push_back(fmt::format("{} {}", show_count(count), what));
  }

  template <auto kLast>
  void add(const Counts<kLast>& counts) {
    for (size_t i = 0; i < counts.counts.size(); ++i) add(counts.counts[i], to_string(static_cast<decltype(kLast)>(i)));
  }

  /// In parentheses after a space, or nothing where every count was zero.
  [[nodiscard]] std::string aside() const { return parts_.empty() ? "" : fmt::format(" ({})", listed(parts_)); }

 private:
  std::vector<std::string> parts_;
};

std::string blanks(uint64_t lines) { return lines == 0 ? "" : ", " + counted(lines, "blank line"); }

std::string main_line(const MainLedger& main) {
  CountList fates;
  fates.add(main.fates);
  return fmt::format("main: {} read{}{}\n", counted(main.read, "row"), fates.aside(), blanks(main.blank_lines));
}

std::string lookup_lines(const LookupLedger& lookup) {
  CountList rows;
  rows.add(lookup.excluded, "excluded");
  rows.add(lookup.malformed, "malformed");
  rows.add(lookup.empty_intervals, "with an empty interval");
  rows.add(lookup.lookup_only, "never matched");
  CountList matches;
  matches.add(lookup.several, "with several candidates");
  CountList misses;
  misses.add(lookup.missed);

  const uint64_t missed = lookup.missed.total();
  std::string lines = fmt::format("lookup {}: {}{}{}, {}, {} matched{}", lookup.name, counted(lookup.rows, "row"),
                                  rows.aside(), blanks(lookup.blank_lines), counted(lookup.probes, "probe"),
                                  show_count(lookup.matched), matches.aside());
  if (missed != 0) lines += fmt::format(", {} missed{}", show_count(missed), misses.aside());
  if (lookup.plan != Plan::automatic) lines += fmt::format("; {} plan", to_string(lookup.plan));
  lines += '\n';

  // Side by side, the two show the usual causes at a glance: leading zeros, case, or the wrong column.
  if (missed > lookup.matched && !lookup.missed_keys.empty()) {
    lines += fmt::format("  most probes missed, such as: {}\n", listed(lookup.missed_keys));
    if (!lookup.sample_keys.empty()) {
      lines += fmt::format("  the lookup has keys such as: {}\n", listed(lookup.sample_keys));
    }
  }
  return lines;
}

std::string output_line(const OutputLedger& output) {
  const std::string origin = output.main_rows == output.rows ? "" : " from " + counted(output.main_rows, "main row");
  return fmt::format("output {}: {}{}\n", output.name, counted(output.rows, "row"), origin);
}

std::string merge_lines(const MergeLedger& merge) {
  const MergeCounts& counts = merge.counts;
  CountList effects;
  effects.add(counts.effects);
  std::string text = fmt::format("changes: {} read{}\n", counted(counts.effects.total(), "row"), effects.aside());
  if (counts.open_keys != 0) {
    text += fmt::format("snapshot: {} of {} closed\n", show_count(counts.closed_keys),
                        counted(counts.open_keys, "open key"));
  }
  if (!merge.added_columns.empty()) text += fmt::format("new columns: {}\n", listed(merge.added_columns));
  const std::string rows =
      fmt::format("{} added, {} edited", counted(counts.added_rows, "row"), show_count(counts.edited_rows));
  if (merge.output.empty()) return text + fmt::format("dimension: {}\n", rows);
  text += fmt::format("{}: {}\n", merge.output == "-" ? "standard output" : merge.output, rows);
  if (merge.dimension == "-") return text;
  return text + fmt::format("{0} was not updated; to update it, pass -o {0}\n", merge.dimension);
}

std::string step_lines(const Ledger& ledger) {
  std::string text;
  for (Ledger step : ledger.steps) {
    step.error = ledger.error;
    std::string lines = absl::StrReplaceAll("\n" + counts_text(step), {{"\n", "\n  "}});
    lines.resize(lines.size() - 2);
    text += fmt::format("step {}{}", step.step, lines);
  }
  return ledger.steps.back().error.empty() ? text : text + "nothing was published\n";
}

}  // namespace

std::string cost_line(const Ledger& ledger) {
  const std::string spilled = ledger.bytes_spilled == 0 ? "" : ", " + show_bytes(ledger.bytes_spilled) + " spilled";
  return fmt::format("{} {} on {}; peak memory {} of {}{}\n", ledger.error.empty() ? "done in" : "stopped after",
                     show_seconds(ledger.seconds), counted(ledger.threads, "thread"), show_bytes(ledger.peak_memory),
                     show_bytes(ledger.memory_cap), spilled);
}

std::string counts_text(const Ledger& ledger) {
  if (!ledger.steps.empty()) return step_lines(ledger);
  if (ledger.sql) return fmt::format("sql: {}\n", to_string(*ledger.sql));
  if (ledger.merge) return merge_lines(*ledger.merge);
  std::string text = main_line(ledger.main);
  for (const LookupLedger& lookup : ledger.lookups) text += lookup_lines(lookup);
  // A failed run publishes nothing, so the counts of its outputs would mislead.
  if (ledger.error.empty()) {
    for (const OutputLedger& output : ledger.outputs) text += output_line(output);
  }
  return text;
}

std::string ledger_text(const Ledger& ledger) { return counts_text(ledger) + cost_line(ledger); }

}  // namespace tenon
