#include "tools/check/audit_text.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/base/names.hpp"
#include "tools/check/advice.hpp"
#include "tools/text/ledger_text.hpp"
#include "tools/text/wording.hpp"

namespace tenon {
namespace {

using Json = nlohmann::ordered_json;

/// The part of the ledger that is the same at any cap and plan.
Ledger counts_of(const Ledger& ledger) {
  Ledger counts{.main = ledger.main,
                .lookups = ledger.lookups,
                .outputs = ledger.outputs,
                .merge = ledger.merge,
                .step = ledger.step,
                .sql = ledger.sql};
  for (const Ledger& step : ledger.steps) counts.steps.push_back(counts_of(step));
  for (LookupLedger& lookup : counts.lookups) {
    lookup.plan = Plan::automatic;
    lookup.missed_keys.clear();
  }
  return counts;
}

/// Indents the text's own line ends further, so that a long message or an odd name cannot pass for another line.
std::string indented(std::string_view indent, std::string_view text) {
  return fmt::format("{}{}\n", indent, absl::StrReplaceAll(std::string(text), {{"\n", fmt::format("\n{}  ", indent)}}));
}

std::string conclusion(const Audit& audit) {
  std::vector<std::string> parts;
  for (const Severity severity : {Severity::stop, Severity::warning, Severity::note}) {
    if (audit.count(severity) > 0) parts.push_back(counted(audit.count(severity), to_string(severity)));
  }
  if (parts.empty()) parts.emplace_back("no findings");
  return fmt::format("The run would {}: {}.\n", audit.count(Severity::stop) > 0 ? "stop" : "finish", listed(parts));
}

std::string example_text(const Finding& finding, const Example& example) {
  std::string out;
  for (const ExampleRow& row : example.rows) {
    std::string text = row.file.empty() ? "" : fmt::format("{} line {}", row.file, row.line);
    text += (text.empty() || row.text.empty() ? "" : ": ") + row.text;
    if (out.empty() && example.count > 1) text += fmt::format(" ({})", counted(example.count, unit_of(finding.kind)));
    out += indented(out.empty() ? "  - " : "    ", text);
  }
  return out;
}

std::string finding_text(const Finding& finding) {
  const std::string table = unit_of(finding.kind).empty() ? ""
                            : finding.lookup.empty()      ? "main: "
                                                          : "lookup " + finding.lookup + ": ";
  std::string step = finding.step.empty() ? "" : fmt::format("step {}: ", quote(finding.step));
  if (finding.message.starts_with(step)) step.clear();
  std::string out = indented("", fmt::format("{}: {}{}{}", to_string(finding.severity), step, table, finding.message));
  for (const Example& example : finding.examples) {
    out += example_text(finding, example);
    if (finding.severity == Severity::note) break;
  }
  return finding.remedy.empty() ? out : out + indented("  ", finding.remedy);
}

Json finding_json(const Finding& finding) {
  Json json{{"severity", to_string(finding.severity)},
            {"kind", to_string(finding.kind)},
            {"lookup", finding.lookup.empty() ? Json() : Json(finding.lookup)},
            {"count", finding.count}};
  if (!finding.step.empty()) json["step"] = finding.step;
  if (finding.groups != 0) json["groups"] = finding.groups;
  json["message"] = finding.message;
  json["remedy"] = finding.remedy;
  json["examples"] = Json::array();
  for (const Example& example : finding.examples) {
    Json rows = Json::array();
    for (const ExampleRow& row : example.rows) {
      const bool placed = !row.file.empty();
      rows.push_back(
          {{"file", placed ? Json(row.file) : Json()}, {"line", placed ? Json(row.line) : Json()}, {"text", row.text}});
    }
    json["examples"].push_back({{"count", example.count}, {"rows", rows}});
  }
  return json;
}

Json only_counts(Json ledger) {
  Json counts = Json::object();
  for (const char* const part : {"main", "lookups", "outputs", "changes", "dimension", "sql", "steps"}) {
    if (!ledger.contains(part)) continue;
    for (Json& entry : counts[part] = std::move(ledger[part])) {
      if (part == std::string_view("lookups")) entry.erase("plan");
      if (part == std::string_view("steps")) entry = only_counts(entry);
    }
  }
  return counts;
}

}  // namespace

std::string audit_text(const Audit& audit, bool quiet) {
  std::string text = conclusion(audit);
  for (const Finding& finding : audit.findings) {
    if (!quiet || finding.severity != Severity::note) text += '\n' + finding_text(finding);
  }
  if (!audit.complete) {
    text +=
        "\nThe check could not reach the end of the main flow, so misses are not counted. Mend this and check again.\n";
  } else if (!quiet) {
    text += '\n' + counts_text(counts_of(audit.ledger));
  }
  if (!audit.ledger.steps.empty() && audit.count(Severity::stop) != 0) text += "\nNo later step was checked.\n";
  return printable(text);
}

std::string audit_json(const Audit& audit) {
  Json json{{"status", audit.count(Severity::stop) > 0 ? "would_stop" : "ok"},
            {"complete", audit.complete},
            {"warnings", audit.ledger.warnings},
            {"findings", Json::array()}};
  for (const Finding& finding : audit.findings) json["findings"].push_back(finding_json(finding));
  if (audit.complete) json.update(only_counts(Json::parse(ledger_json(counts_of(audit.ledger)))));
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace tenon
