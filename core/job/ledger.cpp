#include "tenon/ledger.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

namespace tenon {
namespace {

void add_samples(std::vector<std::string>& samples, const std::vector<std::string>& more) {
  for (const std::string& key : more) {
    if (samples.size() < kSampleKeys && std::ranges::find(samples, key) == samples.end()) samples.push_back(key);
  }
}

using Json = nlohmann::ordered_json;

template <auto kLast>
void add_counts(Json& object, const Counts<kLast>& counts, bool with_zeros) {
  for (size_t i = 0; i < counts.counts.size(); ++i) {
    const std::string name(to_string(static_cast<decltype(kLast)>(i)));
    if (with_zeros || counts.counts[i] != 0) object[name] = counts.counts[i];
  }
}

Json main_json(const MainLedger& main) {
  Json json{{"read", main.read}};
  add_counts(json, main.fates, true);
  json["blank_lines"] = main.blank_lines;
  return json;
}

Json lookup_json(const LookupLedger& lookup) {
  Json missed = Json::object();
  add_counts(missed, lookup.missed, false);
  return {{"rows", lookup.rows},
          {"probes", lookup.probes},
          {"matched", lookup.matched},
          {"several", lookup.several},
          {"missed", missed},
          {"plan", to_string(lookup.plan)},
          {"excluded", lookup.excluded},
          {"malformed", lookup.malformed},
          {"empty_intervals", lookup.empty_intervals},
          {"blank_lines", lookup.blank_lines},
          {"lookup_only", lookup.lookup_only}};
}

void add_join(Json& json, const Ledger& ledger) {
  json["main"] = main_json(ledger.main);
  json["lookups"] = Json::object();
  for (const LookupLedger& lookup : ledger.lookups) json["lookups"][lookup.name] = lookup_json(lookup);
  json["outputs"] = Json::object();
  for (const OutputLedger& output : ledger.outputs) {
    json["outputs"][output.name] = {{"rows", output.rows}, {"main_rows", output.main_rows}};
  }
}

void add_merge(Json& json, const MergeLedger& merge) {
  const MergeCounts& counts = merge.counts;
  json["changes"] = {{"read", counts.effects.total()}};
  add_counts(json["changes"], counts.effects, true);
  json["dimension"] = {
      {"added", counts.added_rows},           {"edited", counts.edited_rows},
      {"open_keys", counts.open_keys},        {"closed_keys", counts.closed_keys},
      {"added_columns", merge.added_columns}, {"written_to", merge.output.empty() ? merge.dimension : merge.output}};
}

/// All that the ledger of a whole run has in common with that of a step.
Json account_json(const Ledger& ledger) {
  Json json{{"status", ledger.error.empty() ? "ok" : "failed"}};
  if (!ledger.error.empty()) json["error"] = ledger.error;
  json["warnings"] = ledger.warnings;
  if (!ledger.job.empty()) json["job"] = ledger.job;
  if (!ledger.started.empty()) json["started"] = ledger.started;
  json["params"] = Json::object();
  for (const auto& [name, value] : ledger.params) json["params"][name] = value;
  if (!ledger.steps.empty()) {
    for (const Ledger& step : ledger.steps) json["steps"][step.step] = account_json(step);
  } else if (ledger.sql) {
    json["sql"] = to_string(*ledger.sql);
  } else if (ledger.merge) {
    add_merge(json, *ledger.merge);
  } else {
    add_join(json, ledger);
  }
  json["seconds"] = ledger.seconds;
  return json;
}

}  // namespace

std::string_view to_string(SqlOutcome outcome) {
  return outcome == SqlOutcome::executed ? "executed" : outcome == SqlOutcome::skipped ? "skipped" : "failed";
}

std::string_view to_string(Effect effect) {
  constexpr auto kWords =
      std::to_array<std::string_view>({"new", "changed", "corrected", "overwritten", "deleted", "inferred", "filled",
                                       "superseded", "excluded", "unchanged"});
  return kWords[static_cast<size_t>(effect)];
}

MergeCounts& MergeCounts::operator+=(const MergeCounts& other) {
  effects += other.effects;
  open_keys += other.open_keys;
  closed_keys += other.closed_keys;
  edited_rows += other.edited_rows;
  added_rows += other.added_rows;
  return *this;
}

void LookupLedger::add(const LookupLedger& next) {
  rows += next.rows;
  excluded += next.excluded;
  malformed += next.malformed;
  empty_intervals += next.empty_intervals;
  blank_lines += next.blank_lines;
  probes += next.probes;
  matched += next.matched;
  several += next.several;
  missed += next.missed;
  add_samples(sample_keys, next.sample_keys);
  add_samples(missed_keys, next.missed_keys);
}

std::string ledger_json(const Ledger& ledger) {
  Json json = account_json(ledger);
  json["threads"] = ledger.threads;
  json["memory_cap"] = ledger.memory_cap;
  json["peak_memory"] = ledger.peak_memory;
  json["bytes_spilled"] = ledger.bytes_spilled;
  json["phases"] = Json::array();
  for (const PhaseLedger& phase : ledger.phases) {
    json["phases"].push_back({{"name", phase.name},
                              {"seconds", phase.seconds},
                              {"serial_seconds", phase.serial_seconds},
                              {"peak_memory", phase.peak_memory}});
  }
  // A file name in a message need not be UTF-8.
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace tenon
