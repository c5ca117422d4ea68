#include "tools/check/advice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/names.hpp"
#include "core/flow/samples.hpp"
#include "core/mapping/condition_plan.hpp"
#include "tools/check/near_keys.hpp"
#include "tools/text/wording.hpp"

namespace tenon {
namespace {

/// How a kind of finding is usually worded. A LookupAdviser amends a copy to fit the job.
struct Wording {
  FindingKind kind;
  std::string_view name;
  std::string_view unit;        ///< What is counted, in the singular.
  std::string_view group_unit;  ///< What those are grouped by, if anything.
  std::string_view summary;     ///< What follows the count and its unit.
  std::string_view remedy;
};

constexpr std::string_view kOrderBy = R"(set match = "first" with an order_by that says which row wins)";

constexpr std::array<Wording, kFindingKinds> kWordings{{
    {FindingKind::halt, "halt", "", "", "", ""},
    {FindingKind::malformed_rows, "malformed_rows", "row", "", "that cannot be read", ""},
    {FindingKind::failed_rows, "failed_rows", "row", "", "on which an expression fails", ""},
    {FindingKind::ambiguous_probes, "ambiguous_probes", "probe", "", "with more than one candidate", ""},
    {FindingKind::too_many_misses, "too_many_misses", "", "", "", ""},
    {FindingKind::near_spacing, "near_spacing", "probe", "key",
     "whose key would be found but for surrounding spaces or Unicode composition", R"(Remove compare = "exact".)"},
    {FindingKind::near_case, "near_case", "probe", "key", "whose key would be found ignoring case",
     R"(Set compare = "ignore_case".)"},
    {FindingKind::near_number, "near_number", "probe", "key",
     "whose key would be found as a number, as 007 and 7.0 are 7", ""},
    {FindingKind::near_case_and_number, "near_case_and_number", "probe", "key",
     "whose key would be found ignoring case in one part and as a number in another",
     R"(Set compare = "ignore_case". )"},
    {FindingKind::near_invisible, "near_invisible", "probe", "key",
     "whose key would be found but for characters that cannot be seen",
     "The examples spell them out. Mend the data, or take them out of the key's expression with replace()."},
    {FindingKind::near_end, "near_end", "probe", "", "that would match if versions included their ends",
     "If they should, name that column `through` instead of `until`."},
    {FindingKind::open_versions, "open_versions", "version", "", "left open beside another open one",
     "Close the older version where the newer one starts."},
    {FindingKind::overlaps, "overlaps", "version", "", "starting before an earlier one has ended", ""},
    {FindingKind::duplicate_keys, "duplicate_keys", "row", "key", "sharing a key", ""},
    {FindingKind::order_dependent, "order_dependent", "tie", "",
     "between differing rows, where file order picks the winner", ""},
    {FindingKind::inverted_intervals, "inverted_intervals", "row", "",
     "with an inverted interval, which nothing can match",
     "Look for swapped bounds, or a wrong date pattern in `types`."},
    {FindingKind::timeless_rows, "timeless_rows", "row", "", "with no time, which any probe takes that finds no other",
     "Fill in the times, or leave such rows out with the lookup's `where`."},
    {FindingKind::missing_keys, "missing_keys", "probe", "key", "for a key that the lookup lacks",
     "Check that the lookup is complete and current. To stop a run at too many misses, set max_missed."},
    {FindingKind::hollow_keys, "hollow_keys", "probe", "key", "for a key that has only empty or inverted intervals",
     "Such rows match nothing, so the ledger counts these as no_key. Mend their bounds."},
    {FindingKind::missed_gap, "missed_gap", "probe", "", "falling in a gap between versions",
     "A key that was deleted for a while leaves such a gap. If the gap is a mistake, mend the bounds around it."},
    {FindingKind::missed_before_first, "missed_before_first", "probe", "", "falling before the first version",
     "If the first version should cover all that came before, leave its start empty."},
    {FindingKind::missed_after_last, "missed_after_last", "probe", "", "falling after the last version",
     "If the last version still holds, leave its end empty."},
    {FindingKind::missed_too_far, "missed_too_far", "probe", "", "whose closest row is further away than `within`",
     "Check that the lookup is complete and current, or raise `within`."},
    {FindingKind::missed_used_up, "missed_used_up", "probe", "", "whose candidates were all taken by earlier probes",
     "Look for main rows that are there twice. If rows may be shared, change `match`."},
    {FindingKind::missed_condition, "missed_condition", "probe", "", "for which no row passes the condition",
     "If that is not meant, `tenon explain --line` shows the rows that were tested."},
    {FindingKind::null_probes, "null_probes", "probe", "", "with a null key", ""},
    {FindingKind::fan_out, "fan_out", "row", "probe", "made from probes with several candidates",
     "If each probe should give one row, change `match`. To bound the growth, set max_rows on the output."},
    {FindingKind::null_keys, "null_keys", "row", "", "with a null key, which nothing can match",
     "If null should match null, set nulls_match = true."},
    {FindingKind::gaps, "gaps", "gap", "", "between one version and the next",
     "If there should be none, end each version where the next starts."},
    {FindingKind::empty_intervals, "empty_intervals", "row", "", "with an empty interval, which nothing can match",
     "They are harmless, unless the ends were meant to be inclusive: `through` instead of `until`."},
    {FindingKind::nested_loop, "nested_loop", "probe", "", "testing the condition row by row, as a nested loop",
     "On large tables that is slow. Give the lookup a `key` or a `range`, or begin the condition with plain "
     "comparisons, which are indexed. In an as-of lookup, it is quick only if it reads the lookup's row alone."},
}};
static_assert(std::ranges::is_sorted(kWordings, {}, &Wording::kind));

const Wording& wording_of(FindingKind kind) { return kWordings[static_cast<size_t>(kind)]; }

bool is_miss(FindingKind kind) { return kind >= FindingKind::missing_keys && kind <= FindingKind::null_probes; }

Severity warn_if(bool doubtful) { return doubtful ? Severity::warning : Severity::note; }

/// For rejects that stop the run unless an output catches them.
void advise_on_rejects(Finding& finding, const Mapping& mapping, Fate fate, std::string_view mend) {
  if (mapping.catches(fate)) {
    finding.severity = Severity::warning;
    finding.remedy = fmt::format("An output catches them. To have them joined, {}.", mend);
  } else {
    finding.severity = Severity::stop;
    finding.remedy = fmt::format(R"(Either {}, or add an output with catch = "{}".)", mend, to_string(fate));
  }
}

/// Fits a finding about a lookup, and its wording, to the lookup's settings.
class LookupAdviser {
 public:
  LookupAdviser(const LookupSpec& spec, const Mapping& mapping, const BoundLookup& lookup, const TableStats& stats,
                const LookupLedger* counts, Wording& wording)
      : spec_(spec), mapping_(mapping), lookup_(lookup), stats_(stats), counts_(counts), wording_(wording) {}

  void amend(Finding& finding) const {
    finding.lookup = spec_.source.name;
    amend_by_kind(finding);
    if (is_miss(finding.kind) && lookup_.rejects_misses() && !mapping_.catches(Fate::unmatched)) {
      finding.remedy.insert(0, "These rows reach no output. ");
    }
  }

 private:
  void amend_by_kind(Finding& finding) const {
    switch (finding.kind) {
      case FindingKind::malformed_rows:
        finding.severity = spec_.skip_malformed ? Severity::warning : Severity::stop;
        finding.remedy = spec_.skip_malformed ? "They are skipped, so their keys will miss. Mend them, or the types."
                                              : R"(Either mend them or the types, or set malformed = "skip".)";
        return;
      case FindingKind::ambiguous_probes:
        return advise_on_rejects(finding, mapping_, Fate::ambiguous,
                                 R"(mend the lookup or set `match` to "first", "last" or "all")");
      case FindingKind::near_number:
      case FindingKind::near_case_and_number:
        finding.remedy += number_remedy();
        [[fallthrough]];
      case FindingKind::near_spacing:
      case FindingKind::near_case:
      case FindingKind::near_invisible:
        if (stats_.near_rows > 0 && spec_.match == Match::one) {
          finding.remedy += " Some of the lookup's own keys are as near to each other, so check again for ambiguity.";
        }
        return;
      case FindingKind::open_versions:
        finding.severity = warn_if(spec_.match != Match::all && !lookup_.condition);
        return;
      case FindingKind::overlaps:
        return amend_overlaps(finding);
      case FindingKind::duplicate_keys:
        return amend_duplicates(finding);
      case FindingKind::order_dependent:
        return amend_ties(finding);
      case FindingKind::null_probes:
        return amend_null_probes(finding);
      case FindingKind::missing_keys:
        if (!lookup_.prefixed) return;
        wording_.summary = "for which the lookup has no prefix";
        if (!lookup_.row_key.back().as_network)
          finding.remedy += " If it holds networks, give them the type cidr, or the addresses the type ip.";
        return;
      case FindingKind::timeless_rows:
        if (lookup_.range && lookup_.range->within)
          wording_.summary = "with no time, which `within` lets nothing match";
        return;
      case FindingKind::missed_before_first:
        finding.severity = warn_if(lookup_.rejects_misses());
        if (lookup_.range && lookup_.range->within)  // an empty start would be too far
          finding.remedy = "Check that the lookup goes back far enough. To take a later row then, use `nearest`.";
        return;
      case FindingKind::missed_after_last:
        if (lookup_.as_of())
          finding.remedy = "Check that the lookup is current. To take an earlier row then, use `nearest`.";
        [[fallthrough]];
      case FindingKind::missed_gap:
      case FindingKind::missed_too_far:
      case FindingKind::missed_used_up:
      case FindingKind::missed_condition:
        finding.severity = warn_if(lookup_.rejects_misses());
        return;
      case FindingKind::gaps:
        finding.severity = Severity::note;
        if (stats_.single_steps == finding.count && !inclusive()) {
          finding.remedy = "Each is a single step, as if the ends were inclusive. Use `through` instead of `until`.";
        }
        return;
      case FindingKind::fan_out:
        if (spec_.join == Join::cross) finding.remedy.clear();
        [[fallthrough]];
      case FindingKind::null_keys:
      case FindingKind::empty_intervals:
        finding.severity = Severity::note;
        return;
      default:
        return;
    }
  }

  [[nodiscard]] bool inclusive() const { return spec_.range && spec_.range->inclusive; }
  /// Whether a second row that passes key and range is sure to make a probe ambiguous.
  [[nodiscard]] bool expects_one() const { return spec_.match == Match::one && !lookup_.condition; }

  void amend_overlaps(Finding& finding) const {
    finding.severity = warn_if(expects_one());
    if (stats_.shared_ends == finding.count && inclusive()) {
      finding.remedy = "Each shares only its end, as if the ends were exclusive. Use `until` instead of `through`.";
    } else if (expects_one()) {
      finding.remedy = fmt::format("A probe in an overlap is ambiguous. Mend the bounds, or {}.", kOrderBy);
    } else {
      finding.remedy = "If only one should hold at a time, end each version where the next starts.";
    }
  }

  void amend_duplicates(Finding& finding) const {
    if (lookup_.as_of()) {
      wording_.summary = lookup_.row_key.empty() ? "sharing a start" : "sharing a key and a start";
      wording_.group_unit = "start";
    }
    const bool repeats = stats_.alike_duplicates == finding.groups;
    finding.severity = warn_if(expects_one() || (repeats && spec_.match == Match::all));
    if (spec_.match == Match::once) {
      finding.remedy = "Each can be taken once. If one is there twice by mistake, two probes will match it.";
    } else if (repeats) {
      finding.remedy = R"(They agree in every column that the job uses, so match = "first" is safe.)";
    } else if (expects_one()) {
      finding.remedy = fmt::format("A probe for one is ambiguous. Add to the key, remove the rows, or {}.", kOrderBy);
    } else {
      finding.remedy = "If each should be there once, mend the rows, or leave some out with the lookup's `where`.";
    }
  }

  void amend_ties(Finding& finding) const {
    finding.severity = warn_if(counts_ == nullptr || counts_->several > 0);
    // A condition, or a better version that covers the overlap, may keep the two from ever meeting.
    if (lookup_.condition || (lookup_.range && !lookup_.as_of() && !lookup_.order.empty())) {
      wording_.summary = "between differing rows, where file order may pick the winner";
    }
    finding.remedy = fmt::format("{} tells them apart, or the result can change with the order of the source.",
                                 lookup_.order.empty() ? "Set an order_by that" : "Add a column to order_by that");
  }

  void amend_null_probes(Finding& finding) const {
    finding.severity = warn_if(lookup_.rejects_misses());
    if (lookup_.range) wording_.summary = lookup_.row_key.empty() ? "with a null `at`" : "with a null key or `at`";
    finding.remedy = lookup_.needs.empty() ? "Fill them in, or give the expression a default with coalesce()."
                                           : "It reads an earlier lookup, whose misses leave nulls. Mend those first.";
    if (stats_[FindingKind::null_keys].count() == 0 || stats_.null_ats == finding.count) return;
    if (stats_.null_ats == 0) {
      finding.remedy = "To match them with the lookup's null keys, set nulls_match = true.";
    } else {
      finding.remedy += " To match those that have an `at` with the lookup's null keys, set nulls_match = true.";
    }
  }

  [[nodiscard]] std::string number_remedy() const {
    std::vector<std::string> types;
    bool adopts = true;
    for (size_t part = 0; part < lookup_.row_key.size(); ++part) {
      if ((stats_.numeric_parts & part_bit(part)) == 0) continue;
      const std::string column = quote(lookup_.row_key[part].label);
      if ((stats_.text_only_parts & part_bit(part)) != 0) {
        return fmt::format(
            "{} cannot take a type: not every key is sure to be a number, or the job uses it as text. Spell the keys "
            "alike in the key's expression, with pad_left() or regex_replace().",
            column);
      }
      adopts &= adopts_type(lookup_.probe_key[part]);
      types.push_back(column + R"( = "decimal")");
    }
    return fmt::format("Set types = {{ {} }} on the lookup{}.", listed(types),
                       adopts ? "" : ", and put decimal() around the key's expression");
  }

  const LookupSpec& spec_;
  const Mapping& mapping_;
  const BoundLookup& lookup_;
  const TableStats& stats_;
  const LookupLedger* counts_;
  Wording& wording_;
};

Finding usual_finding(const Wording& wording, const Tally& tally) {
  Finding finding{.kind = wording.kind,
                  .severity = Severity::warning,
                  .count = tally.count(),
                  .groups = wording.group_unit.empty() ? 0 : tally.cases(),
                  .remedy = std::string(wording.remedy)};
  for (const auto& [count, rows] : tally.examples()) {
    Example& example = finding.examples.emplace_back(Example{.count = count});
    for (const RowRef& row : rows) example.rows.push_back({row.file, row.line, row.text});
  }
  return finding;
}

}  // namespace

std::string_view to_string(FindingKind kind) { return wording_of(kind).name; }

std::string_view unit_of(FindingKind kind) { return wording_of(kind).unit; }

std::string_view to_string(Severity severity) {
  return severity == Severity::stop ? "stop" : severity == Severity::warning ? "warning" : "note";
}

std::vector<Finding> advise(const Job& job, const Mapping& mapping, const Stats& stats, const Ledger* ledger) {
  std::vector<Finding> findings;
  for (const auto& [table, seen] : stats) {
    for (Wording wording : kWordings) {
      if (seen[wording.kind].count() == 0) continue;
      Finding& finding = findings.emplace_back(usual_finding(wording, seen[wording.kind]));
      if (table != kMainTable) {
        const LookupLedger* const counts = ledger == nullptr ? nullptr : &ledger->lookups[table - 1];
        LookupAdviser(job.lookups[table - 1], mapping, mapping.lookups[table - 1], seen, counts, wording)
            .amend(finding);
      } else if (finding.kind == FindingKind::malformed_rows) {
        advise_on_rejects(finding, mapping, Fate::malformed, "mend them or the types");
      } else {
        advise_on_rejects(finding, mapping, Fate::error, "mend them or guard the expression");
      }
      finding.message = fmt::format("{} {}", counted(finding.count, wording.unit), wording.summary);
      if (finding.groups != 0) finding.message += fmt::format(" ({})", counted(finding.groups, wording.group_unit));
    }
  }
  for (const BoundLookup& lookup : mapping.lookups) {
    const uint64_t probes = ledger == nullptr ? 0 : ledger->lookups[lookup.table - 1].probes;
    if (probes == 0 || !is_nested_loop(mapping, lookup)) continue;
    const Wording& wording = wording_of(FindingKind::nested_loop);
    findings.push_back({.kind = wording.kind,
                        .severity = Severity::note,
                        .lookup = lookup.source.name,
                        .count = probes,
                        .message = fmt::format("{} {}: {}", counted(probes, wording.unit), wording.summary,
                                               excerpt(lookup.spec.condition)),
                        .remedy = std::string(wording.remedy)});
  }
  return findings;
}

}  // namespace tenon
